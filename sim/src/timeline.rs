//! A trace in words.

use std::fmt;

use dispat_core::base::{ObjectId, RefName};
use dispat_core::ports::{Entry, LocalLockOutcome, Merged, PushOutcome, Rejection, WriteOutcome};
use dispat_core::protocols::lease::{Acquisition, Lease};
use dispat_core::protocols::ledger::{self, LedgerDocument};
use dispat_core::protocols::mail::Work;
use dispat_core::runtime::runs::Record;

use crate::call::{Job, Reply, Request, Status, Step, Topic};
use crate::effect::Effect;
use crate::fault::Fault;
use crate::mail::MessageKind;
use crate::moves::{Action, Subject};
use crate::refs::{RefKind, is_lock};
use crate::setup::{Pid, Role};
use crate::trace::{Trace, TraceStep};

/// How much of a trace is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The faults, and what concerns the lock, the registry and the records.
    Story,
    /// Every move, with its number and its time.
    Steps,
}

type Line = (Option<Pid>, Detail, String);

impl Trace {
    /// Its timeline, as lines of text in as much `detail`.
    pub fn timeline(&self, detail: Detail) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            for (number, step) in (1..).zip(&self.steps) {
                let effects = step.effects.iter().filter_map(|it| self.describe_effect(step, it));
                for (pid, level, text) in describe_move(step).into_iter().chain(effects) {
                    let name = pid.map_or("", |pid| self.case.setup.name(pid));
                    if detail == Detail::Steps {
                        writeln!(f, "{number:>5} {:>5}s  {name:<8}  {text}", step.at.as_secs())?;
                    } else if level == Detail::Story {
                        writeln!(f, "    {name:<8}  {text}")?;
                    }
                }
            }
            Ok(())
        })
    }

    fn describe_effect(&self, step: &TraceStep, effect: &Effect) -> Option<Line> {
        use Detail::{Steps, Story};
        let setup = &self.case.setup;
        // A recovery that goes well is shown by its results.
        let routine = |pid| {
            let is_recovery = matches!(setup.role(pid), Role::Operator | Role::Rerun);
            if is_recovery && self.violation.is_none() { Steps } else { Story }
        };
        let (pid, detail, text) = match *effect {
            Effect::Started(pid, head) => {
                (pid, Steps, format!("starts on {} at commit {head:.7}", setup.host(pid)))
            }
            Effect::Served(pid, ref request, ref reply) => {
                let late =
                    if matches!(step.made.subject, Subject::Orphan(_)) { ", late" } else { "" };
                let is_minor = match request.topic() {
                    Topic::FetchMail => {
                        !matches!(reply, Reply::Fetched(Some(tip)) if tip.is(MessageKind::Go) || tip.is(MessageKind::Cancel))
                    }
                    Topic::ReadRefs | Topic::Download | Topic::ListMail | Topic::SendFiles => true,
                    Topic::Message(work, _) => work == Work::Probe,
                    _ => false,
                };
                let detail = if is_minor { Steps } else { routine(pid) };
                let outcome = self.outcome(pid, request, reply);
                (pid, detail, format!("{}{late}: {outcome}", describe_request(request)))
            }
            Effect::Answered(pid, ref request, ref reply)
                if step.made.event.action == Action::Finish =>
            {
                let (detail, text) = describe_answer(request, reply);
                (pid, detail.max(routine(pid)), text)
            }
            Effect::CommandStarted(pid, ref request) => match request.publication() {
                Some(publication) => {
                    (pid, routine(pid), format!("starts to publish {}", publication.version))
                }
                None => (pid, Steps, format!("starts {}", noun(request.topic()))),
            },
            Effect::Published(pid, ref version) => {
                (pid, Story, format!("the registry takes {version}"))
            }
            Effect::Exited(pid, ref exit) => {
                let status = match exit.status {
                    Status::Success => 0,
                    Status::Failure => 1,
                    Status::Crash => 101,
                };
                (pid, Story, format!("exits {status}: {}", exit.summary))
            }
            _ => return None,
        };
        Some((Some(pid), detail, text))
    }

    fn outcome(&self, pid: Pid, request: &Request, reply: &Reply) -> String {
        match reply {
            Reply::Entry(Some(entry))
                if let Request::Read(name) = request
                    && let Some(summary) = summarize(name, Some(entry)) =>
            {
                summary
            }
            Reply::Documents(all) => format!("{} refs", all.len()),
            Reply::Entry(None) => "there is none".into(),
            Reply::Entry(Some(entry)) => match self.author(entry.revision) {
                Some(author) if author == pid => "it is its own".into(),
                Some(author) => format!("it is {}'s", self.case.setup.name(author)),
                None => format!("it holds {:.7}", entry.revision),
            },
            Reply::Tips(tips) => format!("{} branches", tips.len()),
            Reply::Fetched(None) => "it is gone".into(),
            Reply::Fetched(Some(tip)) => tip
                .kind()
                .map_or("a task's files".into(), |(work, kind)| noun(Topic::Message(work, kind))),
            Reply::Listing(listed) => format!("{} refs", listed.len()),
            Reply::Swapped(outcomes) => {
                let word = |outcome: &WriteOutcome| match outcome {
                    WriteOutcome::Landed => "done",
                    WriteOutcome::Rejected(Rejection::Stale) => "rejected",
                    _ => "failed",
                };
                outcomes.iter().map(word).collect::<Vec<_>>().join(", ")
            }
            Reply::Pushed(PushOutcome::Landed { .. }) | Reply::Done => "done".into(),
            Reply::Pushed(PushOutcome::BranchMoved) => "rejected, the branch has moved".into(),
            Reply::Pushed(PushOutcome::TagsExist(tags)) => {
                format!("rejected, the remote has {}", tags.join(", "))
            }
            other => format!("{other:?}"),
        }
    }

    /// The process that wrote this lock.
    fn author(&self, lock: ObjectId) -> Option<Pid> {
        self.steps.iter().flat_map(|step| &step.effects).find_map(|effect| match effect {
            Effect::RefChanged(pid, it) if is_lock(&it.name) && it.new == Some(lock) => Some(*pid),
            _ => None,
        })
    }
}

