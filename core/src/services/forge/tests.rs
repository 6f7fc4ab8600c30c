//! The protocol against scripted answers, on a clock that only counts.

mod latest;
mod requests;
mod targets;

use std::collections::VecDeque;
use std::future::pending;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use futures::executor::block_on;
use insta::assert_snapshot;
use serde_json::{Value, json};

use super::client::Client;
use super::completion::complete;
use super::draft::Draft;
use super::forges::api_of;
use super::{Files, Target};
use crate::base::{Digest, Environment, Interrupt, Version};
use crate::model::workspace::{Forge, ForgeKind};
use crate::ports::{BodyPart, Clock, Http, HttpAnswer, HttpRequest, ShellError, Timestamp};
use crate::runtime::event::ForgeEvent;

enum Turn {
    Answer(u16, Value),
    Limited(u16, u64),
    Broken,
    Silent,
}
use Turn::{Answer, Broken, Limited, Silent};

const MISSING: Turn = Answer(404, Value::Null);
const NONE: Turn = Answer(200, Value::Array(Vec::new()));
const CREATED: Turn = Answer(201, Value::Null);

/// A forge that plays `turns`, and a journal of all that happens.
struct Stage {
    turns: Mutex<VecDeque<Turn>>,
    journal: Mutex<Vec<String>>,
    documents: Mutex<Vec<Value>>,
    interrupt: Interrupt,
}

impl Stage {
    fn new(turns: Vec<Turn>) -> Self {
        let (journal, documents, interrupt) = Default::default();
        Self { turns: Mutex::new(turns.into()), journal, documents, interrupt }
    }

    /// Lets `act` speak to a forge of `kind`, which has to use up the turns, and gives the journal.
    fn play(&self, kind: ForgeKind, act: impl AsyncFnOnce(Client<'_>)) -> String {
        let settings = Forge {
            kind: Some(kind),
            api_url: Some("https://api.test/".into()),
            owner: Some("o".into()),
            repo: Some("r".into()),
            token_env: Some("KEY".into()),
            ..Forge::default()
        };
        let target = &Target::resolve(&settings, &Environment::from_iter([("KEY", "t")])).unwrap();
        let report = &|event: ForgeEvent<'_>| {
            if !matches!(event, ForgeEvent::Called(..) | ForgeEvent::Waiting(_)) {
                self.note(format!("{event:?}"));
            }
        };
        block_on(act(Client {
            target,
            http: self,
            clock: self,
            interrupt: &self.interrupt,
            report,
        }));
        assert!(self.turns.lock().unwrap().is_empty(), "a request is missing");
        self.journal.lock().unwrap().join("\n").replace(&target.url, "R")
    }

    fn release(&self, kind: ForgeKind, files: Files<'_>) -> String {
        let draft = Draft {
            package: "a/b".into(),
            version: Version::new(1, 0, 0),
            tag: "a/b@1".into(),
            name: "ours".into(),
            text: "our text".into(),
            commitish: "c0".into(),
            is_backport: false,
            is_held: false,
            packages: &[],
        };
        self.play(kind, async |client| {
            for error in complete(&*api_of(client), &draft, files).await.into_errors() {
                self.note(format!("error: {error}"));
            }
        })
    }

    fn note(&self, line: String) {
        self.journal.lock().unwrap().push(line);
    }
}

