//! The workers of a run, and the ports that reach them.

use crate::base::{Environment, NodeName, RunId};
use crate::model::workspace::{Execution, WorkerLink};
use crate::ports::{Mailbox, Outputs, Sources};
use crate::protocols::mail::{Machine, Secret};
use crate::runtime::refusal::PoolConfigError;

/// What a run needs in order to use its workers.
#[derive(Clone, Copy)]
pub struct Workers<'a> {
    /// The workspace's `execution`, which lists them.
    pub settings: &'a Execution,
    /// The run that hands out the work.
    pub run: &'a RunId,
    /// The name of this node.
    pub name: &'a NodeName,
    /// The platform of this node.
    pub machine: &'a Machine,
    /// Each mailbox once, so that one listing serves all the workers that read it.
    pub mailboxes: &'a [&'a dyn Mailbox],
    /// For each worker, the position of its mailbox.
    pub routes: &'a [usize],
    /// This node's object store.
    pub outputs: &'a dyn Outputs,
    /// Puts snapshots of the checkout into that store.
    pub sources: &'a dyn Sources,
}

/// A position in `execution.workers`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WorkerId(pub(super) usize);

/// The key that signs the messages to and from one worker.
pub(super) fn secret(
    settings: &Execution,
    link: &WorkerLink,
    environment: &Environment,
) -> Result<Secret, PoolConfigError> {
    let configured = link.secret_env.as_deref().or(settings.secret_env.as_deref());
    let variable = configured.unwrap_or("execution.secretEnv");
    let secret = environment.non_empty(variable).map(Secret::new);
    secret.ok_or_else(|| PoolConfigError::NoSecret(variable.into()))
}
