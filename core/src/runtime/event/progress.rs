//! How far a task has come. These events are for those who watch a run; the log has no line for them.

use crate::base::NodeName;
use crate::model::outputs::OutputIndex;

/// One turn in the course of a task. Each lasts until the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskProgress<'a> {
    /// It has its slot, and works on this machine.
    Working,
    /// It waits for a node that has room.
    Queued,
    /// Its source is on the way to this worker, with this much of other tasks' outputs.
    Sending(&'a NodeName, Load),
    /// It is in the mailbox of this worker.
    Offered(&'a NodeName),
    /// This worker has claimed it.
    Claimed(&'a NodeName),
    /// This worker is sending its outputs back.
    Returning(&'a NodeName),
    /// Its outputs are being checked and put in place.
    Installing(Load),
    /// It is over, however it went.
    Ended,
}

/// An amount of outputs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Load {
    /// The files and links.
    pub files: usize,
    /// Their size.
    pub bytes: u64,
}

impl<'m> FromIterator<&'m OutputIndex> for Load {
    fn from_iter<I: IntoIterator<Item = &'m OutputIndex>>(sets: I) -> Self {
        sets.into_iter().fold(Self::default(), |load, set| Self {
            files: load.files.saturating_add(set.files),
            bytes: load.bytes.saturating_add(set.bytes),
        })
    }
}
