//! GitHub and GitHub Enterprise.

mod protection;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::api::{ForgeApi, OpenRequest, PushAnswer, Release, RequestDraft, Search, Visibility};
use super::assets::{Asset, BINARY};
use super::client::{Cause, Client, Failed};
use super::draft::Draft;
use super::shared;
use super::target::escape;
use crate::base::BranchName;
use crate::ports::BodyPart;

/// How many pages of releases are searched for a draft.
const DRAFT_PAGES: usize = 30;

pub(super) struct GitHub<'a>(pub(super) Client<'a>);

#[async_trait(?Send)]
impl ForgeApi for GitHub<'_> {
    fn client(&self) -> Client<'_> {
        self.0
    }

    async fn verify(&self) -> Result<(), Failed> {
        self.0.get("").await.map(drop)
    }

    /// The `permissions` of a repository are those of a user, and say nothing of a workflow's token or
    /// a fine-grained one. Generating notes takes `contents: write`, and saves nothing.
    async fn refusal_to_write(&self) -> Option<Failed> {
        let document = json!({ "tag_name": "dispat-write-check" });
        let failed = self.0.write("POST", "/releases/generate-notes", &document).await.err()?;
        let is_refusal = match failed.cause {
            Cause::Status(401 | 403) => true,
            // That is the answer to a user without the right, and of a server without the endpoint.
            Cause::Status(404) => self.0.get("").await.ok()?["permissions"]["push"] == false,
            _ => false,
        };
        is_refusal.then_some(failed)
    }

    async fn takes_push(&self, branch: &BranchName) -> Result<PushAnswer, Failed> {
        protection::takes_push(self.0, branch).await
    }

    async fn find_release(
        &self,
        draft: &Draft<'_>,
        search: Search,
    ) -> Result<Option<Release>, Failed> {
        if let Some(published) = shared::release_by_tag(self.0, draft).await? {
            return Ok(Some(published));
        }
        for number in 1..=DRAFT_PAGES {
            let (page, is_last) = self.0.page("/releases", number).await?;
            let has_drafts = page.iter().any(|it| it["draft"] == true);
            if let Some(found) = page.into_iter().find(|it| it["tag_name"] == draft.tag.as_str()) {
                return Ok(Some(shared::release_of(found)));
            }
            if is_last || search == Search::Recent && !has_drafts {
                break;
            }
        }
        Ok(None)
    }

    async fn start_release(&self, draft: &Draft<'_>, state: Visibility) -> Result<Release, Failed> {
        let document = with_rank(shared::release_document(draft, state), draft);
        let document = self.0.write("POST", "/releases", &document).await?;
        Ok(Release { visibility: state, document })
    }

    async fn has_asset(
        &self,
        _: &Draft<'_>,
        release: &Release,
        name: &str,
        all: &[&str],
    ) -> Result<bool, Failed> {
        let entries = || release.document["assets"].as_array().into_iter().flatten();
        let is_renamed = |entry: &&Value| {
            let is_it = entry["name"] == dotted(name, char::is_alphanumeric)
                || entry["name"] == dotted(name, |c| c.is_ascii_alphanumeric())
                || !name.is_ascii() && entry["label"] == name;
            is_it && all.iter().all(|other| entry["name"] != *other)
        };
        let entry = entries().find(|it| it["name"] == name).or_else(|| entries().find(is_renamed));
        let Some(entry) = entry else { return Ok(false) };
        let is_whole = entry["state"] == "uploaded";
        if let Some(id) = entry["id"].as_u64().filter(|_| !is_whole) {
            // It keeps the name taken. If it stays, the upload says so.
            let _ = self.0.read("DELETE", &format!("/releases/assets/{id}")).await;
        }
        Ok(is_whole)
    }

    async fn upload(
        &self,
        _: &Draft<'_>,
        release: &Release,
        asset: &Asset<'_>,
    ) -> Result<(), Failed> {
        let template = release.document["upload_url"].as_str();
        let template = template.ok_or_else(|| Failed::unusable("the forge named no upload_url"))?;
        let url = template.split('{').next().unwrap_or_default();
        if !self.0.target.takes_uploads_at(url) {
            return Err(Failed::unusable(
                "the forge's upload_url is on another server, so the token is not sent there",
            ));
        }
        let name = escape(asset.name);
        // GitHub does not say how it respells other letters, and keeps a label as it is.
        let label = if asset.name.is_ascii() { String::new() } else { format!("&label={name}") };
        let url = format!("{url}?name={name}{label}");
        let body = vec![BodyPart::File(asset.path.into())];
        let request = self.0.request_with("POST", url, BINARY, body);
        self.0.send(&request, asset.upload_timeout()).await.map(drop)
    }

    async fn publish(
        &self,
        draft: &Draft<'_>,
        release: &Release,
        _: &[&str],
    ) -> Result<(), Failed> {
        let document = with_rank(shared::publishing_document(draft, release), draft);
        self.0.write("PATCH", &shared::release_path(release)?, &document).await.map(drop)
    }

    fn request_body_limit(&self) -> usize {
        65_536
    }

    async fn open_requests(
        &self,
        head: &BranchName,
        base: &BranchName,
    ) -> Result<Vec<OpenRequest>, Failed> {
        let from = format!("{}:{head}", self.0.target.owner);
        let path =
            format!("/pulls?state=open&head={}&base={}", escape(&from), escape(base.as_str()));
        shared::open_requests(self.0, &path, head, base).await
    }

    async fn open_request(&self, draft: &RequestDraft) -> Result<OpenRequest, Failed> {
        shared::open_request(self.0, draft).await
    }

    async fn update_request(&self, number: u64, draft: &RequestDraft) -> Result<(), Failed> {
        shared::update_request(self.0, number, draft).await
    }

    async fn close_request(&self, number: u64) -> Result<(), Failed> {
        shared::close_request(self.0, number).await
    }
}

/// Keeps a backport from becoming the latest release, as any other does when it is published.
fn with_rank(mut document: Value, draft: &Draft<'_>) -> Value {
    if draft.is_backport {
        document["make_latest"] = "false".into();
    }
    document
}

/// `name` with one dot for each run of punctuation, which is how GitHub stores it.
fn dotted(name: &str, is_letter: fn(char) -> bool) -> String {
    let pieces = name.split(|c: char| !is_letter(c) && !"-_+@".contains(c));
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(".")
}
