//! What the simulated processes run: the release, the worker and the operator's commands, as they ship.

mod nodes;

use std::rc::Rc;
use std::sync::Mutex;

use dispat_core::context::{Bounds, Context};
use dispat_core::environment::Environment;
use dispat_core::event::{Event, Place};
use dispat_core::lock::{self, Broken, FaultKind, Owner};
use dispat_core::mail::Machine;
use dispat_core::mask::Mask;
use dispat_core::name::{NodeName, RunId, TagName};
use dispat_core::outcome::{Record, Status as PackageStatus};
use dispat_core::plan::plan;
use dispat_core::pool::Pool;
use dispat_core::ports::{Clock, Mailbox, RemoteRefs, Shell, Swap};
use dispat_core::refusal::Refusal;
use dispat_core::release::{Demands, Release, Report};
use dispat_core::remote::Remote;
use dispat_core::selection::Selection;
use dispat_core::workspace::Workspace;
use futures::FutureExt;

use crate::call::{Exit, Output, Status};
use crate::executor::Program;
use crate::flaw::{Flaw, Flawed};
use crate::mail::SECRET;
use crate::mark::Mark;
use crate::ports::Ports;
use crate::setup::{Pid, Role, Setup};

/// All that an execution depends on besides the scheduler's choices.
#[derive(Debug, Clone)]
pub struct Case {
    /// What `replay` calls it.
    pub(crate) name: String,
    pub(crate) setup: Setup,
    /// The bug that is planted in the ports of every release, or of every worker.
    pub(crate) flaw: Option<Flaw>,
}

impl Case {
    pub(crate) fn program(&self) -> Program {
        let alone = self.setup.project.workspace();
        let pooled = self.setup.pool.map(|pool| nodes::configure(&self.setup, pool, alone.clone()));
        let shared = Rc::new((self.clone(), alone, pooled));
        Rc::new(move |pid, ports| {
            let shared = Rc::clone(&shared);
            async move {
                let (case, alone, pooled) = &*shared;
                let pooled = pooled.as_ref().filter(|_| case.setup.role(pid) != Role::Rerun);
                case.run(pooled.unwrap_or(alone), pid, ports).await
            }
            .boxed_local()
        })
    }

