//! The preset for Cargo.

use super::{Preset, Step};

/// Sets `registry` as `cargo publish` would. No stable command of Cargo's prints its configuration.
const REGISTRY: &str = r#"settings() {
    dir=$PWD
    while cat "$dir/.cargo/config" "$dir/.cargo/config.toml"; [ -n "$dir" ]; do dir=${dir%/*}; done
    cat "${CARGO_HOME:-$HOME/.cargo}/config" "${CARGO_HOME:-$HOME/.cargo}/config.toml"
} 2>/dev/null
default=$(settings | tr -d " \"'" | sed -n 's/^\(registry\.\)\{0,1\}default=\([A-Za-z0-9_-]*\).*/\2/p' | head -n 1)
registry=${MANIFEST_REGISTRY:-${CARGO_REGISTRY_DEFAULT:-${default:-crates-io}}}
"#;

/// Some versions of Cargo answer from the workspace, and then say `(from ./path)`.
const VERIFY: &str = r#"said=$(cargo info --color never --registry "$registry" "$MANIFEST_NAME@$DISPAT_NEW_VERSION" 2>&1)
case $?:$said in
    0:*"(from ."* | 0:*"(from /"*) exit 2 ;;
    0:*"version: $DISPAT_NEW_VERSION"*) exit 0 ;;
    *"could not find \`$MANIFEST_NAME"*) exit 1 ;;
    *) exit 2 ;;
esac
"#;

/// Anybody may list a crate's owners, but Cargo asks for a token first.
const RIGHTS: &str = r#"said=$(cargo owner --list --registry "$registry" "$MANIFEST_NAME" 2>&1)
case $said in *"no token found"* | *"token rejected"*) echo "$said" >&2; exit 1 ;; esac
"#;

const PACK: &str = r#"files=$(cargo package --list --allow-dirty ${MANIFEST_REGISTRY:+--registry "$MANIFEST_REGISTRY"}) || exit
[ -z "$DISPAT_DRY_RUN" ] || echo "$files"
"#;

const PUBLISH: &str =
    r#"cargo publish --allow-dirty ${MANIFEST_REGISTRY:+--registry "$MANIFEST_REGISTRY"}"#;

pub(super) fn fill_in(preset: &mut Preset) {
    preset.scripts = vec![
        (Step::Lock, "cargo update --workspace".into()),
        (Step::Build, "cargo build --release".into()),
        (Step::Pack, PACK.into()),
        (Step::Rights, [REGISTRY, RIGHTS].concat()),
        (Step::Publish, PUBLISH.into()),
        (Step::Verify, [REGISTRY, VERIFY].concat()),
    ];
}
