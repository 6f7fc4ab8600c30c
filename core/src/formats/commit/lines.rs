//! The lines of a message, and which of them are quoted.
//!
//! Bots paste the release notes of other projects into a code fence, a `>` quote or `<details>`.
//! What stands there is not the author's word, so it marks nothing.

/// One line of clean text.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    /// Where it starts in the text, in bytes.
    pub(super) start: usize,
    pub(super) text: &'a str,
    pub(super) is_quoted: bool,
}

pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut quotes = Quotes::default();
    let mut next = 0;
    text.split('\n').map(move |line| {
        let start = next;
        next += line.len() + 1;
        let below = text.get(next..).unwrap_or("");
        Line { start, text: line, is_quoted: quotes.take(line.trim_start(), below) }
    })
}

/// The quotes that are open.
#[derive(Default)]
struct Quotes {
    fence: Option<Fence>,
    /// The marks of fences that were never closed. Looking again would take quadratic time.
    unclosed: Vec<char>,
    details: usize,
    /// Whether a `<details>` was never closed, for the same reason.
    has_unclosed_details: bool,
}

impl Quotes {
    /// Moves past `line`, and tells whether it is quoted.
    fn take(&mut self, line: &str, below: &str) -> bool {
        if let Some(fence) = self.fence {
            if fence.is_closed_by(line) {
                self.fence = None;
            }
            return true;
        }
        if let Some(fence) = Fence::opened_by(line).filter(|it| !self.unclosed.contains(&it.mark)) {
            // A stray fence must not hide the rest of the message.
            if below.lines().any(|line| fence.is_closed_by(line.trim_start())) {
                self.fence = Some(fence);
                return true;
            }
            self.unclosed.push(fence.mark);
        }
        // In the middle of a sentence, the tag is only being talked about.
        if self.details > 0 || line.starts_with('<') || line.ends_with('>') {
            let line = line.to_ascii_lowercase();
            let is_markup = self.details > 0 || line.starts_with('<') || line.contains("<summary");
            if is_markup {
                let (open, left_open) = count_details(self.details, &line);
                if self.details == 0 && left_open > 0 && self.is_stray(&line, left_open, below) {
                    return false;
                }
                self.details = left_open;
                return open > 0;
            }
        }
        line.starts_with('>')
    }

    /// Whether the `open` tags of `line` are never closed and have no `<summary>`.
    ///
    /// With a summary they are a quote all the same, because bots cut long release notes short.
    fn is_stray(&mut self, line: &str, mut open: usize, below: &str) -> bool {
        let below = below.lines().map(|line| line.trim_start().to_ascii_lowercase());
        let mut below = below.filter(|line| !line.is_empty()).peekable();
        if line.contains("<summary") || below.peek().is_some_and(|it| it.starts_with("<summary")) {
            return false;
        }
        let closes_all = |line: String| {
            open = count_details(open, &line).1;
            open == 0
        };
        self.has_unclosed_details = self.has_unclosed_details || !below.any(closes_all);
        self.has_unclosed_details
    }
}

/// How many `<details>` are open within a lowercase `line`, and how many after it.
fn count_details(before: usize, line: &str) -> (usize, usize) {
    let within = before + line.matches("<details").count();
    (within, within.saturating_sub(line.matches("</details").count()))
}

/// The line that opens a block of code.
#[derive(Clone, Copy)]
pub(crate) struct Fence {
    pub(crate) mark: char,
    length: usize,
}

impl Fence {
    pub(crate) fn opened_by(line: &str) -> Option<Self> {
        let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let label = line.trim_start_matches(mark);
        let length = line.len() - label.len();
        (length >= 3 && !label.contains(mark)).then_some(Self { mark, length })
    }

    pub(crate) fn is_closed_by(self, line: &str) -> bool {
        line.len() >= self.length && line.chars().all(|c| c == self.mark)
    }
}
