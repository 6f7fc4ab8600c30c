//! The rules of a release, by example, on the in-memory ports.

mod cancelling;
mod forge;
mod ordering;
mod refusals;

use dispat_core::model::workspace::{Flow, FlowKey, Workspace};

use crate::project::{Package, WhenUnknown};
use crate::setup::Setup;
use crate::testing::TestRelease;

const CORE: Package = Package::CORE;
const UI: Package = Package::UI;

/// `core` is due 1.1.0, `ui` consumes it and is due 1.0.1, and `app` consumes `ui`.
fn chain(packages: usize) -> Setup {
    Setup::new(1, packages).with_ledger(WhenUnknown::Default)
}

fn one_package() -> TestRelease {
    TestRelease::of(chain(1))
}

/// Two workers do the builds and the publications.
fn on_workers(setup: Setup) -> TestRelease {
    TestRelease::of(setup.delegating(2, true, true))
}

/// `core` and `ui`, each due 1.1.0 and in a repository of its own.
fn fleet() -> TestRelease {
    TestRelease::of(
        Setup::of_fleets(std::slice::from_ref(&(0..2))).with_ledger(WhenUnknown::Default),
    )
}

/// Makes the command `key` of `core` exit with status 1.
fn break_core(workspace: &mut Workspace, key: FlowKey) {
    let flow = &mut workspace.packages[0].flow;
    let commands =
        |own| if own == key { vec!["exit 1".into()] } else { flow.commands(own).to_vec() };
    let broken: Flow<_> =
        [FlowKey::Build, FlowKey::Publish].map(|own| (own, commands(own))).into_iter().collect();
    *flow = broken;
}
