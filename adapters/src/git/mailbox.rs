//! A mailbox in the branches of a git remote.
//!
//! A message is a commit whose tree holds `dispat/<name>.json`, `dispat/<name>.sig` and perhaps the
//! folder `outputs`, and nothing else. A state is the commit that it is in the node's store. The id of
//! the commit is the digest of either.

mod folder;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use dispat_core::base::{BranchName, ObjectId, RefName, RemoteName};
use dispat_core::ports::{
    Envelope, MAILBOX_PREFIX, MAX_SIGNATURE_BYTES, Mailbox, Malformed, Move, RemoteError, Tip,
    WriteOutcome, is_message_name,
};
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use self::folder::Folder;
use super::objects::{Date, Item, Objects, unusable};
use super::shared_push::SharedPush;
use super::store::{ObjectStore, OutputsTree};
use super::wire::{Common, Endpoint, Load, Update, failed};

const MESSAGES: &str = "dispat";
const OUTPUTS: &str = "outputs";

/// [`Mailbox`] on the push URL of a git remote.
#[derive(Debug, Clone)]
pub struct GitMailbox {
    store: ObjectStore,
    endpoint: Endpoint,
    pushes: Arc<SharedPush>,
    folder: OnceLock<Option<Folder>>,
}

impl GitMailbox {
    /// The mailbox at `endpoint`, a URL or a path, for the node that sends from `store` and fetches into it.
    ///
    /// Nothing is looked at yet. A mailbox that cannot be used fails each call with
    /// [`RemoteError::Unusable`].
    pub fn over(store: &ObjectStore, endpoint: &str) -> Self {
        let endpoint = Endpoint::over(store, &RemoteName::new(endpoint));
        Self { store: store.clone(), endpoint, pushes: Arc::default(), folder: OnceLock::new() }
    }

    fn folder(&self) -> Option<&Folder> {
        self.folder.get_or_init(|| self.endpoint.folder().map(Folder)).as_ref()
    }

    /// The branches that start with `prefix`, and perhaps others.
    async fn branches(&self, prefix: &str) -> Result<Vec<Tip>, RemoteError> {
        if let Some(folder) = self.folder()
            && let Some(tips) = folder.branches().await
        {
            return Ok(tips);
        }
        let listed =
            self.endpoint.open()?.list(&[BranchName::new(prefix).to_ref().as_str()]).await?;
        let tips = listed.into_iter().filter_map(|listed| {
            let name = listed.name.as_str().strip_prefix(RefName::BRANCHES)?;
            Some(Tip { branch: name.into(), digest: listed.revision })
        });
        Ok(tips.collect())
    }

    /// The outputs beside `commit`, if it is a message that has any.
    fn outputs_of(&self, commit: ObjectId) -> Result<Option<OutputsTree>, RemoteError> {
        let objects = self.store.objects()?;
        Frame::read(&objects, commit)?.map_or(Ok(None), |frame| frame.read_outputs(&objects))
    }

    /// The frame of the commit that each of `moves` leads to, where that is a message.
    fn frames(&self, moves: &[Move]) -> Vec<Option<Frame>> {
        let objects = self.store.objects().ok();
        moves.iter().map(|to| Frame::read(objects.as_ref()?, to.new?).ok()?).collect()
    }
}

#[async_trait]
impl Mailbox for GitMailbox {
    async fn list(&self, prefix: &str) -> Result<Vec<Tip>, RemoteError> {
        let mut tips = self.branches(prefix).await?;
        tips.retain(|tip| {
            [MAILBOX_PREFIX, prefix].iter().all(|it| tip.branch.as_str().starts_with(it))
        });
        if let Some(sample) = tips.first() {
            self.store.match_format(sample.digest).await?;
        }
        Ok(tips)
    }

    async fn fetch(
        &self,
        branch: &BranchName,
        known: &[ObjectId],
    ) -> Result<Option<ObjectId>, RemoteError> {
        let name = own_ref(branch)?;
        let copy = |folder: &Folder| folder.fetch(&name, known, &self.store.objects().ok()?);
        if let Some(tip) = self.folder().and_then(copy) {
            return Ok(Some(tip));
        }
        let objects = self.store.objects()?;
        let is_message = |commit: &ObjectId| matches!(Frame::read(&objects, *commit), Ok(Some(_)));
        let common = if known.iter().all(is_message) {
            Common::OnlySmall(known)
        } else {
            Common::Only(known)
        };
        let fetched = self.endpoint.open()?.fetch(&name, common).await;
        // Git has no one way of saying that the fault lies with the objects at this end.
        let Some(tip) = fetched.inspect_err(|_| self.store.suspect())? else { return Ok(None) };
        if let Some(outputs) = self.outputs_of(tip)? {
            self.store.take_tree(outputs).await?;
        }
        Ok(Some(tip))
    }

    async fn open(
        &self,
        commit: ObjectId,
        limit: usize,
    ) -> Result<Result<Envelope, Malformed>, RemoteError> {
        let objects = self.store.objects()?;
        let Some(frame) = Frame::read(&objects, commit)? else {
            return Ok(Err(Malformed::Unreadable));
        };
        let Some(body) = objects.read(frame.body, Kind::Blob, limit)? else {
            return Ok(Err(Malformed::Oversize));
        };
        let signature = objects.read(frame.signature, Kind::Blob, MAX_SIGNATURE_BYTES)?;
        let outputs = frame.read_outputs(&objects)?.map(|tree| tree.parcel.digest);
        Ok(signature.ok_or(Malformed::Unreadable).map(|signature| Envelope {
            parent: frame.parent,
            name: frame.name.into(),
            body: body.into(),
            signature: signature.into(),
            outputs,
        }))
    }

