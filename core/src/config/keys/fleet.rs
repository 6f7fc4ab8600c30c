//! The keys of a fleet, as they are written. `compose` finds the repositories that they mean.

use schemars::JsonSchema;
use serde::Deserialize;

use super::collections::Named;
use super::paths;
use crate::base::Code;
use crate::config::error::Result;
use crate::config::spanned::{Spanned, checked};
use crate::model::workspace::CommitSettings;

/// The name of the repository whose submodules the others are.
pub(crate) const CONTROL: &str = "control";

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct FleetKeys {
    /// Release the submodules as repositories of their own.
    pub(crate) polyrepo: bool,
    /// Configuration files of submodules whose packages are released from here.
    pub(crate) configs: Vec<Spanned>,
    /// Settings for single repositories of a fleet.
    #[serde(rename = "repositoryOverrides")]
    pub(crate) overrides: Named<OverrideKeys>,
    /// For earlier releases in a fleet, which commits of the other repositories they included.
    #[serde(rename = "repositoryBaselines")]
    pub(crate) baselines: Vec<StatedBaseline>,
    /// This repository's name in a fleet of linked peers.
    #[serde(rename = "repository")]
    pub(crate) identity: Option<Spanned>,
    /// The other repositories in a fleet of linked peers.
    #[serde(rename = "repositories")]
    pub(crate) peers: Vec<Peer>,
}

impl FleetKeys {
    pub(crate) fn check_names(&self) -> Result<()> {
        self.identity.iter().try_for_each(check_name)?;
        for (index, Peer { name, .. }) in self.peers.iter().enumerate() {
            check_name(name)?;
            let text = &name.value;
            if self.peers[..index].iter().any(|it| it.name.value.eq_ignore_ascii_case(text)) {
                return Err(name.coded(Code::E339, format!("repositories lists {text:?} twice")));
            }
        }
        Ok(())
    }

    /// Whether they make a fleet of a control repository.
    pub(crate) fn has_control(&self) -> bool {
        self.identity.is_none() && (self.polyrepo || !self.configs.is_empty())
    }

    pub(crate) fn is_fleet(&self) -> bool {
        self.has_control() || self.identity.is_some()
    }
}

fn check_name(name: &Spanned) -> Result<()> {
    let check = |name: &str| match name {
        _ if name.eq_ignore_ascii_case(CONTROL) => Err("is reserved; choose another name"),
        _ if name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) => Ok(()),
        _ => Err("may hold only letters, digits, dots, dashes and underscores"),
    };
    name.parse(check).map_err(|error| error.with_code(Some(Code::E339)))
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct OverrideKeys {
    /// Whether the repository takes part in releases.
    pub(crate) enabled: Option<bool>,
    /// The `commit` settings for this repository, in place of the control repository's.
    pub(crate) commit: Option<CommitSettings>,
}

#[derive(Deserialize, JsonSchema)]
struct PeerKeys {
    /// The name that the peer gives itself in its `repository` key.
    name: Option<Spanned>,
    /// The path of the submodule that links to the peer.
    path: Option<Spanned>,
    /// The peer's URL. This is only a note, because dispat goes by `.gitmodules`.
    #[serde(rename = "url")]
    _url: Option<String>,
    /// The peer's branch. This is only a note, because dispat goes by `.gitmodules`.
    #[serde(rename = "branch")]
    _branch: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Peer {
    pub(crate) name: Spanned,
    pub(crate) path: Option<Spanned>,
}

checked!(Peer, PeerKeys, peer);

fn peer(Spanned { value: keys, place }: Spanned<PeerKeys>) -> Result<Peer> {
    let nameless = || place.error_in("name is required").with_code(Some(Code::E339));
    let path = keys.path.as_ref().map(paths::folder).transpose()?;
    Ok(Peer { name: keys.name.ok_or_else(nameless)?, path })
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct BaselineKeys {
    /// The package that was released.
    consumer: String,
    /// The tag of that release.
    pub(crate) release_tag: String,
    /// The other repository.
    pub(crate) repository: String,
    /// The last commit of the other repository that the release included.
    pub(crate) revision: String,
}

/// An entry of `repositoryBaselines` that has all its keys.
#[derive(Debug)]
pub(crate) struct StatedBaseline {
    pub(crate) consumer: Spanned,
    pub(crate) keys: BaselineKeys,
}

checked!(StatedBaseline, BaselineKeys, baseline);

fn baseline(Spanned { value: keys, place }: Spanned<BaselineKeys>) -> Result<StatedBaseline> {
    let required = [&keys.consumer, &keys.release_tag, &keys.repository, &keys.revision];
    if required.into_iter().any(String::is_empty) {
        return Err(place.error_in("consumer, releaseTag, repository and revision are required"));
    }
    Ok(StatedBaseline { consumer: Spanned { value: keys.consumer.clone(), place }, keys })
}
