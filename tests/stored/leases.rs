//! Named locks, on a remote and in a folder.

use serde_json::json;

use super::{Fixture, Leases, assert_shows, report};
use crate::support::{Checkout, Monorepo, Outcome};

/// Its dot and its capital give it a name with a hash.
const KEY: &str = "deploy-Shop.eu";

/// For each kind of store, a checkout that has the fixture in its `state.store`.
pub(super) fn stores(leases: Leases) -> [(Checkout, Fixture); 2] {
    ["locks-on-remote", "locks-in-folder"].map(|name| {
        let store = if name == "locks-on-remote" { "remote" } else { "../store" };
        let repo = Monorepo::new().package("ui").config(json!({ "state": { "store": store } }));
        let (repo, fixture) = (repo.build(), Fixture::load(name, leases));
        match store {
            "remote" => fixture.plant_on(repo.origin()),
            _ => fixture.plant_in_folder(&repo, "store"),
        }
        (repo, fixture)
    })
}

fn print_fence(repo: &Checkout, key: &str) -> Outcome {
    repo.dispat(["lock", "run", key, "--", "printenv", "DISPAT_LOCK_FENCE"])
}

#[test]
fn a_held_lock_is_shown_and_keeps_others_out_until_it_is_broken() {
    for (repo, fixture) in stores(Leases::Live) {
        let tenure = &fixture.documents("refs/dispat/locks/deploy")[0]["tenure"];
        let lock = json!({
            "key": KEY, "held": true, "fence": 1,
            "holder": tenure["holder"], "expiresAt": tenure["expiresAt"],
        });
        assert_shows(&report(&repo, "lock list")["locks"], &json!([lock]));
        assert_eq!(report(&repo, &format!("lock status {KEY}"))["alive"], true);
        print_fence(&repo, KEY).exits(1).says("E350").says("release-bot");

        let run = tenure["holder"]["runId"].as_str().unwrap();
        repo.dispat(["lock", "break", KEY, "--id", run]).succeeds();
        assert_eq!(print_fence(&repo, KEY).succeeds().stdout, "2\n");
    }
}

#[test]
fn the_fence_of_a_returned_or_lapsed_lock_counts_on() {
    for (repo, _) in stores(Leases::Lapsed) {
        let returned = json!({ "held": false, "fence": 2, "holder": null });
        assert_shows(&report(&repo, "lock status db"), &returned);
        assert_eq!(print_fence(&repo, "db").succeeds().stdout, "3\n");
        assert_eq!(print_fence(&repo, KEY).succeeds().stdout, "2\n");
    }
}
