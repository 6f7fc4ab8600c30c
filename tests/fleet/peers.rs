//! Linked peers: `sdk` and `web` each link to `hub`, and `shop` in `web` uses `core` in `sdk`.

use serde_json::{Value, json};

use super::publishing;
use crate::support::{Checkout, GATE, Monorepo};

/// Gives `web`, `hub` and `sdk`, each after its `patch`.
fn peers(patch: impl Fn(&str) -> Value) -> [Checkout; 3] {
    let home = Checkout::empty();
    let members = [("web", "shop"), ("hub", "docs"), ("sdk", "core")];
    let peers = members.map(|(name, package)| {
        let others = members.iter().filter(|(other, _)| *other != name);
        let others: Vec<_> = others.map(|(other, _)| json!({ "name": other })).collect();
        let peer = publishing(Monorepo::new()).package(package).change(package, "feat: start");
        let edges = json!({ "shop": [{ "provider": "core", "external": true }] });
        let keys = json!({ "repository": name, "repositories": others, "dependencies": (name == "web").then_some(edges) });
        peer.config(keys).config(patch(name)).build_in(home.sibling(name))
    });
    for (from, to) in [(2, 1), (1, 2), (1, 0), (0, 1)] {
        let (name, url) = (members[to].0, peers[to].origin().root().to_str().unwrap());
        peers[from].git(["submodule", "add", "--name", name, url, &format!(".links/{name}")]);
        peers[from].commit("chore(release): link");
        peers[from].push();
    }
    peers
}

/// Clones `entry`, and checks out the newest commit of each peer on the way from it.
fn enter(entry: &Checkout, name: &str, way: [(&str, &Checkout); 2]) -> Checkout {
    let clone = entry.clone_as(name);
    way.into_iter().fold(clone.clone(), |at, (name, peer)| {
        let link = format!(".links/{name}");
        at.git(["submodule", "update", "--init", "--remote", "--", &link]);
        at.submodule(&link, peer)
    });
    clone
}

#[test]
fn any_peer_can_be_the_entry_and_boundaries_are_read_along_the_links() {
    let [web, hub, sdk] = &peers(|_| json!({}));
    let from_web = |name| enter(web, name, [("hub", hub), ("sdk", sdk)]);
    let from_sdk = |name| enter(sdk, name, [("hub", hub), ("web", web)]);
    from_web("first").dispat(["release"]).succeeds().never_says("W33");
    let second = from_sdk("second");
    second.dispat(["release", "--require-release"]).exits(3);

    second.change("core", "feat(core)^: filter");
    second.push();
    second.dispat(["release"]).succeeds();
    assert_eq!(web.journal()[3..], ["core@0.2.0", "shop@0.1.1"]);
    let hub_then = web.origin().git(["rev-parse", "shop@0.1.1:.links/hub"]);
    let sdk_then = hub.origin().git(["rev-parse", &format!("{hub_then}:.links/sdk")]);
    assert_eq!(sdk_then, sdk.origin().commit_of("core@0.2.0"));
    from_web("third").dispat(["release", "--require-release"]).exits(3);

    let alone = web.clone_as("alone").command(["status", "--polyrepo=false"]).json().run();
    assert_eq!(alone.succeeds().codes(), ["W330"]);
}

#[test]
fn a_peer_on_the_way_has_to_commit_and_a_bypass_is_one_peers_own() {
    let [web, hub, sdk] = &peers(|name| match name {
        "hub" => json!({ "commit": { "enabled": false }, "unsafeDisableLock": true }),
        _ => json!({}),
    });
    let run = enter(web, "ci", [("hub", hub), ("sdk", sdk)]).command(["release"]).json().run();
    assert_eq!(run.exits(1).says("hub has to commit a pin").codes(), ["W331", "E333"]);
    assert_eq!(run.events_with("code", "W331")[0]["repositories"], json!(["hub"]));
    assert!(!web.journal().contains(&"shop@0.1.0".to_owned()));
}

#[test]
fn recovery_finds_the_lease_of_a_run_that_started_in_another_peer() {
    let [web, hub, sdk] = &peers(|_| json!({ "scripts": { "publish": GATE } }));
    let running = enter(web, "first", [("hub", hub), ("sdk", sdk)]);
    let run = running.command(["release"]).spawn();
    running.wait_at_gate();
    let other = enter(sdk, "second", [("hub", hub), ("web", web)]);
    other.dispat(["recover", "--yes"]).exits(1).says("alive");
    running.open_gate();
    run.wait().succeeds();
}
