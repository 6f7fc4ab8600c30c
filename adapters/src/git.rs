//! Git: gix reads and writes local objects, and the `git` program does what only it can.

pub(crate) mod descendants;
pub mod history;
pub mod local;
pub mod mailbox;
pub mod program;
pub mod push;
pub mod refs;
pub mod remote;
pub(crate) mod staging;
pub(crate) mod store;
mod wire;
