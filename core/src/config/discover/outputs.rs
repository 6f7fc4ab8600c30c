//! Output roots that would destroy something when they are installed.

use super::inherit::Settings;
use crate::base::Code;
use crate::config::error::Result;
use crate::config::keys::placement::PathOwners;
use crate::config::root::RootConfig;
use crate::config::spanned::Spanned;
use crate::model::workspace::Package;

pub(super) fn check(
    config: &RootConfig,
    packages: &[Package],
    settings: &[Settings<'_>],
) -> Result<()> {
    if config.sweep_outputs.is_empty() && settings.iter().all(|of| of.outputs.is_none()) {
        return Ok(());
    }
    let refuse = |root: &Spanned, key: String, problem: String| {
        let message = format!("{key} {:?} {problem}; name a folder of its own", root.value);
        Err(root.error(message).with_code(Some(Code::E225)))
    };
    let (mut folders, mut built) = (PathOwners::default(), PathOwners::default());
    for package in packages {
        folders.insert(package.dir.as_str(), &package.name);
    }
    let conflict = |built: &PathOwners<_>, path: &str| {
        if let Some(owner) = folders.within(path) {
            return Some(format!("is or holds the folder of package {owner:?}"));
        }
        let owner = built.overlapping(path)?;
        Some(format!("overlaps the buildOutputs of package {owner:?}"))
    };
    for (Package { name, dir, .. }, settings) in packages.iter().zip(settings) {
        for root in settings.outputs.unwrap_or_default() {
            let path = dir.join(&root.value);
            if let Some(problem) = conflict(&built, path.as_str()) {
                return refuse(root, format!("package {name:?}: buildOutputs"), problem);
            }
            built.insert(path.as_str(), name);
        }
    }
    for (script, roots) in &config.sweep_outputs {
        for root in roots {
            if let Some(problem) = conflict(&built, &root.value) {
                return refuse(root, format!("runOutputs[{script:?}]"), problem);
            }
        }
    }
    Ok(())
}
