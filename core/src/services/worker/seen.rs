//! The attempts that a node has taken. A signed assignment stays valid for a day, and this is what
//! keeps a copy of one from being run again, across restarts too.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures::lock::Mutex;
use serde::{Deserialize, Serialize};

use crate::ports::{ShellError, Timestamp, WorkerStateDir};
use crate::protocols::mail::{Header, Message};

const FORMAT: u32 = 1;

pub(super) struct Seen<'a> {
    state_dir: &'a dyn WorkerStateDir,
    record: RefCell<Record>,
    /// Without it an older record could replace a newer one.
    writing: Mutex<()>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    /// The time, in RFC 3339, from which each attempt is remembered for a day.
    #[serde(default)]
    seen: BTreeMap<String, String>,
}

impl<'a> Seen<'a> {
    pub(super) async fn load(state_dir: &'a dyn WorkerStateDir) -> Result<Self, ShellError> {
        let record = match state_dir.read_record().await?.as_deref().map(serde_json::from_str) {
            None => Record { format: FORMAT, seen: BTreeMap::new() },
            Some(Ok(record @ Record { format: FORMAT, .. })) => record,
            Some(Ok(Record { format, .. })) => {
                return Err(ShellError::NewerWorkerRecord(format, FORMAT));
            }
            Some(Err(error)) => return Err(ShellError::DamagedWorkerRecord(error.to_string())),
        };
        Ok(Self { state_dir, record: RefCell::new(record), writing: Mutex::default() })
    }

    pub(super) fn has(&self, header: &Header) -> bool {
        self.record.borrow().seen.contains_key(&key(header))
    }

    /// Remembers an attempt for as long as its assignment, which was `issued` then, is valid.
    pub(super) async fn add(
        &self,
        header: &Header,
        issued: Timestamp,
        now: Timestamp,
    ) -> Result<(), ShellError> {
        let is_live = |since: &str| {
            since.parse().is_ok_and(|since: Timestamp| {
                now.duration_since(since).as_secs() <= Message::VALIDITY.as_secs().cast_signed()
            })
        };
        self.record.borrow_mut().seen.retain(|_, since| is_live(since));
        self.record.borrow_mut().seen.insert(key(header), issued.max(now).to_string());
        let _writing = self.writing.lock().await;
        let text = serde_json::to_string(&*self.record.borrow()).unwrap_or_default();
        self.state_dir.write_record(&text).await
    }
}

fn key(Header { run, task, attempt, .. }: &Header) -> String {
    format!("{run} {task} {attempt}")
}
