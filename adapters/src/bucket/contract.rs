//! The contract suites of the state store and of the mailbox, on a [`Bucket`].

use dispat_core::contract::mailbox::Node;
use dispat_core::contract::{Violation, mailbox, remote_refs};
use dispat_core::ports::RemoteRefs;

use super::{Bucket, BucketMailbox, BucketRefs};
use crate::parcels::memory::MemoryNode;

const CLIENTS: usize = 6;
const RACES: usize = 5;

/// Runs both suites with their races. Each call of `connect` gives a client of the same bucket, which
/// is empty and made for the purpose. It needs a tokio runtime with timers.
pub async fn check<B: Bucket + 'static>(connect: impl Fn() -> B) -> Result<(), Violation> {
    let stores = [(); CLIENTS].map(|()| BucketRefs::new(connect()));
    let nodes = [(); CLIENTS].map(|()| MemoryNode::new(|it| BucketMailbox::new(connect(), it)));
    remote_refs::check(&stores[0], &stores[1]).await?;
    mailbox::check(&nodes[0], &nodes[1]).await?;
    for _ in 0..RACES {
        remote_refs::race(&stores.each_ref().map(|store| store as &dyn RemoteRefs)).await?;
        mailbox::race(&nodes.each_ref().map(Node::mailbox)).await?;
    }
    Ok(())
}
