//! How soon a run stops after `runs cancel`, on the simulator's clock and under default settings.

use std::time::Duration;

use crate::call::Topic;
use crate::case::Case;
use crate::effect::Effect;
use crate::moves::{Action, Move};
use crate::project::WhenUnknown;
use crate::refs::RefKind;
use crate::setup::{Pid, RemoteState, Setup, Wakeups, Workload};
use crate::trace::{Trace, TraceStep};

/// Enough wake-ups of a run to take it past its second renewal.
const WAKEUPS: usize = 26;

/// A run of `workload` with everything on the remote, and another process that cancels it.
fn world(workload: Workload) -> Setup {
    Setup {
        workloads: [workload, Workload::Cancel],
        remote_state: RemoteState::Everything,
        wakeups: Wakeups { free: u32::MAX, most: u32::MAX },
        faults: Vec::new(),
        ..Setup::new(2, 1).with_ledger(WhenUnknown::Default)
    }
}

/// Lets the first command of the run go on until it is stopped. The run is cancelled at the worst
/// moment: when it has woken up so many times, and has just heard from the remote.
fn cancelled_after(setup: Setup, wakeups: usize) -> Trace {
    let (mut woken, mut is_stopped) = (0, false);
    let case = Case { name: "test".into(), setup, bug: None };
    let trace = Trace::record(&case, |moves| {
        let rank = |it: &Move| match (it.event.topic, it.event.action) {
            (Topic::Hook | Topic::Build(_), Action::Finish) if !is_stopped => 4,
            (Topic::Timer, _) => 2,
            _ if it.event.pid != Some(Pid::B) => 0,
            _ if woken >= wakeups => 1,
            _ => 3,
        };
        let choice = (0..moves.len()).min_by_key(|at| rank(&moves[*at])).unwrap();
        woken += usize::from(moves[choice].event.topic == Topic::Timer);
        is_stopped |= moves[choice].event.action == Action::Stop;
        choice
    });
    assert!(trace.violation.is_none(), "{:?}", trace.violation);
    trace
}

fn is_stop(step: &TraceStep) -> bool {
    step.made.event.action == Action::Stop
}

fn writes_lease(step: &TraceStep, writer: Pid) -> bool {
    step.effects.iter().any(|effect| {
        matches!(effect, Effect::RefChanged(pid, change)
            if *pid == writer && RefKind::of(&change.name) == Some(RefKind::RunLease))
    })
}

/// The longest time from the request to the stop of the command, over all moments for the request.
fn longest_wait(setup: &Setup) -> Duration {
    let wait = |wakeups| {
        let steps = cancelled_after(setup.clone(), wakeups).steps;
        let asked = steps.iter().find(|step| writes_lease(step, Pid::B)).unwrap();
        steps.iter().find(|step| is_stop(step)).unwrap().at.checked_sub(asked.at).unwrap()
    };
    (0..WAKEUPS).map(wait).max().unwrap()
}

#[test]
fn a_cancelled_run_stops_its_command_within_five_seconds() {
    for workload in [Workload::Release, Workload::Lock] {
        let wait = longest_wait(&world(workload).polling_for_cancel());
        assert!(wait <= Duration::from_secs(5), "{workload:?} has taken {wait:?}");
        assert_eq!(longest_wait(&world(workload)), Duration::from_secs(30), "by renewals alone");
    }
}

#[test]
fn looking_for_the_request_adds_no_write() {
    let times_of_writes = |setup: Setup| {
        let steps = cancelled_after(setup, WAKEUPS).steps;
        let is_write = |step: &&TraceStep| {
            matches!(step.made.event.topic, Topic::Write(_))
                && step.made.event.action == Action::Arrive
        };
        let first_minute = steps.iter().take_while(|step| step.at <= Duration::from_mins(1));
        first_minute.filter(is_write).map(|step| step.at).collect::<Vec<_>>()
    };
    let without = times_of_writes(world(Workload::Release));
    assert!(without.contains(&Duration::from_mins(1)), "{without:?}");
    assert_eq!(times_of_writes(world(Workload::Release).polling_for_cancel()), without);
}
