//! Pushing a release's commit and tags, and fetching those of others.
//!
//! This is the user's own push: it runs the `git` program and their `pre-push` hook, and updates
//! their remote-tracking branch. It sends the refs that it is given and no others.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io;
use std::process::Output;

use dispat_core::base::{BranchName, ObjectId, RefName, RemoteName, TagName};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{
    BranchMove, PushOutcome, RecordPush, Rejection, RemoteError, WriteOutcome,
};

use super::local;
use super::objects::unusable;
use super::program::{Git, GitError};
use super::wire::executable::report::{PushReport, Status};
use super::wire::executable::{STAND_IN, StandIn, succeeded};
use super::wire::{check_name, locate};

/// Pushes the branch and tags of `push` to the repository's remote: at once where the server can,
/// and elsewhere the tags only after the branch has landed.
pub async fn push_records(repository: &Repository, push: &RecordPush) -> PushOutcome {
    try_push(repository, push).await.unwrap_or_else(PushOutcome::Unknown)
}

async fn try_push(repository: &Repository, push: &RecordPush) -> Result<PushOutcome, RemoteError> {
    let records = records(push, &local_tags(repository).unwrap_or_default())?;
    // Given no refspec, git would push whatever its configuration says.
    if records.is_empty() {
        return Ok(PushOutcome::Landed { overwritten: Vec::new() });
    }
    let destination = Destination::new(repository)?;
    let report = destination.push("--atomic", &records).await?;
    if !report.lacks_atomic() {
        return Ok(conclude(&report, &records));
    }
    let (branch, tags) = records.split_at(push.branch.iter().len());
    let mut outcome = PushOutcome::Landed { overwritten: Vec::new() };
    for records in [branch, tags] {
        if matches!(outcome, PushOutcome::Landed { .. }) && !records.is_empty() {
            outcome = conclude(&destination.push("--no-atomic", records).await?, records);
        }
    }
    Ok(outcome)
}

/// Moves or deletes the branch of a proposal, on condition that nobody else has.
pub(crate) async fn replace_branch(
    repository: &Repository,
    BranchMove { branch, expected, new }: &BranchMove,
) -> Result<WriteOutcome, RemoteError> {
    let name = branch.to_ref();
    check_name(&name)?;
    let spelt = |commit: &Option<ObjectId>| commit.map(|it| it.to_string()).unwrap_or_default();
    let lease = format!("--force-with-lease={name}:{}", spelt(expected));
    let record = Record { refspec: format!("{}:{name}", spelt(new)), name: name.clone() };
    let report = Destination::new(repository)?.push(&lease, &[record]).await?;
    Ok(match report.stopped_by_hook() {
        Some(words) => WriteOutcome::Rejected(Rejection::Policy(words)),
        None => report.outcome(&name),
    })
}

/// Downloads `refs` from where the records are pushed to, and creates the tags among them.
pub(crate) async fn fetch(repository: &Repository, refs: &[RefName]) -> Result<(), RemoteError> {
    refs.iter().try_for_each(check_name)?;
    let refspec = |name: &RefName| match name.as_tag() {
        Some(_) => format!("{name}:{name}\n"),
        None => format!("{name}\n"),
    };
    let git = Destination::new(repository)?.stand_in.git("fetch");
    let git =
        git.args(["--quiet", "--no-write-fetch-head", "--no-auto-gc", "--no-tags", "--no-prune"]);
    let git = git.args(["--no-recurse-submodules", "--stdin", STAND_IN]);
    let output = git.input(refs.iter().map(refspec).collect::<String>()).output().await;
    succeeded(output.map_err(unusable)?).map(drop)
}

