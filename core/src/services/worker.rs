//! `dispat worker`: a node that runs what its mailbox assigns to it, and starts nothing itself.
//!
//! - It acts only on a message that its secret has signed, for its name and on that branch, once.
//! - A slot is free again only when the commands that had it have ended.
//! - It publishes only on a `go` that a last read has found still standing.

mod attempt;
mod checkout;
mod connection;
mod downloads;
mod intake;
mod node;
mod scripts;
mod seen;
mod slots;
mod task;
mod undeclared;

use std::time::Duration;

use crate::base::{NodeName, RunId};
use crate::model::workspace::Execution;
use crate::ports::{Commands, Mailbox, Outputs, WorkerStateDir};
use crate::protocols::mail::{Machine, Secret};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, WorkerEvent};

/// The variable that marks a task's commands, with the value [`AUTHORITY`].
pub const AUTHORITY_VARIABLE: &str = "DISPAT_INTERNAL_EXECUTION_AUTHORITY";
/// What that variable is set to.
pub const AUTHORITY: &str = "worker";

/// The settings and the ports of one node.
#[derive(Clone, Copy)]
pub struct Worker<'a> {
    /// The machine that it runs on. Its interrupt asks it to finish what it has claimed, and end.
    pub context: Context<'a, dyn Commands>,
    /// Its `execution` object.
    pub settings: &'a Execution,
    /// The name that assignments are addressed to.
    pub name: &'a NodeName,
    /// What tells this process from any other of that name.
    pub instance: &'a RunId,
    /// The signing key that it shares with its orchestrators.
    pub secret: &'a Secret,
    /// Its platform, which it reports to a probe.
    pub machine: &'a Machine,
    /// The version of its git.
    pub git_version: &'a str,
    /// Where its work comes from.
    pub mailbox: &'a dyn Mailbox,
    /// Its object store.
    pub outputs: &'a dyn Outputs,
    /// Its state folder.
    pub state_dir: &'a dyn WorkerStateDir,
    /// How long it serves without work.
    pub idle_timeout: Option<Duration>,
}

/// Why a worker has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stopped {
    /// It was asked to.
    Signal,
    /// It had nothing to do.
    Idle,
}

impl Worker<'_> {
    fn emit(&self, event: WorkerEvent<'_>) {
        self.context.emit(Place::Run, Event::Worker(event));
    }
}
