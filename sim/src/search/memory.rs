//! An executor that remembers what each process did after each history of inputs.
//!
//! A future cannot be copied, so going back means running a process again from its start. But a
//! process depends on its own inputs alone, and the same history turns up under very many orders of
//! the other processes' moves. So the real code runs once for each history.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;

use crate::call::{Input, Output};
use crate::executor::{Executor, Instance, Past, Program};
use crate::setup::Pid;
use crate::shared::fingerprint;

pub(super) struct Memory {
    program: Program,
    /// The last turn of each history. `Past(n)` is the `n`th, and `Past(0)` is a process not started.
    turns: Vec<Turn>,
    next: HashMap<(Pid, Past, u64), Past>,
    /// The instance of each process that ran last. Most new histories continue it.
    warm: HashMap<Pid, (Past, Instance)>,
    // Few turns have an input or outputs of their own, so each is kept once.
    inputs: HashMap<u64, Rc<Input>>,
    outputs: HashMap<u64, Rc<[Output]>>,
}

struct Turn {
    before: Past,
    input: Rc<Input>,
    outputs: Rc<[Output]>,
}

impl Memory {
    pub(super) fn new(program: Program) -> Self {
        Self {
            program,
            turns: Vec::new(),
            next: HashMap::default(),
            warm: HashMap::default(),
            inputs: HashMap::default(),
            outputs: HashMap::default(),
        }
    }

    fn turn(&self, past: Past) -> Option<&Turn> {
        self.turns.get(past.0.checked_sub(1)?)
    }

    /// An instance of `pid` that has lived through `past`.
    fn revive(&mut self, pid: Pid, past: Past) -> Instance {
        if let Entry::Occupied(warm) = self.warm.entry(pid)
            && warm.get().0 == past
        {
            return warm.remove().1;
        }
        let history: Vec<_> =
            std::iter::successors(self.turn(past), |turn| self.turn(turn.before)).collect();
        let mut instance = Instance::new(&self.program, pid);
        for turn in history.into_iter().rev() {
            let outputs = instance.feed(Input::clone(&turn.input));
            let is_repeatable = fingerprint(&outputs[..]) == fingerprint(&*turn.outputs);
            assert!(is_repeatable, "the same inputs gave {:?}, and now {outputs:?}", turn.outputs);
        }
        instance
    }
}

impl Executor for Memory {
    fn feed(&mut self, pid: Pid, past: &mut Past, input: Input) -> Rc<[Output]> {
        let (before, hash) = (*past, fingerprint(&input));
        if let Some(&after) = self.next.get(&(pid, before, hash)) {
            *past = after;
            return Rc::clone(&self.turns[after.0 - 1].outputs);
        }
        let mut instance = self.revive(pid, before);
        let outputs = instance.feed(input.clone());
        let outputs =
            Rc::clone(self.outputs.entry(fingerprint(&outputs)).or_insert_with(|| outputs.into()));
        let input = Rc::clone(self.inputs.entry(hash).or_insert_with(|| input.into()));
        self.turns.push(Turn { before, input, outputs: Rc::clone(&outputs) });
        *past = Past(self.turns.len());
        self.next.insert((pid, before, hash), *past);
        self.warm.insert(pid, (*past, instance));
        outputs
    }
}
