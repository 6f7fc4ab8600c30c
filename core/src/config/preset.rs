//! How the packages of each tool are built, checked, published and looked up in their registry.
//!
//! A preset is the weakest level of a package's settings. Its scripts have names such as `npm-build`,
//! so an entry of `scripts` replaces one and a key of `flow` takes its place. What differs between
//! packages reaches the scripts as variables, and is never a part of their text.
//!
//! A look-up says "absent" only on the word of the registry that is published to. Any other failure
//! exits 2. A check of rights fails only if that registry, or the tool, has said no.

mod cargo;
mod npm;
mod python;

use super::members::{Member, Reader, Tool};
use crate::base::RepoPath;
use crate::formats::markup::Result;
use crate::model::workspace::FlowKey;

/// Each module is a package of its own. The properties serve a POM that takes its version from them.
const MAVEN: &str =
    r#"mvn --batch-mode --non-recursive -Drevision="$DISPAT_NEW_VERSION" -Dsha1= -Dchangelist="#;

/// It leaves no file: neither a lone command, nor the sums that Go adds beside a `go.work`.
///
/// Even in a workspace, Go looks up the version of a sibling that a `go.mod` requires. A merged proposal
/// requires one that has no tag yet, so each such version is pointed at the sibling's folder.
const GO_BUILD: &str = r#"work=$(go env GOWORK)
if [ -f "$work" ]; then
    export GOWORK="${work%/*}/.dispat-$$.work"
    trap 'rm -f "$GOWORK" "$GOWORK.sum"' EXIT
    cp "$work" "$GOWORK" || exit
    [ ! -f "$work.sum" ] || cp "$work.sum" "$GOWORK.sum" || exit
    required=$(go list -m -f '{{.GoMod}}' | while read -r file; do
        awk '{ sub(/^require/, "") } $2 ~ /^v[0-9]/ { print $1, $2 }' "$file"
    done)
    [ -d "${work%/*}/vendor" ] || go list -m -f '{{.Path}} {{.Dir}}' | while read -r module dir; do
        printf '%s\n' "$required" | awk -v m="$module" '$1 == m && !seen[$2]++ { print $2 }' |
            while read -r version; do go work edit "-replace=$module@$version=$dir"; done
    done
fi
go build -o /dev/null ./...
"#;

/// The value of `preset`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all(deserialize = "camelCase"))]
pub(crate) enum PresetChoice {
    None,
    #[serde(untagged)]
    Tool(Tool),
}

/// What a script of a preset is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Lock,
    Install,
    BuildRoot,
    Build,
    Pack,
    Rights,
    Publish,
    Verify,
}

/// What a tool's preset gives one package.
#[derive(Default)]
pub(super) struct Preset {
    pub(super) tool_name: &'static str,
    /// The folder of its workspace, or its own.
    pub(super) home: RepoPath,
    pub(super) lock_file: Option<RepoPath>,
    pub(super) scripts: Vec<(Step, String)>,
    /// The variables of the scripts.
    variables: Vec<(&'static str, String)>,
    pub(super) outputs: Vec<String>,
    /// The parts of the package that its publish script takes as the build has left them.
    pub(super) published: Vec<String>,
    pub(super) caches: &'static [&'static str],
    /// Whether the builds of its consumers need its own.
    pub(super) feeds_consumers: bool,
}

impl Step {
    /// The key of `flow` that it is bound to.
    pub(super) fn flow_key(self) -> Option<FlowKey> {
        match self {
            Self::Lock | Self::Install | Self::BuildRoot => None,
            Self::Build => Some(FlowKey::Build),
            Self::Pack => Some(FlowKey::Pack),
            Self::Rights => Some(FlowKey::CheckRights),
            Self::Publish => Some(FlowKey::Publish),
            Self::Verify => Some(FlowKey::VerifyPublish),
        }
    }
}

