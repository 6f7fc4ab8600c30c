//! A deterministic simulator for dispat's protocols.
//!
//! It runs the shipped `dispat-core`, never a model of it. Each process is one future whose port
//! calls park as requests. The world lists the moves that could happen next, faults among them, and
//! one is chosen. A [`Scenario`] chooses by cues, a [`Seed`] by chance, a replay by [`Choices`], and
//! a search takes each in turn. Checkers judge the effects of every move against each [`Invariant`].
//!
//! # Adding a protocol
//!
//! | To add | Edit |
//! |---|---|
//! | a port call | a request and its reply in `call`, the method in `ports`, its effect in `world` |
//! | a kind of process | its role in `setup`, its code in `case` |
//! | a fault | `fault`, where it strikes in `world::enabled`, what it does in `world::turn` |
//! | an invariant | `checkers`; a test fails until a planted bug breaks it |
//! | a planted bug | `flaw` and `mutants` |
//! | a rare branch | `mark`; `check` fails until a scope reaches it |
//! | a world to explore | `scenarios`, `scopes` and `seed` |

mod call;
mod case;
mod catalogue;
mod checkers;
mod choices;
mod cue;
mod effect;
mod execution;
mod executor;
mod family;
mod fault;
mod flaw;
mod git;
mod intruder;
mod mail;
mod mark;
mod moves;
mod mutants;
pub mod parallel;
mod ports;
mod project;
mod scenarios;
mod scopes;
mod search;
mod seed;
mod setup;
mod shared;
mod swarm;
mod timeline;
mod trace;
mod world;

/// A simulated release is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub use case::Case;
pub use checkers::{Invariant, Violation};
pub use choices::Choices;
pub use family::Family;
pub use fault::Fault;
pub use flaw::Flaw;
pub use mark::Mark;
pub use scenarios::{Scenario, Showing};
pub use scopes::Scope;
pub use search::{Limits, Survey};
pub use seed::Seed;
pub use swarm::{Mix, Tally, swarm};
pub use timeline::{Detail, Timeline};
pub use trace::{Misfit, Trace};
