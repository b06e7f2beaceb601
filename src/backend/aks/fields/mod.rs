//! Every AKS argument: its type, what changing it does, and where it lives in ARM's JSON. Names are
//! azurerm's.

mod autoscaler;
mod cluster;
mod ids;
mod network;
mod node;
mod pool;

use std::sync::LazyLock;

use crate::model::field::Field;

/// Relative to a managed cluster's whole body.
pub static CLUSTER: LazyLock<Vec<Field>> = LazyLock::new(cluster::fields);

/// Relative to an agent pool's `properties`, which is also the shape of an entry in
/// `agentPoolProfiles`.
pub static POOL: LazyLock<Vec<Field>> = LazyLock::new(pool::fields);
