//! Looking at the release lock, and breaking it.

use std::time::Duration;

use dispat_adapters::clock::SystemClock;
use dispat_adapters::git::refs::GitRefs;
use dispat_core::base::{
    AttemptId, Code, LOCK_TAG, ObjectId, RefName, RemoteName, RepoPath, RunId, quote,
};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::Timestamp;
use dispat_core::protocols::lease::Acquisition;
use dispat_core::protocols::lock::{self, BreakError, Broken, Holder};
use dispat_core::protocols::remote::Remote;
use dispat_core::protocols::stored::Moment;
use jiff::SignedDuration;
use serde::Serialize;
use tracing::info;

use crate::arguments::state::ReportArgs;
use crate::commands::answer;
use crate::failure::{Exit, Failure, Result};
use crate::log;
use crate::report::{self, table};
use crate::session::Setup;
use crate::stores::StateStores;

/// The layout of `--json`. Keys may be added; any other change takes a new number.
const FORMAT: u32 = 1;

/// The release remote of one repository.
struct ReleaseRemote<'a> {
    name: &'a RemoteName,
    refs: GitRefs,
    clock: SystemClock,
    timeout: Duration,
}

impl<'a> ReleaseRemote<'a> {
    fn new(Setup { config, .. }: &Setup, Repository { root, commit, .. }: &'a Repository) -> Self {
        let refs = GitRefs::new(root, &commit.remote, config.run.transport).writing_as(commit);
        let clock = SystemClock::default();
        Self { name: &commit.remote, refs, clock, timeout: config.run.lock_timeout }
    }

    fn remote(&self) -> Remote<'_> {
        Remote { name: self.name, refs: &self.refs, clock: &self.clock, timeout: self.timeout }
    }
}

pub(super) async fn status(setup: &Setup, args: &ReportArgs) -> Result<Exit> {
    let (repositories, stores) =
        (setup.repositories()?, StateStores::of_setup(setup, &args.store)?);
    let mut found = Vec::new();
    for repository in &repositories {
        found.push(setup.process.unless_interrupted(inspect(setup, &stores, repository)).await??);
    }
    let locks = repositories.iter().zip(&found);
    let locks: Vec<_> =
        locks.map(|(it, (holder, lease))| Lock::new(it, holder.as_ref(), lease.as_ref())).collect();
    let first = locks.iter().min_by_key(|lock| (!lock.held, !lock.path.as_str().is_empty()));
    let of_fleet = first.and_then(|it| it.repository).map(|_| &*locks);
    let status = Status { format: FORMAT, first, repositories: of_fleet };
    answer(args.json, &status, || {
        locks.iter().zip(&found).map(|(lock, (holder, _))| lock.text(holder.as_ref())).collect()
    })
}

async fn inspect(
    setup: &Setup,
    stores: &StateStores,
    repository: &Repository,
) -> Result<(Option<Holder>, Option<Acquisition>)> {
    let holder = lock::inspect(&ReleaseRemote::new(setup, repository).remote()).await;
    let holder = holder.map_err(|error| {
        Failure::new("cannot read the release lock", named(repository, &error))
            .code(Code::E336)
            .hint("check the remote's address, the network and the credentials")
    })?;
    let lease = stores.lease_of(holder.as_ref().and_then(|holder| holder.lease.as_ref())).await;
    Ok((holder, lease))
}

pub(super) async fn clear(setup: &Setup, id: &str) -> Result<Exit> {
    let repositories = setup.repositories()?;
    let opened: Vec<_> = repositories.iter().map(|it| ReleaseRemote::new(setup, it)).collect();
    let remotes: Vec<_> = opened.iter().map(ReleaseRemote::remote).collect();
    let mut exit = Exit::Success;
    for (position, outcome) in lock::break_locks(&remotes, id).await {
        let repository = repositories[position].identity();
        let remote = remotes[position].name;
        match outcome {
            Ok(Broken::Deleted(holder)) => {
                info!(repository, %remote, tag = LOCK_TAG, %holder, "release lock deleted");
            }
            Ok(Broken::AlreadyFree) => {
                info!(repository, %remote, tag = LOCK_TAG, "the remote has no release lock")
            }
            Err(error) => exit = not_broken(&repositories[position], &error).report(),
        }
    }
    Ok(exit)
}

fn named(repository: &Repository, cause: &dyn std::fmt::Display) -> String {
    let name = repository.identity();
    name.map_or_else(|| cause.to_string(), |name| format!("repository {name}: {cause}"))
}

