//! The rules of GitLab's REST API for releases, generic packages, merge requests and branches.
//!
//! It has the project `acme/shop` under a second path too, `acme/web/shop`.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::call::Call;
use super::state::{Asset, Pull, Release, State, position};
use super::{JOB_TOKEN, READ_ONLY_TOKEN, TOKEN};
use crate::support::web::Reply;

const PAGE: usize = 20;

pub(super) fn answer(state: &mut State, call: &Call<'_>) -> Reply {
    let (header, path) = (|name| call.request.header(name), call.path());
    let token =
        header("private-token").or_else(|| header("authorization")?.strip_prefix("Bearer "));
    let is_open_to_jobs = match path[..] {
        ["releases" | "packages", ..] => true,
        ["repository", "branches"] | ["merge_requests", ..] => call.is_read(),
        _ => false,
    };
    match (token, header("job-token")) {
        (Some(TOKEN), None) => {}
        (Some(READ_ONLY_TOKEN), None) if call.is_read() => {}
        (Some(READ_ONLY_TOKEN), None) => {
            return Reply::Json(403, json!({ "error": "insufficient_scope" }));
        }
        (None, Some(JOB_TOKEN)) if is_open_to_jobs => {}
        _ => return refusal(401, "401 Unauthorized"),
    }
    // The path of a project is one segment.
    let place: Vec<_> = call.place.iter().map(String::as_str).collect();
    if !matches!(place[..], ["api", "v4", "projects", "acme/shop" | "acme/web/shop"]) {
        return refusal(404, "404 Project Not Found");
    }
    let answered = match (&*call.request.method, &path[..]) {
        ("GET", []) => Some(Reply::Json(200, json!({ "id": 1 }))),
        ("GET", ["repository", "branches"]) => Some(branches(state, call)),
        (method, ["releases", rest @ ..]) => releases(state, call, method, rest),
        (method, ["packages", "generic", rest @ ..]) => packages(state, call, method, rest),
        (method, ["merge_requests", rest @ ..]) => merge_requests(state, call, method, rest),
        _ => None,
    };
    answered.unwrap_or_else(|| refusal(404, "404 Not Found"))
}

fn refusal(status: u16, message: &str) -> Reply {
    Reply::Json(status, json!({ "message": message }))
}

fn bad_parameter(what: &str) -> Reply {
    Reply::Json(400, json!({ "error": what }))
}

fn branches(state: &State, call: &Call<'_>) -> Reply {
    let can_push = state.protection.clone().unwrap_or(Value::Bool(true));
    let main =
        json!({ "name": "main", "protected": state.protection.is_some(), "can_push": can_push });
    let is_found = call.parameter("search").is_none_or(|it| "^main$".contains(it));
    call.page([main].into_iter().filter(|_| is_found), PAGE)
}

fn packages(state: &mut State, call: &Call<'_>, method: &str, path: &[&str]) -> Option<Reply> {
    let [package, version, file] = path else { return None };
    let is_of = |text: &str, others: &str| {
        !text.contains("..")
            && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
    };
    if !is_of(package, "._-") || !is_of(version, "._-+") || !is_of(file, "._-+~@") {
        return Some(bad_parameter("package_name, package_version or file_name is invalid"));
    }
    match method {
        "GET" | "HEAD" => {
            state.packages.get(&path.join("/")).map(|_| Reply::Json(200, Value::Null))
        }
        "PUT" => {
            if !call.is_broken {
                state.packages.insert(path.join("/"), call.request.body().into());
            }
            Some(refusal(201, "201 Created"))
        }
        _ => None,
    }
}

fn releases(state: &mut State, call: &Call<'_>, method: &str, path: &[&str]) -> Option<Reply> {
    let find = |state: &State, tag| state.releases.iter().position(|it| it.tag == tag);
    Some(match (method, path) {
        ("GET", []) => {
            let mut all: Vec<_> = state.releases.iter().collect();
            all.sort_by_key(|release| Reverse(release.date));
            call.page(all.into_iter().map(describe), PAGE)
        }
        ("GET", [tag]) => Reply::Json(200, describe(&state.releases[find(state, *tag)?])),
        ("POST", []) => create(state, call).unwrap_or_else(|refusal| refusal),
        ("POST", [tag, "assets", "links"]) => {
            let at = find(state, *tag)?;
            match link(state, &state.releases[at], &call.document) {
                Ok(asset) => state.releases[at].assets.push(asset),
                Err(refusal) => return Some(refusal),
            }
            Reply::Json(201, call.document.clone())
        }
        _ => return None,
    })
}

