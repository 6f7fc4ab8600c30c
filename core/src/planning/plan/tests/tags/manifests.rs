//! Plans that a manifest's version has a say in.

use super::{Repo, set_format};
use crate::base::Version;
use crate::model::workspace::{CommitErrors, SharedNumbers, StatedVersion, Versioning};
use crate::planning::plan::State;
use crate::planning::selection::{Selection, Terms};
use crate::planning::verdict::{PlanRequirements, check_refused, verdict};

const REFUSED: State = State::Refused { is_selected: true };

impl Repo {
    /// A copy in which the manifest of `package` states `version`.
    pub(in crate::planning::plan::tests) fn stating(&self, package: &str, version: &str) -> Self {
        let (mut copy, file) = (self.clone(), format!("{package}/package.json"));
        let stated = StatedVersion { file: file.as_str().into(), text: version.into() };
        copy.package(package).stated.version = Some(stated);
        copy
    }

    fn fixed(mut self, members: &[&str]) -> Self {
        for member in members {
            self.package(member).versioning = Versioning::Shared {
                group: "suite".into(),
                numbers: SharedNumbers::All,
                is_sparse: false,
            };
        }
        self
    }

    /// A copy with the commit that E197 offers.
    fn with_offered_pin(&self) -> Self {
        let message = self.message("E197");
        let (_, command) = message.split_once("git commit --allow-empty").unwrap();
        let paragraphs: Vec<_> = command.split('\'').skip(1).step_by(2).collect();
        self.with(&paragraphs.join("\n\n"))
    }
}

fn new_package(version: &str) -> Repo {
    let mut repo = Repo::unreleased("ui").stating("ui", version);
    repo.package("ui").stated.is_discovered = true;
    repo
}

#[test]
fn only_a_stable_version_above_the_planned_one_is_refused() {
    let repo = Repo::of("ui").with("feat(ui): a");
    for stated in ["1.0.0", "1.1.0", "1.1", "1.1.0+7", "3.0.0-SNAPSHOT", "3.0rc1", "${revision}"] {
        repo.stating("ui", stated).expect("ui@1.1.0", "");
    }
    for stated in ["1.1.1", "1.4", "1.1.0.post1", "1!0.1"] {
        repo.stating("ui", stated).expect("", "E197");
        assert_eq!(repo.stating("ui", stated).planned("ui").state, REFUSED);
    }
}

#[test]
fn the_pin_that_a_refusal_offers_settles_it() {
    for (stated, change, release) in [
        ("7.2.0", "fix(ui): a", "ui@7.2.0"),
        ("1.4.post1", "fix(ui): a", "ui@1.4.1"),
        ("1.1.0", "feat(ui)%beta: a", "ui@1.1.0-beta.0"),
    ] {
        let repo = Repo::of("ui").with(change).stating("ui", stated);
        assert!(repo.message("E197").starts_with(&format!("ui/package.json states {stated},")));
        repo.with_offered_pin().expect(release, "");
    }
}

#[test]
fn the_tag_that_a_refusal_offers_settles_it() {
    let mut repo = Repo::of("ui").with("feat(ui): a").stating("ui", "2.0");
    assert!(repo.message("E197").contains("`git tag ui@2.0.0 <commit>`"));
    repo.tag("ui@2.0.0");
    repo.with("fix(ui): b").expect("ui@2.0.1", "");
}

