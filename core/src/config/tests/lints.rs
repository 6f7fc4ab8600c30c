//! Settings that deserve a warning.

use super::*;

fn lints(tree: &Tree) -> String {
    tree.discover().unwrap().lints.join("\n")
}

#[test]
fn an_exclusion_means_what_it_does_to_git_and_may_not_name_another_folder() {
    for line in ["ui", "ui/", "/ui", "/ui/", "./ui", "**/ui", "u?", "[tu]i", "*\n!core"] {
        let workspace = libs("").with("libs/.dispatexclude", line).workspace();
        let names: Vec<_> = workspace.packages.iter().map(|it| it.name.as_str()).collect();
        assert_eq!(names, ["core"], "{line}");
    }
    libs("").with("libs/.dispatexclude", "# old/x\nlibs/ui").fails_to_discover(
        r#""libs/ui" names something in another folder; write its name in a .dispatexclude beside it (line 2)"#,
    );
}

#[test]
fn two_packages_in_one_folder_need_a_src() {
    let twins = lints(&libs("packages: {twin: {path: libs/core}}"));
    assert!(twins.starts_with(r#"packages "core" and "twin" have the same folder"#), "{twins}");
    assert_eq!(lints(&libs("packages: {twin: {path: libs/core, src: src}}")), "");
    assert_eq!(lints(&libs("packages: {all: {path: .}}")), "");
}

#[test]
fn only_packages_with_one_version_share_their_tags() {
    let under = |keys: &str| lints(&libs(&format!("tagFormat: v{{version}}\n{keys}")));
    for keys in ["", "versioning: fixedMajor"] {
        assert!(
            under(keys).starts_with(r#"packages "core" and "ui" have the same tags"#),
            "{keys}"
        );
    }
    assert_eq!(under("versioning: fixed"), "");
    assert_eq!(under("packages: {ui: {versioning: none}}"), "");
    let two_groups = under("versioning: fixed\npackages: {cli: {path: tools/cli}}");
    assert!(two_groups.starts_with(r#"packages "core" and "cli""#), "{two_groups}");
}
