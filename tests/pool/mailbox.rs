//! The mailbox of a test, as somebody who can write to it sees it.
//!
//! It is a git repository, or with `TEST_MAILBOX=s3` a bucket. `real::s3` runs all tests of the pool that way.

use std::collections::BTreeSet;
use std::{env, fs};

use dispat::bucket::BucketMailbox;
use dispat::contract::mailbox::Node;
use dispat::parcels::memory::MemoryNode;
use dispat::ports::{Envelope, Move, WriteOutcome};

use crate::support::s3_proxy::Fate;
use crate::support::{Dispat, Repo, S3, Sandbox, block_on};

pub(crate) const KIND_VARIABLE: &str = "TEST_MAILBOX";

pub(super) enum Mailbox {
    Git(Repo),
    S3(S3, Sandbox),
}

impl Mailbox {
    /// A new one of the kind that this run of the tests is for.
    pub(super) fn new(sandbox: &Sandbox) -> Self {
        match env::var(KIND_VARIABLE).as_deref() {
            Ok("s3") => Self::in_bucket(sandbox),
            _ => Self::on_git(sandbox),
        }
    }

    pub(super) fn on_git(sandbox: &Sandbox) -> Self {
        Self::Git(Repo::server(sandbox, "mailbox.git"))
    }

    pub(super) fn in_bucket(sandbox: &Sandbox) -> Self {
        Self::S3(S3::start(sandbox), sandbox.clone())
    }

    pub(super) fn repo(&self) -> &Repo {
        let Self::Git(repo) = self else { panic!("this test needs `Farm::on_git`") };
        repo
    }

    pub(super) fn s3(&self) -> &S3 {
        let Self::S3(s3, _) = self else { panic!("this test needs `Farm::in_bucket`") };
        s3
    }

    pub(super) fn endpoint(&self) -> String {
        match self {
            Self::Git(repo) => repo.root().display().to_string(),
            Self::S3(..) => S3::URL.into(),
        }
    }

    pub(super) fn reach(&self, dispat: Dispat) -> Dispat {
        match self {
            Self::Git(_) => dispat,
            Self::S3(s3, _) => s3.reach(dispat),
        }
    }

    pub(super) fn branches(&self) -> Vec<String> {
        match self {
            Self::Git(repo) => {
                let format = "--format=%(refname:short)";
                let names = repo.git(["for-each-ref", format, "refs/heads/dispat-*"]);
                names.lines().map(String::from).collect()
            }
            Self::S3(s3, _) => {
                s3.keys("branches/").iter().map(|key| key.replace("branches/", "")).collect()
            }
        }
    }

    /// The branch of the only build that is under way.
    pub(super) fn build_branch(&self) -> String {
        self.branches().into_iter().find(|branch| branch.contains("-build-")).unwrap()
    }

    /// The names of the messages on `branch`, the last first.
    pub(super) fn messages(&self, branch: &str) -> Vec<String> {
        let Self::S3(s3, _) = self else {
            return self
                .repo()
                .git(["log", "--format=%s", branch])
                .lines()
                .map(Into::into)
                .collect();
        };
        block_on(async {
            let node = MemoryNode::new(|store| BucketMailbox::new(s3.connect(), store));
            let mut names = Vec::new();
            let mut next = node.mailbox().fetch(&branch.into(), &[]).await.unwrap();
            while let Some(digest) = next {
                let message = node.mailbox().open(digest, usize::MAX).await.unwrap().unwrap();
                names.push(message.name.to_string());
                next = message.parent;
            }
            names
        })
    }

    /// Makes `envelope` the only message on `branch`. Without a signature, it has not even the shape of one.
    pub(super) fn forge(&self, branch: &str, envelope: &Envelope) {
        match self {
            Self::Git(repo) => push(repo, branch, envelope),
            Self::S3(s3, _) if envelope.signature.is_empty() => {
                s3.write(&format!("branches/{branch}"), &*envelope.body);
            }
            Self::S3(s3, _) => block_on(async {
                let node = MemoryNode::new(|store| BucketMailbox::new(s3.connect(), store));
                let mailbox = node.mailbox();
                let new = Some(mailbox.stage(envelope).await.unwrap());
                let expected = mailbox.fetch(&branch.into(), &[]).await.unwrap();
                let outcomes = mailbox.swap(&[Move { branch: branch.into(), expected, new }]).await;
                assert_eq!(outcomes, [WriteOutcome::Landed]);
            }),
        }
    }

    /// Where `branch` is, for [`Self::reset`].
    pub(super) fn tip(&self, branch: &str) -> String {
        match self {
            Self::Git(repo) => repo.git(["rev-parse", branch]),
            Self::S3(s3, _) => String::from_utf8(s3.read(&format!("branches/{branch}"))).unwrap(),
        }
    }

