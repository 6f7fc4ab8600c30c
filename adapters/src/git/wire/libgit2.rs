//! The wire that needs no `git` program: libgit2 speaks the protocol, over HTTP(S) only.
//!
//! Only there does a server compare and swap. On a path libgit2 writes the ref itself, without a
//! lock or the remote's hooks, so two rival pushes can both win.

mod advertisement;
mod http;
mod settings;
mod subtransport;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use async_trait::async_trait;
use dispat_core::base::{ObjectId, RefName};
use dispat_core::ports::{Rejection, RemoteError, WriteOutcome};
use git2::{AutotagOption, Direction, FetchOptions, PushOptions, RemoteCallbacks};
use tokio::sync::oneshot;

use self::advertisement::View;
use self::http::Client;
use self::settings::Settings;
pub(in crate::git) use self::settings::authorizations;
use super::verdict::{judge, quote};
use super::{Advertised, Common, Update, Wire};
use crate::git::local::object_folders;
use crate::git::objects::unusable;
use crate::git::remote::Remote;
use crate::http::HangUp;
use crate::platform;

/// How much of what a server's hooks print is kept.
const SAID_BYTES: usize = 64 << 10;

pub(super) struct Libgit2 {
    git_dir: PathBuf,
    object_folders: Vec<PathBuf>,
    settings: Settings,
}

impl Libgit2 {
    pub(super) fn new(repository: &gix::Repository, remote: &Remote) -> Result<Self, RemoteError> {
        if !remote.is_http() {
            return Err(needs_git(format_args!("reaches HTTP(S) remotes only, not {remote}")));
        }
        if repository.object_hash() != gix::hash::Kind::Sha1 {
            return Err(needs_git("cannot use a SHA-256 repository"));
        }
        let config = repository.config_snapshot();
        let settings = Settings::new(config.plumbing(), &platform::environment(), remote)?;
        let object_folders = object_folders(repository);
        Ok(Self { git_dir: repository.git_dir().to_owned(), object_folders, settings })
    }

    /// Connects, and does `work` with what the server advertised. Dropping the future hangs up.
    async fn with_connection<T: Send + 'static>(
        &self,
        direction: Direction,
        view: View,
        work: impl FnOnce(&mut git2::Remote<'_>, Advertised) -> Result<T, git2::Error> + Send + 'static,
    ) -> Result<T, RemoteError> {
        let client = Arc::new(Client::new(&self.settings)?);
        let _hang_up = HangUp(client.agent.clone());
        let (git_dir, object_folders) = (self.git_dir.clone(), self.object_folders.clone());
        let exchange = move || {
            let repository = open(&git_dir, &object_folders).map_err(|error| {
                needs_git(format_args!("cannot open this repository: {}", error.message()))
            })?;
            let result =
                subtransport::remote(&repository, client.clone(), view).and_then(|mut remote| {
                    remote.connect(direction)?;
                    let heads = remote.list()?.iter().filter(|head| !head.oid().is_zero());
                    let advertised = heads.filter_map(|head| {
                        let id = ObjectId::from_bytes(head.oid().as_bytes()).ok()?;
                        Some((head.name().to_owned(), id))
                    });
                    let advertised = advertised.collect();
                    work(&mut remote, advertised)
                });
            result.map_err(|error| {
                let unreachable = || RemoteError::Unreachable(quote(error.message()));
                client.failure().unwrap_or_else(unreachable)
            })
        };
        // Not one of the runtime's threads: it would wait at exit for a name lookup that hangs.
        let (sender, receiver) = oneshot::channel();
        let spawned = thread::Builder::new().spawn(move || drop(sender.send(exchange())));
        spawned.map_err(|error| unusable(format_args!("cannot start a thread: {error}")))?;
        let crashed = |_| Err(RemoteError::Unreachable("libgit2 ended without an answer".into()));
        receiver.await.unwrap_or_else(crashed)
    }
}

fn open(git_dir: &Path, object_folders: &[PathBuf]) -> Result<git2::Repository, git2::Error> {
    let repository = git2::Repository::open(git_dir)?;
    for folder in object_folders.iter().filter_map(|folder| folder.to_str()) {
        repository.odb()?.add_disk_alternate(folder)?;
    }
    Ok(repository)
}

