//! Keeping a backport from being the latest release on Gitea.
//!
//! The latest release is the published, stable one with the newest date. No request sets that date, but
//! saving a release as a draft makes it the present, and publishing the draft leaves it so. The release that
//! a backport has displaced is therefore made a draft and published again. It keeps its id and its files.
//!
//! The request that hides a release also appends [`MARK`] to its notes, and the one that publishes it takes
//! that off. So a run that follows a kill can tell this draft from one that has to stay hidden.

use std::time::Duration;

use serde_json::{Value, json};

use crate::base::TagName;
use crate::services::forge::api::{Release, Visibility};
use crate::services::forge::client::{Client, Failed};
use crate::services::forge::draft::Draft;
use crate::services::forge::shared::{release_of, release_path};

/// A draft may wait through an upgrade of dispat, so this text must stay as it is.
const MARK: &str = "\n\n<!-- dispat has made this a draft to renew its date. Publish it again. -->";

/// The pause before each try. Dates count in seconds, and that of a backport may come from its tag, and
/// so from a clock that is ahead of Gitea's.
const PAUSES: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(5)];

/// How many pages of the newest releases are read.
const MOST_PAGES: usize = 20;

/// Gives the place of the latest release back to the one that the published `backport` has taken it from.
pub(super) async fn restore(client: Client<'_>, backport: &Draft<'_>) -> Result<(), Failed> {
    let mut pauses = PAUSES.into_iter();
    loop {
        let releases = published_releases(client).await?;
        let Some(displaced) = displaced_among(&releases, backport) else { return Ok(()) };
        let Some(pause) = pauses.next() else {
            return Err(Failed::unusable(format!(
                "Gitea still shows a backport as the latest release, in place of {}; check that its \
                 clock and that of this machine agree",
                tag_of(displaced)
            )));
        };
        client.clock.sleep(pause).await;
        renew_date(client, displaced).await?;
    }
}

/// The releases that may be the latest, the newest first. Any that a run has left hidden are published.
async fn published_releases(client: Client<'_>) -> Result<Vec<Release>, Failed> {
    let mut releases = Vec::new();
    for number in 1..=MOST_PAGES {
        let (documents, is_last) = client.page("/releases", number).await?;
        for release in documents.into_iter().map(release_of) {
            if release.visibility == Visibility::Hidden {
                if !notes_of(&release).ends_with(MARK) {
                    continue;
                }
                publish_again(client, &release).await?;
            }
            if release.document["prerelease"] != true {
                releases.push(release);
            }
        }
        if is_last {
            break;
        }
    }
    Ok(releases)
}

/// The newest of `releases` that is no backport, unless it is the latest already. One run may publish
/// several backports, so it need not be the one next to `backport`.
fn displaced_among<'r>(releases: &'r [Release], backport: &Draft<'_>) -> Option<&'r Release> {
    let tags: Vec<_> = releases.iter().map(tag_of).collect();
    let is_backport = |tag: &TagName| {
        let mut formats = backport.packages.iter().map(|package| &package.tags);
        *tag == backport.tag
            || formats.any(|format| {
                format.read(tag.as_str()).is_some_and(|it| format.has_stable_above(&it, &tags))
            })
    };
    let position = tags.iter().position(|tag| !is_backport(tag))?;
    (position > 0).then(|| &releases[position])
}

async fn renew_date(client: Client<'_>, release: &Release) -> Result<(), Failed> {
    // Somebody may have edited it during the pause.
    let release = release_of(client.get(&release_path(release)?).await?);
    if release.visibility == Visibility::Hidden {
        return Ok(());
    }
    let marked = format!("{}{MARK}", unmarked_notes(&release));
    let hidden = edit(client, &release, &json!({ "draft": true, "body": marked })).await;
    // A request that has failed may have landed all the same.
    publish_again(client, &release).await?;
    hidden
}

async fn publish_again(client: Client<'_>, release: &Release) -> Result<(), Failed> {
    // Gitea takes an empty text for no change, which would leave the mark.
    let notes = Some(unmarked_notes(release)).filter(|it| !it.is_empty()).unwrap_or("\n");
    let published = edit(client, release, &json!({ "draft": false, "body": notes })).await;
    published.map_err(|failed| {
        Failed::unusable(format!(
            "the release of {} may be left as a draft, which dispat makes it for a moment so that it \
             stays the latest; release again, or publish it by hand: {}",
            tag_of(release),
            failed.error
        ))
    })
}

/// An edit is safe to repeat, so nothing has to be looked up after a failure.
async fn edit(client: Client<'_>, release: &Release, change: &Value) -> Result<(), Failed> {
    let path = release_path(release)?;
    let write = async || client.write("PATCH", &path, change).await;
    client.land(write, async || Ok(None)).await.map(drop)
}

fn tag_of(release: &Release) -> TagName {
    TagName::new(release.document["tag_name"].as_str().unwrap_or_default())
}

fn notes_of(release: &Release) -> &str {
    release.document["body"].as_str().unwrap_or_default()
}

fn unmarked_notes(release: &Release) -> &str {
    notes_of(release).trim_end_matches(MARK)
}
