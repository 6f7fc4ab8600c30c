//! The presets for uv and Poetry.

use super::{Preset, Step};
use crate::base::RepoPath;
use crate::config::members::{Reader, Tool};
use crate::formats::manifest::VersionSource;
use crate::formats::markup::{Node, Result};

/// Sets `version` to the spelling that the names of the files have.
const VERSION: &str = r#"version=$(echo "$DISPAT_NEW_VERSION" |
    sed -E 's/-(alpha|a)\.?/a/; s/-(beta|b)\.?/b/; s/-(rc|c|preview|pre)\.?/rc/; s/-dev\.?/.dev/')
"#;

/// The tag that these plugins would read does not exist yet.
const PRETEND: &str = r#"export SETUPTOOLS_SCM_PRETEND_VERSION="$version" PDM_BUILD_SCM_VERSION="$version" \
    POETRY_DYNAMIC_VERSIONING_BYPASS="$version" UV_DYNAMIC_VERSIONING_BYPASS="$version"
"#;

/// Sets where uv uploads to, where that can be read, and its credentials.
const UV_INDEX: &str = r#"upload=${UV_PUBLISH_URL:-$MANIFEST_REGISTRY} index=${UV_PUBLISH_CHECK_URL:-$MANIFEST_INDEX}
if [ -n "$UV_PUBLISH_INDEX" ]; then
    named() { echo "$MANIFEST_INDEXES" | awk -v name="$UV_PUBLISH_INDEX" -v at="$1" '$1 == name { print $at }'; }
    index=$(named 2) upload=$(named 3); upload=${upload:-unknown}
elif [ -z "$upload" ] && grep -qs publish-url "${UV_CONFIG_FILE:-/etc/uv/uv.toml}" "${XDG_CONFIG_HOME:-$HOME/.config}/uv/uv.toml"; then
    upload=unknown
fi
user=${UV_PUBLISH_USERNAME:-__token__} password=${UV_PUBLISH_PASSWORD:-$UV_PUBLISH_TOKEN}
"#;

/// The same for Poetry, which takes another repository only on its command line.
const POETRY_INDEX: &str = r#"upload= index= user= password=
if [ -n "$PYPI_REPOSITORY" ]; then
    name=$(echo "$PYPI_REPOSITORY" | tr 'a-z.-' 'A-Z__')
    upload=$(printenv "POETRY_REPOSITORIES_${name}_URL" || poetry config "repositories.$PYPI_REPOSITORY.url" | grep -o "http[^']*")
    upload=${upload:-unknown}
    user=$(printenv "POETRY_HTTP_BASIC_${name}_USERNAME" || echo __token__)
    password=$(printenv "POETRY_HTTP_BASIC_${name}_PASSWORD" || printenv "POETRY_PYPI_TOKEN_$name")
fi
"#;

/// Sets `page` to the index's list of the package's files, and `code` to the status of that answer.
/// The credentials go only to the host that is uploaded to, and stand on no command line.
const PAGE: &str = r#"case ${index:+known}:${PYPI_URL:+given}:${upload%/} in
    known:*) ;;
    :given:*) index=$PYPI_URL/simple ;;
    :: | ::https://upload.pypi.org/legacy) index=https://pypi.org/simple ;;
    ::*/legacy) index=${upload%/legacy*}/simple ;;
    ::*/packages/pypi | ::*/api/packages/*/pypi) index=${upload%/}/simple ;;
esac
origin() { echo "$1" | cut -d / -f 1-3; }
[ "$(origin "$index")" = "$(origin "$upload")" ] || password=
page=$([ -z "$index" ] || { [ -z "$password" ] || printf '%s:%s\n' "$user" "$password" | sed 's/["\\]/\\&/g; s/.*/user = "&"/'; } |
    curl --config - --silent --location --netrc-optional --max-time 60 --max-filesize 67108864 --user-agent dispat \
        --header 'Cache-Control: no-cache' --write-out '\n%{http_code}' "${index%/}/$MANIFEST_NAME/") || page=
code=$(echo "$page" | tail -n 1)
"#;

