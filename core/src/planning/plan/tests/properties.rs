//! What holds for every repository, checked on seeded random ones.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::{Repo, spaced};
use crate::base::RepoPath;
use crate::model::workspace::{SharedNumbers, Versioning};
use crate::planning::plan::{Planned, State};
use crate::planning::selection::{Selection, Terms};

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

/// Units to draw from, with `S` for a scope and `H` for the hash of an earlier commit.
type Units = &'static [&'static str];

const CHANGES: Units = &["fix(S): x", "feat(S): x", "feat(S)!: x", "docs(S): x", "fix: x", "oops"];
const CHANNELS: Units = &["fix(S)%beta: x", "release(S)%beta>rc: x", "release(S)%stable: x"];
const HOLDS: Units = &["release(S): x\n\nRelease-As: none", "release(S): x\n\nRelease-As: auto"];
const PROPAGATING: Units = &[
    "fix(S)^: x",
    "feat(S)^^inherit: x",
    "feat(S)^minor+2: x\n\nPropagate-Scope: -c",
    "feat(S)^^%beta%%beta++all: x",
    "release(S)%stable%%*>stable++all: x",
];
/// Without channels. A provider that its group takes to a prerelease bumps a stable consumer only until
/// the provider is released.
const BUMPING: Units = PROPAGATING.split_at(3).0;
const REWRITING: Units = &[
    "cancel(S): x",
    "fix: x\n\nEdits: H",
    "chore(S): x\n\nDeletes: *",
    "revert(S): x\n\nReverts: H",
];
/// Once its provider has released, a consumer no longer sees the channel that the provider had. So
/// with propagation, these two may take a second run.
const PINS: Units =
    &["release(S): x\n\nRelease-As: 2.1.0", "release(S): x\n\nRelease-As: 1.3.0-rc.0"];
const INHERITING: Units = &["fix(S)^++1: x"];
const EVERYTHING: &[Units] = &[CHANGES, CHANNELS, HOLDS, PROPAGATING, REWRITING, PINS, INHERITING];

#[derive(Debug, Clone)]
enum Step {
    Commit {
        unit: &'static str,
        scope: &'static str,
        earlier: usize,
        is_on_branch: bool,
    },
    /// A run that publishes only the packages whose flag is set.
    Release([bool; 5]),
}

fn steps(units: &[Units]) -> impl Strategy<Value = Vec<Step>> + use<> {
    let scopes = select([&NAMES[..], &["a,b", "*,-e"]].concat());
    let commit = (select(units.concat()), scopes, 0..4_usize, prop::bool::weighted(0.2)).prop_map(
        |(unit, scope, earlier, is_on_branch)| Step::Commit { unit, scope, earlier, is_on_branch },
    );
    let release = prop::array::uniform5(prop::bool::weighted(0.8)).prop_map(Step::Release);
    vec(prop_oneof![4 => commit, 1 => release], 1..16)
}

fn alone() -> impl Strategy<Value = Versioning> {
    prop_oneof![9 => Just(Versioning::Independent), 1 => Just(Versioning::None)]
}

fn alone_or_grouped() -> impl Strategy<Value = Versioning> {
    let numbers = select(vec![SharedNumbers::All, SharedNumbers::MajorMinor, SharedNumbers::Major]);
    let grouped = (numbers, prop::bool::weighted(0.3)).prop_map(|(numbers, is_sparse)| {
        Versioning::Shared { group: "suite".into(), numbers, is_sparse }
    });
    prop_oneof![alone(), grouped]
}

