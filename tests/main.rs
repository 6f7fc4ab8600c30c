//! Tests that drive the real `dispat`, and the contract suites on the real adapters.
#![cfg(test)]

mod contract;
mod init;
mod layout;
mod log;
mod manual;
mod preview;
mod repositories;
mod shell;
mod status;
mod support;
mod usage;
