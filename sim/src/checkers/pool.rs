//! Workers: what lets them publish, how much they are given, and what is taken from them.

use std::collections::BTreeMap;
use std::sync::Arc;

use dispat_core::base::{BranchName, NodeName, ObjectId};
use dispat_core::ports::WriteOutcome;
use dispat_core::protocols::mail::{Body, Header, Work};

use super::{Situation, Verdict, require};
use crate::call::{Reply, Request, Step, Topic};
use crate::effect::Effect;
use crate::intruder::POISON;
use crate::mail::{BranchUpdate, MessageKind, Object};
use crate::project::Package;
use crate::setup::{Pid, Role, Setup};

#[derive(Clone, Default, Hash)]
pub(super) struct Pool {
    grants: Vec<Grant>,
    /// Each task that a run has handed out, with that run and its node until there is evidence that
    /// it has ended.
    tasks: BTreeMap<BranchName, Option<(Pid, NodeName)>>,
    /// The worker of each command that is running.
    running: Vec<Pid>,
}

/// A `go` that a run has sent.
#[derive(Clone, Hash)]
struct Grant {
    go: ObjectId,
    branch: BranchName,
    run: Pid,
    package: Package,
    /// The worker that has read it, and how far that has got with it.
    holder: Option<(Pid, Use)>,
    /// Whether the run has let go of its lock since.
    is_orphaned: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    Seen,
    /// Its last read found the `go` again, and in time.
    Confirmed,
    Running,
    Spent,
}

impl Pool {
    /// The package that `request` authorizes a worker to publish, unless it repeats an earlier one.
    pub(super) fn authorizes(&self, request: &Request) -> Option<Package> {
        let go = sent(request).find(|object| object.is(MessageKind::Go))?;
        let package = go.as_message()?.header.task.as_str().strip_suffix(":publish")?;
        Package::named(package).filter(|_| self.grants.iter().all(|grant| grant.go != go.id))
    }

    /// The run on whose behalf `pid` makes the publication `request`.
    pub(super) fn principal(&self, pid: Pid, request: &Request) -> Option<Pid> {
        let package = request.publication()?.package;
        let is_used = |grant: &&Grant| {
            grant.package == package
                && matches!(grant.holder, Some((holder, Use::Running | Use::Spent)) if holder == pid)
        };
        self.grants.iter().rfind(is_used).map(|grant| grant.run)
    }

    pub(super) fn observe(&mut self, situation: Situation<'_>, effect: &Effect) -> Verdict {
        let is_worker = |pid: &Pid| situation.setup.role(*pid) == Role::Worker;
        match effect {
            Effect::Asked(pid, request) => return self.asked(situation.setup, *pid, request),
            Effect::Served(_, request, Reply::Swapped(outcomes))
                if let Request::UpdateBranches(updates) = &**request =>
            {
                for (update, outcome) in updates.iter().zip(outcomes) {
                    if *outcome == WriteOutcome::Landed && is_evidence(update) {
                        self.tasks.entry(update.branch.clone()).and_modify(|task| *task = None);
                    }
                }
            }
            Effect::Answered(pid, request, reply)
                if is_worker(pid)
                    && let Request::Fetch(branch) = &**request =>
            {
                self.fetched(situation, *pid, branch, reply);
            }
            Effect::CommandStarted(pid, request) if is_worker(pid) => {
                return self.started(situation.setup, *pid, request);
            }
            Effect::CommandEnded(pid, request) if is_worker(pid) => {
                if let Some(at) = self.running.iter().position(|worker| worker == pid) {
                    self.running.remove(at);
                }
                let package = request.publication().map(|it| it.package);
                for grant in self.grants.iter_mut().filter(|grant| Some(grant.package) == package) {
                    if grant.holder == Some((*pid, Use::Running)) {
                        grant.holder = Some((*pid, Use::Spent));
                    }
                }
            }
            Effect::Started(pid, _) if situation.setup.role(*pid) == Role::Operator => {
                *self = Self::default()
            }
            _ => {}
        }
        Ok(())
    }

