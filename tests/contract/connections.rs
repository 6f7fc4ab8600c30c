//! Finding the server and getting in, as git's configuration says.

use std::env;
use std::path::Path;

use dispat_adapters::git::refs::GitRefs;
use dispat_core::model::workspace::Transport;
use dispat_core::ports::{Rejection, RemoteError, RemoteRefs, WriteOutcome};

use super::site::{LOCK, Site, block_on, create, on, passes, round_trip, this_test};
use crate::support::Repo;
use crate::support::git_server::GitServer;

async fn why_unusable(refs: &GitRefs) -> String {
    match refs.read(&LOCK.into()).await {
        Err(RemoteError::Unusable(why)) => why,
        other => panic!("{other:?}"),
    }
}

on!(http, libgit2; async fn a_header_behind_a_conditional_include_gets_in(site) {
    site.server().require_authorization("Bearer s3cret");
    let answer = site.refs().read(&LOCK.into()).await;
    assert!(matches!(answer, Err(RemoteError::Forbidden(_))), "{answer:?}");

    let server = site.url().replace("remote.git", "");
    let secrets = format!("[http \"{server}\"]\nextraheader = AUTHORIZATION: Bearer s3cret\n");
    site.checkout.write("../credentials", secrets);
    let condition = format!("includeIf.gitdir:{}.path", site.checkout.path(".git").display());
    site.checkout.git(["config", &condition, "../../credentials"]);
    round_trip(&site.refs()).await;
});

on!(http, libgit2; async fn a_password_in_the_url_gets_in_and_is_never_shown(site) {
    site.checkout.git(["remote", "set-url", "origin", &site.url().replace("://", "://ci:p%40ss@")]);
    site.server().require_authorization("Basic Y2k6cEBzcw==");
    round_trip(&site.refs()).await;

    site.server().require_authorization("Basic another");
    let (_, outcome) = create(&site.refs(), LOCK, "mine").await;
    assert!(matches!(outcome, WriteOutcome::Rejected(Rejection::Policy(_))), "{outcome:?}");
    let shown = format!("{outcome:?} {:?}", site.refs());
    assert!(!shown.contains("p%40ss") && !shown.contains("p@ss"), "{shown}");
});

on!(http; async fn a_credential_helper_gets_in(site) {
    site.server().require_authorization("Basic Y2k6cEBzcw==");
    let helper = "!f() { echo username=ci; echo password=p@ss; }; f";
    site.checkout.git(["config", "credential.helper", helper]);
    round_trip(&site.refs()).await;
});

on!(http, libgit2; async fn a_certificate_must_be_trusted(site) {
    let certificate = site.checkout.sandbox().path().join("server.pem");
    let server = GitServer::start_tls(site.origin().root(), &certificate);
    site.checkout.git(["remote", "set-url", "origin", &server.url()]);
    assert!(site.refs().read(&LOCK.into()).await.is_err());
    assert!(server.requests().is_empty());

    site.checkout.git(["config", "http.sslVerify", "false"]);
    assert_eq!(site.refs().read(&LOCK.into()).await, Ok(None));
    site.checkout.git(["config", "http.sslVerify", "true"]);
    site.checkout.git(["config", "http.sslCAInfo", certificate.to_str().unwrap()]);
    round_trip(&site.refs()).await;
});

on!(http, libgit2; async fn a_configured_proxy_carries_every_request(site) {
    let proxy = GitServer::start(site.origin().root());
    site.checkout.git(["config", "remote.origin.proxy", &proxy.url().replace("/remote.git", "")]);
    round_trip(&site.refs()).await;
    assert!(site.server().requests().is_empty());
});

on!(http, libgit2; async fn a_repository_that_has_moved_is_followed(site) {
    site.checkout.git([
        "remote",
        "set-url",
        "origin",
        &site.url().replace("remote.git", "moved.git"),
    ]);
    round_trip(&site.refs()).await;
});

on!(path, libgit2; async fn reads_go_to_the_push_url(site) {
    let lagging = Repo::init(site.checkout.sandbox(), "mirror.git", &["--bare"]);
    site.checkout.git(["config", "remote.origin.pushurl", &site.url()]);
    site.checkout.git(["config", "remote.origin.url", lagging.root().to_str().unwrap()]);
    round_trip(&site.refs()).await;
});

on!(path, libgit2; async fn a_url_is_rewritten_once(site) {
    let url = site.url();
    site.checkout.git(["remote", "set-url", "origin", "short:"]);
    site.checkout.git(["config", &format!("url.{url}.insteadOf"), "short:"]);
    site.checkout.git(["config", "url./nowhere.insteadOf", &url]);
    round_trip(&site.refs()).await;
});

on!(http; async fn several_push_urls_cannot_be_locked(site) {
    site.checkout.git(["remote", "set-url", "--add", "origin", "../second.git"]);
    assert!(why_unusable(&site.refs()).await.contains("pushes to several URLs"));
    assert!(site.server().requests().is_empty());
});

on!(path; async fn libgit2_is_refused_where_it_would_not_compare_and_swap(site) {
    for url in [site.url(), format!("file://{}", site.url())] {
        let refs = GitRefs::new(site.checkout.root(), &url.as_str().into(), Transport::Libgit2);
        assert!(why_unusable(&refs).await.contains("HTTP(S) remotes only"));
    }
});

on!(path; async fn the_users_ssh_command_is_used_and_may_ask_nothing(site) {
    // It stands in for ssh, and runs the last argument here.
    let ssh = "[ $SSH_ASKPASS_REQUIRE = force ] && ! $SSH_ASKPASS && for last; do :; done && sh -c \"$last\"";
    site.checkout.write_script(".git/ssh", ssh);
    site.checkout.git(["config", "core.sshCommand", ".git/ssh"]);
    site.checkout.git(["remote", "set-url", "origin", &format!("localhost:{}", site.url())]);
    round_trip(&site.refs()).await;
});

/// Runs the calling test again with `path` as its `PATH`. There it takes and returns a lock.
fn locks_with_path(prepare: impl FnOnce() -> (Site, String)) {
    const ROOT: &str = "CONTRACT_ROOT";
    if let Some(root) = env::var_os(ROOT) {
        let refs = GitRefs::new(Path::new(&root), &"origin".into(), Transport::Auto);
        return block_on(round_trip(&refs));
    }
    let (site, path) = prepare();
    passes(this_test(site.checkout.sandbox()).env(ROOT, site.checkout.root()).env("PATH", path));
    assert!(site.server().requests().iter().any(|request| request.deletes(LOCK)));
}

#[test]
fn a_machine_without_git_locks_over_libgit2() {
    locks_with_path(|| (Site::http(), "/nowhere".into()));
}

#[test]
fn a_git_whose_fetch_has_no_porcelain_locks_too() {
    locks_with_path(|| {
        let (site, path) = (Site::http(), env::var("PATH").unwrap());
        let old = r#"case "$*" in fetch*--porcelain*)
            echo "error: unknown option \`porcelain'" >&2; exit 129;;
        esac
        PATH=${PATH#*:} exec git "$@""#;
        site.checkout.write_script("old/git", old);
        let path = format!("{}:{path}", site.checkout.path("old").display());
        (site, path)
    });
}
