//! How the packages of each tool are built, published and looked up in their registry.
//!
//! A preset is the weakest level of a package's settings. Its scripts have names such as `npm-build`,
//! so an entry of `scripts` replaces one and a key of `flow` takes its place.
//!
//! A look-up says "absent" only on the registry's own word. Any other failure exits 2.

use super::members::{Member, Reader, Tool};
use crate::base::RepoPath;
use crate::model::workspace::{AutoVersion, FlowKey, RangePolicy, Sequence};

/// Its cache is empty, since npm answers from a stale one when the registry is out of reach.
const NPM_VERIFY: &str = r#"cache=$(mktemp -d) || exit 2
said=$(npm view --cache "$cache" "$MANIFEST_NAME@$DISPAT_NEW_VERSION" version 2>&1); status=$?
rm -rf "$cache"
case $status:$said in 0:*"$DISPAT_NEW_VERSION"*) exit 0 ;; 0:* | *E404*) exit 1 ;; *) exit 2 ;; esac
"#;
const NPM_TAG: &str =
    r#"--tag "$([ "$DISPAT_CHANNEL" = stable ] && echo latest || echo "$DISPAT_CHANNEL")""#;
/// Yarn has no `--if-present`.
const YARN_BUILD: &str = r#"has=$(node -p '"build" in (require("./package.json").scripts || {})') || exit 1
[ "$has" = false ] || yarn run build
"#;
/// The lock file of Yarn 1 does not list the members.
const YARN_LOCK: &str = "case $(yarn --version) in 1.*) ;; \
    *) YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install --mode update-lockfile ;; esac";
/// Each module is a package of its own. `revision` serves a POM that takes its version from there.
const MAVEN: &str = r#"mvn --batch-mode --non-recursive -Drevision="$DISPAT_NEW_VERSION""#;
const CRATES_URL: &str =
    "${CRATES_URL:-https://crates.io}/api/v1/crates/$MANIFEST_NAME/$DISPAT_NEW_VERSION";
const PYPI_URL: &str = "${PYPI_URL:-https://pypi.org}/pypi/$MANIFEST_NAME/$DISPAT_NEW_VERSION/json";

/// The value of `preset`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all(deserialize = "camelCase"))]
pub(crate) enum PresetChoice {
    None,
    #[serde(untagged)]
    Tool(Tool),
}

/// What a tool's preset gives one package.
#[derive(Clone, Copy)]
pub(super) struct Preset<'a> {
    pub(super) tool: Tool,
    pub(super) member: &'a Member,
}

/// A lock file, and the script that brings it up to date.
pub(super) struct Lock {
    pub(super) file: RepoPath,
    pub(super) script: (String, Sequence),
    /// Whether it has to wait until every manifest is rewritten. In between, a consumer's range may
    /// not admit its provider, which the tool would then look for in the registry.
    pub(super) runs_before_commit: bool,
}

