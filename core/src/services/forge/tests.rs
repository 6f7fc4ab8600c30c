//! The protocol against scripted answers, on a clock that only counts.

use std::collections::VecDeque;
use std::future::pending;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use futures::executor::block_on;
use insta::assert_snapshot;
use serde_json::{Value, json};

use super::*;
use crate::base::Environment;
use crate::model::outcome::ForgeUnconfigured;
use crate::model::workspace::Forge;
use crate::ports::{Clock, Http, HttpAnswer, HttpRequest, ShellError, Timestamp};

enum Turn {
    Answer(u16, Value),
    Limited(u16, u64),
    Broken,
    Silent,
}
use Turn::{Answer, Broken, Limited, Silent};

const MISSING: Turn = Answer(404, Value::Null);
const CREATED: Turn = Answer(201, Value::Null);

/// A forge that plays `turns`, and a journal of all that happens.
struct Stage {
    turns: Mutex<VecDeque<Turn>>,
    journal: Mutex<Vec<String>>,
}

impl Stage {
    fn note(&self, line: String) {
        self.journal.lock().unwrap().push(line);
    }
}

#[async_trait]
impl Http for Stage {
    async fn request(&self, request: &HttpRequest) -> Result<HttpAnswer, ShellError> {
        self.note(format!("{} {}", request.method, request.url));
        let turn = self.turns.lock().unwrap().pop_front().expect("one request too many");
        match turn {
            Answer(status, body) => {
                Ok(HttpAnswer { status, retry_after: None, body: body.to_string().into() })
            }
            Limited(status, seconds) => {
                let retry_after = Some(Duration::from_secs(seconds));
                Ok(HttpAnswer { status, retry_after, body: Vec::new() })
            }
            Broken => Err(ShellError::Http("connection reset".into())),
            Silent => pending().await,
        }
    }

    async fn file_size(&self, file: &Path) -> Result<u64, ShellError> {
        if file.starts_with("/out") {
            Ok(1000 << 10)
        } else {
            Err(ShellError::Http("missing".into()))
        }
    }
}

#[async_trait]
impl Clock for Stage {
    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }

    async fn sleep(&self, duration: Duration) {
        self.note(format!("{duration:?} pass"));
    }
}

fn target(api_url: &str, variables: &[(&str, &str)]) -> Result<Target, ForgeUnconfigured> {
    let settings = Forge { api_url: api_url.into(), repo: Some("r".into()), ..Forge::default() };
    Target::resolve(&settings, &variables.iter().copied().collect::<Environment>())
}

fn play_at(api_url: &str, paths: &str, turns: Vec<Turn>) -> String {
    let stage = Stage { turns: Mutex::new(turns.into()), journal: Mutex::default() };
    let target = &target(api_url, &[("GITHUB_REPOSITORY", "o/x"), ("GITHUB_TOKEN", "t")]).unwrap();
    let report = |event: ForgeEvent<'_>| {
        if !matches!(event, ForgeEvent::Called(..)) {
            stage.note(format!("{event:?}"));
        }
    };
    let draft = Draft {
        tag_name: "a/b@1".into(),
        name: String::new(),
        body: String::new(),
        prerelease: false,
        target_commitish: None,
    };
    let api = Api { target, http: &stage, clock: &stage, report: &report };
    for error in block_on(complete(&api, &draft, paths)) {
        stage.note(format!("error: {error}"));
    }
    assert!(stage.turns.lock().unwrap().is_empty(), "a request is missing");
    stage.journal.into_inner().unwrap().join("\n")
}

fn play(paths: &str, turns: Vec<Turn>) -> String {
    play_at("https://api/", paths, turns).replace("https://api/repos/o/r", "R")
}

#[test]
fn a_target_needs_a_repository_and_then_a_token() {
    let (owner, token) = (("GITHUB_REPOSITORY", "o?/x"), ("GITHUB_TOKEN", "t\n"));
    assert_eq!(target("http://a", &[token]), Err(ForgeUnconfigured::Repository));
    assert_eq!(target("http://a", &[owner]), Err(ForgeUnconfigured::Token("GITHUB_TOKEN".into())));
    assert_eq!(target("http://a", &[owner, token]).unwrap().url, "http://a/repos/o%3F/r");
}

