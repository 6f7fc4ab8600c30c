//! The machine of a simulated process.
//!
//! Its shell knows seven commands: `build`, `publish`, `verify`, `exit STATUS`, `print VARIABLE`,
//! `warn VARIABLE` and `hang`. With a word after it, `build` leaves an output, and `verify` asks for
//! what was built from that commit.

use std::path::{Path, PathBuf};
use std::pin::pin;

use async_trait::async_trait;
use dispat_core::base::{BranchName, Interrupt, ObjectId, RefName, RepoPath, TagName};
use dispat_core::model::workspace::{ChangelogEntry, Repository};
use dispat_core::ports::{
    Checkout, Command, CommandError, Commands, CommitFile, EntryOutcome, Head, LocalLockOutcome,
    LocalLocks, LocalTag, Merged, NewTag, Newer, Output, PushOutcome, RecordPush, Records,
    RemoteError, ShellError, Snapshot, Stream, Upstream,
};
use futures::future::{Either, select};

use super::{Ports, Result, ask, folder, step};
use crate::call::{self, FileChanges, Job, Publication, Reply, Request, Step};
use crate::git::BRANCH;
use crate::mail::Content;
use crate::project::{OUTPUT, Package};

/// What `command` does, and what it prints where.
fn interpret<'a>(
    command: &Command<'a>,
    source: Option<ObjectId>,
) -> Option<(Job, Stream, &'a str)> {
    let variable = |name: &str| command.env.get(name).map(String::as_str);
    let package = variable("DISPAT_PACKAGE").and_then(Package::named);
    let hook = |status| Job::Hook { package, status };
    let silent = |job| (job, Stream::Stdout, "");
    Some(match command.text.split_once(' ').unwrap_or((command.text, "")) {
        ("build", _) => silent(Job::Build(package?)),
        ("publish", _) => {
            let need = |key: &str| {
                let value = |field| variable(&format!("DISPAT_UPDATED_{key}_{field}"));
                Some(TagName::new(format!("{}@{}", value("NAME")?, value("NEW_VERSION")?)))
            };
            let needs = variable("DISPAT_UPDATED_PACKAGES")?.split_whitespace().map(need);
            silent(Job::Publish(Publication {
                package: package?,
                version: variable("DISPAT_SEMVER_TAG")?.into(),
                source,
                folder: folder(command.dir),
                needs: needs.collect::<Option<_>>()?,
            }))
        }
        ("verify", source) => {
            let version = variable("DISPAT_SEMVER_TAG")?.into();
            silent(Job::Verify(package?, version, source.parse().ok()))
        }
        ("exit", status) => silent(hook(Some(status.parse().ok()?))),
        ("print", name) => (hook(Some(0)), Stream::Stdout, variable(name)?),
        ("warn", name) => (hook(Some(0)), Stream::Stderr, variable(name)?),
        ("hang", _) => (hook(None), Stream::Stdout, "started"),
        _ => return None,
    })
}

#[async_trait]
impl Commands for Ports {
    async fn run(
        &self,
        command: &Command<'_>,
        output: &Output<'_>,
        stop: &Interrupt,
    ) -> Result<(), CommandError> {
        if stop.is_raised() {
            return Err(CommandError::NotStarted("interrupted".into()));
        }
        let source = self.state_at(command.dir).and_then(|state| {
            if let Content::State(head) = state.content { Some(head) } else { None }
        });
        let (job, stream, text) = interpret(command, source).ok_or(CommandError::Status(127))?;
        let pending = self.send(Request::Run(job));
        text.lines().filter(|line| !line.is_empty()).for_each(|line| output(stream, line));
        let id = pending.id;
        let reply = match select(pin!(pending.reply()), stop.raised()).await {
            Either::Left((reply, _)) => reply,
            Either::Right(((), reply)) => {
                self.emit(call::Output::Stop(id));
                reply.await
            }
        };
        match reply {
            Reply::Exited(Ok(())) if command.text.starts_with("build ") => {
                let added = vec![(folder(command.dir).join(OUTPUT), b"built"[..].into())];
                let written = self.write(FileChanges { removed: Vec::new(), added }).await;
                written.map_err(|_| CommandError::Status(1))
            }
            Reply::Exited(result) => result,
            other => unreachable!("the world answered with {other:?}"),
        }
    }

    async fn await_stopped(&self) {
        self.call(Request::Step(Step::Probe)).await;
    }

    async fn create_scratch_file(&self, contents: &[u8]) -> Result<PathBuf> {
        step!(self, Step::CreateScratch(contents.into()), Reply::Path(file) => file)
    }

    async fn take_scratch_file(&self, file: &Path) -> Result<Vec<u8>> {
        step!(self, Step::TakeScratch(file.into()), Reply::Contents(contents) => contents.to_vec())
    }
}

#[async_trait]
impl Checkout for Ports {
    async fn check_prerequisites(&self, _: &Repository) -> Result<()> {
        step!(self, Step::Probe, Reply::Done => ())
    }

