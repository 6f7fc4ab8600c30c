//! The spellings of a repository's address: URLs, `host:path`, and paths.

use std::path::{Path, PathBuf};

use dispat_core::base::Mask;
use gix::url::Scheme;

/// Whether `text`, which names no remote, is a place rather than a mistaken name.
pub(super) fn is_address(root: &Path, text: &str) -> bool {
    // A bare word that happens to name a package's folder is still a mistake.
    let is_repository = |path: PathBuf| path.join("HEAD").is_file() || path.join(".git").exists();
    text.contains([':', '/']) || (!text.is_empty() && is_repository(root.join(text)))
}

/// What is left of `url` without the parts that do not change which repository it leads to.
pub(super) fn identity(root: &Path, url: &str) -> String {
    let Ok(parsed) = gix::url::parse(url) else { return without_credentials(url) };
    let path = parsed.path.to_string();
    let default_port = match parsed.scheme {
        Scheme::File => return local_identity(root, &path),
        Scheme::Ssh => 22,
        Scheme::Http => 80,
        Scheme::Https => 443,
        Scheme::Git => 9418,
        _ => return without_credentials(url),
    };
    let host = parsed.host_unbracketed().unwrap_or_default().to_lowercase();
    let path = without_git_suffix(&path).trim_start_matches('/');
    match parsed.port.filter(|port| *port != default_port) {
        Some(port) => format!("{host}:{port}/{path}"),
        None => format!("{host}/{path}"),
    }
}

fn local_identity(root: &Path, path: &str) -> String {
    let path = match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => root.join(path),
    };
    // Git finds `app.git` when it is told `app`.
    let path = if path.exists() { path } else { path.with_added_extension("git") };
    without_git_suffix(&resolved(&path).to_string_lossy()).to_owned()
}

fn without_git_suffix(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/')
}

/// `path` without symbolic links and `..`, as far as it exists.
pub(super) fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolved(parent).join(name),
        _ => path.to_owned(),
    })
}

/// `text` without the user and password of any URL in it. A token may stand in either place.
pub(in crate::git) fn without_credentials(text: &str) -> String {
    Mask::default().apply(text).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(url: &str) -> String {
        identity(Path::new("/"), url)
    }

    #[test]
    fn every_spelling_of_a_repository_has_one_identity() {
        for url in [
            "https://example.com/acme/app",
            "https://ci:secret@Example.COM:443/acme/app.git/",
            "http://example.com:80/acme/app.git",
            "ssh://git@example.com:22/acme/app.git",
            "git://example.com/acme/app",
            "git@EXAMPLE.com:acme/app.git",
            "example.com:/acme/app/",
        ] {
            assert_eq!(of(url), "example.com/acme/app", "{url}");
        }
    }

    #[test]
    fn ports_and_the_case_of_paths_tell_repositories_apart() {
        assert_eq!(of("https://example.com:8443/acme/app"), "example.com:8443/acme/app");
        assert_eq!(of("https://example.com/acme/App"), "example.com/acme/App");
    }
}
