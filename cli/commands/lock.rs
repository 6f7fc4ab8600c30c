//! `dispat lock status` and `dispat lock break`.

use dispat_adapters::clock::SystemClock;
use dispat_adapters::git::refs::GitRefs;
use dispat_core::code::Code;
use dispat_core::lock::{self, BreakError, Broken, Holder};
use dispat_core::name::{AttemptId, LOCK_TAG, RemoteName, RunId};
use dispat_core::object_id::ObjectId;
use dispat_core::ports::Timestamp;
use dispat_core::remote::Remote;
use jiff::SignedDuration;
use serde::Serialize;
use tracing::info;

use crate::arguments::LockCommand;
use crate::failure::{Exit, Failure};
use crate::log::{self, Stream};
use crate::report;
use crate::session::Setup;

/// The layout of `--json`. Keys may be added; any other change takes a new number.
const FORMAT: u32 = 1;

pub(super) async fn run(
    Setup { process, config }: &Setup,
    command: &LockCommand,
) -> Result<Exit, Failure> {
    let (name, clock) = (&config.commit.remote, SystemClock::default());
    let refs = GitRefs::new(&config.root, name, config.run.transport);
    let remote = Remote { name, refs: &refs, clock: &clock, timeout: config.run.lock_timeout };
    match command {
        LockCommand::Status(args) => {
            let holder =
                process.unless_interrupted(lock::inspect(&remote)).await?.map_err(|error| {
                    Failure::new("cannot read the release lock", error)
                        .code(Code::E336)
                        .hint("check the remote's address, the network and the credentials")
                })?;
            let status = Status::new(name, holder.as_ref(), remote.clock.now());
            if args.json {
                log::print_json(&status).map(|()| Exit::Success).map_err(Failure::unwritten)
            } else {
                super::print(Stream::Stdout, &status.text(holder.as_ref()))
            }
        }
        LockCommand::Break(args) => {
            match lock::break_lock(&remote, &args.id).await.map_err(|error| not_broken(&error))? {
                Broken::Deleted(holder) => {
                    info!(remote = %name, tag = LOCK_TAG, %holder, "release lock deleted")
                }
                Broken::AlreadyFree => {
                    info!(remote = %name, tag = LOCK_TAG, "the remote has no release lock")
                }
            }
            Ok(Exit::Success)
        }
    }
}

fn not_broken(error: &BreakError) -> Failure {
    let hint = match error {
        BreakError::Unreadable(_) | BreakError::NotDeleted(_) => {
            "check the network and the credentials, then try again"
        }
        BreakError::Different(_) => "that run may be alive; `dispat lock status` shows who it is",
        BreakError::Retained(_) => {
            "make sure that no worker is still publishing, check the registries, delete the run's \
             dispat-worker-* branches, and only then delete the tag with git"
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
}

impl<'a> Status<'a> {
    fn new(remote: &'a RemoteName, holder: Option<&'a Holder>, now: Timestamp) -> Self {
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
            ("id", Some(facts.id.clone())),
        ];
        let rows: Vec<_> = rows
            .into_iter()
            .filter_map(|(key, value)| Some(format!("  {key:<5}  {}\n", value?)))
            .collect();
        let advice = report::lock::held(self.remote, holder);
        format!("the release lock on {} is held\n{}\n{advice}\n", self.remote, rows.concat())
    }
}
