//! What can happen next.

use super::process::{Call, Phase, Process};
use super::{Lifecycle, World};
use crate::call::{Job, Request, Topic};
use crate::fault::Fault;
use crate::intruder;
use crate::moves::{Action, Event, Move, Subject};
use crate::setup::{Pid, Role, Setup, Timing};
use crate::shared::fingerprint;

/// Collects moves, leaving out the faults that may not happen.
struct MoveList<'a> {
    moves: &'a mut Vec<Move>,
    faults: &'a [Fault],
}

impl MoveList<'_> {
    fn offer(&mut self, pid: Option<Pid>, topic: Topic, subject: Subject, actions: &[Action]) {
        let moves =
            actions.iter().map(|&action| Move { event: Event { pid, topic, action }, subject });
        self.moves.extend(moves);
    }

    fn offer_faults(&mut self, pid: Option<Pid>, topic: Topic, subject: Subject, faults: &[Fault]) {
        for fault in faults.iter().filter(|fault| self.faults.contains(fault)) {
            self.offer(pid, topic, subject, &[Action::Fault(*fault)]);
        }
    }
}

impl World {
    /// Replaces `moves` with those that are possible. The faults come last, so the first move is
    /// always one that needs none, and leaving them out shifts no position.
    ///
    /// An execution is over when only faults are left: nothing may have to fail for a run to go on.
    pub(crate) fn moves(&self, setup: &Setup, may_fail: bool, moves: &mut Vec<Move>) {
        moves.clear();
        let mut list = MoveList { moves, faults: &setup.faults };
        self.offer_progress(setup, &mut list);
        if !self.is_open {
            list.moves.truncate(1);
        }
        if may_fail && !self.is_recovering && !list.moves.is_empty() {
            self.offer_faults(setup, &mut list);
        }
        let is_skew = |it: &Move| {
            matches!(it.event.action, Action::Fault(Fault::ClockAhead | Fault::ClockBehind))
        };
        moves.retain(|it| self.is_open || !it.is_fault() || is_skew(it));
    }

    fn offer_progress(&self, setup: &Setup, list: &mut MoveList<'_>) {
        for pid in setup.pids() {
            if let Some(process) = self.process(pid) {
                if process.is_frozen {
                    continue;
                }
                for (at, call) in process.calls.iter().enumerate() {
                    list.offer(Some(pid), call.topic, Subject::Call(at), call.actions());
                }
                if let Some(at) = process.pause_to_end() {
                    list.offer(Some(pid), Topic::Poll, Subject::Call(at), &[Action::Finish]);
                }
                let is_free = |process: &Process| match setup.timing {
                    // Nothing is slow once the faults have stopped.
                    _ if self.is_recovering => false,
                    Timing::Idle => process.timer_to_fire().is_some_and(|(_, due)| due <= self.now),
                    Timing::Shared | Timing::Apart => !self.is_parked(setup, process),
                };
                if is_free(process) {
                    let rival = |other: &Process| setup.timing == Timing::Shared && is_free(other);
                    self.offer_timer(pid, process, rival, list);
                }
            } else if self.may_start(setup, pid) {
                list.offer(Some(pid), Topic::Process, Subject::None, &[Action::Start]);
            }
        }
        let has_command = self.orphans.iter().any(super::Orphan::is_command);
        if list.moves.is_empty() && (!has_command || setup.timing == Timing::Idle) {
            for (pid, process) in self.processes().filter(|(_, process)| !process.is_frozen) {
                self.offer_timer(pid, process, |other| !other.is_frozen, list);
            }
        }
        for (pid, _) in self.processes().filter(|(_, process)| process.is_frozen) {
            list.offer(Some(pid), Topic::Process, Subject::None, &[Action::Resume]);
        }
        let is_quiet = list.moves.is_empty();
        for (at, orphan) in self.orphans.iter().enumerate() {
            let actions: &[_] = match (orphan.is_command(), orphan.has_arrived) {
                (false, _) => &[Action::Arrive],
                (true, false) => &[Action::Arrive, Action::Finish],
                (true, true) => &[Action::Finish],
            };
            list.offer(Some(orphan.pid), orphan.request.topic(), Subject::Orphan(at), actions);
        }
        if !self.is_recovering && is_quiet && !has_command && self.are_over(setup.machines.len()) {
            list.offer(None, Topic::Process, Subject::None, &[Action::Recover]);
        }
        let may_merge = setup.review.is_some_and(|review| self.merges < review.merges);
        if may_merge && !self.is_recovering && self.merged_proposal().is_some() {
            list.offer(None, Topic::MergeProposal, Subject::None, &[Action::Merge]);
        }
    }

