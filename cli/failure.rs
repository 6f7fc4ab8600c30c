//! How a command ends, and the one place where a failure is put into words.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use dispat_core::base::Code;
use dispat_core::ports::CommandError;

use crate::log::{self, Stream};

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

/// The exit status of the program.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub(crate) enum Exit {
    /// The work is done, or there was none.
    Success,
    /// Something failed, was refused or was interrupted.
    #[default]
    Failure,
    /// The command line is wrong.
    Usage,
    /// A release was required, and no package is due.
    NothingToRelease,
    /// A script that ran in dispat's place has failed with this status.
    Script(u8),
}

impl Exit {
    pub(crate) fn failure_if(has_failed: bool) -> Self {
        if has_failed { Self::Failure } else { Self::Success }
    }

    /// The status of a script that ran in dispat's place. One that has none counts as 1.
    pub(crate) fn of_script(result: &Result<(), CommandError>) -> Self {
        match result {
            Ok(()) => Self::Success,
            Err(CommandError::Status(code)) => {
                u8::try_from(*code).map_or(Self::Failure, Self::Script)
            }
            Err(_) => Self::Failure,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Failure => 1,
            Exit::Usage => 2,
            Exit::NothingToRelease => 3,
            Exit::Script(code) => code,
        })
    }
}

/// What ended a command: what failed and why, what state that leaves, and what to do next.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub(crate) struct Failure {
    message: &'static str,
    cause: String,
    /// Whether the cause goes in the field `reason` rather than `error`.
    is_reason: bool,
    code: Option<Code>,
    state: Option<&'static str>,
    hint: Option<String>,
    exit: Exit,
    is_for_stderr: bool,
}

impl Failure {
    /// `message` is fixed text that pipelines match on, and `cause` its `error`. It exits with 1.
    pub(crate) fn new(message: &'static str, cause: impl Display) -> Self {
        Self { message, cause: cause.to_string(), ..Self::default() }
    }

    /// A mistake on the command line.
    pub(crate) fn usage(error: impl Display) -> Self {
        Self::new("invalid usage", error).exit(Exit::Usage).on_stderr()
    }

    /// The result of a command could not be written.
    pub(crate) fn unwritten(error: io::Error) -> Self {
        Self::new("cannot write the output", error).on_stderr()
    }

    /// Logs the cause as `reason`, for a refusal whose errors have lines of their own.
    pub(crate) fn with_reason_field(self) -> Self {
        Self { is_reason: true, ..self }
    }

    /// The same failure under another message.
    pub(crate) fn called(self, message: &'static str) -> Self {
        Self { message, ..self }
    }

    pub(crate) fn code(self, code: impl Into<Option<Code>>) -> Self {
        Self { code: code.into(), ..self }
    }

    /// Says what has and has not been done.
    pub(crate) fn state(self, state: &'static str) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Says what to do next, in the field `remedy`.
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

    /// Its cause and its hint, for a command that lays them out itself.
    pub(crate) fn into_advice(self) -> (String, Option<String>) {
        let code = self.code.map(|code| format!(" ({code})")).filter(|_| !self.is_reason);
        (self.cause + &code.unwrap_or_default(), self.hint)
    }

    /// Logs the failure, and gives the status to exit with.
    pub(crate) fn report(self) -> Exit {
        let Self { message, cause, is_reason, code, state, hint, exit, is_for_stderr } = self;
        if is_for_stderr {
            log::set_stream(Stream::Stderr);
        }
        let (error, reason) = if is_reason { (None, Some(cause)) } else { (Some(cause), None) };
        let code = code.map(Code::as_str);
        tracing::error!(error, reason, code, state, remedy = hint, "{message}");
        exit
    }
}
