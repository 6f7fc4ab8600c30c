//! The private state of a process: the calls that wait for their replies, and its object store.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

use dispat_core::base::{Interrupt, ObjectId, RepoPath};
use dispat_core::ports::{HttpAnswer, HttpRequest};

use crate::call::{CallId, Input, Output, Reply, Request, Signal, Time};
use crate::mail::Object;
use crate::shared::Shared;

/// Everything that one process can reach. Clones are the same process.
#[derive(Clone, Default)]
pub(crate) struct Ports {
    link: Arc<Mutex<Link>>,
    pub(crate) interrupt: Interrupt,
}

#[derive(Default)]
struct Link {
    time: Time,
    calls_made: u32,
    waiting: Vec<(CallId, Waker)>,
    replies: Vec<(CallId, Reply)>,
    outputs: Vec<Output>,
    store: Store,
    forge: Option<Forge>,
}

/// A forge that answers at once. Only a test has one, so it is no part of the world.
pub(crate) type Forge = Arc<dyn Fn(&HttpRequest) -> HttpAnswer + Send + Sync>;

/// Nobody else can see a store, so it is part of its process and no part of the world.
#[derive(Default)]
pub(super) struct Store {
    pub(super) objects: BTreeMap<ObjectId, Arc<Object>>,
    pub(super) checkouts: Vec<Checkout>,
    pub(super) record: Option<String>,
}

/// A slot that a task has.
#[derive(Clone)]
pub(super) struct Checkout {
    pub(super) root: PathBuf,
    pub(super) state: Arc<Object>,
    pub(super) caches: Vec<String>,
}

impl Checkout {
    pub(super) fn is_cache(&self, file: &RepoPath) -> bool {
        self.caches.iter().any(|cache| format!("/{file}/").contains(&format!("/{cache}/")))
    }
}

/// A call that has been made. Dropping it before its reply tells the world.
pub(super) struct Pending<'a> {
    ports: &'a Ports,
    pub(super) id: CallId,
    is_answered: bool,
}

impl Ports {
    #[cfg(test)]
    pub(crate) fn connect(&self, forge: Option<Forge>) {
        self.link().forge = forge;
    }

    pub(super) fn forge(&self) -> Option<Forge> {
        self.link().forge.clone()
    }

    /// Hands `input` over, and wakes whatever waits for it.
    pub(crate) fn receive(&self, input: Input) {
        let mut link = self.link();
        link.time = input.time;
        match input.signal {
            Signal::Start => {}
            Signal::Interrupt => self.interrupt.raise(),
            Signal::Reply(id, reply) => {
                link.replies.push((id, reply));
                if let Some(waker) = link.forget(id) {
                    waker.wake();
                }
            }
        }
    }

    pub(crate) fn emit(&self, output: Output) {
        self.link().outputs.push(output);
    }

    pub(crate) fn take_outputs(&self) -> Vec<Output> {
        std::mem::take(&mut self.link().outputs)
    }

    pub(super) fn with_store<T>(&self, act: impl FnOnce(&mut Store) -> T) -> T {
        act(&mut self.link().store)
    }

    pub(super) fn time(&self) -> Time {
        self.link().time
    }

    pub(super) async fn call(&self, request: Request) -> Reply {
        self.send(request).reply().await
    }

    pub(super) fn send(&self, request: Request) -> Pending<'_> {
        let mut link = self.link();
        link.calls_made += 1;
        let id = CallId(link.calls_made);
        link.outputs.push(Output::Call(id, Shared::new(request)));
        Pending { ports: self, id, is_answered: false }
    }

    fn link(&self) -> MutexGuard<'_, Link> {
        self.link.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Link {
    fn forget(&mut self, id: CallId) -> Option<Waker> {
        let at = self.waiting.iter().position(|(waiting, _)| *waiting == id)?;
        Some(self.waiting.swap_remove(at).1)
    }
}

impl Pending<'_> {
    pub(super) async fn reply(mut self) -> Reply {
        let reply = poll_fn(|context| {
            let mut link = self.ports.link();
            if let Some(at) = link.replies.iter().position(|(id, _)| *id == self.id) {
                return Poll::Ready(link.replies.swap_remove(at).1);
            }
            link.forget(self.id);
            link.waiting.push((self.id, context.waker().clone()));
            Poll::Pending
        })
        .await;
        self.is_answered = true;
        if let Reply::Panic = reply {
            // Unlike `panic!`, this prints nothing.
            resume_unwind(Box::new("a port has a bug"));
        }
        reply
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            let mut link = self.ports.link();
            link.forget(self.id);
            link.outputs.push(Output::Drop(self.id));
        }
    }
}
