//! Putting what the core has found into the words of the log.

pub(crate) mod events;
pub(crate) mod lock;
pub(crate) mod plan;
mod plan_document;
mod records;
mod refusal;
mod summary;

pub(crate) use plan_document::PlanDocument;
