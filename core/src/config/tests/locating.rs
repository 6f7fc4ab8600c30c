use super::*;

fn found(tree: &Tree, start: &str) -> String {
    let location = locate(tree, &Path::new(ROOT).join(start), None).unwrap();
    assert_eq!(location.file.parent(), Some(location.root.as_path()));
    location.file.display().to_string()
}

#[test]
fn the_first_name_that_is_not_excluded_counts() {
    let tree = repo(LIBS).with("dispat.toml", "").with("dispat.json", "{}");
    assert_eq!(found(&tree, ""), "/repo/dispat.json");
    assert_eq!(found(&tree.with(".dispatexclude", "# old\n *.json \n"), ""), "/repo/dispat.yaml");
}

#[test]
fn the_search_passes_the_files_of_packages_and_spaces() {
    let tree = repo("Spaces: {libs: {path: [apps, ./libs/]}}")
        .with("libs/dispat.yaml", "packages: {ui: {src: src}}")
        .with("libs/ui/dispat.yaml", "src: src\nspaces:");
    assert_eq!(found(&tree, "libs/ui/src"), "/repo/dispat.yaml");
}

#[test]
fn a_file_with_packages_outside_every_space_is_a_root_of_its_own() {
    let tree = repo(LIBS).with("tools/dispat.yaml", "packages: {cli: {path: cli}}");
    assert_eq!(found(&tree, "tools/cli"), "/repo/tools/dispat.yaml");
}

#[test]
fn without_spaces_the_nearest_packages_win_and_then_the_nearest_file() {
    let tree = folders().with("libs/ui/dispat.yaml", "src: src").with("libs/dispat.yaml", "");
    assert_eq!(found(&tree, "libs/ui"), "/repo/libs/ui/dispat.yaml");
    let tree = tree.with("dispat.yaml", "packages: {ui: {path: libs/ui}}");
    assert_eq!(found(&tree, "libs/ui"), "/repo/dispat.yaml");
}

#[test]
fn a_file_is_classified_with_its_references_replaced() {
    let tree = repo("$ref: base.yaml").with("base.yaml", LIBS).with("libs/dispat.yaml", "");
    assert_eq!(found(&tree, "libs"), "/repo/dispat.yaml");
}

#[test]
fn a_broken_file_ends_the_search_and_fails_the_load() {
    let tree = repo(LIBS).with("libs/dispat.json", "{");
    let location = locate(&tree, Path::new("/repo/libs/ui"), None).unwrap();
    let error = load(&location, &Overrides::default()).unwrap_err();
    assert_says(&error.to_string(), "cannot read /repo/libs/dispat.json: ");
}

#[test]
fn no_file_at_all_suggests_init() {
    assert_eq!(
        folders().error(),
        "config: no dispat config file found in /repo or above it (looked for dispat.json, \
         dispat.yaml, dispat.yml, dispat.toml); run `dispat init --detect` to create one"
    );
}

#[test]
fn a_named_file_keeps_the_root_where_it_is() {
    let tree = repo("broken")
        .with("/ci/Release.YML", LIBS)
        .with("libs/dispat.yaml", LIBS)
        .with("ci.ini", "");
    let open =
        |name| load(&locate(&tree, Path::new(ROOT), Some(Path::new(name)))?, &Overrides::default());
    for name in ["/ci/Release.YML", "../ci/Release.YML"] {
        let config = open(name).unwrap();
        assert_eq!((config.root, config.files), (ROOT.into(), vec!["/ci/Release.YML".into()]));
    }
    assert_eq!(
        discover(&tree, &open("libs/dispat.yaml").unwrap()).unwrap().workspace.packages.len(),
        2
    );
    assert_says(
        &open("ci.ini").unwrap_err().to_string(),
        "dispat reads json, yaml and toml config files",
    );
    assert_says(&open("gone.json").unwrap_err().to_string(), "cannot read /repo/gone.json: ");
}

#[test]
fn every_starter_describes_the_same_workspace() {
    let workspaces = [Format::Json, Format::Yaml, Format::Toml].map(|format| {
        let file = format!("dispat.{}", format.as_str());
        format!(
            "{:?}",
            Tree::default().with("packages/ui/a", "").with(&file, starter(format)).workspace()
        )
    });
    assert!(
        workspaces[0].contains("Publish: ([\"echo publish $DISPAT_PACKAGE@$DISPAT_NEW_VERSION\"]")
    );
    assert_eq!(workspaces[0], workspaces[1]);
    assert_eq!(workspaces[0], workspaces[2]);
}
