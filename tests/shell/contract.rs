//! The rules that every shell keeps.

use dispat_adapters::platform;
use dispat_adapters::shell::LocalShell;
use dispat_core::contract::shell::{self as contract, Behaviour, Machine};

use super::{hermetic, repository};
use crate::support::{Monorepo, Repo, Sandbox};

#[test]
fn commands_and_scratch_files_keep_the_contract() {
    hermetic(async |shell| {
        let (sandbox, sh) = (Sandbox::new(), ["sh".into(), "-c".into()]);
        let on =
            Machine { commands: &shell, shell: &sh, dir: sandbox.path(), text: Behaviour::in_sh };
        contract::commands(on).await.unwrap();
        contract::scratch_files(&shell).await.unwrap();
    });
}

#[test]
fn records_and_reverts_keep_the_contract_in_every_format() {
    hermetic(async |shell| {
        let sandbox = Sandbox::new();
        let formats = ["--object-format=sha1", "--object-format=sha256", "--ref-format=reftable"];
        let usage = sandbox.command("git").args(["init", "-h"]).output().unwrap().stdout;
        let has_reftable = String::from_utf8_lossy(&usage).contains("ref-format");
        for format in &formats[..if has_reftable { 3 } else { 2 }] {
            let repo = Repo::init(&sandbox, format.trim_matches('-'), &[format]);
            repo.git(["commit", "--allow-empty", "--message", "first"]);
            contract::records(&shell, &repository(&repo)).await.unwrap();
            contract::changes(&shell, &repository(&repo)).await.unwrap();
            contract::reverts(&shell, &repository(&repo)).await.unwrap();
            contract::submodules(&shell, &repository(&repo)).await.unwrap();
        }
    });
}

#[test]
fn pushes_keep_the_contract() {
    hermetic(async |shell| {
        let repo = Monorepo::new().build();
        let clones = [repository(&repo), repository(&repo.clone_as("rival"))];
        contract::pushes([(&shell, &clones[0]), (&shell, &clones[1])]).await.unwrap();
    });
}

#[test]
fn fetches_and_merges_keep_the_contract() {
    hermetic(async |shell| {
        let repo = Monorepo::new().build();
        let clones = [repository(&repo), repository(&repo.clone_as("rival"))];
        contract::upstream([(&shell, &clones[0]), (&shell, &clones[1])]).await.unwrap();
    });
}

#[test]
fn proposals_keep_the_contract() {
    hermetic(async |shell| {
        let repo = Monorepo::new().build();
        let clones = [repository(&repo), repository(&repo.clone_as("rival"))];
        contract::proposals([(&shell, &clones[0]), (&shell, &clones[1])]).await.unwrap();
    });
}

#[test]
fn files_keep_the_contract() {
    hermetic(async |shell| {
        let sandbox = Sandbox::new();
        let files = sandbox.path().join("files");
        std::fs::create_dir_all(files.join("folder")).unwrap();
        std::fs::write(files.join("file"), "").unwrap();
        std::os::unix::fs::symlink("file", files.join("link")).unwrap();
        contract::worktree(&shell, &files).await.unwrap();
    });
}

#[test]
fn leases_keep_the_contract() {
    hermetic(async |shell| {
        let (repo, other) = (Monorepo::new().build(), Monorepo::new().build());
        let clones = [&repository(&repo), &repository(&repo.clone_as("clone"))];
        let rival = LocalShell::new(&platform::environment());
        contract::leases([&shell, &rival], clones, &repository(&other)).await.unwrap();
    });
}