    /// A timer waits for any earlier one of a `rival` that could fire.
    fn offer_timer(
        &self,
        pid: Pid,
        process: &Process,
        rival: impl Fn(&Process) -> bool,
        list: &mut MoveList<'_>,
    ) {
        let Some((at, due)) = process.timer_to_fire() else { return };
        let is_earlier =
            |other: &Process| other.timer_to_fire().is_some_and(|(_, theirs)| theirs < due);
        if !self.processes().any(|(_, other)| is_earlier(other) && rival(other)) {
            list.offer(Some(pid), Topic::Timer, Subject::Call(at), &[Action::Finish]);
        }
    }

    fn is_parked(&self, setup: &Setup, process: &Process) -> bool {
        process.wakeups >= setup.wakeups.most
            || process.parked_on.is_some_and(|seen| seen == fingerprint(&self.origin))
    }

    fn may_start(&self, setup: &Setup, pid: Pid) -> bool {
        let is_unstarted = |pid: &Pid| matches!(self.lifecycles[pid.0], Lifecycle::NotStarted);
        is_unstarted(&pid)
            && match setup.role(pid) {
                Role::Worker => setup.workers().find(is_unstarted) == Some(pid),
                Role::Run => setup.workers().all(|worker| !is_unstarted(&worker)),
                Role::Operator | Role::Rerun => {
                    self.is_recovering
                        && self.are_over(pid.0)
                        && setup.workers().all(|worker| self.process(worker).is_none())
                }
            }
    }

    fn are_over(&self, first: usize) -> bool {
        self.lifecycles[..first].iter().all(|lifecycle| matches!(lifecycle, Lifecycle::Ended))
    }

    fn offer_faults(&self, setup: &Setup, list: &mut MoveList<'_>) {
        for pid in setup.pids() {
            let mut offer =
                |faults: &[_]| list.offer_faults(Some(pid), Topic::Process, Subject::None, faults);
            let Some(process) = self.process(pid) else {
                if self.may_start(setup, pid) {
                    offer(&[Fault::ClockAhead, Fault::ClockBehind]);
                }
                continue;
            };
            if process.is_frozen {
                continue;
            }
            offer(&[Fault::Death]);
            if !process.is_interrupted {
                offer(&[Fault::Interrupt]);
            }
            if process.first_timer().is_some() {
                offer(&[Fault::Pause]);
            }
            for (at, call) in process.calls.iter().enumerate() {
                list.offer_faults(Some(pid), call.topic, Subject::Call(at), call.faults());
                if setup.role(pid) == Role::Worker && matches!(call.phase, Phase::Running) {
                    list.offer_faults(Some(pid), call.topic, Subject::Call(at), &[Fault::Silence]);
                }
            }
        }
        if self.origin.locks().next().is_some() {
            list.offer_faults(None, Topic::Process, Subject::None, &[Fault::ClearedLock]);
        }
        list.offer_faults(None, Topic::Process, Subject::None, &[Fault::MovedBranch]);
        for (at, tip) in self.mailbox.0.values().enumerate() {
            for (back, step) in tip.lineage().enumerate() {
                let Some((work, kind)) = step.kind() else { break };
                if matches!(setup.opening, Some(Topic::Message(first, _)) if work < first) {
                    break;
                }
                let fault = match back {
                    0 if step.tree.is_some() => Fault::AlteredOutputs,
                    0 if intruder::can_answer(step) => Fault::ForgedMessage,
                    0 => continue,
                    _ => Fault::ReplayedMessage,
                };
                let topic = Topic::Message(work, kind);
                list.offer_faults(None, topic, Subject::Branch(at, back), &[fault]);
            }
        }
    }