#[async_trait]
impl Http for Stage {
    async fn request(&self, request: &HttpRequest) -> Result<HttpAnswer, ShellError> {
        self.note(format!("{} {}", request.method, request.url));
        if let [BodyPart::Text(text)] = &request.body[..] {
            self.documents.lock().unwrap().push(serde_json::from_str(text).unwrap());
        }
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

    async fn file_digest(&self, _: &Path) -> Result<Digest, ShellError> {
        unreachable!("no earlier run has left a fingerprint")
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

fn play(paths: &str, turns: Vec<Turn>) -> String {
    Stage::new(turns).release(ForgeKind::GitHub, Files::at(paths))
}

fn pauses(journal: &str) -> Vec<&str> {
    journal.lines().filter_map(|line| line.strip_suffix(" pass")).collect()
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
fn a_rate_limit_is_waited_out_for_reads_and_writes() {
    let secondary = Answer(403, json!({ "message": "You have exceeded a secondary rate limit" }));
    let turns = vec![Limited(429, 7), MISSING, NONE, Limited(403, 90), secondary, CREATED];
    let journal = play("", turns);
    assert_eq!(pauses(&journal), ["7s", "90s", "60s"]);
    assert!(journal.ends_with(r#"Created("a/b@1")"#));
}

#[test]
fn the_wait_for_a_rate_limit_has_bounds_and_ends_at_an_interrupt() {
    let too_long = play("", vec![Limited(429, 200), Limited(403, 101)]);
    assert_eq!(pauses(&too_long), ["200s"]);
    assert!(too_long.ends_with("HTTP 403; its rate limit lasts another 101s"), "{too_long}");
    assert!(pauses(&play("", vec![Limited(429, u64::MAX)])).is_empty());
    assert_eq!(pauses(&play("", (0..6).map(|_| Limited(429, 0)).collect())), ["1s"; 5]);

    let stage = Stage::new(vec![Limited(429, 7)]);
    stage.interrupt.raise();
    assert!(pauses(&stage.release(ForgeKind::GitHub, Files::at(""))).is_empty());
}

#[test]
fn a_creation_is_sent_again_only_if_it_is_not_found() {
    let found = || Answer(200, json!({}));
    assert!(play("", vec![MISSING, NONE, Broken, found()]).ends_with(r#"Created("a/b@1")"#));
    let raced = play("", vec![MISSING, NONE, Answer(422, Value::Null), found()]);
    assert!(raced.ends_with(r#"Exists("a/b@1")"#));
    let why = json!({ "message": "Invalid", "errors": [{ "field": "target_commitish" }] });
    let refused = play("", vec![MISSING, NONE, Answer(422, why), MISSING, NONE]);
    assert!(refused.ends_with("POST R/releases: HTTP 422: Invalid, target_commitish"), "{refused}");

    let down = || Answer(500, Value::Null);
    let unread = play("", vec![MISSING, NONE, down(), Broken, Broken, Broken]);
    assert!(unread.ends_with("POST R/releases: HTTP 500"), "{unread}");
    let thrice = (0..3).flat_map(|_| [down(), MISSING, NONE]);
    let failed = play("", [MISSING, NONE].into_iter().chain(thrice).collect());
    assert!(failed.ends_with("POST R/releases: HTTP 500"), "{failed}");
}

#[test]
fn only_the_assets_that_are_not_whole_are_uploaded() {
    let release = || {
        let assets = json!([
            { "name": "whole", "state": "uploaded" },
            { "name": "a.1.deb", "state": "uploaded" },
            { "name": "half", "state": "starter", "id": 7 },
        ]);
        Answer(200, json!({ "upload_url": "https://uploads.test{?name}", "assets": assets }))
    };
    let paths = "/out/whole /out/a~1.deb /out/half dist/x /gone /out/2/half\n/out/slow /out/b&c";
    let (deleted, refused) = (Answer(204, Value::Null), Answer(413, Value::Null));
    let turns = vec![release(), deleted, CREATED, Silent, release(), refused, CREATED];
    assert_snapshot!(play(paths, turns), @r#"
    AssetSkipped("a/b@1", "dist/x", "not an absolute path")
    AssetSkipped("a/b@1", "/gone", "missing")
    AssetSkipped("a/b@1", "/out/2/half", "an earlier asset has the same file name")
    GET R/releases/tags/a%2Fb%401
    Exists("a/b@1")
    DELETE R/releases/assets/7
    POST https://uploads.test?name=half
    Uploaded("a/b@1", "half")
    POST https://uploads.test?name=slow
    70s pass
    500ms pass
    GET R/releases/tags/a%2Fb%401
    POST https://uploads.test?name=slow
    POST https://uploads.test?name=b%26c
    Uploaded("a/b@1", "b&c")
    error: cannot upload slow: POST https://uploads.test?name=slow: HTTP 413
    "#);
}

#[test]
fn an_asset_that_github_has_respelt_is_known_again() {
    let assets = json!([
        { "name": "e.zip", "label": "é.zip", "state": "uploaded" },
        { "name": "_a.tgz", "state": "uploaded" },
    ]);
    let release = json!({ "upload_url": "https://uploads.test{?name}", "assets": assets });
    let journal = play("/out/é.zip /out/é_a.tgz /out/ü.tar", vec![Answer(200, release), CREATED]);
    assert!(
        journal.contains("POST https://uploads.test?name=%C3%BC.tar&label=%C3%BC.tar\n"),
        "{journal}"
    );
}

#[test]
fn an_upload_goes_only_to_the_server_of_the_api() {
    assert!(play("/out/a", vec![MISSING, NONE, CREATED]).ends_with("named no upload_url"));
    for url in [
        "http://api.test/up",
        "https://other.test/up",
        "https://uploads.test.other.test/up",
        "https://api.test:8443/up",
        "https://other.test\\@api.test/up",
        "/up",
    ] {
        let journal =
            play("/out/a", vec![MISSING, NONE, Answer(201, json!({ "upload_url": url }))]);
        assert!(journal.ends_with("the token is not sent there"), "{url}: {journal}");
    }
}

#[test]
fn a_draft_keeps_the_text_of_a_person_and_not_an_old_one_of_dispat() {
    let published = |text: &str| {
        let draft =
            json!({ "id": 3, "tag_name": "a/b@1", "draft": true, "name": "theirs", "body": text });
        let stage = Stage::new(vec![MISSING, Answer(200, json!([draft])), Answer(200, json!({}))]);
        assert!(stage.release(ForgeKind::GitHub, Files::at("")).contains("PATCH R/releases/3"));
        let sent = stage.documents.into_inner().unwrap().remove(0);
        json!([sent["draft"], sent["name"], sent["body"], sent["target_commitish"]])
    };
    assert_eq!(published("By hand."), json!([false, "theirs", "By hand.", "c0"]));
    assert_eq!(
        published("### Release\n\n- commit: lost"),
        json!([false, "ours", "our text", "c0"])
    );
}

#[test]
fn gitea_lists_assets_without_a_state_and_takes_them_by_the_id_of_the_release() {
    let release = Answer(200, json!({ "id": 3, "assets": [{ "name": "a" }] }));
    let stage = Stage::new(vec![release, CREATED]);
    let journal = stage.release(ForgeKind::Gitea, Files::at("/out/a /out/b"));
    assert!(journal.contains("POST R/releases/3/assets?name=b\n"), "{journal}");
}
