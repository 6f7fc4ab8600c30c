//! One event of a webhook, and its body.

use serde_json::{Map, Value};

use crate::base::{Environment, Mask, NodeName};
use crate::model::workspace::webhook::pieces;
use crate::model::workspace::{PackageId, Role};
use crate::ports::Timestamp;

/// One event, as webhooks are told of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WebhookEvent {
    /// The package whose webhooks hear of it. Without one, the root's do.
    pub package: Option<PackageId>,
    /// Such as `package.published`.
    pub(super) name: String,
    pub(super) fields: Map<String, Value>,
}

/// What a process puts on all its events, and keeps out of them.
#[derive(Debug, Clone)]
pub struct Sender {
    /// Its part in a pool and its name there, if it has one.
    pub node: Option<(Role, NodeName)>,
    /// The secrets that it knows.
    pub mask: Mask,
}

impl WebhookEvent {
    pub(super) fn new(name: impl Into<String>, package: Option<PackageId>) -> Self {
        Self { package, name: name.into(), fields: Map::new() }
    }

    /// What a script has to say, about the stage that its `environment` describes.
    pub fn of_script(
        word: &str,
        progress: Option<u8>,
        message: &str,
        environment: &Environment,
    ) -> Self {
        let variable = |name| environment.non_empty(name);
        Self::new(format!("script.{word}"), None)
            .with("package", variable("DISPAT_PACKAGE"))
            .with("version", variable("DISPAT_NEW_VERSION"))
            .with("channel", variable("DISPAT_CHANNEL").filter(|channel| *channel != "stable"))
            .with("stage", variable("DISPAT_STAGE"))
            .with("worker", variable("DISPAT_EXECUTION_NODE"))
            .with("progress", progress)
            .with("message", Some(message).filter(|message| !message.is_empty()))
    }

    /// Adds a field, unless `value` is none.
    pub(super) fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.extend(Some((name.into(), value.into())).filter(|(_, value)| !value.is_null()));
        self
    }

    /// The event as it leaves `sender` at the time `now`.
    pub(super) fn stamped(self, sender: &Sender, now: Timestamp) -> Self {
        let (role, node) = sender.node.as_ref().map(|(role, name)| (*role, name.as_str())).unzip();
        let role = role.map(|role| if role == Role::Worker { "worker" } else { "orchestrator" });
        let mut stamped = Self::new(&self.name, self.package)
            .with("event", self.name)
            .with("timestamp", format!("{now:.0}"));
        stamped.fields.extend(self.fields);
        // Before any escaping, which would change how a secret is spelt.
        for (name, value) in &mut stamped.fields {
            let Value::String(text) = value else { continue };
            *text = match name.as_str() {
                "error" | "message" => sender.mask.apply(text).into_owned(),
                _ => sender.mask.apply_to_record(text).into_owned(),
            };
        }
        stamped.with("role", role).with("node", node)
    }

    /// The JSON payload, or `format` with its fields filled in.
    pub(super) fn body(&self, format: Option<&str>) -> String {
        let Some(format) = format else { return Value::from(self.fields.clone()).to_string() };
        let spelt = |value: &Value| {
            let json = value.to_string();
            if value.is_string() { json[1..json.len() - 1].to_owned() } else { json }
        };
        let value = |name: Option<&str>| self.fields.get(name?).map(spelt);
        pieces(format)
            .map(|(text, name)| text.to_owned() + &value(name).unwrap_or_default())
            .collect()
    }
}
