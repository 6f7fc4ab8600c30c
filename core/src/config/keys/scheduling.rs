//! `concurrency` and `isBuildWaitingPublish`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::error::Result;
use crate::config::spanned::{Spanned, checked};
use crate::model::workspace::{Awaited, Concurrency, Relation};

/// A value for the build and one for the publication. One serves both, and none states nothing.
pub(super) fn per_stage<T: Copy>(values: &[T]) -> Result<Option<[T; 2]>, &'static str> {
    match *values {
        [] => Ok(None),
        [both] => Ok(Some([both; 2])),
        [build, publish] => Ok(Some([build, publish])),
        _ => Err("accepts at most two values, as in [build, publish]"),
    }
}

/// `concurrency`.
#[derive(Debug, Default)]
pub(crate) struct Slots(pub(crate) Option<Concurrency>);

checked!(Slots, Vec<i64>, |list: Spanned<Vec<_>>| Slots::new(&list.value)
    .map_err(|why| list.place.invalid(why)));

impl Slots {
    pub(crate) fn new(values: &[i64]) -> Result<Self, &'static str> {
        let Some([build, publish]) = per_stage(values)? else { return Ok(Self(None)) };
        let count = |value: i64| usize::try_from(value).map_err(|_| "values must be >= 0");
        Ok(Self(Some(Concurrency { build: count(build)?, publish: count(publish)? })))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Waiting {
    ForPublication(bool),
    Object(RelationKeys),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RelationKeys {
    /// The stage of this package that the packages which depend on it wait for.
    build: Option<Awaited>,
    /// If this package fails, skip every package that depends on it.
    is_blocking: Option<bool>,
}

checked!(Relation, Waiting, relation);

fn relation(Spanned { value, place }: Spanned<Waiting>) -> Result<Relation> {
    let (build_awaits, is_blocking) = match value {
        Waiting::ForPublication(true) => (Awaited::Publish, None),
        Waiting::ForPublication(false) => (Awaited::Build, None),
        Waiting::Object(RelationKeys { build: Some(stage), is_blocking }) => (stage, is_blocking),
        Waiting::Object(_) => {
            return Err(place.error_in("build is required (want none, build or publish)"));
        }
    };
    let always_blocks = build_awaits == Awaited::Publish;
    if always_blocks && is_blocking == Some(false) {
        return Err(place.error_in("build: publish always blocks, so isBlocking cannot be false"));
    }
    Ok(Relation { build_awaits, is_blocking: is_blocking.unwrap_or(always_blocks) })
}
