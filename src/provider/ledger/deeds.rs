//! What this run's apply has done so far. It is how the two halves of a replacement meet.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use tokio::sync::OwnedMutexGuard;

use crate::backend::{Cache, Op, Result, id_key, lock};
use crate::model::{ClusterId, LiveCluster, LivePool, Tree, Version};
use crate::provider::intent::{Candidate, NextPool};
use crate::provider::memory::Stored;

/// A `kubepool_node_pool` that this run has created, or whose creation it has finished.
#[derive(Clone, Debug)]
pub struct Newcomer {
    pub cluster: ClusterId,
    pub name: String,
    /// In clean spelling.
    pub config: Tree,
    /// Whether it knew which pool it replaces.
    pub knew_predecessor: bool,
}

/// A pool that went before its successor, as it was.
#[derive(Clone, Debug)]
pub struct Predecessor {
    pub cluster_uid: Option<String>,
    pub pool: LivePool,
}

#[derive(Default)]
pub struct Deeds {
    notes: Mutex<Notes>,
    /// The verdict on each new cluster, which all the pools of the old one ask for.
    pub cluster_proofs: Cache<Result<()>>,
}

#[derive(Default)]
struct Notes {
    turns: HashMap<String, Arc<tokio::sync::Mutex<()>>>,
    has_begun: bool,
    made: HashSet<String>,
    newcomers: Vec<Newcomer>,
    /// Pools that went before their successors, by the successor's cluster and name or prefix.
    bequests: HashMap<(String, String), Predecessor>,
    /// Pools that the successor's create is to delete, by the same key.
    postponed: HashMap<(String, String), Stored>,
    /// What a successor's plan took from its neighbours, by the same key.
    placements: HashMap<(String, String), Tree>,
    /// The successors of deposed pools, by the old pool's id.
    heirs: HashMap<String, Vec<Candidate>>,
    /// The ids of the pools that have left state and still run, by cluster.
    left: HashMap<String, Vec<String>>,
    /// The newest version that each control plane was found to have, by the cluster's id and uid.
    reached: HashMap<(String, Option<String>), Version>,
}

fn cluster_key(cluster: &LiveCluster) -> (String, Option<String>) {
    (cluster.id.key(), cluster.observed.uid.clone())
}

fn heir_key(cluster: &ClusterId, config: &Tree) -> (String, String) {
    (
        cluster.key(),
        config["name"].or(&config["name_prefix"]).text().to_owned(),
    )
}

impl Deeds {
    pub fn begin(&self) {
        lock(&self.notes).has_begun = true;
    }

    pub fn has_begun(&self) -> bool {
        lock(&self.notes).has_begun
    }

    /// A create and a delete of one id take turns, so that neither mistakes the other's object.
    pub async fn turn(&self, op: &Op, id: &str) -> Result<OwnedMutexGuard<()>> {
        let turn = lock(&self.notes)
            .turns
            .entry(id_key(id))
            .or_default()
            .clone();
        op.run(&format!("other work on {id}"), turn.lock_owned())
            .await
    }

    pub fn note_made(&self, id: &str) {
        lock(&self.notes).made.insert(id_key(id));
    }

    pub fn has_made(&self, id: &str) -> bool {
        lock(&self.notes).made.contains(&id_key(id))
    }

    pub fn note_reached(&self, cluster: &LiveCluster, version: Version) {
        let mut notes = lock(&self.notes);
        let known = notes.reached.entry(cluster_key(cluster));
        let known = known.or_insert_with(|| version.clone());
        if version.is_newer_than(known) {
            *known = version;
        }
    }

    pub fn reached(&self, cluster: &LiveCluster) -> Option<Version> {
        let notes = lock(&self.notes);
        notes.reached.get(&cluster_key(cluster)).cloned()
    }

    pub fn add_newcomer(&self, newcomer: Newcomer) {
        lock(&self.notes).newcomers.push(newcomer);
    }

    pub fn newcomers(&self) -> Vec<Newcomer> {
        lock(&self.notes).newcomers.clone()
    }

    pub fn bequeath(&self, cluster: &ClusterId, successor: &Tree, predecessor: Predecessor) {
        lock(&self.notes)
            .bequests
            .insert(heir_key(cluster, successor), predecessor);
    }

    /// The pool that was deleted to make way for the one with this configuration.
    pub fn predecessor(&self, cluster: &ClusterId, config: &Tree) -> Option<Predecessor> {
        lock(&self.notes)
            .bequests
            .get(&heir_key(cluster, config))
            .cloned()
    }

    pub fn postpone(&self, cluster: &ClusterId, successor: &Tree, predecessor: Stored) {
        lock(&self.notes)
            .postponed
            .insert(heir_key(cluster, successor), predecessor);
    }

    /// The pool that still has to go before the one with this configuration is made.
    pub fn postponed(&self, cluster: &ClusterId, config: &Tree) -> Option<Stored> {
        lock(&self.notes)
            .postponed
            .get(&heir_key(cluster, config))
            .cloned()
    }

    pub fn note_placement(&self, cluster: &ClusterId, successor: &NextPool) {
        let key = heir_key(cluster, &successor.config);
        lock(&self.notes)
            .placements
            .insert(key, successor.placement.clone());
    }

    pub fn placement(&self, cluster: &ClusterId, config: &Tree) -> Option<Tree> {
        let key = heir_key(cluster, config);
        lock(&self.notes).placements.get(&key).cloned()
    }

    pub fn note_heirs(&self, pool_id: &str, heirs: Vec<Candidate>) {
        lock(&self.notes).heirs.insert(pool_id.to_owned(), heirs);
    }

    pub fn take_heirs(&self, pool_id: &str) -> Option<Vec<Candidate>> {
        lock(&self.notes).heirs.remove(pool_id)
    }

    pub fn leave(&self, cluster: &ClusterId, pool_id: &str) {
        lock(&self.notes)
            .left
            .entry(cluster.key())
            .or_default()
            .push(pool_id.to_owned());
    }

    /// Gives the pools that were left to this cluster's delete, and forgets them.
    pub fn take_left(&self, cluster: &ClusterId) -> Vec<String> {
        lock(&self.notes)
            .left
            .remove(&cluster.key())
            .unwrap_or_default()
    }
}
