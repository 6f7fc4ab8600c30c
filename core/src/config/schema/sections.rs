//! Every key, in a line.

use super::Key;
use super::Kind::{self, Any, Either, Flag, List, Map, Number, Section, Text, Word};

const TEXTS: Kind = List(&Text);
const LINES: Kind = List(&Either(&[TEXTS, Section("line")]));
const PROVIDERS: Kind = List(&Either(&[Text, Section("provider")]));
const KINDS: Kind = Word("dependencies devDependencies peerDependencies optionalDependencies");
const MODES: Kind = Word(
    "independent none fixed fixedSparse fixedMajorMinor fixedMajorMinorSparse fixedMajor fixedMajorSparse",
);

/// The first is the root file.
pub(super) const SECTIONS: &[super::Section] = &[
    ("root", &[ROOT, PARENT, LAYER]),
    ("space", &[SPACE, PARENT, LAYER]),
    ("package", &[PACKAGE, LAYER]),
    ("provider", &[PROVIDER]),
    ("group", &[GROUP]),
    ("belowOne", &[BELOW_ONE]),
    ("flow", &[FLOW]),
    ("run", &[RUN]),
    ("commit", &[COMMIT]),
    ("alias", &[ALIAS]),
    ("relation", &[RELATION]),
    ("autoVersion", &[AUTO_VERSION]),
    ("replace", &[REPLACE]),
    ("changelog", &[CHANGELOG, NOTES]),
    ("line", &[LINE]),
    ("github", &[GITHUB, NOTES]),
    ("webhook", &[WEBHOOK]),
    ("header", &[HEADER]),
    ("parser", &[PARSER]),
    ("limits", &[LIMITS]),
    ("propagation", &[PROPAGATION]),
    ("lock", &[LOCK]),
    ("state", &[STATE]),
    ("namedLock", &[NAMED_LOCK]),
    ("execution", &[EXECUTION]),
    ("worker", &[WORKER]),
    ("timeouts", &[TIMEOUTS]),
    ("transfer", &[TRANSFER]),
    ("override", &[OVERRIDE]),
    ("baseline", &[BASELINE]),
    ("peer", &[PEER]),
];

#[rustfmt::skip]
const LAYER: &[Key] = &[
    ("preset", Word("npm pnpm yarn bun cargo uv poetry go maven none"), "The tool whose built-in scripts and version rules apply"),
    ("scripts", Map(&TEXTS), "Commands by name"),
    ("flow", Section("flow"), "The scripts of each stage"),
    ("env", Map(&Text), "Variables for scripts"),
    ("timeout", Text, "How long one command of a script may run, such as `30m`"),
    ("tagFormat", Text, "The form of a release tag, with `{version}`, and `{name}` or `{manifestName}`"),
    ("aliasTags", List(&Section("alias")), "Further tags of each release"),
    ("versioning", MODES, "How versions are chosen"),
    ("belowOne", Section("belowOne"), "Smaller bumps for versions below 1.0.0"),
    ("isBuildWaitingPublish", Either(&[Flag, Section("relation")]), "What consumers wait for before they build"),
    ("revertOnFail", Flag, "Undo what a run has changed in the folder of a package that fails"),
    ("autoVersion", Section("autoVersion"), "Write versions into manifests"),
    ("changelog", Section("changelog"), "The changelog of each package"),
    ("github", Section("github"), "Releases on GitHub, Gitea or Forgejo"),
    ("webhooks", List(&Section("webhook")), "Endpoints that hear of a release"),
    ("runOnly", List(&Word("both worker orchestrator")), "Where stages run: for both, or for the build and the publication"),
    ("buildPlatforms", TEXTS, "The machines that may build, such as `linux/amd64`"),
    ("buildOutputs", TEXTS, "What a build leaves in the package's folder"),
    ("src", Text, "The only folder of a package whose changes count"),
    ("ignore", TEXTS, "Patterns of changes that do not count"),
    ("concurrency", List(&Number), "Slots for builds and publications: those of the run at the root, and those that one task takes elsewhere"),
    ("custom", Any, "Not read by dispat"),
];

