//! Telling a trace in words.

use std::fmt;

use dispat_core::base::name::RefName;
use dispat_core::base::object_id::ObjectId;
use dispat_core::ports::{Entry, LocalLockOutcome, Merged, PushOutcome, Rejection, WriteOutcome};
use dispat_core::protocols::lease::{Acquisition, Lease};
use dispat_core::protocols::ledger::LedgerDocument;
use dispat_core::protocols::mail::Work;
use dispat_core::runtime::runs::Record;

use crate::call::{Job, Kept, Reply, Request, Status, Step, Topic, is_lock};
use crate::effect::Effect;
use crate::fault::Fault;
use crate::mail::Word;
use crate::moves::{Action, Subject};
use crate::setup::{Pid, Role};
use crate::trace::{Beat, Trace};

/// How much of a trace is told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The faults, and what concerns the lock, the registry and the records.
    Story,
    /// Every move, with its number and its time.
    Steps,
}

/// A trace as lines of text.
pub struct Timeline<'a> {
    trace: &'a Trace,
    detail: Detail,
}

impl Trace {
    /// Tells it in as much `detail`.
    pub fn timeline(&self, detail: Detail) -> Timeline<'_> {
        Timeline { trace: self, detail }
    }
}

type Line = (Option<Pid>, Detail, String);

impl fmt::Display for Timeline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let setup = &self.trace.case.setup;
        for (step, beat) in (1..).zip(&self.trace.beats) {
            let effects = beat.effects.iter().filter_map(|effect| self.tell_effect(beat, effect));
            let lines: Vec<_> = tell_move(beat).into_iter().chain(effects).collect();
            for (pid, detail, text) in lines {
                let name = pid.map_or("", |pid| setup.name(pid));
                if self.detail == Detail::Steps {
                    writeln!(f, "{step:>5} {:>5}s  {name:<8}  {text}", beat.at.as_secs())?;
                } else if detail == Detail::Story {
                    writeln!(f, "    {name:<8}  {text}")?;
                }
            }
        }
        Ok(())
    }
}

fn tell_move(beat: &Beat) -> Option<Line> {
    let event = beat.made.event;
    let it = noun(event.topic);
    let text = match event.action {
        Action::Recover => {
            return Some((None, Detail::Story, "-- no more faults: recovery --".into()));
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
        Action::Finish if matches!(beat.made.subject, Subject::Stray(_)) => {
            return Some((event.pid, Detail::Steps, format!("{it} ends without its run")));
        }
        Action::Start | Action::Arrive | Action::Finish => return None,
    };
    Some((event.pid, Detail::Story, format!("FAULT: {text}")))
}

fn name(kept: Kept) -> &'static str {
    match kept {
        Kept::Ledger => "the ledger",
        Kept::RunLease => "a run's lease",
        Kept::NamedLock => "the named lock",
        Kept::Record => "a run's record",
    }
}

/// What the ref `name` says once it holds `entry`, if it is one of dispat's documents.
fn gist(name: &RefName, entry: Option<&Entry>) -> Option<String> {
    let (kept, Some(Entry { document, .. })) = (Kept::of(name)?, entry) else {
        return Some("none".into());
    };
    let words: Vec<_> = match kept {
        Kept::Ledger => {
            let entries = LedgerDocument::parse(name, document).ok()?.entries;
            entries
                .iter()
                .map(|entry| {
                    let (package, version) = (&entry.package, &entry.version);
                    format!("{package}@{version} {} by {}", entry.state.as_str(), entry.run)
                })
                .collect()
        }
        Kept::Record => vec![Record::parse(name, document).ok()?.status.as_str().into()],
        Kept::RunLease | Kept::NamedLock => {
            let Lease { fence, acquisition, .. } = Lease::parse(name, document).ok()?;
            let cancelled = |it: &Acquisition| if it.is_cancelled { ", cancelled" } else { "" };
            acquisition
                .iter()
                .map(|it| format!("{}'s, fence {fence}{}", it.holder.run_id, cancelled(it)))
                .collect()
        }
    };
    Some(if words.is_empty() { "empty".into() } else { words.join(", ") })
}

fn noun(topic: Topic) -> String {
    match topic {
        Topic::Build(package) => return format!("the build of {package}"),
        Topic::Publish(package) => return format!("the publish command of {package}"),
        Topic::Post(kind, word) => return format!("the {word:?} of a {kind}").to_lowercase(),
        Topic::Read(kept) => return format!("the read of {}", name(kept)),
        Topic::Write(kept) => return format!("the write of {}", name(kept)),
        Topic::Download => "the fetch",
        Topic::Merge => "the merge",
        Topic::Verify => "the look in the registry",
        Topic::Poll => "a pause",
        Topic::ListMail => "the listing of the mailbox",
        Topic::FetchMail => "the read of a branch",
        Topic::Ship => "the push of a task's files",
        Topic::DeleteMail => "the delete of its branches",
        Topic::Whole => "the process",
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
        Topic::Chore => "a local step",
    }
    .into()
}