fn describe_move(step: &TraceStep) -> Option<Line> {
    let event = step.made.event;
    let it = noun(event.topic);
    let text = match event.action {
        Action::Recover => {
            return Some((None, Detail::Story, "-- no more faults: recovery --".into()));
        }
        Action::Merge => {
            return Some((None, Detail::Story, "a reviewer merges the proposal".into()));
        }
        Action::Fault(fault) => match fault {
            Fault::LostWrite => format!("{it} is lost on its way"),
            Fault::LostAnswer => format!("the answer to {it} is lost"),
            Fault::LateWrite => format!("{it} is reported as failed, and is still on its way"),
            Fault::Refusal => format!("{it} is refused by policy"),
            Fault::FailedRead | Fault::FailedCommand | Fault::FailedStep => format!("{it} fails"),
            Fault::KilledCommand => format!("{it} is killed"),
            Fault::Silence => format!("{it} gets no answer"),
            Fault::Panic => format!("{it} panics"),
            Fault::Death => "is killed".into(),
            Fault::Pause => "stands still past all its deadlines".into(),
            Fault::Interrupt => "is interrupted".into(),
            Fault::ClockAhead => "has a clock that is a day ahead".into(),
            Fault::ClockBehind => "has a clock that is a day behind".into(),
            Fault::ClearedLock => "somebody deletes the lock".into(),
            Fault::MovedBranch => "somebody pushes a commit".into(),
            Fault::ForgedMessage => format!("somebody forges an answer to {it}"),
            Fault::AlteredOutputs => format!("somebody swaps the files beside {it}"),
            Fault::ReplayedMessage => format!("somebody takes a branch back to {it}"),
        },
        Action::Resume => return Some((event.pid, Detail::Story, "goes on".into())),
        Action::Stop => return Some((event.pid, Detail::Story, format!("{it} is stopped"))),
        Action::Finish if matches!(step.made.subject, Subject::Orphan(_)) => {
            return Some((event.pid, Detail::Steps, format!("{it} ends without its run")));
        }
        Action::Start | Action::Arrive | Action::Finish => return None,
    };
    Some((event.pid, Detail::Story, format!("FAULT: {text}")))
}

fn name(kind: RefKind) -> &'static str {
    match kind {
        RefKind::Ledger => "the ledger",
        RefKind::RunLease => "a run's lease",
        RefKind::NamedLock => "the named lock",
        RefKind::Record => "a run's record",
    }
}

/// What the ref `name` says once it holds `entry`, if it is one of dispat's documents.
fn summarize(name: &RefName, entry: Option<&Entry>) -> Option<String> {
    let (kind, Some(Entry { document, .. })) = (RefKind::of(name)?, entry) else {
        return Some("none".into());
    };
    let words: Vec<_> = match kind {
        RefKind::Ledger => {
            let entries = LedgerDocument::parse(name, document).ok()?.entries;
            let describe = |it: &ledger::Entry| {
                format!("{}@{} {} by {}", it.package, it.version, it.state.as_str(), it.run)
            };
            entries.iter().map(describe).collect()
        }
        RefKind::Record => vec![Record::parse(name, document).ok()?.status.as_str().into()],
        RefKind::RunLease | RefKind::NamedLock => {
            let Lease { fence, acquisition, .. } = Lease::parse(name, document).ok()?;
            let cancelled = |it: &Acquisition| if it.is_cancelled { ", cancelled" } else { "" };
            let held = acquisition
                .map(|it| format!("{}'s, fence {fence}{}", it.holder.run_id, cancelled(&it)));
            Vec::from_iter(held)
        }
    };
    Some(if words.is_empty() { "empty".into() } else { words.join(", ") })
}

