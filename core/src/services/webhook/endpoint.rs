//! A webhook with its variables filled in, and the requests that go to it.

use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

use super::WebhookEvent;
use crate::base::{Digest, Environment, expand, glob};
use crate::model::workspace::Webhook;
use crate::ports::{BodyPart, HttpRequest};

const DEFAULT_HEADERS: [(&str, &str); 2] =
    [("Content-Type", "application/json"), ("User-Agent", "dispat")];

const EVENT: &str = "X-Dispat-Event";
const DELIVERY: &str = "X-Dispat-Delivery";
const SIGNATURE: &str = "X-Dispat-Signature";

/// The headers that a configuration cannot set, because a receiver relies on them.
const FIXED_HEADERS: [&str; 5] =
    [EVENT, DELIVERY, SIGNATURE, "Content-Length", "Transfer-Encoding"];

/// A webhook that is in use, with its headers expanded and its key at hand.
pub(super) struct Endpoint {
    hook: Webhook,
    headers: Vec<(String, String)>,
    key: Option<SecretString>,
}

impl Endpoint {
    /// The endpoint of `hook`, unless its condition fails in `environment`.
    pub(super) fn new(hook: &Webhook, environment: &Environment) -> Option<Self> {
        if hook.condition.as_ref().is_some_and(|condition| !condition.holds(environment)) {
            return None;
        }
        let is_stated =
            |name: &str| hook.headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name));
        let defaults = (DEFAULT_HEADERS.into_iter().filter(|(name, _)| !is_stated(name)))
            .map(|(name, value)| (name.to_owned(), value.to_owned()));
        let stated = (hook.headers.iter())
            .filter(|(name, _)| !FIXED_HEADERS.iter().any(|fixed| fixed.eq_ignore_ascii_case(name)))
            .map(|(name, value)| {
                (name.clone(), expand(value, |name| environment.get(name)).trim().to_owned())
            });
        let key = hook.secret_env.as_ref().and_then(|name| environment.non_empty(name));
        let headers = defaults.chain(stated).collect();
        Some(Self { hook: hook.clone(), headers, key: key.map(SecretString::from) })
    }

    /// The variable that was to hold its key, if that is unset or empty.
    pub(super) fn missing_key(&self) -> Option<&str> {
        self.hook.secret_env.as_deref().filter(|_| self.key.is_none())
    }

    /// Whether it subscribes to `event`.
    pub(super) fn subscribes_to(&self, event: &WebhookEvent) -> bool {
        let patterns = &self.hook.events;
        patterns.is_empty() || patterns.iter().any(|pattern| glob::matches(pattern, &event.name))
    }

    /// The request of one delivery, whose id is `delivery` however often it is tried.
    pub(super) fn request(&self, event: &WebhookEvent, delivery: &str) -> HttpRequest {
        let body = event.body(self.hook.format.as_deref());
        let signature = self.key.as_ref().map(|key| (SIGNATURE, sign(key, &body)));
        let own = [(EVENT, event.name.clone()), (DELIVERY, delivery.to_owned())];
        let own = own.into_iter().chain(signature).map(|(name, value)| (name.to_owned(), value));
        HttpRequest {
            method: self.hook.method,
            url: self.hook.url.clone(),
            headers: self.headers.iter().cloned().chain(own).collect(),
            body: vec![BodyPart::Text(body)],
        }
    }
}

fn sign(key: &SecretString, body: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key.expose_secret().as_bytes())
        .expect("a key may have any length");
    let hash = <[u8; 32]>::from(mac.chain_update(body).finalize().into_bytes());
    format!("sha256={}", Digest::from(hash))
}
