//! What an author has plainly asked of a release, in a message whose errors keep it from counting.
//!
//! The files of such a commit ship with the next release all the same. The planner refuses that
//! release unless it does what was asked.

use super::scope::Scope;
use crate::base::Bump;

/// Something that a release must not ignore.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    /// A hold or a pin.
    ReleaseAs,
    /// That pending work is discarded.
    Cancel,
    /// A move to a channel.
    Channel,
    /// At least this bump, as a breaking change asks for a major one.
    Bump(Bump),
}

/// A request that the units of its message do not carry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IgnoredRequest {
    /// What was asked for.
    pub request: Request,
    /// The line that asks.
    pub line: String,
    /// The position of the unit that asks, from 0. `None` is the message as a whole.
    pub unit: Option<usize>,
    /// The scope of a header that is void. Without one, the request is for the packages of its unit.
    pub scope: Option<Scope<'static>>,
    /// Whether it is a `release` or a `cancel` unit that asks, and no change.
    pub is_control: bool,
}
