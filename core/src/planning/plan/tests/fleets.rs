//! Planning across repositories.

use std::collections::BTreeMap;

use super::Repo;
use crate::base::{ObjectId, RepoPath};
use crate::model::history::{CommitIndex, History};
use crate::model::workspace::{
    self, Baseline, Gitlink, Repository, RepositoryId, SharedNumbers, Versioning, Workspace,
};
use crate::planning::plan::Draft;

const CONTROL: usize = 0;
const SDK: usize = 1;
const UI: usize = 2;
const WEB: usize = 3;

/// A control repository and three sources, in each of which lies the package of its name.
#[derive(Clone)]
struct Fleet {
    workspace: Workspace,
    histories: [History; 4],
    /// What each control commit pins.
    pins: BTreeMap<ObjectId, Vec<Option<ObjectId>>>,
    baselines: Vec<Baseline<Option<ObjectId>>>,
}

impl Fleet {
    /// `web` depends on the other two, and each has been released as 1.0.0.
    fn new() -> Self {
        let mut workspace = Repo::unreleased("sdk, ui, web: sdk ui").workspace;
        let mut control = Repository { name: "control".into(), ..Repository::default() };
        for (package, at) in workspace.packages.iter_mut().zip(1..) {
            package.repository = RepositoryId(at);
            control.links.push(Gitlink { path: package.dir.clone(), to: Some(package.repository) });
            let (name, path) = (package.name.as_str().into(), package.dir.clone());
            workspace.repositories.push(Repository { name, path, ..Repository::default() });
        }
        workspace.repositories.insert(CONTROL, control);
        workspace.fleet = Some(workspace::Fleet { has_control: true, ..Default::default() });
        let (histories, pins, baselines) = Default::default();
        let mut fleet = Self { workspace, histories, pins, baselines };
        for source in [SDK, UI, WEB] {
            fleet.release(source, "1.0.0");
        }
        fleet
    }

    /// A commit of the control repository pins every source as it is.
    fn commit(&mut self, repository: usize, message: &str) -> ObjectId {
        let id = self.histories[repository].commit(message, &[]);
        if repository == CONTROL {
            self.pins
                .insert(id, self.histories.iter().map(|it| Some(it.commits.first()?.id)).collect());
        }
        id
    }

    fn tag(&mut self, source: usize, version: &str) -> String {
        let tag = format!("{}@{version}", self.workspace.repositories[source].name);
        self.commit(source, &format!("chore(release): {tag}"));
        self.histories[source].tag(tag.as_str());
        tag
    }

    fn release(&mut self, source: usize, version: &str) {
        let tag = self.tag(source, version);
        self.commit(CONTROL, &format!("chore(release): {tag}"));
    }

    fn with(mut self, commits: &[(usize, &str)]) -> Self {
        for (repository, message) in commits {
            self.commit(*repository, message);
        }
        self
    }

    /// Puts `sdk` and `ui`, of which neither depends on the other, into one versioning group.
    fn grouped(mut self, is_sparse: bool) -> Self {
        for package in &mut self.workspace.packages[..2] {
            let numbers = SharedNumbers::All;
            package.versioning = Versioning::Shared { group: "kit".into(), numbers, is_sparse };
        }
        self
    }

    /// The versions that are due, and then the codes of the errors.
    fn plan(&self) -> String {
        let (workspace, history) =
            (&self.workspace, &History::of_fleet(self.histories.to_vec(), self.baselines.clone()));
        let pins = |commit: CommitIndex, path: &RepoPath| {
            self.pins[&history[commit].id][workspace.owner_of(path).0]
        };
        let draft = Draft::with_pins(workspace, history, &pins);
        let paths = vec![Vec::new(); draft.commits_needing_paths().len()];
        let plan = draft.finish(&paths);
        let due = plan.releasing().filter(|_| plan.fatal().is_none());
        let due = due.map(|it| format!("{}@{}", workspace[it.id].name, it.next));
        let errors = plan.diagnostics.iter().filter(|it| it.code.is_error());
        due.chain(errors.map(|it| it.code.to_string())).collect::<Vec<_>>().join(" ")
    }
}

