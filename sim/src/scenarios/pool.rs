//! The scenarios of a run with workers.

use dispat_core::protocols::mail::Work;

use super::{A, CORE, Scenario};
use crate::call::Topic::{self, Build, Process, Publish};
use crate::fault::Fault::{
    AlteredOutputs, ClearedLock, ClockAhead, Death, FailedRead, ForgedMessage, Interrupt,
    LostAnswer, ReplayedMessage, Silence,
};
use crate::mail::MessageKind::{self, Ack, Assignment, Cancel, Claim, Go, Ready, Result};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start};
use crate::project::Package;
use crate::schedule::{external, external_at, fault, on};
use crate::setup::{Pid, Pool, Setup};

/// The first worker, where there is one run.
const W: Pid = Pid(3);

const fn build(kind: MessageKind) -> Topic {
    Topic::Message(Work::Build, kind)
}

const fn publish(kind: MessageKind) -> Topic {
    Topic::Message(Work::Publish, kind)
}

/// One package, which one worker builds and publishes.
const BASE: Scenario = Scenario::of(|| Setup::new(1, 1).delegating(1, true, true));

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "lost-mail-answers",
        story: "The answer to every message is lost. Each side reads its own back, and it publishes once.",
        schedule: &[
            fault(A, build(Assignment), LostAnswer),
            fault(W, build(Claim), LostAnswer),
            fault(W, build(Result), LostAnswer),
            fault(A, publish(Assignment), LostAnswer),
            fault(W, publish(Claim), LostAnswer),
            fault(W, publish(Ready), LostAnswer),
            fault(A, publish(Go), LostAnswer),
            fault(W, publish(Result), LostAnswer),
            on(A, Topic::PushRecords, Finish),
        ],
        ..BASE
    },
    Scenario {
        name: "lost-withdrawal-answers",
        story: "The answers to a cancel and to its ack are lost. The withdrawal holds all the same.",
        schedule: &[
            on(W, Build(CORE), Start),
            fault(A, Process, Interrupt),
            fault(A, build(Cancel), LostAnswer),
            fault(W, build(Ack), LostAnswer),
            on(W, Topic::FetchMail, Finish),
        ],
        marks: &[Mark::Acknowledged],
        ..BASE
    },
    Scenario {
        name: "mailbox-outage",
        story: "The mailbox fails a worker's reads, and later its result, for a while. It keeps trying.",
        schedule: &[
            on(W, publish(Claim), Finish),
            fault(W, Topic::FetchMail, FailedRead),
            fault(W, Topic::FetchMail, FailedRead),
            fault(W, Topic::FetchMail, FailedRead),
            fault(W, Topic::FetchMail, FailedRead),
            fault(W, publish(Result), Silence),
            fault(W, publish(Result), Silence),
            on(A, Topic::PushRecords, Finish),
        ],
        setup: || Setup::new(1, 1).delegating(1, false, true),
        ..BASE
    },
    Scenario {
        name: "relayed-outputs",
        story: "The run builds a provider itself, and sends its outputs in a message of their own. The answer is lost, and the worker builds the consumer with them.",
        setup: || {
            let setup = Setup::new(1, 2).delegating(1, true, false);
            Setup { pool: setup.pool.map(|pool| Pool { builds_first_here: true, ..pool }), ..setup }
        },
        schedule: &[
            on(A, Build(CORE), Finish),
            on(A, Topic::SendFiles, Finish),
            fault(A, Topic::SendFiles, LostAnswer),
            on(W, Build(Package::UI), Finish),
            on(A, Topic::PushRecords, Finish),
        ],
        ..BASE
    },
    Scenario {
        name: "dead-builder",
        story: "A worker dies in a build. It is dropped after its silence, and another builds again.",
        setup: || Setup::new(1, 1).delegating(2, true, false).with_retries(1),
        schedule: &[
            on(W, Build(CORE), Start),
            fault(W, Process, Death),
            on(A, Topic::PushRecords, Finish),
        ],
        marks: &[Mark::WorkerDropped],
        ..BASE
    },
    Scenario {
        name: "dead-publisher",
        story: "A worker dies while its command publishes. The run cannot know the outcome, and keeps its lock.",
        schedule: &[on(W, Publish(CORE), Start), fault(W, Process, Death)],
        marks: &[Mark::PublicationUnknown, Mark::LockRetained, Mark::CommandOutlivedRun],
        ..BASE
    },
    Scenario {
        name: "restarted-builder",
        story: "A worker is restarted in a build. It reports the task as lost, stays in the pool and builds again.",
        setup: || Setup::new(1, 1).delegating(1, true, false).with_retries(1).restarting(),
        schedule: &[
            on(W, Build(CORE), Start),
            fault(W, Process, Interrupt),
            on(A, Topic::PushRecords, Finish),
        ],
        marks: &[Mark::LossReported],
        ..BASE
    },
    Scenario {
        name: "restarted-publisher",
        story: "A worker is restarted while its command publishes. Its report does not show that the command has ended, so the run keeps its lock.",
        setup: || Setup::new(1, 1).delegating(1, false, true).restarting(),
        schedule: &[
            on(W, Publish(CORE), Start),
            fault(W, Process, Interrupt),
            on(W, publish(Result), Finish),
        ],
        marks: &[Mark::LossReported, Mark::PublicationUnknown, Mark::LockRetained],
        ..BASE
    },
    Scenario {
        name: "cancel-races-claim",
        story: "A claim lands as the run takes the assignment back. The run cancels what is now running.",
        schedule: &[
            on(A, build(Assignment), Finish),
            fault(A, Process, Interrupt),
            on(W, build(Claim), Arrive),
        ],
        marks: &[Mark::Acknowledged],
        ..BASE
    },
    Scenario {
        name: "cancel-races-ready",
        story: "A ready lands ahead of a cancel. The cancel is written again after it, and no go follows.",
        schedule: &[
            on(W, publish(Claim), Finish),
            on(A, Topic::FetchMail, Finish),
            fault(A, Process, Interrupt),
            on(W, publish(Ready), Arrive),
            on(W, publish(Ack), Finish),
        ],
        marks: &[Mark::Acknowledged],
        ..BASE
    },
    Scenario {
        name: "cancel-races-go",
        story: "A cancel lands after the worker has seen its go. Its last read finds it, and nothing is published.",
        schedule: &[
            on(A, publish(Go), Finish),
            on(W, Topic::FetchMail, Finish),
            fault(A, Process, Interrupt),
            on(A, publish(Cancel), Arrive),
        ],
        marks: &[Mark::Acknowledged, Mark::TaskStopped],
        ..BASE
    },
    Scenario {
        name: "cancel-races-result",
        story: "The result of a publication lands ahead of its cancel. The run records it.",
        schedule: &[
            on(W, Publish(CORE), Finish),
            fault(A, Process, Interrupt),
            on(W, publish(Result), Arrive),
            on(A, Topic::PushRecords, Finish),
        ],
        ..BASE
    },
    Scenario {
        name: "result-races-cancel",
        story: "The cancel lands first. The worker has stopped, so the lock goes, and the outcome is unknown.",
        schedule: &[
            on(W, Publish(CORE), Finish),
            fault(A, Process, Interrupt),
            on(A, publish(Cancel), Arrive),
        ],
        marks: &[Mark::Acknowledged, Mark::PublicationUnknown],
        ..BASE
    },
    Scenario {
        name: "lock-lost-before-go",
        story: "The lock is deleted while a worker gets ready. It is withdrawn, and never authorized.",
        schedule: &[on(W, publish(Claim), Finish), external(ClearedLock)],
        marks: &[Mark::LockDeleted, Mark::Acknowledged],
        ..BASE
    },
    Scenario {
        name: "lapsed-go",
        story: "By the worker's clock the go has lapsed. It does not publish.",
        schedule: &[fault(W, Process, ClockAhead)],
        marks: &[Mark::NotAuthorized],
        ..BASE
    },
    Scenario {
        name: "forged-go",
        story: "Somebody without the secret answers a ready. Neither side believes it.",
        schedule: &[on(W, publish(Ready), Finish), external_at(publish(Ready), ForgedMessage)],
        marks: &[Mark::MessageRejected],
        ..BASE
    },
    Scenario {
        name: "altered-outputs",
        story: "Somebody swaps the files beside a signed result. None is installed.",
        schedule: &[on(W, build(Result), Finish), external_at(build(Result), AlteredOutputs)],
        marks: &[Mark::OutputsRefused],
        ..BASE
    },
    Scenario {
        name: "replayed-assignment",
        story: "Somebody puts a finished assignment back. The worker remembers it.",
        schedule: &[
            on(W, publish(Claim), Finish),
            external_at(build(Assignment), ReplayedMessage),
            on(W, Topic::FetchMail, Finish),
        ],
        marks: &[Mark::AssignmentReplayed],
        ..BASE
    },
];
