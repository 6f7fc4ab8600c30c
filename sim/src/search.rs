//! Trying every choice, depth first, with more and more faults allowed.
//!
//! Three things keep it small, and none hides an outcome. A state that has been explored is not
//! explored again, where a state includes each process's whole history of inputs. A process whose
//! next moves nobody else can observe makes them before the others move. And of executions that
//! differ only in the runs' names, or in how long a run waited with a fresh clone, one is tried.

mod cache;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::rc::Rc;

use cache::CachingExecutor;
use foldhash::HashMap;

use crate::case::Case;
use crate::checkers::{Verdict, Violation};
use crate::effect::Effect;
use crate::execution::{MAX_MOVES, State, endless};
use crate::executor::Program;
use crate::mark::Mark;
use crate::moves::{Action, Move};
use crate::setup::{Setup, Timing};
use crate::shared::fingerprint;
use crate::trace::Trace;

/// How far a search goes.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The most faults in one execution.
    pub faults: usize,
    /// The number of states at which it gives up.
    pub states: usize,
}

impl Limits {
    /// Up to `faults` faults, and as many states as fit in a few gigabytes.
    pub const fn new(faults: usize) -> Self {
        Self { faults, states: 200_000_000 }
    }
}

/// What a search has covered and found.
#[derive(Debug)]
pub struct SearchResult {
    /// The different states that it has reached.
    pub states: usize,
    /// The most faults with which it has tried everything, if it got through any round.
    pub complete_to: Option<usize>,
    /// The rare branches that it has reached.
    pub marks: BTreeSet<Mark>,
    /// A violation with as few faults as any has, shrunk.
    pub counterexample: Option<Trace>,
}

/// Explores `case` until a violation, or a limit.
pub(crate) fn search(case: &Case, limits: Limits) -> SearchResult {
    let mut search = Search::new(&case.setup, case.program(), limits.states);
    let (mut complete_to, mut counterexample) = (None, None);
    for faults in 0..=limits.faults {
        match search.explore(faults) {
            Ok(()) => complete_to = Some(faults),
            Err(Stop::Capped) => break,
            Err(Stop::Violated(violation, path)) => {
                let mut choices = path.into_iter();
                let trace = Trace::record(case, |_| choices.next().unwrap_or(0));
                assert_eq!(trace.violation, Some(violation), "a replay must end as the search did");
                counterexample = Some(trace.shrunk());
                break;
            }
        }
    }
    SearchResult { states: search.explored.len(), complete_to, marks: search.marks, counterexample }
}

#[derive(Debug)]
enum Stop {
    Capped,
    /// After these choices.
    Violated(Violation, Vec<usize>),
}

struct Search<'a> {
    setup: &'a Setup,
    executor: CachingExecutor,
    /// For each state, the most faults that were left when it was explored.
    explored: HashMap<u64, usize>,
    max_states: usize,
    marks: BTreeSet<Mark>,
    effects: Vec<Effect>,
    moves: Vec<Move>,
    /// The moves that wait to be tried, those of the deepest state on top.
    untried: Vec<Untried>,
    /// These two are off only to show that they change no outcome.
    puts_private_moves_first: bool,
    skips_equivalents: bool,
    /// The final worlds.
    #[cfg(test)]
    endings: BTreeSet<u64>,
}

struct Untried {
    from: Rc<State>,
    depth: usize,
    faults_left: usize,
    choice: usize,
    chosen: Move,
}

impl<'a> Search<'a> {
    fn new(setup: &'a Setup, program: Program, max_states: usize) -> Self {
        Self {
            setup,
            executor: CachingExecutor::new(program),
            explored: HashMap::default(),
            max_states,
            marks: BTreeSet::new(),
            effects: Vec::new(),
            moves: Vec::new(),
            untried: Vec::new(),
            puts_private_moves_first: true,
            skips_equivalents: setup.is_symmetric() && setup.timing == Timing::Apart,
            #[cfg(test)]
            endings: BTreeSet::new(),
        }
    }

    /// Tries every execution with at most `faults` faults.
    fn explore(&mut self, faults: usize) -> Result<(), Stop> {
        let mut path = Vec::new();
        let mut verdict = self.reach(State::new(self.setup), 0, faults);
        while verdict.is_ok()
            && let Some(Untried { from, depth, faults_left, choice, chosen }) = self.untried.pop()
        {
            if self.explored.len() >= self.max_states {
                return Err(Stop::Capped);
            }
            path.truncate(depth);
            path.push(choice);
            let mut state = Rc::unwrap_or_clone(from);
            verdict = state.make(self.setup, &mut self.executor, chosen, &mut self.effects);
            self.marks.extend(Effect::marks(&self.effects));
            let faults_left = faults_left - usize::from(chosen.is_fault());
            if verdict.is_ok() && !self.has_equivalent(&state, chosen) {
                verdict = self.reach(state, depth + 1, faults_left);
            }
        }
        verdict.map_err(|violation| Stop::Violated(violation, path))
    }

    /// Whether whatever follows `state` also follows one that is explored in its place.
    fn has_equivalent(&self, State { world, .. }: &State, made: Move) -> bool {
        self.skips_equivalents
            && (!world.is_in_name_order() || world.has_needless_head_start(made.event.pid))
    }

    /// Puts the moves of `state` among the untried ones, unless they have been tried.
    fn reach(&mut self, state: State, depth: usize, faults_left: usize) -> Verdict {
        if depth == MAX_MOVES {
            return Err(endless());
        }
        let faults_left = if state.world.is_recovering { 0 } else { faults_left };
        let hash = fingerprint(&state);
        if self.explored.get(&hash).is_some_and(|before| *before >= faults_left) {
            return Ok(());
        }
        self.explored.insert(hash, faults_left);

        state.world.moves(self.setup, faults_left > 0, &mut self.moves);
        if self.moves.is_empty() {
            #[cfg(test)]
            self.endings.insert(tests::ending(&state.world));
            return state.conclude(self.setup);
        }
        let first =
            state.world.process_in_private(self.setup).filter(|_| self.puts_private_moves_first);
        let state = Rc::new(state);
        for (choice, &chosen) in self.moves.iter().enumerate().rev() {
            // A process that stands still does so until the others can do nothing more.
            let is_early = chosen.event.action == Action::Resume && choice > 0;
            if !is_early && (first.is_none() || chosen.event.pid == first) {
                let from = Rc::clone(&state);
                self.untried.push(Untried { from, depth, faults_left, choice, chosen });
            }
        }
        Ok(())
    }
}
