//! The push of a release's commit and tags: no tag arrives without its branch.

use dispat_adapters::git::push::push_records;
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{NewTag, PushOutcome, RecordPush};

use super::site::{Site, on};
use crate::support::git_server::{Fault, On};

const MAIN: &str = "refs/heads/main";
const LANDED: PushOutcome = PushOutcome::Landed { overwritten: Vec::new() };

/// Makes a release commit with `tags`, on top of one that the remote has.
fn release(site: &Site, tags: &[&str]) -> RecordPush {
    site.checkout.commit("source");
    site.checkout.push();
    site.checkout.commit("release");
    let commit = site.checkout.commit_of("HEAD").parse().unwrap();
    let tags = tags.iter().map(|&name| {
        site.checkout.tag(name);
        NewTag { name: name.into(), commit, message: name.into(), force: false }
    });
    RecordPush { branch: Some(("main".into(), commit)), tags: tags.collect() }
}

async fn push(site: &Site, records: &RecordPush) -> PushOutcome {
    let root = site.checkout.root().to_owned();
    push_records(&Repository { root, ..Repository::default() }, records).await
}

fn refusal(outcome: PushOutcome) -> String {
    let PushOutcome::Refused(words) = outcome else { panic!("{outcome:?}") };
    words
}

on!(http; async fn the_records_and_nothing_else_go_in_one_push(site) {
    let records = release(site, &["@acme/ui@1.0.0"]);
    site.checkout.tag("private");
    site.checkout.git(["config", "push.followTags", "true"]);
    assert_eq!(push(site, &records).await, LANDED);
    assert_eq!(site.remote_refs(), [MAIN, "refs/tags/@acme/ui@1.0.0"]);
    assert!(site.server().requests().last().unwrap().writes(MAIN));
    assert_eq!(site.checkout.commit_of("origin/main"), records.branch.clone().unwrap().1.to_string());
    assert_eq!(push(site, &records).await, LANDED);
});

on!(path; async fn no_tag_lands_when_the_branch_has_moved(site) {
    let records = release(site, &["v1"]);
    let other = site.checkout.clone_as("other");
    other.commit("newcomer");
    other.push();
    for is_atomic in ["true", "false"] {
        site.origin().git(["config", "receive.advertiseAtomic", is_atomic]);
        assert_eq!(push(site, &records).await, PushOutcome::BranchMoved);
        assert_eq!(site.remote_refs(), [MAIN]);
    }
});

on!(path, http; async fn no_tag_lands_when_the_branch_is_protected(site) {
    let records = release(site, &["v1"]);
    let hook = "case $1 in refs/heads/*) echo main is protected; exit 1;; esac";
    site.origin().write_script("hooks/update", hook);
    for is_atomic in ["true", "false"] {
        site.origin().git(["config", "receive.advertiseAtomic", is_atomic]);
        assert!(refusal(push(site, &records).await).contains("main is protected"));
        assert_eq!(site.remote_refs(), [MAIN]);
    }
});

on!(path; async fn the_tags_follow_the_branch_where_no_push_is_atomic(site) {
    let records = release(site, &["v1"]);
    site.origin().git(["config", "receive.advertiseAtomic", "false"]);
    assert_eq!(push(site, &records).await, LANDED);
    assert_eq!(site.origin().commit_of("v1"), site.origin().commit_of("main"));
});

on!(path; async fn only_a_forced_tag_replaces_one_of_the_remote(site) {
    let mut records = release(site, &["v1", "latest"]);
    site.origin().git(["tag", "latest", "main"]);
    assert_eq!(push(site, &records).await, PushOutcome::TagsExist(vec!["latest".into()]));
    assert_eq!(site.remote_refs(), [MAIN, "refs/tags/latest"]);
    records.tags[1].force = true;
    assert_eq!(
        push(site, &records).await,
        PushOutcome::Landed { overwritten: vec!["latest".into()] }
    );
    assert_eq!(site.origin().commit_of("latest"), records.branch.clone().unwrap().1.to_string());
});

on!(path, http; async fn the_users_hook_may_stop_the_push(site) {
    let records = release(site, &["v1"]);
    site.checkout.write_script(".git/hooks/pre-push", "echo not on Fridays; exit 1");
    assert!(refusal(push(site, &records).await).contains("not on Fridays"));
});

on!(http; async fn a_lost_answer_is_unknown(site) {
    let records = release(site, &["v1"]);
    site.server().inject(Fault::DropAnswer, On::writing(MAIN));
    let outcome = push(site, &records).await;
    assert!(matches!(outcome, PushOutcome::Unknown(_)), "{outcome:?}");
    assert_eq!(site.origin().tags(), ["v1"]);
});

on!(path; async fn more_tags_than_a_command_line_holds_are_one_push(site) {
    let mut records = release(site, &[]);
    let (commit, folders) = (records.branch.clone().unwrap().1, vec!["x".repeat(200); 10].join("/"));
    let names: Vec<_> = (1000..1600).map(|at| format!("{folders}/{at}")).collect();
    let packed: Vec<_> = names.iter().map(|name| format!("{commit} refs/tags/{name}\n")).collect();
    site.checkout.write(".git/packed-refs", packed.concat());
    let tag = |name: &String| NewTag {
        name: name.as_str().into(),
        commit,
        message: String::new(),
        force: false,
    };
    records.tags = names.iter().map(tag).collect();
    site.origin().write_script("hooks/pre-receive", "wc -l >> pushes");
    assert_eq!(push(site, &records).await, LANDED);
    assert_eq!(site.origin().read("pushes").trim(), "601");
    assert_eq!(site.checkout.commit_of("origin/main"), commit.to_string());
});
