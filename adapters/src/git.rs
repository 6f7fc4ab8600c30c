//! Git: gix reads and writes local objects, and the `git` program does what only it can.

pub mod detour;
pub mod history;
mod identity;
pub mod local;
pub(crate) mod login;
pub mod mailbox;
pub mod next_commit;
mod objects;
pub mod program;
pub mod push;
pub mod refs;
pub mod rehearsal;
pub mod remote;
mod shared_push;
pub(crate) mod staging;
pub(crate) mod status;
pub(crate) mod store;
pub(crate) mod tagging;
mod wire;
