//! GitLab.
//!
//! It has no drafts, and a release holds links where others hold files. So the files go to the
//! project's package registry first, and the release is created last, with all its links.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::api::{ForgeApi, OpenRequest, PushAnswer, Release, RequestDraft, Search, Visibility};
use super::assets::{Asset, BINARY};
use super::client::{Cause, Client, Failed};
use super::draft::Draft;
use super::target::escape;
use crate::base::{BranchName, Digest, Mask};
use crate::ports::{BodyPart, Timestamp};

const REQUEST_KEYS: [&str; 3] = ["iid", "web_url", "description"];

const LONGEST_ASSET_PATH: usize = 128;

pub(super) struct GitLab<'a>(pub(super) Client<'a>);

#[async_trait(?Send)]
impl ForgeApi for GitLab<'_> {
    fn client(&self) -> Client<'_> {
        self.0
    }

    /// A job's token may not read the project itself.
    async fn verify(&self) -> Result<(), Failed> {
        let path = if self.0.target.is_job_token { "/releases?per_page=1" } else { "" };
        self.0.get(path).await.map(drop)
    }

    /// GitLab checks the rights before it finds that there is no such tag, and no commit to make it on.
    async fn refusal_to_write(&self) -> Option<Failed> {
        let document = json!({ "tag_name": "dispat-write-check" });
        let failed = self.0.write("POST", "/releases", &document).await.err()?;
        matches!(failed.cause, Cause::Status(401 | 403 | 404)).then_some(failed)
    }

    async fn takes_push(&self, branch: &BranchName) -> Result<PushAnswer, Failed> {
        // A job's token may read the list of branches, and no single one.
        let exactly = format!("^{branch}$");
        let found =
            self.0.list(&format!("/repository/branches?search={}", escape(&exactly))).await?;
        Ok(match found.iter().find(|it| it["name"] == branch.as_str()) {
            Some(it) if it["can_push"] == false && it["protected"] == true => {
                PushAnswer::No("it is protected".into())
            }
            Some(it) if it["can_push"] == false => PushAnswer::No("the role may not push".into()),
            _ => PushAnswer::Yes,
        })
    }

    async fn find_release(&self, draft: &Draft<'_>, _: Search) -> Result<Option<Release>, Failed> {
        let found = self.0.find(&release_path(draft)).await?;
        Ok(found.map(|document| Release { visibility: Visibility::Published, document }))
    }

    async fn start_release(&self, draft: &Draft<'_>, state: Visibility) -> Result<Release, Failed> {
        let document = match state {
            Visibility::Hidden => Value::Null,
            Visibility::Published => self.create(draft, &[]).await?,
        };
        Ok(Release { visibility: state, document })
    }

    async fn has_asset(
        &self,
        draft: &Draft<'_>,
        release: &Release,
        name: &str,
        _: &[&str],
    ) -> Result<bool, Failed> {
        let mut links = release.document["assets"]["links"].as_array().into_iter().flatten();
        if release.visibility == Visibility::Published {
            return Ok(links.any(|link| link["name"] == name));
        }
        match self.0.read("HEAD", &file_path(draft, name)).await {
            // A server that keeps its files in a bucket points there.
            Ok(_) | Err(Failed { cause: Cause::Status(302 | 303 | 307), .. }) => Ok(true),
            Err(Failed { cause: Cause::Status(404), .. }) => Ok(false),
            Err(failed) => Err(failed),
        }
    }

    async fn upload(
        &self,
        draft: &Draft<'_>,
        release: &Release,
        asset: &Asset<'_>,
    ) -> Result<(), Failed> {
        let url = self.0.url(&file_path(draft, asset.name));
        let body = vec![BodyPart::File(asset.path.into())];
        self.0.send(&self.0.request_with("PUT", url, BINARY, body), asset.upload_timeout()).await?;
        if release.visibility == Visibility::Published {
            let path = format!("{}/assets/links", release_path(draft));
            self.0.write("POST", &path, &self.link(draft, asset.name)).await?;
        }
        Ok(())
    }

    async fn publish(&self, draft: &Draft<'_>, _: &Release, assets: &[&str]) -> Result<(), Failed> {
        self.create(draft, assets).await.map(drop)
    }

    fn has_drafts(&self) -> bool {
        false
    }

    fn request_body_limit(&self) -> usize {
        // The limit is a mebibyte, and a character has up to four bytes.
        250_000
    }

    /// GitLab carries out a line that starts with a slash, such as `/merge`.
    fn inert(&self, body: &str) -> String {
        let body = format!("\n{}", body.replace('\r', "")).replace("\n/", "\n\\/");
        body[1..].into()
    }

    async fn open_requests(
        &self,
        head: &BranchName,
        base: &BranchName,
    ) -> Result<Vec<OpenRequest>, Failed> {
        let (from, to) = (escape(head.as_str()), escape(base.as_str()));
        let path = format!("/merge_requests?state=opened&source_branch={from}&target_branch={to}");
        let is_meant = |it: &&Value| {
            it["source_branch"] == head.as_str()
                && it["target_branch"] == base.as_str()
                && it["source_project_id"].is_u64()
                && it["source_project_id"] == it["target_project_id"]
        };
        let all = self.0.list(&path).await?;
        all.iter().filter(is_meant).map(|it| OpenRequest::read(it, REQUEST_KEYS)).collect()
    }

    async fn open_request(&self, draft: &RequestDraft) -> Result<OpenRequest, Failed> {
        let document = json!({
            "source_branch": draft.head,
            "target_branch": draft.base,
            "title": draft.title,
            "description": draft.body,
        });
        OpenRequest::read(&self.0.write("POST", "/merge_requests", &document).await?, REQUEST_KEYS)
    }

    async fn update_request(&self, number: u64, draft: &RequestDraft) -> Result<(), Failed> {
        let document = json!({ "title": draft.title, "description": draft.body });
        self.0.write("PUT", &format!("/merge_requests/{number}"), &document).await.map(drop)
    }

    async fn close_request(&self, number: u64) -> Result<(), Failed> {
        let document = json!({ "state_event": "close" });
        self.0.write("PUT", &format!("/merge_requests/{number}"), &document).await.map(drop)
    }
}