    async fn stage(&self, envelope: &Envelope) -> Result<ObjectId, RemoteError> {
        let Envelope { parent, name, body, signature, outputs } = envelope;
        if !is_message_name(name) || signature.len() > MAX_SIGNATURE_BYTES {
            return Err(unusable(format_args!("the message {name:?} could not be read back")));
        }
        let outputs = match outputs {
            Some(outputs) => Some(self.store.to_tree(*outputs).await?),
            None => None,
        };
        let objects = self.store.objects()?;
        require(&objects, *parent, Kind::Commit)?;
        let files = [
            objects.write_file(&format!("{name}.json"), body)?,
            objects.write_file(&format!("{name}.sig"), signature)?,
        ];
        let folder = |name: &str, id| Item { name: name.into(), kind: EntryKind::Tree, id };
        let mut top = vec![folder(MESSAGES, objects.write_tree(&files)?)];
        top.extend(outputs.map(|tree| folder(OUTPUTS, tree)));
        let as_sender = self.store.answers_as_sender();
        let sender = parent.filter(|_| as_sender).and_then(|commit| objects.identity_of(commit));
        let by = sender.map_or_else(|| self.store.identity(), Ok)?;
        let tree = objects.write_tree(&top)?;
        objects.write_commit(tree, parent.as_slice(), "", name, (&by, Date::LATEST))
    }

    async fn swap(&self, moves: &[Move]) -> Vec<WriteOutcome> {
        let frames = self.frames(moves);
        let load = if frames.iter().flatten().any(|frame| frame.outputs.is_some()) {
            Load::Outputs
        } else if frames.iter().all(Option::is_some) {
            Load::Messages
        } else {
            Load::Other
        };
        let link = match self.endpoint.carrying(load).open() {
            Ok(link) => link,
            Err(error) => return vec![failed(error); moves.len()],
        };
        let updates = moves.iter().map(|Move { branch, expected, new }| {
            // One missing commit would make git give up on all the others.
            require(&link.objects, *new, Kind::Commit)?;
            Ok(Update { name: own_ref(branch)?, expected: *expected, new: *new })
        });
        // A message must not wait for another's files.
        if load != Load::Messages {
            return link.push(updates.collect()).await;
        }
        self.pushes.push(&link, updates.collect()).await
    }
}

fn own_ref(branch: &BranchName) -> Result<RefName, RemoteError> {
    if branch.as_str().starts_with(MAILBOX_PREFIX) {
        return Ok(branch.to_ref());
    }
    Err(unusable(format_args!("{branch:?} is no branch of a mailbox: those are {MAILBOX_PREFIX}*")))
}

fn require(objects: &Objects, id: Option<ObjectId>, kind: Kind) -> Result<(), RemoteError> {
    match id {
        Some(id) if !objects.has(id, kind)? => {
            Err(unusable(format_args!("this node has no {kind} {id}")))
        }
        _ => Ok(()),
    }
}

/// Where the parts of a message are.
struct Frame {
    parent: Option<ObjectId>,
    name: String,
    body: ObjectId,
    signature: ObjectId,
    /// The folder that holds those two, and the tree at the top.
    trees: [ObjectId; 2],
    outputs: Option<ObjectId>,
}

impl Frame {
    fn read_outputs(&self, objects: &Objects) -> Result<Option<OutputsTree>, RemoteError> {
        self.outputs.map_or(Ok(None), |tree| OutputsTree::read(objects, tree))
    }

    /// The frame of `commit`, if that has exactly the shape of a message.
    fn read(objects: &Objects, commit: ObjectId) -> Result<Option<Self>, RemoteError> {
        let commit = objects.read_commit(commit)?;
        let Some(commit) = commit.filter(|commit| commit.parents.len() <= 1) else {
            return Ok(None);
        };
        let is_folder = |item: &Item, name| item.name == name && item.kind == EntryKind::Tree;
        let (messages, outputs) = match objects.read_tree(commit.tree)?.as_deref() {
            Some([messages]) if is_folder(messages, MESSAGES) => (messages.id, None),
            Some([messages, outputs])
                if is_folder(messages, MESSAGES) && is_folder(outputs, OUTPUTS) =>
            {
                (messages.id, Some(outputs.id))
            }
            _ => return Ok(None),
        };
        let files = objects.read_tree(messages)?;
        let Some([body, signature]) = files.as_deref() else { return Ok(None) };
        let name = body.name.strip_suffix(".json").filter(|name| {
            is_message_name(name)
                && signature.name.strip_suffix(".sig") == Some(name)
                && [body.kind, signature.kind] == [EntryKind::Blob; 2]
        });
        Ok(name.map(|name| Self {
            parent: commit.parents.first().copied(),
            name: name.to_owned(),
            body: body.id,
            signature: signature.id,
            trees: [messages, commit.tree],
            outputs,
        }))
    }
}
