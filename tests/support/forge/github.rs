//! The rules of GitHub's REST API for releases, pull requests and the protection of branches.

use serde_json::{Value, json};

use super::call::Call;
use super::state::{Asset, Pull, Release, State, position};
use super::{READ_ONLY_TOKEN, TOKEN};
use crate::support::web::Reply;

const PAGE: usize = 30;

pub(super) fn answer(state: &mut State, call: &Call<'_>) -> Reply {
    let token = call.request.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
    let may_write = match token {
        Some(TOKEN) => true,
        Some(READ_ONLY_TOKEN) => false,
        _ => return refusal(401, "Bad credentials"),
    };
    if call.request.header("user-agent").is_none() || !may_write && !call.is_read() {
        return refusal(403, "Resource not accessible by integration");
    }
    let place = call.place.join("/");
    let answered = match (&*place, &*call.request.method, &call.path()[..]) {
        ("uploads/repos/acme/shop", "POST", ["releases", id, "assets"]) => {
            position(&state.releases, id).map(|at| upload(state, at, call))
        }
        ("repos/acme/shop", method, ["releases", rest @ ..]) => {
            releases(state, call, method, rest, may_write)
        }
        ("repos/acme/shop", method, ["pulls", rest @ ..]) => pulls(state, call, method, rest),
        ("repos/acme/shop", "GET", path) => settings(state, call, path),
        _ => None,
    };
    answered.unwrap_or_else(|| refusal(404, "Not Found"))
}

fn refusal(status: u16, message: &str) -> Reply {
    Reply::Json(status, json!({ "message": message }))
}

fn invalid(field: &str, code: &str) -> Reply {
    let errors = json!([{ "field": field, "code": code }]);
    Reply::Json(422, json!({ "message": "Validation Failed", "errors": errors }))
}

fn settings(state: &State, call: &Call<'_>, path: &[&str]) -> Option<Reply> {
    let document = match path {
        [] => json!({ "permissions": { "admin": state.is_admin, "push": state.is_admin } }),
        ["branches", _, "protection"] if !state.is_admin => {
            return Some(refusal(403, "Resource not accessible by integration"));
        }
        ["branches", "main", "protection"] => state.protection.clone()?,
        ["branches", name] if state.has_branch(name) => {
            let protection = state.protection.as_ref().filter(|_| *name == "main");
            let rules = protection.unwrap_or(&Value::Null);
            let contexts = &rules["required_status_checks"]["contexts"];
            let level = match (contexts.is_array(), rules["enforce_admins"]["enabled"] == true) {
                (false, _) => "off",
                (true, false) => "non_admins",
                (true, true) => "everyone",
            };
            let checks = json!({ "enforcement_level": level, "contexts": contexts });
            json!({
                "protected": protection.is_some() || *name == "main" && state.ruleset.is_some(),
                "protection": { "enabled": protection.is_some(), "required_status_checks": checks },
            })
        }
        ["rules", "branches", name] => {
            let rules = state.ruleset.iter().filter(|_| *name == "main").flat_map(|it| &it.0);
            return Some(call.page(rules.map(|it| json!({ "type": it, "ruleset_id": 1 })), PAGE));
        }
        ["rulesets", "1"] => json!({ "current_user_can_bypass": state.ruleset.as_ref()?.1 }),
        _ => return None,
    };
    Some(Reply::Json(200, document))
}

