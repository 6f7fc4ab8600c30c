//! The presets for npm, pnpm, Yarn and Bun.

use std::collections::BTreeSet;

use super::{Preset, Step};
use crate::base::RepoPath;
use crate::config::members::{Reader, Tool};
use crate::formats::markup::{Node, Result};

const AT_ROOT: &str = "cd \"$MANIFEST_ROOT\" || exit 2\n";

/// The conditions of `exports` that runtimes and bundlers set by themselves. Any other is a project's
/// own, and may well lead to sources that are not published.
const CONDITIONS: [&str; 11] = [
    "default",
    "import",
    "require",
    "module",
    "module-sync",
    "types",
    "node",
    "browser",
    "deno",
    "bun",
    "worker",
];

/// A dist-tag must not read as a range, and a backport must not take `latest`.
const TAG: &str = r"case $DISPAT_CHANNEL:$DISPAT_IS_LATEST in
    stable:false) tag=release-$DISPAT_MAJOR.x ;; stable:*) tag=${MANIFEST_TAG:-latest} ;; *) tag=$DISPAT_CHANNEL ;;
esac
";

const BEFORE_PACK: &str = r#"into=$(mktemp -d) || exit
trap 'rm -rf "$into"' EXIT
"#;

/// Node finds `lib/index` as `lib/index.js`, and `lib` as a folder.
const CHECK_PACK: &str = r#"for archive in "$into"/*.tgz; do
    [ -f "$archive" ] || continue
    tar -tzf "$archive" | cut -d / -f 2- | sed 's|^\./||' | sort >"$into/files"
    [ -z "$DISPAT_DRY_RUN" ] || cat "$into/files"
    echo "$MANIFEST_FILES" | awk '
        NR == FNR { has[$0]; name = $0; if (sub(/\.(js|json|node|d\.ts)$/, "", name)) has[name]
                    while (sub(/\/[^\/]*$/, "")) has[$0]; next }
        $0 != "" && !($0 in has) { print "the package lacks " $0 ", which package.json names"; lacks = 1 }
        END { exit lacks }' "$into/files" - >&2 || exit
done
"#;

/// Sets the arguments that name the registry which npm publishes to. That of a scope comes first.
/// Where the tool does not print its default, as when that has a password in it, it needs none.
const REGISTRY: &str = r#"scope=; case $MANIFEST_NAME in @*) scope=${MANIFEST_NAME%%/*} ;; esac
setting() { $tool config get "$1" | grep '^http' | sed 's/registry.yarnpkg.com/registry.npmjs.org/'; }
registry=$MANIFEST_SCOPE_REGISTRY
[ -n "$registry" ] || [ -z "$scope" ] || registry=$(setting "$scope:registry")
[ "$tool" = npm ] || [ "${MANIFEST_REGISTRY:-$registry}" = "${registry:-$MANIFEST_REGISTRY}" ] || exit $unknown
registry=${registry:-${MANIFEST_REGISTRY:-$(setting registry)}}
[ -n "$registry" ] || [ "$tool" = "$client" ] || exit $unknown
set -- ${registry:+"--registry=$registry" ${scope:+"--$scope:registry=$registry"}}
"#;

/// The cache is empty, since npm answers from a stale one when the registry is out of reach.
const VIEW: &str = r#"cache=$(mktemp -d) || exit 2
said=$(npm_config_cache=$cache $client view "$MANIFEST_NAME@$DISPAT_NEW_VERSION" version "$@" 2>&1); status=$?
rm -rf "$cache"
case $status:$said in
    0:*"$DISPAT_NEW_VERSION"*) exit 0 ;; 0:* | *E404* | *FETCH_404* | *PACKAGE_NOT_FOUND*) exit 1 ;; *) exit 2 ;;
esac
"#;

/// Trusted publishing has no identity before it publishes.
const UNLESS_TRUSTED: &str = "[ -z \"$ACTIONS_ID_TOKEN_REQUEST_URL$NPM_ID_TOKEN\" ] || exit 0\n";

const WHO_AM_I: &str = r#"said=$($client whoami "$@" 2>&1) ||
    case $said in *ENEEDAUTH* | *E401* | *UNAUTHORIZED*) echo "$said" >&2; exit 1 ;; esac
