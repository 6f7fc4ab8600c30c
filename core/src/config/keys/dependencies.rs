//! `dependencies`, as declared. Discovery finds the packages at the two ends.

use crate::config::error::{Result, Stated, did_you_mean};
use crate::config::field::Field;
use crate::config::syntax::Value;
use crate::model::workspace::DependencyKind;

pub(crate) const KINDS: &[(&str, DependencyKind)] = &[
    ("dependencies", DependencyKind::Runtime),
    ("devDependencies", DependencyKind::Dev),
    ("peerDependencies", DependencyKind::Peer),
    ("optionalDependencies", DependencyKind::Optional),
];

#[derive(Debug)]
pub(crate) struct Declaration {
    /// What messages call it, such as `spaces["libs"]: dependencies["api"][0]`.
    pub(crate) label: String,
    /// `None` stands for the package whose entry or file declares it.
    pub(crate) consumer: Option<Stated>,
    pub(crate) provider: Stated,
    pub(crate) kind: Option<String>,
    pub(crate) keep: bool,
    /// Whether the edge is dropped when its provider is not in the workspace.
    pub(crate) is_external: bool,
}

/// The form of the root and of spaces: an object keyed by consumer.
pub(super) fn by_consumer(field: &Field<'_>) -> Result<Vec<Declaration>> {
    if !matches!(field.value(), Value::Object(_)) {
        return Err(field.error("wants an object keyed by consumer, as in {app: [lib]}"));
    }
    let lists = field
        .named(|consumer, list| list.items(|item| declaration(item, Some(list.place(consumer)))))?;
    Ok(lists.into_values().flatten().collect())
}

/// The form of a package: its providers alone.
pub(super) fn providers(field: &Field<'_>) -> Result<Vec<Declaration>> {
    field.items(|item| declaration(item, None))
}

fn declaration(item: &Field<'_>, consumer: Option<Stated>) -> Result<Declaration> {
    let Provider { name: provider, kind, keep, is_external } = match item.value() {
        Value::Text(name) => Provider { name: name.clone(), ..Provider::default() },
        Value::Object(_) => provider_object(item)?,
        _ => return Err(item.wants("a package name or an object with a provider")),
    };
    if provider.trim().is_empty() {
        return Err(item.error_in("provider is required"));
    }
    if consumer
        .as_ref()
        .is_some_and(|consumer| consumer.text.to_lowercase() == provider.to_lowercase())
    {
        return Err(item.error_in(format_args!("package {provider:?} cannot depend on itself")));
    }
    Ok(Declaration {
        label: item.label().to_owned(),
        consumer,
        provider: item.place(provider),
        kind,
        keep,
        is_external,
    })
}

#[derive(Default)]
struct Provider {
    name: String,
    kind: Option<String>,
    keep: bool,
    is_external: bool,
}

fn provider_object(item: &Field<'_>) -> Result<Provider> {
    let mut provider = Provider::default();
    for (key, field) in item.members()? {
        let field = field.labelled(format!("{}: {key}", item.label()));
        match (key.to_lowercase().as_str(), field.value()) {
            (_, Value::Null) => {}
            ("keep", Value::Bool(stated, _)) => provider.keep = *stated,
            ("external", Value::Bool(stated, _)) => provider.is_external = *stated,
            ("provider", Value::Text(name)) => provider.name.clone_from(name),
            ("kind", Value::Text(name)) => {
                provider.kind = Some(name.clone()).filter(|name| !name.is_empty());
            }
            ("provider" | "kind", _) => return Err(field.wants("text")),
            ("keep" | "external", _) => return Err(field.wants("true or false")),
            _ => {
                let suggestion = did_you_mean(key, ["provider", "kind", "keep", "external"]);
                return Err(item.error_in(format_args!(
                    "unknown key {key:?}, want provider, kind or keep{suggestion}"
                )));
            }
        }
    }
    Ok(provider)
}