fn releases(
    state: &mut State,
    call: &Call<'_>,
    method: &str,
    path: &[&str],
    sees_drafts: bool,
) -> Option<Reply> {
    Some(match (method, path) {
        ("GET", []) => {
            let all = (0..state.releases.len()).rev();
            let shown = all.filter(|at| sees_drafts || !state.releases[*at].is_draft);
            call.page(shown.map(|at| describe(state, at, call)), PAGE)
        }
        ("GET", ["tags", tag]) => {
            let at = state.releases.iter().position(|it| it.tag == *tag && !it.is_draft)?;
            Reply::Json(200, describe(state, at, call))
        }
        ("POST", [] | ["generate-notes"]) if call.text("tag_name").is_none() => {
            invalid("tag_name", "missing_field")
        }
        ("POST", ["generate-notes"]) => Reply::Json(200, json!({ "name": "", "body": "" })),
        ("POST", []) => {
            let blank = Release { target: "main".into(), ..Release::default() };
            save(state, state.releases.len(), blank, call)
        }
        ("PATCH", [id]) => {
            let at = position(&state.releases, id)?;
            save(state, at, state.releases[at].clone(), call)
        }
        ("DELETE", ["assets", id]) => {
            let is_it = |asset: &Asset| asset.id.to_string() == *id;
            let release = state.releases.iter_mut().find(|it| it.assets.iter().any(is_it))?;
            if release.is_immutable {
                return Some(refusal(422, "Cannot delete asset from an immutable release"));
            }
            release.assets.retain(|asset| !is_it(asset));
            Reply::Json(204, Value::Null)
        }
        _ => return None,
    })
}

/// Puts `release` at position `at`, with the changes of `call`. A tag may have many drafts.
fn save(state: &mut State, at: usize, mut release: Release, call: &Call<'_>) -> Reply {
    let is_new = at == state.releases.len();
    let was_published = !is_new && !release.is_draft;
    let texts = [
        ("tag_name", &mut release.tag),
        ("target_commitish", &mut release.target),
        ("name", &mut release.name),
        ("body", &mut release.body),
    ];
    for (field, value) in texts {
        call.text(field).unwrap_or(&value.clone()).clone_into(value);
    }
    release.is_draft = call.document["draft"].as_bool().unwrap_or(release.is_draft);
    release.is_prerelease = call.document["prerelease"].as_bool().unwrap_or(release.is_prerelease);
    let rank = &call.document["make_latest"];
    if !rank.is_null() && !["true", "false", "legacy"].iter().any(|word| rank == word) {
        return invalid("make_latest", "invalid");
    }
    if release.body.chars().count() > 125_000 {
        return invalid("body", "custom");
    }
    if release.is_immutable && (release.is_draft || release.tag != state.releases[at].tag) {
        return refusal(422, "The release is immutable");
    }
    if !state.has_tag(&release.tag) && !state.knows(&release.target) {
        return invalid("target_commitish", "invalid");
    }
    if !release.is_draft && !was_published {
        if state.releases.iter().any(|it| it.tag == release.tag && !it.is_draft) {
            return invalid("tag_name", "already_exists");
        }
        assert!(state.ensure_tag(&release.tag, &release.target));
        release.is_immutable = state.has_immutable_releases;
        if !release.is_prerelease && rank != "false" {
            state.latest = Some(release.tag.clone());
        }
    }
    if is_new {
        state.releases.push(release);
    } else {
        state.releases[at] = release;
    }
    Reply::Json(if is_new { 201 } else { 200 }, describe(state, at, call))
}

fn describe(state: &State, at: usize, call: &Call<'_>) -> Value {
    let (release, id) = (&state.releases[at], at + 1);
    let server = state.upload_server.clone().unwrap_or_else(|| call.server());
    let assets = release.assets.iter().map(|asset| {
        let progress = if asset.content.is_some() { "uploaded" } else { "starter" };
        json!({ "id": asset.id, "name": asset.name, "state": progress })
    });
    json!({
        "id": id,
        "tag_name": release.tag,
        "name": release.name,
        "body": release.body,
        "draft": release.is_draft,
        "immutable": release.is_immutable,
        "upload_url": format!("{server}/uploads/repos/acme/shop/releases/{id}/assets{{?name,label}}"),
        "assets": assets.collect::<Vec<_>>(),
    })
}