    /// A process that can go on, and whose next moves no other process could tell apart by when
    /// they happen. A search may make those moves first and leave the others for afterwards.
    ///
    /// Listing the mailbox counts as such a move, and that does narrow the search: a node looks as
    /// soon as there is mail. A listing only tells it what to read, and that read may come at any time.
    pub(crate) fn process_in_private(&self, setup: &Setup) -> Option<Pid> {
        let is_private = |pid: Pid, call: &Call| match call.phase {
            // A question to the registry is answered only as it ends.
            Phase::Sent if call.topic == Topic::Verify => true,
            _ if matches!(call.topic, Topic::Publish(_) | Topic::Verify) => false,
            _ if matches!(call.topic, Topic::TakeLease | Topic::ReturnLease) => {
                !setup.shares_machine(pid)
            }
            Phase::Sent => !call.request.is_remote() || call.topic == Topic::ListMail,
            _ => true,
        };
        let goes_on_in_private = |(pid, process): &(Pid, &Process)| {
            let goes_on = match process.timer_to_fire() {
                Some(_) => {
                    setup.timing == Timing::Apart && process.wakeups + 1 < setup.wakeups.free
                }
                None => process.calls.iter().any(|call| !call.actions().is_empty()),
            };
            if process.pause_to_end().is_some() {
                return true;
            }
            // Mail may come before its command has ended.
            let is_listening =
                process.is_waiting() && process.calls.iter().any(|call| call.topic == Topic::Poll);
            goes_on && !is_listening && process.calls.iter().all(|call| is_private(*pid, call))
        };
        let mut awake = self.processes().filter(|(_, process)| !process.is_frozen);
        awake.find(goes_on_in_private).filter(|_| self.is_open).map(|(pid, _)| pid)
    }
}

impl Call {
    fn actions(&self) -> &'static [Action] {
        use Action::{Arrive, Finish, Start, Stop};
        let Request::Run(job) = &*self.request else {
            return match self.phase {
                Phase::Sent if self.request.is_remote() => &[Arrive],
                Phase::Sent | Phase::Served(_) => &[Finish],
                _ => &[],
            };
        };
        // A command that is asked to stop may get further all the same.
        match (&self.phase, job, self.is_stopped) {
            (Phase::Sent, _, false) => &[Start],
            (Phase::Sent | Phase::Hung, _, true) | (_, Job::Hook { status: None, .. }, true) => {
                &[Stop]
            }
            (Phase::Hung, _, false) | (_, Job::Hook { status: None, .. }, false) => &[],
            (Phase::Running, Job::Publish(_), false) => &[Arrive],
            (Phase::Running, Job::Publish(_), true) => &[Stop, Arrive],
            (_, _, false) => &[Finish],
            (_, _, true) => &[Stop, Finish],
        }
    }

    fn faults(&self) -> &'static [Fault] {
        use Fault::{
            FailedCommand, FailedRead, FailedStep, KilledCommand, LateWrite, LostAnswer, LostWrite,
            Panic, Refusal, Silence,
        };
        let request = &*self.request;
        match (&self.phase, self.topic) {
            (Phase::Silent | Phase::Due(_) | Phase::Parked | Phase::Hung, _) => &[],
            (Phase::Running | Phase::Published, Topic::Publish(_)) => {
                &[FailedCommand, KilledCommand, Panic]
            }
            _ if matches!(request, Request::Run(_)) => &[FailedCommand, Panic],
            (Phase::Sent, _) if request.is_write() => {
                &[LostWrite, LateWrite, Refusal, Silence, Panic]
            }
            (Phase::Sent, _) if request.is_remote() => &[FailedRead, Silence, Panic],
            (Phase::Served(_), _) if request.is_write() => &[LostAnswer],
            (Phase::Served(_), _) => &[],
            // These run the user's hooks and signing program.
            (_, Topic::Commit | Topic::Tag) => &[FailedStep, Silence, Panic],
            (_, Topic::ReturnLease) => &[Panic],
            _ => &[FailedStep, Panic],
        }
    }
}