    fn asked(&mut self, setup: &Setup, pid: Pid, request: &Request) -> Verdict {
        let name = setup.name(pid);
        if let Request::Step(Step::Write(changes)) = request {
            let is_clean = changes.added.iter().all(|(_, bytes)| **bytes != *POISON);
            require!(is_clean, VerifiedInstall, "{name} installs a file that no build has written");
        }
        if request.topic() == Topic::DeleteLock {
            for grant in self.grants.iter_mut().filter(|grant| grant.run == pid) {
                let is_running = matches!(grant.holder, Some((_, Use::Running)));
                require!(
                    !is_running,
                    UnfencedKeepsLock,
                    "{name} unlocks while a worker publishes {}",
                    grant.package
                );
                grant.is_orphaned = true;
            }
        }
        for object in sent(request) {
            let Some(header) = object.as_message().map(|message| &message.header) else { continue };
            if let Some(package) = self.authorizes(request) {
                let (go, branch) = (object.id, header.branch.clone());
                let grant =
                    Grant { go, branch, run: pid, package, holder: None, is_orphaned: false };
                self.grants.push(grant);
            }
            let task = Some((pid, header.node.clone()));
            if object.is(MessageKind::Assignment)
                && header.kind != Work::Probe
                && !self.tasks.contains_key(&header.branch)
            {
                let given = self.tasks.values().filter(|other| **other == task);
                let fits = given.count() < setup.capacity();
                let Header { task: work, node, .. } = header;
                require!(fits, WithinCapacity, "{name} gives {work} to {node}, which has no room");
                self.tasks.insert(header.branch.clone(), task);
            }
        }
        Ok(())
    }

    fn fetched(&mut self, situation: Situation<'_>, pid: Pid, branch: &BranchName, reply: &Reply) {
        let Situation { setup, world } = situation;
        // The read may be that of a later process, and says nothing of what the first has seen.
        let may_be_another = setup.pool.is_some_and(|pool| pool.restarts);
        let tip = if let Reply::Fetched(Some(tip)) = reply { Some(tip) } else { None };
        for grant in self.grants.iter_mut().filter(|grant| grant.branch == *branch) {
            let go = tip.filter(|tip| tip.id == grant.go).and_then(|tip| tip.as_message());
            let is_live = go.is_some_and(|go| matches!(go.body, Body::Go { not_after, .. } if world.clock_of(pid) <= not_after));
            grant.holder = match grant.holder {
                None => go.map(|_| (pid, Use::Seen)),
                confirmed @ Some((_, Use::Confirmed)) if may_be_another => confirmed,
                Some((holder, Use::Seen | Use::Confirmed)) => {
                    Some((holder, if is_live { Use::Confirmed } else { Use::Seen }))
                }
                used => used,
            };
        }
    }

    fn started(&mut self, setup: &Setup, pid: Pid, request: &Request) -> Verdict {
        let name = setup.name(pid);
        let busy = self.running.iter().filter(|worker| **worker == pid).count();
        let has_room = busy < setup.capacity();
        require!(has_room, WithinCapacity, "{name} starts a command with no slot free");
        self.running.push(pid);
        self.running.sort();
        let Some(publication) = request.publication() else { return Ok(()) };
        let (package, version) = (publication.package, &publication.version);
        let confirmed = Some((pid, Use::Confirmed));
        let grant =
            self.grants.iter_mut().find(|it| it.package == package && it.holder == confirmed);
        require!(
            grant.is_some(),
            LiveGo,
            "{name} publishes {version} without an unused go that it has just read again"
        );
        if let Some(grant) = grant {
            require!(
                !grant.is_orphaned,
                UnfencedKeepsLock,
                "{name} publishes {version} after {} has unlocked",
                setup.name(grant.run)
            );
            grant.holder = Some((pid, Use::Running));
        }
        Ok(())
    }
}

fn sent(request: &Request) -> impl Iterator<Item = &Arc<Object>> {
    let updates = if let Request::UpdateBranches(updates) = request { &updates[..] } else { &[] };
    updates.iter().filter_map(|update| update.new.as_ref())
}

/// Whether `update` shows that nothing of its attempt runs, or ever will.
fn is_evidence(BranchUpdate { new, .. }: &BranchUpdate) -> bool {
    new.as_ref().is_none_or(|new| {
        let was_unclaimed =
            new.parent.as_ref().is_some_and(|parent| parent.is(MessageKind::Assignment));
        new.is(MessageKind::Result)
            || new.is(MessageKind::Ack)
            || new.is(MessageKind::Cancel) && was_unclaimed
    })
}
