//! Keys and the stored form. Races are the simulator's part.

use std::collections::BTreeSet;

use super::*;
use crate::base::{Mask, is_valid_ref_name};
use crate::model::key::KeyError;

#[test]
fn every_key_has_a_valid_ref_of_its_own_whatever_the_case() {
    let longest = ["a".repeat(200), "A".repeat(200)];
    let keys = ["..", ".", "_", "__", "x.lock", "x_lock", "X.lock", "-", "a", "A", "a."];
    let keys: Vec<_> = keys.into_iter().chain(longest.iter().map(String::as_str)).collect();
    let segments: BTreeSet<_> =
        keys.iter().map(|key| Key::literal(key).unwrap().segment().to_lowercase()).collect();
    assert_eq!(segments.len(), keys.len());
    for segment in segments {
        assert!(is_valid_ref_name(&format!("refs/{segment}")) && segment.len() < 250, "{segment}");
    }
}

#[test]
fn a_literal_key_is_checked_and_parts_are_made_safe() {
    assert_eq!(Key::literal("a b"), Err(KeyError::Unsafe));
    assert_eq!(Key::literal(&"a".repeat(201)), Err(KeyError::TooLong));
    let key = |parts: [&str; 2]| Key::from_parts(&parts, &Mask::default());
    assert_eq!(key(["", ""]), Err(KeyError::Empty));
    assert_eq!(key(["a b", "../é"]).unwrap().as_str(), "a_b-..__");
    assert_eq!(key(["db", "pg://me:pw@host"]).unwrap().as_str(), "db-pg___host");
}

#[test]
fn format_1_reads_and_writes_as_it_always_has() {
    let document = concat!(
        r#"{"format":1,"key":"deploy","fence":7,"tenure":{"holder":{"actor":"bot","runId":"1f","#,
        r#""since":"2026-12-01T09:30:12.000Z","runUrl":"https://ci.example/1"},"claim":"1f/1","#,
        r#""expiresAt":"2026-12-01T09:31:12.000Z","renewals":2,"cancelled":true}}"#,
        "\n"
    );
    let lease = Lease::parse(&"refs/x".into(), document).unwrap();
    assert_eq!(lease.render(), document);
    let end = "2026-12-01T09:31:12Z".parse().unwrap();
    assert!(lease.live(end).is_none());
    assert!(lease.live(end - std::time::Duration::from_millis(1)).is_some());
}