impl Timeline<'_> {
    fn tell_effect(&self, beat: &Beat, effect: &Effect) -> Option<Line> {
        use Detail::{Steps, Story};
        let setup = &self.trace.case.setup;
        // A recovery that goes well is told by its results.
        let routine = |pid| {
            if matches!(setup.role(pid), Role::Run | Role::Worker) || self.trace.violation.is_some()
            {
                Story
            } else {
                Steps
            }
        };
        let (pid, detail, text) = match *effect {
            Effect::Started(pid, head) => {
                (pid, Steps, format!("starts on {} at commit {head:.7}", setup.host(pid)))
            }
            Effect::Served(pid, ref request, ref reply) => {
                let late =
                    if matches!(beat.made.subject, Subject::Stray(_)) { ", late" } else { "" };
                let is_minor = match request.topic() {
                    Topic::FetchMail => {
                        !matches!(reply, Reply::Fetched(Some(tip)) if tip.is(Word::Go) || tip.is(Word::Cancel))
                    }
                    topic => matches!(
                        topic,
                        Topic::ReadRefs
                            | Topic::Download
                            | Topic::ListMail
                            | Topic::Ship
                            | Topic::Post(Work::Probe, _)
                    ),
                };
                let detail = if is_minor { Steps } else { routine(pid) };
                (
                    pid,
                    detail,
                    format!("{}{late}: {}", deed(request), self.outcome(pid, request, reply)),
                )
            }
            Effect::Answered(pid, ref request, ref reply)
                if beat.made.event.action == Action::Finish =>
            {
                let (detail, text) = tell_answer(request, reply);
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
                    && let Some(gist) = gist(name, Some(entry)) =>
            {
                gist
            }
            Reply::Documents(all) => format!("{} refs", all.len()),
            Reply::Entry(None) => "there is none".into(),
            Reply::Entry(Some(entry)) => match self.author(entry.revision) {
                Some(author) if author == pid => "it is its own".into(),
                Some(author) => format!("it is {}'s", self.trace.case.setup.name(author)),
                None => format!("it holds {:.7}", entry.revision),
            },
            Reply::Tips(tips) => format!("{} branches", tips.len()),
            Reply::Fetched(None) => "it is gone".into(),
            Reply::Fetched(Some(tip)) => tip
                .word()
                .map_or("a task's files".into(), |(kind, word)| noun(Topic::Post(kind, word))),
            Reply::Listing(listed) => format!("{} refs", listed.len()),
            Reply::Swapped(outcomes) => {
                let word = |outcome: &WriteOutcome| match outcome {
                    WriteOutcome::Landed => "done",
                    WriteOutcome::Rejected(Rejection::Stale) => "rejected",
                    _ => "failed",
                };
                outcomes.iter().map(word).collect::<Vec<_>>().join(", ")
            }
            Reply::Pushed(PushOutcome::Landed { .. }) => "done".into(),
            Reply::Pushed(PushOutcome::BranchMoved) => "rejected, the branch has moved".into(),
            Reply::Pushed(PushOutcome::TagsExist(tags)) => {
                format!("rejected, the remote has {}", tags.join(", "))
            }
            other => format!("{other:?}"),
        }
    }

    /// The process that wrote this lock.
    fn author(&self, lock: ObjectId) -> Option<Pid> {
        self.trace.beats.iter().flat_map(|beat| &beat.effects).find_map(|effect| match effect {
            Effect::RefChanged(pid, change)
                if is_lock(&change.name) && change.new == Some(lock) =>
            {
                Some(*pid)
            }
            _ => None,
        })
    }
}

fn deed(request: &Request) -> String {
    let topic = request.topic();
    match topic {
        Topic::Read(kept) => return format!("reads {}", name(kept)),
        Topic::Write(kept) if let Request::Swap(swaps) = request => {
            let gists: Vec<_> =
                swaps.iter().filter_map(|swap| gist(&swap.name, swap.new.as_ref())).collect();
            return format!("writes {} ({})", name(kept), gists.join("; "));
        }
        Topic::Download => "fetches",
        Topic::Post(..) => return format!("sends {}", noun(topic)),
        Topic::ListMail => "lists the mailbox",
        Topic::FetchMail => "reads a branch",
        Topic::Ship => "sends a task's files",
        Topic::DeleteMail => "deletes its branches",
        Topic::PushLock => "pushes its lock",
        Topic::ReadLock => "reads the lock",
        Topic::DeleteLock => "deletes the lock",
        Topic::PushRecords => "pushes the release commit and its tags",
        Topic::ReadRefs => "reads the remote",
        _ => "writes to the remote",
    }
    .into()
}

fn tell_answer(request: &Request, reply: &Reply) -> (Detail, String) {
    use Detail::{Steps, Story};
    match (request, reply) {
        (Request::Sleep(duration), _) => (Story, format!("has waited {duration:?}")),
        (Request::Run(Job::Verify(_, version, _)), Reply::Exited(result)) => (
            Story,
            format!(
                "asks the registry for {version}: {}",
                if result.is_ok() { "present" } else { "absent" }
            ),
        ),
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