fn create(state: &mut State, call: &Call<'_>) -> Result<Reply, Reply> {
    let tag = call.text("tag_name").ok_or_else(|| bad_parameter("tag_name is missing"))?;
    let date = call.text("released_at").map_or_else(|| Ok(Timestamp::now()), str::parse);
    let date = date.map_err(|_| bad_parameter("released_at is invalid"))?;
    if state.releases.iter().any(|release| release.tag == tag) {
        return Err(refusal(409, "Release already exists"));
    }
    if !state.has_tag(tag) {
        let target = call.text("ref").ok_or_else(|| refusal(422, "Ref is not specified"))?;
        if !state.ensure_tag(tag, target) {
            return Err(refusal(400, "Target is invalid"));
        }
    }
    let [target, name, body] =
        ["ref", "name", "description"].map(|field| call.text(field).unwrap_or_default().to_owned());
    let mut release = Release { tag: tag.into(), target, name, body, date, ..Release::default() };
    for document in call.document["assets"]["links"].as_array().into_iter().flatten() {
        release.assets.push(link(state, &release, document)?);
    }
    let document = describe(&release);
    state.releases.push(release);
    state.latest = state.releases.iter().max_by_key(|it| it.date).map(|it| it.tag.clone());
    Ok(Reply::Json(201, document))
}

/// The link of `document`, with the file that it leads to at this moment.
fn link(state: &State, release: &Release, document: &Value) -> Result<Asset, Reply> {
    let (Some(name), Some(url)) = (document["name"].as_str(), document["url"].as_str()) else {
        return Err(bad_parameter("name or url is missing"));
    };
    if release.assets.iter().any(|asset| asset.name == name) {
        return Err(refusal(400, "Links have duplicate values"));
    }
    let is_path = |path: &str| path.len() <= 128 && path.ends_with(char::is_alphanumeric);
    if !document["direct_asset_path"].as_str().is_none_or(is_path) {
        return Err(refusal(400, "Links filepath is invalid"));
    }
    let file = url.split_once("/packages/generic/").and_then(|(_, it)| state.packages.get(it));
    Ok(Asset { id: 0, name: name.into(), content: file.cloned() })
}

fn describe(release: &Release) -> Value {
    let links: Vec<_> = release.assets.iter().map(|asset| json!({ "name": asset.name })).collect();
    json!({
        "tag_name": release.tag,
        "name": release.name,
        "description": release.body,
        "released_at": release.date.to_string(),
        "assets": { "links": links },
    })
}

fn merge_requests(
    state: &mut State,
    call: &Call<'_>,
    method: &str,
    path: &[&str],
) -> Option<Reply> {
    if call.text("title").is_some_and(|title| title.chars().count() > 255)
        || call.text("description").is_some_and(|text| text.len() > 1 << 20)
    {
        return Some(Reply::Json(400, json!({ "message": { "title": ["is too long"] } })));
    }
    let (at, status) = match (method, path) {
        ("GET", []) => {
            let shown = state.pulls.iter().enumerate().rev().filter(|(_, it)| {
                (call.admits("state", "all") || call.admits("state", state_of(it)))
                    && call.admits("source_branch", &it.head)
                    && call.admits("target_branch", &it.base)
            });
            return Some(call.page(shown.map(|(at, it)| describe_request(at, it, call)), PAGE));
        }
        ("POST", []) => {
            let fields = ["source_branch", "target_branch", "title"].map(|field| call.text(field));
            let [Some(head), Some(base), Some(_)] = fields else {
                return Some(bad_parameter("source_branch, target_branch or title is missing"));
            };
            if !state.has_branch(head) || !state.has_branch(base) {
                return Some(refusal(400, "The branch does not exist"));
            }
            if let Some(number) = state.open_pull(head, base) {
                let message = format!("An open merge request has this source branch: !{number}");
                return Some(Reply::Json(409, json!({ "message": [message] })));
            }
            state.pulls.push(Pull { head: head.into(), base: base.into(), ..Pull::default() });
            (state.pulls.len() - 1, 201)
        }
        ("PUT", [number]) => (position(&state.pulls, number)?, 200),
        _ => return None,
    };
    let request = &mut state.pulls[at];
    request.is_closed = match call.text("state_event") {
        None => request.is_closed,
        Some(word @ ("close" | "reopen")) => word == "close",
        Some(_) => return Some(bad_parameter("state_event does not have a valid value")),
    };
    request.title = call.text("title").unwrap_or(&request.title).trim().into();
    request.body = call.text("description").unwrap_or(&request.body).trim_end().into();
    // A line of the description may be a command.
    request.is_closed |= request.body.lines().any(|line| line == "/close");
    Some(Reply::Json(status, describe_request(at, request, call)))
}

fn state_of(request: &Pull) -> &'static str {
    if request.is_closed { "closed" } else { "opened" }
}

fn describe_request(at: usize, request: &Pull, call: &Call<'_>) -> Value {
    json!({
        "id": at + 1000,
        "iid": at + 1,
        "web_url": format!("{}/acme/shop/-/merge_requests/{}", call.server(), at + 1),
        "state": state_of(request),
        "title": request.title,
        "description": request.body,
        "source_branch": request.head,
        "target_branch": request.base,
        "source_project_id": if request.is_from_fork { 2 } else { 1 },
        "target_project_id": 1,
    })
}
