//! `dynamic` blocks at validate.
//!
//! While a `for_each` is unknown, as every variable is at validate, the CLIs send one block in
//! which nothing is known. A module that chooses between blocks that exclude each other thus seems
//! to have written them all.

use crate::backend;
use crate::model::Tree;
use crate::model::arguments::DEFAULT_POOL;

/// The configuration with such blocks unknown, so that their conflicts wait for the plan.
pub fn as_unknown(config: &Tree) -> Tree {
    let mut certain = config.clone();
    let back_ends: Vec<_> = backend::ALL.iter().map(|backend| backend.name()).collect();
    for rivals in [&back_ends[..], &["node_count", "autoscaling"]] {
        if rivals.iter().filter(|name| config[name].is_set()).count() > 1 {
            for name in rivals
                .iter()
                .filter(|name| config[name].is_set() && !has_known_value(&config[name]))
            {
                certain.set(name, Tree::Unknown);
            }
        }
    }

    for back_end in back_ends {
        for (name, inner) in config[back_end].entries() {
            if certain[back_end].is_set()
                && matches!(inner, Tree::Map(_))
                && !has_known_value(inner)
            {
                *certain.slot(back_end).slot(name) = Tree::Unknown;
            }
        }
    }

    if config[DEFAULT_POOL].is_set() {
        certain.set(DEFAULT_POOL, as_unknown(&config[DEFAULT_POOL]));
    }
    certain
}

pub fn has_known_value(value: &Tree) -> bool {
    match value {
        Tree::Map(entries) => entries.values().any(has_known_value),
        Tree::List(items) => items.iter().any(has_known_value),
        leaf => leaf.is_set(),
    }
}
