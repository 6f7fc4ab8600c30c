//! Tests that drive the real `dispat`, and the contract suites on the real adapters.
#![cfg(test)]

mod contract;
mod layout;
mod shell;
mod support;
