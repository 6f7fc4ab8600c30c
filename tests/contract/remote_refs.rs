//! `RemoteRefs` on git, when nothing is in its way.

use dispat_core::base::RefName;
use dispat_core::contract::remote_refs;
use dispat_core::ports::{RemoteError, RemoteRefs, Swap, WriteOutcome};

use super::site::{LOCK, create, on, round_trip};

on!(path, http, libgit2; async fn keeps_the_contract(site) {
    remote_refs::check(&site.refs(), &site.refs_of(&site.machine("rival"))).await.unwrap();
    site.origin().git(["fsck", "--no-dangling"]);
});

on!(path, libgit2; async fn a_tag_shows_its_document_and_uploads_no_history(site) {
    site.checkout.commit("unpushed");
    let document = "lock\n\nat 2026-08-12T05:41:09.882374Z\n";
    assert_eq!(create(&site.refs(), LOCK, document).await.1, WriteOutcome::Landed);
    let origin = site.origin();
    assert!(origin.git(["show", "lock"]).contains(document));
    assert_eq!(origin.git(["log", "--format=%P|%cs", "lock"]), "|2026-08-12");
    assert_eq!(origin.git(["ls-tree", "lock"]), "");
    assert!(origin.git(["count-objects", "-v"]).starts_with("count: 3\n"));
});

on!(path, libgit2; async fn refs_of_others_can_be_listed_read_and_deleted(site) {
    let other = site.checkout.clone_as("other");
    other.commit("first");
    other.tag("annotated");
    other.git(["tag", "plain"]);
    other.git(["branch", LOCK]);
    other.git(["push", "--mirror"]);
    let (refs, commit) = (site.refs(), other.commit_of("HEAD").parse().unwrap());

    let listed = refs.list(&["refs/tags/"]).await.unwrap();
    let kinds: Vec<_> = listed.iter().map(|tag| (tag.target, tag.revision == commit)).collect();
    assert_eq!(kinds, [(commit, false), (commit, true)]);
    for (tag, document) in listed.into_iter().zip(["annotated\n", ""]) {
        let entry = refs.read(&tag.name).await.unwrap().unwrap();
        assert_eq!((entry.revision, &*entry.document), (tag.revision, document));
        assert_eq!(
            refs.swap(&[Swap::delete(tag.name, tag.revision)]).await,
            [WriteOutcome::Landed]
        );
    }
    // There is a branch of that name.
    assert_eq!(refs.read(&LOCK.into()).await, Ok(None));
});

on!(http, libgit2; async fn a_name_that_is_not_text_disturbs_no_other(site) {
    site.checkout.commit("first");
    site.checkout.push();
    let commit = site.checkout.commit_of("HEAD");
    site.origin().write("packed-refs", [commit.as_bytes(), b" refs/heads/caf\xe9\n"].concat());
    round_trip(&site.refs()).await;
    assert_eq!(site.refs().list(&["refs/heads/"]).await.unwrap().len(), 2);
});

on!(http, libgit2; async fn a_name_that_git_would_misread_is_never_sent(site) {
    let (entry, _) = create(&site.refs(), LOCK, "mine").await;
    let before = site.server().requests().len();
    for name in ["--mirror", "main", "refs/tags/*", "refs/a:refs/b", "refs/a\nb", "refs/../a"] {
        let name = RefName::new(name);
        assert!(matches!(site.refs().read(&name).await, Err(RemoteError::Unusable(_))), "{name}");
        let outcomes = site.refs().swap(&[Swap::delete(name, entry.revision)]).await;
        assert!(matches!(outcomes[..], [WriteOutcome::Unknown(RemoteError::Unusable(_))]));
    }
    assert_eq!(site.server().requests().len(), before);
});

on!(path, libgit2; async fn a_call_may_hold_more_swaps_than_one_push(site) {
    let (refs, mut swaps) = (site.refs(), Vec::new());
    for at in 0..101 {
        let name = RefName::new(format!("refs/dispat/{at}"));
        swaps.push(Swap::create(name.clone(), refs.stage(&name, "same").await.unwrap()));
    }
    assert_eq!(refs.swap(&swaps).await, vec![WriteOutcome::Landed; 101]);
    assert_eq!(site.remote_refs().len(), 101);
});

on!(http; async fn the_server_filters_what_is_read(site) {
    let refs = site.refs();
    refs.read(&LOCK.into()).await.unwrap();
    refs.list(&["refs/dispat/runs/"]).await.unwrap();
    refs.list(&["refs/heads/main"]).await.unwrap();
    let bodies: Vec<_> = site.server().requests().iter().flat_map(|r| r.body().to_vec()).collect();
    let bodies = String::from_utf8(bodies).unwrap();
    let asked: Vec<_> =
        bodies.lines().filter_map(|line| line.split_once("ref-prefix refs/")).collect();
    let asked: Vec<_> = asked.into_iter().map(|(_, prefix)| prefix).collect();
    assert_eq!(asked, ["tags/lock", "dispat/runs/", "heads/"]);
});
