//! What each format takes for a name, a version and a dependency.

use super::*;

/// `name@version`, then `kind name range path` for each declaration, with the kind's first 3 letters.
#[track_caller]
fn read(path: &str, text: &str) -> Vec<String> {
    let document = parse(path, text);
    let Manifest { name, version, .. } = document.manifest();
    let identity = [name, version].map(|it| it.as_deref().unwrap_or_default()).join("@");
    let declarations = document.manifest().declarations().into_iter().map(|it| {
        let path = it.local_path.as_deref().unwrap_or_default();
        let words = [&it.kind.as_str()[..3], &it.name, &it.range, path];
        words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    });
    [identity].into_iter().chain(declarations).collect()
}

#[test]
fn files_are_known_by_their_names() {
    let known = "a/go.mod Requirements.txt dev-requirements.txt requirements_x.txt A.fsproj pubspec.yml DOCKERFILE \
        Dockerfile.dev api.containerfile docker-compose.override.yml compose.yaml";
    let unknown = "Package.json a.py version.rb VERSION old-requirements-notes.txt requirements.in Dockerfile.md \
        compose.prod.yml Dockerfiles go.mod/a";
    known.split(' ').for_each(|path| assert!(Document::recognises(path), "{path}"));
    unknown.split(' ').for_each(|path| assert!(!Document::recognises(path), "{path}"));
}

#[test]
fn npm_and_composer() {
    let npm = r#"{"name": "a", "peerDependencies": {"p": "*"}, "optionalDependencies": {"o": "link:../o"},
        "dependencies": {"z": "file:../z", "b": "workspace:*", "odd": 1}}"#;
    assert_eq!(
        read("package.json", npm),
        ["a@", "dep b workspace:*", "dep z file:../z ../z", "pee p *", "opt o link:../o ../o"]
    );
    let composer = r#"{"require": {"php": "8", "ext-gd": "*", "php-http/x": "1"}, "require-dev": {"a/b": "2"}}"#;
    assert_eq!(read("composer.json", composer), ["@", "dep php-http/x 1", "dev a/b 2"]);
}

#[test]
fn cargo() {
    let member = "[package]\nname = 'a'\nversion.workspace = true\n[dependencies]\nb.workspace = true\n\
        c = { package = 'real', version = '1', path = '../c' }\n[target.x.dev-dependencies]\nd = '2'";
    assert_eq!(read("Cargo.toml", member), ["a@", "dep b", "dep real 1 ../c", "dev d 2"]);
    let workspace = "[workspace.package]\nversion = '1.2.3'\n[workspace.dependencies]\nb = '1'";
    assert_eq!(read("Cargo.toml", workspace), ["@1.2.3", "dep b 1"]);
}

#[test]
fn go() {
    let text = "module \"x/a\"\nrequire x/b v1.0.0\nrequire (\n x/c v1.0.0 // indirect\n x/d v1.0.0 // indirect\n)\n\
        replace (\n x/d => ../d\n x/b v1.0.0 => y/b v1.1.0\n x/e => /abs\n)";
    assert_eq!(read("go.mod", text), ["x/a@", "dep x/b v1.0.0", "dep x/d v1.0.0 ../d"]);
    assert_eq!(parse("go.mod", text).manifest().links.len(), 2);
}

#[test]
fn python() {
    let project = "[project]\nname = 'My_App'\ndependencies = ['a[x]>=1; os_name==\"nt\"', 'b @ file:../b']\n\
        optional-dependencies.x = ['c']\n[dependency-groups]\nt = ['d==1', {include-group = 'u'}]\n\
        [tool.poetry]\nversion = '1.0.0'\ndependencies = {python = '3', E_e = {path = '../e'}}\n\
        group.g.dependencies.f = '^1'";
    assert_eq!(
        read("pyproject.toml", project),
        [
            "my-app@1.0.0",
            "dep a >=1",
            "dep b @ file:../b ../b",
            "dep e-e ../e",
            "dev d ==1",
            "dev f ^1",
            "opt c"
        ]
    );
    let list = "-e ../My_Lib/\n-e .\n-e git+https://x/y\n-i https://x\nhttps://x/a.zip\n./b\nc.whl\n# d \\\n# e\re # f";
    assert_eq!(read("requirements-test.txt", list), ["@", "dev e", "dev my-lib ../My_Lib/"]);
}

