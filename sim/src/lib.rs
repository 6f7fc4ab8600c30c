//! A deterministic simulator for dispat's protocols.
//!
//! It runs the shipped `dispat-core`, never a model of it. Each process is one future whose port
//! calls park as requests. The world lists the moves that could happen next, faults among them, and
//! one is chosen. A [`Scenario`] chooses by a schedule, a [`Seed`] by chance, a replay by [`Choices`], and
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
//! | a planted bug | `bug`, `buggy_ports` and `mutants` |
//! | a rare branch | `mark`; `check` fails until a scope reaches it |
//! | a world to explore | `scenarios`, `scopes` and `seed` |
//! | an example of a rule of the release | `tests`, which run on `testing` |

mod bug;
mod buggy_ports;
mod call;
mod case;
mod checkers;
mod choices;
mod effect;
mod execution;
mod executor;
mod fault;
mod git;
mod intruder;
mod mail;
mod mark;
mod moves;
mod mutants;
mod named_enum;
pub mod parallel;
mod ports;
mod project;
mod refs;
mod scenarios;
mod schedule;
mod scopes;
mod search;
mod seed;
mod setup;
mod shared;
mod swarm;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod timeline;
mod trace;
mod world;

/// A simulated release is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub use bug::Bug;
pub use case::Case;
pub use checkers::{Invariant, Violation};
pub use choices::Choices;
pub use fault::Fault;
pub use mark::{Family, Mark};
pub use scenarios::{Scenario, ScenarioResult};
pub use scopes::Scope;
pub use search::{Limits, SearchResult};
pub use seed::Seed;
pub use swarm::{SeedMix, SwarmResult, swarm};
pub use timeline::Detail;
pub use trace::{ReplayMismatch, Trace};
