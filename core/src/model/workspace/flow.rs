//! Scripts, and the places in a release where they run.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;

use super::LockRule;

/// Commands that run one after another, each in a process of its own.
pub type Sequence = Vec<String>;

/// Scripts by their lower-case name.
pub type Scripts = Arc<BTreeMap<String, Sequence>>;

/// The `env` of the configuration, with `$NAME` not yet expanded.
pub type EnvMap = Arc<BTreeMap<String, String>>;

/// The commands bound to each place, and the locks that guard them.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Flow<Place = FlowKey>(Arc<BTreeMap<Place, Guarded>>);

type Guarded = (Sequence, Vec<Arc<LockRule>>);

impl<Place: Ord + Copy> Flow<Place> {
    /// The commands of `place`, which may be none.
    pub fn commands(&self, place: Place) -> &[String] {
        self.0.get(&place).map_or(&[], |(commands, _)| commands)
    }

    /// The commands of every place.
    pub(crate) fn all_commands(&self) -> impl Iterator<Item = &String> {
        self.0.values().flat_map(|(commands, _)| commands)
    }

    /// The commands of `places` alone, under no lock.
    pub(crate) fn only(&self, places: &[Place]) -> Self {
        places.iter().map(|place| (*place, self.commands(*place).to_vec())).collect()
    }

    /// All but the commands of `places`.
    pub(crate) fn without(&self, places: &[Place]) -> Self {
        let kept = self.0.iter().filter(|(place, _)| !places.contains(place));
        Self(Arc::new(kept.map(|(place, guarded)| (*place, guarded.clone())).collect()))
    }

    /// The locks that the scripts of `place` run under.
    pub fn locks(&self, place: Place) -> &[Arc<LockRule>] {
        self.0.get(&place).map_or(&[], |(_, locks)| locks)
    }
}

impl<Place> Default for Flow<Place> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<Place: Ord> FromIterator<(Place, Sequence, Vec<Arc<LockRule>>)> for Flow<Place> {
    fn from_iter<I: IntoIterator<Item = (Place, Sequence, Vec<Arc<LockRule>>)>>(places: I) -> Self {
        let places = places.into_iter().map(|(place, commands, locks)| (place, (commands, locks)));
        Self(Arc::new(places.collect()))
    }
}

impl<Place: Ord> FromIterator<(Place, Sequence)> for Flow<Place> {
    fn from_iter<I: IntoIterator<Item = (Place, Sequence)>>(places: I) -> Self {
        places.into_iter().map(|(place, commands)| (place, commands, Vec::new())).collect()
    }
}

macro_rules! places {
    ($(#[$doc:meta])* $name:ident { $($(#[$meaning:meta])* $place:ident = $key:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            $($(#[$meaning])* #[serde(rename(deserialize = $key))] $place,)*
        }

        impl $name {
            /// All of them, in running order.
            pub const ALL: &[Self] = &[$(Self::$place,)*];

            /// The configuration key, which scripts see as `DISPAT_STAGE`.
            pub fn key(self) -> &'static str {
                match self { $(Self::$place => $key,)* }
            }
        }
    };
}

places! {
    /// A key of `flow`.
    FlowKey {
        /// Runs at the start of the package's first task.
        BeforeAll = "beforeAll",
        /// Runs before dispat applies `autoVersion`, and before the `version` scripts.
        BeforeVersion = "beforeVersion",
        /// Writes new versions into the package's files. It runs only if the package takes up a
        /// provider's new version, or has `autoVersion`.
        Version = "version",
        /// Runs after the `version` scripts have succeeded.
        PostVersion = "postVersion",
        /// Runs before the package is built.
        BeforeBuild = "beforeBuild",
        /// Builds the package.
        Build = "build",
        /// Runs after the `build` scripts have succeeded.
        PostBuild = "postBuild",
        /// Checks what would be published. It is the last step of a build.
        Pack = "pack",
        /// Checks that the credentials can publish the package. It runs for all due packages before
        /// any is built, and a failure stops the release.
        CheckRights = "checkRights",
        /// Logs in to the registry. It runs once for a whole space, before the space's first
        /// package is published.
        Login = "login",
        /// Runs just before the package is published. If it fails, the package is not published.
        BeforePublish = "beforePublish",
        /// Publishes the package, for example to a registry.
        Publish = "publish",
        /// Asks the registry whether a version is published. It exits with 0 for yes, with 1 for
        /// no, and with any other status if it cannot tell.
        VerifyPublish = "verifyPublish",
        /// Runs after the package is published. A failure only causes a warning.
        PostPublish = "postPublish",
        /// Runs before the `announce` scripts. A failure only causes a warning.
        BeforeAnnounce = "beforeAnnounce",
        /// Announces the published version, for example in a chat. A failure only causes a warning.
        Announce = "announce",
        /// Runs after the `announce` scripts. A failure only causes a warning.
        PostAnnounce = "postAnnounce",
        /// Runs if the release of the package has failed.
        OnFail = "onFail",
        /// Runs if the package is skipped because a provider failed or was skipped.
        OnSkip = "onSkip",
    }
}

places! {
    /// A hook of the root's `run` object.
    RunHook {
        /// Runs before the first task, even if no package is due. A failure stops the release.
        BeforeAll = "beforeAll",
        /// Runs after the last task, whether or not the tasks succeeded.
        PostAll = "postAll",
        /// Runs before dispat makes the release commit.
        BeforeCommit = "beforeCommit",
        /// Runs after the release commit is made, and not if the commit failed.
        AfterCommit = "afterCommit",
        /// Runs after the release commit and its tags are made.
        PostCommit = "postCommit",
        /// Runs before dispat pushes the release commit and the tags.
        BeforePush = "beforePush",
        /// Runs after the push has succeeded.
        AfterPush = "afterPush",
    }
}

/// `timeout`: how long one command may run before it is ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Timeout(pub Duration);

impl Default for Timeout {
    fn default() -> Self {
        Self(Duration::from_hours(6))
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX))
    }
}
