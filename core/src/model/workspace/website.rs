//! Where a repository is on the web, worked out from an address without asking anybody.

use gix_url::Scheme;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::{ForgeCi, ForgeKind};
use crate::base::Environment;

/// What may not stand in a path inside a Markdown link.
pub(crate) const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'@');

const PUBLIC_FORGES: [(&str, ForgeKind); 4] = [
    ("github.com", ForgeKind::GitHub),
    ("gitlab.com", ForgeKind::GitLab),
    ("gitea.com", ForgeKind::Gitea),
    ("codeberg.org", ForgeKind::Gitea),
];

/// Hosts whose pages have addresses of other shapes.
const OTHER_FORGES: [&str; 6] = [
    "bitbucket.org",
    "dev.azure.com",
    "visualstudio.com",
    "amazonaws.com",
    "googlesource.com",
    "sr.ht",
];

/// Over SSH, a path that starts so is a folder of a plain server.
const SYSTEM_FOLDERS: [&str; 6] = ["home", "mnt", "opt", "srv", "usr", "var"];

/// The page of a repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Website {
    /// Its address, without credentials, query or final `/`.
    pub url: String,
    /// What serves it, if its host or the CI says so.
    pub kind: Option<ForgeKind>,
}

impl Website {
    /// The page of the repository at the git address `remote`, if it seems to have one.
    ///
    /// ```
    /// # use dispat_core::{base::Environment, model::workspace::Website};
    /// let url = |remote| Some(Website::of(remote, &Environment::default())?.url);
    /// assert_eq!(url("git@github.com:acme/app.git").unwrap(), "https://github.com/acme/app");
    /// assert_eq!(url("../app.git"), None);
    /// ```
    pub fn of(remote: &str, environment: &Environment) -> Option<Self> {
        let Address { is_web, host, server, path, ssh_port } = Address::parse(remote)?;
        let is_below = |domain: &str| host == domain || host.ends_with(&format!(".{domain}"));
        let (owner, _) = path.split_once('/')?;
        if OTHER_FORGES.into_iter().any(is_below) {
            return None;
        }
        // `github.com-work` is the usual name of a second identity in the settings of SSH.
        let is_public = |domain: &str| is_below(domain) || host.starts_with(&format!("{domain}-"));
        let (server, kind) = if let Some((domain, kind)) =
            PUBLIC_FORGES.into_iter().find(|(domain, _)| is_public(domain))
        {
            (format!("https://{domain}"), Some(kind))
        } else if let Some((ci, kind)) = server_of_ci(environment).filter(|(ci, _)| ci.host == host)
        {
            (if is_web { server } else { format!("{}/{}", ci.server, ci.path) }, Some(kind))
        } else if is_other_server(&host, ssh_port, &path) {
            return None;
        } else if is_web || host.contains('.') && !SYSTEM_FOLDERS.contains(&owner) {
            (server, None)
        } else {
            return None;
        };
        Some(Self { url: format!("{}/{path}", server.trim_end_matches('/')), kind })
    }

    /// The page at the web address `url`, wherever that is.
    pub(crate) fn stated(url: &str) -> Option<Self> {
        let Address { host, server, path, .. } = Address::parse(url).filter(|it| it.is_web)?;
        let kind = PUBLIC_FORGES.into_iter().find(|(domain, _)| *domain == host).map(|it| it.1);
        (!path.is_empty()).then(|| Self { url: format!("{server}/{path}"), kind })
    }
}

/// Whether a remote has the marks of Bitbucket Server, Azure DevOps Server or Gerrit, whose pages have
/// addresses of other shapes.
fn is_other_server(host: &str, ssh_port: Option<u16>, path: &str) -> bool {
    let folders: Vec<_> = path.split('/').collect();
    matches!(folders[..], [.., "scm", _, _] | [.., "_git", _])
        || matches!(ssh_port, Some(7999 | 29418))
        || matches!(host.split('.').next(), Some("bitbucket" | "gerrit"))
}

/// The forge that runs this job.
fn server_of_ci(environment: &Environment) -> Option<(Address, ForgeKind)> {
    let kind = ForgeCi::of(environment)?.kind;
    let variable = if kind == ForgeKind::GitLab { "CI_SERVER_URL" } else { "GITHUB_SERVER_URL" };
    Some((Address::parse(environment.non_empty(variable)?)?, kind))
}

/// The parts of an address that anybody may see.
struct Address {
    is_web: bool,
    host: String,
    /// The scheme, the host and the port of its web server.
    server: String,
    ssh_port: Option<u16>,
    path: String,
}