/// The branch that `HEAD` names where the records are pushed to.
pub(crate) async fn default_branch(
    repository: &Repository,
) -> Result<Option<BranchName>, RemoteError> {
    let git = Destination::new(repository)?.stand_in.git("ls-remote");
    let output = git.args(["--symref", STAND_IN, "HEAD"]).output().await.map_err(unusable)?;
    let listing = succeeded(output)?;
    let branch =
        listing.lines().find_map(|it| it.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
    Ok(branch.map(BranchName::new))
}

/// One ref to push.
struct Record {
    name: RefName,
    refspec: String,
}

/// The branch, then the tags.
fn records(push: &RecordPush, local_tags: &BTreeSet<String>) -> Result<Vec<Record>, RemoteError> {
    let branch = push.branch.iter().map(|(branch, commit)| {
        let name = branch.to_ref();
        Record { refspec: format!("{commit}:{name}"), name }
    });
    let mut records: Vec<_> = branch.collect();
    records.extend(push.tags.iter().map(|tag| {
        let (name, force) = (tag.name.to_ref(), if tag.force { "+" } else { "" });
        // Git tries six spellings of a plain name against every ref on both sides, which takes
        // seconds among thousands of tags. A pattern that matches the one tag costs next to nothing.
        let from_name = local_tags.range(name.to_string()..);
        let matches = from_name.take_while(|it| it.starts_with(name.as_str()));
        let star = if matches.eq([name.as_str()]) { "*" } else { "" };
        Record { refspec: format!("{force}{name}{star}:{name}{star}"), name }
    }));
    records.iter().try_for_each(|record| check_name(&record.name))?;
    Ok(records)
}

/// The full names of all tags of `repository`, if they can be read in process.
fn local_tags(repository: &Repository) -> Option<BTreeSet<String>> {
    let local = local::open(&repository.root).ok()?;
    let references = local.references().ok()?;
    references.tags().ok()?.map(|tag| Some(tag.ok()?.name().to_string())).collect()
}

struct Destination {
    name: Option<RemoteName>,
    stand_in: StandIn,
    /// The fetch refspecs of the remote, which name its remote-tracking branches.
    tracking: Vec<String>,
}

impl Destination {
    fn new(repository: &Repository) -> Result<Self, RemoteError> {
        let (local, remote) = locate(&repository.root, &repository.commit.remote)?;
        let stand_in = StandIn::new(&local, &remote);
        let config = local.config_snapshot();
        let key = remote.name.as_ref().map(|name| format!("remote.{name}.fetch"));
        let tracking = key.and_then(|key| config.plumbing().strings(&key));
        let tracking = tracking.iter().flatten().map(ToString::to_string).collect();
        Ok(Self { name: remote.name, stand_in, tracking })
    }

    async fn push(&self, option: &str, records: &[Record]) -> Result<PushReport, RemoteError> {
        let options = ["--porcelain", "--no-follow-tags", option, "--"];
        let git = match &self.name {
            Some(name) => Git::new(&self.stand_in.root, "push")
                .setting(&format!("remote.{name}.mirror"), "false")
                .args(options)
                .args([name.as_str()]),
            None => self.stand_in.git("push").args(options).args([STAND_IN]),
        };
        let output = match git.args(records.iter().map(|record| &record.refspec)).output().await {
            Err(GitError::NotRun { source, .. })
                if source.kind() == io::ErrorKind::ArgumentListTooLong =>
            {
                self.push_from_file(options, records).await?
            }
            output => output.map_err(unusable)?,
        };
        Ok(PushReport::new(&output))
    }

    /// Hands git the refspecs as configuration, so that any number of them stay one push. That takes
    /// the stand-in: the real remote may have refspecs of its own, which would be pushed as well.
    async fn push_from_file(
        &self,
        options: [&str; 4],
        records: &[Record],
    ) -> Result<Output, RemoteError> {
        let mut config = format!("[remote \"{STAND_IN}\"]\n");
        for record in records {
            let _ = writeln!(config, "push = \"{}\"", record.refspec.replace('"', "\\\""));
        }
        let file = tempfile::NamedTempFile::new()
            .and_then(|file| std::fs::write(&file, config).map(|()| file))
            .map_err(|error| unusable(format_args!("cannot write the list of tags: {error}")))?;
        let git = self.stand_in.git("push").setting("include.path", file.path());
        let key = format!("remote.{STAND_IN}.fetch");
        let git = self.tracking.iter().fold(git, |git, refspec| git.setting(&key, refspec));
        git.args(options).args([STAND_IN]).output().await.map_err(unusable)
    }
}

/// Finds the cause among the statuses: one ref that fails takes an atomic push down with it.
fn conclude(report: &PushReport, records: &[Record]) -> PushOutcome {
    if let Some(words) = report.stopped_by_hook() {
        return PushOutcome::Refused(words);
    }
    let (mut overwritten, mut existing) = (Vec::<TagName>::new(), Vec::new());
    let (mut refusal, mut bystander) = (None, None);
    for Record { name, .. } in records {
        let is_stale = match (report.status(name), report.outcome(name)) {
            (_, WriteOutcome::Unknown(error)) => return PushOutcome::Unknown(error),
            (status, WriteOutcome::Landed) => {
                let forced = status == Some(&Status::Accepted { forced: true });
                overwritten.extend(name.as_tag().filter(|_| forced));
                false
            }
            (_, WriteOutcome::Rejected(Rejection::Stale)) => true,
            (Some(Status::Withheld(reason)), _) if IN_THE_WAY.contains(&reason.as_str()) => true,
            (status, WriteOutcome::Rejected(Rejection::Policy(words))) => {
                let is_bystander = matches!(
                    status,
                    Some(Status::Withheld(why) | Status::Refused(why)) if why.starts_with("atomic ")
                );
                if is_bystander { &mut bystander } else { &mut refusal }.get_or_insert(words);
                false
            }
        };
        match name.as_tag() {
            None if is_stale => return PushOutcome::BranchMoved,
            Some(tag) if is_stale => existing.push(tag),
            _ => {}
        }
    }
    match (refusal, bystander) {
        (Some(words), _) => PushOutcome::Refused(words),
        _ if !existing.is_empty() => PushOutcome::TagsExist(existing),
        (None, Some(words)) => PushOutcome::Refused(words),
        (None, None) => PushOutcome::Landed { overwritten },
    }
}

/// Why git withholds an unforced ref: the remote has something else under its name.
const IN_THE_WAY: [&str; 3] = ["already exists", "fetch first", "non-fast-forward"];