fn plan(commits: &[(usize, &str)]) -> String {
    Fleet::new().with(commits).plan()
}

#[test]
fn a_source_addresses_its_own_packages_and_propagation_goes_on_from_there() {
    assert_eq!(plan(&[]), "");
    assert_eq!(plan(&[(SDK, "feat(*): all")]), "sdk@1.1.0");
    assert_eq!(plan(&[(SDK, "feat(web): theirs")]), "E130");
    assert_eq!(plan(&[(SDK, "fix: again\n\nEdits: *")]), "sdk@1.0.1");
    assert_eq!(plan(&[(SDK, "feat(sdk)^: a\n\nPropagate-Scope: web")]), "sdk@1.1.0 web@1.0.1");
    assert_eq!(plan(&[(CONTROL, "feat(ui,web): both")]), "ui@1.1.0 web@1.1.0");
}

#[test]
fn a_consumer_has_a_commit_pending_until_a_checkpoint_of_its_own_pins_it() {
    let mut fleet = Fleet::new().with(&[(SDK, "feat(sdk)^: more"), (CONTROL, "fix(web): too")]);
    fleet.release(SDK, "1.1.0");
    assert_eq!(fleet.plan(), "web@1.0.1");
    fleet.release(WEB, "1.0.1");
    assert_eq!(fleet.plan(), "");
}

#[test]
fn a_boundary_is_proven_or_stated_and_never_guessed() {
    let mut fleet = Fleet::new();
    let before = fleet.histories[SDK].commits[0].id;
    let feature = fleet.commit(SDK, "feat(sdk)^: more");
    fleet.release(SDK, "1.1.0");
    fleet.tag(WEB, "1.0.1");
    assert_eq!(fleet.clone().with(&[(CONTROL, "build: take web@1.0.1")]).plan(), "E333 E333");
    let late = [(CONTROL, "build: move on"), (CONTROL, "chore(release): web@1.0.1")];
    assert_eq!(fleet.clone().with(&late).plan(), "E333 E333");

    let stated = |sdk| {
        let revisions = [(SDK, sdk), (UI, Some(fleet.histories[UI].commits[0].id))];
        let baselines = revisions.map(|(repository, revision)| Baseline {
            consumer: workspace::PackageId(2),
            tag: "web@1.0.1".into(),
            repository: RepositoryId(repository),
            revision,
        });
        Fleet { baselines: baselines.into(), ..fleet.clone() }
    };
    assert_eq!(stated(Some(feature)).plan(), "");
    assert_eq!(stated(Some(before)).plan(), "web@1.0.2");
    assert_eq!(stated(None).plan(), "E333");
    // Only now does it matter how much of the control repository went into the release.
    assert_eq!(stated(Some(feature)).with(&[(CONTROL, "fix(web): a")]).plan(), "E333");

    let spelt = format!("chore(release): web@1.0.1\n\nweb@1.0.1 of web includes sdk at {before}");
    assert_eq!(fleet.with(&[(CONTROL, &spelt)]).plan(), "web@1.0.2");
}

#[test]
fn a_prerelease_has_a_boundary_of_its_own() {
    let mut fleet = Fleet::new().with(&[(SDK, "fix(sdk)^: a"), (WEB, "feat(web)%beta: b")]);
    fleet.release(SDK, "1.0.1");
    fleet.release(WEB, "1.1.0-beta.0");
    assert_eq!(fleet.plan(), "");
    assert_eq!(fleet.with(&[(UI, "fix(ui)^: c")]).plan(), "ui@1.0.1 web@1.1.0-beta.1");
}

