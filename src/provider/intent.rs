//! What a plan tells its apply, through the planned private state.
//!
//! A replacement that deletes first is the one case in which the CLIs give a delete the new
//! object's plan. That is how the delete knows its successor.

use serde::{Deserialize, Serialize};

use crate::backend::NewCluster;
use crate::model::{ClusterId, Tree};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Intent {
    pub upgrades_cluster: bool,
    pub upgrades_pool: bool,
    pub rotates_pool: bool,
    /// The prior state. Any plan gives it, since `-replace` shows only in the plan that follows.
    pub predecessor: Tree,
    pub next_pool: Option<NextPool>,
    /// For a cluster, its own successor. For a pool, those of all the clusters that are replaced:
    /// a tainted pool's plan is not told which cluster it is in.
    pub next_clusters: Vec<NextCluster>,
    /// Whether a pool that the service will not let go may leave state, as its cluster goes too.
    pub may_be_left: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NextPool {
    /// With null for what is unknown.
    pub config: Tree,
    /// Whether an update of the cluster, by any provider, may come between the delete and the
    /// create, and keep that from happening.
    pub waits_for_cluster: bool,
    /// Whether another provider's upgrade, if there is one, would rule out its pin.
    #[serde(default)]
    pub is_pin_at_risk: bool,
    /// Whether the service would refuse it until the control plane is upgraded, and so its trial too.
    #[serde(default)]
    pub needs_upgrade: bool,
    /// The settings that it takes from its neighbours, which may have gone by the time it is made.
    #[serde(default)]
    pub placement: Tree,
    /// Why it cannot be proven, as a sentence.
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NextCluster {
    /// The ids of the clusters that it takes the place of, in lower case.
    pub replaces: Vec<String>,
    /// Its id and its create, without secrets. Otherwise why it cannot be proven, as a sentence.
    pub request: Result<(String, NewCluster), String>,
}

impl NextCluster {
    pub fn succeeds(&self, cluster: &ClusterId) -> bool {
        self.replaces.contains(&cluster.key())
    }
}

/// A pool that may take over from one that goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub cluster: ClusterId,
    pub name: String,
    /// In clean spelling.
    pub config: Tree,
}
