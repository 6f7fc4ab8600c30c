//! An executor that remembers what each process did after each history of inputs.
//!
//! A future cannot be copied, so going back means running a process again from its start. But a
//! process depends on its own inputs alone, and the same history turns up under very many orders of
//! the other processes' moves. So the real code runs once for each history.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;

use crate::call::{Input, Output};
use crate::executor::{Executor, InputHistory, Instance, Program};
use crate::setup::Pid;
use crate::shared::fingerprint;

pub(super) struct CachingExecutor {
    program: Program,
    /// The last exchange of each history. `InputHistory(n)` is the `n`th, and `InputHistory(0)` is a process not started.
    exchanges: Vec<Exchange>,
    next: HashMap<(Pid, InputHistory, u64), InputHistory>,
    /// The instance of each process that ran last. Most new histories continue it.
    latest: HashMap<Pid, (InputHistory, Instance)>,
    // Few exchanges have an input or outputs of their own, so each is kept once.
    inputs: HashMap<u64, Rc<Input>>,
    outputs: HashMap<u64, Rc<[Output]>>,
}

struct Exchange {
    before: InputHistory,
    input: Rc<Input>,
    outputs: Rc<[Output]>,
}

impl CachingExecutor {
    pub(super) fn new(program: Program) -> Self {
        Self {
            program,
            exchanges: Vec::new(),
            next: HashMap::default(),
            latest: HashMap::default(),
            inputs: HashMap::default(),
            outputs: HashMap::default(),
        }
    }

    fn exchange(&self, past: InputHistory) -> Option<&Exchange> {
        self.exchanges.get(past.0.checked_sub(1)?)
    }

    /// An instance of `pid` that has lived through `past`.
    fn restore(&mut self, pid: Pid, past: InputHistory) -> Instance {
        if let Entry::Occupied(latest) = self.latest.entry(pid)
            && latest.get().0 == past
        {
            return latest.remove().1;
        }
        let before = |exchange: &&Exchange| self.exchange(exchange.before);
        let history: Vec<_> = std::iter::successors(self.exchange(past), before).collect();
        let mut instance = Instance::new(&self.program, pid);
        for exchange in history.into_iter().rev() {
            let outputs = instance.feed(Input::clone(&exchange.input));
            let earlier = &*exchange.outputs;
            let is_repeatable = fingerprint(&outputs[..]) == fingerprint(earlier);
            assert!(is_repeatable, "the same inputs gave {earlier:?}, and now {outputs:?}");
        }
        instance
    }
}

impl Executor for CachingExecutor {
    fn feed(&mut self, pid: Pid, past: &mut InputHistory, input: Input) -> Rc<[Output]> {
        let (before, hash) = (*past, fingerprint(&input));
        if let Some(&after) = self.next.get(&(pid, before, hash)) {
            *past = after;
            return Rc::clone(&self.exchanges[after.0 - 1].outputs);
        }
        let mut instance = self.restore(pid, before);
        let outputs = instance.feed(input.clone());
        let outputs =
            Rc::clone(self.outputs.entry(fingerprint(&outputs)).or_insert_with(|| outputs.into()));
        let input = Rc::clone(self.inputs.entry(hash).or_insert_with(|| input.into()));
        self.exchanges.push(Exchange { before, input, outputs: Rc::clone(&outputs) });
        *past = InputHistory(self.exchanges.len());
        self.next.insert((pid, before, hash), *past);
        self.latest.insert(pid, (*past, instance));
        outputs
    }
}