#[async_trait]
impl Wire for Libgit2 {
    async fn list(&self, _: &[&str]) -> Result<Advertised, RemoteError> {
        self.with_connection(Direction::Fetch, View::Whole, |_, advertised| Ok(advertised)).await
    }

    async fn fetch(&self, name: &RefName, _: Common<'_>) -> Result<Option<ObjectId>, RemoteError> {
        let name = name.clone();
        self.with_connection(Direction::Fetch, View::Whole, move |remote, advertised| {
            let Some(&id) = advertised.get(name.as_str()) else { return Ok(None) };
            let mut options = FetchOptions::new();
            remote.download(&[name.as_str()], Some(options.download_tags(AutotagOption::None)))?;
            Ok(Some(id))
        })
        .await
    }

    async fn push(&self, updates: &[Update]) -> Result<Vec<WriteOutcome>, RemoteError> {
        let updates = updates.to_vec();
        let view = View::for_push(updates.iter().map(|update| update.name.clone()).collect());
        self.with_connection(Direction::Push, view, move |remote, advertised| {
            let settled = |update: &Update| match advertised.get(update.name.as_str()).copied() {
                held if held.is_some() && held == update.new => Some(WriteOutcome::Landed),
                held if held == update.expected => None,
                _ => Some(WriteOutcome::Rejected(Rejection::Stale)),
            };
            let due: Vec<_> = updates.iter().filter(|update| settled(update).is_none()).collect();
            let mut answers = if due.is_empty() { BTreeMap::new() } else { send(remote, &due)? };
            let outcome = |update: &Update| {
                let answer = settled(update).or_else(|| answers.remove(update.name.as_str()));
                answer.unwrap_or_else(|| {
                    let silence = format!("the server did not report on {}", update.name);
                    WriteOutcome::Unknown(RemoteError::Unreachable(silence))
                })
            };
            Ok(updates.iter().map(outcome).collect())
        })
        .await
    }
}

/// Pushes `updates`, and gives the outcome of each ref that the server reported on.
fn send(
    remote: &mut git2::Remote<'_>,
    updates: &[&Update],
) -> Result<BTreeMap<String, WriteOutcome>, git2::Error> {
    let (mut said, mut reasons) = (Vec::new(), Vec::new());
    let mut callbacks = RemoteCallbacks::new();
    // libgit2 has no leases. It asks the server to compare each ref with the value that it shows
    // here, so nothing is sent unless that is the expected one.
    callbacks.push_negotiation(|planned| {
        let is_leased = planned.iter().all(|plan| {
            let old = ObjectId::from_bytes(plan.src().as_bytes()).ok();
            let old = old.filter(|_| !plan.src().is_zero());
            updates.iter().any(|update| {
                update.name.as_str().as_bytes() == plan.dst_refname_bytes()
                    && update.expected == old
            })
        });
        if is_leased { Ok(()) } else { Err(git2::Error::from_str("the remote changed meanwhile")) }
    });
    callbacks.sideband_progress(|text| {
        said.extend_from_slice(text);
        said.drain(..said.len().saturating_sub(SAID_BYTES));
        true
    });
    // A push succeeds even if every ref was refused. This is the only place that tells.
    callbacks.push_update_reference(|name, reason| {
        reasons.push((name.to_owned(), reason.map(str::to_owned)));
        Ok(())
    });
    let refspecs: Vec<_> = updates.iter().map(|update| format!("+{}", update.refspec())).collect();
    remote.push(&refspecs, Some(PushOptions::new().remote_callbacks(callbacks)))?;

    let said = String::from_utf8_lossy(&said);
    let outcomes = reasons.into_iter().map(|(name, reason)| {
        let outcome = reason.map_or(WriteOutcome::Landed, |reason| judge(&name, &reason, &said));
        (name, outcome)
    });
    Ok(outcomes.collect())
}

fn needs_git(limit: impl std::fmt::Display) -> RemoteError {
    unusable(format_args!(
        "libgit2 {limit}; put git on PATH, and set `transport` to `auto` or leave it out"
    ))
}
