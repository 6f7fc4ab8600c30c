//! The options of the commit grammar.

use std::collections::BTreeMap;

use super::DependencyKind;
use crate::base::{Bump, Channel};

/// The `parser` object.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct ParserOptions {
    /// The line between two units of a message.
    pub separator: String,
    /// The bump of each commit type.
    pub types: BTreeMap<String, Bump>,
    /// The bump of a commit that is not conventional, or whose type is unknown.
    pub other_commits: Bump,
    /// What the scope of a header stands for.
    pub scopes: ScopeMeaning,
    /// Whether an unknown type is an error.
    pub strict_types: bool,
    /// Whether a footer may override a directive of the header.
    pub lenient: bool,
    /// Whether the grammar's diagnostics are left out of the log.
    pub quiet: bool,
    /// The longest description without a warning, in code points.
    pub max_description_length: Option<usize>,
    /// What a unit propagates when it does not say.
    pub propagation: Propagation,
    /// The bounds on one message.
    pub limits: MessageLimits,
    /// The prerelease channels that commits may name. `None` allows any.
    pub allowed_channels: Option<Vec<String>>,
    /// Footers that are skipped.
    pub message_level_trailers: Vec<String>,
    /// Footers that are never taken for a misspelt one of dispat.
    pub issue_trailers: Vec<String>,
}

impl Default for ParserOptions {
    fn default() -> Self {
        let words = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        let types = [
            ("feat", Bump::Minor),
            ("fix perf revert", Bump::Patch),
            ("build chore ci docs refactor style test", Bump::None),
        ];
        let each = |(names, bump)| words(names).into_iter().map(move |name| (name, bump));
        Self {
            separator: "---".into(),
            types: types.into_iter().flat_map(each).collect(),
            other_commits: Bump::None,
            scopes: ScopeMeaning::Packages,
            strict_types: false,
            lenient: false,
            quiet: false,
            max_description_length: None,
            propagation: Propagation::default(),
            limits: MessageLimits {
                units_per_message: 64,
                scope_terms_per_unit: 256,
                message_bytes: 1 << 20,
            },
            allowed_channels: None,
            message_level_trailers: words(
                "Acked-by Cc Change-Id Co-authored-by Reported-by Reviewed-by Signed-off-by Suggested-by Tested-by",
            ),
            issue_trailers: words("Closes Fixes Refs Resolves"),
        }
    }
}

/// `parser.scopes`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all(deserialize = "camelCase"))]
pub enum ScopeMeaning {
    /// A term that names a package chooses it.
    Packages,
    /// A scope is a topic, and the changed files choose the packages.
    Topics,
}

/// `parser.propagation`.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Propagation {
    /// The bump that consumers take.
    pub bump: PropagatedBump,
    /// How far the bump goes.
    pub depth: Depth,
    /// The channel that consumers take.
    pub channel: PropagatedChannel,
    /// How far the channel goes.
    pub channel_depth: Depth,
    /// The edges that both follow.
    pub kinds: Vec<DependencyKind>,
}

impl Default for Propagation {
    fn default() -> Self {
        Self {
            bump: PropagatedBump::Fixed(Bump::Patch),
            depth: Depth::Edges(0),
            channel: PropagatedChannel::Inherit,
            channel_depth: Depth::Edges(0),
            kinds: vec![DependencyKind::Runtime, DependencyKind::Peer, DependencyKind::Optional],
        }
    }
}

/// The bump that a unit hands to consumers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub enum PropagatedBump {
    /// The unit's own.
    Inherit,
    /// This one.
    Fixed(Bump),
}

/// The channel that a unit hands to consumers.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub enum PropagatedChannel {
    /// That of the unit's own packages.
    Inherit,
    /// None.
    None,
    /// This one.
    Move(ChannelMove),
}

/// A channel to go to, perhaps only from another.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct ChannelMove {
    /// The left side of `from>to`.
    pub(crate) from: Option<ChannelSource>,
    pub(crate) to: Channel,
}

/// The packages that a transition applies to.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub enum ChannelSource {
    /// Those on any prerelease channel.
    AnyPrerelease,
    /// Those on this channel.
    Only(Channel),
}

/// How far a unit reaches along the graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Depth {
    /// At most this many edges.
    Edges(u16),
    /// Every transitive consumer.
    All,
}

/// `parser.limits`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub struct MessageLimits {
    pub(crate) units_per_message: usize,
    pub(crate) scope_terms_per_unit: usize,
    /// The longest message, in bytes.
    pub message_bytes: usize,
}
