//! What a run is handed in place of asking the operating system.

use std::future::Future;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use futures::TryFutureExt;
use futures::future::{Either, select};

use crate::base::{Environment, Interrupt, Mask, Panic, RepoPath, catch_panic};
use crate::model::workspace::Repository;
use crate::ports::{Clock, Commands, Editing, Git, Http, Shell, ShellError, within};
use crate::runtime::event::{Event, Place, Sink, TaskProgress};

/// The machine that a run is on, and the ways in and out of it.
///
/// `S` is the part of the [`Shell`] that its holder may use. A service that only runs scripts takes a
/// `Context<dyn Commands>`, and one that needs no shell a `Context<()>`.
pub struct Context<'a, S: ?Sized + 'a = dyn Shell + 'a> {
    /// Commands, files and the local repositories.
    pub shell: &'a S,
    /// Time.
    pub clock: &'a dyn Clock,
    /// Where events go.
    pub events: &'a Sink<'a>,
    /// Raised to wind the run down.
    pub interrupt: &'a Interrupt,
    /// The variables of the process.
    pub environment: &'a Environment,
    /// The secrets known so far. The run adds those that it comes across.
    pub mask: &'a Mask,
    /// The environment files that the process has read, by their real paths.
    pub env_files: &'a [PathBuf],
    /// What a budget of 0 stands for.
    pub processors: usize,
    /// How long things may take.
    pub bounds: Bounds,
}

/// The deadlines of work on this machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bounds {
    /// How long a command has to end once asked to.
    pub grace: Duration,
    /// The bound on a step that runs the user's git hooks or signing program. It is generous,
    /// because a record that is cut short is worse than a slow one.
    pub step: Duration,
    /// How often a run looks in its store for a request to cancel it.
    pub cancel_poll: Duration,
}

impl Default for Bounds {
    fn default() -> Self {
        Self {
            grace: Duration::from_secs(5),
            step: Duration::from_mins(30),
            // With two seconds for the store to answer, a run stops within five.
            cancel_poll: Duration::from_secs(3),
        }
    }
}

/// The run was asked to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Interrupted;

impl<S: ?Sized> Clone for Context<'_, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: ?Sized> Copy for Context<'_, S> {}

impl<'a> Context<'a> {
    /// The same machine, for a holder that only runs commands.
    pub fn for_commands(self) -> Context<'a, dyn Commands> {
        self.with_shell(self.shell)
    }

    pub(crate) fn for_git(self) -> Context<'a, dyn Git> {
        self.with_shell(self.shell)
    }

    pub(crate) fn for_editing(self) -> Context<'a, dyn Editing> {
        self.with_shell(self.shell)
    }

    pub(crate) fn for_http(self) -> Context<'a, dyn Http> {
        self.with_shell(self.shell)
    }
}

impl<'a, S: ?Sized> Context<'a, S> {
    pub(crate) fn without_shell(self) -> Context<'a, ()> {
        self.with_shell(&())
    }

    pub(crate) fn with_shell<T: ?Sized>(self, shell: &'a T) -> Context<'a, T> {
        Context {
            shell,
            clock: self.clock,
            events: self.events,
            interrupt: self.interrupt,
            environment: self.environment,
            mask: self.mask,
            env_files: self.env_files,
            processors: self.processors,
            bounds: self.bounds,
        }
    }

    /// Reports `event`. A receiver that panics winds the run down, and does not derail it.
    pub(crate) fn emit(&self, place: Place<'_>, event: Event<'_>) {
        if catch_unwind(AssertUnwindSafe(|| (self.events)(place, event))).is_err() {
            self.interrupt.raise();
        }
    }

    pub(crate) fn progress(&self, place: Place<'_>, progress: TaskProgress<'_>) {
        self.emit(place, Event::Progress(progress));
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupt.is_raised()
    }

    pub(crate) fn is_env_file(&self, repository: &Repository, file: &RepoPath) -> bool {
        self.env_files.contains(&file.under(&repository.root))
    }

    /// The slots of a budget configured as `slots`.
    pub(crate) fn slots(&self, slots: usize) -> usize {
        if slots == 0 { self.processors } else { slots }
    }

    /// Runs `work`, or drops it at an interrupt. It is for work that changes nothing.
    pub(crate) async fn unless_interrupted<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, Interrupted> {
        match select(self.interrupt.raised(), pin!(work)).await {
            Either::Left(_) => Err(Interrupted),
            Either::Right((result, _)) => Ok(result),
        }
    }

    /// Runs `work`. If it panics, the rest of the run winds down as after an interrupt.
    pub(crate) fn catch_panic<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = Result<T, Panic>> {
        catch_panic(work).inspect_err(|panic| self.report_panic(panic))
    }

    /// Reports `panic`, and winds the run down.
    pub(crate) fn report_panic(&self, panic: &Panic) {
        self.interrupt.raise();
        self.emit(Place::Run, Event::Panicked(panic));
    }

    /// Runs a step on this machine, which then ends in a value whatever it does.
    pub(crate) async fn step<T>(
        &self,
        step: impl Future<Output = Result<T, ShellError>>,
    ) -> Result<T, ShellError> {
        match self.catch_panic(within(self.clock, self.bounds.step, step)).await {
            Ok(Some(result)) => result,
            Ok(None) => Err(ShellError::TimedOut(self.bounds.step)),
            Err(panic) => Err(ShellError::Panicked(Box::new(panic))),
        }
    }
}
