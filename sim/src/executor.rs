//! Running processes: each is one future, polled on this thread until it has to wait.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Waker};

use futures::future::LocalBoxFuture;
use futures::task::{ArcWake, waker};

use crate::call::{Exit, Input, Output, Status};
use crate::ports::Ports;
use crate::setup::Pid;
use crate::shared::Shared;

/// The code of every process.
pub(crate) type Program = Rc<dyn Fn(Pid, Ports) -> LocalBoxFuture<'static, Exit>>;

/// Names all the inputs that a process has had. The executor gives it its meaning.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct InputHistory(pub(crate) usize);

/// Finds out what processes do.
pub(crate) trait Executor {
    /// Gives `input` to a process that has lived through `past`, and moves `past` on.
    fn feed(&mut self, pid: Pid, past: &mut InputHistory, input: Input) -> Rc<[Output]>;
}

/// The executor of an execution that never goes back.
pub(crate) struct ForwardExecutor {
    program: Program,
    instances: Vec<Option<Instance>>,
}

impl ForwardExecutor {
    pub(crate) fn new(program: Program) -> Self {
        Self { program, instances: Vec::new() }
    }
}

impl Executor for ForwardExecutor {
    fn feed(&mut self, pid: Pid, _: &mut InputHistory, input: Input) -> Rc<[Output]> {
        if self.instances.len() <= pid.0 {
            self.instances.resize_with(pid.0 + 1, || None);
        }
        let instance = &mut self.instances[pid.0];
        instance.get_or_insert_with(|| Instance::new(&self.program, pid)).feed(input).into()
    }
}

/// One process that is running.
pub(crate) struct Instance {
    future: LocalBoxFuture<'static, Exit>,
    ports: Ports,
    woken: Arc<WakeFlag>,
    waker: Waker,
}

struct WakeFlag(AtomicBool);

impl ArcWake for WakeFlag {
    fn wake_by_ref(flag: &Arc<Self>) {
        flag.0.store(true, Ordering::Relaxed);
    }
}

impl Instance {
    pub(crate) fn new(program: &Program, pid: Pid) -> Self {
        let (ports, woken) = (Ports::default(), Arc::new(WakeFlag(AtomicBool::new(true))));
        let waker = waker(Arc::clone(&woken));
        Self { future: program(pid, ports.clone()), ports, woken, waker }
    }

    /// It is polled only when it has been woken, so a lost wake-up shows as a run that never ends.
    pub(crate) fn feed(&mut self, input: Input) -> Vec<Output> {
        self.ports.receive(input);
        let mut context = Context::from_waker(&self.waker);
        while self.woken.0.swap(false, Ordering::Relaxed) {
            let exit =
                match catch_unwind(AssertUnwindSafe(|| self.future.as_mut().poll(&mut context))) {
                    Ok(Poll::Pending) => continue,
                    Ok(Poll::Ready(exit)) => exit,
                    Err(_) => {
                        Exit { status: Status::Crash, summary: "a panic".into(), ..Exit::default() }
                    }
                };
            self.ports.emit(Output::Exit(Shared::new(exit)));
            break;
        }
        self.ports.take_outputs()
    }
}
