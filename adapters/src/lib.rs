//! The ports of dispat on real things: git, buckets, processes, files and the clock.

pub mod atomic_file;
pub mod bucket;
pub mod clock;
pub mod config_files;
mod files;
pub mod folder;
pub mod git;
pub mod http;
pub mod local_lock;
mod owned_folder;
pub mod parcels;
pub mod platform;
mod secrets;
pub mod shell;
pub mod threads;

pub use git::store::{ObjectStore, Private, StateError, StateFolder, lacks_history};
