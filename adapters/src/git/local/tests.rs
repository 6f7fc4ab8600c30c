use super::testing::Scratch;
use super::*;

#[tokio::test]
async fn head_is_unborn_on_a_branch_or_detached() {
    for repo in Scratch::in_every_format() {
        let branch = Some("main".into());
        assert_eq!(head(repo.root()).await.unwrap(), Head { commit: None, branch: branch.clone() });
        let commit = Some(repo.commit("one"));
        assert_eq!(head(repo.root()).await.unwrap(), Head { commit, branch });
        repo.git("checkout --detach");
        assert_eq!(head(repo.root()).await.unwrap(), Head { commit, branch: None });
    }
}

#[tokio::test]
async fn a_linked_worktree_has_its_own_head_and_the_shared_tags() {
    for repo in Scratch::in_every_format() {
        let first = repo.commit("one");
        repo.git("worktree add -b side linked");
        repo.commit("two");
        repo.git("tag v2");
        let linked = repo.root().join("linked");
        let expected = Head { commit: Some(first), branch: Some("side".into()) };
        assert_eq!(head(&linked).await.unwrap(), expected);
        assert_eq!(tags(&linked).await.unwrap().len(), 1);
    }
}

#[tokio::test]
async fn revisions_resolve_to_commits_only() {
    for repo in Scratch::in_every_format() {
        let first = repo.commit("one");
        repo.git("tag -m v1 v1");
        let second = repo.commit("two");
        let absent = "1".repeat(first.to_string().len());
        for (revision, commit) in [
            ("HEAD", Some(second)),
            ("main~1", Some(first)),
            ("v1", Some(first)),
            ("refs/tags/v1", Some(first)),
            ("refs/heads/main^", Some(first)),
            (":/one", Some(first)),
            (&first.to_string(), Some(first)),
            (&first.short(), Some(first)),
            (&absent, None),
            ("refs/tags/v2", None),
            ("HEAD^{tree}", None),
            ("v1..HEAD", None),
            ("^HEAD", None),
            ("--all", None),
            ("a\0b", None),
            ("", None),
        ] {
            assert_eq!(resolve(repo.root(), revision).await.unwrap(), commit, "{revision}");
        }
    }
}

#[tokio::test]
async fn tags_are_peeled_whether_loose_or_packed() {
    for repo in Scratch::in_every_format() {
        let commit = repo.commit("one");
        for tag in ["light", "-m a ui/annotated", "-m n nested ui/annotated", "-m t tree @^{tree}"]
        {
            repo.git(&format!("tag {tag}"));
        }
        repo.git("symbolic-ref refs/tags/alias refs/tags/nested");
        repo.git("symbolic-ref refs/tags/dangling refs/tags/gone");
        let tree = repo.id("@^{tree}");
        let expected = ["alias", "light", "nested", "tree", "ui/annotated"].map(|name| LocalTag {
            name: name.into(),
            target: if name == "tree" { tree } else { commit },
        });
        assert_eq!(tags(repo.root()).await.unwrap(), expected);
        repo.git("pack-refs --all");
        assert_eq!(tags(repo.root()).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn damaged_tags_are_an_error_and_not_an_empty_list() {
    let missing = format!("{}\n", "1".repeat(40));
    for (file, content) in [
        (".git/refs/tags/v1", "rubbish\n"),
        (".git/refs/tags/v1", ""),
        (".git/refs/tags/v1", &missing),
        (".git/packed-refs", "rubbish\n"),
        (".git/packed-refs", "# pack-refs with: peeled fully-peeled sorted \n12 refs/tags/v1\n"),
    ] {
        let repo = Scratch::new();
        repo.commit("one");
        repo.write(file, content);
        let error = tags(repo.root()).await.expect_err(content);
        assert!(error.to_string().contains("git fsck"), "{error}");
    }
}

#[tokio::test]
async fn a_damaged_branch_is_not_taken_for_an_unborn_one() {
    for content in ["rubbish\n", ""] {
        let repo = Scratch::new();
        repo.commit("one");
        repo.write(".git/refs/heads/main", content);
        assert!(head(repo.root()).await.is_err(), "{content:?}");
    }
}

#[tokio::test]
async fn head_reaches_itself_and_its_ancestors() {
    for repo in Scratch::in_every_format() {
        let absent = ObjectId::from([1; 32]);
        assert_eq!(head_reaches(repo.root(), &[absent]).await.unwrap(), [false]);
        let [first, second, ahead] = ["one", "two", "three"].map(|message| repo.commit(message));
        repo.git("reset --hard HEAD~");
        let reached = head_reaches(repo.root(), &[first, ahead, second, absent, first]).await;
        assert_eq!(reached.unwrap(), [true, false, true, false, true]);
    }
}

#[tokio::test]
async fn head_reaches_nothing_past_the_edge_of_a_shallow_clone() {
    let repo = Scratch::new();
    let commits = ["one", "two", "three"].map(|message| repo.commit(message));
    repo.git("clone --no-local --depth=2 . shallow");
    let reached = head_reaches(&repo.root().join("shallow"), &commits).await;
    assert_eq!(reached.unwrap(), [false, true, true]);
}

#[tokio::test]
async fn replace_refs_apply_unless_they_are_switched_off() {
    for repo in Scratch::in_every_format() {
        let commits = ["one", "two", "three"].map(|message| repo.commit(message));
        repo.git("replace --graft HEAD HEAD~2");
        assert_eq!(head_reaches(repo.root(), &commits).await.unwrap(), [true, false, true]);
        repo.git("config core.useReplaceRefs false");
        assert_eq!(head_reaches(repo.root(), &commits).await.unwrap(), [true; 3]);
    }
}

#[test]
fn conditional_includes_are_read() {
    for repo in Scratch::in_every_format() {
        repo.write("extra", "[user]\nname = Included\n");
        let git_dir = repo.git("rev-parse --absolute-git-dir");
        repo.git(&format!("config includeIf.gitdir:{git_dir}.path ../extra"));
        let name = open(repo.root()).unwrap().config_snapshot().string("user.name").unwrap();
        assert_eq!(name.to_string(), "Included");
    }
}

#[test]
fn a_plain_folder_is_no_repository() {
    let folder = tempfile::tempdir().unwrap();
    let error = open(folder.path()).unwrap_err();
    assert!(matches!(error, LocalError::NotARepository(_)), "{error}");
}
