//! Putting what the core has found into the words of the log.

pub(crate) mod plan;
mod plan_document;

pub(crate) use plan_document::PlanDocument;
