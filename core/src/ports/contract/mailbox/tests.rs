//! The checks pass a sound mailbox, and catch each flaw planted in it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use async_trait::async_trait;
use futures::executor::block_on;

use super::*;
use crate::ports::{RemoteError, is_message_name};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Flaw {
    StagesAnything,
    LosesOutputs,
    LosesStates,
    IgnoresLimits,
    Forces,
    SendsWhatItLacks,
    FetchesToList,
    ReachesEveryBranch,
}

#[derive(Clone, Hash)]
enum Object {
    Message(Envelope),
    State(ObjectId),
    Tree(String),
}

type Objects = BTreeMap<ObjectId, Object>;

#[derive(Default)]
struct Server {
    objects: Objects,
    branches: BTreeMap<BranchName, ObjectId>,
}

struct Machine<'a> {
    server: &'a Mutex<Server>,
    objects: Mutex<Objects>,
    flaw: Option<Flaw>,
}

impl Machine<'_> {
    fn is(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    fn holds(&self, id: ObjectId) -> bool {
        self.objects.lock().unwrap().contains_key(&id)
    }

    fn store(&self, object: Object) -> ObjectId {
        let mut hasher = DefaultHasher::new();
        object.hash(&mut hasher);
        let id = ObjectId::from_bytes(&hasher.finish().to_le_bytes().repeat(4)).unwrap();
        self.objects.lock().unwrap().insert(id, object);
        id
    }

    fn copy(&self, id: ObjectId, from: &Objects, to: &mut Objects) {
        let Some(object) = from.get(&id) else { return };
        to.insert(id, object.clone());
        let links = match object {
            Object::Message(message) => {
                [message.parent, message.outputs.filter(|_| !self.is(Flaw::LosesOutputs))]
            }
            Object::State(tree) if !self.is(Flaw::LosesStates) => [Some(*tree), None],
            Object::State(_) | Object::Tree(_) => [None, None],
        };
        links.into_iter().flatten().for_each(|link| self.copy(link, from, to));
    }

    fn reaches(&self, branch: &BranchName) -> bool {
        branch.as_str().starts_with(MAILBOX_PREFIX) || self.is(Flaw::ReachesEveryBranch)
    }

    fn apply(&self, Move { branch, expected, new }: &Move) -> WriteOutcome {
        let is_sendable = new.is_none_or(|id| self.holds(id)) || self.is(Flaw::SendsWhatItLacks);
        if !self.reaches(branch) || !is_sendable {
            return WriteOutcome::Unknown(refusal());
        }
        let mut server = self.server.lock().unwrap();
        let held = server.branches.get(branch).copied();
        if held != *expected && (held.is_none() || held != *new) && !self.is(Flaw::Forces) {
            return STALE;
        }
        server.branches.remove(branch);
        if let Some(new) = *new {
            self.copy(new, &self.objects.lock().unwrap(), &mut server.objects);
            server.branches.insert(branch.clone(), new);
        }
        LANDED
    }
}

fn refusal() -> RemoteError {
    RemoteError::Unusable("no".into())
}

#[async_trait]
impl Node for Machine<'_> {
    fn mailbox(&self) -> &dyn Mailbox {
        self
    }

    async fn capture(&self, content: &str) -> Captured {
        let tree = self.store(Object::Tree(content.into()));
        Captured { state: self.store(Object::State(tree)), outputs: tree }
    }

    async fn has(&self, id: ObjectId) -> bool {
        let object = self.objects.lock().unwrap().get(&id).cloned();
        if let Some(Object::State(tree)) = object { self.holds(tree) } else { object.is_some() }
    }
}

#[async_trait]
impl Mailbox for Machine<'_> {
    async fn list(&self, prefix: &str) -> Result<Vec<Tip>, RemoteError> {
        let server = self.server.lock().unwrap();
        if self.is(Flaw::FetchesToList) {
            self.objects.lock().unwrap().extend(server.objects.clone());
        }
        let wanted = server.branches.iter().filter(|(name, _)| name.as_str().starts_with(prefix));
        Ok(wanted.map(|(branch, &digest)| Tip { branch: branch.clone(), digest }).collect())
    }

    async fn fetch(
        &self,
        branch: &BranchName,
        _: &[ObjectId],
    ) -> Result<Option<ObjectId>, RemoteError> {
        let server = self.server.lock().unwrap();
        let tip = server.branches.get(branch).copied();
        if let Some(tip) = tip {
            self.copy(tip, &server.objects, &mut self.objects.lock().unwrap());
        }
        self.reaches(branch).then_some(tip).ok_or_else(refusal)
    }

    async fn open(
        &self,
        commit: ObjectId,
        limit: usize,
    ) -> Result<Result<Envelope, Malformed>, RemoteError> {
        Ok(match self.objects.lock().unwrap().get(&commit).ok_or_else(refusal)? {
            Object::Message(message) if message.body.len() <= limit => Ok(message.clone()),
            Object::Message(message) if self.is(Flaw::IgnoresLimits) => Ok(message.clone()),
            Object::Message(_) => Err(Malformed::Oversize),
            Object::State(_) | Object::Tree(_) => Err(Malformed::Unreadable),
        })
    }

    async fn stage(&self, envelope: &Envelope) -> Result<ObjectId, RemoteError> {
        let is_fit = is_message_name(&envelope.name)
            && envelope.signature.len() <= MAX_SIGNATURE_BYTES
            && [envelope.parent, envelope.outputs].into_iter().flatten().all(|id| self.holds(id));
        let is_taken = is_fit || self.is(Flaw::StagesAnything);
        is_taken.then(|| self.store(Object::Message(envelope.clone()))).ok_or_else(refusal)
    }

    async fn swap(&self, moves: &[Move]) -> Vec<WriteOutcome> {
        moves.iter().map(|one| self.apply(one)).collect()
    }
}

/// The rules that `check` and `race` find broken.
fn broken_rules(flaw: Option<Flaw>) -> [Option<&'static str>; 2] {
    let server = Mutex::default();
    let [a, b] = [(); 2].map(|()| Machine { server: &server, objects: Mutex::default(), flaw });
    let results = [block_on(check(&a, &b)), block_on(race(&[&a, &b]))];
    results.map(|result| result.err().map(|violation| violation.rule))
}

#[test]
fn a_sound_mailbox_passes() {
    assert_eq!(broken_rules(None), [None, None]);
}

#[test]
fn each_flaw_breaks_its_rule() {
    for (flaw, rule) in [
        (Flaw::StagesAnything, "a digest names one envelope and needs no mailbox"),
        (Flaw::LosesOutputs, "a chain arrives as it was sent, with its outputs"),
        (Flaw::LosesStates, "a state travels, and what was fetched can be passed on"),
        (Flaw::IgnoresLimits, "a body beyond the limit is refused"),
        (Flaw::Forces, "a move needs the expected tip"),
        (Flaw::SendsWhatItLacks, "each move of a call has its own outcome"),
        (Flaw::FetchesToList, "a listing matches a prefix and transfers nothing"),
        (Flaw::ReachesEveryBranch, "other branches are out of reach"),
    ] {
        assert_eq!(broken_rules(Some(flaw))[0], Some(rule), "{flaw:?}");
    }
    assert_eq!(broken_rules(Some(Flaw::Forces))[1], Some("of rival answers exactly one lands"));
}
