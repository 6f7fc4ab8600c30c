//! One group of GitHub Actions for the output of each task.
//!
//! Tasks run side by side, and a job's log has one open group at a time. So one task writes as it goes,
//! and the lines of the others wait for its end. A warning about the whole run does not wait, and
//! neither does much output.

use std::collections::BTreeMap;
use std::mem;

use dispat_core::runtime::script::Directive;

/// Beyond this much, the waiting lines are written, and their tasks go on in further groups.
const MOST_WAITING_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Groups {
    /// The task that writes as it goes.
    writer: Option<String>,
    /// The title of the group that is open.
    open: Option<String>,
    /// The title that a script has asked for with `::group::`, by task.
    titles: BTreeMap<String, String>,
    waiting: Vec<Block>,
    waiting_bytes: usize,
}

/// The waiting lines of one task, or one line of dispat's own.
struct Block {
    /// The task, until it has ended.
    running: Option<String>,
    /// Each with the title of its group, if it is in one.
    lines: Vec<(Option<String>, String)>,
}

/// Each method gives the text that can be written now.
impl Groups {
    /// A line that the script of `task` has printed.
    pub(super) fn output(&mut self, task: &str, line: String) -> String {
        let title = Some(self.titles.get(task).map_or(task, String::as_str).to_owned());
        if self.writer.get_or_insert_with(|| task.into()) == task {
            return self.write(title, &line);
        }
        self.wait(Some(task), title, line)
    }

    /// A line that stands outside all groups.
    pub(super) fn line(&mut self, line: String) -> String {
        if self.writer.is_none() { line } else { self.wait(None, None, line) }
    }

    /// Groups cannot be nested, so a script's own group stands in for that of its `task` until it ends.
    pub(super) fn retitle(&mut self, task: &str, title: Option<String>) {
        match title {
            Some(title) => self.titles.insert(task.into(), title),
            None => self.titles.remove(task),
        };
    }

    /// `task` has ended. If it was writing, the first of the others that still run takes its place.
    pub(super) fn end(&mut self, task: &str) -> String {
        self.titles.remove(task);
        if let Some(block) = self.block_of(task) {
            block.running = None;
        }
        if self.writer.take_if(|writer| writer == task).is_none() {
            return String::new();
        }
        let mut out = self.write(None, "");
        let ended: Vec<_> = self.waiting.extract_if(.., |block| block.running.is_none()).collect();
        for block in ended {
            out += &self.write_block(block);
            out += &self.write(None, "");
        }
        if !self.waiting.is_empty() {
            let next = self.waiting.remove(0);
            self.writer.clone_from(&next.running);
            out += &self.write_block(next);
        }
        out
    }

    /// All that waits, with no group left open.
    pub(super) fn flush(&mut self) -> String {
        self.writer = None;
        let mut out = self.write(None, "");
        for block in mem::take(&mut self.waiting) {
            out += &self.write_block(block);
            out += &self.write(None, "");
        }
        out
    }

    fn wait(&mut self, task: Option<&str>, title: Option<String>, line: String) -> String {
        self.waiting_bytes += line.len();
        match task.and_then(|task| self.block_of(task)) {
            Some(block) => block.lines.push((title, line)),
            None => self
                .waiting
                .push(Block { running: task.map(String::from), lines: vec![(title, line)] }),
        }
        if self.waiting_bytes > MOST_WAITING_BYTES { self.flush() } else { String::new() }
    }

    fn block_of(&mut self, task: &str) -> Option<&mut Block> {
        self.waiting.iter_mut().find(|block| block.running.as_deref() == Some(task))
    }

    fn write_block(&mut self, block: Block) -> String {
        self.waiting_bytes -= block.lines.iter().map(|(_, line)| line.len()).sum::<usize>();
        block.lines.into_iter().map(|(title, line)| self.write(title, &line)).collect()
    }

    /// `line`, after whatever makes `title` the open group.
    fn write(&mut self, title: Option<String>, line: &str) -> String {
        if self.open == title {
            return line.into();
        }
        let start = title.as_deref().map(Directive::opening).unwrap_or_default();
        let end = if mem::replace(&mut self.open, title).is_some() { "::endgroup::\n" } else { "" };
        [end, &start.replace("##[", r"##\["), line].concat()
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;

    #[test]
    fn one_task_writes_as_it_goes_and_the_others_follow_whole() {
        let mut groups = Groups::default();
        assert_eq!(groups.output("a", "a1\n".into()), "::group::a\na1\n");
        let mut waited = groups.output("b", "b1\n".into());
        waited += &groups.output("c", "c1\n".into());
        waited += &groups.output("b", "b2\n".into());
        waited += &groups.line("c published\n".into());
        waited += &groups.end("c");
        assert_eq!(waited, "");
        assert_eq!(groups.output("a", "a2\n".into()), "a2\n");
        assert_snapshot!(groups.end("a"), @r"
        ::endgroup::
        ::group::c
        c1
        ::endgroup::
        c published
        ::group::b
        b1
        b2
        ");
        assert_eq!(groups.output("b", "b3\n".into()), "b3\n");
        assert_eq!(groups.end("b"), "::endgroup::\n");
        assert_eq!(groups.line("done\n".into()), "done\n");
    }

    #[test]
    fn a_task_that_prints_much_does_not_wait_for_a_slow_one() {
        let (mut groups, line) = (Groups::default(), "x".repeat(1023) + "\n");
        let mut log = groups.output("slow", line.clone());
        log.extend((0..3000).map(|_| groups.output("loud", line.clone())));
        assert_eq!(log.matches(&line).count(), 3001);
        assert_eq!(groups.waiting_bytes, 0);
    }
}
