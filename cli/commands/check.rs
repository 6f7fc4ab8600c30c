//! `dispat check`: whether commit messages are well formed, and what each would release.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use dispat_adapters::git::history::RangeError;
use dispat_adapters::git::history::check::{CheckError, Range, Subject, check};
use dispat_adapters::git::next_commit;
use dispat_core::base::Code;

use crate::arguments::check::{CheckArgs, Revisions};
use crate::failure::{Exit, Failure, Result};
use crate::report::check::Report;
use crate::session::Session;

/// How much of a file is read beyond the longest message, for git's comments.
///
/// The diff of `git commit --verbose` may be longer, but it comes last.
const ROOM_FOR_COMMENTS: u64 = 16 << 20;

pub(super) async fn run(session: &Session, args: &CheckArgs) -> Result<Exit> {
    let (workspace, process) = (&session.workspace, &session.process);
    let message = match (&args.message, &args.message_file) {
        (Some(text), _) => Some(text.as_encoded_bytes().to_vec()),
        (None, Some(file)) => Some(message_in(session, file).await?.into_bytes()),
        (None, None) => None,
    };
    let subject = match (&args.revisions, message.as_deref()) {
        (Some(Revisions::One(revision)), _) => Subject::Commit(revision),
        (Some(Revisions::Range { base, tip }), None) => Subject::Commits(Range { base, tip }),
        (Some(Revisions::Range { base, tip }), Some(message)) => {
            Subject::Squash(message, Range { base, tip })
        }
        (None, Some(message)) if args.message_file.is_some() => Subject::Hook(message),
        (None, Some(message)) => Subject::Staged(message),
        (None, None) => unreachable!("the command line names a message or a range"),
    };
    let repository = workspace.owner_of(&session.folder());
    let checked = process.unless_interrupted(check(workspace, repository, subject)).await?;
    let checked = checked.map_err(|error| failure(&error, subject))?;
    let report = Report::new(&checked, &process.mask);
    let _ = super::answer(args.json, &report, || report.text())?;
    Ok(Exit::failure_if(!report.is_valid()))
}

/// The message that git would make of `file`.
async fn message_in(session: &Session, file: &Path) -> Result<String> {
    let longest = session.workspace.parser.limits.message_bytes as u64;
    let (limit, path) = (longest.saturating_add(ROOM_FOR_COMMENTS), file.to_owned());
    // On a thread of its own, so that a signal ends the wait for stdin.
    let reading = tokio::task::spawn_blocking(move || read(&path, limit));
    let bytes = session.process.unless_interrupted(reading).await?;
    let bytes = bytes.map_err(io::Error::other).flatten().map_err(|error| {
        Failure::new("cannot read the message", format_args!("{}: {error}", file.display()))
            .hint("name the file that holds the message, or give its text with --message")
    })?;
    let cleanup = next_commit::cleanup(&session.process.folder).await;
    let cleanup =
        cleanup.map_err(|error| Failure::new("cannot read the settings of git", error))?;
    Ok(cleanup.apply(&bytes))
}

fn read(file: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if file == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    source.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn failure(error: &CheckError, subject: Subject<'_>) -> Failure {
    let failure = Failure::new("cannot check", error);
    match (error, subject) {
        (CheckError::Unplannable(found), _) => failure.code(found.code),
        (CheckError::Range(RangeError::Shallow), _) => failure.code(Code::E196),
        (CheckError::Range(RangeError::UnknownRevision(_)), Subject::Commit(_)) => {
            failure.hint("to check a message, use --message <text> or --message-file <file>")
        }
        _ => failure,
    }
}
