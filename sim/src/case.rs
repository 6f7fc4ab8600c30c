//! What the simulated processes run: the release, the worker and the operator's commands, as they ship.

mod nodes;
mod operator;
mod review;
mod workloads;

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Mutex;
use std::time::Duration;

use dispat_core::base::{Environment, Mask, NodeName, RunId, TagName};
use dispat_core::commands::release::{Consent, Release, Report};
use dispat_core::model::history::HistoryView;
use dispat_core::model::outcome::{Record, Status as PackageStatus};
use dispat_core::model::workspace::Workspace;
use dispat_core::planning::plan::plan;
use dispat_core::planning::selection::Selection;
use dispat_core::planning::verdict::PlanRequirements;
use dispat_core::ports::{Clock, Mailbox, RemoteRefs, Shell};
use dispat_core::protocols::lease::StateStore;
use dispat_core::protocols::lock::{self, LockErrorKind, Owner};
use dispat_core::protocols::mail::Machine;
use dispat_core::protocols::remote::Remote;
use dispat_core::runtime::context::{Bounds, Context};
use dispat_core::runtime::event::{Event, Place};
use dispat_core::runtime::refusal::Refusal;
use dispat_core::runtime::runs::RunStores;
use dispat_core::services::pool::Workers;
use futures::FutureExt;

use crate::bug::Bug;
use crate::buggy_ports::BuggyPorts;
use crate::call::{Exit, Output, Status};
use crate::executor::Program;
use crate::mail::SECRET;
use crate::mark::Mark;
use crate::ports::{MemberRemote, Ports, PrivateRefs};
use crate::project::Project;
use crate::refs::RefKind;
use crate::setup::{Pid, RemoteState, Role, Setup, Workload};

/// All that an execution depends on besides the scheduler's choices.
#[derive(Debug, Clone)]
pub struct Case {
    /// What `replay` calls it.
    pub(crate) name: String,
    pub(crate) setup: Setup,
    /// The bug that is planted in the ports of every release, or of every worker.
    pub(crate) bug: Option<Bug>,
}

impl Case {
    pub(crate) fn program(&self) -> Program {
        let shared = Rc::new((self.clone(), self.workspace()));
        Rc::new(move |pid, ports| {
            let shared = Rc::clone(&shared);
            async move {
                let (case, whole) = &*shared;
                let start = async |release: Release<'_>| case.release(&release, &ports).await;
                case.run(&case.workspace_of(pid, whole), pid, &ports, start).await
            }
            .boxed_local()
        })
    }

    /// The whole project in one repository, without workers.
    pub(crate) fn workspace(&self) -> Workspace {
        let mut workspace = self.setup.project.workspace();
        workspace.run.takes_over = self.setup.takes_over;
        workspace.run.state.keeps_ledger = self.setup.remote_state != RemoteState::Lock;
        if !self.setup.remote_state.has_heartbeats() {
            // Too long for a heartbeat, and shorter than a clock is ever ahead.
            workspace.run.state.lease_ttl = Duration::from_hours(20);
        }
        workspace
    }

