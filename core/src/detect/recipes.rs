//! How each kind of package is built, published and looked up in its registry.
//!
//! A look-up says "absent" only on the registry's own word. Any other failure exits 2.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::members::{Member, text};
use crate::manifest::Folder;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tool {
    Cargo,
    Go,
    Uv,
    Pnpm,
    Npm,
}

/// Its cache is empty, since npm answers from a stale one when the registry is out of reach.
const NPM_VERIFY: &str = r#"cache=$(mktemp -d) || exit 2
said=$(npm view --cache "$cache" "$MANIFEST_NAME@$DISPAT_NEW_VERSION" version 2>&1); status=$?
rm -rf "$cache"
case $status:$said in 0:*"$DISPAT_NEW_VERSION"*) exit 0 ;; 0:* | *E404*) exit 1 ;; *) exit 2 ;; esac
"#;
const NPM_TAG: &str =
    r#"--tag "$([ "$DISPAT_CHANNEL" = stable ] && echo latest || echo "$DISPAT_CHANNEL")""#;

impl Tool {
    /// A `package.json` comes last, since many repositories have one only for their tools.
    pub(super) const ALL: [Self; 5] = [Self::Cargo, Self::Go, Self::Uv, Self::Pnpm, Self::Npm];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Cargo => "cargo",
            Self::Go => "go",
            Self::Uv => "uv",
            Self::Pnpm => "pnpm",
            Self::Npm => "npm",
        }
    }

    pub(super) fn manifest(self) -> &'static str {
        match self {
            Self::Cargo => "Cargo.toml",
            Self::Go => "go.mod",
            Self::Uv => "pyproject.toml",
            Self::Pnpm | Self::Npm => "package.json",
        }
    }

    /// Its lock file, and what brings that up to date.
    fn lock(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Cargo => Some(("Cargo.lock", "cargo update --workspace")),
            Self::Go => None,
            Self::Uv => Some(("uv.lock", "uv lock")),
            Self::Pnpm => Some(("pnpm-lock.yaml", "pnpm install --lockfile-only")),
            Self::Npm => {
                Some(("package-lock.json", "npm install --package-lock-only --ignore-scripts"))
            }
        }
    }

    /// Whether the lock file has to wait until every manifest is rewritten. In between, a consumer's
    /// range may not admit its provider, which the tool would then look for in the registry.
    fn locks_last(self) -> bool {
        matches!(self, Self::Pnpm | Self::Npm)
    }

    fn build(self) -> &'static str {
        match self {
            Self::Cargo => "cargo build --release",
            Self::Go => "go build ./...",
            Self::Uv => "uv build --clear --out-dir dist",
            Self::Pnpm => "pnpm run --if-present build",
            Self::Npm => "npm run --if-present build",
        }
    }

    /// What publishes, and what asks the registry. A Go module is published by its tag.
    fn publishing(self) -> Option<(String, String)> {
        let look_up = |url: &str| {
            format!(
                "code=$(curl --silent --max-time 60 --user-agent dispat --output /dev/null --write-out '%{{http_code}}' \"{url}\")\n\
                 case $code in 200) exit 0 ;; 404) exit 1 ;; *) exit 2 ;; esac\n"
            )
        };
        Some(match self {
            Self::Cargo => (
                "cargo publish --allow-dirty".into(),
                look_up(
                    "${CRATES_URL:-https://crates.io}/api/v1/crates/$MANIFEST_NAME/$DISPAT_NEW_VERSION",
                ),
            ),
            Self::Go => return None,
            Self::Uv => (
                "uv publish dist/*".into(),
                look_up(
                    "${PYPI_URL:-https://pypi.org}/pypi/$MANIFEST_NAME/$DISPAT_NEW_VERSION/json",
                ),
            ),
            Self::Pnpm => (format!("pnpm publish --no-git-checks {NPM_TAG}"), NPM_VERIFY.into()),
            Self::Npm => (format!("npm publish {NPM_TAG}"), NPM_VERIFY.into()),
        })
    }
}

/// The files at the top that a release with `tool` rewrites, as far as they exist.
pub(super) async fn shared_files(folder: Folder<'_>, tool: Tool) -> Vec<&'static str> {
    let manifest = (tool == Tool::Cargo).then(|| tool.manifest());
    let mut files = Vec::new();
    for file in tool.lock().map(|(file, _)| file).into_iter().chain(manifest) {
        files.extend(text(folder, file).await.map(|_| file));
    }
    files
}

/// The parts of the root file that packages share.
#[derive(Default)]
pub(super) struct Shared {
    pub(super) scripts: Map<String, Value>,
    /// The scripts of `run.beforeCommit`.
    pub(super) before_commit: BTreeSet<String>,
}

/// Gives the `entry` of `member` its stages, and adds what those name to `shared`.
pub(super) fn apply(
    member: &Member,
    shared_files: &[&str],
    entry: &mut Map<String, Value>,
    shared: &mut Shared,
) {
    let tool = member.tool;
    let mut script = |stage: &str, command: &str| {
        let name = format!("{}-{stage}", tool.name());
        shared.scripts.insert(name.clone(), json!(command));
        name
    };
    let mut flow = json!({ "build": script("build", tool.build()) });
    if entry.contains_key("versioning") {
        return;
    }
    if let Some((publish, verify)) = tool.publishing().filter(|_| !member.is_private) {
        (flow["publish"], flow["verifyPublish"]) =
            (script("publish", &publish).into(), script("verify", &verify).into());
        let registry = member.registry.as_ref().map(|url| ("npm_config_registry", url));
        let env = [("MANIFEST_NAME", &member.manifest_name)].into_iter().chain(registry);
        entry.insert(
            "env".into(),
            env.map(|(name, value)| (name, value.replace('$', "$$"))).collect(),
        );
    }
    entry.insert("flow".into(), flow);
    // A `go.mod` that names a tag before it is pushed cannot be built.
    let Some((file, command)) = tool.lock() else { return };
    let mut auto_version = match tool {
        // Other ranges are pnpm's to fill in when it publishes, or mean the registry's copy.
        Tool::Pnpm => json!({ "match": ["workspace:*.*"], "range": "workspace:^{version}" }),
        _ => json!({ "enabled": true }),
    };
    match shared_files.contains(&file).then(|| script("lock", command)) {
        Some(name) if tool.locks_last() => shared.before_commit.extend([name]),
        Some(name) => auto_version["syncLock"] = name.into(),
        None => {}
    }
    entry.insert("autoVersion".into(), auto_version);
}
