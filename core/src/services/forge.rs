//! Releases and pull requests on GitHub, Gitea, Forgejo and GitLab.
//!
//! `target` decides where a token may go, `client` sends the requests, and each forge has a file that
//! implements the trait of `api`. On that trait stand `completion`, `requests` and `checks`.

mod api;
mod assets;
mod checks;
mod client;
mod completion;
mod draft;
mod forges;
mod gitea;
mod github;
mod gitlab;
mod release;
mod requests;
mod shared;
mod target;
#[cfg(test)]
mod tests;

pub(crate) use api::PushAnswer;
pub use api::{PullRequest, RequestDraft};
pub(crate) use assets::{Digests, fingerprints, names_found, names_in};
pub(crate) use checks::{Checks, Demand, targets_of};
pub(crate) use completion::{Completion, EarlierFiles, Files};
pub(crate) use release::{ForgeRelease, Hold, complete_owed};
pub(crate) use requests::PullRequests;
pub use requests::RequestChange;
pub use target::Target;
