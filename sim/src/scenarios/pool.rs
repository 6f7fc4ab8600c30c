//! The scenarios of a run with workers.

use dispat_core::protocols::mail::Work;

use super::Scenario;
use crate::call::Topic::{self, Build, Publish, Whole};
use crate::cue::Cue;
use crate::fault::Fault::{
    AlteredOutputs, ClearedLock, ClockAhead, Death, FailedRead, ForgedMessage, Interrupt,
    LostAnswer, ReplayedMessage, Silence,
};
use crate::mail::Word::{self, Ack, Assignment, Cancel, Claim, Go, Ready, Result};
use crate::mark::Mark;
use crate::moves::Action::{Arrive, Finish, Start};
use crate::project::Package;
use crate::setup::{Pid, Setup};

const A: Pid = Pid::A;
/// The first worker, where there is one run.
const W: Pid = Pid(3);
const CORE: Package = Package::CORE;

const fn build(word: Word) -> Topic {
    Topic::Post(Work::Build, word)
}

const fn publish(word: Word) -> Topic {
    Topic::Post(Work::Publish, word)
}

/// One package, which one worker builds and publishes.
const DELEGATED: Scenario = Scenario {
    name: "",
    story: "",
    refutes: None,
    setup: || Setup::new(1, 1).delegating(1, true, true),
    cues: &[],
    marks: &[],
};

