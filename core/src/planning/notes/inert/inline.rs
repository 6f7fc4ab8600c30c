//! What stands within one line: code spans, links, HTML and mentions.

use std::collections::BTreeMap;

/// No link is looked for beyond this many bytes, which keeps the time linear.
const MAX_LINK_BYTES: usize = 1024;

/// `line` with its own code spans and plain links, and no other markup than emphasis.
///
/// A mention becomes a code span, in which no forge looks for one.
pub(super) fn escape(line: &str) -> String {
    let runs = backtick_runs(line);
    let mut writer = Writer::default();
    let mut at = 0;
    while let Some(c) = line[at..].chars().next() {
        let (rest, after) = (&line[at..], &line[at + c.len_utf8()..]);
        let mut length = c.len_utf8();
        match c {
            '`' => {
                length = rest.len() - rest.trim_start_matches('`').len();
                let starts = runs.get(&length).map_or(&[][..], Vec::as_slice);
                if let Some(end) = starts.get(starts.partition_point(|start| *start <= at)) {
                    writer.code(&line[at + length..*end]);
                    length += end - at;
                } else {
                    writer.text(&"&#96;".repeat(length));
                }
            }
            '@' if writer.may_be_in_email() || after.starts_with([' ', '{']) => writer.text("@"),
            '@' if writer.is_in_address => writer.text("%40"),
            '@' => {
                let is_in_name = |c: char| c.is_alphanumeric() || "-_./".contains(c);
                let name = &after[..after.find(|c| !is_in_name(c)).unwrap_or(after.len())];
                length += name.trim_end_matches('.').len();
                writer.code(&rest[..length]);
            }
            '[' => match plain_link(after) {
                Some((label, address)) => {
                    writer.link(&escape(label), address);
                    length = label.len() + address.len() + "[]()".len();
                }
                None => writer.text("\\["),
            },
            '!' if after.starts_with('[') => writer.text("\\!"),
            '<' if !after.starts_with(' ') => {
                let address = bracketed_address(after);
                if address.is_some() || after.starts_with('/') {
                    writer.end_address();
                }
                if let Some(address) = address {
                    writer.bracketed(address);
                    length = address.len() + "<>".len();
                } else {
                    // A bare address before it would swallow a backslash.
                    writer.text("&lt;");
                }
            }
            // A forge leaves an entity at the end of a bare address out of the link.
            '>' if writer.is_in_address => writer.text("&gt;"),
            '&' if may_be_entity(after) => writer.text("&amp;"),
            '\\' if !after.starts_with(char::is_alphanumeric) => writer.text("\\\\"),
            _ => writer.text(&rest[..length]),
        }
        at += length;
    }
    writer.finish()
}

/// Where the runs of backticks start, by their length.
fn backtick_runs(line: &str) -> BTreeMap<usize, Vec<usize>> {
    let mut runs = BTreeMap::<_, Vec<_>>::new();
    let mut at = 0;
    for run in line.as_bytes().chunk_by(|a, b| a == b) {
        if run[0] == b'`' {
            runs.entry(run.len()).or_default().push(at);
        }
        at += run.len();
    }
    runs
}

/// The label and the address, if `after` a `[` stands the rest of a link to a web page.
fn plain_link(after: &str) -> Option<(&str, &str)> {
    let after = &after[..after.floor_char_boundary(MAX_LINK_BYTES)];
    let (label, rest) = after.split_at(after.find(['[', ']'])?);
    let (address, _) = rest.strip_prefix("](")?.split_once(')')?;
    let is_plain =
        address.chars().all(|c| c.is_ascii_alphanumeric() || "#%&+,-./:=?_~".contains(c));
    let is_web = address.starts_with("https://") || address.starts_with("http://");
    (is_plain && is_web && !label.trim().is_empty()).then_some((label, address))
}

/// The address, if `after` a `<` stands that of a web page and a `>`.
fn bracketed_address(after: &str) -> Option<&str> {
    let page = after.strip_prefix("https://").or_else(|| after.strip_prefix("http://"))?;
    let is_plain = |c: char| c.is_alphanumeric() || "!#$%&'()*+,-./:;=?@_~".contains(c);
    let rest = page.trim_start_matches(is_plain);
    let address = &after[..after.len() - rest.len()];
    let has_entity = address.split('&').skip(1).any(may_be_entity);
    (rest.starts_with('>') && page.starts_with(char::is_alphanumeric) && !has_entity)
        .then_some(address)
}

fn may_be_entity(after: &str) -> bool {
    let name = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    after.starts_with('#') || name.starts_with(';')
}

#[derive(Default)]
struct Writer {
    line: String,
    /// Code that is not written yet. Two spans side by side would not be read as such.
    code: String,
    /// Whether the last word is a bare address, which a forge extends up to the next space.
    is_in_address: bool,
    /// Whether the last word has an `@`. A second one would follow the link that the first makes.
    has_at_sign: bool,
}

impl Writer {
    fn may_be_in_email(&self) -> bool {
        let follows_word = self.line.ends_with(|c: char| c.is_ascii_alphanumeric());
        follows_word && self.code.is_empty() && !self.has_at_sign
    }

    fn text(&mut self, text: &str) {
        self.write_code();
        self.line.push_str(text);
        let starts_address = self.line.ends_with("://") || self.line.ends_with("www.");
        let ends_word = text.ends_with([' ', '\t']);
        self.is_in_address = starts_address || self.is_in_address && !ends_word;
        self.has_at_sign = text == "@" || self.has_at_sign && !ends_word;
    }

    fn code(&mut self, code: &str) {
        self.end_address();
        let unpadded = code.strip_prefix(' ').and_then(|code| code.strip_suffix(' '));
        self.code.push_str(unpadded.filter(|code| !code.trim().is_empty()).unwrap_or(code));
    }

    fn link(&mut self, label: &str, address: &str) {
        self.end_address();
        self.write_code();
        self.line.extend(["[", label, "](", address, ")"]);
    }

    fn bracketed(&mut self, address: &str) {
        self.write_code();
        self.line.extend(["<", &address.replace('@', "%40"), ">"]);
        // What follows is kept apart from it, as from a bare address.
        self.is_in_address = true;
    }

    fn end_address(&mut self) {
        if self.is_in_address {
            self.text(" ");
        }
    }

    fn write_code(&mut self) {
        if self.code.is_empty() {
            return;
        }
        let code = std::mem::take(&mut self.code);
        let longest = backtick_runs(&code).into_keys().max().unwrap_or(0);
        let ticks = "`".repeat(longest + 1);
        let pad = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
        self.line.extend([&ticks, pad, &code, pad, &ticks]);
    }

    fn finish(mut self) -> String {
        self.write_code();
        self.line
    }
}