impl Preset {
    /// The preset of `tool` for `member`, which lies in `dir`.
    pub(super) fn new(
        tool: Tool,
        reader: &Reader<'_>,
        dir: &RepoPath,
        member: &Member,
    ) -> Result<Self> {
        let lock_file = lock_names(tool).iter().find_map(|name| reader.nearest(dir, name));
        let home = lock_file.as_ref().and_then(RepoPath::parent).unwrap_or_else(|| dir.clone());
        let mut preset = Self { tool_name: tool.name(), home, lock_file, ..Self::default() };
        preset.caches = caches(tool);
        preset.set("MANIFEST_NAME", member.name.as_deref());
        preset.set("MANIFEST_REGISTRY", member.registry.as_deref());
        match tool {
            Tool::Cargo => cargo::fill_in(&mut preset),
            Tool::Uv | Tool::Poetry => python::fill_in(&mut preset, tool, reader, dir)?,
            Tool::Npm | Tool::Pnpm | Tool::Yarn | Tool::Bun => {
                npm::fill_in(&mut preset, tool, reader, dir)?;
            }
            // A module is published by its tag.
            Tool::Go => preset.scripts.push((Step::Build, GO_BUILD.into())),
            // What a repository has cannot be told: one for staging cannot be read at all.
            Tool::Maven => {
                preset.scripts.push((Step::Build, format!("{MAVEN} install")));
                preset.scripts.push((Step::Publish, format!("{MAVEN} -DskipTests deploy")));
                preset.feeds_consumers = true;
            }
        }
        if preset.lock_file.is_none() {
            preset.scripts.retain(|(step, _)| *step != Step::Lock);
        }
        let levels = dir.ancestors().take_while(|folder| *folder != preset.home).count();
        preset.set("MANIFEST_ROOT", Some(&format!("./{}", "../".repeat(levels))));
        Ok(preset)
    }

    pub(super) fn script_name(&self, step: Step) -> String {
        let word = match step {
            Step::Lock => "lock",
            Step::Install => "install",
            Step::BuildRoot => "build-root",
            Step::Build => "build",
            Step::Pack => "pack",
            Step::Rights => "rights",
            Step::Publish => "publish",
            Step::Verify => "verify",
        };
        format!("{}-{word}", self.tool_name)
    }

    pub(super) fn has(&self, step: Step) -> bool {
        self.scripts.iter().any(|(own, _)| *own == step)
    }

    /// The variables of its scripts, with every `$` kept from expansion.
    pub(super) fn env(&self) -> impl Iterator<Item = (String, String)> {
        self.variables.iter().map(|(name, value)| ((*name).into(), value.replace('$', "$$")))
    }

    fn set(&mut self, name: &'static str, value: Option<&str>) {
        self.variables.extend(value.filter(|it| !it.is_empty()).map(|it| (name, it.to_owned())));
    }
}

/// Only what the tool itself brings up to date. Maven would pack the classes of deleted sources.
fn caches(tool: Tool) -> &'static [&'static str] {
    match tool {
        Tool::Go | Tool::Maven => &[],
        Tool::Cargo => &["target"],
        Tool::Uv | Tool::Poetry => &[".venv"],
        Tool::Npm | Tool::Pnpm | Tool::Bun => &["node_modules"],
        Tool::Yarn => &[
            "node_modules",
            ".pnp.cjs",
            ".pnp.loader.mjs",
            ".yarn/cache",
            ".yarn/install-state.gz",
            ".yarn/unplugged",
        ],
    }
}

/// The files from which `tool` learns of a workspace and its members.
pub(super) fn manifest_names(tool: Tool) -> &'static [&'static str] {
    match tool {
        Tool::Go => &["go.mod", "go.work"],
        Tool::Maven => &["pom.xml"],
        Tool::Cargo => &["Cargo.toml"],
        Tool::Uv => &["pyproject.toml", "uv.toml"],
        Tool::Poetry => &["pyproject.toml"],
        Tool::Pnpm => &["package.json", "pnpm-workspace.yaml"],
        Tool::Npm | Tool::Yarn | Tool::Bun => &["package.json"],
    }
}

/// What the tools of `ecosystem` call their lock files.
pub(super) fn lock_names_in(ecosystem: &str) -> impl Iterator<Item = &'static str> + use<> {
    let tools: &[Tool] = match ecosystem {
        "cargo" => &[Tool::Cargo],
        "python" => &[Tool::Uv, Tool::Poetry],
        "npm" => &[Tool::Npm, Tool::Pnpm, Tool::Yarn, Tool::Bun],
        _ => &[],
    };
    tools.iter().flat_map(|tool| lock_names(*tool)).copied()
}

fn lock_names(tool: Tool) -> &'static [&'static str] {
    match tool {
        Tool::Go | Tool::Maven => &[],
        Tool::Cargo => &["Cargo.lock"],
        Tool::Uv => &["uv.lock"],
        Tool::Poetry => &["poetry.lock"],
        Tool::Npm => &["npm-shrinkwrap.json", "package-lock.json"],
        Tool::Pnpm => &["pnpm-lock.yaml"],
        Tool::Yarn => &["yarn.lock"],
        Tool::Bun => &["bun.lock", "bun.lockb"],
    }
}
