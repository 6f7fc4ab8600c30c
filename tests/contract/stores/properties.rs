//! Random manifests, honest and not, installed among random files and links.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use dispat_adapters::ObjectStore;
use dispat_core::base::Digest;
use dispat_core::contract::transfers::origin;
use dispat_core::model::outputs::{EntryKind, OutputIndex, Verified};
use dispat_core::model::workspace::Limits;
use dispat_core::ports::{Install, Outputs};
use fastrand::Rng;

use super::{contents, isolated, project};

const CASES: u64 = 300;
const NAMES: [&str; 3] = ["a", "b", "c"];
const ROOTS: [&[&str]; 4] = [&["a"], &["a", "b"], &["a/b", "c"], &["b/a", "b/c"]];
const TARGETS: [&str; 7] = [".", "a", "b/c", "..", "../a", "../../outside", "../outside"];
const LIES: [&str; 7] = ["../outside/a", "a/../../outside", "c/a", "a/.git/a", "a//b", "a/a/a", ""];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Makes some files and links below `dir`. Those whose place is taken are left out.
fn scatter(rng: &mut Rng, dir: &Path, targets: &[&str]) {
    fs::create_dir_all(dir).unwrap();
    for _ in 0..rng.usize(..8) {
        let mut path = dir.join(pick(rng, &NAMES));
        for _ in 0..rng.usize(..4) {
            if !path.is_symlink() && (path.is_dir() || fs::create_dir(&path).is_ok()) {
                path.push(pick(rng, &NAMES));
            }
        }
        match (path.symlink_metadata(), rng.u8(..4)) {
            (Ok(_), _) => {}
            (_, 0) => symlink(pick(rng, targets), path).unwrap(),
            _ => fs::write(path, rng.u64(..).to_string()).unwrap(),
        }
    }
}

/// Changes one thing that `manifest` says, and signs the lie.
fn falsify(rng: &mut Rng, mut manifest: OutputIndex) -> OutputIndex {
    let at = rng.usize(..manifest.entries.len().max(1));
    match (manifest.entries.get_mut(at), rng.u8(..5)) {
        (Some(file), 0) => file.path = pick(rng, &LIES).into(),
        (Some(file), 1) => file.sha256 = Digest::of("a lie"),
        (Some(file), 2) => {
            file.target = pick(rng, &TARGETS).into();
            file.sha256 = Digest::of(&file.target);
            file.size = file.target.len() as u64;
        }
        (Some(file), 3) => file.kind = EntryKind::File,
        _ => manifest.origin.roots.push(pick(rng, &LIES).into()),
    }
    OutputIndex::new(manifest.origin, manifest.output_tree, manifest.entries)
}

#[test]
fn an_installation_stays_inside_its_roots_and_a_failed_one_changes_nothing() {
    isolated(async {
        let (repo, limits) = (project(&[]), Limits::default());
        let store = ObjectStore::temporary(repo.root()).unwrap();
        let (mut installed, mut failed) = (0, 0);
        for seed in 0..CASES {
            let (rng, site) = (&mut Rng::with_seed(seed), repo.path(&seed.to_string()));
            scatter(rng, &site.join("from"), &TARGETS[..5]);
            scatter(rng, &site.join("outside"), &["."]);
            scatter(rng, &site.join("to"), &[site.join("outside").to_str().unwrap(), "."]);
            let origin = origin(ROOTS[rng.usize(..ROOTS.len())]);
            let Ok(captured) = store.capture(&site.join("from"), &origin.roots, &limits).await
            else {
                continue;
            };
            let mut manifest = OutputIndex::new(origin, captured.tree, captured.entries);
            if rng.bool() {
                manifest = falsify(rng, manifest);
            }
            // The tree is taken to agree, so that the installation is the only guard that is left.
            let listed = manifest.entries.iter().map(|file| dispat_core::model::outputs::Listed {
                path: file.path.clone(),
                kind: file.kind,
                mode: file.mode,
                size: file.size,
            });
            let listed: Vec<_> = listed.collect();
            let Ok(set) = Verified::new(manifest, captured.tree, &listed, &limits) else {
                continue;
            };

            let (mut before, how) =
                (contents(&site), [Install::Replace, Install::Merge][rng.usize(..2)]);
            let outcome = store.install(&site.join("to"), &set, how).await;
            let mut after = contents(&site);
            if outcome.is_ok() {
                installed += 1;
                for file in &set.manifest().entries {
                    let (_, content) = &after[&format!("to/{}", file.path)];
                    assert_eq!(Digest::of(content), file.sha256, "seed {seed}");
                }
                for root in &set.manifest().origin.roots {
                    let root = Path::new("to").join(root);
                    let is_new_parent =
                        |path: &str| root.starts_with(path) && !before.contains_key(path);
                    after.retain(|path, _| {
                        !Path::new(path).starts_with(&root) && !is_new_parent(path)
                    });
                    before.retain(|path, _| !Path::new(path).starts_with(&root));
                }
            } else {
                failed += 1;
            }
            assert!(after == before, "seed {seed}: {outcome:?}");
        }
        assert!(installed > 50 && failed > 20, "{installed} were installed, and {failed} failed");
    });
}
