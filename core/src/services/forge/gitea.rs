//! Gitea and Forgejo.

mod latest;

use async_trait::async_trait;
use serde_json::json;

use super::api::{ForgeApi, OpenRequest, PushAnswer, Release, RequestDraft, Search, Visibility};
use super::assets::{Asset, BINARY};
use super::client::{Cause, Client, Failed};
use super::draft::Draft;
use super::shared;
use super::target::escape;
use crate::base::{BranchName, Digest};
use crate::ports::BodyPart;

pub(super) struct Gitea<'a>(pub(super) Client<'a>);

#[async_trait(?Send)]
impl ForgeApi for Gitea<'_> {
    fn client(&self) -> Client<'_> {
        self.0
    }

    async fn verify(&self) -> Result<(), Failed> {
        self.0.get("").await.map(drop)
    }

    /// Gitea checks the user's rights and the token's scopes before it misses the tag.
    async fn refusal_to_write(&self) -> Option<Failed> {
        let failed = self.0.write("POST", "/releases", &json!({})).await.err()?;
        matches!(failed.cause, Cause::Status(401 | 403 | 404)).then_some(failed)
    }

    async fn takes_push(&self, branch: &BranchName) -> Result<PushAnswer, Failed> {
        let path = format!("/branches/{}", escape(branch.as_str()));
        let found = self.0.find(&path).await?.unwrap_or_default();
        // A workflow's token belongs to no user, so `user_can_push` may be false on any branch.
        if found["protected"] == true && found["user_can_push"] == false {
            return Ok(PushAnswer::No("it is protected".into()));
        }
        Ok(PushAnswer::Yes)
    }

    /// Unlike GitHub, it finds a draft by its tag.
    async fn find_release(&self, draft: &Draft<'_>, _: Search) -> Result<Option<Release>, Failed> {
        shared::release_by_tag(self.0, draft).await
    }

    async fn start_release(&self, draft: &Draft<'_>, state: Visibility) -> Result<Release, Failed> {
        let document = shared::release_document(draft, state);
        let document = self.0.write("POST", "/releases", &document).await?;
        Ok(Release { visibility: state, document })
    }

    /// It lists an asset only once it is whole.
    async fn has_asset(
        &self,
        _: &Draft<'_>,
        release: &Release,
        name: &str,
        _: &[&str],
    ) -> Result<bool, Failed> {
        let mut entries = release.document["assets"].as_array().into_iter().flatten();
        Ok(entries.any(|entry| entry["name"] == name))
    }

    async fn upload(
        &self,
        _: &Draft<'_>,
        release: &Release,
        asset: &Asset<'_>,
    ) -> Result<(), Failed> {
        let name = escape(asset.name);
        // The file would have to hold a hash of the forge's answer, which came after it was built.
        let boundary = Digest::of(release.document.to_string()).to_string();
        let head = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"attachment\"; filename=\"{name}\"\r\n\
             Content-Type: {BINARY}\r\n\r\n"
        );
        let tail = format!("\r\n--{boundary}--\r\n");
        let request = self.0.request_with(
            "POST",
            self.0.url(&format!("{}/assets?name={name}", shared::release_path(release)?)),
            &format!("multipart/form-data; boundary={boundary}"),
            vec![BodyPart::Text(head), BodyPart::File(asset.path.into()), BodyPart::Text(tail)],
        );
        self.0.send(&request, asset.upload_timeout()).await.map(drop)
    }

    async fn publish(
        &self,
        draft: &Draft<'_>,
        release: &Release,
        _: &[&str],
    ) -> Result<(), Failed> {
        let document = shared::publishing_document(draft, release);
        self.0.write("PATCH", &shared::release_path(release)?, &document).await.map(drop)
    }

    async fn restore_latest(&self, backport: &Draft<'_>) -> Result<(), Failed> {
        latest::restore(self.0, backport).await
    }

    /// Gitea sets none. This keeps a request well within what a proxy in front of it takes.
    fn request_body_limit(&self) -> usize {
        125_000
    }

    async fn open_requests(
        &self,
        head: &BranchName,
        base: &BranchName,
    ) -> Result<Vec<OpenRequest>, Failed> {
        shared::open_requests(self.0, "/pulls?state=open&sort=oldest", head, base).await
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
