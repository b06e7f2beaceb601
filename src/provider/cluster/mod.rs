//! `kubepool_cluster`.

mod apply;
mod default_pool;
mod lifecycle;
mod plan;
mod review;
mod rotation;
mod schema;
mod state;
mod upgrade;

pub use lifecycle::Cluster;
pub use upgrade::pool_states;

use crate::model::Tree;

pub const DEFAULT_POOL: &str = "default_node_pool";

fn subject(cluster: &Tree) -> String {
    cluster["name"].str().map_or_else(
        || "The cluster".to_owned(),
        |name| format!("Cluster {name:?}"),
    )
}
