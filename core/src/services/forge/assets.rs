//! The files of a release, on this machine.

use std::path::Path;
use std::time::Duration;

use crate::ports::{Http, ShellError};

/// An upload has this long, and a second more for each [`BYTES_PER_SECOND`].
const UPLOAD_TIMEOUT: Duration = Duration::from_mins(1);
const BYTES_PER_SECOND: u64 = 100 << 10;

pub(super) const BINARY: &str = "application/octet-stream";

pub(super) struct Asset<'a> {
    pub(super) path: &'a Path,
    pub(super) name: &'a str,
    size: u64,
}

impl Asset<'_> {
    pub(super) fn upload_timeout(&self) -> Duration {
        UPLOAD_TIMEOUT + Duration::from_secs(self.size / BYTES_PER_SECOND)
    }
}

/// The names of the files that an export of `paths` lists, whether or not they exist.
pub(crate) fn names_in(paths: &str) -> Vec<String> {
    let paths = paths.split_whitespace().map(Path::new).filter(|path| path.is_absolute());
    paths.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect()
}

/// Those of `paths` that can be uploaded. `skip` hears of each other one, with the reason.
pub(super) async fn find<'a>(
    http: &dyn Http,
    paths: &'a str,
    skip: impl Fn(&str, &str),
) -> Vec<Asset<'a>> {
    let mut assets = Vec::new();
    for path in paths.split_whitespace() {
        match examine(http, Path::new(path), &assets).await {
            Ok(asset) => assets.push(asset),
            Err(reason) => skip(path, &reason),
        }
    }
    assets
}

async fn examine<'a>(
    http: &dyn Http,
    path: &'a Path,
    earlier: &[Asset<'_>],
) -> Result<Asset<'a>, String> {
    if !path.is_absolute() {
        return Err("not an absolute path".into());
    }
    let size = http.file_size(path).await.map_err(|error| match error {
        ShellError::File(failure) => failure.cause,
        other => other.to_string(),
    })?;
    let name = path.file_name().and_then(|name| name.to_str()).ok_or("not a regular file")?;
    if earlier.iter().any(|asset| asset.name == name) {
        return Err("an earlier asset has the same file name".into());
    }
    Ok(Asset { path, name, size })
}
