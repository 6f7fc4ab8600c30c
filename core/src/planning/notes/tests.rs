mod groups;
mod items;
mod markdown;
mod shared_tags;

use std::sync::Arc;

use insta::assert_snapshot;

use super::*;
use crate::base::Environment;
use crate::model::history::History;
use crate::model::workspace::{
    Changelog, ChannelFilter, Dependency, DependencyKind, Forge, Package, PackageId, SharedNumbers,
    Space, Versioning,
};
use crate::planning::plan::{Plan, plan};
use crate::planning::selection::{Selection, Terms};

/// `core` and its consumer `ui`, both released as 1.0.0.
struct Repo {
    workspace: Workspace,
    history: History,
}

impl Repo {
    fn with(messages: &[&str]) -> Self {
        let [core, mut ui] = ["core", "ui"].map(|name| Package::new(name.into(), name.into()));
        ui.providers.push(Dependency { provider: PackageId(0), kind: DependencyKind::Runtime });
        let spaces = vec![Space { name: "libs".into(), ..Space::default() }];
        let mut history = History::default();
        history.commit("feat(*): start", &[]);
        history.tag("core@1.0.0");
        history.tag("ui@1.0.0");
        for message in messages {
            history.commit(*message, &[]);
        }
        Self {
            workspace: Workspace { packages: vec![core, ui], spaces, ..Workspace::default() },
            history,
        }
    }

    fn changelog(&mut self) -> &mut Changelog {
        Arc::make_mut(&mut self.workspace.packages[1].changelog)
    }

    fn forge(&mut self) -> &mut Forge {
        Arc::make_mut(&mut self.workspace.packages[1].forge)
    }

    fn share(&mut self, numbers: SharedNumbers) {
        for package in &mut self.workspace.packages {
            package.versioning =
                Versioning::Shared { group: "kit".into(), numbers, is_sparse: false };
        }
    }

    fn plan(&self) -> Plan {
        plan(&self.workspace, &self.history)
    }

    /// The entry of `ui`.
    fn entry(&self) -> ChangelogEntry {
        let ui = &self.plan().packages[1];
        let date = "2031-03-07T12:00:00Z".parse().unwrap();
        let lookup = |name: &str| (name == "WHO").then_some("crew");
        changelog_entry(&self.workspace, ui, &ui.updates, date, &lookup)
    }

    fn body(&self) -> String {
        self.entry().text.split_once("\n\n").unwrap().1.into()
    }

