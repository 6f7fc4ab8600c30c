//! The ports' contracts on the real adapters, and the ways in which git could break them.

mod checkouts;
mod connections;
mod faults;
mod mailbox;
mod races;
mod records;
mod remote_refs;
mod site;
mod stores;

use dispat_adapters::clock::SystemClock;
use dispat_core::contract;

#[tokio::test]
async fn the_system_clock_keeps_the_contract() {
    contract::clock::check(&SystemClock::default()).await.unwrap();
}
