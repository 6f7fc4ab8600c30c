//! Commands, and the processes that they start.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs};

use dispat_adapters::platform;
use dispat_adapters::shell::LocalShell;
use dispat_core::base::{Environment, Interrupt};
use dispat_core::model::workspace::Timeout;
use dispat_core::ports::{Command, CommandError, Commands};
use rustix::process::{Pid, Signal, getpid, kill_process};

use super::{Twin, hermetic, line_in};
use crate::support::{Sandbox, wait_until};

/// A grace that a test sits out, and one that would fail it.
const SHORT: Duration = Duration::from_millis(100);
const LONG: Duration = Duration::from_hours(1);

/// Prints its pid and `stop`, and then only SIGKILL ends it in time.
const STUBBORN: &str = r#"sh -c 'trap "" TERM; echo $$; echo stop; exec sleep 120'"#;

/// A command that runs in the sandbox, and is stopped when it prints `stop`.
struct Script {
    shell: Vec<String>,
    text: String,
    env: BTreeMap<String, String>,
    unset: Vec<String>,
    grace: Duration,
    stop: Interrupt,
}

impl Script {
    fn new(text: impl Into<String>) -> Self {
        let (shell, text) = (vec!["/bin/sh".into(), "-c".into()], text.into());
        let (env, stop) = (BTreeMap::new(), Interrupt::default());
        Self { shell, text, env, unset: Vec::new(), grace: SHORT, stop }
    }

    fn env(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    async fn run(&self, on: &LocalShell) -> (Result<(), CommandError>, Vec<String>) {
        let lines = Mutex::new(Vec::new());
        let output = |_, line: &str| match line {
            "stop" => self.stop.raise(),
            line => lines.lock().unwrap().push(line.to_owned()),
        };
        let result = on.run(&self.command(), &output, &self.stop).await;
        (result, lines.into_inner().unwrap())
    }

    fn command(&self) -> Command<'_> {
        let Self { shell, text, env, unset, grace, .. } = self;
        Command {
            shell,
            text,
            dir: Path::new("."),
            env,
            unset,
            grace: *grace,
            timeout: Timeout::default(),
        }
    }
}

