//! The lease and the release lock: who has them, and what is done without them.

use crate::refs::{is_lock, member_of};
use dispat_core::base::{ObjectId, TagName};
use dispat_core::ports::LocalLockOutcome;

use super::{Situation, Verdict, require};
use crate::call::{Reply, Request, Status, Topic};
use crate::effect::Effect;
use crate::git::RefChange;
use crate::mail::MessageKind;
use crate::project::Package;
use crate::setup::{Pid, Role, Setup, Workload};

#[derive(Clone, Hash)]
pub(super) struct Exclusion {
    /// The repository whose lock it watches.
    member: usize,
    /// The lock on the remote, and the process whose write put it there.
    lock: Option<(Pid, ObjectId)>,
    runs: Vec<Run>,
}

#[derive(Clone, Default, Hash)]
struct Run {
    has_lease: bool,
    hold: Hold,
    /// Whether it has sent the delete of its lock, which may land at any time from then on.
    is_leaving: bool,
    /// The packages that have run no command since its latest read of the lock was sent.
    awaiting_read: [bool; Package::MAX],
    /// Those that such a read has vouched for, by finding the lock.
    vouched_for: [bool; Package::MAX],
    /// How many of its publish commands are running.
    publishing: usize,
    /// The tags that others have pushed since its lock was cleared.
    later_tags: Vec<TagName>,
    ending: Ending,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Hold {
    /// Its lock has not landed, or it has deleted it.
    #[default]
    None,
    Holds(ObjectId),
    /// An operator has deleted its lock. It cannot know until it looks.
    Cleared(ObjectId),
}

#[derive(Clone, Default, Hash)]
enum Ending {
    #[default]
    Running,
    /// It has died, or has nothing left to answer for.
    Excused,
    /// It has ended, and failed over these locks.
    Reported(Vec<ObjectId>),
}

impl Exclusion {
    pub(super) fn new(setup: &Setup, member: usize) -> Self {
        Self { member, lock: None, runs: setup.pids().map(|_| Run::default()).collect() }
    }