    /// The `whole` project as `pid` has it configured.
    pub(crate) fn workspace_of<'a>(&self, pid: Pid, whole: &'a Workspace) -> Cow<'a, Workspace> {
        match self.setup.pool.filter(|_| self.setup.role(pid) != Role::Rerun) {
            _ if !self.setup.fleets.is_empty() => {
                Cow::Owned(Project::fleet(whole, &self.members(pid)))
            }
            Some(pool) => Cow::Owned(nodes::configure(&self.setup, pool, whole.clone())),
            None => Cow::Borrowed(whole),
        }
    }

    /// Runs `release` on the history of the clone behind `ports`.
    pub(crate) async fn release(&self, release: &Release<'_>, ports: &Ports) -> Report {
        let plan = async |view: &HistoryView| {
            let mut history = ports.load_history(release.workspace, view).await?;
            if self.bug == Some(Bug::OverlookedCommit) {
                history.commits[0].message = "chore: nothing".into();
            }
            Ok(plan(release.workspace, &history))
        };
        Box::pin(release.run(plan)).await
    }

    /// The repositories of `pid`, in the order in which it locks them.
    fn members(&self, pid: Pid) -> Vec<usize> {
        let mut members: Vec<_> = self.setup.members(pid).collect();
        if pid == Pid::B && (self.setup.has_opposite_orders || self.bug == Some(Bug::OwnOrder)) {
            members.reverse();
        }
        members
    }

    fn bounds(&self) -> Bounds {
        if self.setup.polls_for_cancel {
            return Bounds::default();
        }
        Bounds { cancel_poll: Duration::MAX, ..Bounds::default() }
    }

    fn owner(&self, workspace: &Workspace, pid: Pid) -> Owner {
        Owner {
            run: RunId::new(self.setup.name(pid)),
            host: self.setup.host(pid),
            pid: u32::try_from(pid.0 + 1).unwrap_or_default(),
            is_distributed: workspace.run.execution.is_some(),
        }
    }

    /// Runs the process `pid`. If that is a release, `start` is given it to run.
    pub(crate) async fn run(
        &self,
        workspace: &Workspace,
        pid: Pid,
        ports: &Ports,
        start: impl AsyncFn(Release<'_>) -> Report,
    ) -> Exit {
        let role = self.setup.role(pid);
        let owner = self.owner(workspace, pid);
        let is_its_own = |bug: &Bug| bug.is_of_workers() == (role == Role::Worker);
        let bug = self.bug.filter(|bug| role != Role::Operator && is_its_own(bug));
        let buggy = bug.map(|bug| BuggyPorts::new(ports.clone(), bug));
        let wrapped: &dyn Wrapped = buggy.as_ref().map_or(ports, |buggy| buggy);
        let in_doubt = Mutex::new(Vec::new());
        let events = |place: Place<'_>, event: Event<'_>| {
            let Some(mark) = Mark::of(event) else { return };
            if let (Mark::PublicationUnknown, Place::Task { package, version, .. }) = (mark, place)
            {
                let tag = || TagName::new(format!("{package}@{version}"));
                in_doubt.lock().iter_mut().for_each(|tags| tags.push(tag()));
            }
            ports.emit(Output::Mark(mark));
        };
        let secret = workspace.run.execution.as_ref().map(|_| (nodes::SECRET_ENV, SECRET));
        let context: Context<'_> = Context {
            shell: wrapped,
            clock: wrapped,
            events: &events,
            interrupt: &ports.interrupt,
            environment: &Environment::from_iter(secret),
            mask: &Mask::default(),
            env_files: &[],
            processors: 1,
            bounds: self.bounds(),
        };
        let (name, machine) = (&NodeName::new(self.setup.name(pid)), &Machine::default());
        if let Some(pool) = self.setup.pool.filter(|_| role == Role::Worker) {
            return Box::pin(nodes::serve(context, pool, name, wrapped, ports)).await;
        }
        let (mailboxes, routes): (&[&dyn Mailbox], _) = (&[wrapped], &[0; 3]);
        let workers = |settings| Workers {
            settings,
            run: &owner.run,
            name,
            machine,
            mailboxes,
            routes,
            outputs: ports,
            sources: ports,
        };
        let workers = workspace.run.execution.as_ref().map(workers);
        let [shared, local] = [self.setup.remote_state, RemoteState::Lock]
            .map(|remote_state| PrivateRefs::new(wrapped, private(remote_state)));
        let store = |refs| {
            let (name, timeout) = (&workspace.entry().commit.remote, workspace.run.lock_timeout);
            let remote = Remote { name, refs, clock: wrapped, timeout };
            StateStore { remote, prefix: &workspace.run.state.ref_prefix }
        };
        let stores = RunStores { shared: store(&shared), local: Some(store(&local)) };
        let member = |number| MemberRemote { remote: wrapped, number };
        let members: Vec<_> = self.members(pid).into_iter().map(member).collect();
        let remotes: &[&dyn RemoteRefs] = &match &workspace.fleet {
            Some(_) => members.iter().map(|member| member as _).collect(),
            None => vec![wrapped as _],
        };
        let wait = self.setup.waits.then_some(workloads::WAIT);
        match (role, self.setup.workload(pid)) {
            (Role::Operator, _) => {
                let recovery =
                    operator::recover(context, workspace, remotes, stores, workers, ports);
                return Box::pin(recovery).await;
            }
            (_, Workload::Lock) => {
                return Box::pin(workloads::lock(context, stores, &owner, wait, ports)).await;
            }
            (_, Workload::Cancel) => {
                return Box::pin(workloads::cancel(stores, self.setup.name(Pid::A), ports)).await;
            }
            (_, Workload::Release | Workload::Propose) => {}
        }
        let release = Release {
            context,
            workspace,
            remotes,
            stores,
            wait,
            owner: &owner,
            selection: &Selection::default(),
            requirements: PlanRequirements::default(),
            consent: Consent::default(),
            workers,
        };
        let mut exit = match (self.setup.review, self.setup.workload(pid)) {
            (None, _) => exit(&start(release).await),
            (Some(_), Workload::Propose) => Box::pin(review::propose(&release, ports)).await,
            (Some(_), _) if role == Role::Rerun => {
                Box::pin(review::catch_up(&release, ports, &start)).await
            }
            (Some(_), _) => Box::pin(review::release(&release, ports, &start)).await,
        };
        in_doubt.lock().iter_mut().for_each(|tags| exit.unrecorded.append(tags));
        exit
    }
}

