//! The record of deletes, by which a test judges what a client removed and what was left to run.

use std::collections::BTreeMap;

/// A pool at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PoolRecord {
    pub name: String,
    /// What tells it from a namesake. An AKS pool has nothing of the kind.
    pub identity: Option<String>,
    pub machine_type: String,
    pub nodes: i64,
    pub labels: BTreeMap<String, String>,
    /// It has its nodes, and nothing is under way.
    pub is_ready: bool,
    pub is_deleting: bool,
}

/// A cluster at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterRecord {
    pub name: String,
    pub identity: Option<String>,
    /// Its tags, where the service has those instead.
    pub labels: BTreeMap<String, String>,
    pub pools: Vec<PoolRecord>,
}

/// A delete that the service accepted, with things as they were just before it.
#[derive(Clone, Debug, PartialEq)]
pub struct Deletion {
    pub is_cluster: bool,
    /// The name of the cluster that goes, or whose pool does.
    pub cluster: String,
    pub name: String,
    pub identity: Option<String>,
    /// For a cluster, those of all its pools.
    pub nodes: i64,
    pub labels: BTreeMap<String, String>,
    /// All the cluster's pools, with the one that goes.
    pub pools: Vec<PoolRecord>,
}

impl ClusterRecord {
    pub fn pool(&self, name: &str) -> Option<&PoolRecord> {
        self.pools.iter().find(|pool| pool.name == name)
    }

    /// The entry for deleting this cluster or one of its pools. `None` if there is no such pool.
    pub fn deletion(self, pool: Option<&str>) -> Option<Deletion> {
        let (name, identity, nodes, labels) = match pool {
            Some(name) => {
                let pool = self.pool(name)?.clone();
                (pool.name, pool.identity, pool.nodes, pool.labels)
            }
            None => {
                let nodes = self.pools.iter().map(|pool| pool.nodes).sum();
                (self.name.clone(), self.identity, nodes, self.labels)
            }
        };

        Some(Deletion {
            is_cluster: pool.is_none(),
            cluster: self.name,
            name,
            identity,
            nodes,
            labels,
            pools: self.pools,
        })
    }
}
