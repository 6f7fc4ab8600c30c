//! Keeping a backport from being the latest release on Gitea.

use serde_json::{Value, json};

use super::Turn::{self, Answer};
use super::{NONE, Stage, pauses};
use crate::base::Version;
use crate::model::workspace::{ForgeKind, Package};
use crate::services::forge::draft::Draft;
use crate::services::forge::forges::api_of;

const EDITED: Turn = Answer(200, Value::Null);

/// What an earlier version of dispat may have left in the notes of a draft.
const MARK: &str = "\n\n<!-- dispat has made this a draft to renew its date. Publish it again. -->";

fn release(id: u64, tag: &str) -> Value {
    json!({ "id": id, "tag_name": tag, "body": "Notes.", "draft": false, "prerelease": false })
}

/// Plays `turns` after the release of the backport `ui@1.0.1`. Gives the journal and what was sent.
fn restore(turns: impl IntoIterator<Item = Turn>) -> (String, Vec<Value>) {
    let packages = ["ui", "cli"].map(|name| Package::new(name.into(), name.into()));
    let backport = Draft {
        package: "ui".into(),
        version: Version::new(1, 0, 1),
        tag: "ui@1.0.1".into(),
        name: String::new(),
        text: String::new(),
        commitish: "c0".into(),
        is_backport: true,
        is_held: false,
        packages: &packages,
    };
    let stage = Stage::new(turns.into_iter().collect());
    let journal = stage.play(ForgeKind::Gitea, async |client| {
        if let Err(failed) = api_of(client).restore_latest(&backport).await {
            stage.note(format!("error: {}", failed.error));
        }
    });
    (journal, stage.documents.into_inner().unwrap())
}

fn list(releases: &[&Value]) -> Vec<Turn> {
    vec![Answer(200, json!(releases)), NONE]
}

fn renewal(release: &Value) -> Vec<Turn> {
    vec![Answer(200, release.clone()), EDITED, EDITED]
}

#[test]
fn the_newest_stable_release_that_is_no_backport_gets_its_place_back() {
    let (own, other) = (release(9, "ui@1.0.1"), release(8, "cli@1.0.1"));
    let (mut beta, mut draft) = (release(7, "ui@3.0.0-beta.1"), release(6, "ui@2.1.0"));
    (beta["prerelease"], draft["draft"]) = (true.into(), true.into());
    let (cli, ui) = (release(5, "cli@2.0.0"), release(4, "ui@2.0.0"));
    let turns =
        [list(&[&own, &other, &beta, &draft, &cli, &ui]), renewal(&cli), list(&[&cli, &own])];
    let (journal, sent) = restore(turns.into_iter().flatten());
    assert_eq!(journal.matches("PATCH R/releases/5\n").count(), 2, "{journal}");
    let hide = json!({ "draft": true, "body": format!("Notes.{MARK}") });
    assert_eq!(sent, [hide, json!({ "draft": false, "body": "Notes." })]);
}

#[test]
fn a_release_that_was_left_hidden_is_published_without_its_mark() {
    for (notes, restored) in [("Notes.", "Notes."), ("", "\n")] {
        let mut hidden = release(4, "ui@2.0.0");
        (hidden["draft"], hidden["body"]) = (true.into(), format!("{notes}{MARK}").into());
        let (_, sent) =
            restore([Answer(200, json!([hidden, release(9, "ui@1.0.1")])), EDITED, NONE]);
        assert_eq!(sent, [json!({ "draft": false, "body": restored })]);
    }
}

#[test]
fn a_release_is_published_again_even_if_hiding_it_seems_to_have_failed() {
    let (own, higher) = (release(9, "ui@1.0.1"), release(4, "ui@2.0.0"));
    let down = || Answer(504, Value::Null);
    let tries = vec![Answer(200, higher.clone()), down(), down(), down(), EDITED];
    let (journal, sent) = restore([list(&[&own, &higher]), tries].into_iter().flatten());
    assert!(journal.ends_with("HTTP 504"), "{journal}");
    assert_eq!(sent.last().unwrap()["draft"], false);
}

#[test]
fn a_backport_that_stays_ahead_is_an_error_after_three_tries() {
    let (own, higher) = (release(9, "ui@1.0.1"), release(4, "ui@2.0.0"));
    let tries = (0..3).flat_map(|_| [list(&[&own, &higher]), renewal(&higher)]);
    let (journal, _) = restore(tries.chain([list(&[&own, &higher])]).flatten());
    assert_eq!(pauses(&journal), ["1s", "2s", "5s"]);
    assert!(journal.contains("error: Gitea still shows a backport"), "{journal}");
}
