//! dispat's state store and mailbox in an S3 bucket, or in any store that speaks its protocol.
//!
//! This crate is only the [`Bucket`]. The rest is in [`dispat_adapters::bucket`].

mod connection;
mod errors;
mod settings;

use async_trait::async_trait;
use dispat_adapters::bucket::{Bucket, Condition, ListedObject, MAX_LISTED, Object, Put};
use dispat_core::base::Environment;
use dispat_core::ports::{RemoteError, Timestamp};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{Error, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};

use self::settings::Location;
pub use self::settings::SetupError;

/// The objects below one prefix of one bucket.
pub struct S3Bucket {
    store: AmazonS3,
    location: Location,
}

impl S3Bucket {
    /// The objects at `url`, which is `s3://bucket/prefix`. The `AWS_*` variables of `environment` say how
    /// to reach them. Nothing is sent yet.
    pub fn open(url: &str, environment: &Environment) -> Result<Self, SetupError> {
        let location = Location::parse(url)?;
        Ok(Self { store: settings::client(&location, environment)?, location })
    }

    fn path(&self, key: &str) -> Result<Path, RemoteError> {
        Path::parse(format!("{}{key}", self.location.prefix))
            .map_err(|error| RemoteError::Unusable(error.to_string()))
    }

    fn failure(&self, error: &Error) -> RemoteError {
        errors::explain(&self.location.bucket, error)
    }

    fn version(&self, object: &ObjectMeta) -> Result<String, RemoteError> {
        let bucket = &self.location.bucket;
        let lacking =
            || format!("the bucket {bucket} gives no ETag, so it has no conditional writes");
        object.e_tag.clone().ok_or_else(|| RemoteError::Unusable(lacking()))
    }
}

#[async_trait]
impl Bucket for S3Bucket {
    async fn get(&self, key: &str, limit: usize) -> Result<Option<Object>, RemoteError> {
        let found = match self.store.get(&self.path(key)?).await {
            Err(error) if errors::is_absent_key(&error) => return Ok(None),
            found => found.map_err(|error| self.failure(&error))?,
        };
        let version = self.version(&found.meta)?;
        let size = usize::try_from(found.meta.size).unwrap_or(limit).min(limit);
        let (mut bytes, mut chunks) = (Vec::with_capacity(size), found.into_stream());
        while bytes.len() < limit
            && let Some(chunk) = chunks.try_next().await.map_err(|error| self.failure(&error))?
        {
            bytes.extend_from_slice(&chunk[..chunk.len().min(limit - bytes.len())]);
        }
        Ok(Some(Object { bytes, version }))
    }

    async fn put(
        &self,
        key: &str,
        bytes: Vec<u8>,
        condition: Condition,
    ) -> Result<Put, RemoteError> {
        let mode = match condition {
            Condition::Always => PutMode::Overwrite,
            Condition::Absent => PutMode::Create,
            Condition::Version(tag) => {
                PutMode::Update(UpdateVersion { e_tag: Some(tag), version: None })
            }
        };
        match self.store.put_opts(&self.path(key)?, bytes.into(), mode.into()).await {
            Ok(_) => Ok(Put::Written),
            // These are 412, and the 409 of a write that has met another.
            Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => Ok(Put::Refused),
            Err(error) => Err(self.failure(&error)),
        }
    }

    async fn list(&self, prefix: &str) -> Result<Vec<ListedObject>, RemoteError> {
        let Location { bucket, prefix: own } = &self.location;
        let (prefix, mut listed, mut page_token) = (format!("{own}{prefix}"), Vec::new(), None);
        while listed.len() <= MAX_LISTED {
            let options = PaginatedListOptions { page_token, ..Default::default() };
            let page = self.store.list_paginated(Some(&prefix), options).await;
            let page = page.map_err(|error| self.failure(&error))?;
            for object in &page.result.objects {
                let Some(key) = object.location.as_ref().strip_prefix(own) else { continue };
                let modified = Timestamp::from_second(object.last_modified.timestamp());
                listed.push(ListedObject {
                    key: key.into(),
                    version: self.version(object)?,
                    size: object.size,
                    modified: modified.unwrap_or_default(),
                });
            }
            page_token = page.page_token;
            if page_token.is_none() {
                return Ok(listed);
            }
        }
        Err(RemoteError::Unusable(format!(
            "the bucket {bucket} has more than {MAX_LISTED} objects at {prefix}; expire the old ones"
        )))
    }

    async fn remove(&self, keys: &[String]) -> Result<(), RemoteError> {
        let paths = keys.iter().map(|key| self.path(key)).collect::<Result<Vec<_>, _>>()?;
        let mut removals = self.store.delete_stream(stream::iter(paths).map(Ok).boxed());
        while let Some(removed) = removals.next().await {
            match removed {
                Err(error) if !errors::is_absent_key(&error) => return Err(self.failure(&error)),
                _ => {}
            }
        }
        Ok(())
    }
}
