//! `Mailbox` on git, between a checkout and a worker's bare cache.

use dispat_adapters::git::mailbox::GitMailbox;
use dispat_core::base::{BranchName, ObjectId};
use dispat_core::contract::mailbox::{self, Captured, Node};
use dispat_core::ports::{Envelope, Mailbox, Malformed, Move, WriteOutcome};

use super::site::{Site, on};
use crate::support::Repo;

struct Machine {
    store: Repo,
    mailbox: GitMailbox,
}

impl Machine {
    fn new(site: &Site, store: Repo) -> Self {
        let mailbox = GitMailbox::new(store.root(), &site.url().as_str().into(), site.transport);
        Self { store, mailbox }
    }

    fn orchestrator(site: &Site) -> Self {
        Self::new(site, Repo::clone(&site.checkout))
    }

    fn worker(site: &Site, name: &str) -> Self {
        Self::new(site, Repo::server(site.checkout.sandbox(), name))
    }

    /// Stores a commit whose files, given with their modes, all hold `content`.
    fn commit(&self, files: &[(&str, &str)], content: &str, parents: &[ObjectId]) -> Captured {
        self.store.write("content", content);
        let blob = self.store.git(["hash-object", "-w", "content"]);
        self.store.git(["read-tree", "--empty"]);
        for (mode, path) in files {
            self.store.git(["update-index", "--add", "--cacheinfo", mode, &blob, path]);
        }
        let tree = self.store.git(["write-tree"]);
        let parents = parents.iter().flat_map(|parent| ["-p".into(), parent.to_string()]);
        let commit = ["commit-tree", "-m", "state", &tree].map(String::from).into_iter();
        let commit = self.store.git(commit.chain(parents));
        Captured { commit: commit.parse().unwrap(), tree: tree.parse().unwrap() }
    }

    async fn send(&self, name: &str, commit: ObjectId) -> BranchName {
        let branch = BranchName::new(format!("dispat-worker-{name}"));
        let outcomes = self.mailbox.swap(&[Move::create(branch.clone(), commit)]).await;
        assert_eq!(outcomes, [WriteOutcome::Landed]);
        branch
    }
}

impl Node for Machine {
    fn mailbox(&self) -> &dyn Mailbox {
        &self.mailbox
    }

    fn capture(&self, content: &str) -> Captured {
        self.commit(&[(FILE, "file")], content, &[])
    }

    fn has(&self, tree: ObjectId) -> bool {
        let mut show = self.store.git_command();
        show.args(["show", &format!("{tree}:file")]).output().unwrap().status.success()
    }
}

const FILE: &str = "100644";

on!(path, http, libgit2; async fn keeps_the_contract(site) {
    let (orchestrator, worker) = (Machine::orchestrator(site), Machine::worker(site, "cache"));
    mailbox::check(&orchestrator, &worker).await.unwrap();
    mailbox::race(&[&orchestrator.mailbox, &worker.mailbox, &worker.mailbox]).await.unwrap();
    site.origin().git(["fsck", "--no-dangling"]);
    assert_eq!(site.checkout.git(["for-each-ref"]), "");
});

on!(path; async fn plain_git_reads_a_message_and_its_outputs(site) {
    let node = Machine::orchestrator(site);
    let (body, signature) = (b"{}"[..].into(), b"ab"[..].into());
    let outputs = Some(node.capture("built").tree);
    let result = Envelope { parent: None, name: "result".into(), body, signature, outputs };
    let branch = node.send("a", node.mailbox.stage(&result).await.unwrap()).await;
    for (file, content) in
        [("dispat/result.json", "{}"), ("dispat/result.sig", "ab"), ("outputs/file", "built")]
    {
        assert_eq!(site.origin().git(["show", &format!("{branch}:{file}")]), content);
    }
});

on!(path; async fn a_commit_of_any_other_shape_is_unreadable(site) {
    let node = Machine::orchestrator(site);
    let (json, sig) = ((FILE, "dispat/go.json"), (FILE, "dispat/go.sig"));
    let open = async |files: &[_], content: &str, parents: &[_]| {
        node.mailbox.open(node.commit(files, content, parents).commit, 4096).await.unwrap()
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
    let parents = ["one", "two"].map(|content| node.capture(content).commit);
    assert_eq!(open(&[json, sig], "", &parents).await, Err(Malformed::Unreadable));
    assert_eq!(open(&[json, sig], &"x".repeat(2000), &[]).await, Err(Malformed::Unreadable));
});

on!(http; async fn a_later_state_costs_only_what_has_changed(site) {
    let (orchestrator, worker) = (Machine::orchestrator(site), Machine::worker(site, "cache"));
    // Each fetch stays a pack, in which git counts what it has been sent twice.
    worker.store.git(["config", "fetch.unpackLimit", "1"]);
    let first = orchestrator.commit(&[(FILE, "a")], "source", &[]).commit;
    let second = orchestrator.commit(&[(FILE, "a"), (FILE, "b")], "source", &[first]).commit;
    worker.mailbox.fetch(&orchestrator.send("first", first).await, &[]).await.unwrap();
    worker.mailbox.fetch(&orchestrator.send("second", second).await, &[first]).await.unwrap();
    let counts = worker.store.git(["count-objects", "-v"]);
    assert!(counts.contains("in-pack: 5\n"), "{counts}");
});

on!(http; async fn a_mailbox_hears_nothing_of_the_projects_history(site) {
    let (orchestrator, worker) = (Machine::orchestrator(site), Machine::worker(site, "cache"));
    site.checkout.commit("private");
    let branch = worker.send("a", worker.capture("built").commit).await;
    orchestrator.mailbox.fetch(&branch, &[]).await.unwrap();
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
