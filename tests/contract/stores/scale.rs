//! Memory grows with neither a file nor a set.

use std::fs::{self, File};
use std::io::Write;
use std::time::Instant;

use dispat_adapters::git::mailbox::GitMailbox;
use dispat_core::ports::{Envelope, Install, Mailbox, Outputs};

use super::{Pool, isolated, project, set_of};

/// The most memory that this process has had, in MiB.
fn peak_mib() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim().trim_end_matches(" kB").parse::<usize>().unwrap() >> 10
}

/// Carries `bytes` that do not compress, in so many `files`, from a worker to an orchestrator.
async fn carry(files: usize, bytes: usize) {
    let (repo, mut block) = (project(&[]), vec![0; (bytes / files).min(1 << 20)]);
    let mut rng = fastrand::Rng::with_seed(1);
    let (from, pool) = (repo.path("../built"), Pool::beside(&repo));
    fs::create_dir_all(from.join("dist")).unwrap();
    for at in 0..files {
        let mut file = File::create(from.join(format!("dist/{at}"))).unwrap();
        for _ in 0..bytes / files / block.len() {
            rng.fill(&mut block);
            file.write_all(&block).unwrap();
        }
    }
    let (worker, before, start) = (pool.worker.store(), peak_mib(), Instant::now());
    let set = set_of(worker, &from, &["dist"]).await.unwrap();
    let captured = start.elapsed();
    let (name, outputs) = ("result".into(), Some(set.manifest().output_tree));
    let result = Envelope { parent: None, name, body: [].into(), signature: [].into(), outputs };
    let commit = GitMailbox::over(worker, &pool.endpoint).stage(&result).await.unwrap();
    pool.send(commit, worker, &pool.store).await;
    let arrived = start.elapsed();
    pool.store.install(repo.root(), &set, Install::Replace).await.unwrap();
    let (installed, peak) = (start.elapsed(), peak_mib());
    assert_eq!(fs::read_dir(repo.path("dist")).unwrap().count(), files);
    assert!(
        peak < before + 32,
        "{before} MiB grew to {peak}; {captured:?} {arrived:?} {installed:?}"
    );
}

#[test]
fn one_large_file_streams() {
    isolated(carry(1, 64 << 20));
}

#[test]
fn many_files_stream() {
    isolated(carry(1000, 64 << 20));
}