fn noun(topic: Topic) -> String {
    match topic {
        Topic::Build(package) => return format!("the build of {package}"),
        Topic::Publish(package) => return format!("the publish command of {package}"),
        Topic::Message(work, kind) => return format!("the {kind:?} of a {work}").to_lowercase(),
        Topic::Read(kind) => return format!("the read of {}", name(kind)),
        Topic::Write(kind) => return format!("the write of {}", name(kind)),
        Topic::Download => "the fetch",
        Topic::Merge => "the merge",
        Topic::Verify => "the look in the registry",
        Topic::Poll => "a pause",
        Topic::ListMail => "the listing of the mailbox",
        Topic::FetchMail => "the read of a branch",
        Topic::SendFiles => "the push of a task's files",
        Topic::DeleteMail => "the delete of its branches",
        Topic::Process => "the process",
        Topic::Timer => "a wait",
        Topic::TakeLease => "taking the lease",
        Topic::ReturnLease => "returning the lease",
        Topic::PushLock => "the push of the lock",
        Topic::ReadLock => "the read of the lock",
        Topic::DeleteLock => "the delete of the lock",
        Topic::ReadRefs => "the read of the remote",
        Topic::WriteRefs => "the write to the remote",
        Topic::Plan => "loading the history",
        Topic::Hook => "a hook",
        Topic::Changelog => "writing the changelog",
        Topic::Commit => "the release commit",
        Topic::Tag => "tagging",
        Topic::PushRecords => "the push of the records",
        Topic::PushProposal => "the push of the proposal",
        Topic::MergeProposal => "the merge of the proposal",
        Topic::LocalStep => "a local step",
    }
    .into()
}

fn describe_request(request: &Request) -> String {
    let topic = request.topic();
    match topic {
        Topic::Read(kind) => return format!("reads {}", name(kind)),
        Topic::Write(kind) if let Request::Swap(swaps) = request => {
            let summaries: Vec<_> =
                swaps.iter().filter_map(|swap| summarize(&swap.name, swap.new.as_ref())).collect();
            return format!("writes {} ({})", name(kind), summaries.join("; "));
        }
        Topic::Download => "fetches",
        Topic::Message(..) => return format!("sends {}", noun(topic)),
        Topic::ListMail => "lists the mailbox",
        Topic::FetchMail => "reads a branch",
        Topic::SendFiles => "sends a task's files",
        Topic::DeleteMail => "deletes its branches",
        Topic::PushLock => "pushes its lock",
        Topic::ReadLock => "reads the lock",
        Topic::DeleteLock => "deletes the lock",
        Topic::PushRecords => "pushes the release commit and its tags",
        Topic::PushProposal => "pushes the proposal's branch",
        Topic::MergeProposal => "has the proposal merged",
        Topic::ReadRefs => "reads the remote",
        _ => "writes to the remote",
    }
    .into()
}

fn describe_answer(request: &Request, reply: &Reply) -> (Detail, String) {
    use Detail::{Steps, Story};
    match (request, reply) {
        (Request::Sleep(duration), _) => (Story, format!("has waited {duration:?}")),
        (Request::Run(Job::Verify(_, version, _)), Reply::Exited(result)) => {
            let answer = if result.is_ok() { "present" } else { "absent" };
            (Story, format!("asks the registry for {version}: {answer}"))
        }
        (Request::Step(Step::Merge(..)), Reply::Merged(Merged::Commit(_))) => {
            (Story, "merges the branch".into())
        }
        (Request::Step(Step::FastForward(_)), _) => (Story, "fast-forwards".into()),
        (Request::Run(_), _) => (Steps, format!("{} exits", noun(request.topic()))),
        (Request::Step(Step::LoadHistory), _) => (Story, "plans".into()),
        (Request::Step(Step::Tag(tag)), Reply::Done) => (Story, format!("tags {}", tag.name)),
        (_, Reply::Lease(LocalLockOutcome::Taken)) => (Steps, "takes the lease".into()),
        (_, Reply::Lease(LocalLockOutcome::Held(_))) => {
            (Story, "asks for the lease: it is held".into())
        }
        (Request::Step(_), _) => (Steps, format!("is done with {}", noun(request.topic()))),
        _ => (Steps, format!("gets the answer to {}", noun(request.topic()))),
    }
}
