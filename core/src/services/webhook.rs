//! What webhooks are told, and the requests that tell them. Sending is an adapter's job.
//!
//! A [`Herald`] reads the events of a release and makes a [`Notice`] of each that the outside world
//! cares about. An [`Endpoint`] turns a notice into a request.

mod endpoint;
mod herald;
mod notice;
#[cfg(test)]
mod tests;

pub use endpoint::Endpoint;
pub use herald::Herald;

pub use notice::{Notice, Sender};
