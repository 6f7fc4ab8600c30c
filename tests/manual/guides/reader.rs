//! Follows a guide as its reader would, and compares what happens with what the page shows.

use std::collections::VecDeque;
use std::fmt::Write;
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::{env, iter};

use regex::{Captures, Regex};

use super::output::comparable;
use super::page::{Shown, Step, steps};
use super::path_of;
use super::shop::Shop;
use crate::manual::REFRESH;
use crate::support::{Checkout, wait_for};

/// Runs `$1`, and keeps what it exports for the next command, as one shell would.
const SHELL: &str =
    r#". "$SANDBOX/exports"; eval "$1"; code=$?; export -p >"$SANDBOX/exports"; exit $code"#;

const GIT_DATE: &str = "2026-12-01T09:30:00Z";

pub(super) struct Reader {
    path: PathBuf,
    page: String,
    steps: VecDeque<Step>,
    repo: Checkout,
    /// What the page says in place of each address or path of this test, the first that fits.
    stand_ins: Vec<StandIn>,
    variables: Vec<(&'static str, String)>,
    /// The lines of the page that are stale, and what they should say.
    corrections: Vec<(Range<usize>, String)>,
    background: Vec<Process>,
}

struct StandIn {
    shown: &'static str,
    real: String,
}

/// Dropping it kills the process.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if the process is gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Reader {
    pub(super) fn open(guide: &str, shop: &Shop) -> Self {
        let path = path_of(guide);
        let page = fs::read_to_string(&path).unwrap();
        let repo = shop.repo.clone();
        fs::write(repo.shared("exports"), "").unwrap();
        let text = |path: &Path| path.to_str().unwrap().to_owned();
        let programs = text(Path::new(env!("CARGO_BIN_EXE_dispat")).parent().unwrap());
        let stand_ins = [
            ("https://npm.example.com", shop.registry.url()),
            ("git@example.com:acme/shop.git", text(repo.origin().root())),
            ("~/.local/state/dispat", text(&repo.state_dir())),
            ("~/shop", text(repo.root())),
            ("~", text(&repo.sandbox().home())),
        ];
        Self {
            steps: steps(&page).unwrap().into(),
            stand_ins: stand_ins.map(|(shown, real)| StandIn { shown, real }).into(),
            variables: vec![
                ("COLUMNS", "100".into()),
                ("PATH", format!("{programs}:{}", env::var("PATH").unwrap())),
                ("DISPAT_STATE_DIR", text(&repo.state_dir())),
                ("DISPAT_ACTOR", "release-bot".into()),
                ("GIT_AUTHOR_DATE", GIT_DATE.into()),
                ("GIT_COMMITTER_DATE", GIT_DATE.into()),
            ],
            corrections: Vec::new(),
            background: Vec::new(),
            path,
            page,
            repo,
        }
    }

    /// Has `real` take the place of `shown` in the page's commands and files, and the reverse in outputs.
    pub(super) fn stand_in(&mut self, shown: &'static str, real: &str) {
        self.stand_ins.insert(0, StandIn { shown, real: real.into() });
    }

    pub(super) fn export(&mut self, name: &'static str, value: &str) {
        self.variables.push((name, value.into()));
    }

    /// Takes the steps up to `<!-- test: {pause} -->`, which has to be the next pause.
    #[track_caller]
    pub(super) fn read_until(&mut self, pause: &str) {
        assert_eq!(self.read().as_deref(), Some(pause));
    }

    /// Takes the remaining steps.
    #[track_caller]
    pub(super) fn read_to_end(&mut self) {
        assert_eq!(self.read(), None, "the test does nothing at this pause");
    }

