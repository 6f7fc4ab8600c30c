//! The keys of spaces and packages, as entries of a file above them and as files of their own.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::collections::{Named, OneOrMany};
use super::dependencies::{Provider, declaration};
use super::layer::{Layer, PackageEntry};
use super::paths;
use super::versioning::{self, VersionRule};
use crate::config::document::Document;
use crate::config::error::{ConfigError, Result};
use crate::config::locate::member;
use crate::config::members::Tool;
use crate::config::normalize;
use crate::config::shape::Shape;
use crate::config::spanned::Spanned;
use crate::model::workspace::FlowKey;

/// What the root and a space have in common.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ParentKeys {
    /// For each package, the packages that it depends on.
    #[schemars(extend("wants" = "an object keyed by consumer, as in {app: [lib]}"))]
    dependencies: Named<Vec<Provider>>,
    /// Settings for single packages, and the packages that are in no space.
    packages: Named<PackageKeys>,
    #[serde(flatten)]
    layer: Layer,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("owner" = true))]
pub(crate) struct SpaceKeys {
    /// The folders that hold the space's packages.
    path: Option<OneOrMany<Spanned>>,
    /// The group that the space's packages share a version with.
    version_group: Option<Spanned>,
    #[serde(flatten)]
    parent: ParentKeys,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("owner" = true, "refused" = {
    "spaces": "spaces cannot be set on a package entry",
    "packages": "packages cannot be set on a package entry",
}))]
struct PackageKeys {
    /// The folder of a package that is in no space.
    path: Option<Spanned>,
    /// The group that the package shares a version with.
    version_group: Option<Spanned>,
    /// The packages that this package depends on.
    dependencies: Vec<Provider>,
    /// The names that manifests use for the package.
    manifest_names: Vec<Spanned>,
    /// More names for the package in the scope of a commit.
    #[schemars(extend("keepEmpty" = true))]
    scopes: Option<Vec<String>>,
    #[serde(flatten)]
    layer: Layer,
}

/// An entry of `spaces`.
#[derive(Debug)]
pub(crate) struct SpaceEntry {
    pub(crate) paths: Vec<Spanned>,
    pub(crate) layer: Layer,
}

impl ParentKeys {
    pub(crate) fn into_root_layer(self) -> Result<Layer> {
        let mode = self.layer.versioning.as_ref().map(versioning::root_mode).transpose()?;
        self.into_layer(mode.map(VersionRule::Mode))
    }

    fn into_space_layer(self, version_rule: Option<VersionRule>) -> Result<Layer> {
        if let Some(path) = self.packages.0.iter().find_map(|(_, entry)| entry.path.as_ref()) {
            let message = "path cannot be set in a space's packages entry";
            return Err(path.place.error_of_owner(message));
        }
        self.into_layer(version_rule)
    }

    fn into_layer(self, version_rule: Option<VersionRule>) -> Result<Layer> {
        let mut layer = self.layer;
        layer.version_rule = version_rule;
        layer.packages = self.packages.convert(|name, keys| keys.into_entry(name))?;
        for (consumer, providers) in self.dependencies.0 {
            for provider in providers {
                layer.dependencies.push(declaration(Some(&consumer), provider)?);
            }
        }
        Ok(layer)
    }
}

impl SpaceKeys {
    /// The space of one of the tools of `discover` needs no path.
    pub(crate) fn into_entry(
        self,
        name: &Spanned,
        discover: &[Spanned<Tool>],
    ) -> Result<SpaceEntry> {
        if name.value.trim().is_empty() {
            return Err(name.place.error_in("a space needs a name"));
        }
        let rule = VersionRule::either(self.parent.layer.versioning.as_ref(), self.version_group)?;
        let paths = self.path.map(OneOrMany::into_vec).unwrap_or_default();
        let is_of_tool =
            discover.iter().any(|it| it.value.name().eq_ignore_ascii_case(&name.value));
        if paths.is_empty() && !is_of_tool {
            let message = "path is required, and names the folder that holds the packages";
            return Err(name.place.error_in(message));
        }
        let paths = paths::space_folders(&paths)?;
        Ok(SpaceEntry { paths, layer: self.parent.into_space_layer(rule)? })
    }
}

impl PackageKeys {
    fn into_entry(self, key: Spanned) -> Result<PackageEntry> {
        if key.value.trim().is_empty() {
            return Err(key.place.error_in("a package needs a name"));
        }
        let path = self.path.as_ref().map(paths::folder).transpose()?;
        Ok(PackageEntry { key, path, layer: self.into_layer()? })
    }

    fn into_layer(self) -> Result<Layer> {
        let mut layer = self.layer;
        if let Some(login) = layer.flow.0.get(&FlowKey::Login) {
            return Err(login.place.error_of_owner(
                "flow.login cannot be overridden per package, because it runs once for a space",
            ));
        }
        if let Some(name) = self.manifest_names.iter().find(|name| name.value.trim().is_empty()) {
            return Err(name.place.invalid("is an empty name"));
        }
        layer.version_rule = VersionRule::either(layer.versioning.as_ref(), self.version_group)?;
        let declarations = self.dependencies.into_iter().map(|it| declaration(None, it));
        layer.dependencies = declarations.collect::<Result<_>>()?;
        layer.manifest_names = self.manifest_names;
        layer.scopes = self.scopes;
        Ok(layer)
    }
}

/// Reads the file in the folder of a space. If it has both, `versionGroup` wins over `versioning`.
pub(crate) fn read_space_file(document: &Document) -> Result<Layer> {
    static SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<SpaceKeys>);
    refuse_root_key(document, "spaces", "")?;
    refuse(document, "path", "path cannot be set in a space folder's config file")?;
    let keys: SpaceKeys = normalize::read(document, &SHAPE, document.path.display().to_string())?;
    let rule =
        VersionRule::group_or_mode(keys.parent.layer.versioning.as_ref(), keys.version_group)?;
    keys.parent.into_space_layer(rule)
}

/// Reads the file in the folder of a package.
pub(crate) fn read_package_file(document: &Document) -> Result<Layer> {
    static SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<PackageKeys>);
    let remedy = "; if it is one, list the folder in a .dispatexclude beside it";
    refuse_root_key(document, "packages", remedy)?;
    refuse_root_key(document, "spaces", remedy)?;
    refuse(document, "path", "path cannot be set in a package folder's config file")?;
    normalize::read::<PackageKeys>(document, &SHAPE, document.path.display().to_string())?
        .into_layer()
}

fn refuse_root_key(document: &Document, key: &str, remedy: &str) -> Result<()> {
    let file = document.path.file_name().unwrap_or_default().display();
    let problem = "so the folder looks like a monorepo root of its own";
    refuse(document, key, &format!("{file} declares {key}, {problem}{remedy}"))
}

fn refuse(document: &Document, key: &str, message: &str) -> Result<()> {
    match member(&document.top, key) {
        Some(node) => Err(ConfigError::at(&node.origin, message).of(document.path.display())),
        None => Ok(()),
    }
}
