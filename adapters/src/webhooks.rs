//! Delivering webhooks beside the work that they report on.
//!
//! Each endpoint has a queue and a thread of its own, so that a slow one holds up neither the caller
//! nor the others. Nothing here can fail the caller: a delivery arrives, or is reported as lost.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use dispat_core::ports::HttpRequest;

use crate::http::{Client, HangUp};
use crate::mutex::locked;

/// How many deliveries may wait behind the one that is being tried.
const CAPACITY: usize = 128;

/// The pause before each further try.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];

/// Hears the event of each delivery that is given up, and why.
pub type OnLoss = dyn Fn(&str, &str) + Send + Sync;

/// The deliveries of one endpoint, in order. Dropping it gives up those that are left.
pub struct Queue {
    shared: Arc<Shared>,
    _hang_up: HangUp,
}

struct Shared {
    client: Client,
    on_loss: Box<OnLoss>,
    /// Each event with its request. The first is being tried, by a thread that ends with the last.
    pending: Mutex<VecDeque<(String, HttpRequest)>>,
    emptied: Condvar,
}

impl Queue {
    /// An empty queue, where each try of a delivery may take `timeout`.
    pub fn new(timeout: Duration, on_loss: Box<OnLoss>) -> Self {
        let (client, hang_up) = Client::new(Some(timeout));
        let shared = Shared { client, on_loss, pending: Mutex::default(), emptied: Condvar::new() };
        Self { shared: Arc::new(shared), _hang_up: hang_up }
    }

    /// Adds a delivery, and never waits.
    pub fn push(&self, event: &str, request: HttpRequest) {
        let mut pending = locked(&self.shared.pending);
        if pending.len() > CAPACITY {
            return (self.shared.on_loss)(event, "the queue of the endpoint is full");
        }
        if pending.is_empty() {
            let shared = Arc::clone(&self.shared);
            if let Err(error) = thread::Builder::new().spawn(move || shared.serve()) {
                return (self.shared.on_loss)(event, &format!("cannot start a thread: {error}"));
            }
        }
        pending.push_back((event.into(), request));
    }

    /// Waits for the last delivery, or until `deadline`.
    pub fn drain(self, deadline: Instant) {
        let (pending, limit) =
            (locked(&self.shared.pending), deadline.saturating_duration_since(Instant::now()));
        let waited = self.shared.emptied.wait_timeout_while(pending, limit, |it| !it.is_empty());
        drop(waited.unwrap_or_else(PoisonError::into_inner));
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        for (event, _) in locked(&self.shared.pending).drain(..) {
            (self.shared.on_loss)(&event, "it was still not delivered when dispat had to end");
        }
    }
}

impl Shared {
    fn serve(&self) {
        let mut next = locked(&self.pending).front().cloned();
        while let Some((event, request)) = next {
            let result = self.deliver(&request);
            let mut pending = locked(&self.pending);
            // One that is gone was reported when the queue was dropped.
            if let (Some(_), Err(cause)) = (pending.pop_front(), result) {
                (self.on_loss)(&event, &cause);
            }
            next = pending.front().cloned();
        }
        self.emptied.notify_all();
    }

    fn deliver(&self, request: &HttpRequest) -> Result<(), String> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let (cause, is_transient) = match self.client.send(request).map(|answer| answer.status)
            {
                Ok(200..300) => return Ok(()),
                Ok(status) => (format!("HTTP {status}"), status == 429 || status >= 500),
                Err(error) => (error.0, true),
            };
            let is_wanted = is_transient && !locked(&self.pending).is_empty();
            thread::sleep(pauses.next().filter(|_| is_wanted).ok_or(cause)?);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, TcpListener};

    use super::*;

    #[test]
    fn an_endpoint_that_never_answers_loses_each_delivery_once_and_blocks_nobody() {
        let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let url = format!("http://{}", silent.local_addr().unwrap());
        let request = HttpRequest { method: "GET", url, headers: Vec::new(), body: Vec::new() };
        let lost = Arc::new(Mutex::new(Vec::new()));
        let noted = Arc::clone(&lost);
        let on_loss =
            move |event: &str, _: &str| locked(&noted).push(event.parse::<usize>().unwrap());
        let queue = Queue::new(Duration::from_hours(1), Box::new(on_loss));
        (0..=CAPACITY + 1).for_each(|number| queue.push(&number.to_string(), request.clone()));
        assert_eq!(*locked(&lost), [CAPACITY + 1]);
        queue.drain(Instant::now());
        assert_eq!(locked(&lost)[1..], (0..=CAPACITY).collect::<Vec<_>>());
    }
}