#[rustfmt::skip]
const PARENT: &[Key] = &[
    ("dependencies", Map(&PROVIDERS), "The providers of each consumer"),
    ("packages", Map(&Section("package")), "Settings of single packages"),
];

#[rustfmt::skip]
const ROOT: &[Key] = &[
    ("discover", List(&Word("npm pnpm yarn bun cargo uv poetry go maven")), "The tools whose manifests say what the packages and their dependencies are"),
    ("spaces", Map(&Section("space")), "Folders of packages"),
    ("versionGroups", Map(&Section("group")), "Versions that are shared across spaces"),
    ("initials", Map(&Text), "The version that a package without a stable tag starts from"),
    ("branches", Map(&Text), "Globs of the branches that release, each with its channel"),
    ("shell", TEXTS, "The program and the arguments that run each command"),
    ("run", Section("run"), "Hooks of the whole run"),
    ("commit", Section("commit"), "The release commit and the push"),
    ("parser", Section("parser"), "How commits are read"),
    ("commitErrors", Word("warn error"), "What an error in a commit does to a release"),
    ("nonPackageScopes", TEXTS, "Scopes that select no package on purpose"),
    ("transport", Word("auto git libgit2"), "How remotes are reached"),
    ("lock", Section("lock"), "The release lock"),
    ("unsafeDisableLock", Flag, "Release without that lock"),
    ("state", Section("state"), "The ledger, and where locks and runs are kept"),
    ("locks", Map(&Section("namedLock")), "Locks around scripts"),
    ("execution", Section("execution"), "This machine's part in a pool"),
    ("runOutputs", Map(&TEXTS), "For each script, the folders that its delegated tasks send back"),
    ("polyrepo", Flag, "Release the submodules as repositories of their own"),
    ("configs", TEXTS, "Root files of submodules to import"),
    ("repositoryOverrides", Map(&Section("override")), "Settings of single repositories of a fleet"),
    ("repositoryBaselines", List(&Section("baseline")), "What releases have included of other repositories"),
    ("repository", Text, "This repository's name among its peers"),
    ("repositories", List(&Section("peer")), "The other peers"),
    ("logLevel", Word("trace debug info warn error"), "The least level that is logged"),
    ("logFormat", Word("pretty json"), "The form of the log"),
    ("updateCheck", Flag, "Has no effect"),
];

#[rustfmt::skip]
const SPACE: &[Key] = &[
    ("path", TEXTS, "The folders that hold its packages"),
    ("versionGroup", Text, "The group that its packages share a version with"),
];

#[rustfmt::skip]
const PACKAGE: &[Key] = &[
    ("path", Text, "The folder of a package that is in no space"),
    ("versionGroup", Text, "The group that it shares a version with"),
    ("dependencies", PROVIDERS, "Its providers"),
    ("manifestNames", TEXTS, "What manifests call it"),
    ("scopes", TEXTS, "Further names for it in the scope of a commit"),
];

#[rustfmt::skip]
const BELOW_ONE: &[Key] = &[
    ("breaking", Word("major minor patch"), "The bump of a breaking change"),
    ("feature", Word("minor patch"), "The bump of a feature"),
];

#[rustfmt::skip]
const PROVIDER: &[Key] = &[
    ("provider", Text, "The package that is depended on"),
    ("kind", KINDS, "How it is depended on"),
    ("keep", Flag, "Keep the edge even if no manifest has it"),
    ("external", Flag, "Drop the edge if the provider is not in the workspace"),
];

#[rustfmt::skip]
const GROUP: &[Key] = &[
    ("versioning", MODES, "What the members share"),
];

