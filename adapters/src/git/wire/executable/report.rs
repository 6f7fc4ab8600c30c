//! Reading what the `git` program printed. What is not understood is unknown, never a yes or a no.

use std::collections::BTreeMap;
use std::process::Output;

use dispat_core::base::RefName;
use dispat_core::ports::{Rejection, RemoteError, WriteOutcome};

use crate::git::wire::verdict::{judge, quote};
use crate::git::wire::{Advertised, failed};

/// How git and curl say that a server turned a request away, for its credentials or its size.
const HTTP_DENIALS: [&str; 10] = [
    "Authentication failed",
    "could not read Username",
    "could not read Password",
    "returned error: 401",
    "returned error: 403",
    "HTTP 401",
    "HTTP 403",
    "HTTP 404",
    "HTTP 413",
    "' not found",
];

/// How ssh and the forges behind it say so, in lower case.
const SSH_DENIALS: [&str; 7] = [
    "denied",
    "not allowed",
    "not authorized",
    "read only",
    "read-only",
    "repository not found",
    "permission",
];

/// How git says that a conversation broke off.
const BREAKS: [&str; 5] =
    ["RPC failed", "unexpected disconnect", "hung up", "unable to access", "Could not read from"];

/// Parses the lines `<id> TAB <ref>` of `git ls-remote`.
pub(super) fn listing(stdout: &str) -> Result<Advertised, RemoteError> {
    table(stdout, |line| line.split_once('\t'))
}

/// Parses the lines `<flag> <old id> <new id> <local ref>` of `git fetch --porcelain`.
pub(super) fn fetched(stdout: &str) -> Result<Advertised, RemoteError> {
    table(stdout, |line| line.get(2..)?.split_once(' ')?.1.split_once(' '))
}

fn table(
    stdout: &str,
    columns: impl Fn(&str) -> Option<(&str, &str)>,
) -> Result<Advertised, RemoteError> {
    let row = |line| {
        let row = columns(line).and_then(|(id, name)| Some((name.to_owned(), id.parse().ok()?)));
        row.ok_or_else(|| RemoteError::Unreachable(format!("git printed {:?}", quote(line))))
    };
    stdout.lines().map(row).collect()
}

/// Why a command that said `stderr` got no answer.
pub(in crate::git) fn failure(stderr: &str) -> RemoteError {
    // Git's own lines only: what a hook prints may mention anything.
    let mut own = stderr.lines().filter(|line| !line.starts_with("remote:"));
    let over_http = own.any(|line| HTTP_DENIALS.iter().any(|sign| line.contains(sign)));
    let lower = stderr.to_lowercase();
    let over_ssh = stderr.contains("fatal: Could not read from remote repository")
        && SSH_DENIALS.iter().any(|sign| lower.contains(sign));

    let is_noise = |line: &&str| line.contains("askpass") || *line == "Everything up-to-date";
    let words =
        quote(&stderr.lines().filter(|line| !is_noise(line)).collect::<Vec<_>>().join("\n"));
    match words {
        words if over_http || over_ssh => RemoteError::Forbidden(words),
        words if words.is_empty() => RemoteError::Unreachable("git ended without an answer".into()),
        words => RemoteError::Unreachable(words),
    }
}

/// What `git push --porcelain` said of one ref.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::git) enum Status {
    /// The remote has it, now or since before.
    Accepted { forced: bool },
    /// Git did not send it, for this reason.
    Withheld(String),
    /// The server refused it, for this reason.
    Refused(String),
}

/// All that a push said.
#[derive(Debug)]
pub(in crate::git) struct PushReport {
    statuses: BTreeMap<String, Status>,
    /// Whatever else is on standard output, which a `pre-push` hook shares.
    chatter: String,
    stderr: String,
}

impl PushReport {
    pub(in crate::git) fn new(output: &Output) -> Self {
        let text = String::from_utf8_lossy;
        Self::parse(&text(&output.stdout), &text(&output.stderr))
    }

    pub(in crate::git) fn parse(stdout: &str, stderr: &str) -> Self {
        let (mut statuses, mut chatter) = (BTreeMap::new(), String::new());
        for line in stdout.lines() {
            match status_line(line) {
                Some((name, status)) => drop(statuses.insert(name.to_owned(), status)),
                None => chatter.extend([line, "\n"]),
            }
        }
        Self { statuses, chatter, stderr: stderr.to_owned() }
    }

    /// The status of `name`, unless the answer was lost.
    pub(in crate::git) fn status(&self, name: &RefName) -> Option<&Status> {
        self.statuses.get(name.as_str())
    }

