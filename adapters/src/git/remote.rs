//! Where a remote is: the one URL that takes its pushes, and the name that all its clones agree on.
//!
//! Everything here comes from git's configuration files. No process is started and nothing is sent,
//! so the repository lease can be taken before either happens.

mod address;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};

use dispat_core::base::RemoteName;
use gix::config::File as Config;

pub(super) use self::address::without_credentials;
use super::local;

/// A remote of one repository, as git would push to it. `Display` and `Debug` hide credentials.
#[derive(Clone)]
pub struct Remote {
    /// Where relative paths start.
    pub(super) root: PathBuf,
    url: String,
    /// The name under which the remote is configured. A bare URL or path has none.
    pub(super) name: Option<RemoteName>,
}

/// Why a name leads to no single place. The texts hold no credentials.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ResolveError {
    /// The repository or its configuration cannot be read.
    #[error("{0}")]
    Repository(String),
    /// The name is not a remote, a URL or a path.
    #[error(
        "this repository has no remote named `{0}`; add it with `git remote add {0} <url>`, or set \
         commit.remote to one that it has"
    )]
    NoSuchRemote(String),
    /// A push would go to several places, and no lock holds in all of them at once.
    #[error(
        "`{name}` pushes to several URLs ({}), which cannot be locked together; add a remote with \
         just one of them and name it in commit.remote",
        urls.join(", ")
    )]
    SeveralPushUrls {
        /// The remote.
        name: String,
        /// Where it pushes.
        urls: Vec<String>,
    },
}

/// The git directory that all work trees of the repository at `root` share.
pub fn common_dir(root: &Path) -> Result<PathBuf, ResolveError> {
    Ok(address::resolved(&root.join(open(root)?.common_dir())))
}

/// The addresses that `remote` is fetched from: as it is written, then as `insteadOf` makes it. They
/// may hold credentials. A remote that cannot be read has none.
pub fn fetch_urls(root: &Path, remote: &RemoteName) -> Vec<String> {
    let Ok(repository) = open(root) else { return Vec::new() };
    let config = repository.config_snapshot();
    let written = configured(config.plumbing(), remote, "url").into_iter().next();
    let written = written.unwrap_or_else(|| remote.to_string());
    let rewritten = rewrite(config.plumbing(), "insteadOf", &written);
    [written].into_iter().chain(rewritten).collect()
}

fn open(root: &Path) -> Result<gix::Repository, ResolveError> {
    local::open(root).map_err(|error| ResolveError::Repository(error.to_string()))
}

impl Remote {
    /// Finds `remote`, which is a remote's name, a URL or a path, for the repository at `root`.
    pub fn resolve(root: &Path, remote: &RemoteName) -> Result<Self, ResolveError> {
        Self::from_config(root, open(root)?.config_snapshot().plumbing(), remote)
    }

    pub(super) fn from_config(
        root: &Path,
        config: &Config,
        remote: &RemoteName,
    ) -> Result<Self, ResolveError> {
        let mut urls = configured(config, remote, "url");
        let push_urls = configured(config, remote, "pushurl");
        let name = (!urls.is_empty() || !push_urls.is_empty()).then(|| remote.clone());
        if name.is_none() && address::is_address(root, remote.as_str()) {
            urls.push(remote.to_string());
        }

        let shown = without_credentials(remote.as_str());
        match effective_push_urls(config, &urls, &push_urls).as_slice() {
            [] => Err(ResolveError::NoSuchRemote(shown)),
            [url, others @ ..] if others.iter().all(|other| other == url) => {
                Ok(Self { root: root.to_owned(), url: url.clone(), name })
            }
            several => Err(ResolveError::SeveralPushUrls {
                name: shown,
                urls: several.iter().map(|url| without_credentials(url)).collect(),
            }),
        }
    }

    /// The push URL, with any credentials that it has. A relative path starts at the root.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Whether it is reached over HTTP or HTTPS.
    pub(super) fn is_http(&self) -> bool {
        self.url.starts_with("http://") || self.url.starts_with("https://")
    }

    /// Whether it is a folder of this machine.
    pub(super) fn is_local(&self) -> bool {
        self.url.starts_with('/') || self.url.starts_with("file://")
    }

    /// The same text for every way of spelling this repository's address, and a different one for
    /// another repository: `github.com/acme/app`, or an absolute path. It holds no credentials.
    pub(crate) fn identity(&self) -> String {
        address::identity(&self.root, &self.url)
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&without_credentials(&self.url))
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Remote({self})")
    }
}

/// The values of `remote.<remote>.<key>`. An empty value discards those before it.
fn configured(config: &Config, remote: &RemoteName, key: &str) -> Vec<String> {
    let values = config.strings(&format!("remote.{remote}.{key}")).unwrap_or_default();
    let kept = values.rsplit(|value| value.is_empty()).next().unwrap_or_default();
    kept.iter().map(ToString::to_string).collect()
}

/// Git's order: `pushurl`, else the URLs that a `pushInsteadOf` matches, else all URLs.
fn effective_push_urls(config: &Config, urls: &[String], push_urls: &[String]) -> Vec<String> {
    let aliased = |urls: &[String]| {
        let alias = |url: &String| rewrite(config, "insteadOf", url).unwrap_or_else(|| url.clone());
        urls.iter().map(alias).collect()
    };
    if !push_urls.is_empty() {
        return aliased(push_urls);
    }
    let redirected: Vec<_> =
        urls.iter().filter_map(|url| rewrite(config, "pushInsteadOf", url)).collect();
    if redirected.is_empty() { aliased(urls) } else { redirected }
}

/// Applies the `url.<base>.<key>` with the longest matching prefix; of equals, the first.
fn rewrite(config: &Config, key: &str, url: &str) -> Option<String> {
    let rules = config.sections_by_name("url")?.flat_map(|section| {
        let base = section.header().subsection_name().map(ToString::to_string);
        section.values(key).into_iter().map(move |prefix| (base.clone(), prefix.to_string()))
    });
    rules
        .filter_map(|(base, prefix)| Some((base?, url.strip_prefix(&prefix)?)))
        .min_by_key(|(_, rest)| rest.len())
        .map(|(base, rest)| base + rest)
}
