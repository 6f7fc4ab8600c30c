//! The way to the workers: the links that a command states, and the adapters behind them.

use std::path::Path;

use dispat_adapters::git::remote::Remote;
use dispat_adapters::{ObjectStore, platform};
use dispat_core::base::{Code, NodeName, RemoteName, RunId};
use dispat_core::model::workspace::{Execution, check_push_url};
use dispat_core::ports::Mailbox;
use dispat_core::protocols::mail::Machine;
use dispat_core::services::pool::{self, Purpose, Workers};

use crate::failure::{Failure, Result};
use crate::machine::node_name;
use crate::process::Process;
use crate::registry::is_git_mailbox;
use crate::report;
use crate::session::Session;

/// An orchestrator's store and mailboxes. Dropping it removes the store.
pub(crate) struct Links<'a> {
    settings: &'a Execution,
    name: NodeName,
    machine: Machine,
    store: ObjectStore,
    /// Each once, with its endpoint.
    mailboxes: Vec<(String, Box<dyn Mailbox>)>,
    routes: Vec<usize>,
}

impl<'a> Links<'a> {
    /// The links of `session`, if it has any. No mailbox is asked anything.
    pub(crate) fn open(session: &'a Session, purpose: Purpose) -> Result<Option<Self>> {
        let workspace = &session.workspace;
        pool::check(workspace, &session.process.environment, purpose)
            .map_err(|error| report::refusal::failure(&error.into()))?;
        let Some(settings) = workspace.run.execution.as_ref().filter(|it| !it.workers.is_empty())
        else {
            return Ok(None);
        };
        let entry = workspace.entry();
        let (mut endpoints, mut routes) = (Vec::new(), Vec::new());
        for link in &settings.workers {
            let endpoint = match &link.endpoint {
                Some(endpoint) => endpoint.clone(),
                None => push_url(&entry.root, &entry.commit.remote)?,
            };
            let known = endpoints.iter().position(|known| *known == endpoint);
            routes.push(known.unwrap_or(endpoints.len()));
            endpoints.extend(known.is_none().then_some(endpoint));
        }
        let store = ObjectStore::temporary(&entry.root)
            .map_err(|error| Failure::new("cannot start", error))?;
        store.set_up(session.process.private(), &entry.commit);
        for other in workspace.repositories.iter().filter(|other| other.root != entry.root) {
            store.borrow_from(&other.root).map_err(pool_failure)?;
        }
        let mut mailboxes = Vec::new();
        for endpoint in endpoints {
            let mailbox = open_mailbox(&session.process, &endpoint, &store)?;
            mailboxes.push((endpoint, mailbox));
        }
        let name = node_name(settings);
        Ok(Some(Self { settings, name, machine: this_machine(), store, mailboxes, routes }))
    }

    pub(crate) fn mailboxes(&self) -> Vec<&dyn Mailbox> {
        self.mailboxes.iter().map(|(_, mailbox)| &**mailbox).collect()
    }

    /// The mailboxes whose writes are not kept apart by git, with their endpoints.
    pub(crate) fn beyond_git(&self) -> impl Iterator<Item = (&str, &dyn Mailbox)> {
        let all = self.mailboxes.iter().map(|(endpoint, mailbox)| (endpoint.as_str(), &**mailbox));
        all.filter(|(endpoint, _)| !is_git_mailbox(endpoint))
    }

    /// What the core is handed. `mailboxes` are [these](Self::mailboxes).
    pub(crate) fn workers(
        &'a self,
        run: &'a RunId,
        mailboxes: &'a [&'a dyn Mailbox],
    ) -> Workers<'a> {
        let Self { settings, name, machine, store, routes, .. } = self;
        Workers { settings, run, name, machine, mailboxes, routes, outputs: store, sources: store }
    }
}

pub(crate) fn open_mailbox(
    process: &Process,
    endpoint: &str,
    store: &ObjectStore,
) -> Result<Box<dyn Mailbox>> {
    process.registry.open_mailbox(endpoint, &process.environment, store).map_err(pool_failure)
}

/// The mailbox of a node that states no endpoint.
pub(crate) fn push_url(root: &Path, remote: &RemoteName) -> Result<String> {
    let url = Remote::resolve(root, remote)
        .map_err(|error| pool_failure(error).hint("state the mailbox as an endpoint"))?;
    check_push_url(remote, url.url()).map_err(pool_failure)?;
    Ok(url.url().to_owned())
}

pub(crate) fn this_machine() -> Machine {
    Machine { platform: platform::host_platform(), dispat: env!("CARGO_PKG_VERSION").into() }
}

/// No distributed run can be executed like this.
pub(crate) fn pool_failure(cause: impl std::fmt::Display) -> Failure {
    Failure::new("invalid execution configuration", cause).code(Code::E225)
}
