//! The workflow commands of GitHub Actions that a script may print, such as `::group::Build`.

use std::borrow::Cow;

use crate::base::MASKED;

const ADD_MASK: &str = "add-mask";

/// The commands that only shape the job's log. The others change the job, and are never passed on.
const DISPLAYED: [&str; 6] = ["group", "endgroup", "error", "warning", "notice", "debug"];

/// One workflow command, with its escapes as they were written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Directive<'a> {
    /// The command, such as `error`.
    pub name: &'a str,
    /// What stands between the name and the message, such as `file=a.js,line=1`.
    pub properties: &'a str,
    data: &'a str,
}

impl<'a> Directive<'a> {
    /// Reads `::name properties::message` or the older `##[name]message`, after any blanks.
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim_start();
        let (name, properties, data) = if let Some(rest) = line.strip_prefix("::") {
            let (head, data) = rest.split_once("::")?;
            let (name, properties) = head.split_once(' ').unwrap_or((head, ""));
            (name, properties, data)
        } else {
            let (name, data) = line.strip_prefix("##[")?.split_once(']')?;
            (name, "", data)
        };
        let mut known = DISPLAYED.into_iter().chain([ADD_MASK]);
        let name = known.find(|known| known.eq_ignore_ascii_case(name))?;
        Some(Self { name, properties, data })
    }

    /// The message, as the runner reads it.
    pub fn message(&self) -> String {
        self.data.replace("%0D", "\r").replace("%0A", "\n").replace("%25", "%")
    }

    /// The line that gives the runner this command with another `message`.
    pub fn with_message(&self, message: &str) -> String {
        let Self { name, properties, .. } = self;
        let gap = if properties.is_empty() { "" } else { " " };
        let data = message.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        format!("::{name}{gap}{properties}::{data}\n")
    }

    /// The line that has the runner mask `secret`.
    pub fn masking(secret: &str) -> String {
        Directive { name: ADD_MASK, properties: "", data: "" }.with_message(secret)
    }

    /// The line that opens a group with this `title`.
    pub fn opening(title: &str) -> String {
        Directive { name: "group", properties: "", data: "" }.with_message(title)
    }

    /// The values that it asks to have masked, if it is an `add-mask`. A script may have escaped its
    /// secret or not, so that is both readings.
    pub(super) fn secrets(&self) -> Option<Vec<String>> {
        let mut readings = vec![self.message(), self.data.to_owned()];
        readings.dedup();
        (self.name == ADD_MASK).then_some(readings)
    }
}

/// `line` without what follows an `add-mask` in the middle of it. That is no command, but it has a
/// secret all the same: `set -x` prints such lines, and so do tools that put a prefix on output.
pub(super) fn without_stray_secret(line: &str) -> Cow<'_, str> {
    let end = |mark: &str| line.find(mark).map(|at| at + mark.len());
    match ["::add-mask::", "##[add-mask]"].into_iter().filter_map(end).min() {
        Some(end) => format!("{}{MASKED}", &line[..end]).into(),
        None => line.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_read_as_the_runner_reads_it() {
        let error = Directive::parse(" \t::Error file=a.js,line=1::50%25%0Aof a::b").unwrap();
        assert_eq!(error.message(), "50%\nof a::b");
        assert_eq!(error.with_message("1%\r\n"), "::error file=a.js,line=1::1%25%0D%0A\n");
        assert_eq!(Directive::parse("##[group]a").unwrap().with_message("a"), "::group::a\n");
        assert_eq!(
            Directive::parse("::add-mask::a%25").unwrap().secrets().unwrap(),
            ["a%", "a%25"]
        );
    }

    #[test]
    fn commands_that_change_the_job_are_plain_text() {
        for line in ["::set-output name=a::b", "::stop-commands::x", "a ::error::b", "::error"] {
            assert_eq!(Directive::parse(line), None, "{line}");
        }
    }
}
