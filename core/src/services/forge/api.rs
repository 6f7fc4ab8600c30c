//! What dispat asks of any forge.
//!
//! An implementation knows its forge's addresses and documents. The order of the steps, and what
//! follows a failure, are the same for all and lie with the callers.

use async_trait::async_trait;
use serde_json::Value;

use super::assets::Asset;
use super::client::{Client, Failed};
use super::draft::Draft;
use crate::base::BranchName;

#[async_trait(?Send)]
pub(super) trait ForgeApi {
    fn client(&self) -> Client<'_>;

    /// Succeeds if the token sees the repository.
    async fn verify(&self) -> Result<(), Failed>;

    /// Makes a request that takes the right to make releases, and changes nothing. Gives the forge's
    /// refusal if the token lacks that right.
    async fn refusal_to_write(&self) -> Option<Failed>;

    /// Whether the owner of the token may push a new commit to `branch`.
    async fn takes_push(&self, branch: &BranchName) -> Result<PushAnswer, Failed>;

    /// The release of the tag of `draft`, published or not.
    async fn find_release(
        &self,
        draft: &Draft<'_>,
        search: Search,
    ) -> Result<Option<Release>, Failed>;

    async fn start_release(&self, draft: &Draft<'_>, state: Visibility) -> Result<Release, Failed>;

    /// Whether `release` has all of the file `name`, which is one of `all`. What a broken upload has
    /// left of it is removed.
    async fn has_asset(
        &self,
        draft: &Draft<'_>,
        release: &Release,
        name: &str,
        all: &[&str],
    ) -> Result<bool, Failed>;

    async fn upload(
        &self,
        draft: &Draft<'_>,
        release: &Release,
        asset: &Asset<'_>,
    ) -> Result<(), Failed>;

    /// Publishes the hidden `release`, which has the files `assets`.
    async fn publish(
        &self,
        draft: &Draft<'_>,
        release: &Release,
        assets: &[&str],
    ) -> Result<(), Failed>;

    /// Whether a hidden release is something that a person can see and finish.
    fn has_drafts(&self) -> bool {
        true
    }

    /// Sees to it that a published backport is not the latest release, where publishing it could not.
    async fn restore_latest(&self, _backport: &Draft<'_>) -> Result<(), Failed> {
        Ok(())
    }

    /// The most characters in the body of a pull request.
    fn request_body_limit(&self) -> usize;

    /// `body` as it can be sent without the forge acting on it.
    fn inert(&self, body: &str) -> String {
        body.into()
    }

    /// The open requests from the repository's own branch `head` to `base`.
    async fn open_requests(
        &self,
        head: &BranchName,
        base: &BranchName,
    ) -> Result<Vec<OpenRequest>, Failed>;

    async fn open_request(&self, draft: &RequestDraft) -> Result<OpenRequest, Failed>;

    async fn update_request(&self, number: u64, draft: &RequestDraft) -> Result<(), Failed>;

    async fn close_request(&self, number: u64) -> Result<(), Failed>;
}

/// What a forge says of a push to a branch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum PushAnswer {
    Yes,
    /// It would be refused, because of this.
    No(String),
    /// It may be refused, and this keeps the forge from saying.
    Unknown(String),
}

/// How far to look for a draft, where drafts are only found in the list of all releases.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    /// Among the newest releases.
    Recent,
    /// Further back too, since an earlier run has probably left one.
    Thorough,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Visibility {
    Hidden,
    Published,
}

/// A release, as its forge has described it.
#[derive(Debug, Clone)]
pub(super) struct Release {
    pub(super) visibility: Visibility,
    pub(super) document: Value,
}

/// A pull request as it should be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RequestDraft {
    /// The branch with the changes.
    pub head: BranchName,
    /// The branch that they are for.
    pub base: BranchName,
    /// Its title.
    pub title: String,
    /// Its description, in Markdown.
    pub body: String,
}

/// A pull request, or on GitLab a merge request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PullRequest {
    /// Its number in its repository.
    pub number: u64,
    /// Its web page.
    pub url: String,
}

/// An open pull request, as its forge has it.
#[derive(Debug, Clone)]
pub(super) struct OpenRequest {
    pub(super) request: PullRequest,
    pub(super) title: String,
    pub(super) body: String,
}

impl OpenRequest {
    /// Reads `document`, which has the number, the web page and the body under these keys.
    pub(super) fn read(document: &Value, [number, url, body]: [&str; 3]) -> Result<Self, Failed> {
        let text = |key: &str| document[key].as_str().unwrap_or_default().to_owned();
        let number = (document[number].as_u64())
            .ok_or_else(|| Failed::unusable("the forge named no number of the pull request"))?;
        let request = PullRequest { number, url: text(url) };
        Ok(Self { request, title: text("title"), body: text(body) })
    }
}
