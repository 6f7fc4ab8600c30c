//! Holding a named lock around a command, looking at those that are held, and breaking one.

use std::cell::Cell;
use std::pin::pin;

use dispat_adapters::platform::Foreground;
use dispat_core::base::{Code, RemoteName, RunId, quote};
use dispat_core::model::key::Key;
use dispat_core::model::workspace::{Execution, LockRule, Workspace};
use dispat_core::ports::{CommandError, Timestamp};
use dispat_core::protocols::lease::{Freeing, Holder, Lease, NamedLockError, RunError};
use dispat_core::protocols::stored::Moment;
use dispat_core::runtime::runs::{Exclusive, Guard, Interference, LockRequest};
use futures::future::{Either, pending, select};
use jiff::SignedDuration;
use serde::Serialize;
use serde_json::json;
use tracing::{info, warn};

use crate::arguments::state::{LockBreakArgs, LockRunArgs, LockStatusArgs, ReportArgs};
use crate::commands::answer;
use crate::failure::{Exit, Failure, Result};
use crate::machine::{Machine, new_owner};
use crate::report::{self, table};
use crate::session::Setup;
use crate::stores::{STORE_REMEDY, StateStores, unusable};

/// The layout of `--json`. Keys may be added; any other change takes a new number.
const FORMAT: u32 = 1;

pub(super) async fn run(setup: &Setup, args: &LockRunArgs) -> Result<Exit> {
    let (settings, stores) = (&setup.config.run, StateStores::of_setup(setup, &args.store)?);
    if stores.lacks_remote {
        let remote = &setup.config.commit.remote;
        return Err(unusable(format_args!(
            "this repository has no remote named `{remote}`, so no other machine would see the lock"
        ))
        .hint("add the remote, or name a store; --store local locks this checkout alone"));
    }
    let lock = &LockRequest {
        key: key(setup, &args.key)?,
        ttl: args.ttl.unwrap_or(LockRule::TTL),
        wait: args.wait.unwrap_or_default(),
        on_conflict: args.on_conflict.clone(),
        names: Vec::new(),
    };
    let (machine, workspace) = (Machine::new(&setup.process), Workspace::default());
    let events = report::events::logger(&workspace);
    let (context, owner) = (machine.context(&events), &new_owner(false)?);
    let unset: Vec<_> =
        settings.execution.iter().flat_map(Execution::secret_variables).cloned().collect();
    let has_started = Cell::new(false);
    let command = async |Guard { stop, variables }: &Guard| {
        has_started.set(true);
        let (dir, grace) = (&setup.process.folder, context.bounds.grace);
        crate::log::make_way().await;
        let command = Foreground { argv: &args.command, dir, env: variables, unset: &unset, grace };
        command.run(stop).await
    };
    let (stores, lease_ttl, program) =
        (stores.stores(), settings.state.lease_ttl, &args.command[0]);
    let exclusive = Exclusive { context, stores, owner, lock, lease_ttl, program };
    // Before the command starts there is only a claim to take back, and that lapses by itself.
    let give_up = async {
        context.interrupt.raised().await;
        context.clock.sleep(context.bounds.grace).await;
        if has_started.get() {
            pending::<()>().await;
        }
    };
    let Either::Left((ended, _)) = select(Box::pin(exclusive.run(command)), pin!(give_up)).await
    else {
        let cause =
            "the store has not answered, and a lock that it may have granted lapses with its TTL";
        return Err(Failure::new("interrupted", cause)
            .code(Code::E351)
            .state("the command was not run"));
    };
    match ended {
        Ok(Err(CommandError::NotStarted(why))) => Err(Failure::new("cannot run the command", why)),
        // A command that was stopped has not done its work, whatever it exits with.
        Ok(Ok(())) if setup.process.interrupt.is_raised() => Ok(Exit::Failure),
        Ok(result) => Ok(Exit::of_script(&result)),
        Err(Interference::Run(RunError::Store(name, error))) => {
            Err(unusable(format_args!("{name}: {error}")))
        }
        Err(Interference::Run(error)) => Err(unusable(error)),
        Err(Interference::Lock(NamedLockError::Lost(..))) => Ok(Exit::Failure),
        Err(Interference::Lock(error)) => {
            let failure = Failure::new("cannot take the lock", &error)
                .code(Code::E350)
                .state("the command was not run");
            Err(match error {
                NamedLockError::Conflict(_) => failure.hint(report::runs::LOCK_REMEDY),
                NamedLockError::Store(..) => failure.hint(STORE_REMEDY),
                _ => failure,
            })
        }
    }
}

