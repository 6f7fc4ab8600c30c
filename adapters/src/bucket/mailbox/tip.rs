//! What the object of a branch holds: one line of JSON, and then the branch's latest messages.
//!
//! A message in the folder costs a write, a read and a removal. Most exchanges fit here whole.

use dispat_core::base::{BranchName, Digest, ObjectId};
use serde::{Deserialize, Serialize};

/// The most messages that the object holds, and their size together.
pub(super) const MAX_INLINE_MESSAGES: usize = 8;
pub(super) const MAX_INLINE_BYTES: usize = 96 << 10;

pub(super) const MAX_TIP_BYTES: usize = MAX_INLINE_BYTES + 4096;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum StoredTip {
    Message {
        digest: ObjectId,
        /// The size of each message that follows the line, from the last backwards.
        inline: Vec<usize>,
    },
    State {
        digest: ObjectId,
        /// The branch whose folder has it. That is another if it was first sent as a base.
        folder: BranchName,
    },
}

impl StoredTip {
    /// The object of a branch that ends in the message `digest`, with its `latest` messages.
    pub(super) fn of_messages(digest: ObjectId, latest: &[&[u8]]) -> Vec<u8> {
        let inline = latest.iter().map(|message| message.len()).collect();
        [Self::Message { digest, inline }.line(), latest.concat()].concat()
    }

    pub(super) fn line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).unwrap_or_default();
        line.push(b'\n');
        line
    }

    /// The tip in `bytes`, and the messages behind it.
    pub(super) fn parse(bytes: &[u8]) -> Option<(Self, Vec<&[u8]>)> {
        let (line, mut rest) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n')? + 1);
        let (tip, mut messages) = (serde_json::from_slice(line).ok()?, Vec::new());
        if let Self::Message { inline, .. } = &tip {
            for &size in inline.iter().take(MAX_INLINE_MESSAGES) {
                let message;
                (message, rest) = rest.split_at_checked(size)?;
                messages.push(message);
            }
        }
        Some((tip, messages))
    }

    /// Where a branch is whose object holds `bytes`. What is no tip stands for itself.
    pub(super) fn digest_in(bytes: &[u8]) -> ObjectId {
        match Self::parse(bytes) {
            Some((Self::Message { digest, .. } | Self::State { digest, .. }, _)) => digest,
            None => Digest::of(bytes).into(),
        }
    }
}
