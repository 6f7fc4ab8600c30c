//! Pull requests against scripted answers.

use serde_json::{Value, json};

use super::Turn::{self, Answer, Broken};
use super::{NONE, Stage};
use crate::model::workspace::ForgeKind::{self, GitHub, GitLab, Gitea};
use crate::services::forge::forges::api_of;
use crate::services::forge::{RequestDraft, requests};

/// A request from `next` in repository `from` to `main` in repository 1, with the keys of every forge.
fn request(number: u64, from: u64, body: &str) -> Value {
    json!({
        "number": number, "html_url": "page", "body": body, "title": "Release",
        "head": { "ref": "next", "repo": { "id": from } },
        "base": { "ref": "main", "repo": { "id": 1 } },
        "iid": number, "web_url": "page", "description": body,
        "source_branch": "next", "source_project_id": from,
        "target_branch": "main", "target_project_id": 1,
    })
}

fn page(requests: impl IntoIterator<Item = Value>) -> Turn {
    Answer(200, requests.into_iter().collect())
}

fn done() -> Turn {
    Answer(200, json!({}))
}

/// The journal, which ends with the outcome, and the documents that were sent.
fn ensure(kind: ForgeKind, body: &str, turns: Vec<Turn>) -> (String, Vec<Value>) {
    let stage = Stage::new(turns);
    let (head, base) = ("next".into(), "main".into());
    let draft = RequestDraft { head, base, title: "Release".into(), body: body.into() };
    let journal = stage.play(kind, async |client| {
        stage.note(match requests::ensure(&*api_of(client), &draft).await {
            Ok((request, change)) => format!("{change:?} {}", request.number),
            Err(failed) => failed.error.0,
        });
    });
    (journal, stage.documents.into_inner().unwrap())
}

#[test]
fn the_branch_of_a_fork_is_never_taken_for_the_own() {
    for kind in [GitHub, GitLab] {
        let (fork, own) = (request(1, 2, "a"), request(2, 1, "a"));
        let turns = vec![page([fork.clone()]), Answer(201, own.clone()), page([fork, own])];
        assert!(ensure(kind, "a", turns).0.ends_with("Opened 2"));
    }
}

#[test]
fn a_request_is_found_on_a_later_page_and_changed_only_if_it_differs() {
    let forks = || page((1..=100).map(|number| request(number, 2, "")));
    let (same, _) = ensure(GitHub, "a\nb\n", vec![forks(), page([request(101, 1, "a\r\nb")])]);
    assert!(same.ends_with("per_page=100&page=2\nUnchanged 101"), "{same}");
    let turns = vec![page([request(1, 2, "")]), page([request(2, 1, "old")]), NONE, done()];
    let (journal, sent) = ensure(Gitea, "new", turns);
    assert!(journal.ends_with("PATCH R/pulls/2\nUpdated 2"), "{journal}");
    assert_eq!(sent, [json!({ "title": "Release", "body": "new" })]);
}

#[test]
fn a_list_that_never_ends_is_an_error() {
    let turns = (0..100).map(|_| page([request(1, 2, "")])).collect();
    assert!(ensure(Gitea, "", turns).0.ends_with("has more than 100 pages"));
}

#[test]
fn a_lost_answer_and_a_lost_race_are_read_back() {
    let own = |body| page([request(5, 1, body)]);
    assert!(ensure(GitHub, "a", vec![NONE, Broken, own("a"), own("a")]).0.ends_with("Opened 5"));
    for (kind, status) in [(GitHub, 422), (GitLab, 409)] {
        let turns = vec![NONE, Answer(status, Value::Null), own("b"), own("b"), done()];
        assert!(ensure(kind, "a", turns).0.ends_with("Updated 5"));
    }
}

#[test]
fn of_two_that_were_opened_at_once_the_older_stays() {
    let both = page([request(6, 1, "a"), request(5, 1, "a")]);
    let (journal, sent) =
        ensure(GitLab, "a", vec![NONE, Answer(201, request(6, 1, "a")), both, done()]);
    assert!(journal.ends_with("PUT R/merge_requests/6\nUnchanged 5"), "{journal}");
    assert_eq!(sent[1], json!({ "state_event": "close" }));
}

#[test]
fn a_body_is_cut_at_a_line_and_gives_gitlab_no_orders() {
    let update = |kind, body: &str| ensure(kind, body, vec![page([request(1, 1, "")]), done()]).1;
    let sent = update(GitHub, &"- é\n".repeat(20_000));
    let body = sent[0]["body"].as_str().unwrap();
    assert!(body.chars().count() <= 65_536 && body.contains("- é\n\nThis text is too long"));
    assert_eq!(
        update(GitLab, "/merge\na/b\r\n/close")[0]["description"],
        "\\/merge\na/b\n\\/close"
    );
}

#[test]
fn closing_gives_the_request_that_was_open() {
    let close = |turns| {
        let stage = Stage::new(turns);
        stage.play(GitHub, async |client| {
            let closed = requests::close(&*api_of(client), &"next".into(), &"main".into()).await;
            stage.note(format!("{:?}", closed.unwrap().map(|request| request.number)));
        })
    };
    assert!(close(vec![page([request(1, 2, "")])]).ends_with("None"));
    assert!(close(vec![page([request(3, 1, "")]), Broken, NONE]).ends_with("Some(3)"));
}
