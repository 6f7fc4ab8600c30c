//! What a worker reports about its mailbox.

use crate::base::{BranchName, ObjectId};
use crate::protocols::mail::{Header, Rejected, Report};

/// One thing that happened to a worker.
#[derive(Debug, Clone, Copy)]
pub enum WorkerEvent<'a> {
    /// The mailbox could not be read, for this reason. Serving goes on.
    Unreachable(&'a str),
    /// It can be read again.
    Reachable,
    /// The cache could not be put in order, for this reason.
    Untended(&'a str),
    /// The message in this commit is not believed.
    Rejected(&'a BranchName, ObjectId, Rejected),
    /// An attempt is this node's, by this commit.
    Claimed(&'a Header, ObjectId),
    /// An attempt has ended, and this commit says so.
    Finished(&'a Header, ObjectId, &'a Report),
    /// An attempt was withdrawn and has stopped, and this commit says so.
    Acknowledged(&'a Header, ObjectId),
    /// An attempt has ended as reported, and the mailbox does not know, for this reason.
    Unreported(&'a Header, &'a Report, &'a str),
    /// It has been asked to stop, and first finishes these many tasks.
    Draining(usize),
}
