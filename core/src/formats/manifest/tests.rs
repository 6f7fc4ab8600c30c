//! A sample of every format, and what holds for all of them.

mod further;
mod properties;
mod reading;
mod writing;

use super::*;

/// A file in which `<V>` is the own version and `<R>` the range of `dependency`. `→` is one indent,
/// `·` may be a space, and `¶` may be a comment. A file without dependencies names none.
#[derive(Debug, Clone, Copy)]
struct Sample {
    path: &'static str,
    text: &'static str,
    comment: &'static str,
    dependency: &'static str,
    /// What its ranges start with.
    operators: &'static [&'static str],
}

const HASH: &str = " # était 1.0.0, \"core\"";
const SLASHES: &str = " // était version = \"1.0.0\"";
const XML: &str = "<!-- était <version>1.0.0</version> -->";

const SAMPLES: [Sample; 27] = [
    Sample {
        path: "package.json",
        text: r#"{
→"description"·:·"é \u00e9 <b> 1.0.0",
→"config": {"version": "1.0.0"},
→"version"·:·"<V>",
→"dependencies": {
→→"core"·:·"<R>",
→→"other": "^1.0.0"
→},
→"devDependencies": {"core": "^1.0.0"}
}"#,
        comment: "",
        dependency: "core",
        operators: &["^", ">=0.1.0 <", "workspace:~"],
    },
    Sample {
        path: "composer.json",
        text: "{\n→\"version\":·\"<V>\",\n→\"require\": {\n→→\"acme\\/core\"·: \"<R>\"\n→}\n}",
        comment: "",
        dependency: "acme/core",
        operators: &["^", ">="],
    },
    Sample {
        path: "Cargo.toml",
        text: r#"[package]¶
→version·=·"<V>"¶

[dependencies]
→core·=·{ path = "../core", version = '<R>' }¶
other = "1.0.0"

[target.'cfg(unix)'.build-dependencies.renamed]¶
package = "core"
version = "<R>"

[build-dependencies]
core.version = "<R>"

[dev-dependencies]
core = "1.0.0"¶"#,
        comment: HASH,
        dependency: "core",
        operators: &["", "=", ">=0.1, <"],
    },
    Sample {
        path: "go.mod",
        text: "module x.io/app¶\n\ngo 1.22\n\nrequire (¶\n→x.io/core ·<R>¶\n→x.io/core/v2 v2.0.0\n)\n\nexclude x.io/core v1.0.0",
        comment: " // était v1.0.0",
        dependency: "x.io/core",
        operators: &["v"],
    },
    Sample {
        path: "pyproject.toml",
        text: r#"[project]
version·=·"<V>"¶
dependencies = [¶
→"Acme_Core[fast]·<R>·; os_name == \"nt\"",¶
→'acme.core (<R>)',
→"acme-core-x==1.0.0",
]"#,
        comment: HASH,
        dependency: "acme-core",
        operators: &["==", ">=0.1,<"],
    },
    Sample {
        path: "poetry/pyproject.toml",
        text: "[tool.poetry]\nversion = '<V>'¶\n[tool.poetry.dependencies]\n→Core·=·{version = \"<R>\"}¶\n\n[tool.uv.sources]¶\nx = { git = \"g\" }¶\n\n[tool.z]",
        comment: HASH,
        dependency: "core",
        operators: &["^", "=="],
    },
    Sample {
        path: "requirements.txt",
        text: "-r base.txt¶\ncore·<R>¶\nCORE[a,b] \\\n→<R> ; python_version<'4' \\\n→--hash=sha256:00\ncores==1.0.0",
        comment: HASH,
        dependency: "core",
        operators: &["==", "~=", ">=0.1, <"],
    },
    Sample {
        path: "pom.xml",
        text: r#"<project xmlns="http://maven.apache.org/POM/4.0.0">¶
→<parent><groupId>g</groupId><version>1.0.0</version></parent>
→<version>·<V>·</version>¶
→<dependencies><dependency>
→→<groupId>g</groupId><artifactId>core</artifactId>
→→<version>¶
→→→<R>
→→</version>
→</dependency></dependencies>
</project>"#,
        comment: XML,
        dependency: "g:core",
        operators: &["", ">"],
    },
    Sample {
        path: "App.csproj",
        text: r#"<Project>¶
→<PropertyGroup><Version>$(Base)</Version><Version><V></Version></PropertyGroup>
→<ItemGroup>
→→<PackageReference Include="Core" Version·=·'<R>'·/>¶
→→<PackageReference Include="core"><Version><R></Version></PackageReference>
→</ItemGroup>
</Project>"#,
        comment: XML,
        dependency: "Core",
        operators: &["", ">"],
    },
    Sample {
        path: "pubspec.yaml",
        text: "description: été¶\nversion: ·<V>+7¶\ndependencies:¶\n→any:\n→core: ·<R>¶\n→é: {path: ../é}\n\nflutter:¶",
        comment: HASH,
        dependency: "core",
        operators: &["^", ""],
    },
    Sample {
        path: "Dockerfile",
        text: "¶\nfrom --platform=$P ·r.io:5000/core:<R> AS base\nRUN --mount=type=bind,from=r.io:5000/core:<R>,target=/x \\\n¶\n→true\nCOPY \\\n→--from=r.io:5000/core:<R> /a /b",
        comment: HASH,
        dependency: "r.io:5000/core",
        operators: &["", "v"],
    },
    Sample {
        path: "pnpm-workspace.yaml",
        text: "packages: [é]¶\ncatalog:¶\n→core: ·'<R>'¶\n→other: ^1.0.0",
        comment: HASH,
        dependency: "core",
        operators: &["^", ""],
    },
    Sample {
        path: "setup.cfg",
        text: "¶\n[metadata]\nname = é\nversion·=·<V>\n[options]\ninstall_requires =\n¶\n→core·<R>¶\n→other==1.0.0\n[flake8]\nversion = 1.0.0",
        comment: HASH,
        dependency: "core",
        operators: &["==", ">=0.1,<"],
    },
    Sample {
        path: "pom.xml",
        text: "<project>¶\n→<name>J&oslash;rn &amp; é</name>\n→<version>${revision}</version>\n→<properties><revision>·<V>·</revision></properties>\n→<dependencies><dependency><artifactId>core</artifactId><version><R></version></dependency></dependencies>\n</project>",
        comment: XML,
        dependency: "core",
        operators: &[""],
    },
    Sample {
        path: "é/build.gradle.kts",
        text: "plugins {¶\n→id(\"é\") version \"1.0.0\"\n}\n/* version = \"1.0.0\" */\nversion·=·\"<V>\"¶\ndependencies {\n→api(·\"g:core:<R>\"·)¶\n→api(\"g:other:1.0.0\")\n}",
        comment: SLASHES,
        dependency: "g:core",
        operators: &[""],
    },
    Sample {
        path: "build.gradle",
        text: "android {\n→defaultConfig {·versionName '<V>'·}¶\n}\ndependencies {¶\n→implementation 'g:core:<R>:jdk8'\n}",
        comment: SLASHES,
        dependency: "g:core",
        operators: &[""],
    },
    Sample {
        path: "libs.versions.toml",
        text: "[versions]¶\nacme·=·\"<R>\"¶\nother = \"1.0.0\"\n[libraries]\ncore = {·module = \"g:core\", version.ref = \"acme\"·}\nother = \"g:other:1.0.0\"",
        comment: HASH,
        dependency: "g:core",
        operators: &[""],
    },
    Sample {
        path: "Directory.Packages.props",
        text: "<Project>¶\n→<PropertyGroup><VersionPrefix><V></VersionPrefix></PropertyGroup>\n→<ItemGroup><PackageVersion Include=\"Core\" Version·=·\"<R>\"·/></ItemGroup>\n</Project>",
        comment: XML,
        dependency: "core",
        operators: &[""],
    },
    Sample {
        path: "É.nuspec",
        text: "<package>¶\n→<metadata>\n→→<version>·<V>·</version>\n→→<dependencies><group><dependency id=\"core\" version·=·'<R>'/></group></dependencies>\n→</metadata>\n</package>",
        comment: XML,
        dependency: "core",
        operators: &[""],
    },
    Sample {
        path: "é.gemspec",
        text: "Gem::Specification.new do |s|¶\n→s.summary = \"l'été 1.0.0\"\n→s.version·=·'<V>'.freeze¶\n→s.add_dependency(·\"core\",¶\n→→\"<R>\")\n→s.add_development_dependency 'core', '1.0.0'\nend",
        comment: HASH,
        dependency: "core",
        operators: &["~> ", ">= 0.1\", \"< "],
    },
    Sample {
        path: "Gemfile",
        text: "source 'é'¶\ngem 'core',·'<R>',·path: '../core'¶\ngroup :test do\n→gem 'core', '1.0.0'\nend",
        comment: HASH,
        dependency: "core",
        operators: &["~> ", ""],
    },
    Sample {
        path: "Chart.yaml",
        text: "name: é¶\nversion: ·<V>¶\nappVersion: 1.0.0\ndependencies:\n→- name: core¶\n→  version: ·\"<R>\"",
        comment: HASH,
        dependency: "core",
        operators: &["~", ""],
    },
    Sample {
        path: "deno.jsonc",
        text: "{¶\n→\"version\"·:·\"<V>\",¶\n→\"imports\": {\"é\": \"jsr:@a/core@<R>/sub\", \"b\": \"npm:@a/core@1.0.0\"}\n}",
        comment: SLASHES,
        dependency: "@a/core",
        operators: &["^", ""],
    },
    Sample {
        path: "gradle.properties",
        text: "¶\nname=é\nversion·=·<V>\nkotlin.version=1.0.0",
        comment: HASH,
        dependency: "",
        operators: &[""],
    },
    Sample {
        path: "__init__.py",
        text: "\"\"\"é\n__version__ = '1.0.0'\n\"\"\"\n__version__: str·=·\"<V>\"¶\nother = '1.0.0'",
        comment: HASH,
        dependency: "",
        operators: &[""],
    },
    Sample {
        path: "version.rb",
        text: "module É¶\n→VERSION·=·'<V>'.freeze¶\nend",
        comment: HASH,
        dependency: "",
        operators: &[""],
    },
    Sample {
        path: "compose.yaml",
        text: "x-é: &base {é: é, image: 'core:<R>'}¶\nservices:\n→a:\n→→<<: *base\n→b: *base\n→app:¶\n→→image: ·\"app:<V>\"¶\n→→build:\n→→→tags: [app:<V>, other:1.0.0]",
        comment: HASH,
        dependency: "core",
        operators: &["", "v"],
    },
];

#[track_caller]
fn parse(path: &str, text: &str) -> Document {
    Document::parse(path, text.as_bytes()).unwrap()
}

fn text_of(document: &Document) -> String {
    String::from_utf8(document.bytes()).unwrap()
}
