//! What the user asks for. No command imports another.

pub mod recover;
pub mod release;
pub mod setup;
pub mod step;
pub mod sweep;
