//! The rules of [`Commands`].

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::base::Interrupt;
use crate::model::workspace::Timeout;
use crate::ports::contract::{Checked, Violation, ensure, rule, same};
use crate::ports::{Command, CommandError, Commands, MAX_SCRATCH_BYTES, Stream};

/// What a check needs a command to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Behaviour {
    /// Exit with this status, and print nothing.
    Exit(u8),
    /// Print the value of `CONTRACT_TEXT` to this stream, byte for byte, and succeed.
    Print(Stream),
    /// Print a line, and never end.
    Hang,
}

impl Behaviour {
    /// The command that behaves so in a POSIX `sh`.
    pub fn in_sh(self) -> String {
        match self {
            Self::Exit(status) => format!("exit {status}"),
            Self::Print(Stream::Stdout) => r#"printf %s "$CONTRACT_TEXT""#.into(),
            Self::Print(Stream::Stderr) => r#"printf %s "$CONTRACT_TEXT" >&2"#.into(),
            Self::Hang => "echo started; while :; do sleep 1; done".into(),
        }
    }
}

/// A shell, and how to give it commands.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    /// What is checked.
    pub commands: &'a dyn Commands,
    /// The program and the arguments that a command follows.
    pub shell: &'a [String],
    /// A folder that commands can run in.
    pub dir: &'a Path,
    /// Words a command for that program, as [`Behaviour::in_sh`] does.
    pub text: fn(Behaviour) -> String,
}

/// Checks how commands run, report and stop.
pub async fn commands(on: Machine<'_>) -> Result<(), Violation> {
    rule("a command ends in its exit status", on.statuses()).await?;
    rule("output comes as lines that are not empty", on.lines()).await?;
    rule("a stop ends a running command, which fails", on.stopping()).await?;
    rule("no command starts after a stop", on.after_a_stop()).await
}

/// Checks the files through which dispat talks to commands.
pub async fn scratch_files(shell: &dyn Commands) -> Result<(), Violation> {
    rule("each scratch file is its own, and is taken once", taken_once(shell)).await?;
    rule("an oversized scratch file is an error", oversized(shell)).await
}

type Ran = (Result<(), CommandError>, Vec<(Stream, String)>);

impl Machine<'_> {
    async fn statuses(self) -> Checked {
        let exit = |status| self.run(Behaviour::Exit(status), "", Interrupt::default());
        same("exit 0", &exit(0).await, &(Ok(()), Vec::new()))?;
        same("exit 4", &exit(4).await, &(Err(CommandError::Status(4)), Vec::new()))
    }

    async fn lines(self) -> Checked {
        for stream in [Stream::Stdout, Stream::Stderr] {
            let text = "one\r\n\n $(two) `é`\nunfinished";
            let lines = ["one", " $(two) `é`", "unfinished"].map(|line| (stream, line.to_owned()));
            let ran = self.run(Behaviour::Print(stream), text, Interrupt::default()).await;
            same("printing", &ran, &(Ok(()), lines.to_vec()))?;
        }
        Ok(())
    }

    async fn stopping(self) -> Checked {
        let (result, _) = self.run(Behaviour::Hang, "", Interrupt::default()).await;
        ensure(matches!(result, Err(CommandError::Signal(_))), format!("it ended in {result:?}"))
    }

    async fn after_a_stop(self) -> Checked {
        let stop = Interrupt::default();
        stop.raise();
        let ran = self.run(Behaviour::Print(Stream::Stdout), "ran", stop).await;
        ensure(ran.0.is_err() && ran.1.is_empty(), format!("it ended in {ran:?}"))
    }

    /// A command that hangs is stopped at its first line.
    async fn run(self, behaviour: Behaviour, text: &str, stop: Interrupt) -> Ran {
        let command = Command {
            shell: self.shell,
            text: &(self.text)(behaviour),
            dir: self.dir,
            env: &BTreeMap::from([("CONTRACT_TEXT".to_owned(), text.to_owned())]),
            unset: &[],
            grace: Duration::from_secs(1),
            timeout: Timeout::default(),
        };
        let lines = Mutex::new(Vec::new());
        let output = |stream, line: &str| {
            lines.lock().unwrap_or_else(PoisonError::into_inner).push((stream, line.to_owned()));
            if behaviour == Behaviour::Hang {
                stop.raise();
            }
        };
        let result = self.commands.run(&command, &output, &stop).await;
        (result, lines.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

async fn taken_once(shell: &dyn Commands) -> Checked {
    let first = shell.create_scratch_file(b"\0first").await?;
    let second = shell.create_scratch_file(b"second").await?;
    same("the first", &shell.take_scratch_file(&first).await?, &b"\0first".to_vec())?;
    same("the first again", &shell.take_scratch_file(&first).await?, &Vec::new())?;
    same("the second", &shell.take_scratch_file(&second).await?, &b"second".to_vec())
}

async fn oversized(shell: &dyn Commands) -> Checked {
    let largest = shell.create_scratch_file(&vec![b'x'; MAX_SCRATCH_BYTES]).await?;
    same("the largest", &shell.take_scratch_file(&largest).await?.len(), &MAX_SCRATCH_BYTES)?;
    let larger = shell.create_scratch_file(&vec![b'x'; MAX_SCRATCH_BYTES + 1]).await?;
    ensure(shell.take_scratch_file(&larger).await.is_err(), "it was read")
}
