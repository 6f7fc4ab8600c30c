//! Whatever the graph, the ranges, the commits and the failures: what is published can be installed,
//! and the branch resolves to its own packages. The `semver` crate judges the ranges.

use std::collections::BTreeSet;
use std::fs;

use fastrand::Rng;
use semver::{Version, VersionReq};
use serde_json::{Value, json};

use super::{at_publication, fail, on_branch, published, release, workspace};
use crate::support::Checkout;

const NAMES: [&str; 4] = ["a", "b", "c", "d"];
const KINDS: [&str; 3] = ["dependencies", "peerDependencies", "devDependencies"];
const PLAIN: [&str; 6] = ["^1.0.0", "~1.0.0", "1.0.0", ">=1.0.0 <2.0.0", "1.x", "^0.9.0 || ^1.0.0"];
const PROTOCOLS: [&str; 5] =
    ["workspace:*", "workspace:^", "workspace:~", "workspace:^1.0.0", "workspace:1.0.0"];
const COMMITS: [&str; 7] =
    ["fix(#)", "feat(#)", "feat(#)!", "feat(#)^", "feat(#)^^!", "feat(#)%beta", "feat(#)%stable"];

/// How often each check was reached.
#[derive(Debug, Default)]
struct Reached {
    published_ranges: usize,
    moved_ranges: usize,
    partial_releases: usize,
}

fn admits(range: &str, version: &Version) -> bool {
    range.split(" || ").any(|part| {
        let exact = if Version::parse(part).is_ok() { "=" } else { "" };
        VersionReq::parse(&format!("{exact}{}", part.replace(' ', ","))).unwrap().matches(version)
    })
}

fn version_of(manifest: &Value) -> Version {
    manifest["version"].as_str().unwrap().parse().unwrap()
}

/// `range` as pnpm publishes it beside a sibling at `version`.
fn filled_in(range: &str, version: &Version) -> String {
    match range.strip_prefix("workspace:") {
        Some("*") => version.to_string(),
        Some(sign @ ("^" | "~")) => format!("{sign}{version}"),
        rest => rest.unwrap_or(range).to_owned(),
    }
}

fn ranges<'a>(manifest: &'a Value, kinds: &'a [&str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    let entries = kinds.iter().filter_map(|kind| manifest[kind].as_object()).flatten();
    entries.map(|(name, range)| (name.as_str(), range.as_str().unwrap()))
}

fn random_workspace(random: &mut Rng) -> Checkout {
    let (tool, forms) = if random.bool() { ("npm", &PLAIN[..]) } else { ("pnpm", &PROTOCOLS[..]) };
    let mut manifests = NAMES.map(|name| (name, json!({})));
    for (at, (_, manifest)) in manifests.iter_mut().enumerate() {
        for provider in &NAMES[..at] {
            if random.u8(..3) > 0 {
                manifest[random.choice(KINDS).unwrap()][provider] =
                    json!(random.choice(forms).unwrap());
            }
        }
    }
    if random.bool() {
        manifests[3].1["private"] = true.into();
    }
    workspace(tool, &manifests).build()
}

fn check(repo: &Checkout, reached: &mut Reached, case: &str) {
    let releases = published(repo);
    let versions_of = |name: &str| -> BTreeSet<Version> {
        let own =
            releases.iter().filter_map(|it| it.strip_prefix(name)?.strip_prefix('@')?.parse().ok());
        own.chain([Version::new(1, 0, 0)]).collect()
    };
    for release in &releases {
        let manifest = at_publication(repo, release, &release[..1]);
        for (provider, range) in ranges(&manifest, &KINDS[..2]) {
            let range = filled_in(range, &version_of(&at_publication(repo, release, provider)));
            let is_stable = version_of(&manifest).pre.is_empty();
            let will_do = |it: &Version| admits(&range, it) && (it.pre.is_empty() || !is_stable);
            assert!(
                versions_of(provider).iter().any(will_do),
                "{release} needs {provider} {range}: {case}"
            );
            reached.published_ranges += 1;
        }
    }
    let branch = on_branch(repo);
    for manifest in &branch {
        let name = manifest["name"].as_str().unwrap();
        assert_eq!(Some(&version_of(manifest)), versions_of(name).last(), "{name}: {case}");
        for (provider, range) in ranges(manifest, &KINDS) {
            let version = version_of(branch.iter().find(|it| it["name"] == provider).unwrap());
            // Beside a prerelease, a plain range of a public package may stay on the last stable release.
            let stable = versions_of(provider).into_iter().rfind(|it| it.pre.is_empty()).unwrap();
            let may_stay = !range.starts_with("workspace:") && manifest["private"].is_null();
            let filled = filled_in(range, &version);
            assert!(
                admits(&filled, &version) || may_stay && admits(&filled, &stable),
                "{name} has {provider} {range}: {case}"
            );
            reached.moved_ranges +=
                usize::from(!PLAIN.contains(&range) && !PROTOCOLS.contains(&range));
        }
    }
}

fn run(seeds: std::ops::Range<u64>) {
    let mut reached = Reached::default();
    for seed in seeds {
        let random = &mut Rng::with_seed(seed);
        let repo = random_workspace(random);
        let mut case = format!("seed {seed}\n");
        for _ in 0..3 {
            for _ in 0..2 {
                let header = random
                    .choice(COMMITS)
                    .unwrap()
                    .replace('#', random.choice(&NAMES[..3]).unwrap());
                repo.commit(&format!("{header}: change"));
            }
            let failing = format!(
                "{}-{}",
                random.choice(["publish", "pack", "none"]).unwrap(),
                random.choice(NAMES).unwrap()
            );
            fail(&repo, &failing);
            let before = published_before(&repo);
            let run = release(&repo);
            case += &run.stdout;
            fs::remove_file(repo.shared(&format!("fail-{failing}"))).unwrap();
            assert_eq!(repo.git(["status", "--porcelain"]), "", "{case}");
            reached.partial_releases +=
                usize::from(!run.status.success() && published(&repo).len() > before);
            check(&repo, &mut reached, &case);
        }
    }
    assert!(
        reached.published_ranges > 0 && reached.moved_ranges > 0 && reached.partial_releases > 0,
        "{reached:?}"
    );
}

fn published_before(repo: &Checkout) -> usize {
    fs::read_dir(repo.shared("registry")).map_or(0, Iterator::count)
}

#[test]
fn published_ranges_can_be_met_and_the_branch_resolves() {
    run(0..3);
}

#[test]
#[ignore = "slow: two hundred releases"]
fn so_it_is_in_many_more_workspaces() {
    run(3..70);
}
