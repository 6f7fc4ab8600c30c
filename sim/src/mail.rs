//! As much of git as a pool can see: trees, states and messages, and the branches of one mailbox.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use dispat_core::base::{BranchName, ObjectId};
use dispat_core::ports::{Envelope, Rejection, Tip, WriteOutcome};
use dispat_core::protocols::mail::{Body, Message, Work};

use crate::git::Files;
use crate::shared::object_id;

/// What every node of a simulated pool signs with.
pub(crate) const SECRET: &str = "shared";

/// A tree or a commit. It holds whatever it refers to, so to have it is to have all of that.
pub(crate) struct Object {
    pub(crate) id: ObjectId,
    pub(crate) parent: Option<Arc<Object>>,
    pub(crate) tree: Option<Arc<Object>>,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    Files(Files),
    /// A work tree, and the commit that it had checked out.
    State(ObjectId),
    /// A message, and what it claims to say.
    Message(Envelope, Option<Box<Message>>),
}

/// The kinds of message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum MessageKind {
    Assignment,
    Claim,
    Beat,
    Ready,
    Go,
    Result,
    Cancel,
    Ack,
}

impl Object {
    pub(crate) fn tree(files: Files) -> Arc<Self> {
        let id = object_id(&files);
        Arc::new(Self { id, parent: None, tree: None, content: Content::Files(files) })
    }

    pub(crate) fn state(tree: Arc<Self>, parent: Option<Arc<Self>>, head: ObjectId) -> Arc<Self> {
        let id = object_id(&(&tree, &parent, head));
        Arc::new(Self { id, parent, tree: Some(tree), content: Content::State(head) })
    }

    /// `parent` and `tree` are the objects that `envelope` names.
    pub(crate) fn message(
        envelope: Envelope,
        parent: Option<Arc<Self>>,
        tree: Option<Arc<Self>>,
    ) -> Arc<Self> {
        let (id, message) = (object_id(&envelope), Message::parse(&envelope).ok().map(Box::new));
        Arc::new(Self { id, parent, tree, content: Content::Message(envelope, message) })
    }

    /// Its own files, or those of its tree.
    pub(crate) fn files(&self) -> Option<&Files> {
        match &self.content {
            Content::Files(files) => Some(files),
            _ => self.tree.as_ref()?.files(),
        }
    }

    pub(crate) fn as_message(&self) -> Option<&Message> {
        if let Content::Message(_, message) = &self.content { message.as_deref() } else { None }
    }

    pub(crate) fn kind(&self) -> Option<(Work, MessageKind)> {
        let message = self.as_message()?;
        let kind = match message.body {
            Body::Assignment(_) => MessageKind::Assignment,
            Body::Claim { .. } => MessageKind::Claim,
            Body::Beat { .. } => MessageKind::Beat,
            Body::Ready { .. } => MessageKind::Ready,
            Body::Go { .. } => MessageKind::Go,
            Body::Result(_) => MessageKind::Result,
            Body::Cancel { .. } => MessageKind::Cancel,
            Body::Ack(_) => MessageKind::Ack,
        };
        Some((message.header.kind, kind))
    }

    pub(crate) fn is(&self, kind: MessageKind) -> bool {
        self.kind().is_some_and(|(_, own)| own == kind)
    }

    /// This commit, and then its ancestors.
    pub(crate) fn lineage(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |object| object.parent.as_ref())
    }
}

impl Hash for Object {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.7} {:?}", self.id, self.kind())
    }
}

/// A move of one branch, with the commit that travels.
#[derive(Debug, Clone, Hash)]
pub(crate) struct BranchUpdate {
    pub(crate) branch: BranchName,
    pub(crate) expected: Option<ObjectId>,
    pub(crate) new: Option<Arc<Object>>,
}

/// The mailbox that all nodes share.
#[derive(Debug, Clone, Default, Hash)]
pub(crate) struct Mailbox(pub(crate) BTreeMap<BranchName, Arc<Object>>);

impl Mailbox {
    pub(crate) fn list(&self, prefix: &str) -> Vec<Tip> {
        let matching = self.0.iter().filter(|(branch, _)| branch.as_str().starts_with(prefix));
        matching.map(|(branch, tip)| Tip { branch: branch.clone(), digest: tip.id }).collect()
    }

    pub(crate) fn swap(&mut self, update: &BranchUpdate) -> WriteOutcome {
        let BranchUpdate { branch, expected, new } = update;
        let found = self.0.get(branch).map(|tip| tip.id);
        match new {
            Some(new) if found == *expected || found == Some(new.id) => {
                self.0.insert(branch.clone(), Arc::clone(new))
            }
            None if found == *expected && found.is_some() => self.0.remove(branch),
            _ => return WriteOutcome::Rejected(Rejection::Stale),
        };
        WriteOutcome::Landed
    }
}
