//! Releasing three repositories as one graph.

mod failures;
mod locks;
mod peers;

use std::ops::Deref;

use serde_json::{Value, json};

use crate::support::{Checkout, Monorepo, UPLOAD, VERIFY};

/// A control repository whose sources `sdk` and `web` hold `core` and `shop`, which uses `core`.
/// It declares the first itself, and imports the file of the second. Neither has been released.
pub(crate) struct Fleet {
    control: Checkout,
    pub(crate) sdk: Checkout,
    pub(crate) web: Checkout,
}

impl Deref for Fleet {
    type Target = Checkout;

    fn deref(&self) -> &Checkout {
        &self.control
    }
}

/// Publishes to the journal, unless a file named after the package says to fail.
fn publishing(monorepo: Monorepo) -> Monorepo {
    let publish = format!("[ ! -e \"$SANDBOX/fail-$DISPAT_PACKAGE\" ] && {UPLOAD}");
    let monorepo = monorepo.stage("publish", &publish).stage("verifyPublish", VERIFY);
    monorepo.pushing().config(json!({ "commit": { "branch": "main" } })).file(".gitignore", "dist")
}

impl Fleet {
    fn new() -> Self {
        Self::with(json!({}), json!({}))
    }

    /// The same, with patches to the control file and to that of `web`.
    pub(crate) fn with(control: Value, web: Value) -> Self {
        let home = Checkout::empty();
        let sdk = publishing(Monorepo::new()).package("core").change("core", "feat: sort");
        let web =
            publishing(Monorepo::new()).config(web).package("shop").change("shop", "feat: cart");
        let (sdk, web) = (sdk.build_in(home.sibling("sdk")), web.build_in(home.sibling("web")));
        for (name, source) in [("sdk", &sdk), ("web", &web)] {
            home.add_submodule(name, &format!("src/{name}"), source);
        }
        let fleet = json!({
            "configs": ["src/web/dispat.json"],
            "spaces": { "libs": { "path": "src/sdk/packages" } },
            "dependencies": { "shop": ["core"] },
        });
        let control = publishing(Monorepo::new().runs_in_a_folder()).config(fleet).config(control);
        let control = control.build_in(home);
        Self {
            sdk: control.submodule("src/sdk", &sdk),
            web: control.submodule("src/web", &web),
            control,
        }
    }

    /// The fleet after its first release, with a feature in `core` that ripples to `shop`.
    fn rippling() -> Self {
        let fleet = Self::new();
        fleet.dispat(["release"]).succeeds();
        fleet.sdk.change("core", "feat(core)^: filter");
        fleet.sdk.push();
        fleet.pin();
        fleet
    }

    /// Pins the sources as they are checked out.
    fn pin(&self) {
        self.commit("build: move the pins");
        self.push();
    }

    /// A clone as a pipeline makes it, in which the sources are detached.
    fn fresh(&self, name: &str) -> Self {
        let control = self.clone_with(name, &["--recurse-submodules"]);
        let (sdk, web) =
            (control.submodule("src/sdk", &self.sdk), control.submodule("src/web", &self.web));
        Self { control, sdk, web }
    }

    pub(crate) fn locks(&self) -> [bool; 3] {
        [&self.control, &self.sdk, &self.web].map(|repo| repo.origin().lock().is_some())
    }

    #[track_caller]
    fn has_nothing_to_release(&self) {
        self.dispat(["release", "--require-release"]).exits(3);
    }
}

#[test]
fn a_feature_ripples_to_another_repository_and_a_second_run_has_nothing_to_do() {
    let fleet = Fleet::rippling().fresh("ci");
    let run = fleet.command(["release"]).json().run();
    let composed = run.succeeds().event("polyrepo workspace composed");
    assert_eq!(composed["repositories"], json!(["control", "sdk", "web"]));
    assert_eq!(fleet.journal(), ["core@0.1.0", "shop@0.1.0", "core@0.2.0", "shop@0.1.1"]);
    assert_eq!(fleet.sdk.origin().tags(), ["core@0.1.0", "core@0.2.0"]);
    assert!(fleet.origin().tags().is_empty());
    let entries = fleet.web.origin().git(["show", "main:packages/shop/CHANGELOG.md"]);
    assert!(entries.contains("- core: 0.1.0 -> 0.2.0"), "{entries}");

    let log = fleet.origin().git(["log", "-2", "--format=%s", "--name-only", "main"]);
    assert_eq!(log, "chore(release): shop@0.1.1\n\nsrc/web\nchore(release): core@0.2.0\n\nsrc/sdk");
    assert_eq!(
        fleet.origin().git(["rev-parse", "main:src/web"]),
        fleet.web.commit_of("shop@0.1.1")
    );
    fleet.has_nothing_to_release();
    fleet.fresh("later").has_nothing_to_release();
}