fn not_broken(repository: &Repository, error: &BreakError) -> Failure {
    let exempt = crate::report::lock::exempt();
    let hint = match error {
        BreakError::Forbidden(_) => &exempt,
        BreakError::Unreadable(_) | BreakError::NoLedger(_) | BreakError::NotDeleted(_) => {
            "check the network and the credentials, then try again"
        }
        BreakError::Different(_) => "that run may be alive; `dispat lock status` shows who it is",
        BreakError::Retained(_) => {
            "make sure that no worker is still publishing, then run `dispat recover`"
        }
        BreakError::NewerFormat(_) => "upgrade dispat",
    };
    let cause = named(repository, error);
    Failure::new("cannot break the release lock", cause).code(Code::E336).hint(hint)
}

#[derive(Serialize)]
struct Status<'a> {
    format: u32,
    /// A lock that is held, or else the entry's. So `held` answers for a whole fleet.
    #[serde(flatten)]
    first: Option<&'a Lock<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repositories: Option<&'a [Lock<'a>]>,
}

#[derive(Serialize)]
struct Lock<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    repository: Option<&'a str>,
    #[serde(skip)]
    path: &'a RepoPath,
    remote: &'a RemoteName,
    tag: &'static str,
    held: bool,
    holder: Option<HolderJson<'a>>,
}

/// What the lock says of its holder. Whatever it does not say is null.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HolderJson<'a> {
    id: String,
    object: ObjectId,
    attempt: Option<&'a AttemptId>,
    host: Option<&'a str>,
    pid: Option<u32>,
    since: Option<String>,
    age_seconds: Option<i64>,
    lease: Option<&'a RunId>,
    run: Option<&'a RunId>,
    actor: Option<&'a str>,
    url: Option<&'a str>,
    ledger: Option<&'a RefName>,
    /// What its run's lease says. A run without one may be alive or dead.
    alive: Option<bool>,
    lease_expires_at: Option<Moment>,
}

impl<'a> Lock<'a> {
    fn new(
        repository: &'a Repository,
        holder: Option<&'a Holder>,
        lease: Option<&Acquisition>,
    ) -> Self {
        let now = Timestamp::now();
        let facts = holder.map(|holder| HolderJson {
            id: holder.id(),
            object: holder.object,
            attempt: holder.attempt.as_ref(),
            host: holder.host.as_deref(),
            pid: holder.pid,
            since: holder.since.map(|since| since.to_string()),
            // The holder's clock may be ahead of this one.
            age_seconds: holder.since.map(|since| now.duration_since(since).as_secs().max(0)),
            lease: holder.lease.as_ref(),
            run: holder.distributed_run.as_ref(),
            actor: holder.actor.as_deref(),
            url: holder.url.as_deref(),
            ledger: holder.ledger.as_ref(),
            alive: lease.map(|lease| !lease.has_lapsed(now)),
            lease_expires_at: lease.map(|lease| lease.expires_at),
        });
        Self {
            repository: repository.identity(),
            path: &repository.path,
            remote: &repository.commit.remote,
            tag: LOCK_TAG,
            held: holder.is_some(),
            holder: facts,
        }
    }

    fn text(&self, holder: Option<&Holder>) -> String {
        let of = self.repository.map(|name| format!(" of {name}")).unwrap_or_default();
        let Some(facts) = &self.holder else {
            return format!("the release lock{of} on {} is free\n", self.remote);
        };
        let rows = [
            ("host", facts.host.map(String::from)),
            ("pid", facts.pid.map(|pid| pid.to_string())),
            ("since", facts.since.clone()),
            ("age", facts.age_seconds.map(|age| format!("{:#}", SignedDuration::from_secs(age)))),
            ("actor", facts.actor.map(String::from)),
            ("job", facts.url.map(String::from)),
            ("run", facts.run.map(RunId::to_string)),
            ("lease", Some(report::runs::lease(facts.lease_expires_at.zip(facts.alive)))),
            ("id", Some(facts.id.clone())),
        ];
        let advice = match (facts.alive, holder.and_then(|holder| holder.lease.as_ref())) {
            (Some(false), _) => {
                "`dispat recover` shows what that run has left, and how to clear it up".into()
            }
            (Some(true), Some(run)) => format!(
                "wait for that run to end, or stop it with `dispat runs cancel {}`; if it has died, \
                 `dispat recover` clears up once its lease has ended",
                quote(run.short())
            ),
            _ => report::remedy::below(self.path, report::lock::held(self.remote, holder)),
        };
        let advice = log::labelled("", &advice);
        let facts = table::facts(rows);
        format!("the release lock{of} on {} is held\n{facts}\n{advice}", self.remote)
    }
}
