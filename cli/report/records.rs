//! What was written down after a publication, and how to make up for what was not.

use dispat_core::base::{Code, PackageName, RepoPath, quote};
use dispat_core::model::outcome::{Record, RecordFailure};
use dispat_core::model::workspace::Workspace;
use dispat_core::ports::Withheld;
use dispat_core::runtime::event::{Place, RecordEvent};
use tracing::{debug, error, info, warn};

use super::remedy::located;
use super::table::counted;
use crate::log;

/// How many files one line of the log names.
const MAX_NAMED_FILES: usize = 20;

pub(super) fn event(workspace: &Workspace, place: Place<'_>, event: RecordEvent<'_>) {
    match event {
        RecordEvent::ChangelogWritten(tag) => debug!(%tag, "changelog written"),
        RecordEvent::ChangelogExists(tag) => {
            warn!(code = Code::W226.as_str(), %tag, "changelog entry already exists, skipped")
        }
        RecordEvent::ChangelogFiltered(tag, channel) => {
            info!(%tag, %channel, "changelog entry skipped: the release's channel is not in changelog.channels");
        }
        RecordEvent::Tagged(tag, commit) => debug!(%tag, %commit, "tag written"),
        RecordEvent::TagExists(tag) => {
            warn!(code = Code::W223.as_str(), %tag, "tag already exists at the release commit, skipped")
        }
        RecordEvent::AliasKept(tag, version) => {
            info!(%tag, %version, "the alias stays with a higher version");
        }
        RecordEvent::AliasFailed(tag, error) => {
            warn!(error, code = Code::W232.as_str(), %tag, "alias tag failed")
        }
        RecordEvent::IncludeMissing(path) => {
            warn!(code = Code::W227.as_str(), %path, "commit.include path does not exist, not staged")
        }
        RecordEvent::LeftOut(files) => left_out(files, "files were left out of the release commit"),
        RecordEvent::ChangelogIgnored(file) => warn!(
            code = Code::W344.as_str(),
            %file,
            remedy = "add it with `git add --force`, or take it out of .gitignore",
            "a changelog that git ignores was left out of the release commit"
        ),
        RecordEvent::UntrackedNotSent(files) => {
            left_out(files, "untracked files are not sent to the workers");
        }
        RecordEvent::LeftoversNotSent(files) => {
            left_out(files, "what an earlier run has left is not sent to the workers");
        }
        RecordEvent::NotCommitted(file) => withheld(file, "a file is withheld from the commit"),
        RecordEvent::NotSent(file) => withheld(file, "a file is withheld from the mailbox"),
        RecordEvent::Committed(message) => info!(
            commitMessage = message,
            brief = "made the release commit",
            "created release commit"
        ),
        RecordEvent::Pinned(message) => {
            info!(commitMessage = message, brief = "committed the pins", "committed pins")
        }
        RecordEvent::RemoteTagKept(remote, tag) => {
            warn!(%tag, %remote, "tag already exists on the remote, skipped")
        }
        RecordEvent::RemoteTagOverwritten(remote, tag) => {
            warn!(%tag, %remote, "tag already existed on the remote and was overwritten")
        }
        RecordEvent::PushReadBack(remote) => {
            warn!(%remote, "the push reported a failure, but the remote has the records")
        }
        RecordEvent::Pushed(remote, tags) => {
            let brief =
                format!("pushed the release commit and {} to {remote}", counted(tags.len(), "tag"));
            info!(%remote, tags = log::list(tags), brief, "pushed release commit and tags")
        }
        RecordEvent::PushedTags(remote, tags) => {
            let brief = format!("pushed {} to {remote}", counted(tags.len(), "tag"));
            info!(%remote, tags = log::list(tags), brief, "pushed tags")
        }
        RecordEvent::Merged(remote, tip) => {
            info!(%remote, tip = tip.short(), "the branch has moved; merged the release commit with it")
        }
        RecordEvent::CaughtUp(commit) => {
            info!(commit = commit.short(), "fast-forwarded over the records of other releases")
        }
        RecordEvent::Failed(failure) => log_failure(workspace, place, failure),
    }
}

fn left_out(files: &[RepoPath], message: &str) {
    let (named, others) = files.split_at(files.len().min(MAX_NAMED_FILES));
    let more = (!others.is_empty()).then_some(others.len());
    let remedy =
        "commit them or list them in commit.include; otherwise `git restore` or ignore them";
    warn!(code = Code::W344.as_str(), files = log::list(named), more, remedy, "{message}");
}

