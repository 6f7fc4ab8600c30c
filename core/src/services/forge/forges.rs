//! The forges that dispat knows.

use super::api::ForgeApi;
use super::client::Client;
use super::gitea::Gitea;
use super::github::GitHub;
use super::gitlab::GitLab;
use super::target::Target;
use crate::model::workspace::ForgeKind;
use crate::ports::Http;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, ForgeEvent, Place};

/// Lets `act` speak to the forge of `target`. What happens is reported at `place`.
pub(super) async fn with_api<T>(
    context: Context<'_, dyn Http>,
    place: Place<'_>,
    target: &Target,
    act: impl AsyncFnOnce(&dyn ForgeApi) -> T,
) -> T {
    let report = &|event: ForgeEvent<'_>| context.emit(place, Event::Forge(event));
    let Context { shell: http, clock, interrupt, .. } = context;
    act(&*api_of(Client { target, http, clock, interrupt, report })).await
}

/// The API of the forge that `client` speaks to.
pub(super) fn api_of(client: Client<'_>) -> Box<dyn ForgeApi + '_> {
    match client.target.kind {
        ForgeKind::GitHub => Box::new(GitHub(client)),
        ForgeKind::Gitea => Box::new(Gitea(client)),
        ForgeKind::GitLab => Box::new(GitLab(client)),
    }
}