/// Repositories whose plan can be released.
fn repos<V: Strategy<Value = Versioning>>(
    versioning: V,
    units: &[Units],
) -> impl Strategy<Value = Repo> + use<V> {
    let packages = vec((versioning, any::<[bool; 5]>()), NAMES.len());
    let repos = (packages, steps(units)).prop_map(|(packages, steps)| {
        let declare = |(at, (_, edges)): (usize, &(_, [bool; 5]))| {
            let providers: Vec<_> = (0..at).filter(|it| edges[*it]).map(|it| NAMES[it]).collect();
            format!("{}: {}", NAMES[at], providers.join(" "))
        };
        let mut repo =
            Repo::of(&packages.iter().enumerate().map(declare).collect::<Vec<_>>().join(", "));
        for (package, (versioning, _)) in repo.workspace.packages.iter_mut().zip(packages) {
            package.versioning = versioning;
        }
        for step in &steps {
            take(step, &mut repo);
        }
        repo
    });
    repos.prop_filter("a fatal code releases nothing", |repo| repo.plan().fatal().is_none())
}

fn take(step: &Step, repo: &mut Repo) {
    match *step {
        Step::Commit { unit, scope, earlier, is_on_branch } => {
            let commits = &repo.history.commits;
            let (head, other) = (commits[0].id, commits[earlier.min(commits.len() - 1)].id);
            let message = unit.replace("(S)", &format!("({scope})")).replace('H', &other.short());
            let parent = if is_on_branch { other } else { head };
            let new = repo.history.commit_on(&[parent], message, &[&format!("{scope}/file")]);
            if is_on_branch {
                repo.history.commit_on(&[head, new], "chore(release): merge", &[]);
            }
        }
        Step::Release(published) if repo.plan().fatal().is_none() => {
            release_some(repo, published);
        }
        Step::Release(_) => {}
    }
}

/// Returns the tags that were planned and not made.
fn release_some(repo: &mut Repo, published: [bool; 5]) -> Vec<String> {
    let is_published =
        |tag: &String| NAMES.iter().zip(published).any(|(name, is)| is && tag.starts_with(name));
    let (made, left): (Vec<_>, _) = repo.releases().into_iter().partition(is_published);
    repo.tag(&made.join(" "));
    left
}

/// Independent packages, with any units but the mixes that may take a second run.
fn independent() -> impl Strategy<Value = Repo> {
    prop_oneof![
        repos(alone(), &[CHANGES, CHANNELS, HOLDS, PROPAGATING]),
        repos(alone(), &[CHANGES, CHANNELS, HOLDS, REWRITING, PINS]),
    ]
}

/// No pins: one that the group rejects may still release its member, which then lags for a run.
fn grouped() -> impl Strategy<Value = Repo> {
    prop_oneof![
        repos(alone_or_grouped(), &[CHANGES, CHANNELS, HOLDS, PROPAGATING]),
        repos(alone_or_grouped(), &[CHANGES, CHANNELS, HOLDS, REWRITING]),
    ]
}

/// The packages, and the commits with their tags, to read when a property fails.
fn story(repo: &Repo) -> String {
    let packages = repo.workspace.packages.iter().map(|it| {
        let providers = spaced(it.distinct_providers().map(|id| NAMES[id.0]));
        format!("{} ({providers}) {:?}", it.name, it.versioning)
    });
    let commits = repo.history.commits.iter().enumerate().rev().map(|(at, commit)| {
        let tags = repo.history.tags.iter().filter(|tag| tag.commit.0 == at);
        format!(
            "{:?} {}",
            String::from_utf8_lossy(&commit.message),
            spaced(tags.map(|it| &it.name))
        )
    });
    packages.chain(commits).collect::<Vec<_>>().join("\n")
}

/// All packages in one group of one mode.
fn one_group(is_sparse: bool, units: &'static [Units]) -> impl Strategy<Value = Repo> {
    let numbers = select(vec![SharedNumbers::All, SharedNumbers::MajorMinor, SharedNumbers::Major]);
    numbers.prop_flat_map(move |numbers| {
        repos(Just(Versioning::Shared { group: "suite".into(), numbers, is_sparse }), units)
    })
}