#[rustfmt::skip]
const FLOW: &[Key] = &[
    ("beforeAll", TEXTS, "Before the package's first stage"),
    ("beforeVersion", TEXTS, "Before `version`"),
    ("version", TEXTS, "Takes up the new versions of providers"),
    ("postVersion", TEXTS, "After `version`"),
    ("beforeBuild", TEXTS, "Before `build`"),
    ("build", TEXTS, "Builds"),
    ("postBuild", TEXTS, "After `build`"),
    ("login", TEXTS, "Once for a space, before its first publication"),
    ("beforePublish", TEXTS, "Before `publish`"),
    ("publish", TEXTS, "Publishes"),
    ("verifyPublish", TEXTS, "Exits 0 if the registry has the version, 1 if it does not, and otherwise if that is unknown"),
    ("postPublish", TEXTS, "After `publish`"),
    ("beforeAnnounce", TEXTS, "Before `announce`"),
    ("announce", TEXTS, "Tells people"),
    ("postAnnounce", TEXTS, "After `announce`"),
    ("onFail", TEXTS, "When the package has failed"),
    ("onSkip", TEXTS, "When the package is skipped"),
];

#[rustfmt::skip]
const RUN: &[Key] = &[
    ("allowBranch", TEXTS, "Globs of the branches that may release"),
    ("beforeAll", TEXTS, "Before any task; a failure stops the release"),
    ("postAll", TEXTS, "After the last task"),
    ("beforeCommit", TEXTS, "Before the release commit"),
    ("afterCommit", TEXTS, "After it"),
    ("postCommit", TEXTS, "After its tags"),
    ("beforePush", TEXTS, "Before the push"),
    ("afterPush", TEXTS, "After the push"),
];

#[rustfmt::skip]
const COMMIT: &[Key] = &[
    ("enabled", Flag, "Make a release commit"),
    ("push", Either(&[Flag, Word("tags")]), "Push it with the tags, or the tags alone"),
    ("branch", Text, "The branch to push it to, in place of the one that is checked out"),
    ("tagsPerPush", Number, "The most tags in one push"),
    ("remote", Text, "The remote that holds the lock and takes the push"),
    ("verify", Flag, "Compare the checkout with that remote"),
    ("force", Flag, "Replace a tag that is outside the released history"),
    ("messageFormat", Text, "The message, with `{tags}` and `{packages}`"),
    ("name", Text, "The author's name"),
    ("email", Text, "The author's address"),
    ("include", TEXTS, "Paths to commit besides the packages' folders"),
];

#[rustfmt::skip]
const ALIAS: &[Key] = &[
    ("format", Text, "The form of the tag, which may have `{major}`, `{minor}` and `{patch}`"),
    ("channels", TEXTS, "The channels that get it"),
    ("force", Flag, "Replace a tag of that name"),
    ("moving", Flag, "Each release moves it"),
];

#[rustfmt::skip]
const RELATION: &[Key] = &[
    ("build", Word("none build publish"), "The stage of the provider that consumers wait for"),
    ("isBlocking", Flag, "Its failure skips every consumer"),
];

#[rustfmt::skip]
const AUTO_VERSION: &[Key] = &[
    ("enabled", Flag, "Whether manifests are written"),
    ("manifests", Word("root all none"), "Which of them"),
    ("writeVersion", Flag, "Write the package's own version"),
    ("range", Text, "`caret`, `tilde`, `exact`, or text with `{version}`"),
    ("kinds", List(&KINDS), "The kinds of dependency to rewrite"),
    ("only", TEXTS, "The providers to rewrite"),
    ("match", TEXTS, "Globs that the present range must match"),
    ("nameMatch", Word("exact substring"), "How names in manifests find their packages"),
    ("replace", List(&Section("replace")), "Rules for other files"),
    ("syncLock", TEXTS, "Scripts that update lock files"),
    ("syncLockConcurrency", Number, "How many of those run at once"),
];

