//! Lets a test set up what no move of the world leads to.

use super::World;
use crate::git::{Origin, WorkTree};
use crate::setup::Pid;

impl World {
    /// Hands the remote and the clone of the live process `pid` to `change`.
    pub(crate) fn edit(&mut self, pid: Pid, change: impl FnOnce(&mut Origin, &mut WorkTree)) {
        let mut origin = self.origin.clone();
        change(origin.edit(), &mut self.process_mut(pid).disk.clone);
        self.origin = origin;
    }
}