/// The highest version of each package, after runs until nothing is due.
fn final_versions(mut repo: Repo) -> Vec<String> {
    for _ in 0..3 {
        repo.release();
    }
    assert_eq!(repo.releases(), [""; 0]);
    repo.plan().packages.iter().map(|planned| planned.previous().to_string()).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn releasing_a_plan_leaves_an_empty_plan(mut repo in prop_oneof![independent(), grouped()]) {
        repo.release();
        prop_assert_eq!(repo.releases(), [""; 0]);
    }

    #[test]
    fn after_any_partial_release_the_rest_keeps_its_versions(
        mut repo in independent(),
        published: [bool; 5],
    ) {
        let left = release_some(&mut repo, published);
        prop_assert_eq!(repo.releases(), left);
    }

    #[test]
    fn after_any_partial_releases_of_a_group_the_rest_keeps_its_versions(
        mut repo in prop_oneof![
            repos(alone_or_grouped(), &[CHANGES, CHANNELS, HOLDS, REWRITING]),
            repos(alone_or_grouped(), &[CHANGES, HOLDS, BUMPING]),
            one_group(true, &[CHANGES, CHANNELS, HOLDS, REWRITING]),
            one_group(true, &[CHANGES, HOLDS, BUMPING]),
            one_group(false, &[CHANGES, CHANNELS, HOLDS, REWRITING]),
            one_group(false, &[CHANGES, CHANNELS, PROPAGATING]),
        ],
        runs: [[bool; 5]; 2],
    ) {
        for published in runs {
            let left = release_some(&mut repo, published);
            prop_assert_eq!(repo.releases(), left, "{}", story(&repo));
        }
    }

    #[test]
    fn a_fixed_group_ends_at_the_same_version_whatever_failed_before_the_next_commits(
        mut repo in repos(
            Just(Versioning::Shared { group: "suite".into(), numbers: SharedNumbers::All, is_sparse: false }),
            &[CHANGES, CHANNELS, PROPAGATING, PINS],
        ),
        mut published: [bool; 5],
        later in vec((select(CHANGES), select(NAMES.to_vec())), 0..3),
    ) {
        let plan = repo.plan();
        prop_assume!(plan.releasing().count() == NAMES.len());
        let mut whole = repo.clone();
        whole.release();
        // If nothing is published, the later commits simply join the release.
        published[0] |= !published.contains(&true);
        release_some(&mut repo, published);
        for (unit, scope) in later {
            let step = Step::Commit { unit, scope, earlier: 0, is_on_branch: false };
            take(&step, &mut whole);
            take(&step, &mut repo);
        }
        let story = story(&repo);
        prop_assert_eq!(final_versions(repo), final_versions(whole), "{}", story);
    }

    #[test]
    fn no_package_is_released_twice_from_one_commit(mut repo in repos(alone(), EVERYTHING)) {
        let first = repo.plan();
        repo.release();
        for again in repo.plan().releasing() {
            prop_assert!(first.releasing().all(|planned| planned.id != again.id));
        }
    }

    #[test]
    fn a_release_is_above_all_that_the_package_has_released(repo in repos(alone_or_grouped(), EVERYTHING)) {
        for planned in repo.plan().releasing() {
            prop_assert!(planned.next > *planned.previous(), "{planned:?}");
        }
    }

    #[test]
    fn a_selection_changes_no_version(
        repo in repos(alone_or_grouped(), EVERYTHING),
        names in prop::sample::subsequence(NAMES.to_vec(), 1..5),
    ) {
        let terms = Terms { packages: names.iter().map(ToString::to_string).collect(), ..Terms::default() };
        let selection = Selection::resolve(&repo.workspace, &terms, &RepoPath::default()).unwrap();
        let (whole, mut narrowed) = (repo.plan(), repo.plan());
        selection.narrow(&repo.workspace, &mut narrowed);
        for (before, after) in whole.packages.iter().zip(narrowed.packages) {
            let is_left_out = matches!(after.state, State::Deselected | State::Withheld { .. });
            let state = match after.state {
                State::Refused { .. } => State::Refused { is_selected: true },
                _ if is_left_out && matches!(before.state, State::Withheld { .. }) => before.state.clone(),
                _ if is_left_out => State::Releasing,
                _ => after.state.clone(),
            };
            prop_assert_eq!(before, &Planned { state, ..after });
        }
    }
}