    async fn run(&self, workspace: &Workspace, pid: Pid, ports: Ports) -> Exit {
        let role = self.setup.role(pid);
        if role == Role::Operator {
            return clear_lock(workspace, &ports).await;
        }
        let owner = Owner {
            run: RunId::new(self.setup.name(pid)),
            host: self.setup.host(pid),
            pid: u32::try_from(pid.0 + 1).unwrap_or_default(),
            is_distributed: workspace.run.execution.is_some(),
        };
        let flaw = self.flaw.filter(|flaw| flaw.is_of_workers() == (role == Role::Worker));
        let flawed = flaw.map(|flaw| Flawed::new(ports.clone(), flaw));
        let wrapped: &dyn Wrapped = flawed.as_ref().map_or(&ports, |flawed| flawed);
        let in_doubt = Mutex::new(Vec::new());
        let events = |place: Place<'_>, event: Event<'_>| {
            let Some(mark) = Mark::of(event) else { return };
            if let (Mark::PublicationUnknown, Place::Task { package, version, .. }) = (mark, place)
            {
                in_doubt
                    .lock()
                    .iter_mut()
                    .for_each(|tags| tags.push(TagName::new(format!("{package}@{version}"))));
            }
            ports.emit(Output::Mark(mark));
        };
        let context = Context {
            shell: wrapped,
            clock: wrapped,
            events: &events,
            interrupt: &ports.interrupt,
            environment: &workspace
                .run
                .execution
                .iter()
                .map(|_| (nodes::SECRET_ENV, SECRET))
                .collect::<Environment>(),
            mask: &Mask::default(),
            processors: 1,
            bounds: Bounds::default(),
        };
        let (name, machine) = (&NodeName::new(self.setup.name(pid)), &Machine::default());
        if role == Role::Worker {
            return Box::pin(nodes::serve(context, self.setup.capacity(), name, wrapped, &ports))
                .await;
        }
        let (mailboxes, routes): (&[&dyn Mailbox], _) = (&[wrapped], &[0; 3]);
        let pool = |settings| Pool {
            settings,
            run: &owner.run,
            name,
            machine,
            mailboxes,
            routes,
            outputs: &ports,
            sources: &ports,
        };
        let release = Release {
            context,
            workspace,
            remotes: &[wrapped],
            owner: &owner,
            selection: &Selection::default(),
            demands: Demands::default(),
            pool: workspace.run.execution.as_ref().map(pool),
        };
        let plan = async || {
            let history = match &flawed {
                Some(flawed) => flawed.load_history().await,
                None => ports.load_history().await,
            };
            Ok(plan(workspace, &history?))
        };
        let mut exit = exit(&Box::pin(release.run(plan)).await);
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

/// `dispat lock status`, and then `dispat lock break` with the id that it shows.
async fn clear_lock(workspace: &Workspace, ports: &Ports) -> Exit {
    let name = &workspace.repositories[0].commit.remote;
    let remote = Remote { name, refs: ports, clock: ports, timeout: workspace.run.lock_timeout };
    let cleared = async {
        match lock::inspect(&remote).await? {
            // That command refuses the lock of a run with workers. By now they have all stopped.
            Some(holder) if holder.distributed_run.is_some() => {
                RemoteRefs::swap(ports, &[Swap::delete(lock::lock_ref(), holder.object)]).await;
                Ok(Broken::Deleted(holder.into()))
            }
            Some(holder) => lock::break_lock(&remote, &holder.id()).await,
            None => Ok(Broken::AlreadyFree),
        }
    };
    let (status, summary) = match cleared.await {
        Ok(Broken::AlreadyFree) => (Status::Success, "no lock to clear".into()),
        Ok(Broken::Deleted(_)) => {
            ports.emit(Output::Mark(Mark::LockBroken));
            (Status::Success, "the lock is cleared".into())
        }
        Err(error) => (Status::Failure, error.to_string()),
    };
    Exit { status, summary, ..Exit::default() }
}

/// What `report` tells the user.
fn exit(report: &Report) -> Exit {
    let (mut parts, mut unrecorded, mut faults) = (Vec::new(), Vec::new(), Vec::new());
    match &report.result {
        Err(Refusal::Lock(fault)) => faults.push(fault),
        Err(refusal) => parts.push(refusal.to_string()),
        Ok(summary) if summary.packages.is_empty() => parts.push("nothing to release".into()),
        Ok(summary) => {
            let counts = PackageStatus::WORDS.into_iter().map(|word| (summary.count(word), word));
            parts.extend(
                counts
                    .filter(|(count, _)| *count > 0)
                    .map(|(count, word)| format!("{count} {word}")),
            );
            for critical in &summary.criticals {
                parts.push(format!("{} ({})", critical.record.code(), critical.error));
                match &critical.record {
                    Record::Tag(tag) | Record::MisplacedTag(tag) => unrecorded.push(tag.clone()),
                    Record::Push { tags, .. } => unrecorded.extend_from_slice(tags),
                    _ => {}
                }
            }
        }
    }
    faults.extend(&report.unreturned);
    parts.extend(faults.iter().map(|fault| {
        format!(
            "{} ({})",
            if *fault.kind == FaultKind::Retained { "E228" } else { "E336" },
            describe(fault)
        )
    }));
    Exit {
        status: if report.is_success() { Status::Success } else { Status::Failure },
        summary: parts.join(", "),
        stranded: faults.iter().filter_map(|fault| Some(fault.stranded.as_ref()?.object)).collect(),
        unrecorded,
    }
}

/// A fault without the holder's particulars, which would fill a line.
fn describe(fault: &lock::Fault) -> String {
    let text = fault.to_string();
    let gist = text.split(" (").next().unwrap_or_default();
    if fault.stranded.is_some() && *fault.kind != FaultKind::Retained {
        format!("{gist}; its lock may be left")
    } else {
        gist.to_owned()
    }
}
