//! The result of `dispat check`, as JSON and for a person.
//!
//! In the JSON every key is always there. Keys may be added; any other change takes a new `format`.

use console::truncate_str;
use dispat_adapters::git::history::check::Checked;
use dispat_core::base::{Bump, Channel, Code, Mask, ObjectId, PackageName};
use dispat_core::planning::plan::{
    CheckedMessage, CheckedRelease, Diagnostic, Effect, NoRelease, Reach,
};
use serde::Serialize;

use super::table::plain;
use crate::wrap::{WIDTH, hanging};

const FORMAT: u32 = 1;

#[derive(Serialize)]
pub(crate) struct Report<'a> {
    format: u32,
    valid: bool,
    shallow: bool,
    messages: Vec<MessageEntry<'a>>,
}

#[derive(Serialize)]
struct MessageEntry<'a> {
    commit: Option<String>,
    #[serde(skip)]
    short_commit: Option<String>,
    subject: String,
    valid: bool,
    releases: Vec<ReleaseEntry<'a>>,
    nothing: Option<NothingEntry>,
    diagnostics: Vec<DiagnosticEntry<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReleaseEntry<'a> {
    package: &'a PackageName,
    bump: &'static str,
    reason: &'static str,
    due_to_providers: &'a [PackageName],
    channel: &'a str,
    pinned: Option<String>,
    held: bool,
    #[serde(skip)]
    release: &'a CheckedRelease,
}

#[derive(Serialize)]
struct NothingEntry {
    reason: &'static str,
    message: String,
}

#[derive(Serialize)]
struct DiagnosticEntry<'a> {
    code: &'static str,
    message: String,
    package: Option<&'a PackageName>,
    #[serde(skip)]
    is_error: bool,
}

impl<'a> Report<'a> {
    /// Secrets are masked here, since the log would not know one that is cut short or wrapped.
    pub(crate) fn new(checked: &'a Checked, mask: &Mask) -> Self {
        let entry = |message: &'a CheckedMessage| {
            let commit = &checked.history[message.commit];
            let text = String::from_utf8_lossy(&commit.message);
            let text = mask.apply(text.trim_start_matches('\u{feff}').trim());
            let is_made = |id: &ObjectId| id.as_bytes().iter().any(|byte| *byte != 0);
            let id = Some(commit.id).filter(is_made);
            let (releases, nothing) = match &message.effect {
                Effect::Releases(all) => (all.iter().map(ReleaseEntry::new).collect(), None),
                Effect::Nothing(reason) => (Vec::new(), Some(NothingEntry::new(reason))),
            };
            let diagnostic = |found: &'a Diagnostic| DiagnosticEntry {
                code: found.code.as_str(),
                message: mask.apply(&found.message).into(),
                package: found.package.as_ref(),
                is_error: found.code.is_error(),
            };
            MessageEntry {
                commit: id.map(|id| id.to_string()),
                short_commit: id.map(|id| id.short()),
                subject: text.lines().next().unwrap_or_default().trim_end().to_owned(),
                valid: message.is_valid(),
                releases,
                nothing,
                diagnostics: message.diagnostics.iter().map(diagnostic).collect(),
            }
        };
        let messages: Vec<_> = checked.messages.iter().map(entry).collect();
        let valid = messages.iter().all(|message| message.valid);
        Self { format: FORMAT, valid, shallow: checked.is_shallow, messages }
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.valid
    }

    /// A paragraph for each message, and one that sums them up.
    pub(crate) fn text(&self) -> String {
        let mut paragraphs: Vec<_> = self.messages.iter().map(MessageEntry::text).collect();
        let faulty = self.messages.iter().filter(|message| !message.valid).count();
        let mut closing = match (self.messages.len(), faulty) {
            (0, _) => "The range has no commits.\n".to_owned(),
            (1, 0) => String::new(),
            (1, _) => "The message has to be fixed.\n".to_owned(),
            (all, 0) => format!("{all} messages checked, and none has an error.\n"),
            (all, 1) => format!("1 of {all} messages has to be fixed.\n"),
            (all, _) => format!("{faulty} of {all} messages have to be fixed.\n"),
        };
        if faulty > 0 {
            closing += "A good first line is `fix(ui): keep the focus`, or `feat!: drop Node 18` for a breaking change.\n";
        }
        if self.messages.iter().any(|message| !message.valid && message.commit.is_some()) {
            closing += "Reword a commit with `git commit --amend`, or with `git rebase --interactive --autosquash`.\n";
        }
        let may_be_amended = |message: &MessageEntry<'_>| {
            let has_no_files = |found: &DiagnosticEntry<'_>| found.code == Code::W131.as_str();
            message.commit.is_none() && message.diagnostics.iter().any(has_no_files)
        };
        if self.messages.iter().any(may_be_amended) {
            closing += "If you are amending a commit, dispat has not seen its files. Run `dispat check HEAD` afterwards.\n";
        }
        if self.shallow {
            closing +=
                "The clone is shallow, so earlier commits and releases may not have been seen.\n";
        }
        paragraphs.extend(Some(closing).filter(|closing| !closing.is_empty()));
        paragraphs.join("\n")
    }
}

