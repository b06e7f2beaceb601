//! What the resources of one run tell each other. A plan and its apply are two runs, and so is each
//! provider alias.

mod census;
mod claims;
mod clusters;
mod deeds;
mod turns;

pub use census::{Call, Fate};
pub use claims::{Claim, Conflict, Stake};
pub use clusters::{ClusterEntry, Straggler};
pub use deeds::{Deeds, Newcomer, Predecessor};

use crate::model::ClusterId;

#[derive(Default)]
pub struct Ledger {
    pub census: census::Census,
    pub claims: claims::Claims,
    pub clusters: clusters::ClusterPlans,
    pub deeds: deeds::Deeds,
    pub turns: turns::Turns,
}

/// The CLIs do not say whether a call to plan is the plan itself, or its repetition at apply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Planning,
    /// Or a plan with `-refresh=false`, or of a state that is empty.
    MayBeApplying,
}

impl Ledger {
    /// An apply reads nothing, and applies a cluster that it plans before it plans the pools.
    pub fn stage(&self, cluster: Option<&ClusterId>) -> Stage {
        let is_cluster_planned = cluster.is_some_and(|id| self.clusters.get(id).is_some());
        if self.census.has_read() || (is_cluster_planned && !self.deeds.has_begun()) {
            Stage::Planning
        } else {
            Stage::MayBeApplying
        }
    }
}