impl Address {
    fn parse(text: &str) -> Option<Self> {
        let url = gix_url::parse(text).ok()?;
        let host = url.host()?.to_ascii_lowercase();
        let (scheme, port) = match url.scheme {
            Scheme::Http => ("http", url.port.filter(|port| *port != 80)),
            Scheme::Https => ("https", url.port.filter(|port| *port != 443)),
            Scheme::Ssh | Scheme::Git => ("https", None),
            _ => return None,
        };
        // A password with a `/` or a `?` in it would pass for a host and a path.
        let is_host = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if !is_host || url.path.contains(&b'@') {
            return None;
        }
        let path = percent_encode(url.path_query_fragment().path, ESCAPED_IN_PATHS).to_string();
        let path = path.trim_matches('/');
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        Some(Self {
            is_web: matches!(url.scheme, Scheme::Http | Scheme::Https),
            server: format!("{scheme}://{host}{port}"),
            ssh_port: url.port.filter(|_| url.scheme == Scheme::Ssh),
            path: path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/').into(),
            host,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ForgeKind::{GitHub, GitLab, Gitea};

    fn site(remote: &str, variables: &[(&str, &str)]) -> Option<(String, Option<ForgeKind>)> {
        Website::of(remote, &variables.iter().copied().collect()).map(|it| (it.url, it.kind))
    }

    #[test]
    fn every_spelling_of_a_remote_leads_to_its_page_without_credentials() {
        for (remote, url, kind) in [
            ("https://github.com/acme/app", "https://github.com/acme/app", Some(GitHub)),
            (
                "https://s3cret@GitHub.com/acme/app.git/",
                "https://github.com/acme/app",
                Some(GitHub),
            ),
            ("ssh://git@ssh.github.com:443/acme/app", "https://github.com/acme/app", Some(GitHub)),
            ("git@github.com-work:acme/app.git", "https://github.com/acme/app", Some(GitHub)),
            ("git@gitlab.com:acme/web/app.git", "https://gitlab.com/acme/web/app", Some(GitLab)),
            ("git@gitlab.com:scm/web/app.git", "https://gitlab.com/scm/web/app", Some(GitLab)),
            ("https://x.test/scm/app.git", "https://x.test/scm/app", None),
            ("git://codeberg.org/acme/app", "https://codeberg.org/acme/app", Some(Gitea)),
            ("http://ci:s3cret@forge:3000/acme/app.git", "http://forge:3000/acme/app", None),
            ("https://ci:a@b@x.test:443/acme/app?key=s3cret", "https://x.test/acme/app", None),
            ("ssh://git@x.test:2222/acme/my (app).git", "https://x.test/acme/my%20%28app%29", None),
            ("https://github.com.x.test/acme/app", "https://github.com.x.test/acme/app", None),
        ] {
            let remote = remote.replace(' ', "%20");
            assert_eq!(site(&remote, &[]), Some((url.into(), kind)), "{remote}");
        }
    }

    #[test]
    fn a_remote_that_has_no_page_or_may_hide_a_password_gives_none() {
        for remote in [
            "",
            "/srv/git/app.git",
            "../acme/app",
            "file:///srv/acme/app",
            "file://x.test/acme/app",
            "ext::ssh x.test acme/app",
            "work:acme/app",
            "git@x.test:/srv/git/app.git",
            "https://x.test/app.git",
            "git@bitbucket.org:acme/app.git",
            "https://x.test/scm/proj/app.git",
            "https://ann@x.test/bitbucket/scm/~ann/app.git",
            "ssh://git@x.test:7999/proj/app.git",
            "git@bitbucket.x.test:proj/app.git",
            "https://x.test/tfs/all/proj/_git/app",
            "ssh://ann@x.test:29418/proj/app",
            "https://ci:12/s3cret@x.test/acme/app",
            "https://s3/cr/et?@x.test/acme/app",
            "ci.bot:s3cret@x.test:acme/app",
        ] {
            assert_eq!(site(remote, &[]), None, "{remote}");
        }
    }

    #[test]
    fn the_ci_says_what_its_own_server_is_and_nothing_of_others() {
        let gitlab = [("CI_API_V4_URL", "set"), ("CI_SERVER_URL", "https://x.test:8443/lab")];
        let page = Some(("https://x.test:8443/lab/acme/app".into(), Some(GitLab)));
        assert_eq!(site("git@x.test:acme/app.git", &gitlab), page);
        assert_eq!(site("https://job:s3cret@x.test:8443/lab/acme/app.git", &gitlab), page);
        assert_eq!(site("git@y.test:acme/app.git", &gitlab).unwrap().1, None);

        let actions = [
            ("GITHUB_SERVER_URL", "https://x.test"),
            ("GITHUB_API_URL", "set"),
            ("GITEA_ACTIONS", "true"),
        ];
        let page = |kind| Some(("https://x.test/acme/app".into(), Some(kind)));
        assert_eq!(site("git@x.test:acme/app", &actions[..2]), page(GitHub));
        assert_eq!(site("git@x.test:acme/app", &actions), page(Gitea));
    }
}
