//! Finding a growing set of values in text, in time that is linear in the text.

use std::ops::Range;

use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::contiguous::NFA;
use aho_corasick::{Anchored, Input};
use memchr::memmem;

/// Up to so many values, a search for each shows sooner than an automaton that a text has none.
const FEW_VALUES: usize = 4;

/// An automaton cannot be added to. The values are therefore kept in batches of falling size, which
/// are merged like the digits of a binary counter, so that each of n values is compiled log n times.
#[derive(Default)]
pub(super) struct Finder(Vec<Batch>);

struct Batch {
    values: Vec<String>,
    /// There is none if the values are too large to compile.
    automaton: Option<NFA>,
}

impl Finder {
    pub(super) fn add(&mut self, value: &str) {
        let mut values = vec![value.to_owned()];
        while let Some(batch) = self.0.pop_if(|last| last.values.len() <= values.len()) {
            values.extend(batch.values);
        }
        self.0.push(Batch { automaton: NFA::new(&values).ok(), values });
    }

    /// Spans that cover every occurrence of every value. They may overlap.
    pub(super) fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let in_batch = |batch: &Batch| {
            let is_in_text = |value: &String| memmem::find(text, value.as_bytes()).is_some();
            if batch.values.len() <= FEW_VALUES && !batch.values.iter().any(is_in_text) {
                return Vec::new();
            }
            let found = batch.automaton.as_ref().and_then(|automaton| cover(automaton, text));
            // Text that cannot be searched is taken for a secret as a whole.
            found.unwrap_or_else(|| std::iter::once(0..text.len()).collect())
        };
        self.0.iter().flat_map(in_batch).collect()
    }
}

/// Asks only for the longest value that ends at each byte, since that covers the others. To list them
/// all would multiply the time by the number of values that overlap.
fn cover(automaton: &NFA, text: &[u8]) -> Option<Vec<Range<usize>>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    if automaton.try_find(&Input::new(text)).ok()?.is_none() {
        return Some(spans);
    }
    let mut state = automaton.start_state(Anchored::No).ok()?;
    for (&byte, end) in text.iter().zip(1..) {
        state = automaton.next_state(Anchored::No, state, byte);
        if automaton.is_match(state) {
            // A state lists its own value before those that are only a suffix of it.
            let mut start = end - automaton.pattern_len(automaton.match_pattern(state, 0));
            while let Some(earlier) = spans.pop_if(|earlier| earlier.end > start) {
                start = start.min(earlier.start);
            }
            spans.push(start..end);
        }
    }
    Some(spans)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_spans_cover_the_occurrences_and_nothing_else(
            values in prop::collection::vec("[ab]{1,6}", 1..9),
            text in "[abc]{0,40}",
        ) {
            let mut finder = Finder::default();
            for value in &values {
                finder.add(value);
            }
            let spans = finder.find(text.as_bytes());
            for at in 0..text.len() {
                let reaches = |from: usize, value: &String| text[from..].starts_with(value) && from + value.len() > at;
                let is_secret = (0..=at).any(|from| values.iter().any(|value| reaches(from, value)));
                prop_assert_eq!(spans.iter().any(|span| span.contains(&at)), is_secret);
            }
        }
    }
}
