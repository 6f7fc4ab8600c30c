//! Telling webhooks what a release does.
//!
//! A [`WebhookNotifier`] reads the events of a release, and makes a [`WebhookEvent`] of each that the
//! outside world cares about. Those go into the [`Outbox`] of a [`Dispatcher`], which delivers them.

mod delivery;
mod endpoint;
mod event;
mod notifier;
#[cfg(test)]
mod tests;

pub use delivery::{DeliveryEvent, Dispatcher, Outbox};
pub use event::{Sender, WebhookEvent};
pub use notifier::WebhookNotifier;