fn upload(state: &mut State, at: usize, call: &Call<'_>) -> Reply {
    let release = &mut state.releases[at];
    let has_headers =
        ["content-type", "content-length"].iter().all(|name| call.request.header(name).is_some());
    let Some(name) = call.parameter("name").filter(|_| has_headers) else {
        return refusal(400, "An upload needs a name, a type and a length");
    };
    if release.is_immutable {
        return refusal(422, "Cannot upload assets to an immutable release.");
    }
    if release.assets.iter().any(|asset| asset.name == name) {
        return invalid("name", "already_exists");
    }
    state.last_asset += 1;
    let content = (!call.is_broken).then(|| call.request.body().into());
    release.assets.push(Asset { id: state.last_asset, name: name.into(), content });
    Reply::Json(201, json!({ "id": state.last_asset, "name": name }))
}

fn pulls(state: &mut State, call: &Call<'_>, method: &str, path: &[&str]) -> Option<Reply> {
    let is_longer = |field, most| call.text(field).is_some_and(|it| it.chars().count() > most);
    if is_longer("title", 256) || is_longer("body", 65_536) {
        return Some(invalid("body", "custom"));
    }
    Some(match (method, path) {
        ("GET", []) => {
            let wanted = call.parameter("state").unwrap_or("open");
            // A `head` without its owner is no filter.
            let head = call.parameter("head").filter(|head| head.contains(':'));
            let shown = state.pulls.iter().enumerate().rev().filter(|(_, it)| {
                (wanted == "all" || it.is_closed == (wanted == "closed"))
                    && head.is_none_or(|head| head == format!("acme:{}", it.head))
                    && call.admits("base", &it.base)
            });
            call.page(shown.map(|(at, pull)| describe_pull(at, pull, call)), PAGE)
        }
        ("POST", []) => open_pull(state, call),
        ("PATCH", [number]) => {
            let at = position(&state.pulls, number)?;
            let pull = &mut state.pulls[at];
            pull.is_closed = match call.text("state") {
                None => pull.is_closed,
                Some(word @ ("open" | "closed")) => word == "closed",
                Some(_) => return Some(invalid("state", "invalid")),
            };
            pull.title = call.text("title").unwrap_or(&pull.title).into();
            pull.body = call.text("body").unwrap_or(&pull.body).into();
            Reply::Json(200, describe_pull(at, pull, call))
        }
        _ => return None,
    })
}

fn open_pull(state: &mut State, call: &Call<'_>) -> Reply {
    let fields = ["head", "base", "title"];
    if let Some(field) = fields.iter().find(|it| call.text(it).is_none_or(str::is_empty)) {
        return invalid(field, "missing_field");
    }
    let [head, base, title, body] =
        ["head", "base", "title", "body"].map(|it| call.text(it).unwrap_or_default().to_owned());
    let head = head.trim_start_matches("acme:").to_owned();
    if !state.has_branch(&head) || !state.has_branch(&base) {
        return invalid("head", "invalid");
    }
    if state.open_pull(&head, &base).is_some() {
        let errors = json!([{ "code": "custom", "message": "A pull request already exists" }]);
        return Reply::Json(422, json!({ "message": "Validation Failed", "errors": errors }));
    }
    let pull = Pull { head, base, title, body, ..Pull::default() };
    let document = describe_pull(state.pulls.len(), &pull, call);
    state.pulls.push(pull);
    Reply::Json(201, document)
}

fn describe_pull(at: usize, pull: &Pull, call: &Call<'_>) -> Value {
    json!({
        "number": at + 1,
        "html_url": format!("{}/acme/shop/pull/{}", call.server(), at + 1),
        "state": if pull.is_closed { "closed" } else { "open" },
        "title": pull.title,
        "body": Some(&pull.body).filter(|body| !body.is_empty()),
        "head": { "ref": pull.head, "repo": { "id": if pull.is_from_fork { 2 } else { 1 } } },
        "base": { "ref": pull.base, "repo": { "id": 1 } },
    })
}
