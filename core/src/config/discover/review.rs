//! What `review: true` means for a workspace.

use crate::base::{Code, read_stated};
use crate::config::Files;
use crate::config::error::{ConfigError, Result};
use crate::model::proposal::{MAX_RECORD_BYTES, Proposed};
use crate::model::workspace::{Package, ProposedVersion, Workspace};

/// Notes the versions that proposals have written into manifests.
pub(super) fn note(files: &dyn Files, workspace: &mut Workspace) -> Result<()> {
    if !workspace.is_reviewed() {
        return Ok(());
    }
    if workspace.fleet.is_some() {
        let message = "review: true cannot be used in a fleet, since one pull request cannot change \
            several repositories; release each repository alone, or take the key out";
        return Err(ConfigError::coded(Code::E356, message));
    }
    for package in &mut workspace.packages {
        let path = Proposed::path(&package.name);
        // A release reads the committed record, and reports what is wrong with it.
        let bytes = files.read(&path.under(&workspace.root), MAX_RECORD_BYTES).unwrap_or_default();
        let record = Proposed::parse(&path, &bytes).ok();
        package.stated.proposed = record.and_then(|record| written_by(record, package));
    }
    Ok(())
}

fn written_by(record: Proposed, package: &Package) -> Option<ProposedVersion> {
    let stated = read_stated(&package.stated.version.as_ref()?.text)?;
    let stated_before = record.stated_before.filter(|_| stated == record.version)?;
    Some(ProposedVersion { version: record.version, stated_before })
}
