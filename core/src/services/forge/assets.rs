//! The files of a release.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::ForgeError;
use super::api::{Api, TIMEOUT, expect};
use super::target::{Dialect, escape};
use crate::base::{Digest, TagName};
use crate::ports::{BodyPart, HttpRequest, ShellError};
use crate::runtime::event::ForgeEvent;

/// An upload has this long, and a second more for each [`BYTES_PER_SECOND`].
const UPLOAD_TIMEOUT: Duration = Duration::from_mins(1);
const BYTES_PER_SECOND: u64 = 100 << 10;

const BINARY: &str = "application/octet-stream";

struct Asset<'a> {
    path: &'a Path,
    name: &'a str,
    size: u64,
}

/// Uploads those of `paths` that `release` lacks. One that fails does not stop the next.
pub(super) async fn upload_missing(
    api: &Api<'_>,
    tag: &TagName,
    release: &Value,
    paths: &str,
) -> Vec<ForgeError> {
    let mut assets = Vec::new();
    for path in paths.split_whitespace() {
        match examine(api, Path::new(path), &assets).await {
            Ok(asset) => assets.push(asset),
            Err(reason) => (api.report)(ForgeEvent::AssetSkipped(tag, path, &reason)),
        }
    }
    let mut errors = Vec::new();
    for asset in &assets {
        match listed(release, asset, &assets) {
            // Gitea lists an asset only once it is whole.
            Some(_) if api.target.dialect == Dialect::Gitea => continue,
            Some(entry) if entry["state"] == "uploaded" => continue,
            Some(entry) => discard(api, entry).await,
            None => {}
        }
        match upload(api, release, asset).await {
            Ok(()) => (api.report)(ForgeEvent::Uploaded(tag, asset.name)),
            Err(error) => errors.push(ForgeError(format!("cannot upload {}: {error}", asset.name))),
        }
    }
    errors
}

async fn examine<'a>(
    api: &Api<'_>,
    path: &'a Path,
    earlier: &[Asset<'_>],
) -> Result<Asset<'a>, String> {
    if !path.is_absolute() {
        return Err("not an absolute path".into());
    }
    let size = api.http.file_size(path).await.map_err(|error| match error {
        ShellError::File(failure) => failure.cause,
        other => other.to_string(),
    })?;
    let name = path.file_name().and_then(|name| name.to_str()).ok_or("not a regular file")?;
    if earlier.iter().any(|asset| asset.name == name) {
        return Err("an earlier asset has the same file name".into());
    }
    Ok(Asset { path, name, size })
}

/// The entry of `release` that stands for `asset`, which is one of `all`.
fn listed<'r>(release: &'r Value, asset: &Asset<'_>, all: &[Asset<'_>]) -> Option<&'r Value> {
    let entries = || release["assets"].as_array().into_iter().flatten();
    let is_renamed = |entry: &&Value| {
        entry["name"] == dotted(asset.name) && all.iter().all(|other| entry["name"] != other.name)
    };
    entries().find(|entry| entry["name"] == asset.name).or_else(|| entries().find(is_renamed))
}

/// `name` with one dot for each run of punctuation, which is how GitHub stores it.
fn dotted(name: &str) -> String {
    let pieces = name.split(|c: char| !c.is_alphanumeric() && !"-_+@".contains(c));
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(".")
}

/// Removes what a broken upload left, which keeps its name taken. If that fails, the upload says so.
async fn discard(api: &Api<'_>, entry: &Value) {
    if let Some(id) = entry["id"].as_u64() {
        let url = format!("{}/releases/assets/{id}", api.target.url);
        let _ = api.send(&api.request("DELETE", url), TIMEOUT).await;
    }
}

async fn upload(api: &Api<'_>, release: &Value, asset: &Asset<'_>) -> Result<(), ForgeError> {
    let request = match api.target.dialect {
        Dialect::GitHub => as_body(api, release, asset),
        Dialect::Gitea => as_form(api, release, asset),
    };
    let request = request.map_err(|cause| ForgeError(cause.into()))?;
    let limit = UPLOAD_TIMEOUT + Duration::from_secs(asset.size / BYTES_PER_SECOND);
    expect(201, &request, api.send(&request, limit).await).map(drop)
}

fn as_body(api: &Api<'_>, release: &Value, asset: &Asset<'_>) -> Result<HttpRequest, &'static str> {
    let template = release["upload_url"].as_str().ok_or("the forge named no upload_url")?;
    let url = template.split('{').next().unwrap_or_default();
    if api.target.url.starts_with("https:") && !url.starts_with("https:") {
        return Err("the forge's upload_url is not https, so the token is not sent there");
    }
    let url = format!("{url}?name={}", escape(asset.name));
    Ok(api.post(url, BINARY, vec![BodyPart::File(asset.path.into())]))
}

fn as_form(api: &Api<'_>, release: &Value, asset: &Asset<'_>) -> Result<HttpRequest, &'static str> {
    let id = release["id"].as_u64().ok_or("the forge named no id of the release")?;
    let name = escape(asset.name);
    // The file would have to hold a hash of the forge's answer, which came after it was built.
    let boundary = Digest::of(release.to_string()).to_string();
    let head = format!(
        "--{boundary}\r\nContent-Disposition: form-data; name=\"attachment\"; filename=\"{name}\"\r\n\
         Content-Type: {BINARY}\r\n\r\n"
    );
    let tail = format!("\r\n--{boundary}--\r\n");
    Ok(api.post(
        format!("{}/releases/{id}/assets?name={name}", api.target.url),
        &format!("multipart/form-data; boundary={boundary}"),
        vec![BodyPart::Text(head), BodyPart::File(asset.path.into()), BodyPart::Text(tail)],
    ))
}
