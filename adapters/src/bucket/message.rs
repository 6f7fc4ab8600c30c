//! A message as bytes: one line of JSON, then the signature, then the body. Their SHA-256 names it.

use dispat_core::base::ObjectId;
use dispat_core::ports::{Envelope, MAX_SIGNATURE_BYTES, is_message_name};
use serde::{Deserialize, Serialize};

/// The size of the largest, which is eight times the default of `transfer.maxManifestBytes`.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Head {
    name: String,
    parent: Option<ObjectId>,
    outputs: Option<ObjectId>,
    signature_bytes: usize,
}

impl Head {
    fn is_sound(&self) -> bool {
        is_message_name(&self.name) && self.signature_bytes <= MAX_SIGNATURE_BYTES
    }
}

/// The bytes of `envelope`, unless it could not be read back.
pub(super) fn encode(envelope: &Envelope) -> Option<Vec<u8>> {
    let Envelope { parent, name, body, signature, outputs } = envelope;
    let name = name.to_string();
    let head = Head { name, parent: *parent, outputs: *outputs, signature_bytes: signature.len() };
    let bytes = [&serde_json::to_vec(&head).ok()?[..], b"\n", signature, body].concat();
    (head.is_sound() && bytes.len() <= MAX_MESSAGE_BYTES).then_some(bytes)
}

/// The message in `bytes`, which anybody may have written.
pub(super) fn decode(bytes: &[u8]) -> Option<Envelope> {
    let (line, rest) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n')? + 1);
    let head = serde_json::from_slice(line).ok().filter(Head::is_sound)?;
    let (signature, body) = rest.split_at_checked(head.signature_bytes)?;
    let Head { name, parent, outputs, .. } = head;
    Some(Envelope {
        parent,
        name: name.into(),
        body: body.into(),
        signature: signature.into(),
        outputs,
    })
}
