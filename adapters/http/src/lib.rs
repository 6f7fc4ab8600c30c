//! A state store over HTTP: the [`LockServer`], and [`HttpRefs`], its client.

mod client;
mod protocol;
mod server;

pub use client::{HttpRefs, SetupError};
pub use server::LockServer;
