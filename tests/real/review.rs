//! Releases through a pull request, on a Gitea whose `main` takes no push from anybody.

use std::cell::Cell;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::review::{BRANCH, monorepo};
use crate::support::gitea::Gitea;
use crate::support::{Checkout, Dispat, GATE, Outcome, UPLOAD, VERIFY, wait_until};

const API: &str = "repos/acme/shop";

struct Shop {
    repo: Checkout,
    gitea: Gitea,
    url: String,
    count: Cell<usize>,
}

impl Shop {
    fn open() -> Self {
        let repo = Checkout::empty();
        let gitea = Gitea::start(repo.sandbox(), "http");
        let url = gitea.repository("shop");
        repo.git(["remote", "set-url", "origin", &url]);
        let forge = json!({
            "kind": "gitea", "apiUrl": format!("{}/api/v1", gitea.url),
            "owner": "acme", "repo": "shop", "allPackages": true,
        });
        let publish = format!("{UPLOAD}; [ -z \"$HANG\" ] || {{ {GATE}; }}");
        let config = json!({ "forge": forge, "state": { "leaseTtl": "3s" } });
        let monorepo = monorepo().config(config).stage("publish", &publish);
        monorepo.stage("verifyPublish", VERIFY).write_history(&repo);
        repo.push();
        wait_until("Gitea has taken note of the push", || gitea.api(API, None)["empty"] == false);
        gitea.api(&format!("{API}/branch_protections"), Some(&json!({ "rule_name": "main" })));
        Self { repo, gitea, url, count: Cell::new(0) }
    }

    fn fresh_name(&self) -> String {
        format!("topic-{}", self.count.replace(self.count.get() + 1))
    }

    /// Prepares a command in a fresh clone, as a pipeline does.
    fn pipeline(&self, line: &str) -> Dispat {
        let name = format!("../{}", self.fresh_name());
        self.repo.git(["clone", "--quiet", &self.url, &name]);
        self.repo.command(line.split(' ')).in_dir(&name).env("GITEA_TOKEN", &self.gitea.token)
    }

    fn run(&self, line: &str) -> Outcome {
        let outcome = self.pipeline(line).run();
        outcome.never_says(&self.gitea.token);
        outcome
    }

    /// Gets a change of `package` into `main`, through a pull request of its own.
    fn land(&self, package: &str, message: &str) {
        let branch = self.fresh_name();
        self.repo.git(["fetch", "--quiet"]);
        self.repo.git(["switch", "--create", &branch, "origin/main"]);
        self.repo.change(package, message);
        self.repo.git(["push", "--quiet", "origin", &branch]);
        let request = json!({ "head": branch, "base": "main", "title": message });
        self.merge(&self.gitea.api(&format!("{API}/pulls"), Some(&request)), "squash");
    }

    /// The one request that is open, which has to be the proposal.
    #[track_caller]
    fn proposal(&self) -> Value {
        let open = self.gitea.api(&format!("{API}/pulls?state=open"), None);
        assert!(open.as_array().unwrap().len() == 1 && open[0]["head"]["ref"] == BRANCH, "{open}");
        open[0].clone()
    }

    /// Gitea refuses a merge until it has looked at the newest commits of both branches.
    fn merge(&self, request: &Value, style: &str) -> String {
        let path = format!("{API}/pulls/{}", request["number"]);
        let url = format!("{}/api/v1/{path}/merge", self.gitea.url);
        wait_until("Gitea merges the request", || {
            let mut curl = self.repo.sandbox().command("curl");
            curl.args(["--silent", "--fail", &url, "--json", &json!({ "Do": style }).to_string()]);
            curl.args(["--header", &format!("Authorization: token {}", self.gitea.token)]);
            curl.output().unwrap().status.success()
        });
        self.commit_of("refs/heads/main")
    }

    fn commit_of(&self, name: &str) -> String {
        let listed = self.repo.git(["ls-remote", "origin", name, &format!("{name}^{{}}")]);
        listed.lines().last().unwrap_or_default().split('\t').next().unwrap().to_owned()
    }
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_proposal_is_updated_merged_in_each_way_and_released_once() {
    let shop = Shop::open();
    for (style, tag) in [("merge", "cli@1.1.0"), ("squash", "cli@1.2.0"), ("rebase", "cli@1.3.0")] {
        shop.land("cli", "fix(cli): flags");
        shop.run("propose").succeeds().says("proposal opened");
        let number = shop.proposal()["number"].clone();
        shop.land("cli", "feat(cli): colours");
        shop.run("release").succeeds();
        shop.run("propose").succeeds().says("proposal updated");
        let proposal = shop.proposal();
        assert_eq!(
            (&proposal["number"], &proposal["title"]),
            (&number, &format!("chore(release): {tag}").into())
        );

        let merge = shop.merge(&proposal, style);
        shop.run("release").succeeds().never_says("W356");
        shop.run("release").succeeds();
        shop.run("propose").succeeds().says("nothing to propose");
        assert_eq!(
            [shop.commit_of(&format!("refs/tags/{tag}")), shop.commit_of("refs/heads/main")],
            [&*merge; 2]
        );
        let release = shop.gitea.api(&format!("{API}/releases/tags/{tag}"), None);
        assert!(
            release["body"].as_str().unwrap().contains("colours") && release["draft"] == false,
            "{release}"
        );
    }
    assert_eq!(shop.repo.journal(), ["cli@1.1.0", "cli@1.2.0", "cli@1.3.0"]);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_commit_slips_in_and_the_next_release_is_killed_before_its_tag() {
    let shop = Shop::open();
    shop.land("cli", "fix(cli): flags");
    shop.run("propose").succeeds();
    shop.land("cli", "feat(cli): slipped");
    shop.merge(&shop.proposal(), "merge");
    shop.run("release").succeeds().says("W356");
    assert_eq!(shop.repo.journal(), [""; 0]);

    shop.run("propose").succeeds().says("proposal opened");
    let merge = shop.merge(&shop.proposal(), "squash");
    let mut killed = shop.pipeline("release").env("HANG", "1").spawn();
    shop.repo.wait_at_gate();
    killed.signal(Signal::KILL);
    drop(killed.wait());
    shop.land("cli", "fix(cli): later");
    shop.run("release").exits(1).says("E336");
    wait_until("the dead run's lease has lapsed", || shop.run("recover --yes").status.success());
    shop.run("release").succeeds().says("W352");
    assert_eq!(
        (shop.repo.journal(), shop.commit_of("refs/tags/cli@1.1.0")),
        (vec!["cli@1.1.0".to_owned()], merge)
    );
    shop.gitea.api(&format!("{API}/releases/tags/cli@1.1.0"), None);
    shop.run("propose --log-format json").succeeds().says("cli@1.1.1");
}
