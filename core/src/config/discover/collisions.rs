//! Names that two packages must not share: those of manifests, and those of tags.

use std::collections::BTreeMap;

use super::inherit::Settings;
use crate::base::Version;
use crate::config::error::Result;
use crate::model::workspace::Package;

pub(super) fn check_manifest_names(packages: &[Package], settings: &[Settings<'_>]) -> Result<()> {
    let mut owners = BTreeMap::new();
    for (package, settings) in packages.iter().zip(settings) {
        for name in settings.manifest_names {
            let owner = *owners.entry(&name.value).or_insert(&package.name);
            if *owner != package.name {
                return Err(name.error(format_args!(
                    "manifestNames: {:?} is stated by both package {owner:?} and package {:?}",
                    name.value, package.name
                )));
            }
        }
    }
    Ok(())
}

/// Refuses an alias that a later run would take for a release, or that two packages would move.
pub(super) fn check_aliases(packages: &[Package], settings: &[Settings<'_>]) -> Result<()> {
    let stable = Version::new(1, 4, 2);
    let pre = semver::Prerelease::new("beta.4").unwrap_or_default();
    let samples = [stable.clone(), Version { pre, ..stable }];
    // Trying every alias on every package's format would take their number squared.
    let mut by_prefix = BTreeMap::<&str, Vec<&Package>>::new();
    for package in packages {
        by_prefix.entry(package.tags.prefix()).or_default().push(package);
    }
    let mut writers = BTreeMap::new();
    for (Package { name, repository, .. }, settings) in packages.iter().zip(settings) {
        let with_samples = |alias| samples.iter().map(move |version| (alias, version));
        for (alias, version) in settings.aliases.iter().flat_map(with_samples) {
            let tag = alias.format.render(name, version);
            let text = tag.as_str();
            let mut candidates =
                text.char_indices().filter_map(|(end, _)| by_prefix.get(&text[..end])).flatten();
            let reads =
                |it: &&&Package| it.repository == *repository && it.tags.read(text).is_some();
            if let Some(reader) = candidates.find(reads) {
                return Err(alias.keys.format.error(format_args!(
                    "package {name:?}: alias tag {tag:?} would be read back as a release tag of package {:?}; give the alias a form that no tagFormat has",
                    reader.name
                )));
            }
            let writer = *writers.entry((*repository, tag.clone())).or_insert(name);
            if writer != name {
                return Err(alias.keys.format.error(format_args!(
                    "packages {writer:?} and {name:?} both write the alias tag {tag:?}; put {{name}} in its format, or set it on one package"
                )));
            }
        }
    }
    Ok(())
}