fn withheld(Withheld { file, reason }: &Withheld, message: &str) {
    warn!(code = Code::W345.as_str(), %file, %reason, "{message}");
}

fn log_failure(workspace: &Workspace, place: Place<'_>, failure: &RecordFailure) {
    let RecordFailure { record, error, package } = failure;
    let remote =
        if let Record::Push { remote, .. } = record { Some(remote.as_str()) } else { None };
    let code = if workspace.fleet.is_some() { Code::E335 } else { record.code() }.as_str();
    let remedy = match record {
        Record::Checkpoint { .. } => remedy(record),
        Record::Commit if workspace.fleet.is_some() => {
            "the version is published and has no tag; fix the cause, then release again from a fresh \
             clone, which records it if the ledger is on"
                .into()
        }
        _ => located(place, remedy(record)),
    };
    let package = package.as_ref().filter(|_| matches!(place, Place::Repository(_)));
    let package = package.map(PackageName::as_str);
    error!(package, error, code, remote, remedy, "{}", message(record));
}

pub(crate) fn message(record: &Record) -> &'static str {
    match record {
        Record::Tag(_) | Record::MisplacedTag(_) => "tagging failed",
        Record::Changelog | Record::Exports | Record::Forge { is_deferred: false, .. } => {
            "release recording failed"
        }
        Record::Forge { is_deferred: true, .. } => "github release failed",
        Record::SharedTag { .. } => "a shared tag lacks packages",
        Record::Manifests => "manifests or lock files could not be brought up to date",
        Record::Commit | Record::CommitAndTags(_) => "release commit failed",
        Record::Checkpoint { .. } => "checkpoint failed",
        Record::Push { .. } => "push failed",
    }
}

fn remedy(record: &Record) -> String {
    match record {
        Record::Tag(tag) => format!(
            "the version is published, and unless the ledger is on the next run publishes it again: tag the \
             released commit (git tag -a {}) and push the tag",
            quote(tag.as_str())
        ),
        Record::MisplacedTag(_) => "the version is published and the tag was not moved; decide which commit is right".into(),
        Record::SharedTag { is_held: true, .. } => "fix the cause and release again, which publishes only the missing \
             packages and then writes the tag".into(),
        Record::SharedTag { is_held: false, .. } => "without the ledger the tag could not wait for them: publish \
             them by hand from the tagged commit, or commit a `fix` for them, which may be empty, so that the next version has them".into(),
        Record::CommitAndTags(_) => "the versions are published, and the ledger has them: fix the cause, then \
             release again, which commits and tags them and publishes nothing twice".into(),
        Record::Changelog => "the version is published; write its changelog entry by hand".into(),
        Record::Forge { is_remembered: true, .. } => "the version is published, and the ledger remembers its release: \
             fix the cause, and the next release makes it; run that where the files still are, or it leaves a draft".into(),
        Record::Forge { .. } => "the version is published; add what is missing of its release on the forge by hand".into(),
        Record::Exports => "the version is published, and later scripts went without these exports; fix the script".into(),
        Record::Manifests => "check the versions in the manifests, refresh the lock file, and commit both".into(),
Record::Commit => "the versions are published and their tags go on HEAD; commit the changed files by hand".into(),
        Record::Checkpoint { path, revision, message } => format!(
            "the version is published and tagged; with {path} at {revision}, make sure that its remote has \
             that commit, run `git commit -m {} -- {}` unless that is done, and push; do so before any other pin moves",
            quote(message),
            quote(path.as_str())
        ),
        Record::Push { is_in_ledger: true, .. } => "the versions are published, and the ledger has them: fix the cause, \
             then release again from a fresh clone, which tags them and publishes nothing twice".into(),
        Record::Push { remote, tags, .. } => {
            let refs: Vec<_> = tags.iter().map(|tag| quote(tag.to_ref().as_str()).into_owned()).collect();
            format!(
                "the versions are published, and only this checkout has their tags, so a release from \
                 any other publishes them again: merge the remote's branch if it has moved (do not \
                 rebase), put a + before any alias that moves, then git push {} HEAD {}",
                quote(remote.as_str()),
                refs.join(" ")
            )
        }
    }
}
