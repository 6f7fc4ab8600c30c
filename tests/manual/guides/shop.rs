//! The repository that all guides are about: an npm workspace in which `ui` depends on `core`.

use std::fs;

use serde_json::{Value, json};

use super::registry::Registry;
use crate::support::Checkout;
use crate::support::server::output;

const PACKAGES: [&str; 2] = ["@acme/core", "@acme/ui"];

/// Notes in the journal which machine has built the package.
const BUILD: &str = r#"mkdir -p dist && cp index.js dist/
echo "$npm_package_name ${DISPAT_EXECUTION_NODE:-here}" >>"$SANDBOX/journal""#;

/// npm's notices differ with its version, so they are off.
const NPM_SETTINGS: &str = "loglevel=warn\naudit=false\nfund=false\n\
                            update-notifier=false\nfetch-retries=0\n";

pub(super) struct Shop {
    pub(super) repo: Checkout,
    pub(super) registry: Registry,
}

impl Shop {
    /// Both packages are published and tagged at 1.0.0, and dispat is not set up.
    pub(super) fn new() -> Self {
        let repo = Checkout::empty();
        let registry = Registry::start(&PACKAGES);
        let url = registry.url();
        let login = format!("{}/:_authToken=npm-key-1", url.trim_start_matches("http:"));
        let npmrc = format!("registry={url}/\n{login}\n{NPM_SETTINGS}");
        fs::write(repo.sandbox().home().join(".npmrc"), npmrc).unwrap();

        let write = |file: &str, document: Value| repo.write(file, format!("{document:#}\n"));
        write(
            "package.json",
            json!({ "name": "shop", "private": true, "workspaces": ["packages/*"] }),
        );
        for name in ["core", "ui"] {
            let mut manifest = json!({
                "name": format!("@acme/{name}"),
                "version": "1.0.0",
                "main": "dist/index.js",
                "files": ["dist"],
                "scripts": { "build": "../../build.sh" },
            });
            if name == "ui" {
                manifest["dependencies"] = json!({ "@acme/core": "^1.0.0" });
            }
            write(&format!("packages/{name}/package.json"), manifest);
            repo.write(&format!("packages/{name}/index.js"), format!("exports.name = '{name}'\n"));
        }
        repo.write_script("build.sh", BUILD);
        repo.write(".gitignore", "node_modules\ndist\n");
        let mut npm = repo.sandbox().command("npm");
        output(npm.args(["install", "--package-lock-only"]).current_dir(repo.root()));

        repo.commit("chore: start the shop");
        for name in PACKAGES {
            repo.tag(&format!("{name}@1.0.0"));
        }
        repo.push();
        Self { repo, registry }
    }

    /// The same, with the file that `init --detect` writes.
    pub(super) fn with_dispat() -> Self {
        let shop = Self::new();
        shop.repo.dispat(["init", "--detect", "--format", "yaml"]).succeeds();
        shop.repo.commit("chore: release with dispat");
        shop.repo.push();
        shop
    }

    /// Pushes a change of `package`, as a colleague of the reader would.
    pub(super) fn push(&self, package: &str, message: &str) {
        let file = format!("packages/{package}/index.js");
        self.repo.write(&file, format!("{}// {message}\n", self.repo.read(&file)));
        self.repo.commit(message);
        self.repo.git(["push"]);
    }

    /// Checks that exactly these versions were uploaded, each once, and that the remote has their tags
    /// and no lock.
    #[track_caller]
    pub(super) fn has_released(&self, versions: &[&str]) {
        assert_eq!(self.registry.uploads(), versions);
        let mut tags = self.repo.origin().tags();
        tags.retain(|tag| !tag.ends_with("@1.0.0"));
        let mut expected = versions.to_vec();
        expected.sort_unstable();
        assert_eq!(tags, expected);
    }
}
