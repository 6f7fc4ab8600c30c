//! The figure that a benchmark reports of several rounds.

use std::cmp::Ordering;

/// Sorts `rounds` by `order`, and gives the middle one. There has to be at least one.
pub(crate) fn median<T>(rounds: &mut [T], order: impl FnMut(&T, &T) -> Ordering) -> &T {
    rounds.sort_by(order);
    &rounds[rounds.len() / 2]
}
