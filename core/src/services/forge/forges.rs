//! The forges that dispat knows.

use super::api::ForgeApi;
use super::client::Client;
use super::gitea::Gitea;
use super::github::GitHub;
use super::gitlab::GitLab;
use crate::model::workspace::ForgeKind;

/// The API of the forge that `client` speaks to.
pub(super) fn api_of(client: Client<'_>) -> Box<dyn ForgeApi + '_> {
    match client.target.kind {
        ForgeKind::GitHub => Box::new(GitHub(client)),
        ForgeKind::Gitea => Box::new(Gitea(client)),
        ForgeKind::GitLab => Box::new(GitLab(client)),
    }
}
