//! Planning the histories that real repositories have.

mod folders;
mod messages;
mod versions;