    fn preview(&self, packages: &[&str], changelog: bool, github: bool) -> String {
        let terms = Terms { packages: strings(packages), ..Terms::default() };
        let selection = Selection::resolve(&self.workspace, &terms, &"".into()).unwrap();
        let environment: Environment =
            [("WHO", "crew"), ("DISPAT_TAG", "stale")].into_iter().collect();
        preview(
            &self.workspace,
            &self.plan(),
            &selection,
            PreviewedRecords { changelog, github },
            &environment,
        )
    }
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

fn lines(texts: &[&str]) -> LineRule {
    LineRule { lines: strings(texts), ..LineRule::default() }
}

#[test]
fn changes_are_grouped_by_bump_with_the_newest_first() {
    let mut repo = Repo::with(&[
        "fix(ui): older\n\nWhy.\n\nAnd how.\n\nRefs: 7",
        "feat(ui): tabs\n---\nfeat(ui): menus\n\nNested.",
        "fix(ui): newer\n---\ndocs(ui): unlisted",
        "chore(ui)!: drop themes\n\nUse CSS.",
        "feat(core): streams",
    ]);
    repo.changelog().has_bodies = true;
    let entry = repo.entry();
    assert_eq!((entry.file.as_str(), entry.tag.as_str()), ("ui/CHANGELOG.md", "ui@2.0.0"));
    assert_eq!(entry.title, "# Changelog\n");
    assert_snapshot!(entry.text, @r"
    ## ui@2.0.0 (2031-03-07)

    ### Breaking Changes

    - drop themes

      Use CSS.

    ### Features

    - tabs
    - menus

      Nested.

    ### Fixes

    - newer
    - older

      Why.

      And how.

    ### Dependencies

    - core: 1.0.0 -> 1.1.0
    ");
}

#[test]
fn only_the_updates_that_came_true_are_listed() {
    let repo = Repo::with(&["feat(core)^: streams"]);
    let ui = &repo.plan().packages[1];
    let entry = changelog_entry(&repo.workspace, ui, &[], Timestamp::UNIX_EPOCH, &|_| None);
    assert_eq!(entry.text, "## ui@1.0.1 (1970-01-01)\n\nNo changes.\n");
}

#[test]
fn a_correction_names_what_it_replaces() {
    let mut repo = Repo::with(&[]);
    let wrong = repo.history.commit("feat(ui): tbas\n---\nchore(ui): tidy", &[]);
    repo.history.commit(format!("feat(ui): tabs\n\nEdits: {wrong}#1"), &[]);
    assert_eq!(repo.body(), format!("### Features\n\n- tabs (corrects {}#1)\n", wrong.short()));
}

#[test]
fn a_release_without_changes_says_why_it_was_made() {
    for (numbers, shared) in [
        (SharedNumbers::All, "version"),
        (SharedNumbers::MajorMinor, "major and minor version"),
        (SharedNumbers::Major, "major version"),
    ] {
        let mut repo = Repo::with(&["feat(core)!: streams"]);
        repo.share(numbers);
        repo.workspace.packages[1].providers.clear();
        let why = format!("a version bump to keep the versioning group on one {shared}");
        assert_eq!(repo.body(), format!("No changes: {why}.\n"));
    }

    let mut repo = Repo::with(&["release(ui)%rc: try it"]);
    assert_eq!(repo.body(), "No changes: a channel transition, stable -> rc.\n");
    repo.history.commit("release(ui): pin\n\nRelease-As: 1.5.0-rc.3", &[]);
    assert_eq!(repo.body(), "No changes: a version set by Release-As.\n");
    let tabs = repo.history.commit("feat(ui): tabs", &[]);
    repo.history.commit(format!("revert(ui): tabs\n\nReverts: {tabs}"), &[]);
    assert_eq!(repo.body(), "No changes: the pending work and its reverts cancel out.\n");
}

#[test]
fn configured_text_surrounds_the_sections_and_has_its_variables_expanded() {
    let mut repo = Repo::with(&["fix(ui): focus"]);
    *repo.changelog() = Changelog {
        file: "docs/NEWS.md".into(),
        file_title: vec![lines(&["# News", "", "By the $WHO."])],
        format: NotesFormat {
            fixes_title: "Mended".into(),
            date_format: "2 Jan 06".into(),
            release_name: "For the ${WHO}".into(),
            header: vec![lines(&["one", "two", ""])],
            footer: vec![lines(&["$$5$UNSET"]), lines(&["end"])],
            ..NotesFormat::default()
        },
        ..Changelog::default()
    };
    let entry = repo.entry();
    assert_eq!(entry.file.as_str(), "ui/docs/NEWS.md");
    assert_eq!(entry.title, "# News\n\nBy the crew.\n");
    assert_eq!(
        entry.text,
        "## ui@1.0.1 (7 Mar 31)\n\n### For the crew\n\none\ntwo\n\n### Mended\n\n- focus\n\n$5\nend\n"
    );
}

#[test]
fn a_release_name_that_expands_to_nothing_has_no_heading() {
    let mut repo = Repo::with(&["fix(ui): focus"]);
    repo.changelog().format.release_name = "$UNSET".into();
    assert_eq!(repo.body(), "### Fixes\n\n- focus\n");
}

#[test]
fn a_line_needs_all_of_its_filters_and_one_value_of_each() {
    let mut repo = Repo::with(&["fix(ui)%rc: focus"]);
    repo.changelog().format.header = vec![
        LineRule { packages: strings(&["api", "U*"]), ..lines(&["package"]) },
        LineRule { spaces: strings(&["LIBS"]), ..lines(&["space"]) },
        LineRule { groups: strings(&["*"]), ..lines(&["group"]) },
        LineRule { channels: ChannelFilter(strings(&["*"])), ..lines(&["prerelease"]) },
        LineRule { channels: ChannelFilter(strings(&["stable"])), ..lines(&["stable"]) },
        LineRule { packages: strings(&["ui"]), spaces: strings(&["apps"]), ..lines(&["both"]) },
    ];
    assert!(repo.body().starts_with("package\nspace\nprerelease\n\n"), "{}", repo.body());
    repo.share(SharedNumbers::Major);
    assert!(repo.body().starts_with("package\nspace\ngroup\nprerelease\n\n"), "{}", repo.body());
}

#[test]
fn what_a_commit_says_stays_text() {
    let mut repo = Repo::with(&["fix(ui): $(id) `id` ${WHO} \x1b[2J\n\n$WHO\0\u{9b}\n\té"]);
    repo.changelog().has_bodies = true;
    let text = "### Fixes\n\n- $(id) `id` ${WHO} \\u{1b}\\[2J\n\n  $WHO\\u{0}\\u{9b}\n  é\n";
    assert_eq!(repo.body(), text);
}

#[test]
fn escaping_does_not_get_a_secret_past_the_mask() {
    let secret = "pa<ss[wo-@rd-1234";
    let message = format!("fix({secret}): {secret}\n\n{secret}\n\nBREAKING CHANGE: use {secret}");
    let mut repo = Repo::with(&[]);
    repo.history.commit(message, &["ui/a"]);
    repo.history.commits[0].author = secret.into();
    repo.changelog().has_authors = true;
    repo.changelog().has_bodies = true;
    assert_eq!(repo.body().matches("rd-1234").count(), 5);
    repo.workspace.mask.hide(secret);
    assert!(!repo.body().contains("rd-1234"), "{}", repo.body());
}

#[test]
fn a_commit_cannot_pass_for_the_entry_of_a_later_release() {
    let mut repo = Repo::with(&["fix(ui): focus\n\n## Details (brief)\n## ui@1.1.0 (soon)"]);
    repo.changelog().has_bodies = true;
    let file = insert_entry("", &repo.entry()).unwrap();
    assert!(file.ends_with("\n  \\## Details (brief)\n  \\## ui@1.1.0 (soon)\n"));

    repo.history.tag("ui@1.0.1");
    repo.history.commit("feat(ui): tabs", &[]);
    assert_eq!(repo.entry().tag.as_str(), "ui@1.1.0");
    assert!(insert_entry(&file, &repo.entry()).is_some());
}

#[test]
fn a_preview_shows_held_packages_and_changelogs_that_are_off() {
    let mut repo =
        Repo::with(&["fix(core)%rc: leak\n\nIt was small.", "feat(ui): tabs\n\nRelease-As: none"]);
    repo.changelog().enabled = false;
    repo.changelog().format.footer = vec![lines(&["$DISPAT_TAG by the $WHO"])];
    assert_snapshot!(repo.preview(&[], false, false), @r"
    ## core@1.0.1-rc.0 (stable -> rc)

    ### Fixes

    - leak

    ## ui@1.1.0 (stable)

    ### Features

    - tabs

    ### Dependencies

    - core: 1.0.0 -> 1.0.1-rc.0

    ui@1.1.0 by the crew
    ");
}

#[test]
fn a_record_that_is_asked_for_shows_in_its_own_format_or_says_why_it_is_withheld() {
    let mut repo = Repo::with(&["fix(ui): focus"]);
    repo.forge().format.fixes_title = "Mended".into();
    repo.changelog().format.channels = ChannelFilter(strings(&["*"]));
    assert_snapshot!(repo.preview(&[], true, true), @r"
    ## ui@1.0.1 (stable)

    --- changelog ---

    changelog entry withheld: the channels do not admit stable

    --- github release ---

    ### Mended

    - focus
    ");
    repo.forge().enabled = false;
    let withheld = "## ui@1.0.1 (stable)\n\ngithub release withheld: disabled by config\n";
    assert_eq!(repo.preview(&[], false, true), withheld);
}

#[test]
fn an_empty_preview_names_the_selection() {
    let mut repo = Repo::with(&["fix(core): leak"]);
    assert_eq!(repo.preview(&["UI"], false, false), "no pending changes for ui\n");
    repo.workspace.packages[0].versioning = Versioning::None;
    assert_eq!(repo.preview(&[], false, false), "no pending changes\n");
}
