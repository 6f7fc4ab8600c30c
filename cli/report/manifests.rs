//! What happens to manifests, as lines of the log or of a listing.

use std::fmt::Write;

use dispat_core::base::Code;
use dispat_core::formats::manifest::{Effect, RangeEdit, Written};
use dispat_core::runtime::event::{ManifestEvent, Moved};
use serde_json::{Map, Value, json};
use tracing::{debug, info, warn};

use crate::log::{self, Stream};

/// The effects that are listed, in the order they are listed in. An edit that was already right is not.
pub(crate) const EFFECTS: [(Effect, &str); 3] =
    [(Effect::Applied, "applied"), (Effect::Skipped, "skipped"), (Effect::Missing, "missing")];

pub(crate) fn event(event: ManifestEvent<'_>) {
    match event {
        ManifestEvent::Unreadable(error) => warn!(%error, "manifest failed to parse"),
        ManifestEvent::Ambiguous(name) => warn!(
            code = Code::W220.as_str(),
            name,
            remedy = "give the name to one of them with manifestNames",
            "several packages answer to one name, so it stands for none"
        ),
        ManifestEvent::Reconciled { manifest, ranges, version_written } => {
            info!(
                manifest,
                ranges,
                versionWritten = version_written,
                brief = format!("updated {manifest}"),
                "manifest reconciled"
            )
        }
        ManifestEvent::Replaced(file, occurrences) => {
            info!(file, occurrences, brief = format!("updated {file}"), "file reconciled")
        }
        ManifestEvent::Drifted { manifest, found, baseline } => warn!(
            code = Code::W192.as_str(),
            manifest,
            manifestVersion = found,
            %baseline,
            "the manifest's version disagreed with the tags, and is overwritten"
        ),
        ManifestEvent::CaughtUp(Moved { provider, version, range }) => warn!(
            code = Code::W197.as_str(),
            manifest = range.map(|it| it.0),
            %provider,
            range = range.map(|it| it.1),
            version = range.is_none().then(|| version.to_string()),
            brief = format!("now asks for {version}, the last release of {provider}"),
            "moved to the version of a provider that is not being released"
        ),
        ManifestEvent::OntoPrerelease(Moved { provider, version, range }) => warn!(
            code = Code::W203.as_str(),
            manifest = range.map(|it| it.0),
            %provider,
            providerVersion = %version,
            "a stable release depends on a prerelease"
        ),
        ManifestEvent::Unordered(Moved { provider, range, .. }) => warn!(
            code = Code::W221.as_str(),
            manifest = range.map(|it| it.0),
            %provider,
            remedy = "add the edge, as `dispat compute --write` does",
            "nothing makes the package wait for a provider whose new version it names"
        ),
        ManifestEvent::IdleRule(files, find) => {
            let code = Code::W222.as_str();
            warn!(code, find, files = log::list(files), "replace rule matched nothing")
        }
        ManifestEvent::LocksInSync => debug!("syncLock: no file changed, skipping scripts"),
        // The closing line of the command reports an output that cannot be written.
        ManifestEvent::Edited(path, written) => drop(edited(path, written)),
        ManifestEvent::NpmNotLinked => warn!(
            remedy = "link npm packages with workspaces",
            "package.json is passed over: npm refuses an override of a direct dependency"
        ),
        ManifestEvent::Disagreement(versions) => warn!(
            code = Code::W225.as_str(),
            versions = log::list(versions),
            remedy = "state its first version under initials",
            "the package's manifests state different versions"
        ),
    }
}

/// Reports what was done to one manifest.
pub(crate) fn edited(path: &str, written: &Written) -> std::io::Result<()> {
    let Written { version, build, ranges, links } = written;
    if log::is_json() {
        let range = |it: &RangeEdit| json!({ "kind": it.kind.as_str(), "name": it.name, "range": it.range });
        let edits = by_effect(ranges, range);
        let links = by_effect(links, |it| json!({ "name": it.name, "path": it.path }));
        let message = if written.is_change() { "manifest updated" } else { "manifest unchanged" };
        info!(path, versionWritten = version, buildWritten = build, edits, links, "{message}");
        return Ok(());
    }
    let mut out = format!("{path}\n");
    out.extend(version.then_some("  version written\n"));
    out.extend(build.then_some("  build number written\n"));
    for (effect, word) in EFFECTS {
        for (_, edit) in ranges.iter().filter(|it| it.0 == effect) {
            let _ = writeln!(out, "  {word}  {}  {}  {}", edit.kind, edit.name, edit.range);
        }
    }
    for (effect, word) in EFFECTS {
        for (_, edit) in links.iter().filter(|it| it.0 == effect) {
            let path = edit.path.as_deref().unwrap_or("(removed)");
            let _ = writeln!(out, "  {word}  link     {}  {path}", edit.name);
        }
    }
    log::print(Stream::Stdout, &out)
}

/// A field that holds a list of `edits` for each effect that some had.
pub(crate) fn by_effect<T>(edits: &[(Effect, T)], describe: impl Fn(&T) -> Value) -> Box<[u8]> {
    let mut lists = Map::new();
    for (effect, word) in EFFECTS {
        let list: Vec<_> =
            edits.iter().filter(|it| it.0 == effect).map(|it| tidy(describe(&it.1))).collect();
        lists.extend((!list.is_empty()).then(|| (word.to_owned(), list.into())));
    }
    field(&lists.into())
}

/// `object` without its nulls.
pub(crate) fn tidy(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, member| !member.is_null());
    }
    object
}

/// A field of any shape. See [`log::list`].
pub(crate) fn field(value: &Value) -> Box<[u8]> {
    value.to_string().into_bytes().into()
}
