//! `dependencies`, as declared. Discovery finds the packages at the two ends.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::error::Result;
use crate::config::shape::words;
use crate::config::spanned::Spanned;
use crate::config::syntax::Value;
use crate::model::workspace::DependencyKind;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Provider {
    Name(Spanned),
    Object(Box<Spanned<ProviderKeys>>),
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("owner" = true, "refused" = {
    "consumer": "unknown key \"consumer\", want provider, kind or keep",
}))]
pub(super) struct ProviderKeys {
    /// The package that is depended on.
    provider: Spanned,
    /// The kind of dependency.
    #[schemars(extend("examples" = words::<DependencyKind>()))]
    kind: Option<Spanned>,
    /// Stop `dispat compute` from removing this dependency when no manifest has it.
    keep: Option<Spanned<bool>>,
    /// Drop this dependency, with a warning, if the provider is not in the workspace.
    external: Option<Spanned<bool>>,
}

#[derive(Debug)]
pub(crate) struct Declaration {
    /// What messages call it, such as `spaces["libs"]: dependencies["api"][0]`.
    pub(crate) label: String,
    /// `None` stands for the package whose entry or file declares it.
    pub(crate) consumer: Option<Spanned>,
    pub(crate) provider: Spanned,
    /// Unchecked, so that `dispat compute` can read a stale edge and repair it.
    pub(crate) kind: Option<String>,
    pub(crate) keep: bool,
    /// Whether the edge is dropped when its provider is not in the workspace.
    pub(crate) is_external: bool,
}

pub(super) fn declaration(consumer: Option<&Spanned>, provider: Provider) -> Result<Declaration> {
    let (Spanned { value: keys, place }, wanted) = match provider {
        Provider::Name(provider) => {
            let place = provider.place.clone();
            let value = ProviderKeys { provider, kind: None, keep: None, external: None };
            (Spanned { value, place }, "a package name or an object with a provider")
        }
        Provider::Object(object) => (*object, "text"),
    };
    let name = strict_text(keys.provider, wanted)?;
    if name.trim().is_empty() {
        return Err(place.error_in("provider is required"));
    }
    if consumer.is_some_and(|consumer| consumer.value.to_lowercase() == name.to_lowercase()) {
        return Err(place.error_in(format_args!("package {name:?} cannot depend on itself")));
    }
    Ok(Declaration {
        label: place.path(),
        consumer: consumer.cloned(),
        provider: Spanned { value: name, place },
        kind: keys.kind.map(|kind| strict_text(kind, "text")).transpose()?,
        keep: keys.keep.map_or(Ok(false), strict_flag)?,
        is_external: keys.external.map_or(Ok(false), strict_flag)?,
    })
}

/// An edge takes no number or flag for text, as other keys do.
fn strict_text(Spanned { value, place }: Spanned, wanted: &str) -> Result<String> {
    if matches!(place.written, Value::Text(_)) { Ok(value) } else { Err(place.wants(wanted)) }
}

fn strict_flag(Spanned { value, place }: Spanned<bool>) -> Result<bool> {
    match place.written {
        Value::Bool(..) => Ok(value),
        _ => Err(place.wants("true or false")),
    }
}
