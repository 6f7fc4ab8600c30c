//! Where state is kept between runs, and the locks that guard scripts.

use std::path::PathBuf;
use std::time::Duration;

use super::link::scheme_of;
use crate::base::RefName;
use crate::model::key::Key;

/// The `state` object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StateSettings {
    /// The store of named locks and runs, if one was chosen.
    pub store: Option<StoreLocation>,
    /// What dispat's refs start with. It ends in `/`.
    pub ref_prefix: String,
    /// How long a run counts as alive after its last heartbeat.
    pub lease_ttl: Duration,
    /// Whether publications are written ahead to a ledger.
    pub keeps_ledger: bool,
    /// What becomes of a version that may have been published.
    pub on_unknown: OnUnknown,
}

impl Default for StateSettings {
    fn default() -> Self {
        Self {
            store: None,
            ref_prefix: "refs/dispat/".into(),
            lease_ttl: LockRule::TTL,
            keeps_ledger: true,
            on_unknown: OnUnknown::default(),
        }
    }
}

impl StateSettings {
    /// The ref of the ledger on each release remote.
    pub fn ledger_ref(&self) -> RefName {
        RefName::new(format!("{}ledger", self.ref_prefix))
    }
}

/// A state store, as the user names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StoreLocation {
    /// The release remote.
    Remote,
    /// A folder in the git directory.
    Local,
    /// Any other folder.
    Folder(PathBuf),
    /// Whatever the adapter of its scheme makes of this URL.
    Url(String),
}

impl StoreLocation {
    /// Reads `remote`, `local`, a URL or a path.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        match text {
            "remote" => Ok(Self::Remote),
            "local" => Ok(Self::Local),
            _ if scheme_of(text.trim()).is_some() => Ok(Self::Url(text.trim().into())),
            // Taken for a folder, a URL with a slip in it would give locks that no other machine sees.
            _ if text.split('/').next().is_some_and(|first| first.contains(':')) => Err(
                "looks like a URL with a mistake; write s3://bucket/prefix, or ./name for a folder",
            ),
            _ if !text.trim().is_empty() => Ok(Self::Folder(text.into())),
            _ => Err("must be remote, local, a folder, or a URL such as s3://bucket/prefix"),
        }
    }
}

/// `state.onUnknown`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all(deserialize = "camelCase"))]
pub enum OnUnknown {
    /// It is published again only if its command reported a failure, and its files are unchanged.
    #[default]
    RetryFailed,
    /// Without a `verifyPublish` script it is published again, with a warning.
    Publish,
    /// A person decides.
    Refuse,
}

/// One entry of `locks`.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct LockRule {
    /// Its name.
    pub name: String,
    /// The scripts that it guards, in lower case.
    pub scripts: Vec<String>,
    /// The lock that it takes.
    pub key: KeyRule,
    /// How long that outlasts a holder that has died.
    pub ttl: Duration,
    /// How long to wait for it.
    pub wait: Duration,
    /// What to say when somebody else has it.
    pub on_conflict: Option<String>,
}

impl LockRule {
    /// The TTL of a lease that states none.
    pub const TTL: Duration = Duration::from_mins(1);

    /// Says what is wrong with `ttl`. A shorter one would do nothing but renew, and a longer one
    /// would in effect never lapse.
    pub fn check_ttl(ttl: Duration) -> Result<Duration, &'static str> {
        let allowed = Duration::from_millis(100)..=Duration::from_hours(30 * 24);
        allowed.contains(&ttl).then_some(ttl).ok_or("must be between 100ms and 30d")
    }
}

/// How the key of a lock is found.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub enum KeyRule {
    /// It is this.
    Literal(Key),
    /// It is made of these, with each `$NAME` expanded.
    Parts(Vec<String>),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_around_a_url_name_no_other_store() {
        assert_eq!(StoreLocation::parse(" s3://b/x \n"), Ok(StoreLocation::Url("s3://b/x".into())));
        assert_eq!(StoreLocation::parse("./a:b"), Ok(StoreLocation::Folder("./a:b".into())));
    }
}
