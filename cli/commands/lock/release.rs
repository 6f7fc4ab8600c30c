//! Looking at the release lock, and breaking it.

use dispat_adapters::clock::SystemClock;
use dispat_adapters::git::refs::GitRefs;
use dispat_core::code::Code;
use dispat_core::lease::Tenure;
use dispat_core::lock::{self, BreakError, Broken, Holder};
use dispat_core::name::{AttemptId, LOCK_TAG, RefName, RemoteName, RunId};
use dispat_core::object_id::ObjectId;
use dispat_core::ports::Timestamp;
use dispat_core::remote::Remote;
use dispat_core::stored::Moment;
use jiff::SignedDuration;
use serde::Serialize;
use tracing::{info, warn};

use crate::arguments::state::ReportArgs;
use crate::commands::answer;
use crate::failure::{Exit, Failure};
use crate::report::{self, table};
use crate::session::Setup;
use crate::stores::StateStores;

/// The layout of `--json`. Keys may be added; any other change takes a new number.
const FORMAT: u32 = 1;

async fn on_remote<T>(Setup { config, .. }: &Setup, work: impl AsyncFnOnce(Remote<'_>) -> T) -> T {
    let (name, clock) = (&config.commit.remote, &SystemClock::default());
    let refs = &GitRefs::new(&config.root, name, config.run.transport);
    work(Remote { name, refs, clock, timeout: config.run.lock_timeout }).await
}

pub(super) async fn status(setup: &Setup, args: &ReportArgs) -> Result<Exit, Failure> {
    let (process, stores) = (&setup.process, StateStores::of_setup(setup, &args.store)?);
    let holder = on_remote(setup, async |remote| lock::inspect(&remote).await);
    let holder = process.unless_interrupted(holder).await?.map_err(|error| {
        Failure::new("cannot read the release lock", error)
            .code(Code::E336)
            .hint("check the remote's address, the network and the credentials")
    })?;
    let mut lease = None;
    if let Some(run) = holder.as_ref().and_then(|holder| holder.lease.as_ref()) {
        match process.unless_interrupted(stores.shared().lease_of(run).inspect()).await? {
            Ok(found) => lease = found.tenure,
            Err(error) => {
                warn!(%error, code = Code::W351.as_str(), "cannot read the holder's lease")
            }
        }
    }
    let status =
        Status::new(&setup.config.commit.remote, holder.as_ref(), lease.as_ref(), Timestamp::now());
    answer(args.json, &status, || status.text(holder.as_ref()))
}

pub(super) async fn clear(setup: &Setup, id: &str) -> Result<Exit, Failure> {
    let remote = &setup.config.commit.remote;
    let broken = on_remote(setup, async |remote| lock::break_lock(&remote, id).await).await;
    match broken.map_err(|error| not_broken(&error))? {
        Broken::Deleted(holder) => info!(%remote, tag = LOCK_TAG, %holder, "release lock deleted"),
        Broken::AlreadyFree => info!(%remote, tag = LOCK_TAG, "the remote has no release lock"),
    }
    Ok(Exit::Success)
}

fn not_broken(error: &BreakError) -> Failure {
    let hint = match error {
        BreakError::Unreadable(_) | BreakError::NoLedger(_) | BreakError::NotDeleted(_) => {
            "check the network and the credentials, then try again"
        }
        BreakError::Different(_) => "that run may be alive; `dispat lock status` shows who it is",
        BreakError::Retained(_) => {
            "make sure that no worker is still publishing, then run `dispat recover`"
        }
        BreakError::NewerFormat(_) => "upgrade dispat",
    };
    Failure::new("cannot break the release lock", error).code(Code::E336).hint(hint)
}

#[derive(Serialize)]
struct Status<'a> {
    format: u32,
    remote: &'a RemoteName,
    tag: &'static str,
    held: bool,
    holder: Option<Facts<'a>>,
}

/// What the lock says of its holder. Whatever it does not say is null.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Facts<'a> {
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

impl<'a> Status<'a> {
    fn new(
        remote: &'a RemoteName,
        holder: Option<&'a Holder>,
        lease: Option<&Tenure>,
        now: Timestamp,
    ) -> Self {
        let facts = holder.map(|holder| Facts {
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
        Self { format: FORMAT, remote, tag: LOCK_TAG, held: holder.is_some(), holder: facts }
    }

    fn text(&self, holder: Option<&Holder>) -> String {
        let Some(facts) = &self.holder else {
            return format!("the release lock on {} is free\n", self.remote);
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
        let advice = report::lock::held(self.remote, holder);
        format!("the release lock on {} is held\n{}\n{advice}\n", self.remote, table::facts(rows))
    }
}
