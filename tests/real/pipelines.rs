//! The pipelines of the manual and our own, before the programs that would have to accept them.

use std::fs;

use super::{Server, free_port, output};
use crate::examples::example;
use crate::examples::pipelines::{JobToken, Project};
use crate::support::{Sandbox, wait_until};

#[test]
#[ignore = "needs the programs of .ci/install"]
fn actionlint_accepts_the_workflows() {
    let examples = ["github-actions.yaml", "github-review.yaml"].map(example);
    let own = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.github/workflows")).unwrap();
    let own = own.map(|entry| entry.unwrap().path());
    output(Sandbox::new().command("actionlint").args(examples).args(own));
}

/// Git can be told to assume another owner, but dispat's own reader sees only a real one.
#[test]
#[ignore = "needs root, to give files to another user"]
fn the_gitlab_pipeline_releases_from_a_checkout_of_another_user() {
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let project = Project::on_gitlab(JobToken::InUrl);
    let repo = &project.repo;
    output(repo.sandbox().command("chown").args(["-R", "65534"]).arg(repo.root()));
    assert!(!repo.git_command().arg("status").output().unwrap().status.success());
    project.runs_the_gitlab_pipeline("");
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_kubernetes_api_server_accepts_the_workers() {
    let sandbox = &Sandbox::new();
    let [clients, peers, api] = [(); 3].map(|()| free_port());
    let program = |line: String| {
        let mut command = sandbox.command(line.split(' ').next().unwrap());
        command.args(line.split(' ').skip(1));
        command
    };
    let (store, peer) =
        (format!("http://127.0.0.1:{clients}"), format!("http://127.0.0.1:{peers}"));
    let etcd = format!(
        "etcd --unsafe-no-fsync --listen-client-urls={store} --advertise-client-urls={store} \
         --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
    );
    let _etcd = Server::start(sandbox, &mut program(etcd), clients);
    let key = rcgen::KeyPair::generate().unwrap();
    for (file, text) in [
        ("key", key.serialize_pem()),
        ("key.pub", key.public_key_pem()),
        ("tokens", "admin,admin,1,system:masters".into()),
    ] {
        fs::write(sandbox.path().join(file), text).unwrap();
    }
    let server = format!(
        "kube-apiserver --etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
         --endpoint-reconciler-type=none --secure-port={api} --cert-dir=certs --token-auth-file=tokens \
         --authorization-mode=RBAC --service-account-issuer=https://example.invalid \
         --service-account-key-file=key.pub --service-account-signing-key-file=key"
    );
    let _server = Server::start(sandbox, &mut program(server), api);
    let kubectl = |args: &str| {
        program(format!(
            "kubectl --server=https://127.0.0.1:{api} --certificate-authority=certs/apiserver.crt --token=admin {args}"
        ))
    };
    wait_until("the API is ready", || {
        kubectl("get --raw=/readyz").output().unwrap().status.success()
    });

    // A pod that the namespace's security level would refuse shows as a warning on its job.
    let created = output(
        kubectl("apply --validate=strict --warnings-as-errors -f").arg(example("kubernetes.yaml")),
    );
    assert_eq!(created.matches(" created").count(), 5, "{created}");
    let mode = "get job/dispat-workers --namespace=dispat --output=jsonpath={.spec.completionMode}";
    assert_eq!(output(&mut kubectl(mode)), "Indexed");
}
