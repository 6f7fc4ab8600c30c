//! Permission to publish, and how far the publication that it was given for has got.

use std::cell::Cell;
use std::rc::Rc;

/// Permission to start one publication.
#[must_use]
pub(crate) struct Authorization(PublishProgress);

/// How many publications into one repository may be running on other machines. Clones share it.
pub(super) type Publishers = Rc<Cell<usize>>;

/// What is known of the commands that an [`Authorization`] allows. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct PublishProgress(Rc<Cell<Commands>>);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Commands {
    /// None has started, and none will unless the authorization is spent.
    #[default]
    Unstarted,
    /// They may be running.
    Running,
    Ended,
}

impl PublishProgress {
    pub(crate) fn commands(&self) -> Commands {
        self.0.get()
    }
}

impl Authorization {
    pub(super) fn new() -> Self {
        Self(PublishProgress::default())
    }

    pub(crate) fn progress(&self) -> PublishProgress {
        self.0.clone()
    }

    /// Spends it on `commands` of this machine.
    pub(crate) async fn spend<T>(self, commands: impl Future<Output = T>) -> T {
        self.0.0.set(Commands::Running);
        let result = commands.await;
        self.0.0.set(Commands::Ended);
        result
    }
}

/// A publication on another machine. Until that is known to have stopped, the lock of its repository
/// is not returned, so a run that loses track of it in any way keeps that lock.
#[must_use]
pub(crate) struct Publisher {
    progress: PublishProgress,
    publishers: Publishers,
}

impl Publisher {
    pub(super) fn new(Authorization(progress): Authorization, publishers: Publishers) -> Self {
        progress.0.set(Commands::Running);
        publishers.update(|publishers| publishers + 1);
        Self { progress, publishers }
    }

    pub(crate) fn has_stopped(self, had_started: bool) {
        self.progress.0.set(if had_started { Commands::Ended } else { Commands::Unstarted });
        self.publishers.update(|publishers| publishers - 1);
    }
}
