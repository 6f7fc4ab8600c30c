//! `concurrency` and `isBuildWaitingPublish`.

use crate::config::error::Result;
use crate::config::field::Field;
use crate::config::syntax::Value;
use crate::model::workspace::{Awaited, Concurrency, Relation};

/// `None` for an empty list, which states nothing.
pub(crate) fn concurrency(field: &Field<'_>) -> Result<Option<Concurrency>> {
    #[expect(
        clippy::redundant_closure_for_method_calls,
        reason = "the method is not generic over the lifetime"
    )]
    let values = field.list(|value| value.integer())?;
    slots(&values).map_err(|problem| field.error_of_owner(problem))
}

pub(crate) fn slots(values: &[i64]) -> Result<Option<Concurrency>, &'static str> {
    let count = |value: i64| usize::try_from(value).map_err(|_| "concurrency values must be >= 0");
    match *values {
        [] => Ok(None),
        [both] => slots(&[both, both]),
        [build, publish] => {
            Ok(Some(Concurrency { build: count(build)?, publish: count(publish)? }))
        }
        _ => Err("concurrency accepts at most two values, as in [build, publish]"),
    }
}

pub(super) fn relation(field: &Field<'_>) -> Result<Relation> {
    if !matches!(field.value(), Value::Object(_)) {
        let is_blocking = field.boolean()?;
        let build_awaits = if is_blocking { Awaited::Publish } else { Awaited::Build };
        return Ok(Relation { build_awaits, is_blocking });
    }
    field.table(|table| {
        let stages =
            [("none", Awaited::Nothing), ("build", Awaited::Build), ("publish", Awaited::Publish)];
        match (table.get("build", |field| field.choice(&stages)), table.boolean("isBlocking")) {
            (None, _) => Err(field.error_in("build is required (want none, build or publish)")),
            (Some(Awaited::Publish), Some(false)) => {
                Err(field.error_in("build: publish always blocks, so isBlocking cannot be false"))
            }
            (Some(build_awaits), is_blocking) => Ok(Relation {
                build_awaits,
                is_blocking: is_blocking.unwrap_or(build_awaits == Awaited::Publish),
            }),
        }
    })
}
