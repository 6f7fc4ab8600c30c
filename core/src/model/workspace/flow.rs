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
        /// Before the package's first stage.
        BeforeAll = "beforeAll",
        /// Before `version`.
        BeforeVersion = "beforeVersion",
        /// Takes up the new versions of providers.
        Version = "version",
        /// After `version`.
        PostVersion = "postVersion",
        /// Before `build`.
        BeforeBuild = "beforeBuild",
        /// Builds.
        Build = "build",
        /// After `build`.
        PostBuild = "postBuild",
        /// Checks what would be published. It is the last step of a build.
        Pack = "pack",
        /// Fails if the credentials cannot publish. It runs for every package before the first is built.
        CheckRights = "checkRights",
        /// Once for a space, before its first publication.
        Login = "login",
        /// Before `publish`.
        BeforePublish = "beforePublish",
        /// Publishes.
        Publish = "publish",
        /// Exits 0 if the registry has the version, 1 if it does not, and otherwise if that is unknown.
        VerifyPublish = "verifyPublish",
        /// After `publish`.
        PostPublish = "postPublish",
        /// Before `announce`.
        BeforeAnnounce = "beforeAnnounce",
        /// Tells people.
        Announce = "announce",
        /// After `announce`.
        PostAnnounce = "postAnnounce",
        /// When the package has failed.
        OnFail = "onFail",
        /// When the package is skipped.
        OnSkip = "onSkip",
    }
}

places! {
    /// A hook of the root's `run` object.
    RunHook {
        /// Before any task; a failure stops the release.
        BeforeAll = "beforeAll",
        /// After the last task.
        PostAll = "postAll",
        /// Before the release commit.
        BeforeCommit = "beforeCommit",
        /// After it.
        AfterCommit = "afterCommit",
        /// After its tags.
        PostCommit = "postCommit",
        /// Before the push.
        BeforePush = "beforePush",
        /// After the push.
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