impl Preset<'_> {
    /// Its scripts, each with its key of `flow` and its name.
    pub(super) fn flow(self) -> impl Iterator<Item = (FlowKey, (String, Sequence))> {
        let stages = [
            (FlowKey::Build, "build", Some(self.build())),
            (FlowKey::Publish, "publish", self.publish()),
            (FlowKey::VerifyPublish, "verify", self.verify()),
        ];
        let script =
            move |(key, stage, it): (_, _, Option<_>)| Some((key, self.script(stage, it?)));
        stages.into_iter().filter_map(script)
    }

    /// The variables of those scripts, with every `$` kept from expansion.
    pub(super) fn env(&self) -> impl Iterator<Item = (String, String)> {
        let registry = self.member.registry.as_ref().filter(|_| self.member.ecosystem == "npm");
        let variables =
            [("MANIFEST_NAME", self.member.name.as_ref()), ("npm_config_registry", registry)];
        variables.into_iter().filter_map(|(name, it)| Some((name.into(), it?.replace('$', "$$"))))
    }

    /// A `go.mod` that names a tag before it is pushed cannot be built, so Go has none.
    pub(super) fn auto_version(&self) -> Option<AutoVersion> {
        let uses_protocol = self.member.needs.iter().any(|it| it.range.starts_with("workspace:"));
        // Other ranges are the tool's to fill in when it publishes, or mean the registry's copy.
        let protocol_ranges = || AutoVersion {
            matching: vec!["workspace:*.*".into()],
            range: RangePolicy::Template("workspace:^{version}".into()),
            ..AutoVersion::default()
        };
        match self.tool {
            Tool::Go => None,
            Tool::Pnpm => Some(protocol_ranges()),
            Tool::Yarn if uses_protocol => Some(protocol_ranges()),
            _ => Some(AutoVersion::default()),
        }
    }

    /// The lock file of the package in `dir`, if it has one.
    pub(super) fn lock(&self, reader: &Reader<'_>, dir: &RepoPath) -> Option<Lock> {
        let (names, command): (&[_], _) = match self.tool {
            Tool::Go | Tool::Maven => return None,
            Tool::Cargo => (&["Cargo.lock"], "cargo update --workspace"),
            Tool::Uv => (&["uv.lock"], "uv lock"),
            Tool::Poetry => (&["poetry.lock"], "poetry check --lock || poetry lock"),
            Tool::Npm => (
                &["npm-shrinkwrap.json", "package-lock.json"],
                "npm install --package-lock-only --ignore-scripts",
            ),
            Tool::Pnpm => (&["pnpm-lock.yaml"], "pnpm install --lockfile-only"),
            Tool::Yarn => (&["yarn.lock"], YARN_LOCK),
            Tool::Bun => {
                (&["bun.lock", "bun.lockb"], "bun install --lockfile-only --ignore-scripts")
            }
        };
        Some(Lock {
            file: names.iter().find_map(|name| reader.nearest(dir, name))?,
            script: self.script("lock", command.into()),
            runs_before_commit: self.member.ecosystem == "npm",
        })
    }

    fn script(&self, stage: &str, command: String) -> (String, Sequence) {
        (format!("{}-{stage}", self.tool.name()), vec![command])
    }

    fn build(&self) -> String {
        match self.tool {
            Tool::Cargo => "cargo build --release".into(),
            Tool::Go => "go build ./...".into(),
            Tool::Maven => format!("{MAVEN} install"),
            Tool::Uv => "uv build --clear --out-dir dist".into(),
            Tool::Poetry => "poetry build".into(),
            Tool::Yarn => YARN_BUILD.into(),
            Tool::Npm | Tool::Pnpm | Tool::Bun => {
                format!("{} run --if-present build", self.tool.name())
            }
        }
    }

    /// A Go module is published by its tag.
    fn publish(&self) -> Option<String> {
        Some(match self.tool {
            Tool::Go => return None,
            Tool::Cargo => "cargo publish --allow-dirty".into(),
            Tool::Maven => format!("{MAVEN} -DskipTests deploy"),
            Tool::Uv => "uv publish dist/*".into(),
            Tool::Poetry => "poetry publish --no-interaction".into(),
            Tool::Npm => format!("npm publish {NPM_TAG}"),
            Tool::Pnpm => format!("pnpm publish --no-git-checks {NPM_TAG}"),
            Tool::Bun => format!("bun publish {NPM_TAG}"),
            Tool::Yarn => format!(
                "case $(yarn --version) in 1.*) yarn publish --non-interactive {NPM_TAG} ;; \
                 *) yarn npm publish {NPM_TAG} ;; esac"
            ),
        })
    }

    /// There is none where it is not known which registry the tool publishes to.
    fn verify(&self) -> Option<String> {
        let url = match self.tool {
            Tool::Npm | Tool::Pnpm => return Some(NPM_VERIFY.into()),
            Tool::Cargo if self.member.registry.is_none() => CRATES_URL,
            Tool::Uv | Tool::Poetry => PYPI_URL,
            Tool::Cargo | Tool::Go | Tool::Maven | Tool::Yarn | Tool::Bun => return None,
        };
        Some(format!(
            "code=$(curl --silent --max-time 60 --user-agent dispat --output /dev/null --write-out '%{{http_code}}' \"{url}\")\n\
             case $code in 200) exit 0 ;; 404) exit 1 ;; *) exit 2 ;; esac\n"
        ))
    }
}
