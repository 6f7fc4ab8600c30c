//! What a run of `dispat` said, as a snapshot or as events.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// What differs between two runs of one test, and what stands for it in a snapshot.
static UNSTABLE: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    [
        (r"(?m)^[0-9]{2}:[0-9]{2}:[0-9]{2} ", ""),
        (r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,}Z", "[TIME]"),
        (r#""took":[0-9.]+"#, r#""took":[DURATION]"#),
        (r"(packages? in|(?:failed|interrupted) after) [0-9][0-9.ms]+", "$1 [DURATION]"),
        (r"  +[0-9][0-9.m]*s  ", "    [...]  "),
        (r#"(pid:? |"pid": ?)[0-9]+"#, "$1[PID]"),
        (r"(?-u:\b)([0-9a-f]{64}|[0-9a-f]{40}|[0-9a-f]{32}|[0-9a-f]{12})(?-u:\b)", "[HASH]"),
    ]
    .map(|(pattern, mark)| (Regex::new(pattern).unwrap(), mark))
    .into()
});

/// The streams and status of a finished run.
///
/// `Display` gives all three as one snapshot, with paths, hashes, times and durations masked.
#[derive(Debug)]
#[must_use]
pub(crate) struct Outcome {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(super) root: PathBuf,
    pub(super) sandbox: PathBuf,
}

impl Outcome {
    /// Checks that the run succeeded.
    #[track_caller]
    pub(crate) fn succeeds(&self) -> &Self {
        self.exits(0)
    }

    /// Checks the exit code.
    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.status.code(), Some(code), "{self}");
        self
    }

    /// Checks that one of the streams holds `text`.
    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> &Self {
        assert!(self.mentions(text), "{text:?} is missing from:\n{self}");
        self
    }

    /// Checks that neither stream holds `text`.
    #[track_caller]
    pub(crate) fn never_says(&self, text: &str) -> &Self {
        assert!(!self.mentions(text), "{text:?} is in:\n{self}");
        self
    }

    /// The JSON log on standard output, every line of which must be an event.
    #[track_caller]
    pub(crate) fn events(&self) -> Vec<Value> {
        let events = self.stdout.lines().map(serde_json::from_str).collect::<Result<_, _>>();
        let Ok(events) = events else { panic!("stdout is not a JSON log:\n{self}") };
        events
    }

    /// The events whose `field` is `value`, such as those of one `package` or `code`.
    #[track_caller]
    pub(crate) fn events_with(&self, field: &str, value: &str) -> Vec<Value> {
        self.events().into_iter().filter(|event| event[field] == value).collect()
    }

    /// The only event with this `message`.
    #[track_caller]
    pub(crate) fn event(&self, message: &str) -> Value {
        let mut found = self.events_with("message", message);
        assert_eq!(found.len(), 1, "expected one {message:?} in:\n{self}");
        found.remove(0)
    }

    /// The `code` of each event that has one, in order.
    #[track_caller]
    pub(crate) fn codes(&self) -> Vec<String> {
        self.events().iter().filter_map(|event| Some(event["code"].as_str()?.to_owned())).collect()
    }

    fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    fn masked(&self, text: &str) -> String {
        let text = text.replace(self.root.to_str().unwrap(), "[ROOT]");
        let text = text.replace(self.sandbox.to_str().unwrap(), "[SANDBOX]");
        UNSTABLE.iter().fold(text, |text, (pattern, mark)| pattern.replace_all(&text, *mark).into())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                write!(f, "--- {name}\n{}", self.masked(text))?;
            }
        }
        write!(f, "--- {}", self.status)
    }
}
