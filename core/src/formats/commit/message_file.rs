//! The file that git hands to a `commit-msg` hook, and the message that git will make of it.

use crate::formats::text::first_line;

/// Git drops this line, which follows the comment prefix, and all that is below it.
const SCISSORS: &str = " ------------------------ >8 ------------------------";

/// What git chooses from under `core.commentChar=auto`.
const AUTO_PREFIXES: [&str; 10] = ["#", ";", "@", "!", "$", "%", "^", "&", "|", ":"];

/// How git cleans up a message before it commits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cleanup {
    /// `core.commentChar` or `core.commentString`.
    pub comment_prefix: String,
    /// `commit.cleanup`
    pub mode: String,
    /// Whether the author has seen the message in an editor.
    pub was_edited: bool,
}

impl Default for Cleanup {
    fn default() -> Self {
        Self { comment_prefix: "#".into(), mode: "default".into(), was_edited: true }
    }
}

impl Cleanup {
    /// The message in `file`. Spaces and line ends are left to the parser.
    ///
    /// ```
    /// # use dispat_core::formats::commit::Cleanup;
    /// let message = Cleanup::default().apply(b"# Please enter a message.\nfix: focus\n");
    /// assert_eq!(message, "fix: focus");
    /// ```
    pub fn apply(&self, file: &[u8]) -> String {
        let text = String::from_utf8_lossy(file);
        let text = text.trim_start_matches('\u{feff}');
        let prefix = self.prefix_in(text);
        let strips_comments = match self.mode.as_str() {
            "strip" => true,
            "default" => self.was_edited,
            _ => false,
        };
        let lines = text.lines().take_while(|line| !is_scissors(line, prefix));
        let kept = lines.filter(|line| !(strips_comments && line.starts_with(prefix)));
        kept.collect::<Vec<_>>().join("\n")
    }

    /// Git does not say which prefix it has chosen, but its own lines are the last of the file.
    fn prefix_in(&self, text: &str) -> &str {
        if !self.comment_prefix.eq_ignore_ascii_case("auto") {
            return &self.comment_prefix;
        }
        let cuts = |prefix: &&str| text.lines().any(|line| is_scissors(line, prefix));
        let last_line = text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
        let of_last_line = || AUTO_PREFIXES.into_iter().find(|it| last_line.starts_with(it));
        AUTO_PREFIXES.into_iter().find(cuts).or_else(of_last_line).unwrap_or(AUTO_PREFIXES[0])
    }
}

fn is_scissors(line: &str, prefix: &str) -> bool {
    line.strip_prefix(prefix) == Some(SCISSORS)
}

/// Whether `message` is one that `git rebase --autosquash` folds into an earlier commit.
pub(crate) fn is_fixup(message: &str) -> bool {
    ["fixup! ", "squash! ", "amend! "].iter().any(|word| message.trim_start().starts_with(word))
}

/// Whether `message` starts as git or GitHub starts that of a merge.
pub(crate) fn is_merge_message(message: &str) -> bool {
    const MERGED: [&str; 9] = [
        "branch '",
        "branches '",
        "remote-tracking branch '",
        "remote-tracking branches '",
        "tag '",
        "tags '",
        "commit '",
        "commits '",
        "pull request #",
    ];
    let merged = first_line(message.trim_start()).0.strip_prefix("Merge ");
    merged.is_some_and(|merged| MERGED.iter().any(|words| merged.starts_with(words)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_prefix(prefix: &str) -> Cleanup {
        Cleanup { comment_prefix: prefix.into(), ..Cleanup::default() }
    }

    #[test]
    fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
        let clean = format!("# help\nfix: x\n\nRefs: #1\n#{SCISSORS}\nBREAKING CHANGE: diff\n");
        let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        for file in [clean, saved] {
            assert_eq!(Cleanup::default().apply(file.as_bytes()), "fix: x\n\nRefs: #1");
        }
    }

    #[test]
    fn only_the_configured_prefix_starts_a_comment() {
        assert_eq!(with_prefix("//").apply(b"fix: x\n#12\n// help\n/ y"), "fix: x\n#12\n/ y");
    }

    #[test]
    fn an_automatic_prefix_is_read_off_the_lines_of_git() {
        let auto = with_prefix("auto");
        assert_eq!(auto.apply(b"fix: x\n#12\n; help\n;\n\n"), "fix: x\n#12\n");
        let verbose = format!("fix: x\n#12\n; help\n;{SCISSORS}\n@@ -1 +1 @@\n");
        assert_eq!(auto.apply(verbose.as_bytes()), "fix: x\n#12");
    }

    #[test]
    fn comments_stay_where_git_keeps_them() {
        for (mode, was_edited, expected) in [
            ("default", false, "#1\nx"),
            ("strip", false, "x"),
            ("whitespace", true, "#1\nx"),
            ("scissors", true, "#1\nx"),
            ("verbatim", true, "#1\nx"),
        ] {
            let cleanup = Cleanup { mode: mode.into(), was_edited, ..Cleanup::default() };
            assert_eq!(cleanup.apply(b"#1\nx"), expected, "{mode}");
        }
    }
}
