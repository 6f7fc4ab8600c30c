//! The search finds what there is to find, and ends.

use std::cell::Cell;
use std::time::Duration;

use dispat_core::ports::{Clock, RemoteRefs, Swap};
use futures::FutureExt;

use super::*;
use crate::call::{Exit, Output};
use crate::checkers::Invariant;
use crate::execution::play;
use crate::fault::Fault;
use crate::ports::Ports;
use crate::seed::RandomScheduler;
use crate::setup::{Pid, Role, Timing};

/// What is left of an execution once it is over, whichever run did it.
pub(super) fn ending(world: &crate::world::World) -> u64 {
    let origin = &world.origin;
    let depth = |id| origin.tip().lineage().position(|commit| commit.id == id);
    // A merge's message names its parents, whose ids depend on who made them.
    let message = |commit: &std::sync::Arc<crate::git::Commit>| {
        commit.parents().fold(commit.message.clone(), |message, parent| {
            message.replace(&parent.short(), &format!("{:?}", depth(parent)))
        })
    };
    let messages: Vec<_> = origin.tip().lineage().map(message).collect();
    let tags: Vec<_> = origin.tags().map(|(name, commit)| (name, depth(commit.id))).collect();
    let uploads: BTreeSet<_> =
        world.registry.iter().map(|upload| (&upload.version, depth(upload.source))).collect();
    fingerprint(&(messages, tags, uploads))
}

fn case(setup: Setup) -> Case {
    Case { name: "test".into(), setup, bug: None }
}

#[test]
fn the_reductions_lose_no_ending_and_no_mark() {
    let apart = Setup { timing: Timing::Apart, ..Setup::new(2, 1) };
    for case in [apart, Setup::new(2, 1).on_one_machine()].map(case) {
        let [reduced, whole] = [true, false].map(|reduces| {
            let search = Search::new(&case.setup, case.program(), usize::MAX);
            let skips_equivalents = search.skips_equivalents && reduces;
            let mut search =
                Search { puts_private_moves_first: reduces, skips_equivalents, ..search };
            search.explore(1).unwrap();
            search
        });
        assert!(reduced.explored.len() < whole.explored.len());
        assert_eq!((reduced.endings, reduced.marks), (whole.endings, whole.marks));
    }
}

#[test]
fn whatever_a_random_execution_ends_in_the_search_has_reached() {
    let (case, apart) =
        (case(Setup::new(2, 1)), Setup { timing: Timing::Apart, ..Setup::new(2, 1) });
    let mut search = Search::new(&apart, case.program(), usize::MAX);
    search.explore(1).unwrap();
    let mut endings = BTreeSet::new();
    for seed in 0..300 {
        let (mut random, mut last) = (RandomScheduler::new(fastrand::Rng::with_seed(seed), 1), 0);
        let verdict = play(
            &case.setup,
            case.program(),
            1,
            |moves| random.choose(moves),
            |played| last = ending(played.world),
        );
        assert_eq!(verdict, Ok(()));
        endings.insert(last);
    }
    assert!(endings.len() > 4 && endings.is_subset(&search.endings), "{endings:?}");
}

#[test]
fn a_search_that_gives_up_says_how_far_it_got() {
    let case = case(Setup::new(1, 1));
    let without_faults = search(&case, Limits::new(0));
    let capped = search(&case, Limits { faults: 2, states: without_faults.states + 10 });
    assert_eq!((without_faults.complete_to, capped.complete_to), (Some(0), Some(0)));
    assert_eq!(search(&case, Limits { faults: 2, states: 3 }).complete_to, None);
}

#[test]
fn the_search_finds_the_second_publication_with_one_fault() {
    let setup =
        Setup { faults: vec![Fault::Death], demands_single_publication: true, ..Setup::new(1, 1) };
    let result = search(&case(setup), Limits::new(3));
    let trace = result.counterexample.unwrap();
    assert_eq!((result.complete_to, trace.faults()), (Some(0), 1));
    assert_eq!(trace.violation.unwrap().invariant, Invariant::SinglePublication);
}

/// Searches a world in which the runs do `work` in place of a release, and nothing fails.
fn explore(runs: usize, work: impl AsyncFn(Pid, &Ports) + 'static) -> Result<(), Stop> {
    let (case, work) = (case(Setup::new(runs, 1)), Rc::new(work));
    let (setup, recovery) = (case.setup.clone(), case.program());
    let program: Program = Rc::new(move |pid, ports| {
        if setup.role(pid) != Role::Run {
            return recovery(pid, ports);
        }
        let work = Rc::clone(&work);
        async move {
            let _ = dispat_core::ports::LocalLocks::take_lease(&ports, &<_>::default()).await;
            work(pid, &ports).await;
            Exit::default()
        }
        .boxed_local()
    });
    let mut search = Search::new(&case.setup, program, 100_000);
    (0..2).try_for_each(|_| search.explore(0))
}

async fn poll_for_flag(ports: &Ports) {
    while ports.read(&"refs/flag".into()).await == Ok(None) {
        ports.sleep(Duration::from_secs(1)).await;
    }
}

#[test]
fn a_poller_is_parked_so_that_the_search_ends() {
    let searched = explore(2, async |pid, ports| {
        if pid == Pid::A {
            return poll_for_flag(ports).await;
        }
        let flag = ports.stage(&"refs/flag".into(), "up").await.unwrap();
        ports.swap(&[Swap::create("refs/flag".into(), flag)]).await;
    });
    searched.unwrap();
}

#[test]
fn a_poller_that_waits_for_nothing_is_a_violation() {
    let searched = explore(1, async |_, ports| poll_for_flag(ports).await);
    assert!(matches!(searched, Err(Stop::Violated(violation, _)) if violation == endless()));
}

#[test]
#[should_panic = "the same inputs gave"]
fn a_process_with_a_hidden_input_is_noticed() {
    let has_run = Cell::new(false);
    let _ = explore(2, async move |pid, ports| {
        if pid == Pid::A {
            if has_run.replace(true) {
                ports.emit(Output::Mark(Mark::LockHeld));
            }
            let _ = ports.read(&"refs/flag".into()).await;
        } else {
            let flag = ports.stage(&"refs/flag".into(), "up").await.unwrap();
            ports.swap(&[Swap::create("refs/flag".into(), flag)]).await;
        }
    });
}
