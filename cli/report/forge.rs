//! Releases on the forge, as lines of the log.

use dispat_core::base::Code;
use dispat_core::model::outcome::ForgeUnconfigured;
use dispat_core::runtime::event::ForgeEvent;
use tracing::{debug, info, warn};

pub(super) fn event(event: ForgeEvent<'_>) {
    match event {
        ForgeEvent::Disabled(why) => {
            let remedy = match why {
                ForgeUnconfigured::Repository => {
                    "set github.owner and github.repo, or set github.enabled to false"
                }
                ForgeUnconfigured::Token(_) => {
                    "put a token in that variable, or set github.enabled to false"
                }
            };
            warn!(error = %why, remedy, "github releases disabled");
        }
        ForgeEvent::Called(method, url, outcome) => debug!(method, url, outcome, "github request"),
        ForgeEvent::Filtered(tag, channel) => {
            info!(%tag, %channel, "github release skipped: the release's channel is not in github.channels");
        }
        ForgeEvent::NotAsked(tag) => {
            info!(%tag, "github release skipped: no script exported DISPAT_EXPORT_GITHUB")
        }
        ForgeEvent::Created(tag) => info!(%tag, "github release created"),
        ForgeEvent::Exists(tag) => {
            warn!(code = Code::W224.as_str(), %tag, "github release already exists, skipped")
        }
        ForgeEvent::AssetSkipped(tag, path, reason) => {
            warn!(%tag, path, reason, "github release asset skipped: invalid DISPAT_EXPORT_GITHUB entry");
        }
        ForgeEvent::Uploaded(tag, asset) => info!(%tag, asset, "github release asset uploaded"),
    }
}
