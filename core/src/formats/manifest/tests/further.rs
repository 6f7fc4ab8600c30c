//! Manifests that are programs, and those that leave their version to another file.

use super::*;

/// `kind name range` of each dependency.
fn needs(path: &str, text: &str) -> Vec<String> {
    let line =
        |it: &&Declaration| format!("{} {} {}", it.kind, it.name, it.range).trim_end().to_owned();
    parse(path, text).manifest().declarations().iter().map(line).collect()
}

#[test]
fn a_dynamic_version_is_looked_for_where_its_backend_looks() {
    let first = |rest: &str| {
        let document = parse(
            "a/pyproject.toml",
            &format!("[project]\nname = 'my-kit'\ndynamic = ['version']\n{rest}"),
        );
        let is_by_tags = document.manifest().version_source == VersionSource::Tags;
        document
            .version_paths()
            .first()
            .map(ToString::to_string)
            .or(is_by_tags.then(|| "tags".into()))
    };
    for (rest, place) in [
        (
            "[tool.setuptools.dynamic]\nversion = {attr = 'kit.about.__version__'}",
            Some("a/kit/about.py"),
        ),
        ("[tool.setuptools.dynamic]\nversion = {file = ['VERSION']}", Some("a/VERSION")),
        ("[tool.setuptools.dynamic]\nversion = {attr = 'kit.release'}", None),
        ("[tool.hatch.version]\npath = 'src/kit/__about__.py'", Some("a/src/kit/__about__.py")),
        ("[tool.hatch.version]\npath = 'kit.py'\npattern = 'x'", None),
        ("[tool.hatch.version]\nsource = 'vcs'", Some("tags")),
        ("[build-system]\nrequires = ['setuptools_scm[toml]>=8']", Some("tags")),
        ("[build-system]\nbuild-backend = 'flit_core.buildapi'", Some("a/my_kit.py")),
        ("[build-system]\nbuild-backend = 'maturin'", Some("a/Cargo.toml")),
    ] {
        assert_eq!(first(rest).as_deref(), place, "{rest}");
    }
}

#[test]
fn a_literal_that_only_stands_in_for_a_look_up_is_no_version() {
    let text =
        "try:\n    __version__ = version('kit')\nexcept NotFound:\n    __version__ = '0.0.0'\n";
    assert_eq!(parse("kit.py", text).set_version("1.0.0"), Ok(Effect::Skipped));
    assert_eq!(parse("kit.py", "__version__ = '1.0' + suffix").manifest().version, None);
    assert_eq!(
        parse("kit.py", "__version__ = version = '1.0'").manifest().version.as_deref(),
        Some("1.0")
    );
}

#[test]
fn a_gradle_script_gives_its_coordinates_projects_and_aliases() {
    let text = "group = 'com.acme'\nversion = rootProject.version\ndependencies {\n\
        api project(':libs:core')\n  compileOnly \"g:a:$v\"\n  testImplementation(libs.acme.kit)\n\
        implementation(platform('g:bom:1.0')) { exclude group: 'x' }\n  runtimeOnly 'g:b'\n api group: 'g', name: 'c', version: '2.0'\n}";
    let document = parse("libs/app/build.gradle", text);
    assert_eq!(document.manifest().name.as_deref(), Some("com.acme:app"));
    assert_eq!(document.manifest().version_source, VersionSource::Computed);
    let expected = [
        "dependencies :libs:core",
        "dependencies g:b",
        "dependencies g:bom 1.0",
        "dependencies g:c 2.0",
        "devDependencies acme.kit",
        "peerDependencies g:a $v",
    ];
    assert_eq!(needs("build.gradle", text), expected);
}

#[test]
fn a_gemspec_leads_to_its_constant_and_a_gemfile_has_groups() {
    let text = "require_relative 'lib/kit/version'\nGem::Specification.new do |s|\n s.name = 'kit'\n s.version = Kit::VERSION\nend";
    assert_eq!(parse("kit.gemspec", text).version_paths()[0].as_str(), "lib/kit/version.rb");
    let text = "group :development do\n if x\n gem 'a'\n end\n gem 'b', '~> 1'\nend\ngem 'c', require: 'd'\ngem 'e', group: :test";
    let expected =
        ["dependencies c", "devDependencies a", "devDependencies b ~> 1", "devDependencies e"];
    assert_eq!(needs("Gemfile", text), expected);
}

#[test]
fn a_version_prefix_counts_unless_a_suffix_always_follows_it() {
    let write = |properties: &str| {
        let text = format!(
            "<Project><PropertyGroup><VersionPrefix>1.0.0</VersionPrefix>{properties}</PropertyGroup></Project>"
        );
        parse("A.csproj", &text).set_version("2.0.0").unwrap()
    };
    assert_eq!(write("<VersionSuffix Condition='x'>ci</VersionSuffix>"), Effect::Applied);
    assert_eq!(write("<VersionSuffix>ci</VersionSuffix>"), Effect::Skipped);
    assert_eq!(write("<Version>$(Other)</Version>"), Effect::Skipped);
    assert_eq!(write("<PackageVersion>$(Other)</PackageVersion>"), Effect::Skipped);
    assert_eq!(
        write("<Version>$(Other)</Version><PackageVersion>1.0.0</PackageVersion>"),
        Effect::Applied
    );
}

#[test]
fn a_direct_dependency_of_npm_is_linked_in_place() {
    let mut document = parse("package.json", r#"{"dependencies":{"a":"^1.0.0"}}"#);
    document.link("a", "../a").unwrap();
    assert_eq!(
        text_of(&document),
        r#"{"dependencies":{"a":"file:../a"},"dispatLinks":{"a":"^1.0.0"}}"#
    );
}

#[test]
fn a_version_that_a_catalog_shares_with_another_group_is_not_written() {
    let text = "[versions]\nv = '1.0'\n[libraries]\na = {module = 'g:a', version.ref = 'v'}\nb = {module = 'h:b', version.ref = 'v'}";
    let effect = parse("libs.versions.toml", text).set_range(DependencyKind::Runtime, "g:a", "2.0");
    assert_eq!(effect, Ok(Effect::Skipped));
}
