//! `dispat` without a command, typed at a terminal.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use super::single;
use crate::support::{Checkout, Dispat, UPLOAD};

const QUESTION: &str = "Release these versions?";

/// Runs `dispat` on a terminal, and types what `answer` gives if the question appears. It gives the
/// exit status and all that was on the screen.
fn typed(dispat: Dispat, answer: impl FnOnce() -> &'static str) -> (Option<i32>, String) {
    let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&terminal).and_then(|()| unlockpt(&terminal)).unwrap();
    let name = ptsname(&terminal, Vec::new()).unwrap();
    let side = || File::options().read(true).write(true).open(OsStr::from_bytes(name.as_bytes()));
    let mut command = dispat.into_command();
    command.stdin(side().unwrap()).stdout(side().unwrap()).stderr(side().unwrap());
    let mut child = command.spawn().unwrap();
    drop(command);
    let (mut terminal, mut answer) = (File::from(terminal), Some(answer));
    let (mut screen, mut chunk) = (String::new(), [0; 4096]);
    // The read fails once the last writer is gone.
    while let Ok(count @ 1..) = terminal.read(&mut chunk) {
        screen += &String::from_utf8_lossy(&chunk[..count]);
        if let Some(answer) = answer.take_if(|_| screen.contains(QUESTION)) {
            terminal.write_all(answer().as_bytes()).unwrap();
        }
    }
    (child.wait().unwrap().code(), screen)
}

fn due() -> Checkout {
    single().stage("publish", UPLOAD).build()
}

#[test]
fn it_shows_the_plan_and_releases_only_after_a_yes() {
    let repo = single().runs_on_the_remote().stage("publish", UPLOAD).build();
    for answer in ["\n", "no\n", "\x04"] {
        let (status, screen) = typed(repo.command([""; 0]), || answer);
        assert!(status == Some(1) && screen.contains("  ui 0.1.0"), "{screen}");
        assert!(repo.journal().is_empty());
    }
    let (status, screen) = typed(repo.command(["-p", "ui"]), || {
        assert_eq!(repo.origin().git(["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
        "y\n"
    });
    assert_eq!((status, repo.journal()), (Some(0), vec!["ui@0.1.0".into()]), "{screen}");
    assert!(screen.contains(QUESTION));
}

#[test]
fn what_has_changed_since_the_question_is_not_released() {
    let changes: [&[&str]; 2] = [
        &["commit", "--allow-empty", "--message", "fix(ui): unseen"],
        &["tag", "ui@2.0.0", "HEAD~"],
    ];
    for change in changes {
        let repo = due();
        let (status, screen) = typed(repo.command([""; 0]), || {
            repo.git(change);
            "yes\n"
        });
        assert!(status == Some(1) && screen.contains("since the plan was shown"), "{screen}");
        assert_eq!((repo.journal(), repo.origin().lock()), (Vec::new(), None));
    }
}

#[test]
fn nobody_is_asked_in_a_pipeline_or_by_the_release_command() {
    let ways: [fn(&Checkout) -> Dispat; 2] =
        [|repo| repo.command(["release"]), |repo| repo.command([""; 0]).env("CI", "true")];
    for way in ways {
        let repo = due();
        let (status, screen) = typed(way(&repo), || "no\n");
        assert_eq!((status, repo.journal().len()), (Some(0), 1), "{screen}");
    }
    due().dispat([""; 0]).succeeds().never_says(QUESTION);
}