#[rustfmt::skip]
const REPLACE: &[Key] = &[
    ("files", TEXTS, "Globs of the files to edit"),
    ("find", Text, "The text to look for"),
    ("write", Text, "What takes its place"),
];

#[rustfmt::skip]
const CHANGELOG: &[Key] = &[
    ("enabled", Flag, "Whether a changelog is written"),
    ("file", Text, "Its path in the package"),
    ("fileTitle", LINES, "The lines that a new file starts with"),
];

#[rustfmt::skip]
const NOTES: &[Key] = &[
    ("breakingTitle", Text, "The heading of breaking changes"),
    ("featuresTitle", Text, "The heading of features"),
    ("fixesTitle", Text, "The heading of fixes"),
    ("dependenciesTitle", Text, "The heading of provider updates"),
    ("dateFormat", Text, "The date, as a Go reference-time layout"),
    ("releaseName", Text, "A name for the release"),
    ("header", LINES, "Lines before the sections"),
    ("footer", LINES, "Lines after them"),
    ("channels", TEXTS, "The channels that get this record"),
];

#[rustfmt::skip]
const LINE: &[Key] = &[
    ("line", TEXTS, "The text"),
    ("package", TEXTS, "Only for these packages"),
    ("space", TEXTS, "Only in these spaces"),
    ("group", TEXTS, "Only in these groups"),
    ("channels", TEXTS, "Only on these channels"),
];

#[rustfmt::skip]
const GITHUB: &[Key] = &[
    ("enabled", Flag, "Whether releases are made on the forge"),
    ("allPackages", Flag, "Make one even if no script asks for it"),
    ("owner", Text, "Whose repository it is"),
    ("repo", Text, "Its name"),
    ("apiUrl", Text, "The root of the API"),
    ("tokenEnv", Text, "The variable that holds the token"),
];

#[rustfmt::skip]
const WEBHOOK: &[Key] = &[
    ("url", Text, "Where deliveries go"),
    ("name", Text, "What the log calls it"),
    ("method", Text, "`POST`, `PUT` or `PATCH`"),
    ("events", TEXTS, "The events that it takes"),
    ("headers", List(&Section("header")), "Headers of each request"),
    ("secretEnv", Text, "The variable with the key that signs them"),
    ("env", Text, "A condition on the environment"),
    ("format", Text, "A template in place of the JSON body"),
    ("timeout", Number, "Seconds for one request"),
];

#[rustfmt::skip]
const HEADER: &[Key] = &[
    ("name", Text, "The name of the header"),
    ("value", Text, "Its value, in which `$NAME` is expanded"),
];

#[rustfmt::skip]
const PARSER: &[Key] = &[
    ("types", Map(&Word("none patch minor major")), "The bump of each type"),
    ("otherCommits", Word("none patch minor major"), "The bump of a commit that has none of those types"),
    ("scopes", Word("packages topics"), "Whether a scope chooses packages, or leaves that to the changed files"),
    ("strictTypes", Flag, "An unknown type is an error"),
    ("lenient", Flag, "Let a footer override a directive in the header"),
    ("quiet", Flag, "Hide what the grammar has to say"),
    ("separator", Text, "The line between the units of a message"),
    ("maxDescriptionLength", Number, "The longest description without a warning"),
    ("messageLevelTrailers", TEXTS, "Footers that belong to the whole message"),
    ("issueTrailers", TEXTS, "Footers that are never taken for misspelt ones"),
    ("allowedChannels", TEXTS, "The prerelease channels that may be used"),
    ("limits", Section("limits"), "Bounds on one message"),
    ("propagation", Section("propagation"), "What travels to consumers unless a commit says"),
];

#[rustfmt::skip]
const LIMITS: &[Key] = &[
    ("unitsPerMessage", Number, "The most units"),
    ("scopeTermsPerUnit", Number, "The most terms in a scope"),
    ("messageBytes", Number, "The largest message"),
];

