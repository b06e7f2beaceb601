//! `kubepool_node_pool`, and the parts of it that a cluster's `default_node_pool` shares.
//!
//! A plan runs `gather`, then `plan` and `review`, which are pure functions of its `inputs`.

pub mod apply;
#[cfg(test)]
mod cases;
pub mod change;
mod destroy;
mod gather;
pub mod image;
mod inputs;
pub mod legacy;
pub mod marks;
pub mod naming;
pub mod outlook;
mod placement;
mod plan;
mod postponed;
pub mod preflight;
mod record;
mod references;
mod replacement;
mod resource;
mod resource_apply;
mod review;
pub mod rollback;
pub mod schema;
pub mod state;
mod successor;
pub mod trial;
pub mod validate;
pub mod values;

pub use resource::PoolResource;
