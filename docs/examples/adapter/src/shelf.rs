//! A bucket in a folder. Each object is one file, and a lock on the folder makes each request one step.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use dispat::OpenError;
use dispat::base::{Digest, Environment};
use dispat::bucket::{Bucket, Condition, ListedObject, Object, Put};
use dispat::ports::{RemoteError, Timestamp};

pub struct Shelf(PathBuf);

impl Shelf {
    pub fn open(url: &str, _: &Environment) -> Result<Self, OpenError> {
        match url.split_once("://") {
            Some((_, path)) if path.starts_with('/') => Ok(Self(path.into())),
            _ => Err("the address of a shelf is shelf:///some/folder".into()),
        }
    }

    /// Does `work` under the lock, on a thread that may block. A missing folder is a failure, and never
    /// an empty shelf.
    async fn locked<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, RemoteError> {
        let folder = self.0.clone();
        let request = move || {
            let lock = File::open(&folder)?;
            lock.lock()?;
            let done = work(&folder);
            lock.unlock().and(done)
        };
        let done = tokio::task::spawn_blocking(request).await.unwrap_or_else(|it| Err(it.into()));
        done.map_err(|error| RemoteError::Unreachable(format!("{}: {error}", self.0.display())))
    }
}

/// No key holds a colon.
fn file_name(key: &str) -> String {
    key.replace('/', ":")
}

fn read(file: &Path) -> io::Result<Option<Object>> {
    match fs::read(file) {
        Ok(bytes) => Ok(Some(Object { version: Digest::of(&bytes).to_string(), bytes })),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

#[async_trait]
impl Bucket for Shelf {
    async fn get(&self, key: &str, limit: usize) -> Result<Option<Object>, RemoteError> {
        let name = file_name(key);
        let mut found = self.locked(move |folder| read(&folder.join(name))).await?;
        if let Some(object) = &mut found {
            object.bytes.truncate(limit);
        }
        Ok(found)
    }

    async fn put(&self, key: &str, bytes: Vec<u8>, on: Condition) -> Result<Put, RemoteError> {
        let name = file_name(key);
        self.locked(move |folder| {
            let file = folder.join(name);
            let holds = match on {
                Condition::Always => true,
                Condition::Absent => read(&file)?.is_none(),
                Condition::Version(version) => read(&file)?.is_some_and(|it| it.version == version),
            };
            if !holds {
                return Ok(Put::Refused);
            }
            // A process that is killed must not leave half an object.
            fs::write(folder.join("draft"), bytes)?;
            fs::rename(folder.join("draft"), file)?;
            Ok(Put::Written)
        })
        .await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<ListedObject>, RemoteError> {
        let prefix = prefix.to_owned();
        self.locked(move |folder| {
            let mut listed = Vec::new();
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                let key = entry.file_name().to_string_lossy().replace(':', "/");
                if key.starts_with(&prefix)
                    && let Some(Object { bytes, version }) = read(&entry.path())?
                {
                    let modified = entry.metadata()?.modified()?;
                    let modified = Timestamp::try_from(modified).map_err(io::Error::other)?;
                    listed.push(ListedObject { key, version, size: bytes.len() as u64, modified });
                }
            }
            Ok(listed)
        })
        .await
    }

    async fn remove(&self, keys: &[String]) -> Result<(), RemoteError> {
        let names: Vec<_> = keys.iter().map(|key| file_name(key)).collect();
        self.locked(move |folder| {
            let mut files = names.iter().map(|name| folder.join(name)).filter(|it| it.exists());
            files.try_for_each(fs::remove_file)
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn a_shelf_keeps_the_contracts() {
        let folder = tempfile::tempdir().unwrap();
        dispat::bucket::contract::check(|| super::Shelf(folder.path().into())).await.unwrap();
    }
}
