//! What a stand-in has. A test may set it up, and look at it afterwards.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use super::Fault;

#[derive(Default)]
pub(crate) struct State {
    /// The oldest first.
    pub(crate) releases: Vec<Release>,
    /// The tag of the release that is shown as the latest.
    pub(crate) latest: Option<String>,
    /// The pull or merge requests. The number of each is one more than its position.
    pub(crate) pulls: Vec<Pull>,
    /// GitHub: whether a release that is published from now on is immutable.
    pub(crate) has_immutable_releases: bool,
    /// GitHub: the server that `upload_url` names, in place of this one.
    pub(crate) upload_server: Option<String>,
    /// GitHub: the types of the rules that ruleset 1 has for `main`, and `current_user_can_bypass`.
    pub(crate) ruleset: Option<(Vec<&'static str>, &'static str)>,
    /// The protection of `main`: on GitHub its document, and on GitLab whether the token can push.
    pub(crate) protection: Option<Value>,
    /// GitHub: whether the token is an administrator's.
    pub(crate) is_admin: bool,
    /// GitLab: the files of the package registry, by package, version and name.
    pub(crate) packages: BTreeMap<String, Vec<u8>>,
    /// How many requests have come before the end of a rate limit.
    pub(crate) impatient_requests: usize,
    pub(super) limited_until: Duration,
    pub(super) faults: Vec<(Fault, String, usize)>,
    pub(super) origin: Option<PathBuf>,
    pub(super) last_asset: u64,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Release {
    pub(crate) tag: String,
    /// What it was told to put a missing tag on.
    pub(crate) target: String,
    pub(crate) name: String,
    pub(crate) body: String,
    pub(crate) is_draft: bool,
    pub(crate) is_prerelease: bool,
    pub(crate) is_immutable: bool,
    /// GitLab: when it counts as released.
    pub(crate) date: jiff::Timestamp,
    pub(crate) assets: Vec<Asset>,
}

#[derive(Debug, Clone)]
pub(crate) struct Asset {
    pub(super) id: u64,
    pub(super) name: String,
    /// A broken upload has left none.
    pub(super) content: Option<Vec<u8>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Pull {
    pub(crate) head: String,
    pub(crate) base: String,
    pub(crate) title: String,
    pub(crate) body: String,
    pub(crate) is_closed: bool,
    /// Whether `head` is a branch of another repository of the same owner.
    pub(crate) is_from_fork: bool,
}

impl Release {
    /// The name and the content of each file that is whole.
    pub(crate) fn files(&self) -> Vec<(&str, &[u8])> {
        let whole = self.assets.iter().filter_map(|it| Some((&*it.name, it.content.as_deref()?)));
        whole.collect()
    }
}

impl State {
    /// Whether the repository has `revision`.
    pub(super) fn knows(&self, revision: &str) -> bool {
        self.git(&["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")])
    }

    pub(super) fn has_tag(&self, tag: &str) -> bool {
        self.origin.is_some() && self.knows(&format!("refs/tags/{tag}"))
    }

    pub(super) fn has_branch(&self, branch: &str) -> bool {
        self.knows(&format!("refs/heads/{branch}"))
    }

    /// Puts `tag` on `target` unless there is such a tag, and says whether there is one then.
    pub(super) fn ensure_tag(&self, tag: &str, target: &str) -> bool {
        self.has_tag(tag) || self.knows(target) && self.git(&["tag", "--", tag, target])
    }

    /// The number of the open request from the repository's own `head` to `base`.
    pub(super) fn open_pull(&self, head: &str, base: &str) -> Option<usize> {
        let is_it =
            |it: &Pull| !it.is_closed && !it.is_from_fork && it.head == head && it.base == base;
        self.pulls.iter().position(is_it).map(|position| position + 1)
    }

    fn git(&self, arguments: &[&str]) -> bool {
        let Some(origin) = &self.origin else { return true };
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_DIR", origin).args(arguments);
        git.output().is_ok_and(|output| output.status.success())
    }
}

/// The position of the item that an address gives this `number`, if there are so many.
pub(super) fn position<T>(items: &[T], number: &str) -> Option<usize> {
    number.parse::<usize>().ok()?.checked_sub(1).filter(|position| *position < items.len())
}