pub(super) async fn list(setup: &Setup, args: &ReportArgs) -> Result<Exit> {
    let stores = StateStores::of_setup(setup, &args.store)?;
    let (store, mut locks) = (stores.shared(), Vec::new());
    for lease in setup.process.unless_interrupted(store.locks()).await?.map_err(unusable)? {
        match lease {
            Ok(lease) => locks.extend(lease.acquisition.is_some().then(|| Status::new(lease))),
            Err(error) => warn!(%error, code = Code::W351.as_str(), "cannot read a lock"),
        }
    }
    locks.sort_by(|a, b| a.key.cmp(&b.key));
    let document = json!({ "format": FORMAT, "store": store.remote.name, "locks": locks });
    answer(args.json, &document, || {
        let rows = locks.iter().filter_map(|lock| {
            let Holder { actor, run_id, since, .. } = lock.holder.clone()?;
            let state = if lock.held { "held" } else { "lapsed" };
            let expires = lock.expires_at?.to_string();
            Some([lock.key.clone(), state.into(), actor, run_id.short().into(), since, expires])
        });
        let table = table::columns(["KEY", "STATE", "ACTOR", "RUN", "SINCE", "EXPIRES"], rows);
        table.unwrap_or_else(|| format!("no named lock is held on {}\n", store.remote.name))
    })
}

pub(super) async fn status(setup: &Setup, args: &LockStatusArgs) -> Result<Exit> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Document<'a> {
        format: u32,
        store: &'a RemoteName,
        #[serde(flatten)]
        status: &'a Status,
        age_seconds: Option<i64>,
        /// What the lease of the holder's run says. A holder without one may be alive or dead.
        alive: Option<bool>,
    }
    let stores = StateStores::of_setup(setup, &args.common.store)?;
    let key = key(setup, &args.key)?;
    let store = stores.shared();
    let found = setup.process.unless_interrupted(store.lock(&key).inspect()).await?;
    let status = &Status::new(found.map_err(unusable)?);
    let run = status.holder.as_ref().map(|holder| &holder.run_id);
    let lease = setup.process.unless_interrupted(stores.lease_of(run)).await?;
    let (now, name) = (Timestamp::now(), store.remote.name);
    let lease = lease.map(|lease| (lease.expires_at, !lease.has_lapsed(now)));
    // The holder's clock may be ahead of this one.
    let age_seconds = (status.holder.as_ref())
        .and_then(|holder| Some(now.duration_since(holder.since.parse().ok()?).as_secs().max(0)));
    let alive = lease.map(|(_, is_alive)| is_alive);
    let document = Document { format: FORMAT, store: name, status, age_seconds, alive };
    answer(args.common.json, &document, || status.text(name, age_seconds, lease))
}

pub(super) async fn clear(setup: &Setup, args: &LockBreakArgs) -> Result<Exit> {
    let stores = StateStores::of_setup(setup, &args.store)?;
    let key = key(setup, &args.key)?;
    let lock = stores.shared().lock(&key);
    let holder = lock.inspect().await.map_err(unusable)?.acquisition.map(|it| it.holder.run_id);
    let run = holder.filter(|run| run.answers_to(&args.id));
    let run = run.unwrap_or_else(|| RunId::new(&*args.id));
    match lock.free_from(&run).await.map_err(unusable)? {
        Freeing::Freed => info!(%key, run = run.as_str(), "named lock freed"),
        Freeing::AlreadyFree => info!(%key, "the lock is free"),
        Freeing::HeldBy(holder) => {
            let cause = format!("{key} is held by {holder}");
            let hint = "that run may be alive; `dispat runs show` says";
            return Err(Failure::new("cannot break the lock", cause).code(Code::E350).hint(hint));
        }
    }
    Ok(Exit::Success)
}

fn key(setup: &Setup, parts: &[String]) -> Result<Key> {
    Key::from_parts(parts, &setup.process.mask)
        .map_err(|error| Failure::usage(format_args!("the key {error}")))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    key: String,
    /// False once it has lapsed, although it then still has a holder.
    held: bool,
    fence: u64,
    holder: Option<Holder>,
    expires_at: Option<Moment>,
}

impl Status {
    fn new(lease: Lease) -> Self {
        let held = lease.live(Timestamp::now()).is_some();
        let (holder, expires_at) = lease.acquisition.map(|it| (it.holder, it.expires_at)).unzip();
        Self { key: lease.key, held, fence: lease.fence, holder, expires_at }
    }

    fn text(&self, store: &RemoteName, age: Option<i64>, lease: Option<(Moment, bool)>) -> String {
        let Self { key, held, fence, holder, expires_at } = self;
        let Some(Holder { actor, run_id, since, run_url }) = holder.clone() else {
            return table::plain(&format!("the lock {key} on {store} is free")) + "\n";
        };
        let id = quote(run_id.as_str());
        let (state, advice) = if *held {
            (
                "is held",
                format!("if that run is gone, `dispat lock break {key} --id {id}` frees it"),
            )
        } else {
            ("has lapsed", "the next run that asks for it gets it".into())
        };
        let facts = table::facts([
            ("actor", Some(actor)),
            ("run", Some(run_id.to_string())),
            ("job", run_url),
            ("since", Some(since)),
            ("age", age.map(|age| format!("{:#}", SignedDuration::from_secs(age)))),
            ("lease", lease.is_some().then(|| report::runs::lease(lease))),
            ("until", expires_at.map(|at| at.to_string())),
            ("fence", Some(fence.to_string())),
        ]);
        let heading = table::plain(&format!("the lock {key} on {store} {state}"));
        format!("{heading}\n{facts}\n{}\n", table::plain(&advice))
    }
}
