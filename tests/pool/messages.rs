//! Messages that a node must not believe. Each is sent by the test to a mailbox of its own.

use std::time::Duration;

use dispat_core::base::Digest;
use dispat_core::ports::{Envelope, Timestamp};
use dispat_core::protocols::mail::{
    Assignment, Body, Header, Message, PROTOCOL, Permits, Secret, Work,
};
use rustix::process::Signal;
use serde_json::json;

use super::{Farm, SECRET, lines, single, started, statuses, wait_for_line};
use crate::support::{GATE, UPLOAD};

/// A probe that the worker `w` would answer.
fn probe(number: u32) -> Message {
    let header = Header {
        protocol: PROTOCOL,
        kind: Work::Probe,
        run: "run".into(),
        plan_digest: Digest::of("plan"),
        task: "preflight".into(),
        attempt: number,
        generation: Digest::of("locks"),
        node: "w".into(),
        branch: format!("dispat-worker-w-20260101-probe-{number:032x}").as_str().into(),
    };
    Message {
        header,
        issued_at: Timestamp::now(),
        assignment: None,
        body: Body::Assignment(Box::default()),
    }
}

fn signed(message: &Message) -> Envelope {
    message.seal(&Secret::new(SECRET), None, None)
}

#[test]
fn a_worker_refuses_each_assignment_that_is_not_authentically_its_own() {
    const DAYS: Duration = Duration::from_hours(25);
    fn with(mut message: Message, change: impl FnOnce(&mut Message)) -> Envelope {
        change(&mut message);
        signed(&message)
    }
    fn asking(message: Message, assignment: Assignment) -> Envelope {
        with(message, |it| it.body = Body::Assignment(Box::new(assignment)))
    }
    type Forge = fn(Message) -> Envelope;
    let forgeries: [(&str, Forge); 12] = [
        ("unreadable", |it| Envelope { signature: [].into(), ..signed(&it) }),
        ("signature", |it| it.seal(&Secret::new("a guess"), None, None)),
        ("signature", |it| Envelope { body: signed(&probe(99)).body, ..signed(&it) }),
        ("signature", |it| Envelope { name: "go".into(), ..signed(&it) }),
        ("protocol", |it| with(it, |it| it.header.protocol += 1)),
        ("node", |it| with(it, |it| it.header.node = "other".into())),
        ("branch", |it| with(it, |it| it.header.branch = probe(99).header.branch)),
        ("issued-at", |it| with(it, |it| it.issued_at -= DAYS)),
        ("issued-at", |it| with(it, |it| it.issued_at += DAYS)),
        ("oversize", |it| {
            asking(it, Assignment { script: "x".repeat(5000), ..Assignment::default() })
        }),
        ("permit", |it| with(it, |it| it.header.kind = Work::Publish)),
        ("permit", |it| {
            asking(
                it,
                Assignment {
                    permits: Permits { publish: false, native_refs: true },
                    ..Assignment::default()
                },
            )
        }),
    ];
    let mut farm = Farm::new(single());
    let mut w = farm.start_with("w", &json!({ "transfer": { "maxManifestBytes": 4000 } }));
    for (number, (_, forge)) in (1..).zip(forgeries) {
        farm.mailbox.forge(probe(number).header.branch.as_str(), &forge(probe(number)));
        wait_for_line(&mut w, "assignment rejected", number as usize);
    }
    w.signal(Signal::TERM);
    let w = w.wait();
    let expected = forgeries.map(|(reason, _)| format!("{reason} E226 execution-authority"));
    assert_eq!(
        lines(
            w.succeeds().never_says("task claimed").never_says("task finished"),
            "assignment rejected",
            &["reason", "code", "category"]
        ),
        expected
    );
}

#[test]
fn an_assignment_is_run_once_even_across_a_restart() {
    let (farm, message) = (Farm::new(single()), probe(1));
    for expected in ["task finished", r#""reason":"replay""#] {
        let mut w = started(farm.worker("w", &json!({})));
        farm.mailbox.forge(message.header.branch.as_str(), &signed(&message));
        wait_for_line(&mut w, expected, 1);
        w.signal(Signal::KILL);
        assert_eq!(
            w.wait().events_with("message", "task finished").len(),
            usize::from(expected == "task finished")
        );
    }
}

#[test]
fn a_forged_result_fails_its_task_and_is_kept() {
    let mut farm = Farm::new(single().stage("build", GATE).stage("publish", UPLOAD));
    let _w = farm.start("w");
    let run = farm.orchestrate(&["release"]).spawn();
    farm.wait_at_gate();
    let branch = farm.mailbox.build_branch();
    let result = Message { body: Body::Result(Box::default()), ..probe(1) };
    farm.mailbox.forge(&branch, &result.seal(&Secret::new("a guess"), None, None));
    let run = run.wait();
    assert_eq!(lines(run.exits(1), "message rejected", &["reason", "code"]), ["signature E226"]);
    assert_eq!(statuses(&run), ["ui failed"]);
    assert_eq!((farm.journal(), farm.branches()), (vec![], vec![branch]));
}