#[test]
fn a_source_off_its_pin_is_refused_with_the_command_that_fixes_it() {
    let fleet = Fleet::new();
    fleet.sdk.change("core", "feat: unpinned");
    for command in ["status", "release"] {
        let run = fleet.command([command]).json().run();
        assert_eq!(run.exits(1).never_says("lock acquired").codes(), ["E330"]);
        run.says("`git submodule update -- src/sdk` goes back to the pin");
    }
    fleet.git(["submodule", "update", "--", "src/sdk"]);
    fleet.dispat(["release"]).succeeds();

    let bare = fleet.clone_as("bare");
    bare.dispat(["status"]).exits(1).says("E330").says("git submodule update --init");
    let url = format!("file://{}", fleet.sdk.origin().root().display());
    bare.git([
        "-c",
        &format!("submodule.sdk.url={url}"),
        "submodule",
        "update",
        "--init",
        "--depth=1",
    ]);
    bare.dispat(["status"]).exits(1).says("E330").says("repository sdk is shallow");
}

#[test]
fn each_repository_has_its_own_hooks_and_shell() {
    let note = |name| {
        format!("echo {name} $DISPAT_STAGE $(basename $PWD) ${{VIA:-sh}} >>\"$SANDBOX/journal\"")
    };
    let hooks = |name| json!({ "scripts": { "note": note(name), "publish": "true" }, "run": { "beforeAll": "note", "beforePush": "note" } });
    let mut web = hooks("own");
    web["shell"] = json!(["env", "VIA=env", "sh", "-c"]);
    let fleet = Fleet::with(hooks("control"), web);
    fleet.dispat(["release"]).succeeds();
    assert_eq!(
        fleet.journal(),
        [
            "control beforeAll repo sh",
            "own beforeAll web env",
            "control beforePush sdk sh",
            "control beforePush repo sh",
            "own beforePush web env",
            "control beforePush repo sh"
        ]
    );
}

#[test]
fn since_reads_each_source_from_its_pin_and_a_moved_pin_is_no_change() {
    let tools = json!({ "packages": { "tools": { "path": "." } }, "scripts": { "name": "echo in $DISPAT_PACKAGE" } });
    let fleet = Fleet::with(tools, json!({ "scripts": { "name": "echo in $DISPAT_PACKAGE" } }));
    fleet.web.change("shop", "fix: total");
    fleet.commit("fix: take it up");
    let run = fleet.dispat(["run", "name", "--since", "HEAD~"]);
    run.succeeds().says("in shop").never_says("in core").never_says("in tools");
}

#[test]
fn a_release_without_a_checkpoint_needs_a_baseline() {
    let fleet = Fleet::new();
    fleet.web.tag("shop@1.0.0");
    let run = fleet.dispat(["status"]);
    run.exits(1).says("E333").says("{consumer: shop, releaseTag: shop@1.0.0, repository: sdk");

    let mut config: Value = serde_json::from_str(&fleet.read("dispat.json")).unwrap();
    config["repositoryBaselines"] = json!([{ "consumer": "shop", "releaseTag": "shop@1.0.0", "repository": "sdk", "revision": "main" }]);
    fleet.write("dispat.json", config.to_string());
    fleet.dispat(["status"]).succeeds();
}

#[test]
fn the_output_of_exec_is_the_scripts_alone() {
    let fleet = Fleet::with(json!({ "scripts": { "say": "echo word" } }), json!({}));
    assert_eq!(fleet.dispat(["exec", "say"]).succeeds().stdout, "word\n");
}
