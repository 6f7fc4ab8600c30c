//! [`RemoteRefs`] in a bucket. The key of a ref is its name.
//!
//! No tombstone is ever removed. A resumed run takes its lease again under the same name, and a removal,
//! which has no condition, could free that.

use std::collections::BTreeSet;

use async_trait::async_trait;
use dispat_core::base::{RefName, is_valid_ref_name};
use dispat_core::ports::{
    Entry, Listed, MAX_DOCUMENT_BYTES, RemoteError, RemoteRefs, Swap, WriteOutcome,
};
use futures::{StreamExt, TryStreamExt, stream};

use super::Bucket;
use super::cells::{Cells, Change, failed};

/// What each object starts with, so that an empty document is not taken for a deleted ref.
const HEADER: &str = "#dispat\n";

const PARALLEL_READS: usize = 16;

/// A state store in a bucket.
pub struct BucketRefs(Cells);

impl BucketRefs {
    /// The refs in `bucket`. Nothing is sent yet.
    pub fn new(bucket: impl Bucket + 'static) -> Self {
        Self(Cells::new(Box::new(bucket), HEADER.len() + MAX_DOCUMENT_BYTES))
    }

    async fn change(
        &self,
        Swap { name, expected, new }: &Swap,
    ) -> Result<WriteOutcome, RemoteError> {
        let change = Change {
            key: key_of(name)?,
            expected: *expected,
            new: new.as_ref().map(|new| [HEADER, &new.document].concat().into_bytes()),
            revision_of: &|bytes| entry_of(name, bytes).revision,
        };
        self.0.swap(change).await
    }

    async fn read_named(&self, name: RefName) -> Result<Option<(RefName, Entry)>, RemoteError> {
        Ok(self.read(&name).await?.map(|entry| (name, entry)))
    }
}

#[async_trait]
impl RemoteRefs for BucketRefs {
    async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError> {
        Entry::staged(name, document)
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        Ok(self.0.read(key_of(name)?).await?.map(|bytes| entry_of(name, &bytes)))
    }

    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        let listed = |(name, Entry { revision, .. })| Listed { name, revision, target: revision };
        Ok(self.read_all(prefixes).await?.into_iter().map(listed).collect())
    }

    async fn read_all(&self, prefixes: &[&str]) -> Result<Vec<(RefName, Entry)>, RemoteError> {
        let mut names = BTreeSet::new();
        for prefix in prefixes {
            let live = self.0.client.list(prefix).await?.into_iter().filter(|it| it.size > 0);
            names.extend(live.map(|object| RefName::new(object.key)));
        }
        names.retain(|name| key_of(name).is_ok());
        let reads = stream::iter(names).map(|name| self.read_named(name)).buffered(PARALLEL_READS);
        Ok(reads.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }

    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        let mut outcomes = Vec::new();
        for swap in swaps {
            outcomes.push(self.change(swap).await.unwrap_or_else(failed));
        }
        outcomes
    }
}

/// A name that git would take has no `..`, so it cannot lead out of the prefix.
fn key_of(name: &RefName) -> Result<&str, RemoteError> {
    if name.as_str().starts_with("refs/") && is_valid_ref_name(name.as_str()) {
        return Ok(name.as_str());
    }
    Err(RemoteError::Unusable(format!("{name:?} is not the name of a ref; choose another")))
}

fn entry_of(name: &RefName, bytes: &[u8]) -> Entry {
    let text = String::from_utf8_lossy(bytes);
    Entry::hashed(name, text.strip_prefix(HEADER).unwrap_or(&text))
}
