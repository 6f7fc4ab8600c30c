//! The simulated ports keep the contracts that the real adapters keep.

use std::future::Future;
use std::path::Path;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use dispat_core::base::ObjectId;
use dispat_core::contract::shell::{Behaviour, Machine};
use dispat_core::contract::{Violation, clock, mailbox, remote_refs, shell, transfers};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{Mailbox, Stream};
use fastrand::Rng;

use super::{Turn, World};
use crate::call::{Input, Output};
use crate::executor::{Executor, InputHistory};
use crate::git::Files;
use crate::mail::Object;
use crate::moves::Action;
use crate::ports::Ports;
use crate::setup::{FaultPoints, Pid, Setup};

/// Three processes on one machine. A contract speaks for all of them from one future.
#[derive(Clone, Default)]
struct Clients([Ports; 3]);

impl Executor for Clients {
    fn feed(&mut self, pid: Pid, _: &mut InputHistory, input: Input) -> Rc<[Output]> {
        self.0[pid.0].receive(input);
        Rc::default()
    }
}

/// Runs `contract` in a world without faults, under the schedule that `seed` gives.
fn keeps(seed: u64, contract: impl AsyncFnOnce(&[Ports; 3]) -> Result<(), Violation>) {
    let setup = &Setup { fault_points: FaultPoints::Calls, ..Setup::new(3, 1).on_one_machine() };
    let (clients, mut rng, mut moves) = (Clients::default(), Rng::with_seed(seed), Vec::new());
    let (world, executor, effects) =
        (&mut World::new(setup), &mut clients.clone(), &mut Vec::new());
    let mut turn = Turn { world, setup, executor, effects };
    for pid in 0..clients.0.len() {
        turn.world.moves(setup, false, &mut moves);
        assert_eq!((moves[0].event.pid, moves[0].event.action), (Some(Pid(pid)), Action::Start));
        turn.make(moves[0]);
    }
    let mut contract = pin!(contract(&clients.0));
    loop {
        if let Poll::Ready(kept) = contract.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return kept.unwrap();
        }
        for (pid, ports) in clients.0.iter().enumerate() {
            turn.record_outputs(Pid(pid), &ports.take_outputs());
        }
        turn.world.moves(setup, false, &mut moves);
        turn.make(*rng.choice(&moves).expect("the contract waits for something that can happen"));
    }
}

#[test]
fn the_clock_keeps_its_contract() {
    keeps(0, async |[ports, ..]| clock::check(ports).await);
}

#[test]
fn the_remote_keeps_its_contract() {
    keeps(0, async |[writer, rival, _]| remote_refs::check(writer, rival).await);
    for seed in 0..32 {
        keeps(seed, async |[a, b, c]| remote_refs::race(&[a, b, c]).await);
    }
}

#[test]
fn commands_keep_their_contract() {
    let text = |behaviour| match behaviour {
        Behaviour::Exit(status) => format!("exit {status}"),
        Behaviour::Print(Stream::Stdout) => "print CONTRACT_TEXT".into(),
        Behaviour::Print(Stream::Stderr) => "warn CONTRACT_TEXT".into(),
        Behaviour::Hang => "hang".into(),
    };
    keeps(0, async |[commands, ..]| {
        shell::commands(Machine { commands, shell: &[], dir: Path::new("/repo"), text }).await?;
        shell::scratch_files(commands).await
    });
}

#[test]
fn clones_keep_their_contracts() {
    let repository = &Repository::default();
    keeps(0, async |[ports, ..]| shell::records(ports, repository).await);
    keeps(0, async |[ports, ..]| shell::changes(ports, repository).await);
    keeps(0, async |[ports, ..]| shell::reverts(ports, repository).await);
    keeps(0, async |[ports, ..]| shell::submodules(ports, repository).await);
    keeps(0, async |[a, b, _]| shell::pushes([(a, repository), (b, repository)]).await);
    keeps(0, async |[a, b, _]| shell::upstream([(a, repository), (b, repository)]).await);
    keeps(0, async |[a, b, _]| shell::proposals([(a, repository), (b, repository)]).await);
}

#[test]
fn leases_keep_their_contract() {
    let (repository, mut other) = (&Repository::default(), Repository::default());
    other.commit.remote = "elsewhere".into();
    keeps(0, async |[a, b, _]| shell::leases([a, b], [repository; 2], &other).await);
}

#[async_trait::async_trait]
impl mailbox::Node for Ports {
    fn mailbox(&self) -> &dyn Mailbox {
        self
    }

    async fn capture(&self, content: &str) -> mailbox::Captured {
        let tree = Object::tree(Files::new([("file".into(), content.as_bytes().into())].into()));
        mailbox::Captured {
            outputs: tree.id,
            state: self.keep(&Object::state(tree.clone(), None, tree.id)),
        }
    }

    async fn has(&self, files: ObjectId) -> bool {
        self.stored(files).is_ok()
    }
}

#[test]
fn the_mailbox_keeps_its_contract() {
    keeps(0, async |[sender, receiver, _]| mailbox::check(sender, receiver).await);
    for seed in 0..32 {
        keeps(seed, async |[a, b, c]| mailbox::race(&[a, b, c]).await);
    }
}

#[test]
fn stores_keep_their_contracts() {
    keeps(0, async |[a, b, _]| {
        let [orchestrator, worker] =
            [a, b].map(|ports| transfers::Node { records: ports, outputs: ports, mailbox: ports });
        let repository = &Repository::default();
        transfers::check(transfers::Pair {
            repository,
            orchestrator,
            sources: a,
            worker,
            state_dir: b,
        })
        .await
    });
}
