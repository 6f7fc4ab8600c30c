//! A control repository over some monorepos.
//!
//! The first package of each source uses that of the one before, and most other packages use the
//! first. So nearly every release needs its boundaries, and every release commit has its checkpoint.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::path::Path;

use serde_json::json;

use crate::Result;
use crate::fixture::{Fixture, succeed};

pub(crate) fn control(sources: &[Fixture]) -> Result<Fixture> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("planning/fleet");
    let control = Fixture { folder, due: sources.iter().map(|source| source.due).sum() };
    let checkout = control.folder.join("checkout");
    if checkout.exists() {
        fs::remove_dir_all(&checkout)?;
    }
    fs::create_dir_all(&checkout)?;
    control.git("init --quiet --initial-branch=main")?;
    let (mut modules, mut commits, mut firsts) = (String::new(), String::new(), Vec::new());
    for (at, source) in sources.iter().enumerate() {
        let origin = source.folder.join("origin.git");
        succeed(control.command("git", "clone --quiet").arg(origin).arg(format!("s{at}")))?;
        writeln!(modules, "[submodule \"s{at}\"]\n\tpath = s{at}")?;
        let listing = "for-each-ref --sort=creatordate --format=%(*objectname)%(objectname),%(refname:short) refs/tags";
        let listing = String::from_utf8(source.command("git", listing).output()?.stdout)?;
        let tags: Vec<_> = listing.lines().filter_map(|line| line.split_once(',')).collect();
        let names = tags.iter().filter_map(|(_, tag)| tag.split('@').next());
        firsts.push(
            names.map(String::from).find(|name| name.ends_with("-0")).ok_or("no first package")?,
        );
        let mut releases = BTreeMap::<_, Vec<_>>::new();
        for (ids, tag) in &tags {
            releases.entry(&ids[..40]).or_default().push(*tag);
        }
        let head = String::from_utf8(source.command("git", "rev-parse HEAD").output()?.stdout)?;
        releases.entry(head.trim()).or_default();
        let mut releases = Vec::from_iter(releases);
        releases.sort_by_key(|(commit, _)| *commit == head.trim());
        for (commit, tags) in releases {
            let message = format!("chore(release): pin {}", tags.join(", "));
            let header = "commit refs/heads/main\ncommitter B <b@example.invalid> 0 +0000";
            writeln!(
                commits,
                "{header}\ndata {}\n{message}\nM 160000 {commit} s{at}",
                message.len()
            )?;
        }
    }
    let configs: Vec<_> = (0..sources.len()).map(|at| format!("s{at}/dispat.yaml")).collect();
    let edges: BTreeMap<_, _> = firsts.windows(2).map(|pair| (&pair[1], [&pair[0]])).collect();
    fs::write(
        checkout.join("dispat.json"),
        json!({ "configs": configs, "dependencies": edges }).to_string(),
    )?;
    fs::write(checkout.join(".gitmodules"), modules)?;
    let stream = control.folder.join("commits");
    fs::write(&stream, commits)?;
    succeed(control.command("git", "fast-import --quiet").stdin(File::open(stream)?))?;
    Ok(control)
}
