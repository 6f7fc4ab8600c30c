//! The one open pull request from a branch of a repository to another.

use super::api::{ForgeApi, OpenRequest, PullRequest, RequestDraft};
use super::client::{Author, Cause, Failed};
use super::forges::with_api;
use super::target::Target;
use crate::base::BranchName;
use crate::model::outcome::ForgeError;
use crate::ports::Http;
use crate::runtime::context::Context;
use crate::runtime::event::Place;

/// No forge takes a longer title.
const TITLE_CHARS: usize = 255;

const CUT_SHORT: &str =
    "\n\nThis text is too long to show in full. The rest is in the changed files.";

/// What had to be done for a pull request to be as it should.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RequestChange {
    /// There was none.
    Opened,
    /// It had another title or body.
    Updated,
    /// Nothing.
    Unchanged,
}

/// The pull requests of one repository. Each call is safe to repeat, and to make from two machines.
#[derive(Clone, Copy)]
pub(crate) struct PullRequests<'a> {
    pub(crate) context: Context<'a, dyn Http>,
    pub(crate) target: &'a Target,
}

impl PullRequests<'_> {
    /// Opens the request of `draft`, or gives the open one its title and body. Secrets in both are masked.
    pub(crate) async fn ensure(
        &self,
        draft: &RequestDraft,
    ) -> Result<(PullRequest, RequestChange), ForgeError> {
        let masked = |text: &str| self.context.mask.apply_to_record(text).into_owned();
        let draft = RequestDraft {
            title: masked(&draft.title),
            body: masked(&draft.body),
            ..draft.clone()
        };
        self.call(async |api| ensure(api, &draft).await).await
    }

    /// Closes the open request from `head` to `base`, and gives it if there was one.
    pub(crate) async fn close(
        &self,
        head: &BranchName,
        base: &BranchName,
    ) -> Result<Option<PullRequest>, ForgeError> {
        self.call(async |api| close(api, head, base).await).await
    }

    async fn call<T>(
        &self,
        act: impl AsyncFnOnce(&dyn ForgeApi) -> Result<T, Failed>,
    ) -> Result<T, ForgeError> {
        let result = with_api(self.context, Place::Run, self.target, act).await;
        result.map_err(|failed| self.explain(failed))
    }

    fn explain(&self, Failed { cause, error, .. }: Failed) -> ForgeError {
        if self.target.is_job_token && matches!(cause, Cause::Status(401 | 403 | 404)) {
            let remedy = "put a token with the scope api in GITLAB_TOKEN";
            return ForgeError(format!(
                "{error}; a job's token cannot write merge requests, so {remedy}"
            ));
        }
        error
    }
}

pub(super) async fn ensure(
    api: &dyn ForgeApi,
    draft: &RequestDraft,
) -> Result<(PullRequest, RequestChange), Failed> {
    let draft = &fitted(api, draft);
    let (head, base) = (&draft.head, &draft.base);
    let oldest = async || Ok(oldest_first(api, head, base).await?.into_iter().next());
    let mut open = oldest_first(api, head, base).await?;
    let mut opened = None;
    if open.is_empty() {
        let (made, author) =
            api.client().land(async || api.open_request(draft).await, oldest).await?;
        opened = (author == Author::This).then_some(made.request.number);
        // Two that are opened at once may both get past the forge's check. A list may also lag.
        open = oldest_first(api, head, base).await.unwrap_or_default();
        if open.is_empty() {
            open.push(made);
        }
    }
    let kept = open.remove(0);
    for double in &open {
        close_one(api, double.request.number, head, base).await?;
    }
    let number = kept.request.number;
    if opened == Some(number) {
        return Ok((kept.request, RequestChange::Opened));
    }
    if has_text_of(&kept, draft) {
        return Ok((kept.request, RequestChange::Unchanged));
    }
    let is_updated = async || Ok(oldest().await?.filter(|it| has_text_of(it, draft)).map(drop));
    api.client().land(async || api.update_request(number, draft).await, is_updated).await?;
    Ok((kept.request, RequestChange::Updated))
}

pub(super) async fn close(
    api: &dyn ForgeApi,
    head: &BranchName,
    base: &BranchName,
) -> Result<Option<PullRequest>, Failed> {
    let open = oldest_first(api, head, base).await?;
    for found in &open {
        close_one(api, found.request.number, head, base).await?;
    }
    Ok(open.into_iter().next().map(|found| found.request))
}

async fn close_one(
    api: &dyn ForgeApi,
    number: u64,
    head: &BranchName,
    base: &BranchName,
) -> Result<(), Failed> {
    let is_closed = async || {
        let open = api.open_requests(head, base).await?;
        Ok(open.iter().all(|it| it.request.number != number).then_some(()))
    };
    api.client().land(async || api.close_request(number).await, is_closed).await.map(drop)
}

async fn oldest_first(
    api: &dyn ForgeApi,
    head: &BranchName,
    base: &BranchName,
) -> Result<Vec<OpenRequest>, Failed> {
    let mut open = api.open_requests(head, base).await?;
    open.sort_by_key(|found| found.request.number);
    // A list that grows while it is read can show one request on two pages.
    open.dedup_by_key(|found| found.request.number);
    Ok(open)
}

/// Forges trim a text, and one that was saved in a browser has other line ends.
fn has_text_of(found: &OpenRequest, draft: &RequestDraft) -> bool {
    found.title.trim() == draft.title.trim()
        && found.body.trim().lines().eq(draft.body.trim().lines())
}

/// `draft` within the limits of the forge. A body that is too long loses its last lines.
fn fitted(api: &dyn ForgeApi, draft: &RequestDraft) -> RequestDraft {
    let mut title = draft.title.replace(['\r', '\n'], " ");
    if title.chars().count() > TITLE_CHARS {
        title = title.chars().take(TITLE_CHARS - 3).chain("...".chars()).collect();
    }
    let (mut body, limit) = (api.inert(&draft.body), api.request_body_limit());
    if body.chars().count() > limit {
        body = body.chars().take(limit - CUT_SHORT.len()).collect();
        body.truncate(body.rfind('\n').unwrap_or(body.len()));
        body.push_str(CUT_SHORT);
    }
    RequestDraft { title, body, head: draft.head.clone(), base: draft.base.clone() }
}
