//! Everything that the plan of a `kubepool_node_pool` depends on.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::change::PoolChange;
use crate::backend::Backend;
use crate::model::{Catalogue, ClusterId, LiveCluster, LivePool, Tree};
use crate::provider::ledger::ClusterEntry;
use crate::provider::memory::Stored;
use crate::provider::session::Sighting;
use crate::provider::tags::TagPolicy;

pub struct PoolInputs<'a> {
    pub backend: &'static dyn Backend,
    pub tags: &'a TagPolicy,
    pub prior: &'a Stored,
    pub config: &'a Tree,
    /// The configured cluster, or while that is unknown the one in state.
    pub cluster_id: ClusterId,
    /// What this plan does to that cluster, if it has been planned.
    pub cluster_plan: Option<Arc<ClusterEntry>>,

    // The rest is looked up, and may differ at apply. Only fixed settings, which cannot move, may
    // go from here into a planned value.
    pub cluster: Sighting,
    /// The cluster that the pool is in now, if it has been read.
    pub former_cluster: Option<Arc<LiveCluster>>,
    pub catalogue: Option<Catalogue>,
    /// The settings of the other pools that this plan has added to the cluster so far, by name.
    pub new_pools: BTreeMap<String, Tree>,
    /// The names of the live pools that have this one's name or label, and are in state.
    pub relatives_in_state: Vec<String>,
}

impl<'a> PoolInputs<'a> {
    /// The inputs before any look-up.
    pub fn new(
        backend: &'static dyn Backend,
        tags: &'a TagPolicy,
        prior: &'a Stored,
        config: &'a Tree,
        cluster_id: ClusterId,
    ) -> Self {
        Self {
            backend,
            tags,
            prior,
            config,
            cluster_id,
            cluster_plan: None,
            cluster: Sighting::NotAsked,
            former_cluster: None,
            catalogue: None,
            new_pools: BTreeMap::new(),
            relatives_in_state: Vec::new(),
        }
    }

    pub fn change(&self) -> PoolChange<'a> {
        PoolChange {
            backend: self.backend,
            tags: self.tags,
            prior: &self.prior.state,
            config: self.config,
            adopted: &self.prior.memory.adopted,
        }
    }

    pub fn is_cluster_new(&self) -> bool {
        self.cluster_plan
            .as_ref()
            .is_some_and(|cluster| cluster.is_yet_to_be_created)
    }

    /// The live pool that is in state.
    pub fn current(&self) -> Option<&LivePool> {
        self.former_cluster
            .as_ref()?
            .pool(self.prior.state["name"].str()?)
    }

    /// The live pools that have the configured name, or the label of the configured prefix.
    pub fn relatives(&self) -> impl Iterator<Item = &LivePool> {
        let pools = self
            .cluster
            .found()
            .into_iter()
            .flat_map(|cluster| &cluster.pools);
        pools.filter(|pool| super::naming::is_relative(pool, self.config))
    }
}
