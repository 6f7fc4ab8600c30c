//! Signing messages.

use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

use crate::base::{Digest, ObjectId};
use crate::ports::Envelope;

/// The key that two nodes share. Whoever holds it can speak as either.
#[derive(Debug, Clone)]
pub struct Secret(SecretString);

impl Secret {
    /// Takes `text` for a key.
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    /// The signature of the message `name`, in hex.
    pub(super) fn sign(&self, name: &str, body: &[u8]) -> String {
        Digest::from(<[u8; 32]>::from(self.mac(name, body).finalize().into_bytes())).to_string()
    }

    /// Whether `envelope` has the signature of its message. The comparison takes constant time.
    pub(super) fn has_signed(&self, Envelope { name, body, signature, .. }: &Envelope) -> bool {
        let offered =
            str::from_utf8(signature).ok().and_then(|hex| hex.trim_end().parse::<ObjectId>().ok());
        offered.is_some_and(|offered| self.mac(name, body).verify_slice(offered.as_bytes()).is_ok())
    }

    /// The name is signed too, so that one kind of message cannot be passed off as another.
    fn mac(&self, name: &str, body: &[u8]) -> Hmac<Sha256> {
        let mac = Hmac::new_from_slice(self.0.expose_secret().as_bytes())
            .expect("a key may have any length");
        mac.chain_update(name).chain_update([0]).chain_update(body)
    }
}
