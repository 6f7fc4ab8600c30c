//! What the simulated processes run: the release and the operator's commands, as they ship.

use std::rc::Rc;

use dispat_core::context::{Bounds, Context};
use dispat_core::environment::Environment;
use dispat_core::event::{Event, Place};
use dispat_core::history::History;
use dispat_core::lock::{self, Broken, Owner};
use dispat_core::mask::Mask;
use dispat_core::name::RunId;
use dispat_core::outcome::{Record, Status as PackageStatus};
use dispat_core::plan::plan;
use dispat_core::ports::{Clock, RemoteRefs, Shell};
use dispat_core::refusal::Refusal;
use dispat_core::release::{Demands, Release, Report};
use dispat_core::remote::Remote;
use dispat_core::selection::Selection;
use dispat_core::workspace::Workspace;
use futures::FutureExt;

use crate::call::{Exit, Output, Status};
use crate::executor::Program;
use crate::flaw::{Flaw, Flawed};
use crate::mark::Mark;
use crate::ports::Ports;
use crate::setup::{Pid, Role, Setup};

/// All that an execution depends on besides the scheduler's choices.
#[derive(Debug, Clone)]
pub struct Case {
    /// What `replay` calls it.
    pub(crate) name: String,
    pub(crate) setup: Setup,
    /// The bug that is planted in the ports of every release.
    pub(crate) flaw: Option<Flaw>,
}

impl Case {
    pub(crate) fn program(&self) -> Program {
        let shared = Rc::new((self.clone(), self.setup.project.workspace()));
        Rc::new(move |pid, ports| {
            let shared = Rc::clone(&shared);
            async move { shared.0.run(&shared.1, pid, ports).await }.boxed_local()
        })
    }

    async fn run(&self, workspace: &Workspace, pid: Pid, ports: Ports) -> Exit {
        let owner = Owner {
            run: RunId::new(self.setup.name(pid)),
            host: self.setup.host(pid),
            pid: u32::try_from(pid.0 + 1).unwrap_or_default(),
        };
        match (self.setup.role(pid), self.flaw) {
            (Role::Operator, _) => clear_lock(workspace, &ports).await,
            (_, None) => {
                Box::pin(release(workspace, &owner, &ports, &ports, ports.load_history())).await
            }
            (_, Some(flaw)) => {
                let flawed = Flawed::new(ports.clone(), flaw);
                Box::pin(release(workspace, &owner, &ports, &flawed, flawed.load_history())).await
            }
        }
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.name, self.setup)
    }
}

/// `dispat release`.
async fn release(
    workspace: &Workspace,
    owner: &Owner,
    process: &Ports,
    ports: &(impl Shell + Clock + RemoteRefs),
    history: impl Future<Output = Result<History, String>>,
) -> Exit {
    let events = |_: Place<'_>, event: Event<'_>| {
        if let Some(mark) = Mark::of(event) {
            process.emit(Output::Mark(mark));
        }
    };
    let context = Context {
        shell: ports,
        clock: ports,
        events: &events,
        interrupt: &process.interrupt,
        environment: &Environment::default(),
        mask: &Mask::default(),
        processors: 1,
        bounds: Bounds::default(),
    };
    let release = Release {
        context,
        workspace,
        remotes: &[ports],
        owner,
        selection: &Selection::default(),
        demands: Demands::default(),
    };
    exit(&release.run(async || Ok(plan(workspace, &history.await?))).await)
}

/// `dispat lock status`, and then `dispat lock break` with the id that it shows.
async fn clear_lock(workspace: &Workspace, ports: &Ports) -> Exit {
    let name = &workspace.repositories[0].commit.remote;
    let remote = Remote { name, refs: ports, clock: ports, timeout: workspace.run.lock_timeout };
    let cleared = async {
        match lock::inspect(&remote).await? {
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
    parts.extend(faults.iter().map(|fault| format!("E336 ({})", describe(fault))));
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
    if fault.stranded.is_some() { format!("{gist}; its lock may be left") } else { gist.to_owned() }
}
