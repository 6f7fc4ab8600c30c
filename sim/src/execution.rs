//! One execution: list what can happen, choose, let it happen, judge it.

use crate::checkers::{self, Checkers, Invariant, Situation, Verdict, Violation};
use crate::effect::Effect;
use crate::executor::{Executor, ForwardExecutor, Program};
use crate::moves::Move;
use crate::setup::Setup;
use crate::world::{Turn, World};

/// An execution with more moves than this is taken to go on for ever.
pub(crate) const MAX_MOVES: usize = 10_000;

/// Everything that the future of an execution, and the verdict on it, depend on.
#[derive(Clone, Hash)]
pub(crate) struct State {
    pub(crate) world: World,
    checkers: Checkers,
}

impl State {
    pub(crate) fn new(setup: &Setup) -> Self {
        Self { world: World::new(setup), checkers: Checkers::new(setup) }
    }

    /// Makes `chosen`, replaces `effects` with what came of it, and judges them.
    pub(crate) fn make(
        &mut self,
        setup: &Setup,
        executor: &mut dyn Executor,
        chosen: Move,
        effects: &mut Vec<Effect>,
    ) -> Verdict {
        effects.clear();
        Turn { world: &mut self.world, setup, executor, effects }.make(chosen);
        let situation = Situation { setup, world: &self.world };
        effects.iter().try_for_each(|effect| self.checkers.observe(situation, effect))
    }

    /// Judges a state that has no moves left.
    pub(crate) fn conclude(&self, setup: &Setup) -> Verdict {
        checkers::conclude(Situation { setup, world: &self.world })
    }
}

/// A move that has been made.
pub(crate) struct MadeMove<'a> {
    /// What there was to choose from.
    pub(crate) moves: &'a [Move],
    pub(crate) choice: usize,
    pub(crate) effects: &'a [Effect],
    pub(crate) world: &'a World,
}

/// Runs to the end or to the first violation. `choose` is the only source of variety.
pub(crate) fn play(
    setup: &Setup,
    program: Program,
    max_faults: usize,
    mut choose: impl FnMut(&[Move]) -> usize,
    mut watch: impl FnMut(MadeMove<'_>),
) -> Verdict {
    let (mut state, mut executor) = (State::new(setup), ForwardExecutor::new(program));
    let (mut moves, mut effects) = (Vec::new(), Vec::new());
    let mut faults = 0;
    for _ in 0..MAX_MOVES {
        state.world.moves(setup, faults < max_faults, &mut moves);
        if moves.is_empty() {
            return state.conclude(setup);
        }
        let choice = choose(&moves);
        faults += usize::from(moves[choice].is_fault());
        let verdict = state.make(setup, &mut executor, moves[choice], &mut effects);
        watch(MadeMove { moves: &moves, choice, effects: &effects, world: &state.world });
        verdict?;
    }
    Err(endless())
}

pub(crate) fn endless() -> Violation {
    Violation { invariant: Invariant::RunsEnd, detail: format!("no end after {MAX_MOVES} moves") }
}
