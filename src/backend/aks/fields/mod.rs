//! Every AKS argument: its type, what changing it does, and where it lives in ARM's JSON. Names are azurerm's.

mod autoscaler;
mod cluster;
mod network;
mod node;
mod pool;

use std::sync::LazyLock;

use crate::model::field::{Field, Format};

/// Relative to a managed cluster's whole body.
pub static CLUSTER: LazyLock<Vec<Field>> = LazyLock::new(cluster::fields);

/// Relative to an agent pool's `properties`, which is also the shape of an entry in `agentPoolProfiles`.
pub static POOL: LazyLock<Vec<Field>> = LazyLock::new(pool::fields);

const RESOURCE_ID: Format = Format::CheckedCaseless(|text| match text.trim() {
    id if id.to_lowercase().starts_with("/subscriptions/") => Ok(id.to_owned()),
    _ => Err(format!(
        "{text:?} is not an Azure resource id, which begins with /subscriptions/."
    )),
});

fn resource_id(name: &'static str, doc: &str) -> Field {
    Field::formatted(name, RESOURCE_ID, doc)
}
