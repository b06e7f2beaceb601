//! The pools that a cluster comes with.

use crate::model::Tree;

/// The name of the pools that a cluster comes with.
pub const WORKERS: &str = "workers";

/// How many default pools a cluster gets: one for each zone.
pub fn zone_count(cluster: &Tree) -> i64 {
    i64::try_from(cluster["rosa.availability_zones"].items().len())
        .unwrap_or(1)
        .max(1)
}
