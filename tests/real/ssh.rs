//! OpenSSH: a lock and a worker through a host alias.

use std::fs;

use serde_json::json;

use super::{SECRET, Server, free_port, output, worker};
use crate::support::{GATE, Monorepo, Repo, Sandbox};

/// Starts a server that lets in the one key which git uses for the host `forge`.
fn sshd(sandbox: &Sandbox) -> Server {
    let (port, at) = (free_port(), sandbox.path().display());
    for key in ["host", "user"] {
        output(sandbox.command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", key]));
    }
    let write = |name: &str, text: String| fs::write(sandbox.path().join(name), text).unwrap();
    write(
        "known_hosts",
        format!("* {}", fs::read_to_string(sandbox.path().join("host.pub")).unwrap()),
    );
    write(
        "sshd_config",
        format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {at}/host\nAuthorizedKeysFile {at}/user.pub\n\
         AuthenticationMethods publickey\nStrictModes no\nPidFile none\n"
        ),
    );
    write(
        "ssh_config",
        format!(
            "Host forge\nHostName 127.0.0.1\nPort {port}\nIdentityFile {at}/user\nUserKnownHostsFile {at}/known_hosts\n"
        ),
    );
    output(sandbox.command("git").args([
        "config",
        "--global",
        "core.sshCommand",
        &format!("ssh -F {at}/ssh_config"),
    ]));
    // It has to be started by its full path.
    let program = output(sandbox.command("sh").args(["-c", "command -v sshd"]));
    Server::start(sandbox, sandbox.command(program).args(["-D", "-e", "-f", "sshd_config"]), port)
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn the_lock_and_a_mailbox_work_through_a_host_alias() {
    let pool =
        json!({ "execution": { "secretEnv": SECRET.0 }, "runOnly": ["worker", "orchestrator"] });
    let repo = Monorepo::new().package("ui").pushing().config(pool).stage("build", GATE);
    let repo = repo.commit("feat(ui): tabs").build();
    let (_server, rival) = (sshd(repo.sandbox()), repo.clone_as("rival"));
    let mailbox = Repo::init(repo.sandbox(), "mailbox.git", &["--bare"]);
    let [origin, mailbox] =
        [repo.origin(), &mailbox].map(|it| format!("forge:{}", it.root().display()));
    let _worker = worker(&repo, &mailbox);
    let [first, second] = [&repo, &rival].map(|checkout| {
        checkout.git(["remote", "set-url", "origin", &origin]);
        checkout.command(["release", &format!("--worker=w1={mailbox}")]).env(SECRET.0, SECRET.1)
    });

    let first = first.spawn();
    repo.wait_at_gate();
    second.run().exits(1).says("the lock is held by another release");
    repo.open_gate();
    first.wait().succeeds().says("sent the build task to w1");
    assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
}
