//! One release on the forge for the packages that share a tag.

use std::sync::Arc;

use super::{Repo, strings};
use crate::model::tag_format::TagFormat;
use crate::model::workspace::{
    Dependency, DependencyKind, Package, PackageId, SharedNumbers, TypeSection, Versioning,
};
use crate::planning::notes::ReviewedNotes;
use crate::planning::notes::forge_text;

const CHANGES: [&str; 3] = ["fix(core): leak", "feat(core,ui): tabs", "feat(ui)!: drop the themes"];
const ALL: &str = "### Breaking Changes\n\n- **ui:** drop the themes\n\n\
                   ### Features\n\n- **core, ui:** tabs\n\n### Fixes\n\n- **core:** leak\n";

/// `core` and `ui` at `v1.0.0`, and `lib`, which has its own tags and which `ui` depends on.
fn one_tag(is_sparse: bool, messages: &[&str]) -> Repo {
    let mut repo = Repo::with(&[]);
    for package in &mut repo.workspace.packages {
        let (group, numbers) = ("kit".into(), SharedNumbers::All);
        package.versioning = Versioning::Shared { group, numbers, is_sparse };
        package.tags = TagFormat::parse("v{version}").unwrap().for_package(&package.name);
    }
    repo.workspace.packages.push(Package::new("lib".into(), "lib".into()));
    let on_lib = Dependency { provider: PackageId(2), kind: DependencyKind::Runtime };
    repo.workspace.packages[1].providers.push(on_lib);
    repo.history.tag("v1.0.0");
    repo.history.tag("lib@1.0.0");
    for message in messages {
        repo.history.commit(*message, &[]);
    }
    repo
}

/// The text of the release if `core` makes it, and if `ui` does.
fn texts(repo: &Repo, reviewed: Option<&str>) -> [String; 2] {
    let plan = repo.plan();
    [0, 1].map(|id| {
        let planned = plan.packages.iter().find(|it| it.id == PackageId(id)).unwrap();
        let reviewed =
            reviewed.map(|text| ReviewedNotes { text: text.into(), packages: vec![planned.id] });
        forge_text(&repo.workspace, planned, &planned.updates, None, reviewed.as_ref(), &|_| None).1
    })
}

#[test]
fn the_release_lists_all_members_whatever_changelogs_they_keep() {
    for (is_sparse, changelogs) in
        [false, true].into_iter().flat_map(|it| [0, 1, 2].map(|n| (it, n)))
    {
        let mut repo = one_tag(is_sparse, &[&CHANGES[..], &["feat(lib)^: more"]].concat());
        repo.for_all(|changelog| {
            changelog.enabled = changelogs > 0;
            changelog.group_folder = (changelogs == 1).then(|| "".into());
        });
        let expected = format!("{ALL}\n### Dependencies\n\n- lib: 1.0.0 -> 1.1.0\n");
        assert_eq!(texts(&repo, None), [expected.as_str(); 2], "{is_sparse} {changelogs}");
    }
}

#[test]
fn a_member_that_rides_along_does_not_speak_for_the_release() {
    let text = |message| texts(&one_tag(false, &[message]), None);
    assert_eq!(text("feat(ui)!: drop"), ["### Breaking Changes\n\n- **ui:** drop\n"; 2]);
    let pin = "release(ui): now\n\nRelease-As: 2.0.0";
    assert_eq!(text(pin), ["No changes: a version set by Release-As.\n"; 2]);
}

#[test]
fn a_further_section_of_one_member_stands_above_the_dependencies() {
    let mut repo = one_tag(false, &["docs(ui): explain", "fix(lib)^: leak"]);
    repo.changelog().sections =
        vec![TypeSection { title: "Docs".into(), types: strings(&["docs"]) }];
    let expected = "### Docs\n\n- **ui:** explain\n\n### Dependencies\n\n- lib: 1.0.0 -> 1.0.1\n";
    assert_eq!(texts(&repo, None), [expected; 2]);
}

#[test]
fn an_update_that_did_not_come_true_is_left_out() {
    let repo = one_tag(false, &["fix(ui): blur", "fix(lib)^: leak"]);
    let plan = repo.plan();
    let ui = plan.packages.iter().find(|it| it.id == PackageId(1)).unwrap();
    let text = forge_text(&repo.workspace, ui, &[], None, None, &|_| None).1;
    assert_eq!(text, "### Fixes\n\n- **ui:** blur\n");
}

#[test]
fn a_reviewed_entry_stands_in_only_for_the_members_that_write_to_it() {
    let mut repo = one_tag(false, &CHANGES);
    let expected = [
        "By hand.\n\n### Breaking Changes\n\n- **ui:** drop the themes\n",
        "By hand.\n\n### Fixes\n\n- **core:** leak\n",
    ];
    assert_eq!(texts(&repo, Some("By hand.\n")), expected);
    repo.for_all(|changelog| changelog.group_folder = Some("".into()));
    assert_eq!(texts(&repo, Some("By hand.\n")), ["By hand.\n"; 2]);

    let reviewed = Some("No changes: a version bump.\n\nThanks!\n");
    let [of_rider, _] = texts(&one_tag(false, &["fix(ui): blur"]), reviewed);
    assert_eq!(of_rider, "Thanks!\n\n### Fixes\n\n- **ui:** blur\n");
}

#[test]
fn a_preview_shows_the_release_once_and_says_whose_each_entry_is() {
    let mut repo = one_tag(false, &CHANGES);
    let release = format!("## v2.0.0 (stable)\n\n{ALL}");
    for packages in [&[][..], &["core"], &["ui"]] {
        assert_eq!(repo.preview(packages, false, true), release);
    }
    let headings = |changelog, github| {
        let text = repo.preview(&[], changelog, github);
        text.lines().filter(|it| it.starts_with("## ")).map(String::from).collect::<Vec<_>>()
    };
    let entries = ["## v2.0.0 (stable) for core", "## v2.0.0 (stable) for ui"];
    assert_eq!(headings(false, false), entries);
    assert_eq!(headings(true, true), [entries[0], entries[1], "## v2.0.0 (stable)"]);

    Arc::make_mut(&mut repo.workspace.packages[0].forge).enabled = false;
    assert_eq!(repo.preview(&[], false, true), release);
}
