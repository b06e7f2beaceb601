//! `kubepool_node_pool`, and the parts of it that a cluster's `default_node_pool` shares.

pub mod apply;
mod lifecycle;
mod marks;
pub mod naming;
pub mod plan;
mod resource_plan;
pub mod review;
pub mod schema;
pub mod state;
pub mod validate;

pub use lifecycle::NodePool;

/// How messages name a pool, which may have only a prefix so far.
pub fn subject(pool: &crate::model::Tree) -> String {
    match (pool["name"].str(), pool["name_prefix"].str()) {
        (Some(name), _) => format!("Pool {name:?}"),
        (None, Some(prefix)) => format!("Pool \"{prefix}*\""),
        (None, None) => "The pool".to_owned(),
    }
}
