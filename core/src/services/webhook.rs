//! What webhooks are told, and the requests that tell them. Sending is an adapter's job.
//!
//! A [`WebhookNotifier`] reads the events of a release and makes a [`WebhookEvent`] of each that the outside world
//! cares about. An [`Endpoint`] turns a notice into a request.

mod endpoint;
mod event;
mod notifier;
#[cfg(test)]
mod tests;

pub use endpoint::Endpoint;
pub use notifier::WebhookNotifier;

pub use event::{Sender, WebhookEvent};
