//! The release lock and the ledger.

use serde_json::{Value, json};

use super::{Fixture, Leases, assert_shows, report};
use crate::fleet::Fleet;
use crate::support::forge::{StandIn, TOKEN};
use crate::support::{Checkout, Monorepo, UPLOAD};

const RUN: &str = "578d99250c225c03d67fa221052de9c0";
const POOL_RUN: &str = "69d0bddc29f98fc9a896f88ede62cc1b";

fn killed_release(monorepo: Monorepo, leases: Leases) -> (Checkout, Fixture) {
    let monorepo = monorepo.packages(["api", "cli", "ui"]).stage("publish", UPLOAD).pushing();
    let repo = monorepo.commit("feat(*): start").build();
    let fixture = Fixture::load("killed-release", leases)
        .replace("0318d98820596a08a9c9dec87a799474d35ed47c", &repo.commit_of("HEAD"));
    fixture.plant_on(repo.origin());
    (repo, fixture)
}

fn ledger(repo: &Checkout) -> Value {
    serde_json::from_str(&repo.origin().git(["show", "refs/dispat/ledger:document"])).unwrap()
}

#[test]
fn a_lock_names_its_holder_and_keeps_others_out() {
    let (repo, _) = killed_release(Monorepo::new(), Leases::Live);
    let holder = json!({
        "attempt": format!("dispat-release-lock-attempt-{RUN}"),
        "object": repo.origin().lock(),
        "host": "runner-1",
        "pid": 2256,
        "since": "2027-01-01T00:19:39.299454Z",
        "lease": RUN,
        "run": null,
        "actor": "release-bot",
        "url": "https://ci.example.invalid/acme/shop/actions/runs/7",
        "ledger": "refs/dispat/ledger",
        "alive": true,
        "leaseExpiresAt": "3027-01-01T00:20:39.433Z",
    });
    assert_shows(&report(&repo, "lock status"), &json!({ "held": true, "holder": holder }));
    repo.dispat(["release"]).exits(1).says("E336").says("runner-1");
    repo.dispat(["recover", "--yes", "--published", "cli", "--published", "ui"]).exits(1).says(RUN);
    assert_eq!(
        (repo.origin().lock(), repo.journal()),
        (holder["object"].as_str().map(Into::into), vec![])
    );
}

#[test]
fn each_state_of_a_ledger_is_settled() {
    let forge = StandIn::github();
    let github =
        json!({ "github": { "apiUrl": forge.api_url(), "owner": "acme", "repo": "shop" } });
    let (repo, fixture) = killed_release(Monorepo::new().config(github), Leases::Lapsed);
    let built = repo.commit_of("HEAD");
    repo.commit("docs: later");
    repo.push();

    let (found, stored) = (report(&repo, "recover"), &fixture.documents("refs/dispat/ledger")[0]);
    assert_shows(&found["repositories"][0]["entries"], &stored["entries"]);
    assert_shows(&found["runs"], &json!([{ "id": RUN, "alive": false }]));
    repo.dispat(["recover", "--yes", "--published", "ui"]).exits(1).says("cli 0.1.0");
    repo.dispat(["recover", "--yes", "--published", "ui", "--not-published", "cli"]).succeeds();
    assert_eq!(repo.origin().lock(), None);
    assert!(ledger(&repo)["sequence"].as_u64() > stored["sequence"].as_u64());

    repo.command(["release"]).env("GITHUB_TOKEN", TOKEN).run().succeeds();
    assert_eq!(repo.journal(), ["cli@0.1.0"]);
    assert_eq!(repo.origin().tags(), ["api@0.1.0", "cli@0.1.0", "ui@0.1.0"]);
    for tag in ["api@0.1.0", "ui@0.1.0"] {
        assert_eq!(repo.origin().commit_of(tag), built);
    }
    let made: Vec<_> = forge.state().releases.iter().map(|it| it.tag.clone()).collect();
    assert_eq!(made, ["api@0.1.0"]);
    assert_eq!(ledger(&repo)["entries"], json!([]));
}

#[test]
fn the_lock_of_a_distributed_run_stays_until_its_publication_is_settled() {
    let monorepo = Monorepo::new().package("ui").stage("publish", UPLOAD).pushing();
    let repo = monorepo.commit("feat(ui): start").build();
    let fixture = Fixture::load("killed-pool", Leases::Lapsed)
        .replace("55557284dfdb457e2cb27b3ad82e3c7e1ac9bf15", &repo.commit_of("HEAD"));
    fixture.plant_on(repo.origin());

    assert_shows(
        &report(&repo, "lock status")["holder"],
        &json!({ "run": POOL_RUN, "alive": false }),
    );
    let attempt = format!("dispat-release-lock-attempt-{POOL_RUN}");
    repo.dispat(["lock", "break", "--id", &attempt]).exits(1).says("distributed run");
    let entries = &fixture.documents("refs/dispat/ledger")[0]["entries"];
    assert_shows(&report(&repo, "recover")["repositories"][0]["entries"], entries);
    repo.dispat(["recover", "--yes", "--not-published", "ui"]).succeeds();
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["ui@0.1.0"]);
}

#[test]
fn a_publication_of_a_fleet_is_recorded_with_what_it_included() {
    let fleet = Fleet::with(json!({ "state": null }), json!({}));
    let [control, sdk, web] = [&*fleet, &fleet.sdk, &fleet.web].map(|it| it.commit_of("HEAD"));
    fleet.dispat(["release", "--package", "core"]).succeeds();
    let fixture = Fixture::load("fleet-source", Leases::Lapsed)
        .replace("16b900c4229502e269590c5e336b539371b49457", &control)
        .replace("1d2f261b2316f1fbcbcb0a27aceec67fc42ccd1d", &sdk)
        .replace("4a29d34a255eae43b3dbfd8b7ac3cc6fce7e6d6e", &web);
    fixture.plant_on(fleet.web.origin());

    fleet.dispat(["release"]).succeeds();
    assert_eq!(fleet.journal(), ["core@0.1.0"]);
    assert_eq!(fleet.web.origin().commit_of("shop@0.1.0"), web);
    let messages = [&*fleet, &fleet.web].map(|it| it.origin().git(["log", "--format=%B", "main"]));
    for (name, commit) in [("control", control), ("sdk", sdk)] {
        let line = format!("shop@0.1.0 of shop includes {name} at {commit}");
        assert!(messages.concat().contains(&line), "{messages:?}");
    }
}
