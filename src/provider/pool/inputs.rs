//! Everything that the plan of a `kubepool_node_pool` depends on.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::change::PoolChange;
use super::naming;
use super::preflight::Opinion;
use crate::backend::{self, Backend};
use crate::model::{Catalogue, ClusterId, LiveCluster, LivePool, Tree};
use crate::provider::ledger::{ClusterEntry, Stage};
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
    /// Whether the pool was read before that plan, so that nothing orders the two.
    pub was_read_early: bool,
    /// Whether this plan replaces the cluster that the pool is in now.
    pub former_cluster_goes: bool,
    /// What is stored of the pool. A replacement's second plan has it only here.
    pub former_state: &'a Stored,
    /// Whether this is a replacement's second plan, which has no prior state.
    pub is_successor: bool,
    pub stage: Stage,
    pub proves_replacements: bool,

    // The rest is looked up, and may differ at apply. Only fixed settings, which cannot move, may
    // go from here into a planned value.
    pub cluster: Sighting,
    /// The cluster that the pool is in now, if it has been read.
    pub former_cluster: Option<Arc<LiveCluster>>,
    pub catalogue: Option<Catalogue>,
    /// The settings of the other pools that this plan has added to the cluster so far, by name.
    pub new_pools: BTreeMap<String, Tree>,
    /// The names of the live pools that have this one's name or label, and are in no state of this
    /// run.
    pub strays: Vec<String>,
    /// What the service thinks of a new pool, if it was asked.
    pub preflight: Opinion,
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
            was_read_early: false,
            former_cluster_goes: false,
            former_state: prior,
            is_successor: false,
            stage: Stage::Planning,
            proves_replacements: true,
            cluster: Sighting::NotAsked,
            former_cluster: None,
            catalogue: None,
            new_pools: BTreeMap::new(),
            strays: Vec::new(),
            preflight: Opinion::default(),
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

    /// The spelling of the cluster's id that the ids in state have.
    pub fn canonical_cluster_id(&self) -> ClusterId {
        match (
            self.cluster.found(),
            backend::parse_id(self.prior.state["id"].text()),
        ) {
            (Some(cluster), _) => cluster.id.clone(),
            (None, Ok(own)) if self.stays_in_cluster() => own.cluster,
            (None, _) => self.cluster_id.clone(),
        }
    }

    /// An unknown `cluster_id` is taken as unchanged.
    pub fn stays_in_cluster(&self) -> bool {
        let stored = backend::parse_id(self.prior.state["cluster_id"].text());
        let aliases = self.prior.memory.known_cluster_ids();
        aliases
            .chain(stored.map(|it| it.cluster))
            .any(|it| it == self.cluster_id)
    }

    /// The live pool that is in state.
    pub fn current(&self) -> Option<&LivePool> {
        self.former_cluster
            .as_ref()?
            .pool(self.former_state.state["name"].str()?)
    }

    /// Whether a new pool takes the place of one in state. A tainted one's plan is not told so.
    pub fn has_predecessor(&self) -> bool {
        let may_be_it = |pool: &&LivePool| {
            naming::is_relative(pool, self.config) || naming::is_former_relative(pool, self.config)
        };
        let mut candidates = self.live_pools().filter(may_be_it);
        self.is_successor || candidates.any(|it| !self.strays.contains(&it.name))
    }

    /// The live pools that have the configured name, or the label of the configured prefix.
    pub fn relatives(&self) -> impl Iterator<Item = &LivePool> {
        self.live_pools()
            .filter(|pool| naming::is_relative(pool, self.config))
    }

    fn live_pools(&self) -> impl Iterator<Item = &LivePool> {
        let cluster = self.cluster.found();
        cluster.into_iter().flat_map(|it| &it.pools)
    }
}
