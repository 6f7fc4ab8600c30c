//! How a command ends, and the one place where a failure is put into words.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use dispat_core::code::Code;

use crate::log::{self, Stream};

/// The exit status of the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub(crate) enum Exit {
    /// The work is done, or there was none.
    Success = 0,
    /// Something failed, was refused or was interrupted.
    Failure = 1,
    /// The command line is wrong.
    Usage = 2,
    /// A release was required, and no package is due.
    NothingToRelease = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// What ended a command: what failed and why, what state that leaves, and what to do next.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub(crate) struct Failure {
    message: &'static str,
    error: String,
    code: Option<Code>,
    state: Option<&'static str>,
    hint: Option<String>,
    exit: Exit,
    is_for_stderr: bool,
}

impl Failure {
    /// `message` is fixed text that pipelines match on, and `error` the cause. It exits with 1.
    pub(crate) fn new(message: &'static str, error: impl Display) -> Self {
        Self {
            message,
            error: error.to_string(),
            code: None,
            state: None,
            hint: None,
            exit: Exit::Failure,
            is_for_stderr: false,
        }
    }

    /// A mistake on the command line.
    pub(crate) fn usage(error: impl Display) -> Self {
        Self::new("invalid usage", error).exit(Exit::Usage).on_stderr()
    }

    /// The result of a command could not be written.
    pub(crate) fn unwritten(error: io::Error) -> Self {
        Self::new("cannot write the output", error).on_stderr()
    }

    pub(crate) fn code(self, code: Code) -> Self {
        Self { code: Some(code), ..self }
    }

    /// Says what has and has not been done.
    pub(crate) fn state(self, state: &'static str) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Says what to do next.
    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn exit(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }

    /// Reports it on stderr, as befits a failure from before there is a configuration.
    pub(crate) fn on_stderr(self) -> Self {
        Self { is_for_stderr: true, ..self }
    }

    /// Logs the failure, and gives the status to exit with.
    pub(crate) fn report(self) -> Exit {
        let Self { message, error, code, state, hint, exit, is_for_stderr } = self;
        if is_for_stderr {
            log::set_stream(Stream::Stderr);
        }
        tracing::error!(error, code = code.map(Code::as_str), state, hint, "{message}");
        exit
    }
}