impl MessageEntry<'_> {
    fn text(&self) -> String {
        let subject = if self.subject.is_empty() { "(empty message)" } else { &self.subject };
        let id = self.short_commit.as_ref().map(|id| format!("{id} ")).unwrap_or_default();
        let mut lines =
            vec![truncate_str(&plain(&format!("{id}{subject}")), WIDTH, "...").into_owned() + "\n"];
        for DiagnosticEntry { code, message, package, is_error } in &self.diagnostics {
            let level = if *is_error { "error" } else { "warning" };
            let about = package.map(|package| format!("{package}: ")).unwrap_or_default();
            lines.push(hanging(
                &format!("  {level}[{code}]: "),
                &plain(&(about + message)),
                Some(WIDTH),
            ));
        }
        let releases = self.releases.iter().map(|release| {
            let is_its_error =
                |it: &DiagnosticEntry<'_>| it.is_error && it.package == Some(release.package);
            let is_stopped = self.diagnostics.iter().any(is_its_error);
            release.text() + if is_stopped { ", but not while its error stands" } else { "" }
        });
        let nothing = self.nothing.iter().map(|nothing| format!("nothing: {}", nothing.message));
        lines.extend(
            releases.chain(nothing).map(|what| hanging("  releases ", &plain(&what), Some(WIDTH))),
        );
        lines.concat()
    }
}

impl<'a> ReleaseEntry<'a> {
    fn new(release: &'a CheckedRelease) -> Self {
        let (reason, due_to_providers): (_, &[_]) = match &release.reach {
            Reach::Direct => ("direct", &[]),
            Reach::Propagated(providers) => ("propagated", providers),
            Reach::Group => ("group", &[]),
        };
        Self {
            package: &release.package,
            bump: release.bump.as_str(),
            reason,
            due_to_providers,
            channel: release.channel.as_str(),
            pinned: release.pinned.as_ref().map(ToString::to_string),
            held: release.is_held,
            release,
        }
    }

    fn text(&self) -> String {
        let CheckedRelease { package, bump, reach, channel, pinned, is_held } = self.release;
        let how = match (pinned, bump, channel) {
            (Some(version), ..) => format!("as {version}"),
            (None, Bump::None, channel) => format!("moves to {channel}"),
            (None, bump, Channel::Stable) => bump.to_string(),
            (None, bump, channel) => format!("{bump}, on {channel}"),
        };
        let why = match reach {
            Reach::Direct => String::new(),
            Reach::Propagated(providers) => format!(", which depends on {}", providers.join(", ")),
            Reach::Group => ", to keep up with its versioning group".into(),
        };
        let when = if *is_held { ", once its hold is lifted" } else { "" };
        format!("{package} ({how}){why}{when}")
    }
}

impl NothingEntry {
    fn new(why: &NoRelease) -> Self {
        let (reason, message) = match why {
            NoRelease::Invalid => ("invalid", "the message does not count as it is".into()),
            NoRelease::NoBump(kind) => ("noBump", format!("the type `{kind}` raises no version")),
            NoRelease::NoPackage => {
                ("noPackage", "neither the scope nor the changed files select a package".into())
            }
            NoRelease::NeverReleased(packages) => (
                "neverReleased",
                format!("it is about {}, which dispat never releases", packages.join(", ")),
            ),
            NoRelease::Steers => {
                ("steers", "it steers the release of other changes, and is no change itself".into())
            }
            NoRelease::Reverts => {
                ("reverts", "it reverts a change that is not released yet".into())
            }
            NoRelease::TakenBack => {
                ("takenBack", "a later commit reverts, corrects or cancels it".into())
            }
            NoRelease::Released => ("released", "its packages have released it already".into()),
            NoRelease::Merge => {
                ("merge", "it is a merge, and the commits that it brings count on their own".into())
            }
            NoRelease::Fixup => {
                ("fixup", "`git rebase --autosquash` will fold it into an earlier commit".into())
            }
            NoRelease::OwnCommit => ("ownCommit", "it is a commit that dispat makes".into()),
            NoRelease::TargetMissing => {
                ("targetMissing", "it corrects a commit that this shallow clone lacks".into())
            }
        };
        Self { reason, message }
    }
}
