//! What this process has planned so far. It is how a pool learns what the same plan does to its cluster.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use crate::backend::lock;
use crate::model::{ClusterId, Tree, Version};

#[derive(Clone, Debug, Default)]
pub struct ClusterEntry {
    /// The version as configured, or as it runs if it stays. `None` while it is unknown.
    pub version: Option<Version>,
    /// What the catalogue makes of it. That is a live look-up, so it is for diagnostics only.
    pub resolved: Option<Version>,
    /// Whether this plan creates the cluster or changes its version.
    pub moves: bool,
    pub is_yet_to_be_created: bool,
    /// Whether a cluster in state is deleted to make way for it, taking its pools along.
    pub replaces: bool,
    pub settings: Tree,
}

#[derive(Default)]
pub struct Ledger(Mutex<Pages>);

#[derive(Default)]
struct Pages {
    clusters: HashMap<String, Arc<ClusterEntry>>,
    /// The settings of new pools, by cluster and name.
    new_pools: HashMap<String, BTreeMap<String, Tree>>,
    claims: HashSet<String>,
    /// The ids that are in state, and whether each is protected from deletion.
    in_state: HashMap<String, bool>,
}

impl Ledger {
    pub fn record<'a>(&self, ids: impl IntoIterator<Item = &'a ClusterId>, plan: ClusterEntry) {
        let plan = Arc::new(plan);
        lock(&self.0)
            .clusters
            .extend(ids.into_iter().map(|id| (id.key(), plan.clone())));
    }

    pub fn cluster(&self, id: &ClusterId) -> Option<Arc<ClusterEntry>> {
        lock(&self.0).clusters.get(&id.key()).cloned()
    }

    pub fn is_yet_to_be_created(&self, id: &ClusterId) -> bool {
        self.cluster(id)
            .is_some_and(|plan| plan.is_yet_to_be_created)
    }

    pub fn note_created(&self, id: &ClusterId) {
        if let Some(plan) = self.cluster(id) {
            self.record(
                [id],
                ClusterEntry {
                    is_yet_to_be_created: false,
                    replaces: false,
                    ..(*plan).clone()
                },
            );
        }
    }

    /// A create plan cannot tell a tainted or replaced resource from a new one, except by this.
    pub fn note_in_state(&self, id: &str, is_protected: bool) {
        lock(&self.0)
            .in_state
            .insert(id.to_lowercase(), is_protected);
    }

    /// `Some` if the id is in state, with whether it is protected.
    pub fn in_state(&self, id: &str) -> Option<bool> {
        lock(&self.0).in_state.get(&id.to_lowercase()).copied()
    }

    /// Records a new pool, and gives the others that this plan adds to the cluster.
    pub fn add_pool(
        &self,
        cluster: &ClusterId,
        name: &str,
        settings: Tree,
    ) -> BTreeMap<String, Tree> {
        let mut pages = lock(&self.0);
        let pools = pages.new_pools.entry(cluster.key()).or_default();
        pools.remove(name);
        let others = pools.clone();
        pools.insert(name.to_owned(), settings);
        others
    }

    /// Claims something that only one resource may have. False if another has.
    pub fn claim(&self, claim: &str) -> bool {
        lock(&self.0).claims.insert(claim.to_owned())
    }

    pub fn release(&self, claim: &str) {
        lock(&self.0).claims.remove(claim);
    }
}