    pub(super) fn reset(&self, branch: &str, tip: &str) {
        match self {
            Self::Git(repo) => drop(repo.git(["branch", "--force", branch, tip])),
            Self::S3(s3, _) => s3.write(&format!("branches/{branch}"), tip),
        }
    }

    pub(super) fn delete(&self, branch: &str) {
        match self {
            Self::Git(repo) => drop(repo.git(["branch", "-D", branch])),
            Self::S3(..) => self.reset(branch, ""),
        }
    }

    /// From now on a deletion is refused with the words "deletion prohibited".
    pub(super) fn forbid_deletions(&self) {
        match self {
            Self::Git(repo) => drop(repo.git(["config", "receive.denyDeletes", "true"])),
            Self::S3(s3, _) => s3.proxy.obey(|request| {
                let is_deletion = request.method == "PUT" && request.body().is_empty();
                if is_deletion { Fate::Fail(403, "deletion prohibited") } else { Fate::Pass }
            }),
        }
    }

    /// From now on a worker's outputs are refused with the words "over quota".
    pub(super) fn forbid_outputs(&self) {
        match self {
            Self::Git(repo) => {
                let rule =
                    "! git rev-parse -q --verify $3:outputs || { echo over quota >&2; exit 1; }";
                repo.write_script("hooks/update", rule);
            }
            Self::S3(s3, _) => s3.proxy.obey(|request| {
                let is_outputs =
                    String::from_utf8_lossy(request.body()).contains(r#""kind":"outputs""#);
                if is_outputs { Fate::Fail(403, "over quota") } else { Fate::Pass }
            }),
        }
    }

    /// Runs `meanwhile` during an outage.
    pub(super) fn away(&self, meanwhile: impl FnOnce()) {
        match self {
            Self::Git(repo) => {
                let elsewhere = repo.root().with_extension("away");
                fs::rename(repo.root(), &elsewhere).unwrap();
                meanwhile();
                fs::rename(elsewhere, repo.root()).unwrap();
            }
            Self::S3(s3, _) => {
                s3.proxy.obey(|_| Fate::Fail(503, "away"));
                meanwhile();
                s3.proxy.obey(|_| Fate::Pass);
            }
        }
    }

    /// All that has ever been sent to it, unpacked.
    pub(super) fn everything(&self) -> String {
        let Self::S3(s3, sandbox) = self else { return everything_in(self.repo()) };
        let (packs, mut all) = (Repo::server(sandbox, "packs.git"), Vec::new());
        let mut seen = BTreeSet::new();
        for request in s3.proxy.requests().iter().filter(|it| seen.insert(it.body().to_vec())) {
            let content =
                zstd::decode_all(request.body()).unwrap_or_else(|_| request.body().into());
            if content.starts_with(b"PACK") {
                // A base is sent before what rests on it.
                packs.write("pack", &content);
                let mut unpack = packs.git_command();
                unpack
                    .args(["unpack-objects", "-q"])
                    .stdin(fs::File::open(packs.path("pack")).unwrap());
                assert!(unpack.status().unwrap().success());
            }
            all.extend(content);
        }
        String::from_utf8_lossy(&all).into_owned() + &everything_in(&packs)
    }
}

/// Deleting a branch leaves its objects, so this is all that was ever pushed to `repo`.
pub(super) fn everything_in(repo: &Repo) -> String {
    let all = ["cat-file", "--batch-all-objects", "--batch"];
    let objects = repo.git_command().args(all).output().unwrap().stdout;
    let (mut rest, mut content) = (&objects[..], Vec::new());
    while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
        let header = str::from_utf8(&rest[..end]).unwrap();
        let size: usize = header.rsplit(' ').next().unwrap().parse().unwrap();
        let object = &rest[end + 1..][..size];
        content.extend(header.bytes());
        content.extend(zstd::decode_all(object).unwrap_or_else(|_| object.into()));
        rest = &rest[end + size + 2..];
    }
    String::from_utf8_lossy(&content).into_owned()
}

fn push(mailbox: &Repo, branch: &str, envelope: &Envelope) {
    let _ = fs::remove_dir_all(mailbox.sandbox().path().join("forge"));
    let forge = Repo::init(mailbox.sandbox(), "forge", &[]);
    forge.write(&format!("dispat/{}.json", envelope.name), &envelope.body);
    if !envelope.signature.is_empty() {
        forge.write(&format!("dispat/{}.sig", envelope.name), &envelope.signature);
    }
    forge.git(["add", "."]);
    forge.git(["commit", "-m", "message"]);
    let refspec = format!("HEAD:refs/heads/{branch}");
    forge.git(["push", "--force", mailbox.root().to_str().unwrap(), &refspec]);
}