"#;

/// Yarn reads a scope from the scope's own registry, whichever it publishes to.
const BERRY_VERIFY: &str = r#"scope=${MANIFEST_NAME%%/*}; scope="npmScopes[\"${scope#@}\"]"
setting() { yarn config get "$1" | grep '^http' | sed 's|/$||'; }
registry=${MANIFEST_REGISTRY%/}
for key in "$scope.npmPublishRegistry" npmPublishRegistry npmRegistryServer; do registry=${registry:-$(setting "$key")}; done
own=$(setting "$scope.npmRegistryServer")
[ -n "$registry" ] && [ "${own:-$registry}" = "$registry" ] || exit 2
said=$(YARN_NPM_REGISTRY_SERVER=$registry yarn npm info "$MANIFEST_NAME" --fields versions --json 2>&1)
case $?:$said in 0:*"\"$DISPAT_NEW_VERSION\""*) exit 0 ;; 0:*'"versions"'* | *"404 (Not Found)"*) exit 1 ;; *) exit 2 ;; esac
"#;

const BERRY_RIGHTS: &str = r#"[ -z "$MANIFEST_REGISTRY" ] || exit 0
set --; case $MANIFEST_NAME in @*) scope=${MANIFEST_NAME%%/*}; set -- --scope "${scope#@}" ;; esac
said=$(yarn npm whoami --publish "$@" 2>&1) || case $said in *YN0033* | *YN0041*) echo "$said" >&2; exit 1 ;; esac
"#;

const BUN_VERIFY: &str = r#"[ -z "$MANIFEST_REGISTRY$MANIFEST_SCOPE_REGISTRY" ] || exit 2
said=$(bun info "$MANIFEST_NAME" versions --json 2>&1)
case $?:$said in 0:*"\"$DISPAT_NEW_VERSION\""*) exit 0 ;; 0:*]* | *"404 Not Found"*) exit 1 ;; *) exit 2 ;; esac
"#;

/// `whoami` asks only the default registry, and a scope may have another.
const BUN_RIGHTS: &str = r#"scope=${MANIFEST_NAME%%/*}
for dir in . "$MANIFEST_ROOT" "$HOME" "${XDG_CONFIG_HOME:-$HOME}"; do
    ! grep -qs -e "$scope:registry" -e scopes "$dir/.npmrc" "$dir/bunfig.toml" "$dir/.bunfig.toml" || exit 0
done
said=$(bun pm whoami 2>&1) || case $said in *"missing authentication"*) echo "$said" >&2; exit 1 ;; esac
"#;

pub(super) fn fill_in(
    preset: &mut Preset,
    tool: Tool,
    reader: &Reader<'_>,
    dir: &RepoPath,
) -> Result<()> {
    let manifest = reader.tree(&dir.join(tool.manifest()))?;
    if preset.lock_file.is_none() {
        preset.home = workspace_around(reader, dir)?;
    }
    let root = reader.tree(&preset.home.join(tool.manifest()))?;
    let name = tool.name();
    let has_build = !manifest["scripts"]["build"].is_null();
    let builds_at_root = !has_build && !root["scripts"]["build"].is_null();

    let mut scripts = vec![
        (Step::Lock, [AT_ROOT, &lock(tool)].concat()),
        (Step::Install, [AT_ROOT, &install(tool, preset.lock_file.is_some())].concat()),
        (Step::Build, if has_build { format!("{name} run build") } else { "true".into() }),
        (Step::Pack, pack(tool, &manifest)),
        (Step::Rights, [UNLESS_TRUSTED, &rights(tool)].concat()),
        (Step::Publish, [TAG, &publish(tool)].concat()),
        (Step::Verify, verify(tool)),
    ];
    scripts.extend(builds_at_root.then(|| (Step::BuildRoot, format!("{AT_ROOT}{name} run build"))));
    preset.scripts = scripts;

    let scope = manifest["name"].text().and_then(|it| it.split_once('/')).unwrap_or_default().0;
    let of_scope = manifest["publishConfig"][format!("{scope}:registry").as_str()].text();
    preset.set("MANIFEST_SCOPE_REGISTRY", of_scope);
    preset.set("MANIFEST_TAG", manifest["publishConfig"]["tag"].text());
    let manager = root["packageManager"].text().unwrap_or_default();
    let is_later_yarn = reader.nearest(dir, ".yarnrc.yml").is_some()
        || manager.starts_with("yarn@") && !manager.starts_with("yarn@1.");
    let overridden: &[_] = match tool {
        Tool::Pnpm => &["main", "bin", "exports", "types", "typings", "directory"],
        Tool::Yarn if is_later_yarn => &["main", "bin", "exports"],
        _ => &[],
    };
    let files = entry_files(&manifest, overridden);
    preset.set("MANIFEST_FILES", Some(&files.iter().copied().collect::<Vec<_>>().join("\n")));
    preset.published = published_parts(&manifest, &files);
    if has_build {
        let folders = files.iter().filter_map(|file| Some(file.split_once('/')?.0));
        let built: BTreeSet<_> = folders.filter(|folder| !["src", ".."].contains(folder)).collect();
        preset.outputs = built.into_iter().map(String::from).collect();
        preset.feeds_consumers = true;
    }
    Ok(())
}

/// The files and folders at the top of the package that may be packed. The empty path is all of them.
fn published_parts(manifest: &Node, entry_files: &BTreeSet<&str>) -> Vec<String> {
    if let Some(directory) = manifest["publishConfig"]["directory"].text() {
        // It may lie outside the package.
        return vec![String::new(), directory.into()];
    }
    if manifest["files"].is_null() {
        return vec![String::new()];
    }
    let listed = manifest["files"].items().iter().filter_map(Node::text);
    let paths = listed.filter(|it| !it.starts_with('!')).chain(entry_files.iter().copied());
    let tops = paths.map(|path| {
        let top = path.split('/').find(|part| !matches!(*part, "" | ".")).unwrap_or_default();
        if top.contains(['*', '?', '[', '{', '(']) { "" } else { top }
    });
    tops.filter(|top| *top != "..").collect::<BTreeSet<_>>().into_iter().map(String::from).collect()
}

fn workspace_around(reader: &Reader<'_>, dir: &RepoPath) -> Result<RepoPath> {
    for folder in dir.ancestors() {
        let has_members = !reader.tree(&folder.join("package.json"))?["workspaces"].is_null();
        if has_members || reader.has(&folder.join("pnpm-workspace.yaml")) {
            return Ok(folder);
        }
    }
    Ok(dir.clone())
}

/// Yarn 1 and its successors have one name, and little else in common.
///
/// The `sh` of macOS takes a pattern's lone `)` for the end of a `$(...)` around the `case`.
fn by_yarn(classic: &str, later: &str) -> String {
    format!("case $(yarn --version) in\n(1.*)\n{classic}\n;;\n(*)\n{later}\n;;\nesac\n")
}

fn lock(tool: Tool) -> String {
    match tool {
        Tool::Pnpm => "pnpm install --lockfile-only --no-frozen-lockfile".into(),
        // The lock file of Yarn 1 does not list the members.
        Tool::Yarn => by_yarn(
            "true",
            "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install --mode update-lockfile",
        ),
        Tool::Bun => "bun install --lockfile-only --ignore-scripts".into(),
        _ => "npm install --package-lock-only --ignore-scripts --no-audit --no-fund".into(),
    }
}

/// None of them writes a lock file, and each takes the tools that a build needs under any `NODE_ENV`.
fn install(tool: Tool, has_lock: bool) -> String {
    let frozen = |otherwise| if has_lock { "--frozen-lockfile" } else { otherwise };
    match tool {
        Tool::Pnpm => format!("NODE_ENV= pnpm install {}", frozen("--no-lockfile")),
        Tool::Yarn => by_yarn(
            &format!("yarn install --production=false {}", frozen("--no-lockfile")),
            if has_lock { "yarn install --immutable" } else { "yarn install --no-immutable" },
        ),
        Tool::Bun => format!("bun install {}", frozen("--no-save")),
        _ => "npm install --no-save --include=dev --no-audit --no-fund".into(),
    }
}

fn pack(tool: Tool, manifest: &Node) -> String {
    // Packing does not run it, and many packages are built there.
    let has_hook = !manifest["scripts"]["prepublishOnly"].is_null();
    let hook = if has_hook {
        format!("{} run prepublishOnly || exit\n", tool.name())
    } else {
        String::new()
    };
    let pack = match tool {
        Tool::Pnpm => r#"pnpm pack --pack-destination "$into""#.into(),
        Tool::Yarn => {
            by_yarn(r#"yarn pack --filename "$into/a.tgz""#, r#"yarn pack --out "$into/a.tgz""#)
        }
        Tool::Bun => r#"bun pm pack --destination "$into""#.into(),
        _ => r#"npm pack --pack-destination "$into""#.to_owned(),
    };
    let pack = format!("said=$({{\n{pack}\n}} 2>&1) || {{ echo \"$said\" >&2; exit 1; }}\n");
    [&hook, BEFORE_PACK, &pack, CHECK_PACK].concat()
}

fn publish(tool: Tool) -> String {
    match tool {
        Tool::Pnpm => r#"pnpm publish --no-git-checks --tag "$tag""#.into(),
        Tool::Yarn => by_yarn(
            r#"yarn publish --non-interactive --tag "$tag""#,
            r#"yarn npm publish --tag "$tag""#,
        ),
        _ => format!(r#"{} publish --tag "$tag""#, tool.name()),
    }
}

/// Has `client` ask the registry that `tool` publishes to. If that cannot be told, it exits `unknown`.
fn asking(tool: Tool, unknown: u8, question: &str) -> String {
    let client = if tool == Tool::Pnpm { "pnpm" } else { "npm" };
    format!("{AT_ROOT}tool={} client={client} unknown={unknown}\n{REGISTRY}{question}", tool.name())
}

fn verify(tool: Tool) -> String {
    match tool {
        Tool::Yarn => by_yarn(&asking(tool, 2, VIEW), BERRY_VERIFY),
        Tool::Bun => BUN_VERIFY.into(),
        _ => asking(tool, 2, VIEW),
    }
}

fn rights(tool: Tool) -> String {
    let has_own_token =
        "[ -z \"$NPM_AUTH_TOKEN$YARN_AUTH_TOKEN$YARN_NPM_AUTH_TOKEN\" ] || exit 0\n";
    match tool {
        Tool::Yarn => by_yarn(&[has_own_token, &asking(tool, 0, WHO_AM_I)].concat(), BERRY_RIGHTS),
        Tool::Bun => BUN_RIGHTS.into(),
        _ => asking(tool, 0, WHO_AM_I),
    }
}

/// The files that the published manifest names. Of a pattern, that is the folder which it starts with.
///
/// The tool takes the keys in `overridden` from `publishConfig`.
fn entry_files<'a>(manifest: &'a Node, overridden: &[&str]) -> BTreeSet<&'a str> {
    let overrides = &manifest["publishConfig"];
    let is_overridden = |key| overridden.contains(&key) && !overrides[key].is_null();
    // Another folder is published then, with a manifest that only the build makes.
    if is_overridden("directory") {
        return BTreeSet::new();
    }
    let field = |key| {
        if is_overridden(key) { &overrides[key] } else { &manifest[key] }
    };
    let commands = field("bin").members().iter().map(|command| &command.node);
    let plain = ["main", "types", "typings", "bin"].map(field).into_iter().chain(commands);
    let paths = plain.filter_map(Node::text).chain(exported(field("exports")));
    let paths = paths.map(|path| match path.split_once('*') {
        Some((start, _)) => start.rsplit_once('/').unwrap_or_default().0,
        None => path,
    });
    let paths = paths.map(|path| path.trim_start_matches("./").trim_end_matches('/'));
    paths.filter(|path| !matches!(*path, "" | ".")).collect()
}

/// The targets of `exports`. Of a list of fallbacks only the last has to exist.
fn exported(exports: &Node) -> Vec<&str> {
    let is_usual = |key: &str| key.starts_with('.') || CONDITIONS.contains(&key);
    let members = exports.members().iter().filter(|it| is_usual(&it.key)).map(|it| &it.node);
    exports
        .text()
        .into_iter()
        .chain(members.chain(exports.items().last()).flat_map(exported))
        .collect()
}
