//! What a store holds of a run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::{ObjectId, PackageName, RefName, RunId};
use crate::model::key::Key;
use crate::protocols::lease::StateStore;
use crate::protocols::mail::Export;
use crate::protocols::stored::{self, Moment, StoreError};

const FORMAT: u32 = 1;

/// One run, from its start to its end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// Its id.
    pub id: RunId,
    /// How it stands.
    pub status: RunStatus,
    /// What it is for.
    #[serde(flatten)]
    pub job: Job,
    /// The person or bot behind it.
    pub actor: String,
    /// The CI job.
    pub url: Option<String>,
    /// The machine of its latest attempt.
    pub host: String,
    /// The process there.
    pub pid: u32,
    /// 1, and one more each time that it is resumed.
    pub attempt: u32,
    /// When it first started.
    pub started_at: Moment,
    /// When it ended.
    pub ended_at: Option<Moment>,
    /// Each task that has ended, by name.
    pub tasks: BTreeMap<String, TaskRecord>,
}

/// How a run or a task stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    /// It has not ended.
    Running,
    /// Its record says `running`, and its lease has lapsed. This is shown, and never stored.
    Dead,
    /// It has done all that it was to.
    Succeeded,
    /// Some of it has failed.
    Failed,
    /// It did not run, for want of a provider.
    Skipped,
    /// It was stopped.
    Cancelled,
}

/// What a run is for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Job {
    /// `dispat release`
    Release {
        /// The packages that it set out to release, if they were selected.
        selected: Vec<PackageName>,
        /// What it had checked out, if its store was named and so may serve other projects too.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        commit: Option<ObjectId>,
    },
    /// `dispat run`
    Sweep(SweepJob),
    /// `dispat lock run`. Only the program is kept, since arguments often hold secrets.
    Lock {
        /// The lock.
        key: String,
        /// The program.
        program: String,
    },
}

/// What it takes to go on with a sweep.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SweepJob {
    /// The script.
    pub script: String,
    /// Its arguments, unless one of them holds a secret.
    pub arguments: Option<Vec<String>>,
    /// Whether the consumers of a failed package run.
    pub continues: bool,
    /// What each repository had checked out.
    pub commits: Vec<Option<ObjectId>>,
    /// The packages that it covers.
    pub packages: Vec<PackageName>,
}

/// How one task has ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskRecord {
    /// In a word.
    pub status: RunStatus,
    /// What went wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What a task of a sweep hands to its consumers, without the values that hold a secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exports: Vec<Export>,
}

impl Record {
    /// Reads the document of the ref `name`.
    pub fn parse(name: &RefName, document: &str) -> Result<Self, StoreError> {
        stored::parse(name, document, FORMAT)
    }

    pub(super) fn render(&self) -> String {
        stored::render(FORMAT, self)
    }

    pub(super) fn name(store: StateStore<'_>, run: &RunId) -> RefName {
        store.name(Self::FOLDER, &Key::join([run]).segment())
    }

    pub(super) const FOLDER: &str = "runs/";
}

impl RunStatus {
    /// The word that records and listings know it by.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Dead => "dead",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Cancelled => "cancelled",
        }
    }

    /// How a run ends that has done its work, or has not.
    pub(crate) fn of_end(is_success: bool, was_interrupted: bool) -> Self {
        match (is_success, was_interrupted) {
            (_, true) => Self::Cancelled,
            (true, false) => Self::Succeeded,
            (false, false) => Self::Failed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_reads_and_writes_as_it_always_has() {
        let jobs = [
            r#""kind":"release","selected":["ui"]"#,
            r#""kind":"lock","key":"deploy","program":"true""#,
            r#""kind":"sweep","script":"t","arguments":null,"continues":false,"commits":[null],"packages":["ui"]"#,
        ];
        for job in jobs {
            let document = format!(
                "{{\"format\":1,\"id\":\"1f\",\"status\":\"failed\",{job},\"actor\":\"bot\",\"url\":null,\
                 \"host\":\"ci\",\"pid\":7,\"attempt\":1,\"startedAt\":\"2026-12-01T09:30:12.000Z\",\
                 \"endedAt\":null,\"tasks\":{{\"ui:build\":{{\"status\":\"failed\",\"error\":\"no\"}}}}}}\n"
            );
            assert_eq!(Record::parse(&"refs/x".into(), &document).unwrap().render(), document);
        }
    }
}