#[test]
fn a_read_has_three_tries() {
    assert_snapshot!(play("", vec![Broken, Silent, Answer(502, json!({ "message": "down" }))]), @r"
    GET R/releases/tags/a%2Fb%401
    500ms pass
    GET R/releases/tags/a%2Fb%401
    30s pass
    1s pass
    GET R/releases/tags/a%2Fb%401
    error: GET R/releases/tags/a%2Fb%401: HTTP 502: down
    ");
    assert!(play("", vec![Answer(403, Value::Null)]).ends_with("HTTP 403"));
}

#[test]
fn a_rate_limit_is_waited_out_up_to_a_bound() {
    let journal = play("", vec![Limited(429, 7), Limited(403, 3600), MISSING, CREATED]);
    let pauses: Vec<_> = journal.lines().filter(|line| line.ends_with("pass")).collect();
    assert_eq!(pauses, ["7s pass", "30s pass"]);
}

#[test]
fn a_creation_is_read_back_and_never_sent_twice() {
    let found = || Answer(200, json!({}));
    assert!(play("", vec![MISSING, Broken, found()]).ends_with(r#"Created("a/b@1")"#));
    let raced = play("", vec![MISSING, Answer(422, Value::Null), found()]);
    assert!(raced.ends_with(r#"Exists("a/b@1")"#));
    let why = json!({ "message": "Invalid", "errors": [{ "field": "target_commitish" }] });
    let refused = play("", vec![MISSING, Answer(422, why), MISSING]);
    assert!(refused.ends_with("POST R/releases: HTTP 422: Invalid, target_commitish"), "{refused}");
    assert!(play("", vec![MISSING, Limited(429, 1)]).ends_with("HTTP 429"));
}

#[test]
fn only_the_assets_that_are_not_whole_are_uploaded() {
    let release = json!({ "upload_url": "https://up{?name}", "assets": [
        { "name": "whole", "state": "uploaded" },
        { "name": "a.1.deb", "state": "uploaded" },
        { "name": "half", "state": "starter", "id": 7 },
    ]});
    let paths = "/out/whole /out/a~1.deb /out/half dist/x /gone /out/2/half\n/out/slow /out/b&c";
    let turns = vec![Answer(200, release), Answer(204, Value::Null), CREATED, Silent, CREATED];
    assert_snapshot!(play(paths, turns), @r#"
    GET R/releases/tags/a%2Fb%401
    Exists("a/b@1")
    AssetSkipped("a/b@1", "dist/x", "not an absolute path")
    AssetSkipped("a/b@1", "/gone", "missing")
    AssetSkipped("a/b@1", "/out/2/half", "an earlier asset has the same file name")
    DELETE R/releases/assets/7
    POST https://up?name=half
    Uploaded("a/b@1", "half")
    POST https://up?name=slow
    70s pass
    POST https://up?name=b%26c
    Uploaded("a/b@1", "b&c")
    error: cannot upload slow: POST https://up?name=slow: no answer within 70s
    "#);
}

#[test]
fn an_upload_needs_an_address_that_is_as_safe_as_the_api() {
    assert!(play("/out/a", vec![MISSING, CREATED]).ends_with("named no upload_url"));
    let plain = Answer(201, json!({ "upload_url": "http://up" }));
    assert!(play("/out/a", vec![MISSING, plain]).ends_with("the token is not sent there"));
}

#[test]
fn gitea_lists_assets_without_a_state_and_takes_them_by_the_id_of_the_release() {
    let release = Answer(200, json!({ "id": 3, "assets": [{ "name": "a" }] }));
    let journal = play_at("http://tea/api/v1", "/out/a /out/b", vec![release, CREATED]);
    assert!(journal.contains("POST http://tea/api/v1/repos/o/r/releases/3/assets?name=b\n"));
}
