//! Where a successor goes if its configuration does not say, as a ROSA pool's subnet may not.
//!
//! A new pool takes that from the pools around it, and the same apply may delete those. So it is
//! taken from its predecessor, or else from its neighbours, or else from those that its plan saw.

use super::change::PoolChange;
use crate::model::{LiveCluster, LivePool, Tree};
use crate::provider::ledger::Deeds;

/// The settings that the new pool would take from the cluster's pools as they are now.
pub fn among(pool: PoolChange<'_>, cluster: &LiveCluster) -> Tree {
    let neighbours: Vec<_> = cluster.pools.iter().collect();
    let config = pool.clean_config();

    let mut placement = Tree::Null;
    fill(
        &pool.backend.implied_settings(&config, &neighbours),
        &mut placement,
    );
    placement
}

/// Gives a new pool's `settings` what it would have taken from its predecessor as a neighbour.
pub fn keep(pool: PoolChange<'_>, predecessor: &LivePool, settings: &mut Tree) {
    let implied = pool.backend.implied_settings(settings, &[predecessor]);
    fill(&implied, settings);
}

/// Gives a new pool's `settings` what the delete of its predecessor has left for it, if there was one.
pub fn inherit(deeds: &Deeds, pool: PoolChange<'_>, cluster: &LiveCluster, settings: &mut Tree) {
    let config = pool.clean_config();
    if let Some(old) = cluster.ids().find_map(|id| deeds.predecessor(id, &config))
        && old.cluster_uid == cluster.observed.uid
    {
        keep(pool, &old.pool, settings);
    }
    if let Some(planned) = cluster.ids().find_map(|id| deeds.placement(id, &config)) {
        complete(pool, cluster, &planned, settings);
    }
}

/// What was `planned` comes last, since a pool that has gone may have taken its subnet along.
pub fn complete(pool: PoolChange<'_>, cluster: &LiveCluster, planned: &Tree, settings: &mut Tree) {
    fill(&among(pool, cluster), settings);
    fill(planned, settings);
}

/// Sets the known values of `placement` that `settings` leaves out.
fn fill(placement: &Tree, settings: &mut Tree) {
    for (block, values) in placement.entries() {
        for (name, value) in values.entries() {
            if value.is_set() && settings[block][name].is_null() {
                settings.slot(block).set(name, value);
            }
        }
    }
}
