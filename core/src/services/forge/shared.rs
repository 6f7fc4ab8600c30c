//! The documents of GitHub that Gitea has taken over.

use serde_json::{Value, json};

use super::api::{OpenRequest, Release, RequestDraft, Visibility};
use super::client::{Client, Failed};
use super::draft::Draft;
use super::target::escape;
use crate::base::BranchName;

const REQUEST_KEYS: [&str; 3] = ["number", "html_url", "body"];

/// Only a text that dispat has written has this in it.
const OWN_TEXT: &str = "### Release\n\n- commit: ";

pub(super) fn release_of(document: Value) -> Release {
    let is_draft = document["draft"] == true;
    Release {
        visibility: if is_draft { Visibility::Hidden } else { Visibility::Published },
        document,
    }
}

pub(super) async fn release_by_tag(
    client: Client<'_>,
    draft: &Draft<'_>,
) -> Result<Option<Release>, Failed> {
    let path = format!("/releases/tags/{}", escape(draft.tag.as_str()));
    Ok(client.find(&path).await?.map(release_of))
}

pub(super) fn release_path(release: &Release) -> Result<String, Failed> {
    let id = release.document["id"].as_u64();
    let id = id.ok_or_else(|| Failed::unusable("the forge named no id of the release"))?;
    Ok(format!("/releases/{id}"))
}

pub(super) fn release_document(draft: &Draft<'_>, visibility: Visibility) -> Value {
    json!({
        "tag_name": draft.tag,
        "target_commitish": draft.commitish,
        "name": draft.name,
        "body": draft.text,
        "prerelease": draft.is_prerelease(),
        "draft": visibility == Visibility::Hidden,
    })
}

/// The change that publishes `release`. A text that a person may have written stays. One of dispat's
/// is replaced, since it may name a commit whose push has failed.
pub(super) fn publishing_document(draft: &Draft<'_>, release: &Release) -> Value {
    let mut document = release_document(draft, Visibility::Published);
    let text = release.document["body"].as_str().unwrap_or_default();
    if !text.is_empty() && !text.contains(OWN_TEXT) {
        document["body"] = text.into();
        document["name"] = release.document["name"].as_str().unwrap_or(&draft.name).into();
    }
    document
}

/// The requests at `path` from the repository's own branch `head` to `base`.
pub(super) async fn open_requests(
    client: Client<'_>,
    path: &str,
    head: &BranchName,
    base: &BranchName,
) -> Result<Vec<OpenRequest>, Failed> {
    let is_meant = |request: &&Value| {
        let (from, to) = (&request["head"], &request["base"]);
        from["ref"] == head.as_str()
            && to["ref"] == base.as_str()
            && from["repo"]["id"].is_u64()
            && from["repo"]["id"] == to["repo"]["id"]
    };
    let all = client.list(path).await?;
    all.iter().filter(is_meant).map(|it| OpenRequest::read(it, REQUEST_KEYS)).collect()
}

pub(super) async fn open_request(
    client: Client<'_>,
    RequestDraft { head, base, title, body }: &RequestDraft,
) -> Result<OpenRequest, Failed> {
    let document = json!({ "head": head, "base": base, "title": title, "body": body });
    OpenRequest::read(&client.write("POST", "/pulls", &document).await?, REQUEST_KEYS)
}

pub(super) async fn update_request(
    client: Client<'_>,
    number: u64,
    draft: &RequestDraft,
) -> Result<(), Failed> {
    let document = json!({ "title": draft.title, "body": draft.body });
    client.write("PATCH", &format!("/pulls/{number}"), &document).await.map(drop)
}

pub(super) async fn close_request(client: Client<'_>, number: u64) -> Result<(), Failed> {
    let document = json!({ "state": "closed" });
    client.write("PATCH", &format!("/pulls/{number}"), &document).await.map(drop)
}
