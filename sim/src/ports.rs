//! The ports of a simulated process. Each call becomes a request, and parks until the world answers.

mod absent;
mod changes;
mod link;
mod member;
mod private;
mod proposals;
mod shell;
mod submodules;
mod transfers;

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use dispat_core::base::{RefName, RepoPath};
use dispat_core::model::history::{History, HistoryView};
use dispat_core::model::workspace::{Baseline, RepositoryId, Workspace};
use dispat_core::ports::{
    Clock, Entry, Listed, MAX_DOCUMENT_BYTES, RemoteError, RemoteRefs, ShellError, Swap, Timestamp,
    WriteOutcome,
};
#[cfg(test)]
pub(crate) use link::Forge;
pub(crate) use link::Ports;
pub(crate) use member::MemberRemote;
pub(crate) use private::PrivateRefs;
pub(crate) use transfers::entries;

use crate::call::{Reply, Request, Step};
use crate::shared::object_id;

type Result<T, E = ShellError> = std::result::Result<T, E>;

/// A sleep of this length never ends. That is how a long TTL keeps heartbeats out of a search.
const HORIZON: Duration = Duration::from_hours(4);

/// Awaits a request, and gives the reply that fits `$pattern` or the reason why it failed.
macro_rules! ask {
    ($ports:expr, $request:expr, $pattern:pat => $value:expr) => {
        match $ports.call($request).await {
            $pattern => Ok($value),
            Reply::Failed(why) => Err(why.to_owned()),
            other => unreachable!("the world answered with {other:?}"),
        }
    };
}

/// The same for a step on the process's own machine.
macro_rules! step {
    ($ports:expr, $step:expr, $pattern:pat => $value:expr) => {
        ask!($ports, Request::Step($step), $pattern => $value).map_err(ShellError::Git)
    };
}

use {ask, step};

/// Where `dir` lies among the files of a process.
fn folder(dir: &Path) -> RepoPath {
    RepoPath::new(dir.strip_prefix("/repo").unwrap_or(dir).to_string_lossy().trim_end_matches('/'))
}

impl Ports {
    /// The commits and tags of this process's clone, once for each repository of `workspace`.
    pub(crate) async fn load_history(
        &self,
        workspace: &Workspace,
        view: &HistoryView,
    ) -> Result<History> {
        let clone = step!(self, Step::LoadHistory, Reply::History(clone) => clone)?;
        let Some(fleet) = &workspace.fleet else {
            return Ok(clone.history(RepositoryId::default(), view));
        };
        let members = workspace.repositories().map(|(id, _)| clone.history(id, view));
        let resolve = |Baseline { consumer, tag, repository, revision }: Baseline<String>| {
            Baseline { consumer, tag, repository, revision: revision.parse().ok() }
        };
        let baselines = fleet.baselines.iter().cloned().map(resolve);
        Ok(History::of_fleet(members.collect(), baselines.collect()))
    }
}

#[async_trait]
impl Clock for Ports {
    fn now(&self) -> Timestamp {
        self.time().of_day()
    }

    fn elapsed(&self) -> Duration {
        self.time().elapsed
    }

    async fn sleep(&self, duration: Duration) {
        if duration >= HORIZON {
            return std::future::pending().await;
        }
        self.call(Request::Sleep(duration)).await;
    }

    async fn pause(&self, _: Duration) {
        self.call(Request::Pause).await;
    }
}

#[async_trait]
impl RemoteRefs for Ports {
    async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError> {
        if document.len() > MAX_DOCUMENT_BYTES {
            return Err(RemoteError::Unusable(format!("the document for {name} is too large")));
        }
        let entry = Entry { revision: object_id(&(name, document)), document: document.into() };
        ask!(self, Request::Step(Step::Probe), Reply::Done => entry).map_err(RemoteError::Unusable)
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        ask!(self, Request::Read(name.clone()), Reply::Entry(entry) => entry)
            .map_err(RemoteError::Unreachable)
    }

    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        let prefixes = prefixes.iter().copied().map(String::from).collect();
        ask!(self, Request::List(prefixes), Reply::Listing(listed) => listed)
            .map_err(RemoteError::Unreachable)
    }

    async fn read_all(&self, prefixes: &[&str]) -> Result<Vec<(RefName, Entry)>, RemoteError> {
        let prefixes = prefixes.iter().copied().map(String::from).collect();
        ask!(self, Request::ReadAll(prefixes), Reply::Documents(all) => all)
            .map_err(RemoteError::Unreachable)
    }

    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        ask!(self, Request::Swap(swaps.to_vec()), Reply::Swapped(outcomes) => outcomes)
            .unwrap_or_else(|why| {
                vec![WriteOutcome::Unknown(RemoteError::Unreachable(why)); swaps.len()]
            })
    }
}
