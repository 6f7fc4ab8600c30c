//! The workflow commands of GitHub Actions: passing on those of scripts, and forming none by accident.
//!
//! The runner reads both streams. It obeys `::name::` at the start of a line, after any blanks, and
//! `##[name]` anywhere in a line.

use dispat_core::config::LogFormat;
use dispat_core::runtime::script::Directive;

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

/// Gives the runner a script's group or annotation. Says whether that takes the place of logging `line`.
pub(crate) fn pass_on(line: &str) -> bool {
    let log = log();
    let line = text::line(line, &log.mask, Source::Foreign);
    let Some(directive) = Directive::parse(&line).filter(|_| log.has_runner) else { return false };
    // An escape may have hidden a secret from the first pass.
    let message = directive.message();
    let command = directive.with_message(&text::masked(&message, &log.mask, Source::Foreign));
    // A JSON log stays one object a line.
    let is_pretty = log.format == LogFormat::Pretty;
    let stream = if is_pretty { log.stream } else { Stream::Stderr };
    OUTPUT.send(stream, TextKind::Log, &command.replace("##[", r"##\["));
    is_pretty
}
