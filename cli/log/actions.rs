//! The workflow commands of GitHub Actions: a group for each task, passing on those of scripts, and
//! forming none by accident.
//!
//! The runner reads both streams. It obeys `::name::` at the start of a line, after any blanks, and
//! `##[name]` anywhere in a line.

use dispat_core::config::LogFormat;
use dispat_core::runtime::script::Directive;

use super::groups::Groups;
use super::output::{OUTPUT, TextKind};
use super::text::{self, Source};
use super::{Stream, log};

/// Has the runner mask `secret` too, if there is a runner.
///
/// It goes to stderr, which still leads to the runner when the log is piped or kept in a file.
pub(crate) fn add_mask(secret: &str) {
    if log().has_runner {
        OUTPUT.send(Stream::Stderr, TextKind::Log, &Directive::masking(secret));
    }
}

/// Gives the runner a group or an annotation from the script of `task`, or from one outside all tasks.
/// Says whether that takes the place of logging `line`.
pub(crate) fn pass_on(task: Option<&str>, line: &str) -> bool {
    let log = &mut *log();
    let line = text::line(line, &log.mask, Source::Foreign);
    let Some(directive) = Directive::parse(&line).filter(|_| log.has_runner) else { return false };
    // An escape may have hidden a secret from the first pass.
    let message = text::masked(&directive.message(), &log.mask, Source::Foreign).into_owned();
    let command = directive.with_message(&message).replace("##[", r"##\[");
    if log.format == LogFormat::Json {
        // A JSON log stays one object a line.
        OUTPUT.send(Stream::Stderr, TextKind::Log, &command);
        return false;
    }
    let task = task.map(|task| log.group_name(task));
    match (&mut log.groups, &task, directive.name) {
        (Some(groups), Some(task), "group") => groups.retitle(task, Some(message)),
        (Some(groups), Some(task), "endgroup") => groups.retitle(task, None),
        _ => log.send_text(task.as_deref(), command),
    }
    true
}

/// Puts the output of each task in a group from now on, if a runner shows the log to people.
pub(crate) fn start_groups() {
    let mut log = log();
    if log.has_runner && log.format == LogFormat::Pretty {
        log.groups = Some(Groups::default());
    }
}

/// Closes the group of `task`, which has ended.
pub(crate) fn end_group(task: &str) {
    let log = &mut *log();
    let name = log.group_name(task);
    if let Some(groups) = &mut log.groups {
        let text = groups.end(&name);
        OUTPUT.send(log.stream, TextKind::Log, &text);
    }
}

/// Writes all lines that wait for their group, and makes no more groups.
pub(crate) fn end_groups() {
    let mut log = log();
    log.flush_groups();
    log.groups = None;
}
