//! The headings under which the help lists flags. A flag without one comes first.

pub(super) const CHANGELOG: &str = "The changelog";
pub(super) const CHECKS: &str = "Checks";
pub(super) const CONDITIONS: &str = "In place of the condition";
pub(super) const CONFIGURATION: &str = "Configuration, for every command";
pub(super) const EDITS: &str = "Edits";
pub(super) const FORGE: &str = "The forge";
pub(super) const LOG: &str = "The log, for every command";
pub(super) const MACHINES: &str = "Other machines";
pub(super) const MESSAGE: &str = "One message";
pub(super) const OUTPUT: &str = "Output";
pub(super) const PACKAGES: &str = "Choosing packages";
pub(super) const RUNNING: &str = "Running the command";
pub(super) const TAGGING: &str = "Tagging and pushing";