#[test]
fn the_initial_version_that_a_refusal_offers_settles_it() {
    for (change, release, codes) in
        [("fix(ui): a", "ui@2.3.1", ""), ("release(ui)%beta: a", "ui@2.3.1-beta.0", "W202 W204")]
    {
        let mut repo = Repo::unreleased("ui").with(change).stating("ui", "2.3.0");
        assert!(repo.message("E197").contains(r#"`initials: {"ui": "2.3.0"}`"#));
        repo.package("ui").initial = Some(Version::new(2, 3, 0));
        repo.expect(release, codes);
    }
}

#[test]
fn a_tag_of_another_form_is_named_with_what_makes_it_count() {
    let repo = Repo::tagged("api, ui", "api@2.3.0 v2.3.0 ui-kit-v2.3.0 ui-v2.3.0 ui2.3.0-rc.1");
    let tagged = repo.history.commits[0].id.short();
    let mut repo = repo.with("fix(ui): a").stating("ui", "2.3.0");
    repo.package("ui").stated.is_discovered = true;
    let message = repo.message("E197");
    let command = format!("`git tag ui@2.3.0 {tagged}`");
    for part in ["`ui-v2.3.0`", &command, r#"`tagFormat: "ui-v{version}"`"#] {
        assert!(message.contains(part), "{message}");
    }
    set_format(&mut repo, "ui-v{version}");
    repo.expect("ui-v2.3.1", "");
}

#[test]
fn a_tag_with_an_epoch_is_refused_by_name() {
    let repo = Repo::tagged("ui", "ui@3.0.0 ui@1!1.0.0");
    repo.expect("", "");
    assert!(repo.with("fix(ui): a").message("E197").contains("`ui@1!1.0.0`"));
}

#[test]
fn an_epoch_keeps_back_only_its_package_its_group_and_its_consumers() {
    for tag in ["1!2.0.0", "1!0.1.0", "1!0.1.0rc1", "1!2.0.0rc1", "1!5.0.0rc1"] {
        let mut repo = Repo::of("api, core, ui: core, tool").with("fix(core): a");
        repo.tag(&format!("core@{tag}"));
        repo.workspace.commit_errors = CommitErrors::Error;
        let repo = repo.with("fix(*): b");
        repo.expect("api@1.0.1 tool@1.0.1", "E197");
        assert_eq!(repo.planned("core").state, REFUSED);
        assert_eq!(repo.planned("ui").state, State::Withheld { waiting_for: vec!["core".into()] });
        for repo in [repo.clone(), repo.fixed(&["api", "core"])] {
            let plan = repo.plan();
            assert_eq!(verdict(&repo.workspace, &plan, &[], PlanRequirements::default()), Ok(()));
            assert!(check_refused(&repo.workspace, &plan).is_err());
            assert!(repo.releases().contains(&"tool@1.0.1".into()), "{tag}");
        }
    }
}

#[test]
fn consumers_are_not_offered_a_version_without_its_epoch() {
    let tagged = Repo::tagged("core, ui: core", "core@1!2.0.0 ui@1.0.0");
    for repo in [tagged, Repo::of("core, ui: core").stating("core", "1!1.0.0")] {
        let repo = repo.with("fix(ui): a");
        repo.expect("ui@1.0.1", "");
        assert_eq!(repo.planned("core").published, None);
    }
}

#[test]
fn a_package_that_is_not_due_is_no_error_and_offers_consumers_no_version() {
    let repo = Repo::of("core, ui: core").with("fix(ui): a");
    assert_eq!(repo.planned("core").published, Some(Version::new(1, 0, 0)));
    let repo = repo.stating("core", "2.0.0");
    repo.expect("ui@1.0.1", "");
    assert_eq!(repo.planned("core").published, None);
}

#[test]
fn a_refusal_takes_the_group_along_and_has_the_consumers_wait() {
    let repo = Repo::of("api, core, ui: api, app: ui, tool").fixed(&["api", "core"]);
    let repo = repo.with("fix(*): a").stating("core", "3.0.0").stating("api", "2.0.0");
    repo.expect("tool@1.0.1", "E197");
    assert_eq!(repo.plan().diagnostics.len(), 1);
    assert_eq!(repo.stating("api", "1.0.0").planned("api").state, REFUSED);
    assert_eq!(repo.planned("app").state, State::Withheld { waiting_for: vec!["ui".into()] });
    repo.with_offered_pin().expect("api@3.0.0 core@3.0.0 tool@1.0.1 ui@1.0.1 app@1.0.1", "");
}

#[test]
fn packages_that_share_their_tags_wait_together() {
    let mut repo = Repo::tagged("api, core, ui: core", "v1.0.0").fixed(&["api", "ui"]);
    let own_tags = repo.package("core").tags.clone();
    set_format(&mut repo, "v{version}");
    repo.package("core").tags = own_tags;
    let repo = repo.with("fix(*): a").stating("core", "3.0.0");
    repo.expect("", "E197");
    assert_eq!(repo.planned("api").state, State::Withheld { waiting_for: vec!["ui".into()] });
}

#[test]
fn a_refusal_fails_only_the_runs_that_select_it() {
    let mut repo = Repo::of("api, ui").with("fix(*): a").stating("ui", "2.0.0");
    repo.workspace.commit_errors = CommitErrors::Error;
    for (name, is_sound) in [("api", true), ("ui", false)] {
        let terms = Terms { packages: vec![name.into()], ..Terms::default() };
        let (workspace, mut plan) = (&repo.workspace, repo.plan());
        Selection::resolve(workspace, &terms, &"".into()).unwrap().narrow(workspace, &mut plan);
        let requirements =
            PlanRequirements { require_release: true, ..PlanRequirements::default() };
        assert_eq!(verdict(workspace, &plan, &[], requirements), Ok(()));
        assert_eq!(check_refused(workspace, &plan).is_ok(), is_sound);
    }
}

#[test]
fn a_new_package_starts_no_lower_than_its_manifest() {
    new_package("1.0.0").expect("", "");
    new_package("1.0.0").with("feat(ui): a").expect("ui@1.0.0", "");
    new_package("0.0.1").with("feat(ui): a").expect("ui@0.1.0", "");
    new_package("2.0.0-SNAPSHOT").with("feat(ui): a").expect("ui@0.1.0", "");

    let mut group = Repo::unreleased("api, ui").fixed(&["api", "ui"]).stating("api", "1.2.0");
    group.package("api").stated.is_discovered = true;
    group.with("fix(ui): a").expect("api@1.2.0 ui@1.2.0", "W234");
}

#[test]
fn the_train_of_a_new_package_leads_to_its_manifests_version() {
    let mut repo = new_package("1.0.0").with("feat(ui)%beta: a");
    repo.expect("ui@1.0.0-beta.0", "");
    repo.stating("ui", "1.0.0-beta.0").expect("ui@1.0.0-beta.0", "");
    repo.release();
    repo.with("fix(ui): b").expect("ui@1.0.0-beta.1", "");
    repo.with("fix(ui)%stable: b").expect("ui@1.0.0", "");
}

/// `ui` was called `web` when `change` was released as `version`.
fn renamed(change: &str, tag: &str, version: &str) -> Repo {
    let mut repo = new_package(version).with(change);
    repo.tag(tag);
    repo.with("fix(ui): b")
}

#[test]
fn a_version_in_an_unread_tag_is_neither_repeated_nor_undercut() {
    for (change, tag, version, next) in [
        ("feat(ui)%beta: a", "web@1.1.0-beta.0", "1.1.0-beta.0", "1.1.0-beta.1"),
        ("feat(ui)%beta: a", "web@0.1.0-beta.0", "0.1.0-beta.0", "0.1.0-beta.1"),
        ("fix(ui): a", "web2/v1.0.0-beta4", "1.0.0-beta.4", "1.0.0-beta.5"),
        ("fix(ui): a", "1.0.0-rc.1-web", "1.0.0rc1", "1.0.0-rc.2"),
        ("feat(ui): a", "web@0.1.0", "0.1.0", "0.1.1"),
        ("feat(ui): a", "web-5.3.0.Final", "5.3.0.Final", "5.3.1"),
        ("feat(ui): a\n\nRelease-As: 1.0.0", "web@1.0.0", "1.0.0", "1.0.1"),
    ] {
        let mut repo = renamed(change, tag, version);
        repo.expect("", "E197");
        let message = repo.message("E197");
        assert!(message.contains(&format!("No package reads the tag `{tag}`")), "{message}");
        let offered = message.split("`git tag ").nth(1).unwrap().split(' ').next().unwrap();
        repo.history.tags[0].name = offered.into();
        repo.expect(&format!("ui@{next}"), "");
    }
}

#[test]
fn a_pin_settles_that_an_unread_tag_is_another_packages() {
    for version in ["0.0.1", "1.0.0", "1.0.0-beta.4"] {
        let repo = renamed("chore(release): a", &format!("gone@{version}"), version);
        assert!(repo.message("E197").contains("If the tag is another package's"));
        repo.with_offered_pin().expect(&format!("ui@{version}"), "");
    }
}

#[test]
fn a_tag_with_a_leading_zero_is_refused_by_name_until_it_is_settled() {
    for earlier in ["", "ui@23.10.0"] {
        let mut repo = Repo::tagged("ui", earlier).with("fix(ui): a");
        repo.tag("ui@24.04.0 ui@24.04.1");
        let mut repo = repo.with("fix(ui): b");
        repo.expect("", "E197");
        let message = repo.message("E197");
        assert!(message.contains("`ui@24.04.1`") && message.contains("`git tag ui@24.4.1 "));

        let mut pinned = repo.with_offered_pin();
        let line = if earlier.is_empty() { "ui@0.0" } else { "ui@23.10" };
        pinned.expect(&format!("{line}.1"), "");
        pinned.release();
        pinned.commit("fix(ui): c");
        pinned.tag("ui@24.05.0");
        pinned.expect(&format!("{line}.2"), "");

        repo.tag("ui@24.4.1");
        repo.with("fix(ui): c").expect("ui@24.4.2", "");
    }
}

#[test]
fn a_date_beside_releases_that_the_manifest_keeps_to_is_passed_over() {
    let mut repo = Repo::of("ui").with("fix(ui): a");
    repo.tag("ui@2024.01.05");
    for stated in ["1.0.0", "1.0.1-SNAPSHOT"] {
        repo.stating("ui", stated).expect("ui@1.0.1", "");
    }
    repo.stating("ui", "0.0.0-development").expect("", "E197");
}
