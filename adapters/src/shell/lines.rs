//! Cutting a stream of bytes into lines, in bounded memory.

use dispat_core::ports::MAX_LINE_BYTES;
use gix::bstr::ByteSlice;

/// Reports each line that is not empty, as text, without its line end and cut at the limit.
pub(super) struct Lines<F> {
    /// The start of the line that has not ended yet.
    partial: Vec<u8>,
    report: F,
}

impl<F: FnMut(&str)> Lines<F> {
    /// Enough to finish a character that lies across the limit.
    const KEPT: usize = MAX_LINE_BYTES + 3;

    pub(super) fn new(report: F) -> Self {
        Self { partial: Vec::new(), report }
    }

    pub(super) fn push(&mut self, mut bytes: &[u8]) {
        while let Some(end) = bytes.find_byte(b'\n') {
            self.keep(&bytes[..end]);
            self.end_line();
            bytes = &bytes[end + 1..];
        }
        self.keep(bytes);
    }

    /// Reports what has come since the last line end.
    pub(super) fn end_line(&mut self) {
        let text = String::from_utf8_lossy(&self.partial);
        let line = text.strip_suffix('\r').unwrap_or(&text);
        if !line.is_empty() {
            (self.report)(&line[..line.floor_char_boundary(MAX_LINE_BYTES)]);
        }
        self.partial.clear();
    }

    fn keep(&mut self, bytes: &[u8]) {
        let room = Self::KEPT - self.partial.len();
        self.partial.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(bytes: &[u8], chunk: usize) -> Vec<String> {
        let mut seen = Vec::new();
        let mut lines = Lines::new(|line: &str| seen.push(line.to_owned()));
        bytes.chunks(chunk).for_each(|chunk| lines.push(chunk));
        lines.end_line();
        seen
    }

    #[test]
    fn lines_do_not_depend_on_how_the_bytes_arrive() {
        let bytes = b"one\r\n\n\r\n caf\xc3\xa9\n\xff\na\rb\nlast";
        for chunk in 1..=bytes.len() {
            assert_eq!(split(bytes, chunk), ["one", " café", "\u{fffd}", "a\rb", "last"]);
        }
    }

    #[test]
    fn a_long_line_is_cut_between_characters_and_its_rest_dropped() {
        let start = "x".repeat(MAX_LINE_BYTES - 3);
        let lines = split(format!("{start}🦀 and more\nnext\n").as_bytes(), 4096);
        assert!(lines == [start.as_str(), "next"]);
    }

    #[test]
    fn an_endless_line_takes_bounded_memory() {
        let mut lines = Lines::new(|_: &str| {});
        let chunk = vec![b'x'; MAX_LINE_BYTES / 4];
        (0..40).for_each(|_| lines.push(&chunk));
        assert!(lines.partial.capacity() <= 2 * MAX_LINE_BYTES);
    }
}