#[test]
fn a_control_commit_is_later_than_what_it_pins_and_unordered_with_the_rest() {
    let (feature, cancel) = ((SDK, "feat(sdk): a"), (CONTROL, "cancel(sdk): no"));
    assert_eq!(plan(&[feature, cancel]), "");
    assert_eq!(plan(&[cancel, feature]), "sdk@1.1.0");

    let own = (SDK, "feat(sdk): a\n\nRelease-As: 2.0.0");
    let theirs = (CONTROL, "feat(sdk): b\n\nRelease-As: 1.5.0");
    assert_eq!(plan(&[own, theirs]), "sdk@1.5.0");
    assert_eq!(plan(&[theirs, own]), "E334");
    assert_eq!(plan(&[(CONTROL, "fix(sdk)%rc: a"), (SDK, "fix(sdk)%beta: b")]), "E334");
}

#[test]
fn channels_from_two_sources_take_a_control_commit_to_settle() {
    let both = [(SDK, "fix(sdk)^%%beta++1: a"), (UI, "fix(ui)^%%rc++1: b")];
    assert_eq!(plan(&both), "E334");
    let settled = Fleet::new().with(&both).with(&[(CONTROL, "fix(ui)^%%rc++1: c")]);
    assert_eq!(settled.plan(), "sdk@1.0.1 ui@1.0.1 web@1.0.1-rc.0");
}

#[test]
fn a_control_commit_cannot_apply_to_a_checkout_that_lacks_its_pin() {
    let mut fleet = Fleet::new();
    let old = fleet.histories[UI].clone();
    fleet = fleet.with(&[(UI, "chore(ui): later"), (CONTROL, "fix(ui): needs it")]);
    fleet.histories[UI] = old;
    assert_eq!(fleet.plan(), "E333");
    assert_eq!(fleet.with(&[(CONTROL, "cancel(ui): never mind")]).plan(), "");
}

#[test]
fn a_group_across_repositories_is_finished_at_the_version_that_it_has_taken() {
    let stable = [(SDK, "feat(sdk)!: a"), (UI, "feat(ui)!: a"), (CONTROL, "feat(ui)!: a")];
    let trains = [(SDK, "feat(sdk)%rc!: a"), (UI, "feat(ui)%rc!: a")];
    let cases =
        stable.map(|it| (it, "2.0.0")).into_iter().chain(trains.map(|it| (it, "2.0.0-rc.0")));
    for (cause, version) in cases {
        let fleet = Fleet::new().grouped(false).with(&[cause, (CONTROL, "build: move the pins")]);
        assert_eq!(fleet.plan(), format!("sdk@{version} ui@{version}"));
        for has_checkpoint in [true, false] {
            let mut fleet = fleet.clone();
            if has_checkpoint {
                fleet.release(SDK, version);
            } else {
                fleet.tag(SDK, version);
            }
            assert_eq!(fleet.plan(), format!("ui@{version}"), "{cause:?}, {has_checkpoint}");
        }
    }
}

#[test]
fn a_commit_that_the_checkpoint_does_not_pin_moves_a_partly_released_group_on() {
    let mut fleet = Fleet::new().grouped(false).with(&[(UI, "feat(ui)!: a")]);
    fleet.release(SDK, "2.0.0");
    assert_eq!(fleet.with(&[(UI, "fix(ui): b")]).plan(), "sdk@2.0.1 ui@2.0.1");
}

#[test]
fn a_sparse_member_in_another_repository_counts_on_from_the_version_of_its_group() {
    let sparse = || Fleet::new().grouped(true).with(&[(SDK, "feat(sdk): a")]);
    let (mut pinned, mut unpinned) = (sparse(), sparse());
    pinned.release(SDK, "1.1.0");
    unpinned.tag(SDK, "1.1.0");
    for fleet in [pinned, unpinned] {
        assert_eq!(fleet.plan(), "");
        assert_eq!(fleet.clone().with(&[(UI, "fix(ui): b")]).plan(), "ui@1.1.1");
        assert_eq!(fleet.with(&[(UI, "feat(ui): b")]).plan(), "ui@1.2.0");
    }

    let mut left_out = sparse().with(&[(UI, "feat(ui): b")]);
    left_out.release(SDK, "1.1.0");
    assert_eq!(left_out.plan(), "ui@1.1.0");
}
