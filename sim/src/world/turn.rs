//! Making a move.

use std::time::Duration;

use dispat_core::base::RemoteName;
use dispat_core::ports::{
    CommandError, LocalLockOutcome, PushOutcome, Rejection, Swap, WriteOutcome,
};

use super::machine::Disk;
use super::process::{Call, Orphan, Phase, Process};
use super::{Lifecycle, Upload, World};
use crate::call::{Input, Job, Output, Reply, Request, Signal, Step, Time, Topic};
use crate::effect::Effect;
use crate::executor::{Executor, InputHistory};
use crate::fault::Fault;
use crate::git::WorkTree;
use crate::mark::Mark;
use crate::moves::{Action, Move, Subject};
use crate::project::{Change, Package, build_script};
use crate::setup::{FaultPoints, Pid, Refactored, Role, Setup, Timing};
use crate::shared::{Shared, fingerprint};

/// Longer than any deadline.
const PAUSE: Duration = Duration::from_hours(1);

/// When recovery starts. Every lease has lapsed by then, whatever the clock of its holder said.
const RECOVERY: Duration = Duration::from_hours(30 * 24);

/// The world, with what it takes to change it.
pub(crate) struct Turn<'a> {
    pub(crate) world: &'a mut World,
    pub(crate) setup: &'a Setup,
    pub(crate) executor: &'a mut dyn Executor,
    pub(crate) effects: &'a mut Vec<Effect>,
}

