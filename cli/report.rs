//! Putting what the core has found into the words of the log.

pub(crate) mod events;
pub(crate) mod lock;
pub(crate) mod manifests;
pub(crate) mod plan;
mod plan_document;
pub(crate) mod pool;
mod records;
pub(crate) mod refusal;
mod summary;
mod worker;

pub(crate) use plan_document::PlanDocument;
