//! A program that takes dispat's place at the terminal.

use std::fs;
use std::path::Path;
use std::time::Duration;

use dispat_adapters::platform::Foreground;
use dispat_core::base::Interrupt;
use dispat_core::ports::CommandError;
use rustix::process::Pid;

use super::hermetic;
use crate::support::is_alive;

async fn sh(text: &str, dir: &str, stop: &Interrupt) -> Result<(), CommandError> {
    let argv = ["/bin/sh", "-c", text].map(String::from);
    let env = [("CODE".to_owned(), "7".to_owned())].into();
    let (dir, grace) = (Path::new(dir), Duration::from_millis(50));
    Foreground { argv: &argv, dir, env: &env, unset: &["HOME".into()], grace }.run(stop).await
}

#[test]
fn the_status_is_that_of_the_program_with_its_variables() {
    hermetic(async |_| {
        let stop = &Interrupt::default();
        assert_eq!(sh("exit $CODE$HOME", "/", stop).await, Err(CommandError::Status(7)));
        assert_eq!(sh("kill -9 $$", "/", stop).await, Err(CommandError::Signal("killed".into())));
        let nowhere = sh("true", "/no/such/folder", stop).await;
        assert!(matches!(nowhere, Err(CommandError::NotStarted(_))));
    });
}

#[test]
fn a_stop_ends_a_descendant_that_ignores_it_and_outlives_its_parent() {
    hermetic(async |_| {
        let stop = Interrupt::default();
        let text = r#"sh -c 'trap "" TERM; echo $$ >new; mv new pid; exec sleep 600' & wait"#;
        let stop_once_started = async {
            loop {
                if let Ok(pid) = fs::read_to_string("pid") {
                    stop.raise();
                    return Pid::from_raw(pid.trim().parse().unwrap()).unwrap();
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        let (result, pid) = tokio::join!(sh(text, ".", &stop), stop_once_started);
        assert_eq!(result, Err(CommandError::Signal("terminated".into())));
        assert!(!is_alive(pid));
    });
}