/// A zombie does not run, and stays for good where nothing reaps it.
fn is_running(pid: &str) -> bool {
    assert!(pid.parse::<u32>().is_ok(), "{pid:?} is no pid");
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_command_gets_its_variables_as_text_and_no_input() {
    hermetic(async |shell| {
        let script = Script::new(r#"cat; echo "$A|$TZ|${HOME-unset}|$LC_ALL""#);
        let script = Script { unset: vec!["HOME".into()], ..script };
        let ran = script.env("A", "$(exit 3) `b`").env("TZ", "own").run(&shell).await;
        assert_eq!(ran, (Ok(()), vec!["$(exit 3) `b`|own|unset|C".to_owned()]));
    });
}

#[test]
fn a_command_finds_no_trace_of_how_it_was_started() {
    hermetic(async |shell| {
        let script = || Script::new(r#"echo "$#|${OLDPWD-unset}""#);
        assert_eq!(script().env("OLDPWD", "/usr").run(&shell).await.1, ["0|/usr"]);
        let without = Script { unset: vec!["OLDPWD".into()], ..script() };
        assert_eq!(without.run(&shell).await.1, ["0|unset"]);
    });
}

#[test]
fn another_shell_gets_variables_that_sh_would_drop() {
    hermetic(async |shell| {
        let script = Script { shell: vec!["env".into()], ..Script::new("env") };
        let (result, lines) = script.env("INPUT_DRY-RUN", "a 'b' $c").run(&shell).await;
        assert_eq!(result, Ok(()));
        assert!(lines.contains(&"INPUT_DRY-RUN=a 'b' $c".to_owned()), "{lines:?}");
        assert!(!lines.iter().any(|line| line.starts_with("DISPAT_")), "{lines:?}");
    });
}

#[test]
fn a_command_that_cannot_start_says_why() {
    hermetic(async |shell| {
        let with_shell = |shell| Script { shell, ..Script::new("true") };
        for (script, reason) in [
            (with_shell(Vec::new()), "`shell` is empty"),
            (with_shell(vec!["no-such-shell".into()]), r#"cannot find the shell "no-such-shell""#),
            (Script::new("a\0b"), "the command holds a NUL byte"),
            (Script::new("true").env("A", "\0"), "the value of A holds a NUL byte"),
            (Script::new("true").env("BIG", &"x".repeat(8 << 20)), "the largest is BIG"),
        ] {
            let error = script.run(&shell).await.0.unwrap_err();
            assert!(
                matches!(&error, CommandError::NotStarted(it) if it.contains(reason)),
                "{error}"
            );
        }
    });
}

#[test]
fn a_signal_is_reported_by_name() {
    hermetic(async |shell| {
        let (result, _) = Script::new("kill $$").run(&shell).await;
        assert_eq!(result.unwrap_err().to_string(), "signal: terminated");
    });
}

#[test]
fn a_stopped_command_has_its_grace_to_clean_up() {
    hermetic(async |shell| {
        let text = "trap 'echo cleaned; exit 3' TERM; sh -c 'echo stop; exec sleep 120' & wait";
        let ran = Script { grace: LONG, ..Script::new(text) }.run(&shell).await;
        assert_eq!(ran, (Err(CommandError::Status(3)), vec!["cleaned".to_owned()]));
    });
}

#[test]
fn a_child_that_ignores_the_stop_is_gone_before_the_call_returns() {
    hermetic(async |shell| {
        // `timeout` moves its child to another process group.
        for start in ["", "timeout 120"] {
            let (result, pids) =
                Script::new(format!("{start} {STUBBORN} & wait")).run(&shell).await;
            assert_eq!(result, Err(CommandError::Signal("terminated".into())));
            assert!(!is_running(&pids[0]), "{start}");
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_stop_does_not_wait_for_a_zombie_that_nothing_reaps() {
    hermetic(async |shell| {
        // This process adopts the orphans, as the init of a container does, and never waits for them.
        rustix::process::set_child_subreaper(Some(getpid())).unwrap();
        let script = Script::new("(sleep 120 & echo $!); echo stop; exec sleep 120");
        let script = Script { grace: LONG, ..script };
        let ran = tokio::time::timeout(Duration::from_mins(1), script.run(&shell)).await;
        let stat = fs::read_to_string(format!("/proc/{}/stat", ran.unwrap().1[0])).unwrap();
        assert!(stat.contains(") Z "), "{stat}");
    });
}

#[test]
fn a_background_child_outlives_its_command_until_the_run_is_stopped() {
    hermetic(async |shell| {
        let script = Script::new("trap '' TERM; sleep 120 & printf $!");
        let (result, pids) = script.run(&shell).await;
        shell.await_stopped().await;
        assert_eq!((result, is_running(&pids[0])), (Ok(()), true));
        script.stop.raise();
        shell.await_stopped().await;
        assert!(!is_running(&pids[0]));
    });
}

#[test]
fn output_of_a_background_child_is_read_within_the_grace() {
    hermetic(async |shell| {
        let text = r#"(while ! grep -q ") Z " /proc/$$/stat; do :; done; echo late) &"#;
        let ran = Script { grace: LONG, ..Script::new(text) }.run(&shell).await;
        assert_eq!(ran, (Ok(()), vec!["late".to_owned()]));
    });
}

#[test]
fn a_command_whose_future_is_dropped_is_killed() {
    hermetic(async |shell| {
        let (started, unraised) = (Interrupt::default(), Interrupt::default());
        let script = Script::new("sleep 120 & echo $! >pid; echo started; wait");
        let (command, output) = (script.command(), |_, _: &str| started.raise());
        tokio::select! {
            result = shell.run(&command, &output, &unraised) => panic!("it ended in {result:?}"),
            () = started.raised() => {}
        }
        let pid = line_in(Path::new("pid"));
        wait_until("the child's end", || !is_running(&pid));
    });
}

#[test]
fn scripts_die_with_a_dispat_that_is_killed() {
    hermetic(async |shell| {
        if Twin::is_this_process() {
            let text = "trap '' HUP TERM; sleep 120 & a=$!; timeout 120 sh -c 'echo $1 $$ >pids; \
                        exec sleep 120' - \"$$ $a\"";
            return drop(Script::new(text).run(&shell).await);
        }
        let sandbox = Sandbox::new();
        let dispat = Twin::start(&sandbox, &[]);
        let pids = line_in(&sandbox.path().join("pids"));
        assert_eq!(pids.split(' ').filter(|pid| is_running(pid)).count(), 3);
        drop(dispat);
        wait_until("the scripts' end", || !pids.split(' ').any(is_running));
    });
}

#[test]
fn a_server_that_a_script_started_outlives_a_run_that_ends_well() {
    hermetic(async |shell| {
        if Twin::is_this_process() {
            let text = "sleep 120 >/dev/null 2>&1 & echo $! >pid";
            return assert_eq!(Script::new(text).run(&shell).await.0, Ok(()));
        }
        let sandbox = Sandbox::new();
        assert!(Twin::start(&sandbox, &[]).0.wait().unwrap().success());
        let pid = line_in(&sandbox.path().join("pid"));
        assert!(is_running(&pid));
        kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    });
}

#[test]
fn memory_stays_flat_however_much_a_command_prints() {
    let peak_kib = || -> usize {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse().unwrap()
    };
    hermetic(async |shell| {
        let before = peak_kib();
        let (result, lines) = Script::new("head -c 134217728 /dev/zero").run(&shell).await;
        assert_eq!((result, lines.len(), lines[0].len()), (Ok(()), 1, 1 << 20));
        assert!(peak_kib() - before < 32 << 10, "from {before} KiB to {}", peak_kib());
    });
}

#[test]
fn a_signal_raises_the_interrupt_and_a_second_one_does_no_more() {
    hermetic(async |_| {
        for signal in [Signal::INT, Signal::TERM] {
            let interrupt = Interrupt::default();
            platform::raise_on_signals(interrupt.clone()).unwrap();
            kill_process(getpid(), signal).unwrap();
            wait_until("the interrupt", || interrupt.is_raised());
        }
        kill_process(getpid(), Signal::TERM).unwrap();
    });
}

#[test]
fn scratch_files_survive_what_scripts_do_and_go_with_the_shell() {
    hermetic(async |shell| {
        for (text, expected) in [
            (r#"echo new >"$F.new" && mv "$F.new" "$F""#, Some("new\n")),
            (r#"rm -r "${F%/*}""#, Some("")),
            (r#"rm "$F" && mkfifo "$F""#, None),
        ] {
            let file = shell.create_scratch_file(b"old").await.unwrap();
            let script = Script::new(text).env("F", file.to_str().unwrap());
            assert_eq!(script.run(&shell).await.0, Ok(()));
            let taken = shell.take_scratch_file(&file).await.ok();
            assert_eq!((taken.as_deref(), file.exists()), (expected.map(str::as_bytes), false));
        }
        shell.create_scratch_file(b"never taken").await.unwrap();
        drop(shell);
        assert_eq!(fs::read_dir(env::temp_dir()).unwrap().count(), 0);

        let homeless = LocalShell::new(&Environment::from_iter([("TMPDIR", "absent")]));
        let error = homeless.create_scratch_file(b"").await.unwrap_err();
        assert!(error.to_string().ends_with("point TMPDIR at a writable folder"), "{error}");
    });
}
