//! The examples of the manual do what it says.

pub(crate) mod pipelines;

use std::path::{Path, PathBuf};

use crate::support::Sandbox;

pub(crate) fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/examples").join(name)
}

/// What the sample prints, once it has released three packages and then a fix.
fn sample(args: &[&str]) -> String {
    let sandbox = Sandbox::new();
    let mut sample = sandbox.command(example("sample/run.sh"));
    let output = sample.args(args).env("DISPAT", env!("CARGO_BIN_EXE_dispat")).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    let tags =
        "on the remote\nclient@0.1.0\nclient@0.1.1\nschema@0.1.0\nschema@0.1.1\nsite@0.1.0\n\n";
    assert!(printed.contains(tags) && printed.contains("\nclient-0.1.1\n"), "{printed}");
    printed.into()
}

#[test]
fn the_sample_releases_on_one_machine() {
    assert!(sample(&[]).contains("built site 0.1.0"));
}

#[test]
fn the_sample_releases_on_two_workers() {
    let printed = sample(&["--workers"]);
    assert_eq!(
        [" is ready, with ", "  received "].map(|line| printed.matches(line).count()),
        [4, 5]
    );
}
