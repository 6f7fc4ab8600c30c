//! The stable codes that pipelines match on. An `E` is an error and a `W` a warning.

mod advice;

use std::fmt;

macro_rules! codes {
    ($($code:ident => $summary:literal,)*) => {
        /// A condition that dispat reports. Its meaning never changes.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $summary] $code,)*
        }

        impl Code {
            /// Every code, in order.
            pub const ALL: &[Self] = &[$(Self::$code,)*];

            /// The code as it is logged, such as `E336`.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$code => stringify!($code),)* }
            }

            /// What the code means, in one line.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$code => $summary,)* }
            }
        }
    };
}

impl Code {
    /// The code that is spelt so, in any case.
    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.as_str().eq_ignore_ascii_case(text))
    }

    /// Whether this is an error rather than a warning.
    pub fn is_error(self) -> bool {
        self.as_str().starts_with('E')
    }

    /// The category of the failures that a run on one machine has too.
    pub const NATIVE: &str = "native-recording-or-lock";

    /// The log's `category`, which the codes of distributed execution have.
    pub fn category(self) -> Option<&'static str> {
        match self {
            Self::E225 => Some("execution-configuration"),
            Self::E226 => Some("execution-authority"),
            Self::E227 => Some("io-integrity"),
            Self::E228 => Some("publication-unknown"),
            Self::E229 | Self::W244 => Some("transport-cleanup"),
            Self::E220 | Self::E221 | Self::E222 | Self::E335 | Self::E336 => Some(Self::NATIVE),
            _ => None,
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

codes! {
    E002 => "The commit message is empty",
    E100 => "The header has no type, or starts with a breaking-change key",
    E101 => "The type has a character that is not allowed, as when the header is a plain sentence",
    E103 => "The parentheses of the scope list do not match",
    E110 => "A directive is written twice",
    E111 => "A directive has a missing or malformed value",
    E112 => "A footer contradicts the directive in the header",
    E113 => "The header has both `^^` and a depth that contradicts it",
    E120 => "The header lacks a colon",
    E121 => "The header has no description",
    E130 => "The scope names a package that does not exist",
    E140 => "The type is unknown and `parser.strictTypes` is on",
    E141 => "A `release` unit is marked as breaking",
    E151 => "A footer has a malformed value",
    E153 => "The pinned version is not above the current one",
    E154 => "One version is pinned on several packages",
    E156 => "The pinned version is lower than the commits require",
    E157 => "The pinned version skips a major version",
    E158 => "The commit message exceeds one of `parser.limits`",
    E170 => "A `cancel` unit is marked as breaking",
    E171 => "A `cancel` unit has a directive or one of dispat's footers, but takes only a scope",
    E173 => "A `release` unit edits or deletes another unit",
    E180 => "`latest` is used as a channel",
    E181 => "The channel is malformed or not in `parser.allowedChannels`",
    E182 => "The newest prerelease does not end in a number that dispat could count up",
    E185 => "Leaving the prerelease channel would lower the version",
    E191 => "One version is tagged on two commits",
    E195 => "The next version is not above the newest released one",
    E196 => "The checkout lacks history or release tags",
    E197 => "A manifest, or a tag that dispat cannot count on from, has a version that the plan does not account for",
    E198 => "The planned version lies outside the line that the branch is named for",
    E199 => "A package that is on hold shares its tag with packages that are due",
    E200 => "The dependencies form a cycle",
    E201 => "A commit asks for a hold, a pin, a channel or a breaking change, but its message has an error",
    E202 => "The package is pinned to a version that it cannot take",
    E203 => "The published package would not carry the planned version",
    E204 => "The package's ecosystem rejects the planned version",
    E205 => "The package would depend on a version that its users cannot install",
    E210 => "`Edits` or `Deletes` names a commit that is unknown or is not an ancestor",
    E211 => "`Edits` or `Deletes` does not identify one unit of the commit that it names",
    E212 => "`Edits` or `Deletes` names a `cancel` or `release` unit",
    E213 => "A unit with `Edits` or `Deletes` names a package that the corrected unit does not",
    E215 => "A manifest has a link to a local folder",
    E216 => "No manifest has a link to a local folder, although one is required",
    E217 => "A manifest has a forbidden range",
    E218 => "No manifest has the range that is required",
    E219 => "A step command's plan does not fit the release that runs it",
    E220 => "The package was published, but git refused its tag",
    E221 => "The package was published, but its tag exists on another commit",
    E222 => "The package was published, but its changelog entry or its release on the forge is missing",
    E223 => "The release commit could not be made",
    E224 => "The release commit and tags could not be pushed",
    E225 => "The settings for workers are wrong, or a worker cannot be used",
    E226 => "A node may not do this work, or has refused a message",
    E227 => "A task's inputs or outputs are missing, have changed, or lie outside their declared paths",
    E228 => "A publication was started, and its outcome is unknown",
    E229 => "A worker or its mailbox stopped answering, or the mailbox could not be left in a safe state",
    E330 => "A repository of the fleet is missing, is shallow, is not at its pinned commit, or has changed during the run",
    E331 => "A package or one of its paths does not lie in one repository of the fleet",
    E332 => "The declarations of a fleet contradict each other",
    E333 => "dispat cannot tell, or cannot record, which commits of another repository a release includes",
    E334 => "Directives of two repositories conflict, and nothing says which is the later",
    E335 => "The package was published, but one of its records in the fleet is missing",
    E336 => "A lock could not be taken, confirmed or given back",
    E337 => "The release must push a commit, and has no branch to push it to",
    E338 => "The links between peers form a cycle",
    E339 => "A peer's name is missing, reserved, malformed or used twice, or differs from the name of its link",
    E340 => "Something would stop the release from being recorded, so nothing was published",
    E341 => "The release would hold uncommitted edits",
    E350 => "A named lock is held by another run, was lost, or could not be taken",
    E351 => "The state store could not be used, or the run is not in the state that the command needs",
    E352 => "The publication ledger could not be read or written",
    E353 => "The registry already has the planned version",
    E354 => "Only some of the packages that share a tag have been published",
    E355 => "The credentials cannot publish a package",
    E356 => "A release cannot be proposed, or its proposal cannot be read",
    E357 => "Somebody's change to the proposal cannot be kept, so the proposal is not updated",
    E360 => "The forge's token cannot make releases",
    E361 => "The forge does not allow a direct push to the branch",
    E362 => "The forge's settings are incomplete, or would send a token to a server that it does not belong to",
    W110 => "A setting is given twice with the same value",
    W112 => "A footer overrides the directive in the header",
    W120 => "The description is longer than `parser.maxDescriptionLength`",
    W130 => "The scope excludes a package that does not exist",
    W131 => "The unit selects no package",
    W133 => "A scope term is both included and excluded",
    W134 => "A scope glob matches no package",
    W135 => "`Propagate-Scope` leaves no package to bump",
    W136 => "A header below the separator names no package, and is read as text",
    W137 => "The message of a merge commit has an error, which refuses no release",
    W140 => "The type is unknown, so it bumps nothing",
    W141 => "A `release` unit asks for nothing",
    W150 => "A footer is unknown, and resembles one that dispat reads",
    W151 => "A paragraph starts like a footer, but is read as part of the body",
    W152 => "The propagation settings have no effect",
    W153 => "Several `Release-As` footers compete, and the newest wins",
    W154 => "A version is held back by `Release-As: none`",
    W155 => "A breaking-change key is not in capitals, so it marks nothing as breaking",
    W157 => "A breaking-change footer has no text",
    W158 => "`Release-As: auto` finds no hold or pin to lift",
    W160 => "Several channels are passed on to one package, and the newest wins",
    W170 => "A `cancel` unit finds nothing to discard",
    W185 => "The package is already on the stable channel",
    W186 => "Several channels are set on one package, and the branch's or the newest wins",
    W192 => "The version in a manifest was neither the previous nor the new one",
    W193 => "The package catches up with a provider that was released earlier",
    W194 => "The package was skipped because a provider failed or was skipped",
    W197 => "A reference was moved to a provider that is not being released",
    W199 => "The package is already on that channel",
    W200 => "A `stable` that is passed on to consumers does not end their prereleases",
    W201 => "A bump or a channel is to be passed on with a depth of 0, so it reaches no consumer",
    W202 => "The package is released only to change channel",
    W203 => "A stable release refers to a prerelease of a provider",
    W204 => "A patch was added so that the prerelease sorts above the current version",
    W205 => "The scope footer leaves no package to take the channel",
    W206 => "A channel transition matches no package",
    W207 => "A channel transition has the same channel on both sides",
    W208 => "A provider's bump does not reach a consumer on another channel",
    W209 => "`Edits` or `Deletes` finds nothing unreleased to discard",
    W210 => "A newer `Edits` or `Deletes` has already discarded the same unit",
    W211 => "A unit with `Edits` says the same as the unit that it corrects",
    W213 => "`Reverts` names a commit that is unknown or not an ancestor",
    W214 => "`Reverts` does not hold a commit hash",
    W215 => "A unit with `Edits` or `Deletes` has itself been discarded",
    W220 => "A name in the manifests could mean several packages",
    W221 => "A manifest has a dependency on another package that the configuration lacks",
    W222 => "A replace rule finds neither the text to replace nor the text that it would write",
    W223 => "The tag is already on the release commit",
    W224 => "The forge already has the release",
    W225 => "The manifests of a package state different versions",
    W226 => "The changelog already has the entry",
    W227 => "A `commit.include` path does not exist",
    W228 => "A step command's plan differs from that of the release that runs it, and the release's plan is used",
    W229 => "A forge release is being made before its tag",
    W230 => "A selected package waits for providers that are not being released",
    W231 => "Only some members of a versioning group are selected",
    W232 => "An alias tag could not be written",
    W233 => "A member of a versioning group is on another major version",
    W234 => "The package is released to keep up with its versioning group",
    W235 => "Members of a versioning group are pinned to different versions",
    W236 => "Members of a versioning group ask for different channels",
    W237 => "Members of a versioning group share different parts of the version",
    W238 => "A pin names a package that is never released",
    W239 => "A webhook delivery was lost",
    W244 => "A branch was left in a mailbox, or a task wrote outside its declared outputs",
    W330 => "An external provider is not in the workspace",
    W331 => "The release lock is switched off",
    W332 => "A link between peers is declared at one end only",
    W333 => "A peer does not list every member of the fleet",
    W340 => "Script variables were narrowed or cut to fit the limits of the system",
    W342 => "The checkout has a copy of a release lock, which pushing all tags would put back",
    W343 => "An export holds a secret, and is withheld from the mailbox",
    W344 => "Some of your files were left out of the release commit, or were not sent to the workers",
    W345 => "A file holds a secret, and is withheld from the release commit or the mailbox",
    W346 => "The package is not due, because it has already been released from a later commit",
    W350 => "The remote refuses the run's lease, so the run is recorded on its own machine only",
    W351 => "A lease, a run record or the ledger could not be written, and the run goes on",
    W352 => "An earlier run published a version, or may have, and did not tag it",
    W353 => "The publish command failed after the version had reached the registry",
    W354 => "The registry does not show a provider's new version yet",
    W356 => "A proposed version is not released, because it is not what was reviewed, is not merged, or has been withdrawn",
    W357 => "An edit of the release notes could not be carried over to the new proposal",
    W360 => "The forge's token cannot make releases, which matters only if a script asks for one",
    W361 => "A release on the forge lacks files that only an earlier run had",
    W362 => "The forge's token may not push to the branch, but git may use other credentials",
    W363 => "A release on the forge is not published until its tag is pushed",
}