pub(super) const ALL: &[Scenario] = &[
    Scenario {
        name: "lost-mail-answers",
        story: "The answer to every message is lost. Each side reads its own back, and it publishes once.",
        cues: &[
            Cue::strike(A, build(Assignment), LostAnswer),
            Cue::strike(W, build(Claim), LostAnswer),
            Cue::strike(W, build(Result), LostAnswer),
            Cue::strike(A, publish(Assignment), LostAnswer),
            Cue::strike(W, publish(Claim), LostAnswer),
            Cue::strike(W, publish(Ready), LostAnswer),
            Cue::strike(A, publish(Go), LostAnswer),
            Cue::strike(W, publish(Result), LostAnswer),
            Cue::on(A, Topic::PushRecords, Finish),
        ],
        ..DELEGATED
    },
    Scenario {
        name: "lost-withdrawal-answers",
        story: "The answers to a cancel and to its ack are lost. The withdrawal holds all the same.",
        cues: &[
            Cue::on(W, Build(CORE), Start),
            Cue::strike(A, Whole, Interrupt),
            Cue::strike(A, build(Cancel), LostAnswer),
            Cue::strike(W, build(Ack), LostAnswer),
            Cue::on(W, Topic::FetchMail, Finish),
        ],
        marks: &[Mark::Acknowledged],
        ..DELEGATED
    },
    Scenario {
        name: "mailbox-outage",
        story: "The mailbox fails a worker's reads, and later its result, for a while. It keeps trying.",
        cues: &[
            Cue::on(W, publish(Claim), Finish),
            Cue::strike(W, Topic::FetchMail, FailedRead),
            Cue::strike(W, Topic::FetchMail, FailedRead),
            Cue::strike(W, Topic::FetchMail, FailedRead),
            Cue::strike(W, Topic::FetchMail, FailedRead),
            Cue::strike(W, publish(Result), Silence),
            Cue::strike(W, publish(Result), Silence),
            Cue::on(A, Topic::PushRecords, Finish),
        ],
        setup: || Setup::new(1, 1).delegating(1, false, true),
        ..DELEGATED
    },
    Scenario {
        name: "dead-builder",
        story: "A worker dies in a build. It is dropped after its silence, and another builds again.",
        setup: || Setup::new(1, 1).delegating(2, true, false).with_retries(1),
        cues: &[
            Cue::on(W, Build(CORE), Start),
            Cue::strike(W, Whole, Death),
            Cue::on(A, Topic::PushRecords, Finish),
        ],
        marks: &[Mark::WorkerDropped],
        ..DELEGATED
    },
    Scenario {
        name: "dead-publisher",
        story: "A worker dies while its command publishes. The run cannot know the outcome, and keeps its lock.",
        cues: &[Cue::on(W, Publish(CORE), Start), Cue::strike(W, Whole, Death)],
        marks: &[Mark::PublicationUnknown, Mark::LockRetained, Mark::CommandOutlivedRun],
        ..DELEGATED
    },
    Scenario {
        name: "cancel-races-claim",
        story: "A claim lands as the run takes the assignment back. The run cancels what is now running.",
        cues: &[
            Cue::on(A, build(Assignment), Finish),
            Cue::strike(A, Whole, Interrupt),
            Cue::on(W, build(Claim), Arrive),
        ],
        marks: &[Mark::Acknowledged],
        ..DELEGATED
    },
    Scenario {
        name: "cancel-races-ready",
        story: "A ready lands ahead of a cancel. The cancel is written again after it, and no go follows.",
        cues: &[
            Cue::on(W, publish(Claim), Finish),
            Cue::on(A, Topic::FetchMail, Finish),
            Cue::strike(A, Whole, Interrupt),
            Cue::on(W, publish(Ready), Arrive),
            Cue::on(W, publish(Ack), Finish),
        ],
        marks: &[Mark::Acknowledged],
        ..DELEGATED
    },
    Scenario {
        name: "cancel-races-go",
        story: "A cancel lands after the worker has seen its go. Its last read finds it, and nothing is published.",
        cues: &[
            Cue::on(A, publish(Go), Finish),
            Cue::on(W, Topic::FetchMail, Finish),
            Cue::strike(A, Whole, Interrupt),
            Cue::on(A, publish(Cancel), Arrive),
        ],
        marks: &[Mark::Acknowledged, Mark::TaskStopped],
        ..DELEGATED
    },
    Scenario {
        name: "cancel-races-result",
        story: "The result of a publication lands ahead of its cancel. The run records it.",
        cues: &[
            Cue::on(W, Publish(CORE), Finish),
            Cue::strike(A, Whole, Interrupt),
            Cue::on(W, publish(Result), Arrive),
            Cue::on(A, Topic::PushRecords, Finish),
        ],
        ..DELEGATED
    },
    Scenario {
        name: "result-races-cancel",
        story: "The cancel lands first. The worker has stopped, so the lock goes, and the outcome is unknown.",
        cues: &[
            Cue::on(W, Publish(CORE), Finish),
            Cue::strike(A, Whole, Interrupt),
            Cue::on(A, publish(Cancel), Arrive),
        ],
        marks: &[Mark::Acknowledged, Mark::PublicationUnknown],
        ..DELEGATED
    },
    Scenario {
        name: "lock-lost-before-go",
        story: "The lock is deleted while a worker gets ready. It is withdrawn, and never authorized.",
        cues: &[Cue::on(W, publish(Claim), Finish), Cue::outside(ClearedLock)],
        marks: &[Mark::LockDeleted, Mark::Acknowledged],
        ..DELEGATED
    },
    Scenario {
        name: "lapsed-go",
        story: "By the worker's clock the go has lapsed. It does not publish.",
        cues: &[Cue::strike(W, Whole, ClockAhead)],
        marks: &[Mark::NotAuthorized],
        ..DELEGATED
    },
    Scenario {
        name: "forged-go",
        story: "Somebody without the secret answers a ready. Neither side believes it.",
        cues: &[Cue::on(W, publish(Ready), Finish), Cue::outside_at(publish(Ready), ForgedMessage)],
        marks: &[Mark::MessageRejected],
        ..DELEGATED
    },
    Scenario {
        name: "altered-outputs",
        story: "Somebody swaps the files beside a signed result. None is installed.",
        cues: &[Cue::on(W, build(Result), Finish), Cue::outside_at(build(Result), AlteredOutputs)],
        marks: &[Mark::OutputsRefused],
        ..DELEGATED
    },
    Scenario {
        name: "replayed-assignment",
        story: "Somebody puts a finished assignment back. The worker remembers it.",
        cues: &[
            Cue::on(W, publish(Claim), Finish),
            Cue::outside_at(build(Assignment), ReplayedMessage),
            Cue::on(W, Topic::FetchMail, Finish),
        ],
        marks: &[Mark::AssignmentReplayed],
        ..DELEGATED
    },
];
