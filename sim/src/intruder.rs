//! Somebody who can push to the mailbox, and does not have the secret.

use std::collections::BTreeMap;
use std::sync::Arc;

use dispat_core::model::outputs::{Origin, OutputIndex, Source};
use dispat_core::model::workspace::Platform;
use dispat_core::ports::{Envelope, Timestamp};
use dispat_core::protocols::mail::{Ack, Body, Ended, Message, Phase, Report, Secret, Work};

use crate::git::Files;
use crate::mail::{Content, MessageKind, Object};
use crate::ports::entries;
use crate::project::OUTPUT;

/// What no build writes. It has the length of what one does, so only a digest tells them apart.
pub(crate) const POISON: &[u8] = b"toxic";

/// Whether [`forge`] has an answer to `tip`.
pub(crate) fn can_answer(tip: &Object) -> bool {
    tip.kind().is_some_and(|(_, kind)| !matches!(kind, MessageKind::Result | MessageKind::Ack))
}

/// The message after `tip` that would do the most harm, right in everything but its signature.
pub(crate) fn forge(tip: &Arc<Object>) -> Option<Arc<Object>> {
    let (message, first) = (tip.as_message()?, tip.lineage().last()?);
    let mut report = Report { status: Ended::Succeeded, ..Report::default() };
    let mut tree = None;
    if let (Work::Build, Body::Assignment(assignment)) =
        (message.header.kind, &first.as_message()?.body)
    {
        let poisoned = poisoned();
        let origin = Origin {
            run: message.header.run.clone(),
            plan_digest: message.header.plan_digest,
            task: message.header.task.clone(),
            attempt: message.header.attempt,
            generation: message.header.generation,
            node: message.header.node.clone(),
            package: assignment.package.name.clone(),
            version: assignment.package.version.clone(),
            repositories: (assignment.repositories.iter())
                .map(|state| Source { name: state.name.clone(), snapshot: state.snapshot })
                .collect(),
            platform: Platform::default(),
            roots: assignment.outputs.clone(),
            inputs: Vec::new(),
        };
        report.outputs = Some(OutputIndex::new(origin, poisoned.id, entries(poisoned.files()?)));
        tree = Some(poisoned);
    }
    let body = match tip.kind()?.1 {
        MessageKind::Assignment => Body::Claim { claimant: "intruder".into() },
        MessageKind::Ready => Body::Go { ready: tip.id, not_after: Timestamp::MAX },
        MessageKind::Cancel => {
            Body::Ack(Ack { cancel: tip.id, phase: Phase::Inputs, command_started: false })
        }
        _ => Body::Result(Box::new(report)),
    };
    let tree = tree.filter(|_| matches!(body, Body::Result(_)));
    let message = Message { assignment: Some(first.id), body, ..message.clone() };
    let envelope =
        message.seal(&Secret::new("a guess"), Some(tip.id), tree.as_ref().map(|tree| tree.id));
    Some(Object::message(envelope, Some(Arc::clone(tip)), tree))
}

/// The signed message of `tip`, with other outputs beside it.
pub(crate) fn alter(tip: &Object) -> Option<Arc<Object>> {
    let (Content::Message(envelope, _), tree) = (&tip.content, poisoned()) else { return None };
    let altered = Envelope { outputs: Some(tree.id), ..envelope.clone() };
    Some(Object::message(altered, tip.parent.clone(), Some(tree)))
}

fn poisoned() -> Arc<Object> {
    Object::tree(Files::new(BTreeMap::from([(OUTPUT.into(), POISON.into())])))
}
