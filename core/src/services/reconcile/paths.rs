//! Paths below the workspace root, as manifests write them.

use crate::base::RepoPath;

/// `path` as seen from `folder`, unless it is absolute or leaves the root.
pub(super) fn resolve(folder: &str, path: &str) -> Option<String> {
    RepoPath::from(folder).resolve(path).map(|path| path.to_string())
}

/// The way from `folder` to `path`.
pub(super) fn between(folder: &str, path: &str) -> String {
    let [from, to] =
        [folder, path].map(|it| it.split('/').filter(|it| !it.is_empty()).collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
    [&vec![".."; from.len() - shared], &to[shared..]].concat().join("/")
}

/// What follows the last `/` or `:` of a dependency's name.
pub(super) fn last_part(name: &str) -> &str {
    name.rsplit(['/', ':']).next().unwrap_or(name)
}