    /// Fails if an output on the page is stale, or corrects the page under `UPDATE_DOCS`.
    #[track_caller]
    pub(super) fn close(self) {
        assert!(self.steps.is_empty(), "steps were left out: {:#?}", self.steps);
        if self.corrections.is_empty() {
            return;
        }
        let mut lines: Vec<_> = self.page.lines().collect();
        if env::var_os("UPDATE_DOCS").is_some() {
            for (stale, output) in self.corrections.iter().rev() {
                lines.splice(stale.clone(), output.lines());
            }
            return fs::write(&self.path, lines.join("\n") + "\n").unwrap();
        }
        let mut report = String::new();
        for (stale, output) in &self.corrections {
            let command = lines[stale.start - 1];
            let shown = lines[stale.clone()].join("\n");
            let (shown, real) =
                (comparable(&command[2..], &shown), comparable(&command[2..], output));
            let same = iter::zip(&shown, &real).take_while(|(shown, real)| shown == real).count();
            writeln!(report, "line {}: {command}", stale.start).unwrap();
            writeln!(report, "  page: {:?}\n  real: {:?}", shown.get(same), real.get(same))
                .unwrap();
        }
        let page = self.path.display();
        panic!("{page} is stale; refresh it with `{REFRESH} -- --include-ignored`\n{report}");
    }

    /// Takes steps until a pause, and names it.
    fn read(&mut self) -> Option<String> {
        loop {
            match self.steps.pop_front()? {
                Step::Pause(name) => return Some(name),
                Step::Run(shown) => self.run(&shown),
                Step::Write { file, text } => self.repo.write(&self.real(&file), self.real(&text)),
                Step::Append { file, text } => {
                    let file = self.real(&file);
                    self.repo.write(&file, self.repo.read(&file) + &self.real(&text));
                }
            }
        }
    }

    fn run(&mut self, shown: &Shown) {
        let command = self.real(&shown.command);
        let output = if let Some(command) = command.strip_suffix(" &") {
            let process = self.start(&format!("exec {command}"), "background.log");
            self.background.push(process);
            String::new()
        } else {
            let mut process = self.start(&command, "command.log");
            let status = wait_for(&command, || process.0.try_wait().unwrap());
            let output = fs::read_to_string(self.repo.shared("command.log")).unwrap();
            assert_eq!(status.code(), Some(shown.exit_code), "$ {command}\n{output}");
            self.shown(output.trim_end())
        };
        for private in [self.repo.sandbox().path().to_str().unwrap(), "127.0.0.1"] {
            assert!(!output.contains(private), "{private} has no stand-in:\n$ {command}\n{output}");
        }
        let on_page = self.page.lines().collect::<Vec<_>>()[shown.output.clone()].join("\n");
        // The name of this host may be an ordinary word, so the page is treated like the output.
        if comparable(&command, &self.shown(&on_page)) != comparable(&command, &output) {
            self.corrections.push((shown.output.clone(), output));
        }
    }

    /// Both streams go to one file, in the order that a terminal would show.
    fn start(&self, command: &str, log: &str) -> Process {
        let log = File::create(self.repo.shared(log)).unwrap();
        let mut shell = self.repo.sandbox().command("sh");
        shell.args(["-c", SHELL, "sh", command]).current_dir(self.repo.root());
        shell.envs(self.variables.iter().cloned()).stdout(log.try_clone().unwrap()).stderr(log);
        Process(shell.spawn().unwrap())
    }

    fn real(&self, shown: &str) -> String {
        let text = self
            .stand_ins
            .iter()
            .fold(shown.to_owned(), |text, it| text.replace(it.shown, &it.real));
        assert!(!text.contains("example.com"), "an address has no stand-in: {text}");
        text
    }

    /// Puts the stand-ins into an output. The columns of a table stay where they were.
    fn shown(&self, real: &str) -> String {
        let host = regex::escape(&rustix::system::uname().nodename().to_string_lossy());
        let host = Regex::new(&format!(r"\b{host}\b")).unwrap();
        let cell = Regex::new(r"(?m)(\S.*?)( {2,}|$)").unwrap();
        let text = cell.replace_all(real, |found: &Captures<'_>| {
            let text = self
                .stand_ins
                .iter()
                .fold(found[1].to_owned(), |text, it| text.replace(&it.real, it.shown));
            let text = host.replace_all(&text, "runner12");
            let width = found[0].chars().count().saturating_sub(2);
            format!("{text:width$}  ")
        });
        text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
    }
}