#[rustfmt::skip]
const PROPAGATION: &[Key] = &[
    ("bump", Text, "The bump that consumers take"),
    ("depth", Text, "How many edges it travels"),
    ("channel", Text, "The channel that they take"),
    ("channelDepth", Text, "How many edges that travels"),
    ("kinds", TEXTS, "The kinds of edge that carry both"),
];

#[rustfmt::skip]
const LOCK: &[Key] = &[
    ("timeout", Text, "The limit on one request, such as `15s`"),
    ("takeover", Flag, "Replace the lock of a run that has died"),
];

#[rustfmt::skip]
const STATE: &[Key] = &[
    ("store", Text, "`remote`, `local`, a folder or the URL of a lock server"),
    ("refPrefix", Text, "The folder of refs that dispat keeps"),
    ("leaseTtl", Text, "How long after its last heartbeat a run counts as dead"),
    ("ledger", Flag, "Keep the publication ledger"),
    ("onUnknown", Word("retryFailed publish refuse"), "What to do about a version that may have been published"),
];

#[rustfmt::skip]
const NAMED_LOCK: &[Key] = &[
    ("scripts", TEXTS, "The scripts that it guards"),
    ("key", TEXTS, "Its key, or the parts of one"),
    ("ttl", Text, "How long it outlasts a dead holder"),
    ("wait", Text, "How long to wait for it"),
    ("onConflict", Text, "The error when it is held"),
];

#[rustfmt::skip]
const EXECUTION: &[Key] = &[
    ("role", Word("orchestrator worker"), "What this node is"),
    ("name", Text, "Its name as a worker"),
    ("endpoint", Text, "The mailbox that it serves"),
    ("concurrency", Number, "How many tasks it runs at once"),
    ("secretEnv", Text, "The variable with the signing secret"),
    ("workers", List(&Section("worker")), "The workers that it uses"),
    ("retries", Number, "How often a task is placed again after its node was lost"),
    ("returnLogs", Flag, "A task that fails sends its last lines back"),
    ("timeouts", Section("timeouts"), "Deadlines, in seconds"),
    ("transfer", Section("transfer"), "Bounds on what travels"),
];

#[rustfmt::skip]
const WORKER: &[Key] = &[
    ("name", Text, "The worker's own name"),
    ("endpoint", Text, "Its mailbox"),
    ("secretEnv", Text, "The variable with a secret for this link alone"),
];

#[rustfmt::skip]
const TIMEOUTS: &[Key] = &[
    ("preflight", Number, "For a worker to answer the probe"),
    ("task", Number, "For a task to be claimed, and again to end"),
    ("cancel", Number, "For a withdrawal to be acknowledged"),
    ("silence", Number, "For a busy worker to give a sign of life"),
];

#[rustfmt::skip]
const TRANSFER: &[Key] = &[
    ("maxFiles", Number, "Files and links in one set of outputs"),
    ("maxBytes", Number, "Their size"),
    ("maxManifestBytes", Number, "The size of a message"),
    ("timeout", Number, "Seconds for moving the files of one task"),
    ("history", Word("none full"), "Whether the history goes with the source"),
];

#[rustfmt::skip]
const OVERRIDE: &[Key] = &[
    ("enabled", Flag, "Whether the repository takes part"),
    ("commit", Section("commit"), "In place of the control repository's"),
];

#[rustfmt::skip]
const BASELINE: &[Key] = &[
    ("consumer", Text, "The package that was released"),
    ("releaseTag", Text, "The tag of that release"),
    ("repository", Text, "The other repository"),
    ("revision", Text, "The last of its commits that the release included"),
];

#[rustfmt::skip]
const PEER: &[Key] = &[
    ("name", Text, "The peer's own `repository`"),
    ("path", Text, "Where its link is"),
    ("url", Text, "Where it is cloned from; `.gitmodules` decides"),
    ("branch", Text, "Its branch; `.gitmodules` decides"),
];
