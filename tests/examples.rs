//! The examples of the manual do what it says.

use crate::support::Sandbox;

#[test]
fn the_sample_releases_three_packages_and_then_a_fix() {
    let sandbox = Sandbox::new();
    let mut sample =
        sandbox.command(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/examples/sample/run.sh"));
    let output = sample.env("DISPAT", env!("CARGO_BIN_EXE_dispat")).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    let tags =
        "on the remote\nclient@0.1.0\nclient@0.1.1\nschema@0.1.0\nschema@0.1.1\nsite@0.1.0\n\n";
    assert!(printed.contains(tags) && printed.contains("\nclient-0.1.1\n"), "{printed}");
}