#[test]
fn maven_and_msbuild() {
    let dependency = |name, rest| {
        format!(
            "<dependency><groupId>g</groupId><artifactId>{name}</artifactId>{rest}</dependency>"
        )
    };
    let pom = format!(
        "<project><parent><groupId>g</groupId><version>1</version></parent><artifactId>a</artifactId>\
         <dependencyManagement><dependencies>{}</dependencies></dependencyManagement>\
         <dependencies>{}{}</dependencies></project>",
        dependency("m", "<version>1</version>"),
        dependency("t", "<scope>test</scope><optional>true</optional>"),
        dependency("o", "<optional>true</optional><version>${v}</version>"),
    );
    assert_eq!(read("pom.xml", &pom), ["g:a@1", "dev g:t", "opt g:o ${v}"]);
    let project = r#"<Project><ItemGroup><PackageReference Include="P"><Version>2</Version></PackageReference>
        <ProjectReference Include="..\Core\Acme.Core.csproj"/></ItemGroup></Project>"#;
    assert_eq!(
        read("Acme.App.csproj", project),
        ["Acme.App@", "dep Acme.Core ../Core/Acme.Core.csproj", "dep P 2"]
    );
}

#[test]
fn pubspec() {
    let text = "name: a\nversion: 1.0.0+4\ndependencies:\n  b: ^1.0.0\n  flutter:\n    sdk: flutter\n\
        dev_dependencies:\n  c: {version: 1.0, path: ../c}\ndependency_overrides:\n  b: {path: ../b}\n  d: 2.0.0";
    assert_eq!(
        read("pubspec.yaml", text),
        ["a@1.0.0", "dep b ^1.0.0 ../b", "dep d 2.0.0", "dep flutter", "dev c 1.0 ../c"]
    );
    assert_eq!(parse("pubspec.yaml", text).manifest().build.as_deref(), Some("4"));
}

#[test]
fn docker() {
    let text = "FROM a:1 AS Build\nFROM build\nFROM scratch\nCOPY --from=0 a b\nFROM a:1\nFROM ${B:-b}\n\
        RUN python <<'END'\nfrom os import path\nEND\nFROM h:5000/c@sha256:00\nFROM d:${T:-1}";
    assert_eq!(
        read("Dockerfile", text),
        ["@", "dep ${B:-b}", "dep a 1", "dep d ${T:-1}", "dep h:5000/c"]
    );
    let services = "services: {a: {image: 'db:1'}, b: {image: 'app:2'}, c: {image: 'app:2'}, d: 1";
    assert_eq!(read("compose.yml", &format!("{services}}}")), ["app@2", "dep db 1"]);
    let built = format!("{services}, e: {{image: 'own:3', build: .}}}}");
    assert_eq!(read("compose.yml", &built), ["own@3", "dep app 2", "dep db 1"]);
    assert_eq!(parse("compose.yml", &built).manifest().dropped, ["service d: not a mapping"]);
}

#[test]
fn a_file_that_does_not_parse_is_named_with_its_line() {
    let bomb: Vec<_> = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (path, text, cause) in [
        ("a/package.json", "{\n\"a\": 1,\n}", "line 3"),
        ("package.json", "// why\n{}", "JSON has no comments"),
        ("package.json", "{\n<<<<<<< HEAD\n}", "merge conflict that starts at line 2"),
        ("Cargo.toml", "[package]\rname = 'a'\r", "end lines with LF or CRLF"),
        ("pubspec.yaml", "```yaml\nname: a\n```", "remove the Markdown code fence"),
        ("pubspec.yaml", "name:\u{a0}a\nversion: 1", "no-break spaces"),
        ("package.json", "[]", "must be an object"),
        ("package.json", &"[".repeat(100_000), "line 1"),
        ("Cargo.toml", "a = 1\na = 2", "line 2"),
        ("Cargo.toml", &format!("a = {}", "[".repeat(100_000)), "line 1"),
        ("go.mod", "module a\nrequire (\n", "line 2: this block is not closed"),
        ("pom.xml", "<project>\n</a>", "2:1"),
        ("pubspec.yaml", "a: 1\nb: [", "line "),
        ("pubspec.yaml", &"- ".repeat(10_000), "limit"),
        ("pubspec.yaml", &format!("a0: &a0 x\n{}", bomb.concat()), "limit of 16 MiB"),
        ("Dockerfile", "FROM a\n\0", "line 2 is not UTF-8 text"),
    ] {
        let error = Document::parse(path, text.as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with(&format!("{path}: ")) && error.contains(cause), "{error}");
    }
}
