mod findings;
mod forges;
mod properties;
mod units;

use super::*;

fn default() -> ParserOptions {
    ParserOptions::default()
}

fn lenient() -> ParserOptions {
    ParserOptions { lenient: true, ..default() }
}

/// The codes of a message in the order they were raised, apart by spaces.
fn codes(text: impl AsRef<[u8]>, options: &ParserOptions) -> String {
    let findings = parse(text.as_ref(), options).findings;
    findings.iter().map(|finding| finding.code.as_str()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn unit_under<'a>(text: &'a str, options: &ParserOptions) -> Unit<'a> {
    let Message { units, findings, .. } = parse(text.as_bytes(), options);
    match &units[..] {
        [Some(unit)] => unit.clone(),
        _ => panic!("{text:?} is not one valid unit: {findings:?}"),
    }
}

#[track_caller]
fn unit(text: &str) -> Unit<'_> {
    unit_under(text, &default())
}
