//! The standard streams, which may be slow, full or closed.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::thread;
use std::time::Duration;

/// How much of a batch is held before it is written.
const BATCH_BYTES: usize = 64 << 10;

/// Some parents hand over a non-blocking pipe. A full one gets 10 s to drain.
const FULL_PIPE_PAUSE: Duration = Duration::from_millis(2);
const FULL_PIPE_PAUSES: u32 = 5_000;

/// One of the two standard streams.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

pub(super) struct Output {
    stdout: Outlet,
    stderr: Outlet,
    open_batches: usize,
}

struct Outlet {
    writer: Box<dyn Write + Send>,
    is_terminal: bool,
    pending: String,
    /// Whether the last write failed. Nothing waits for such a stream, or every line would.
    is_failing: bool,
}

impl Output {
    pub(super) fn new() -> Self {
        let stdout = Outlet::new(io::stdout(), io::stdout().is_terminal());
        let stderr = Outlet::new(io::stderr(), io::stderr().is_terminal());
        Self { stdout, stderr, open_batches: 0 }
    }

    pub(super) fn is_terminal(&mut self, stream: Stream) -> bool {
        self.outlet(stream).is_terminal
    }

    /// Writes a line of the log. One that cannot be written is lost, and the run goes on.
    pub(super) fn log(&mut self, stream: Stream, line: &str) {
        let is_batching = self.open_batches > 0;
        let outlet = self.outlet(stream);
        outlet.pending.push_str(line);
        if !is_batching || outlet.pending.len() >= BATCH_BYTES {
            let _ = outlet.flush();
        }
    }

    /// Writes what a command was run for, so that losing it is an error.
    pub(super) fn print(&mut self, stream: Stream, text: &str) -> io::Result<()> {
        let outlet = self.outlet(stream);
        outlet.pending.push_str(text);
        outlet.flush().or_else(|e| if e.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(e) })
    }

    pub(super) fn begin_batch(&mut self) {
        self.open_batches += 1;
    }

    pub(super) fn end_batch(&mut self) {
        self.open_batches -= 1;
        let _ = (self.stdout.flush(), self.stderr.flush());
    }

    fn outlet(&mut self, stream: Stream) -> &mut Outlet {
        match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        }
    }
}

impl Outlet {
    fn new(writer: impl Write + Send + 'static, is_terminal: bool) -> Self {
        Self { writer: Box::new(writer), is_terminal, pending: String::new(), is_failing: false }
    }

    fn flush(&mut self) -> io::Result<()> {
        let pauses = if self.is_failing { 0 } else { FULL_PIPE_PAUSES };
        let result = write_patiently(&mut self.writer, self.pending.as_bytes(), pauses);
        self.is_failing = result.is_err();
        self.pending.clear();
        result
    }
}

fn write_patiently(writer: &mut impl Write, mut bytes: &[u8], pauses: u32) -> io::Result<()> {
    while !bytes.is_empty() {
        match patiently(pauses, || writer.write(bytes))? {
            0 => return Err(ErrorKind::WriteZero.into()),
            written => bytes = &bytes[written..],
        }
    }
    patiently(pauses, || writer.flush())
}

fn patiently<T>(pauses: u32, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for _ in 0..pauses {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(FULL_PIPE_PAUSE),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
    attempt()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A pipe that takes three bytes, and is then full for two attempts.
    #[derive(Default)]
    struct Narrow {
        taken: Vec<u8>,
        attempts: usize,
    }

    impl Write for Narrow {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.attempts += 1;
            if self.attempts % 3 != 1 {
                return Err(ErrorKind::WouldBlock.into());
            }
            self.taken.write(&bytes[..bytes.len().min(3)])
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_full_pipe_loses_nothing_if_it_drains() {
        let mut pipe = Narrow::default();
        write_patiently(&mut pipe, b"one line\n", 2).unwrap();
        assert_eq!(pipe.taken, b"one line\n");
    }

    #[test]
    fn the_wait_for_a_full_pipe_is_bounded() {
        let error = write_patiently(&mut Narrow::default(), b"one line\n", 1).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WouldBlock);
    }
}
