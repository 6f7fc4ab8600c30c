//! `Mailbox` on git, between the stores of two nodes.

use async_trait::async_trait;
use dispat_adapters::ObjectStore;
use dispat_adapters::git::mailbox::GitMailbox;
use dispat_adapters::parcels::Parcels;
use dispat_core::base::{BranchName, Digest, ObjectId};
use dispat_core::contract::mailbox::{self, Captured, Node};
use dispat_core::model::workspace::Limits;
use dispat_core::ports::{Envelope, Mailbox, Malformed, Move, Outputs, WriteOutcome};

use super::site::{Site, on};
use crate::support::Repo;

/// A node whose store has the objects of `repo`.
struct Machine {
    repo: Repo,
    store: ObjectStore,
    mailbox: GitMailbox,
}

impl Machine {
    fn new(site: &Site, repo: Repo) -> Self {
        let store = ObjectStore::temporary(repo.root()).unwrap();
        Self { repo, mailbox: GitMailbox::over(&store, &site.url()), store }
    }

    fn orchestrator(site: &Site) -> Self {
        Self::new(site, Repo::clone(&site.checkout))
    }

    fn worker(site: &Site, name: &str) -> Self {
        Self::new(site, Repo::init(site.checkout.sandbox(), name, &[]))
    }

    /// Stores a commit whose files, given with their modes, all hold `content`.
    fn commit(&self, files: &[(&str, &str)], content: &str, parents: &[ObjectId]) -> ObjectId {
        self.repo.write("content", content);
        let blob = self.repo.git(["hash-object", "-w", "content"]);
        self.repo.git(["read-tree", "--empty"]);
        for (mode, path) in files {
            self.repo.git(["update-index", "--add", "--cacheinfo", mode, &blob, path]);
        }
        let tree = self.repo.git(["write-tree"]);
        let parents = parents.iter().flat_map(|parent| ["-p".into(), parent.to_string()]);
        let commit = ["commit-tree", "-m", "state", &tree].map(String::from).into_iter();
        self.repo.git(commit.chain(parents)).parse().unwrap()
    }

    /// Runs git on the objects of the store.
    fn in_store(&self, args: &[&str]) -> Option<String> {
        let folders = std::fs::read_dir(self.repo.path(".git")).unwrap().map(Result::unwrap);
        let mut stores =
            folders.filter(|it| it.file_name().to_string_lossy().starts_with("dispat-store-"));
        let mut git = self.repo.git_command();
        git.env("GIT_DIR", stores.next().unwrap().path().join("store.git"));
        let output = git.args(args).output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
    }

    async fn send(&self, name: &str, commit: ObjectId) -> BranchName {
        let branch = BranchName::new(format!("dispat-worker-{name}"));
        let outcomes = self.mailbox.swap(&[Move::create(branch.clone(), commit)]).await;
        assert_eq!(outcomes, [WriteOutcome::Landed]);
        branch
    }
}

#[async_trait]
impl Node for Machine {
    fn mailbox(&self) -> &dyn Mailbox {
        &self.mailbox
    }

    async fn capture(&self, content: &str) -> Captured {
        let state = self.commit(&[(FILE, "file")], content, &[]);
        let (roots, limits) = (["content".into()], Limits::default());
        let outputs = self.store.capture(self.repo.root(), &roots, &limits).await.unwrap().tree;
        Captured { state, outputs }
    }

    async fn has(&self, files: ObjectId) -> bool {
        self.store.list(files, &Limits::default()).await.is_ok()
            || self.in_store(&["show", &format!("{files}:file")]).is_some()
    }
}

const FILE: &str = "100644";

on!(path, http; async fn keeps_the_contract(site) {
    let (orchestrator, worker) = (Machine::orchestrator(site), Machine::worker(site, "cache"));
    mailbox::check(&orchestrator, &worker).await.unwrap();
    mailbox::race(&[&orchestrator.mailbox, &worker.mailbox, &worker.mailbox]).await.unwrap();
    site.origin().git(["fsck", "--no-dangling"]);
    assert_eq!(site.checkout.git(["for-each-ref"]), "");
});

on!(path; async fn plain_git_reads_a_message_and_its_outputs(site) {
    let node = Machine::orchestrator(site);
    let (body, signature) = (b"{}"[..].into(), b"ab"[..].into());
    let outputs = Some(node.capture("built").await.outputs);
    let result = Envelope { parent: None, name: "result".into(), body, signature, outputs };
    let branch = node.send("a", node.mailbox.stage(&result).await.unwrap()).await;
    let show = |file: &str| site.origin().git(["show", &format!("{branch}:{file}")]);
    assert_eq!(["dispat/result.json", "dispat/result.sig"].map(show), ["{}", "ab"]);
    let list = show("outputs/parts.json");
    assert_eq!(Some(Digest::of(&list).into()), outputs);
    let [part]: [String; 1] = serde_json::from_str(&list).unwrap();
    let mut git = site.origin().git_command();
    let frame = git.args(["show", &format!("{branch}:outputs/{part}")]).output().unwrap().stdout;
    let listing = r#"[{"path":"content","type":"file","mode":"0644","size":5}]"#;
    assert_eq!(zstd::decode_all(&frame[..]).unwrap(), format!("{listing}\nbuilt").as_bytes());
});

