//! The lock's message: who took it, for the person who finds it in the way.

use std::fmt::Write;

use crate::base::{AttemptId, Environment, LOCK_TAG, Mask, ObjectId, RefName, RunId};
use crate::ports::{Entry, Timestamp};
use crate::protocols::lease;
use crate::protocols::stored::Moment;

/// The newest layout of the message that this version writes and reads.
pub(super) const FORMAT: u32 = 1;

/// The most characters of one value that are written or believed.
const MAX_VALUE: usize = 256;

/// The process that takes a lock.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Owner {
    /// Its run.
    pub run: RunId,
    /// The name of its machine.
    pub host: String,
    /// Its process id.
    pub pid: u32,
    /// Whether it has workers, which can outlive it.
    pub is_distributed: bool,
}

impl Owner {
    pub(super) fn attempt(&self) -> AttemptId {
        AttemptId::new(format!("{LOCK_TAG}-attempt-{}", self.run))
    }

    /// What the leases that it takes for `run` say of it.
    pub(crate) fn holder(
        &self,
        run: &RunId,
        now: Timestamp,
        environment: &Environment,
        mask: &Mask,
    ) -> lease::Holder {
        let ambient = |text: &str| one_line(&mask.apply_to_record(text));
        lease::Holder {
            actor: actor(environment).map_or_else(|| self.host.clone(), ambient),
            run_id: run.clone(),
            since: Moment(now).to_string(),
            run_url: job_url(environment).as_deref().map(ambient),
        }
    }

    /// The message of a lock taken at `now`. Its `attempt` line makes the object unique.
    pub(crate) fn message(
        &self,
        now: Timestamp,
        ledger: Option<&RefName>,
        environment: &Environment,
        mask: &Mask,
    ) -> String {
        let ambient = |text: &str| mask.apply_to_record(text).into_owned();
        let lines = [
            ("host", Some(self.host.clone())),
            ("pid", Some(self.pid.to_string())),
            ("at", Some(format!("{now:.6}"))),
            ("attempt", Some(self.attempt().to_string())),
            ("run", self.is_distributed.then(|| self.run.to_string())),
            ("lease", Some(self.run.to_string())),
            ("ledger", ledger.map(RefName::to_string)),
            ("actor", actor(environment).map(ambient)),
            ("url", job_url(environment).as_deref().map(ambient)),
            ("format", Some(FORMAT.to_string())),
        ];
        let mut message = String::from("dispat release lock\n\n");
        for (key, value) in lines {
            if let Some(value) = value {
                let _ = writeln!(message, "{key} {}", one_line(&value));
            }
        }
        message
    }
}

/// What a lock on the remote says about itself. Any tool may have written it, so any line may be
/// missing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Holder {
    /// The lock's object.
    pub object: ObjectId,
    /// The try that took it.
    pub attempt: Option<AttemptId>,
    /// The holder's machine.
    pub host: Option<String>,
    /// The holder's process.
    pub pid: Option<u32>,
    /// When it was taken, by the holder's clock.
    pub since: Option<Timestamp>,
    /// The run that took it.
    pub lease: Option<RunId>,
    /// That run, if it has handed work to other machines, which may outlive it.
    pub distributed_run: Option<RunId>,
    /// The ref of the ledger, if that run keeps one.
    pub ledger: Option<RefName>,
    /// The person or bot behind the run.
    pub actor: Option<String>,
    /// The CI job.
    pub url: Option<String>,
    /// The layout of the message.
    pub format: Option<u32>,
}

impl Holder {
    /// Reads whatever `lock` has to say.
    pub fn of(lock: &Entry) -> Self {
        let value = |key: &str| {
            let mut values =
                lock.document.lines().filter_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
            values.next().map(one_line)
        };
        Self {
            object: lock.revision,
            attempt: value("attempt").map(AttemptId::new),
            host: value("host"),
            pid: value("pid").and_then(|pid| pid.parse().ok()),
            since: value("at").and_then(|at| at.parse().ok()),
            lease: value("lease").map(RunId::new),
            distributed_run: value("run").map(RunId::new),
            ledger: value("ledger").map(RefName::new),
            actor: value("actor"),
            url: value("url"),
            format: value("format").and_then(|format| format.parse().ok()),
        }
    }

    /// Its format, if that may say something which this version would overlook.
    pub(crate) fn newer_format(&self) -> Option<u32> {
        self.format.filter(|format| *format > FORMAT)
    }

    /// What `lock break --id` takes for this lock. It is safe to paste into a shell.
    pub fn id(&self) -> String {
        let is_plain =
            |id: &&AttemptId| id.as_str().bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        let attempt = self.attempt.as_ref().filter(is_plain);
        attempt.map_or_else(|| self.object.to_string(), ToString::to_string)
    }
}

impl std::fmt::Display for Holder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let facts = [
            ("host", self.host.clone()),
            ("pid", self.pid.map(|pid| pid.to_string())),
            ("since", self.since.map(|since| format!("{since:.0}"))),
            ("actor", self.actor.clone()),
            ("job", self.url.clone()),
            ("attempt", self.attempt.as_ref().map(ToString::to_string)),
            ("run", self.distributed_run.as_ref().map(ToString::to_string)),
        ];
        let facts = facts.into_iter().filter_map(|(key, value)| Some(format!("{key} {}", value?)));
        let known: Vec<_> = facts.collect();
        if known.is_empty() {
            write!(f, "object {}", self.object)
        } else {
            f.write_str(&known.join(", "))
        }
    }
}

fn one_line(text: &str) -> String {
    text.trim().chars().take(MAX_VALUE).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

fn actor(environment: &Environment) -> Option<&str> {
    [
        "DISPAT_ACTOR",
        "GITHUB_ACTOR",
        "GITLAB_USER_LOGIN",
        "BUILDKITE_BUILD_CREATOR",
        "CIRCLE_USERNAME",
        "USER",
        "LOGNAME",
    ]
    .into_iter()
    .find_map(|name| environment.non_empty(name))
}

fn job_url(environment: &Environment) -> Option<String> {
    let get = |name| environment.non_empty(name);
    let github = || {
        let (server, repository) = (get("GITHUB_SERVER_URL")?, get("GITHUB_REPOSITORY")?);
        Some(format!("{server}/{repository}/actions/runs/{}", get("GITHUB_RUN_ID")?))
    };
    let others = ["CI_JOB_URL", "BUILDKITE_BUILD_URL", "CIRCLE_BUILD_URL", "BUILD_URL"];
    github().or_else(|| others.into_iter().find_map(get).map(String::from))
}