/// The ports that a bug can be planted in.
trait Wrapped: Shell + Clock + RemoteRefs + Mailbox {}

impl<T: Shell + Clock + RemoteRefs + Mailbox> Wrapped for T {}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.name, self.setup)
    }
}

/// The kinds of refs that stay in a process's memory.
fn private(remote_state: RemoteState) -> &'static [RefKind] {
    match remote_state {
        RemoteState::Lock | RemoteState::NamedLocks => &[RefKind::Record, RefKind::RunLease],
        RemoteState::Ledger => &[RefKind::Record],
        RemoteState::Everything => &[],
    }
}

/// What `report` tells the user.
fn exit(report: &Report) -> Exit {
    let (mut parts, mut unrecorded, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    match &report.result {
        Err(Refusal::Lock(error)) => errors.push(error),
        Err(refusal) => parts.push(refusal.to_string()),
        Ok(summary) if summary.packages.is_empty() => parts.push("nothing to release".into()),
        Ok(summary) => {
            let counts = PackageStatus::WORDS.into_iter().map(|word| (summary.count(word), word));
            let counts = counts.filter(|(count, _)| *count > 0);
            parts.extend(counts.map(|(count, word)| format!("{count} {word}")));
            for failure in &summary.record_failures {
                parts.push(format!("{} ({})", failure.record.code(), failure.error));
                match &failure.record {
                    Record::Tag(tag)
                    | Record::MisplacedTag(tag)
                    | Record::SharedTag { tag, .. } => unrecorded.push(tag.clone()),
                    Record::Push { tags, .. } | Record::CommitAndTags(tags) => {
                        unrecorded.extend_from_slice(tags)
                    }
                    _ => {}
                }
            }
        }
    }
    errors.extend(&report.unreturned);
    parts.extend(errors.iter().map(|error| {
        let code = if *error.kind == LockErrorKind::Retained { "E228" } else { "E336" };
        format!("{code} ({})", describe(error))
    }));
    Exit {
        status: if report.is_success() { Status::Success } else { Status::Failure },
        summary: parts.join(", "),
        stranded: errors.iter().filter_map(|error| Some(error.stranded.as_ref()?.object)).collect(),
        unrecorded,
    }
}

/// An error without the holder's particulars, which would fill a line.
fn describe(error: &lock::LockError) -> String {
    let text = error.to_string();
    let gist = text.split(" (").next().unwrap_or_default();
    if error.stranded.is_some() && *error.kind != LockErrorKind::Retained {
        format!("{gist}; its lock may be left")
    } else {
        gist.to_owned()
    }
}