impl GitLab<'_> {
    async fn create(&self, draft: &Draft<'_>, assets: &[&str]) -> Result<Value, Failed> {
        let links: Vec<_> = assets.iter().map(|name| self.link(draft, name)).collect();
        let mut document = json!({
            "tag_name": draft.tag,
            "ref": draft.commitish,
            "name": draft.name,
            "description": draft.text,
            "assets": { "links": links },
        });
        if (draft.is_backport || draft.is_prerelease())
            && let Some(date) = self.date_before_latest(draft).await?
        {
            document["released_at"] = date.to_string().into();
        }
        self.0.write("POST", "/releases", &document).await
    }

    /// The latest release is the one with the latest date, and nothing else keeps one from being it.
    /// A prerelease may take the place of another.
    async fn date_before_latest(&self, draft: &Draft<'_>) -> Result<Option<Timestamp>, Failed> {
        let newest = self.0.get("/releases?order_by=released_at&sort=desc&per_page=1").await?;
        let tag = newest[0]["tag_name"].as_str().unwrap_or_default();
        if !draft.is_backport && draft.knows_as_prerelease(tag) {
            return Ok(None);
        }
        let date = newest[0]["released_at"].as_str().and_then(|it| it.parse::<Timestamp>().ok());
        let date = date.map(|date| date.min(self.0.clock.now()));
        Ok(date.and_then(|date| date.checked_sub(Duration::from_secs(1)).ok()))
    }

    fn link(&self, draft: &Draft<'_>, name: &str) -> Value {
        let url = self.0.url(&file_path(draft, name));
        // The address of the API may hold a login, and a link is there for all to see.
        let url = Mask::default().apply(&url).into_owned();
        let mut link = json!({ "name": name, "url": url, "link_type": "package" });
        // This gives the file a lasting address below its release. GitLab refuses other paths.
        let path = format!("/{}", plain(name));
        if path.len() <= LONGEST_ASSET_PATH && path.ends_with(|c: char| c.is_ascii_alphanumeric()) {
            link["direct_asset_path"] = path.into();
        }
        link
    }
}

fn release_path(draft: &Draft<'_>) -> String {
    format!("/releases/{}", escape(draft.tag.as_str()))
}

/// Where the package registry has the asset `name`.
fn file_path(draft: &Draft<'_>, name: &str) -> String {
    let (package, version) = (plain(draft.package.as_str()), draft.version.to_string());
    format!("/packages/generic/{package}/{}/{}", escape(&version), plain(name))
}

/// `name` in the characters that the registry takes. One that has to change gets a hash of itself in
/// front, so that two names stay apart and a file keeps its extension.
fn plain(name: &str) -> String {
    let is_taken = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let plain = name.replace(|c| !is_taken(c), "_").replace("..", "__");
    if plain == name { plain } else { format!("{:.8}-{plain}", Digest::of(name).to_string()) }
}
