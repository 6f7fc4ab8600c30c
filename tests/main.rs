//! Tests that drive the real `dispat`, and the contract suites on the real adapters.
#![cfg(test)]

mod actions;
mod configuration;
mod contract;
mod doctor;
mod examples;
mod fleet;
mod forge;
mod histories;
mod ignore;
mod init;
mod layout;
mod ledger;
mod lock;
mod log;
mod manifests;
mod manual;
mod object_folders;
mod pool;
mod preview;
mod real;
mod release;
mod repositories;
mod run;
mod scripting;
mod shell;
mod stalls;
mod state;
mod status;
mod steps;
mod stored;
mod support;
mod timeouts;
mod usage;
mod watch;
mod webhooks;