    async fn head(&self, _: &Repository) -> Result<Head> {
        step!(self, Step::Head, Reply::Head(head) => head)
    }

    async fn resolve(&self, _: &Repository, revision: &str) -> Result<Option<ObjectId>> {
        step!(self, Step::Resolve(revision.into()), Reply::Resolved(commit) => commit)
    }

    async fn tags(&self, _: &Repository) -> Result<Vec<LocalTag>> {
        step!(self, Step::Tags, Reply::Tags(tags) => tags)
    }

    async fn head_reaches(&self, _: &Repository, commits: &[ObjectId]) -> Result<Vec<bool>> {
        step!(self, Step::Reaches(commits.into()), Reply::Reached(reached) => reached)
    }

    async fn follow_head(&self, _: &Repository, commits: &[ObjectId]) -> Result<Vec<bool>> {
        step!(self, Step::Follow(commits.into()), Reply::Reached(follow) => follow)
    }

    async fn changed_files(
        &self,
        _: &Repository,
        old: ObjectId,
        new: ObjectId,
    ) -> Result<Vec<RepoPath>> {
        step!(self, Step::ChangedFiles(old, new), Reply::Files(files) => files)
    }

    async fn snapshot(
        &self,
        _: &Repository,
        folder: &RepoPath,
        except: &[RepoPath],
    ) -> Result<Snapshot> {
        step!(self, Step::Snapshot(folder.clone(), except.into()), Reply::Snapshot(taken) => taken)
    }

    async fn revert(&self, _: &Repository, snapshot: &Snapshot) -> Result<()> {
        step!(self, Step::Revert(snapshot.clone()), Reply::Done => ())
    }
}

#[async_trait]
impl Records for Ports {
    async fn check_recording(&self, _: &Repository, _: &[RepoPath]) -> Result<()> {
        step!(self, Step::Probe, Reply::Done => ())
    }

    async fn write_changelog(
        &self,
        repository: &Repository,
        entry: &ChangelogEntry,
    ) -> Result<EntryOutcome> {
        let file = folder(&repository.root).join(entry.file.as_str());
        let entry = ChangelogEntry { file, ..entry.clone() };
        step!(self, Step::Changelog(entry), Reply::Changelog(outcome) => outcome)
    }

    async fn commit(
        &self,
        _: &Repository,
        files: &[CommitFile],
        message: &str,
    ) -> Result<Option<ObjectId>> {
        let paths = files.iter().map(|file| file.path.clone()).collect();
        step!(self, Step::Commit(paths, message.into()), Reply::Committed(made) => made)
    }

    async fn tag(&self, _: &Repository, tag: &NewTag) -> Result<()> {
        step!(self, Step::Tag(tag.clone()), Reply::Done => ())
    }

    async fn push_records(&self, _: &Repository, push: &RecordPush) -> PushOutcome {
        ask!(self, Request::Push(push.clone()), Reply::Pushed(outcome) => outcome)
            .unwrap_or_else(|why| PushOutcome::Unknown(RemoteError::Unreachable(why)))
    }
}

#[async_trait]
impl Upstream for Ports {
    async fn fetch(&self, _: &Repository, refs: &[RefName]) -> Result<()> {
        ask!(self, Request::Download(refs.into()), Reply::Done => ()).map_err(ShellError::Git)
    }

    async fn default_branch(&self, _: &Repository) -> Result<Option<BranchName>> {
        let branch = BranchName::new(BRANCH);
        ask!(self, Request::Read(branch.to_ref()), Reply::Entry(found) => found.map(|_| branch))
            .map_err(ShellError::Git)
    }

    async fn remote_identity(&self, repository: &Repository) -> Result<String> {
        Ok(repository.commit.remote.to_string())
    }

    async fn pushes_with(&self, _: &Repository, _: &str) -> Result<bool> {
        Ok(false)
    }

    async fn commits_between(
        &self,
        _: &Repository,
        (base, tip): (ObjectId, ObjectId),
        limit: usize,
    ) -> Result<Vec<Newer>> {
        step!(self, Step::Between(base, tip), Reply::Newer(newer) => newer.into_iter().take(limit).collect())
    }

    async fn merge(&self, _: &Repository, parents: [ObjectId; 2], message: &str) -> Result<Merged> {
        step!(self, Step::Merge(parents, message.into()), Reply::Merged(merged) => merged)
    }

    async fn fast_forward(&self, _: &Repository, commit: ObjectId) -> Result<bool> {
        step!(self, Step::FastForward(commit), Reply::Reached(moved) => moved == [true])
    }
}

#[async_trait]
impl LocalLocks for Ports {
    async fn take_lease(&self, repository: &Repository) -> Result<LocalLockOutcome> {
        step!(self, Step::TakeLease(repository.commit.remote.clone()), Reply::Lease(outcome) => outcome)
    }

    async fn return_lease(&self, repository: &Repository) {
        self.call(Request::Step(Step::ReturnLease(repository.commit.remote.clone()))).await;
    }
}