    /// What became of `name`, where git withholds a ref only for its lease.
    pub(in crate::git) fn outcome(&self, name: &RefName) -> WriteOutcome {
        match self.status(name) {
            Some(Status::Accepted { .. }) => WriteOutcome::Landed,
            Some(Status::Withheld(reason)) if reason == "stale info" => {
                WriteOutcome::Rejected(Rejection::Stale)
            }
            Some(Status::Withheld(reason) | Status::Refused(reason)) => {
                let said = self.stderr.lines().filter(|line| line.starts_with("remote:"));
                judge(name.as_str(), reason, &said.collect::<Vec<_>>().join("\n"))
            }
            None if self.stderr.contains("does not support this repository's hash algorithm") => {
                let why = "it has another object format than this repository; make both SHA-1 or both SHA-256";
                WriteOutcome::Rejected(Rejection::Policy(why.into()))
            }
            None => failed(failure(&self.stderr)),
        }
    }

    /// Whether git sent nothing because the server cannot push atomically.
    pub(in crate::git) fn lacks_atomic(&self) -> bool {
        self.stderr.contains("fatal: the receiving end does not support --atomic push")
    }

    /// The words of the `pre-push` hook, if it stopped the push before anything was sent.
    pub(in crate::git) fn stopped_by_hook(&self) -> Option<String> {
        let gave_up = self.stderr.lines().last()?.starts_with("error: failed to push some refs");
        // A connection that breaks ends in the same line, but leaves one of these traces.
        let tried = !self.statuses.is_empty()
            || self.chatter.lines().any(|line| line == "Done")
            || BREAKS.iter().any(|sign| self.stderr.contains(sign));
        (gave_up && !tried).then(|| quote(&format!("{}{}", self.chatter, self.stderr)))
    }
}

/// Parses `<flag> TAB <from>:<to> TAB <summary> (<reason>)`.
fn status_line(line: &str) -> Option<(&str, Status)> {
    let (flag, rest) = line.split_once('\t')?;
    let (refspec, summary) = rest.split_once('\t')?;
    let reason = |label: &str| {
        let reason = summary.strip_prefix(label)?.trim_start();
        Some(reason.strip_prefix('(').and_then(|r| r.strip_suffix(')')).unwrap_or(reason).into())
    };
    let status = match flag {
        " " | "*" | "-" | "=" | "+" => Status::Accepted { forced: flag == "+" },
        // The third kind, `[remote failure]`, is a ref on which the server did not report.
        "!" => (reason("[rejected]").map(Status::Withheld))
            .or_else(|| reason("[remote rejected]").map(Status::Refused))?,
        _ => return None,
    };
    Some((refspec.rsplit_once(':')?.1, status))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(line: &str, stderr: &str) -> WriteOutcome {
        PushReport::parse(&format!("To x\n{line}\nDone\n"), stderr).outcome(&"refs/a".into())
    }

    #[test]
    fn each_status_of_a_push_has_its_outcome() {
        for line in ["*\t1:refs/a\t[new reference]", "=\t1:refs/a\t[up to date]", "-\t:refs/a\t[x]"]
        {
            assert_eq!(outcome(line, ""), WriteOutcome::Landed);
        }
        assert_eq!(
            outcome("!\t(delete):refs/a\t[rejected] (stale info)", ""),
            WriteOutcome::Rejected(Rejection::Stale)
        );
        assert_eq!(
            outcome("!\t1:refs/a\t[remote rejected] (rule (7))", "remote: frozen  \nerror: failed"),
            WriteOutcome::Rejected(Rejection::Policy("frozen\n(rule (7))".into()))
        );
    }

    #[test]
    fn a_ref_without_a_clear_status_is_unknown() {
        for line in [
            "",
            "*\t1:refs/ab\t[new reference]",
            "!\t1:refs/a\t[remote failure] (remote failed to report status)",
        ] {
            let outcome = outcome(line, "Everything up-to-date");
            assert!(matches!(outcome, WriteOutcome::Unknown(_)), "{line}");
        }
    }

    #[test]
    fn refused_credentials_are_told_from_a_broken_connection() {
        let ssh = |first| format!("{first}\nfatal: Could not read from remote repository.\n");
        for said in [
            ssh("git@host: Permission denied (publickey)."),
            ssh("ERROR: The key you are authenticating with has been marked as read only."),
            ssh("remote: You are not allowed to push code to this project."),
            "fatal: repository 'https://host/a/' not found".into(),
        ] {
            assert!(matches!(failure(&said), RemoteError::Forbidden(_)), "{said}");
        }
        for said in [
            ssh("ssh: connect to host h port 22: Connection refused"),
            "error: RPC failed; HTTP 502 curl 22 The requested URL returned error: 502".into(),
            "remote: notifying chat: HTTP 403\nfatal: the remote end hung up unexpectedly".into(),
        ] {
            assert!(matches!(failure(&said), RemoteError::Unreachable(_)), "{said}");
        }
    }

    #[test]
    fn a_line_that_is_not_understood_fails_a_read() {
        let id = "1".repeat(40);
        assert_eq!(fetched(&format!("* 00 {id} refs/a\n")).unwrap()["refs/a"].to_string(), id);
        assert!(fetched("* refs/a\n").is_err());
        assert!(listing("11\trefs/a\n").is_err());
    }
}
