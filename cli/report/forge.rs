//! Releases on the forge, as lines of the log.

use dispat_core::base::Code;
use dispat_core::model::outcome::ForgeUnconfigured;
use dispat_core::model::workspace::Workspace;
use dispat_core::runtime::event::ForgeEvent;
use tracing::{debug, info, warn};

use crate::log;

pub(crate) const READ_ONLY_REMEDY: &str = "give the token the right to write (contents: write on GitHub, \
    write:repository on Gitea, api and the Developer role on GitLab), or set forge.enabled to false";

pub(crate) const PUSH_REMEDY: &str = "release through a pull request with `review: true` (docs/reference/review.md), \
    or push only the tags with `commit.push: tags`; `forge.checkPush: false` turns this check off";

pub(super) fn event(workspace: &Workspace, event: ForgeEvent<'_>) {
    match event {
        ForgeEvent::Disabled(why) => {
            let remedy = format!("{}, or set forge.enabled to false", why.remedy());
            let is_unwanted = *why == ForgeUnconfigured::Repository
                && workspace.packages.iter().all(|package| package.forge.is_unstated());
            if is_unwanted {
                warn!(target: log::DETAIL, error = %why, remedy, "github releases disabled");
            } else {
                let brief = "no releases are made on the forge";
                warn!(error = %why, remedy, brief, "github releases disabled");
            }
        }
        ForgeEvent::Called(method, url, outcome) => debug!(method, url, outcome, "github request"),
        ForgeEvent::Waiting(time) => {
            info!(seconds = time.as_secs(), "waiting for the forge's rate limit");
        }
        ForgeEvent::ReadOnly(error) => {
            let (code, remedy) = (Code::W360.as_str(), READ_ONLY_REMEDY);
            warn!(%error, code, remedy, "the forge's token cannot make releases");
        }
        ForgeEvent::PushInDoubt(branch, reason) => {
            let (code, remedy) = (Code::W362.as_str(), PUSH_REMEDY);
            warn!(code, %branch, reason, remedy, "the push will fail unless git's credentials are exempt from the branch's rules");
        }
        ForgeEvent::Owed(tag) => {
            info!(%tag, "making the forge release that an earlier run left out")
        }
        ForgeEvent::AssetsLost(tag, assets) => {
            let remedy = "build them from the tag, and add them to the release by hand";
            warn!(code = Code::W361.as_str(), %tag, assets, remedy, "the forge release lacks assets");
        }
        ForgeEvent::AwaitsTag { tag, is_remembered } => {
            let remedy = if is_remembered {
                "push the commit and the tag, then run `dispat release` again, which publishes it"
            } else {
                "push the commit and the tag, then publish the draft by hand; on GitLab, create the release"
            };
            warn!(code = Code::W363.as_str(), %tag, remedy, "the forge release waits for its tag");
        }
        ForgeEvent::AwaitsPackages(tag) => {
            info!(%tag, "the forge release is not published while its tag lacks packages");
        }
        ForgeEvent::Filtered(tag, channel) => {
            info!(%tag, %channel, "github release skipped: the release's channel is not in github.channels");
        }
        ForgeEvent::NotAsked(tag) => {
            info!(%tag, brief = format!("made no release of {tag} on the forge: forge.allPackages is off, and no script exported DISPAT_EXPORT_GITHUB"), "github release skipped: no script exported DISPAT_EXPORT_GITHUB")
        }
        ForgeEvent::Created(tag) => {
            info!(%tag, brief = format!("made the release {tag} on the forge"), "github release created")
        }
        ForgeEvent::Exists(tag) => {
            warn!(code = Code::W224.as_str(), %tag, "github release already exists, skipped")
        }
        ForgeEvent::AssetSkipped(tag, path, reason) => {
            warn!(%tag, path, reason, "github release asset skipped: invalid DISPAT_EXPORT_GITHUB entry");
        }
        ForgeEvent::Uploaded(tag, asset) => {
            info!(%tag, asset, brief = format!("uploaded {asset}"), "github release asset uploaded")
        }
    }
}