on!(path; async fn outputs_that_are_not_what_their_list_says_do_not_arrive(site) {
    let (forger, reader) = (Machine::orchestrator(site), Machine::worker(site, "cache"));
    let part = Digest::of("the part");
    // Every file holds the list, so the one that is named for the part is something else.
    let (list, named) = (format!(r#"["{part}"]"#), format!("outputs/{part}"));
    let message = [(FILE, "dispat/go.json"), (FILE, "dispat/go.sig"), (FILE, "outputs/parts.json")];
    for (at, extra) in [None, Some(FILE), Some("160000")].into_iter().enumerate() {
        let files: Vec<_> = message.into_iter().chain(extra.map(|mode| (mode, &*named))).collect();
        let commit = forger.commit(&files, &list, &[]);
        let branch = forger.send(&at.to_string(), commit).await;
        assert_eq!(reader.mailbox.fetch(&branch, &[]).await, Ok(Some(commit)));
        let outputs = reader.mailbox.open(commit, 4096).await.unwrap().unwrap().outputs.unwrap();
        assert!(!reader.store.holds(outputs).await, "{extra:?}");
    }
});

on!(path; async fn a_commit_of_any_other_shape_is_unreadable(site) {
    let node = Machine::orchestrator(site);
    let (json, sig) = ((FILE, "dispat/go.json"), (FILE, "dispat/go.sig"));
    let open = async |files: &[_], content: &str, parents: &[_]| {
        node.mailbox.open(node.commit(files, content, parents), 4096).await.unwrap()
    };
    assert_eq!(&*open(&[json, sig], "", &[]).await.unwrap().name, "go");
    for files in [
        &[][..],
        &[json],
        &[(FILE, "dispat")],
        &[json, (FILE, "dispat/ack.sig")],
        &[json, sig, (FILE, "dispat/ack.json")],
        &[json, sig, (FILE, "README")],
        &[json, sig, (FILE, "outputs")],
        &[("120000", "dispat/go.json"), sig],
        &[(FILE, "dispat/G o.json"), (FILE, "dispat/G o.sig")],
    ] {
        assert_eq!(open(files, "x", &[]).await, Err(Malformed::Unreadable), "{files:?}");
    }
    let parents = ["one", "two"].map(|content| node.commit(&[(FILE, "file")], content, &[]));
    assert_eq!(open(&[json, sig], "", &parents).await, Err(Malformed::Unreadable));
    assert_eq!(open(&[json, sig], &"x".repeat(2000), &[]).await, Err(Malformed::Unreadable));
});

on!(http; async fn a_later_state_costs_only_what_has_changed(site) {
    let (orchestrator, worker) = (Machine::orchestrator(site), Machine::worker(site, "cache"));
    // Each fetch stays a pack, in which git counts what it has been sent twice.
    worker.repo.git(["config", "fetch.unpackLimit", "1"]);
    let first = orchestrator.commit(&[(FILE, "a")], "source", &[]);
    let second = orchestrator.commit(&[(FILE, "a"), (FILE, "b")], "source", &[first]);
    worker.mailbox.fetch(&orchestrator.send("first", first).await, &[]).await.unwrap();
    worker.mailbox.fetch(&orchestrator.send("second", second).await, &[first]).await.unwrap();
    let counts = worker.in_store(&["count-objects", "-v"]).unwrap();
    assert!(counts.contains("in-pack: 5\n"), "{counts}");
});

on!(http; async fn a_mailbox_hears_nothing_of_the_projects_history(site) {
    let (orchestrator, worker) = (Machine::orchestrator(site), Machine::worker(site, "cache"));
    site.checkout.commit("private");
    let branch = worker.send("a", worker.capture("built").await.state).await;
    let known = orchestrator.capture("sent").await.state;
    orchestrator.mailbox.fetch(&branch, &[known]).await.unwrap();
    let (name, body, signature) = ("go".into(), [].into(), [].into());
    let message = Envelope { parent: None, name, body, signature, outputs: None };
    let known = orchestrator.mailbox.stage(&message).await.unwrap();
    let branch = worker.send("b", worker.capture("other").await.state).await;
    orchestrator.mailbox.fetch(&branch, &[known]).await.unwrap();
    let head = site.checkout.commit_of("HEAD");
    let requests = site.server().requests();
    assert!(
        requests.iter().all(|request| !String::from_utf8_lossy(request.body()).contains(&head))
    );
});

on!(path; async fn the_projects_branches_are_not_listed(site) {
    site.checkout.commit("first");
    site.checkout.push();
    assert_eq!(Machine::orchestrator(site).mailbox.list("").await, Ok(Vec::new()));
});