impl Turn<'_> {
    /// Makes one of the world's [moves](World::moves).
    pub(crate) fn make(&mut self, Move { event, subject }: Move) {
        match (event.pid, subject) {
            (_, Subject::Branch(at, back)) => self.intrude(event.action, at, back),
            (None, _) => self.act_from_outside(event.action),
            (Some(pid), Subject::None) => self.act_on_process(pid, event.action),
            (Some(pid), Subject::Call(at)) => self.advance(pid, at, event.action),
            (Some(_), Subject::Orphan(at)) => self.advance_orphan(at, event.action),
        }
        if let Some(pid) = event.pid {
            self.finish_local_steps(pid);
        }
    }

    fn finish_local_steps(&mut self, pid: Pid) {
        if self.setup.fault_points == FaultPoints::Effects {
            let is_local_step = |call: &Call| call.topic == Topic::LocalStep;
            while let Some(at) =
                self.world.process(pid).and_then(|it| it.calls.iter().position(is_local_step))
            {
                self.finish(pid, at);
            }
        }
    }

    fn act_from_outside(&mut self, action: Action) {
        let world = &mut *self.world;
        match action {
            Action::Fault(Fault::ClearedLock) => {
                let locks =
                    world.origin.locks().map(|(name, lock)| Swap::delete(name.clone(), lock));
                for swap in locks.collect::<Vec<_>>() {
                    let _ = world.origin.edit().swap(&swap, &mut Vec::new());
                }
                self.effects.push(Effect::LockCleared);
            }
            Action::Merge => world.merge_proposal(),
            Action::Fault(Fault::MovedBranch) => {
                let origin = world.origin.edit();
                match self.setup.review.and_then(|it| it.refactored) {
                    Some(Refactored::Source) => origin.refactor(Package::CORE),
                    Some(Refactored::BuildScript) => origin.change_build_script(),
                    None => origin.merge(Change { package: Package::CORE, propagates: false }),
                }
            }
            _ => {
                world.is_recovering = true;
                world.orphans.clear();
                world.mailbox = Shared::default();
                for pid in self.setup.workers() {
                    if self.world.process(pid).is_some() {
                        self.feed(pid, Signal::Interrupt);
                    }
                }
            }
        }
    }

    fn act_on_process(&mut self, pid: Pid, action: Action) {
        match action {
            Action::Fault(Fault::Death) => {
                self.end(pid);
                self.effects.push(Effect::Died(pid));
            }
            Action::Fault(Fault::Interrupt) => {
                self.world.process_mut(pid).is_interrupted = true;
                self.feed(pid, Signal::Interrupt);
            }
            Action::Fault(Fault::Pause) if self.setup.timing == Timing::Idle => {
                self.world.process_mut(pid).is_frozen = true;
            }
            Action::Fault(Fault::Pause) | Action::Resume => {
                self.world.process_mut(pid).is_frozen = false;
                let now = self.world.time_of(pid).saturating_add(PAUSE);
                self.pass_time(pid, now);
                while let Some((at, due)) = self.world.process(pid).and_then(Process::first_timer)
                    && due < now
                {
                    self.answer(pid, at, Reply::Done);
                }
            }
            Action::Fault(Fault::ClockAhead) => self.start(pid, 24),
            Action::Fault(Fault::ClockBehind) => self.start(pid, -24),
            _ => self.start(pid, 0),
        }
    }

    fn start(&mut self, pid: Pid, skew_hours: i8) {
        if self.setup.role(pid) == Role::Operator {
            self.world.now = self.world.now.max(RECOVERY);
        }
        let clone = self.world.origin.fresh_clone();
        self.effects.push(Effect::Started(pid, clone.head.id));
        self.world.lifecycles[pid.0] = Lifecycle::Alive(Shared::new(Process {
            past: InputHistory::default(),
            calls: Vec::new(),
            disk: Disk::new(clone),
            leases: Vec::new(),
            ahead: Duration::ZERO,
            is_unheard: true,
            skew_hours,
            is_interrupted: false,
            is_frozen: false,
            has_mail: false,
            wakeups: 0,
            parked_on: None,
        }));
        self.feed(pid, Signal::Start);
    }

    fn advance(&mut self, pid: Pid, at: usize, action: Action) {
        let process = self.world.process_mut(pid);
        let call = &mut process.calls[at];
        let request = call.request.clone();
        process.is_unheard &= !request.is_remote();
        match action {
            Action::Start => {
                call.phase = Phase::Running;
                self.effects.push(Effect::CommandStarted(pid, request));
            }
            Action::Arrive => {
                if let Request::Download(refs) = &*request {
                    let origin = self.world.origin.clone();
                    origin.download(refs, &mut self.world.process_mut(pid).disk.clone);
                }
                let process = self.world.process_mut(pid);
                let clone = process.disk.clone.clone();
                process.has_mail &= !matches!(*request, Request::Tips(_));
                let phase = self.arrive(Some(pid), pid, &request, Some(&clone));
                self.world.process_mut(pid).calls[at].phase = phase;
            }
            Action::Stop => {
                self.answer(pid, at, Reply::Exited(Err(CommandError::Signal("terminated".into()))));
            }
            Action::Fault(fault) => self.fail(pid, at, fault),
            Action::Finish | Action::Resume | Action::Merge | Action::Recover => {
                self.finish(pid, at)
            }
        }
    }

    fn advance_orphan(&mut self, at: usize, action: Action) {
        let Orphan { pid, request, clone, .. } = self.world.orphans[at].clone();
        if action == Action::Finish {
            self.world.orphans.remove(at);
            return self.effects.push(Effect::CommandEnded(pid, request));
        }
        let before = self.effects.len();
        if let Phase::Published = self.arrive(None, pid, &request, clone.as_ref()) {
            self.world.orphans[at].has_arrived = true;
            self.effects.push(Effect::Marked(Mark::CommandOutlivedRun));
        } else {
            self.world.orphans.remove(at);
            if self.effects[before..].iter().any(|it| matches!(it, Effect::RefChanged(..))) {
                self.effects.push(Effect::Marked(Mark::WriteLandedLate));
            }
        }
    }

    /// Lets `request` have its effect on the remote or the registry.
    fn arrive(
        &mut self,
        waiting: Option<Pid>,
        pid: Pid,
        request: &Shared<Request>,
        clone: Option<&WorkTree>,
    ) -> Phase {
        let (origin, mut changes) = (&mut self.world.origin, Vec::new());
        let reply = match (&**request, clone) {
            (Request::Read(name), _) => Reply::Entry(origin.read(name)),
            (Request::List(prefixes), _) => Reply::Listing(origin.list(prefixes)),
            (Request::ReadAll(prefixes), _) => Reply::Documents(origin.read_all(prefixes)),
            (Request::Download(_), _) => Reply::Done,
            (Request::Tips(prefix), _) => Reply::Tips(self.world.mailbox.list(prefix)),
            (Request::Fetch(branch), _) => {
                Reply::Fetched(self.world.mailbox.0.get(branch).cloned())
            }
            (Request::UpdateBranches(updates), _) => self.update_branches(waiting, updates),
            (Request::Swap(swaps), _) => Reply::Swapped(
                swaps.iter().map(|swap| origin.edit().swap(swap, &mut changes)).collect(),
            ),
            (Request::Push(push), Some(clone)) => {
                Reply::Pushed(origin.edit().push(push, clone, &mut changes))
            }
            (Request::MoveBranch(update), Some(clone)) => {
                Reply::Swapped(vec![origin.edit().move_branch(update, clone, &mut changes)])
            }
            (Request::MergeProposal, _) => {
                self.world.merge_proposal();
                Reply::Done
            }
            (Request::Run(Job::Publish(publication)), Some(clone)) => {
                let (version, package) = (publication.version.clone(), publication.package);
                self.effects.push(Effect::Published(pid, version.clone()));
                let source = publication.source.unwrap_or(clone.source);
                let folder = publication.folder.join("source");
                let content = clone.files.get(&folder).cloned();
                let build_script = clone.files.get(&build_script()).cloned();
                let upload = Upload { version, package, source, content, build_script };
                self.world.registry.edit().insert(upload);
                return Phase::Published;
            }
            _ => unreachable!("{request:?} does not leave its machine"),
        };
        self.effects.push(Effect::Served(pid, request.clone(), reply.clone()));
        self.effects.extend(changes.into_iter().map(|change| Effect::RefChanged(pid, change)));
        Phase::Served(reply)
    }

    fn finish(&mut self, pid: Pid, at: usize) {
        let Call { id, request, phase, .. } = self.world.process_mut(pid).calls[at].clone();
        let reply = match (phase, &*request) {
            (Phase::Served(reply), _) => reply,
            (Phase::Due(due), _) => self.wake(pid, due),
            (Phase::Parked, _) => Reply::Done,
            (_, Request::Run(Job::Hook { status: Some(status @ 1..), .. })) => {
                Reply::Exited(Err(CommandError::Status(*status)))
            }
            (_, Request::Run(Job::Verify(_, version, source))) => {
                let is_meant = |it: &Upload| {
                    it.version == *version && source.is_none_or(|source| source == it.source)
                };
                let is_present = self.world.registry.iter().any(is_meant);
                Reply::Exited(if is_present { Ok(()) } else { Err(CommandError::Status(1)) })
            }
            (_, Request::Step(Step::TakeLease(name))) => Reply::Lease(self.take_lease(pid, name)),
            (_, Request::Step(Step::ReturnLease(name))) => {
                self.world.process_mut(pid).leases.retain(|held| held != name);
                Reply::Done
            }
            (_, Request::Step(step)) => {
                let reply =
                    self.world.process_mut(pid).disk.perform(step, id, self.setup.name(pid));
                if let (Step::Tag(tag), Reply::Done) = (step, &reply) {
                    self.effects.push(Effect::Tagged(pid, tag.name.clone()));
                }
                reply
            }
            _ => Reply::Exited(Ok(())),
        };
        self.answer(pid, at, reply);
    }

    fn pass_time(&mut self, pid: Pid, until: Duration) {
        let passed = until.saturating_sub(self.world.time_of(pid));
        match self.setup.timing {
            Timing::Shared | Timing::Idle => self.world.now += passed,
            Timing::Apart => self.world.process_mut(pid).ahead += passed,
        }
    }

    fn wake(&mut self, pid: Pid, due: Duration) -> Reply {
        self.pass_time(pid, due);
        let origin = self.world.origin.clone();
        let process = self.world.process_mut(pid);
        process.wakeups += 1;
        process.parked_on =
            (process.wakeups >= self.setup.wakeups.free).then(|| fingerprint(&origin));
        Reply::Done
    }

    fn take_lease(&mut self, pid: Pid, name: &RemoteName) -> LocalLockOutcome {
        let is_here = |other| self.setup.machine(other) == self.setup.machine(pid);
        if self.world.processes().any(|(other, it)| is_here(other) && it.leases.contains(name)) {
            return LocalLockOutcome::Held(None);
        }
        self.world.process_mut(pid).leases.push(name.clone());
        LocalLockOutcome::Taken
    }

    fn fail(&mut self, pid: Pid, at: usize, fault: Fault) {
        let call = self.world.process_mut(pid).calls[at].clone();
        // What it has missed, it looks for again.
        self.world.process_mut(pid).has_mail |= call.request.is_mail();
        if matches!(fault, Fault::LateWrite | Fault::Silence | Fault::Panic) {
            self.orphan_write(pid, &call);
        }
        let reply = match (fault, &*call.request) {
            (Fault::Silence, _) => {
                let is_command = matches!(*call.request, Request::Run(_));
                return self.world.process_mut(pid).calls[at].phase =
                    if is_command { Phase::Hung } else { Phase::Silent };
            }
            (Fault::Panic, _) => Reply::Panic,
            (Fault::Refusal, Request::Swap(swaps)) => refused(swaps.len()),
            (Fault::Refusal, Request::UpdateBranches(updates)) => refused(updates.len()),
            (Fault::Refusal, Request::MoveBranch(_)) => refused(1),
            (Fault::Refusal, _) => Reply::Pushed(PushOutcome::Refused("declined".into())),
            (Fault::FailedCommand, _) if matches!(call.phase, Phase::Sent) => {
                Reply::Exited(Err(CommandError::NotStarted("the shell is missing".into())))
            }
            // The promise rests on the script saying "absent" only when that is true.
            (Fault::FailedCommand, Request::Run(Job::Verify(..))) => {
                Reply::Exited(Err(CommandError::Status(2)))
            }
            (Fault::FailedCommand, _) => Reply::Exited(Err(CommandError::Status(1))),
            (Fault::KilledCommand, _) => Reply::Exited(Err(CommandError::Signal("killed".into()))),
            (Fault::FailedStep, _) => Reply::Failed("the disk failed"),
            _ => Reply::Failed("the connection broke"),
        };
        self.answer(pid, at, reply);
    }

    fn answer(&mut self, pid: Pid, at: usize, reply: Reply) {
        let call = self.close(pid, at);
        self.effects.push(Effect::Answered(pid, call.request, reply.clone()));
        self.feed(pid, Signal::Reply(call.id, reply));
    }

    /// Removes a call. A command ends with it.
    fn close(&mut self, pid: Pid, at: usize) -> Call {
        let call = self.world.process_mut(pid).calls.remove(at);
        if matches!(call.phase, Phase::Running | Phase::Hung | Phase::Published) {
            self.effects.push(Effect::CommandEnded(pid, call.request.clone()));
        }
        call
    }

    fn feed(&mut self, pid: Pid, signal: Signal) {
        let elapsed = self.world.time_of(pid);
        let process = self.world.process_mut(pid);
        let input = Input { signal, time: Time { elapsed, skew_hours: process.skew_hours } };
        let outputs = self.executor.feed(pid, &mut process.past, input);
        self.record_outputs(pid, &outputs);
    }

    /// Takes note of what a process has done.
    pub(super) fn record_outputs(&mut self, pid: Pid, outputs: &[Output]) {
        for output in outputs {
            let now = self.world.time_of(pid);
            let calls = &mut self.world.process_mut(pid).calls;
            match output {
                Output::Call(id, request) => {
                    let phase = match **request {
                        Request::Sleep(duration) => Phase::Due(now.saturating_add(duration)),
                        Request::Pause => Phase::Parked,
                        _ => Phase::Sent,
                    };
                    let (request, topic) = (request.clone(), request.topic());
                    self.effects.push(Effect::Asked(pid, request.clone()));
                    calls.push(Call { id: *id, request, topic, phase, is_stopped: false });
                    self.world.is_open |= self.setup.opening == Some(topic);
                }
                Output::Drop(id) => {
                    if let Some(at) = calls.iter().position(|call| call.id == *id) {
                        let call = self.close(pid, at);
                        self.orphan_write(pid, &call);
                    }
                }
                Output::Stop(id) => {
                    if let Some(call) = calls.iter_mut().find(|call| call.id == *id) {
                        call.is_stopped = true;
                    }
                }
                Output::Mark(mark) => self.effects.push(Effect::Marked(*mark)),
                Output::Exit(exit) => {
                    self.end(pid);
                    self.effects.push(Effect::Exited(pid, exit.clone()));
                }
            }
        }
    }

    /// The process is gone, and its leases with it. What it has set in motion goes on.
    fn end(&mut self, pid: Pid) {
        for call in std::mem::take(&mut self.world.process_mut(pid).calls) {
            match call.phase {
                Phase::Running | Phase::Hung | Phase::Published
                    if call.request.publication().is_some() =>
                {
                    self.orphan(pid, &call);
                }
                Phase::Running | Phase::Hung => {
                    self.effects.push(Effect::CommandEnded(pid, call.request))
                }
                _ => self.orphan_write(pid, &call),
            }
        }
        self.world.lifecycles[pid.0] = Lifecycle::Ended;
    }

    fn orphan_write(&mut self, pid: Pid, call: &Call) {
        if call.request.is_write() && matches!(call.phase, Phase::Sent) {
            self.orphan(pid, call);
        }
    }

    fn orphan(&mut self, pid: Pid, call: &Call) {
        let needs_clone = !matches!(*call.request, Request::Swap(_) | Request::UpdateBranches(_));
        let process = self.world.process(pid).filter(|_| needs_clone);
        let clone = process.map(|process| process.disk.clone.clone());
        let has_arrived = matches!(call.phase, Phase::Published);
        let orphan = Orphan { pid, request: call.request.clone(), clone, has_arrived };
        // Kept by process, so that it does not matter who gave up first.
        let at = self.world.orphans.partition_point(|other| other.pid <= pid);
        self.world.orphans.insert(at, orphan);
    }
}

fn refused(writes: usize) -> Reply {
    Reply::Swapped(vec![WriteOutcome::Rejected(Rejection::Policy("declined".into())); writes])
}
