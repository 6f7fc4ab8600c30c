//! How many pushes the ledger adds to a release.
//!
//! `cargo bench --bench ledger` prints a table, and fails if a release makes more than it may.
#![expect(clippy::print_stdout, reason = "the table is the result")]

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PACKAGES: usize = 16;

/// Makes the repository, with a remote that writes one line for each push.
const SET_UP: &str = r#"git init -q --bare ../origin.git; git init -q -b main
printf '#!/bin/sh\necho $(cut -d" " -f3) >>"$HOME/pushes"\n' >../origin.git/hooks/pre-receive
chmod +x ../origin.git/hooks/pre-receive
git config user.name Benchmark; git config user.email benchmark@example.invalid
git remote add origin ../origin.git; git add .; git commit -qm 'feat: start'; git push -q origin main"#;

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    println!("| Release                       | Pushes | Of the ledger | Allowed |");
    println!("|-------------------------------|-------:|--------------:|--------:|");
    let (most, mut is_met) = (2 * PACKAGES + 1, true);
    for (slots, allowed) in [(1, most), (PACKAGES, most - 1)] {
        let home = monorepo(slots)?;
        let (all, ledger) = release(home.path())?;
        println!(
            "| {PACKAGES} packages, {slots:2} at a time     | {all:6} | {ledger:13} | {allowed:7} |"
        );
        is_met &= ledger <= allowed;
        if slots > 1 {
            let (all, ledger) = release(home.path())?;
            println!("| nothing due                   | {all:6} | {ledger:13} |       0 |");
            is_met &= (all, ledger) == (2, 0);
        }
    }
    if is_met { Ok(()) } else { Err("a release has made too many pushes".into()) }
}

fn monorepo(slots: usize) -> Result<TempDir> {
    let home = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    for at in 0..PACKAGES {
        let folder = home.path().join(format!("checkout/packages/p{at}"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("source"), "")?;
    }
    let config = json!({
        "spaces": { "packages": { "path": "packages", "flow": { "publish": "publish" } } },
        "scripts": { "publish": "true" },
        "concurrency": slots,
        "commit": { "enabled": true, "push": true },
    });
    fs::write(home.path().join("checkout/dispat.json"), config.to_string())?;
    run(home.path(), Command::new("sh").args(["-ec", SET_UP]))?;
    Ok(home)
}

/// Releases, and counts all pushes and those of the ledger.
fn release(home: &Path) -> Result<(usize, usize)> {
    fs::write(home.join("pushes"), "")?;
    run(home, Command::new(env!("CARGO_BIN_EXE_dispat")).arg("release"))?;
    let pushes = fs::read_to_string(home.join("pushes"))?;
    Ok((pushes.lines().count(), pushes.matches("refs/dispat/ledger").count()))
}

fn run(home: &Path, command: &mut Command) -> Result<()> {
    command.env_clear().env("HOME", home).env("PATH", std::env::var("PATH")?);
    let output = command.current_dir(home.join("checkout")).output()?;
    let said = [output.stdout, output.stderr].concat();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&said).into()) }
}
