//! The keys of a fleet, as they are written. `compose` finds the repositories that they mean.

use super::scripts::references;
use super::{commit, paths};
use crate::base::code::Code;
use crate::config::error::{Result, Stated};
use crate::config::field::{Field, Table};
use crate::model::workspace::CommitSettings;

/// The name of the repository whose submodules the others are.
pub(crate) const CONTROL: &str = "control";

#[derive(Debug, Default)]
pub(crate) struct FleetKeys {
    pub(crate) polyrepo: bool,
    /// The files to import, from the folder of the root file.
    pub(crate) configs: Vec<Stated>,
    /// `repository`
    pub(crate) identity: Option<Stated>,
    /// `repositories`
    pub(crate) peers: Vec<Peer>,
    pub(crate) overrides: Vec<Override>,
    pub(crate) baselines: Vec<BaselineKeys>,
}

#[derive(Debug)]
pub(crate) struct Peer {
    pub(crate) name: Stated,
    pub(crate) path: Option<Stated>,
}

#[derive(Debug)]
pub(crate) struct Override {
    pub(crate) name: Stated,
    pub(crate) is_enabled: bool,
    pub(crate) commit: Option<CommitSettings>,
}

#[derive(Debug, Clone)]
pub(crate) struct BaselineKeys {
    pub(crate) consumer: Stated,
    pub(crate) tag: String,
    pub(crate) repository: String,
    pub(crate) revision: String,
}

impl FleetKeys {
    pub(crate) fn read(table: &mut Table<'_>) -> Self {
        let overrides = table.get("repositoryOverrides", |field| field.named(Override::read));
        Self {
            polyrepo: table.boolean("polyrepo").unwrap_or_default(),
            configs: table.get("configs", references).unwrap_or_default(),
            identity: table.get("repository", identity),
            peers: table.get("repositories", peers).unwrap_or_default(),
            overrides: overrides.unwrap_or_default().into_values().collect(),
            baselines: table
                .get("repositoryBaselines", |it| it.items(baseline))
                .unwrap_or_default(),
        }
    }

    /// Whether they make a fleet of a control repository.
    pub(crate) fn has_control(&self) -> bool {
        self.identity.is_none() && (self.polyrepo || !self.configs.is_empty())
    }

    pub(crate) fn is_fleet(&self) -> bool {
        self.has_control() || self.identity.is_some()
    }
}

impl Override {
    fn read(name: &str, field: &Field<'_>) -> Result<Self> {
        field.table(|table| {
            let is_enabled = table.boolean("enabled").unwrap_or(true);
            Ok(Self {
                name: field.place(name),
                is_enabled,
                commit: table.table("commit", commit::read),
            })
        })
    }
}

fn identity(field: &Field<'_>) -> Result<Stated> {
    let name = field.stated()?;
    let problem = match name.text.as_str() {
        text if text.eq_ignore_ascii_case(CONTROL) => "is reserved; choose another name",
        text if text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) => {
            return Ok(name);
        }
        _ => "may hold only letters, digits, dots, dashes and underscores",
    };
    Err(field.error(format_args!("{:?} {problem}", name.text)).with_code(Some(Code::E339)))
}

fn peers(field: &Field<'_>) -> Result<Vec<Peer>> {
    let peer = |field: &Field<'_>| {
        field.table(|table| {
            // They say how to make the link. Once it is there, `.gitmodules` has them too.
            table.text("url");
            table.text("branch");
            let (name, path) = (table.get("name", identity), table.get("path", paths::folder));
            let nameless = || field.error_in("name is required").with_code(Some(Code::E339));
            Ok(Peer { name: name.ok_or_else(nameless)?, path })
        })
    };
    let peers = field.items(peer)?;
    for (at, Peer { name, .. }) in peers.iter().enumerate() {
        if peers[..at].iter().any(|other| other.name.text.eq_ignore_ascii_case(&name.text)) {
            return Err(
                name.coded(Code::E339, format_args!("repositories lists {:?} twice", name.text))
            );
        }
    }
    Ok(peers)
}

fn baseline(field: &Field<'_>) -> Result<BaselineKeys> {
    field.table(|table| {
        match ["consumer", "releaseTag", "repository", "revision"].map(|key| table.text(key)) {
            [Some(consumer), Some(tag), Some(repository), Some(revision)] => {
                Ok(BaselineKeys { consumer: field.place(consumer), tag, repository, revision })
            }
            _ => Err(field.error_in("consumer, releaseTag, repository and revision are required")),
        }
    })
}
