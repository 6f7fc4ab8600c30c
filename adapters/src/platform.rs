//! Everything that depends on the operating system. Linux is the one that is tested.

mod process_group;

pub(crate) use process_group::ProcessGroup;
