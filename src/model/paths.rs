//! Catches misspelt paths into a `Tree`, which would otherwise read as null and skip a check.
//!
//! Only debug builds check, and those are what the tests run.

use std::collections::HashSet;
use std::sync::OnceLock;

static KNOWN: OnceLock<HashSet<String>> = OnceLock::new();

/// Gives the dotted path of every attribute. A tree may be any block, so any run of a path's names
/// is a path too.
pub fn declare(all: impl FnOnce() -> Vec<String>) {
    if cfg!(debug_assertions) {
        KNOWN.get_or_init(|| all().iter().flat_map(|path| runs(path)).collect());
    }
}

fn runs(path: &str) -> Vec<String> {
    let names: Vec<&str> = path.split('.').collect();
    (1..=names.len())
        .flat_map(|length| names.windows(length))
        .map(|run| run.join("."))
        .collect()
}

#[track_caller]
pub(super) fn check(path: &str) {
    debug_assert!(
        KNOWN.get().is_none_or(|known| known.contains(path)),
        "no schema has an attribute at {path:?}"
    );
}
