//! The files of a release, on this machine.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::Digest;
use crate::ports::{Clock, Http, ShellError, within};
use crate::protocols::ledger::Fingerprint;
use crate::runtime::context::Context;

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

    async fn digest(&self, http: &dyn Http, clock: &dyn Clock) -> Option<Digest> {
        within(clock, self.upload_timeout(), http.file_digest(self.path)).await?.ok()
    }
}

/// The hashes that a run has taken. Each package of a shared tag lists the files of all.
#[derive(Default)]
pub(crate) struct Digests(RefCell<BTreeMap<PathBuf, Digest>>);

impl Digests {
    /// What a later run can know `asset` by, unless its path holds a secret or it cannot be read.
    pub(super) async fn fingerprint(
        &self,
        context: Context<'_, dyn Http>,
        root: &Path,
        asset: &Asset<'_>,
    ) -> Option<Fingerprint> {
        let path = asset.path.strip_prefix(root).unwrap_or(asset.path).to_str()?;
        if context.mask.apply(path) != path {
            return None;
        }
        let known = self.0.borrow().get(asset.path).copied();
        let sha256 = match known {
            Some(known) => known,
            None => asset.digest(context.shell, context.clock).await?,
        };
        self.0.borrow_mut().insert(asset.path.into(), sha256);
        Some(Fingerprint { path: path.into(), size: asset.size, sha256 })
    }
}

/// The file at `path`, if it holds what it held when `print` was taken.
pub(super) async fn recognise<'a>(
    http: &dyn Http,
    clock: &dyn Clock,
    path: &'a Path,
    print: &Fingerprint,
) -> Option<Asset<'a>> {
    let asset = examine(http, path, &[]).await.ok().filter(|asset| asset.size == print.size)?;
    (asset.digest(http, clock).await? == print.sha256).then_some(asset)
}

/// The names of the files that an export of `paths` lists, whether or not they exist.
pub(crate) fn names_in(paths: &str) -> Vec<String> {
    let paths = paths.split_whitespace().map(Path::new).filter(|path| path.is_absolute());
    paths.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect()
}

/// The names of those that can be uploaded.
pub(crate) async fn names_found(http: &dyn Http, paths: &str) -> Vec<String> {
    find(http, paths, |_, _| {}).await.iter().map(|asset| asset.name.to_owned()).collect()
}

/// The fingerprints of the first `most` of them, as they are now.
pub(crate) async fn fingerprints(
    context: Context<'_, dyn Http>,
    root: &Path,
    paths: &str,
    most: usize,
) -> Vec<Fingerprint> {
    let (digests, mut prints) = (Digests::default(), Vec::new());
    for asset in find(context.shell, paths, |_, _| {}).await.iter().take(most) {
        prints.extend(digests.fingerprint(context, root, asset).await);
    }
    prints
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