const VERIFY: &str = r#"case $code in 200) ;; 404) exit 1 ;; *) exit 2 ;; esac
case $page in *"-$version.tar.gz"*) ;; *) exit 1 ;; esac
case $page in *"-$version-"*) exit 0 ;; *) exit 1 ;; esac
"#;

const RIGHTS: &str = r#"case ${password:+sent}:$code in sent:401) echo "the index does not take these credentials" >&2; exit 1 ;; esac
"#;

const PACK: &str = r#"set -- dist/*
[ -e "$1" ] || exit 0
case $* in *"-$version.tar.gz"* | *"-$version-"*) ;; *) echo "the build has not made version $version, but $*" >&2; exit 1 ;; esac
for sdist in dist/*-"$version".tar.gz; do
    [ -f "$sdist" ] || continue
    [ -z "$DISPAT_DRY_RUN" ] || tar -tzf "$sdist" | cut -d / -f 2- | grep '[^/]$'
    if tar -xzOf "$sdist" "$(basename "$sdist" .tar.gz)/PKG-INFO" | grep '^Requires-Dist: .*@ *file:' >&2; then
        echo "nobody else has that folder; require a range of versions, and keep the path for development" >&2; exit 1
    fi
done
"#;

/// An upload that was cut short is finished, since an index may refuse a file that it has.
const UV_PUBLISH: &str = r#"set --
for file in dist/*; do case $code:$page in 200:*">${file#dist/}<"*) ;; *) set -- "$@" "$file" ;; esac; done
uv publish "$@"
"#;

const POETRY_PUBLISH: &str = r#"case $code:$page in 200:*"-$version.tar.gz"* | 200:*"-$version-"*) set -- --skip-existing ;; *) set -- ;; esac
poetry publish --no-interaction ${PYPI_REPOSITORY:+--repository "$PYPI_REPOSITORY"} "$@"
"#;

pub(super) fn fill_in(
    preset: &mut Preset,
    tool: Tool,
    reader: &Reader<'_>,
    dir: &RepoPath,
) -> Result<()> {
    let (lock, build, index, publish) = if tool == Tool::Uv {
        set_indexes(preset, reader, dir)?;
        ("uv lock", "uv build --clear --out-dir dist", UV_INDEX, UV_PUBLISH)
    } else {
        ("poetry check --lock || poetry lock", "poetry build", POETRY_INDEX, POETRY_PUBLISH)
    };
    let document = reader.document(&dir.join(tool.manifest()))?;
    let is_by_tags = document.is_some_and(|it| it.manifest().version_source == VersionSource::Tags);
    let with_page = |script| [VERSION, index, PAGE, script].concat();
    preset.scripts = vec![
        (Step::Lock, lock.into()),
        (Step::Build, if is_by_tags { [VERSION, PRETEND, build].concat() } else { build.into() }),
        (Step::Pack, [VERSION, PACK].concat()),
        (Step::Rights, with_page(RIGHTS)),
        (Step::Publish, with_page(publish)),
        (Step::Verify, with_page(VERIFY)),
    ];
    preset.outputs = vec!["dist".into()];
    preset.published = preset.outputs.clone();
    Ok(())
}

/// uv reads its settings at the top of the workspace, and there `uv.toml` comes first.
fn set_indexes(preset: &mut Preset, reader: &Reader<'_>, dir: &RepoPath) -> Result<()> {
    let mut top = dir.clone();
    for folder in dir.ancestors() {
        if reader.tree(&folder.join("pyproject.toml"))?["tool"]["uv"]["workspace"].is_map() {
            top = folder;
            break;
        }
    }
    let (own_file, project) =
        (reader.tree(&top.join("uv.toml"))?, reader.tree(&top.join("pyproject.toml"))?);
    let settings = if own_file.is_map() { &own_file } else { &project["tool"]["uv"] };
    let line = |index: &Node| {
        let [name, url, upload] = ["name", "url", "publish-url"].map(|key| index[key].text());
        Some(format!("{} {} {}\n", name?, url?, upload?))
    };
    let named: String = settings["index"].items().iter().filter_map(line).collect();
    preset.set("MANIFEST_REGISTRY", settings["publish-url"].text());
    preset.set("MANIFEST_INDEX", settings["check-url"].text());
    preset.set("MANIFEST_INDEXES", Some(&named));
    Ok(())
}