    pub(super) fn observe(&mut self, situation: Situation<'_>, effect: &Effect) -> Verdict {
        let Situation { setup, world } = situation;
        let lock = match effect {
            Effect::Asked(_, request) | Effect::Answered(_, request, _) => request.lock(),
            Effect::RefChanged(_, change) => Some(&change.name).filter(|name| is_lock(name)),
            _ => None,
        };
        if lock.is_some_and(|lock| member_of(lock) != self.member)
            || effect.pid().is_some_and(|pid| !setup.members(pid).contains(&self.member))
        {
            return Ok(());
        }
        // `recover` and `runs cancel` are no releases, and reach the remote without its lock.
        let is_release =
            |pid| setup.role(pid) != Role::Operator && setup.workload(pid) != Workload::Cancel;
        match effect {
            Effect::Asked(pid, request) if is_release(*pid) => {
                self.asked(setup, *pid, request)?;
            }
            Effect::Answered(pid, request, reply) => self.runs[pid.0].answered(request, reply),
            Effect::RefChanged(pid, change) if is_lock(&change.name) => {
                self.lock_changed(setup, *pid, change)?;
            }
            Effect::RefChanged(pid, change) => self.tag_changed(setup, *pid, change)?,
            Effect::LockCleared => self.clear(),
            Effect::CommandStarted(pid, request) => self.command_started(setup, *pid, request)?,
            Effect::CommandEnded(pid, request) => self.runs[pid.0].command_ended(setup, request),
            Effect::Died(pid) => self.ended(setup, *pid, Ending::Excused)?,
            Effect::Exited(pid, _)
                if self.lock.is_none_or(|(owner, _)| owner != *pid) && !world.has_orphan(*pid) =>
            {
                self.ended(setup, *pid, Ending::Excused)?;
            }
            Effect::Exited(pid, exit) => {
                let reported =
                    if exit.status == Status::Success { Vec::new() } else { exit.stranded.clone() };
                self.ended(setup, *pid, Ending::Reported(reported))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn asked(&mut self, setup: &Setup, pid: Pid, request: &Request) -> Verdict {
        let (run, name) = (&mut self.runs[pid.0], setup.name(pid));
        let topic = request.topic();
        if topic == Topic::ReadLock {
            run.awaiting_read = [true; Package::MAX];
        }
        // A run that waits withdraws one claim before it makes the next.
        run.is_leaving = match topic {
            Topic::DeleteLock => true,
            Topic::PushLock => false,
            _ => run.is_leaving,
        };
        let may_ask = run.has_lease || !request.is_remote();
        require!(may_ask, LeaseFirst, "{name} asks the remote without the lease");
        let action = match topic {
            _ if matches!(request, Request::Run(_)) => "runs a command",
            Topic::PushRecords => "pushes records",
            Topic::Message(_, MessageKind::Assignment | MessageKind::Go) => "hands out work",
            Topic::Plan => "plans",
            _ => return Ok(()),
        };
        let has_lock = run.hold != Hold::None && !run.is_leaving;
        require!(has_lock, LockFirst, "{name} {action} without the lock");
        Ok(())
    }

    fn lock_changed(&mut self, setup: &Setup, pid: Pid, change: &RefChange) -> Verdict {
        // Whether a takeover is sound is for the ledger's checker to say.
        if setup.role(pid) == Role::Operator || setup.takes_over && change.new.is_some() {
            self.clear();
        }
        if let Some((owner, _)) = self.lock {
            let action = if change.new.is_some() { "replaces" } else { "deletes" };
            let name = setup.name(pid);
            let holder = setup.name(owner);
            require!(owner == pid, OwnLockOnly, "{name} {action} the lock of {holder}");
        }
        self.lock = change.new.map(|object| (pid, object));
        self.runs[pid.0].hold = change.new.map_or(Hold::None, Hold::Holds);
        self.check_left_lock(setup)
    }

    fn tag_changed(&mut self, setup: &Setup, pid: Pid, change: &RefChange) -> Verdict {
        let Some(tag) = change.name.as_tag() else { return Ok(()) };
        let is_later = self.runs[pid.0].later_tags.contains(&tag);
        require!(!is_later, TagStays, "{} has lost its lock, and moves {tag}", setup.name(pid));
        for (other, run) in setup.pids().zip(&mut self.runs) {
            if other != pid
                && let (Hold::Cleared(_), Ending::Running) = (run.hold, &run.ending)
            {
                run.later_tags.push(tag.clone());
            }
        }
        Ok(())
    }

    fn clear(&mut self) {
        if let Some((owner, object)) = self.lock.take() {
            self.runs[owner.0].hold = Hold::Cleared(object);
            self.runs[owner.0].forget_if_idle();
        }
    }

    /// Checks that a read lets `pid` publish `package`, or have it published. It does so only once.
    pub(super) fn authorize(&mut self, setup: &Setup, pid: Pid, package: Package) -> Verdict {
        let (run, name) = (&mut self.runs[pid.0], setup.name(pid));
        require!(
            std::mem::take(&mut run.vouched_for[package.0]),
            OwnershipRead,
            "{name} publishes {package} without a fresh read of its lock"
        );
        Ok(())
    }

    fn command_started(&mut self, setup: &Setup, pid: Pid, request: &Request) -> Verdict {
        let Some(publication) = request.publication() else { return Ok(()) };
        self.authorize(setup, pid, publication.package)?;
        let (run, name, version) = (&mut self.runs[pid.0], setup.name(pid), &publication.version);
        run.publishing += 1;

        let is_unexcused = |run: &Run| run.publishing > 0 && !matches!(run.hold, Hold::Cleared(_));
        if is_unexcused(run) {
            for other in setup.pids().filter(|other| *other != pid) {
                let is_alone = !is_unexcused(&self.runs[other.0]);
                let other = setup.name(other);
                require!(
                    is_alone,
                    OnePublisher,
                    "{name} publishes {version} while {other} publishes"
                );
            }
        }
        Ok(())
    }

    fn ended(&mut self, setup: &Setup, pid: Pid, ending: Ending) -> Verdict {
        let run = &mut self.runs[pid.0];
        *run = Run { hold: run.hold, publishing: run.publishing, ending, ..Run::default() };
        run.forget_if_idle();
        self.check_left_lock(setup)
    }

    fn check_left_lock(&self, setup: &Setup) -> Verdict {
        if let Some((owner, object)) = self.lock
            && let Ending::Reported(reported) = &self.runs[owner.0].ending
        {
            let name = setup.name(owner);
            let is_reported = reported.contains(&object);
            require!(is_reported, LeftLockReported, "{name} has left its lock, and did not say so");
        }
        Ok(())
    }
}

impl Run {
    fn answered(&mut self, request: &Request, reply: &Reply) {
        match (request.topic(), reply) {
            (Topic::TakeLease, Reply::Lease(LocalLockOutcome::Taken)) => self.has_lease = true,
            (Topic::ReturnLease, _) => self.has_lease = false,
            // The read that follows a doubtful claim vouches for no publication.
            (Topic::Plan, _) => self.forget_reads(),
            (_, Reply::Fetched(Some(tip))) if tip.is(MessageKind::Ready) => self.forget_reads(),
            (Topic::ReadLock, Reply::Entry(Some(found))) => {
                if matches!(self.hold, Hold::Holds(own) | Hold::Cleared(own) if own == found.revision)
                {
                    let awaiting = self.vouched_for.iter_mut().zip(self.awaiting_read);
                    awaiting
                        .for_each(|(is_vouched_for, is_awaiting)| *is_vouched_for |= is_awaiting);
                }
            }
            _ => {}
        }
    }

    fn command_ended(&mut self, setup: &Setup, request: &Request) {
        let Request::Run(job) = request else { return };
        let Some(package) = job.package() else { return };
        let is_publish = request.publication().is_some();
        let had_to_wait = |other: &Package| {
            *other == package || is_publish && setup.project.consumes(*other, package)
        };
        for waiting in setup.project.packages().filter(had_to_wait) {
            (self.awaiting_read[waiting.0], self.vouched_for[waiting.0]) = (false, false);
        }
        self.publishing -= usize::from(is_publish);
        self.forget_if_idle();
    }

    fn forget_reads(&mut self) {
        (self.awaiting_read, self.vouched_for) = Default::default();
    }

    fn forget_if_idle(&mut self) {
        if !matches!(self.ending, Ending::Running) && self.publishing == 0 {
            self.hold = Hold::None;
        }
    }
}
