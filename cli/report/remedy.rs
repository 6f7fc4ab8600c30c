//! Saying where a remedy applies, for a user who stands at the root of a fleet.

use dispat_core::base::RepoPath;
use dispat_core::runtime::event::Place;

/// `remedy`, whose git commands are meant for the repository of `place`.
pub(super) fn located(place: Place<'_>, remedy: String) -> String {
    match place {
        Place::Repository(repository) => below(&repository.path, remedy),
        _ => remedy,
    }
}

/// The same for the repository at `path`.
pub(crate) fn below(path: &RepoPath, remedy: String) -> String {
    if path.as_str().is_empty() { remedy } else { format!("in {path}: {remedy}") }
}
