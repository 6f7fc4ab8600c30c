//! Settings that deserve a warning.

use super::*;

fn doubts(tree: &Tree) -> String {
    tree.discover().unwrap().doubts.join("\n")
}

#[test]
fn an_exclusion_with_a_slash_is_named() {
    let tree = libs("").with("libs/.dispatexclude", "# old/\ncore\nui/\n");
    assert_eq!(tree.workspace().packages.len(), 1);
    assert_eq!(
        doubts(&tree),
        r#"/repo/libs/.dispatexclude: "ui/" excludes nothing; write the bare name of a folder beside the file, without a slash"#
    );
}

#[test]
fn two_packages_in_one_folder_need_a_src() {
    let twins = doubts(&libs("packages: {twin: {path: libs/core}}"));
    assert!(twins.starts_with(r#"packages "core" and "twin" have the same folder"#), "{twins}");
    assert_eq!(doubts(&libs("packages: {twin: {path: libs/core, src: src}}")), "");
    assert_eq!(doubts(&libs("packages: {all: {path: .}}")), "");
}

#[test]
fn only_packages_with_one_version_share_their_tags() {
    let under = |keys: &str| doubts(&libs(&format!("tagFormat: v{{version}}\n{keys}")));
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
