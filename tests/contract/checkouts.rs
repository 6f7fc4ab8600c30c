//! Bookkeeping works from every kind of checkout, and neither heeds nor changes the user's habits.

use dispat_adapters::git::refs::GitRefs;
use dispat_core::model::workspace::Transport;
use dispat_core::ports::{RemoteError, RemoteRefs, Swap, WriteOutcome};

use super::site::{LOCK, create, on, round_trip};
use crate::support::Repo;

on!(path, libgit2; async fn settings_for_the_users_own_pushes_do_not_apply(site) {
    let repo = &site.checkout;
    repo.commit("first");
    repo.push();
    repo.tag("unpushed");
    repo.git(["tag", "lock"]);
    repo.write_script(".git/hooks/pre-push", "exit 1");
    for (key, value) in [
        ("push.followTags", "true"),
        ("push.recurseSubmodules", "only"),
        ("push.gpgSign", "true"),
        ("push.pushOption", "ci.skip"),
        ("remote.origin.mirror", "true"),
        ("remote.origin.fetch", "+refs/*:refs/*"),
        ("fetch.prune", "true"),
        ("fetch.pruneTags", "true"),
    ] {
        repo.git(["config", key, value]);
    }
    let before = repo.git(["for-each-ref"]);
    round_trip(&site.refs()).await;
    assert_eq!(site.remote_refs(), ["refs/heads/main"]);
    assert_eq!(repo.git(["for-each-ref"]), before);
    assert!(!repo.path(".git/FETCH_HEAD").exists());
});

on!(http, libgit2; async fn shallow_and_partial_clones_lock_and_stay_as_they_are(site) {
    for content in ["first", "second"] {
        site.checkout.write("file", content);
        site.checkout.commit(content);
        site.checkout.tag(content);
    }
    site.checkout.push();
    site.origin().git(["config", "uploadpack.allowFilter", "true"]);
    for (name, option) in [
        ("shallow", "--depth=1"),
        ("blobless", "--filter=blob:none"),
        ("treeless", "--filter=tree:0"),
    ] {
        let clone = site.checkout.clone_with(name, &["--no-local", option]);
        clone.git(["remote", "set-url", "origin", &site.url()]);
        let state = || [clone.git(["rev-list", "--all"]), clone.read(".git/config")];
        let (before, refs) = (state(), site.refs_of(&clone));
        let (theirs, _) = create(&site.refs(), "refs/dispat/theirs", "theirs").await;
        assert_eq!(refs.read(&"refs/dispat/theirs".into()).await, Ok(Some(theirs)), "{name}");
        round_trip(&refs).await;
        assert_eq!(state(), before, "{name}");
    }
});

on!(path, libgit2; async fn a_linked_work_tree_locks(site) {
    site.checkout.commit("first");
    site.checkout.git(["worktree", "add", "../linked"]);
    round_trip(&GitRefs::new(&site.checkout.path("../linked"), &"origin".into(), site.transport))
        .await;
});

on!(http; async fn newer_repository_formats_lock_with_git_and_are_refused_by_libgit2(site) {
    for (name, option) in
        [("sha256", "--object-format=sha256"), ("reftable", "--ref-format=reftable")]
    {
        let sandbox = site.checkout.sandbox();
        if !sandbox
            .command("git")
            .args(["init", option, &format!("{name}.probe")])
            .output()
            .unwrap()
            .status
            .success()
        {
            // This git cannot make such a repository, so none of its users has one.
            continue;
        }
        let origin = Repo::init(sandbox, &format!("{name}.git"), &["--bare", option]);
        let repo = Repo::init(sandbox, name, &[option]);
        round_trip(&GitRefs::new(
            repo.root(),
            &origin.root().to_str().unwrap().into(),
            Transport::Git,
        ))
        .await;

        let refs = GitRefs::new(repo.root(), &site.url().as_str().into(), Transport::Libgit2);
        let answer = refs.read(&LOCK.into()).await;
        assert!(matches!(answer, Err(RemoteError::Unusable(_))), "{name}: {answer:?}");
    }
});

on!(path; async fn a_staged_document_survives_a_pruning(site) {
    let refs = site.refs();
    let entry = refs.stage(&LOCK.into(), "mine").await.unwrap();
    site.checkout.git(["prune"]);
    let swap = Swap::create(LOCK.into(), entry);
    assert_eq!(refs.swap(&[swap]).await, [WriteOutcome::Landed]);
});
