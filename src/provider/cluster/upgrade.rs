//! The steps of a cluster's upgrade. The plan shows them, and the apply works them out again.

use super::plan::Subject;
use super::{DEFAULT_POOL, default_pool};
use crate::backend::Backend;
use crate::model::{Catalogue, LiveCluster, LivePool, Tree, Version};
use crate::planner::{self, PoolState, Step, Upgrade};
use crate::provider::wording::VERSION_ARGUMENT;

/// Every live pool at its running version. Only those in `own` may be moved, and no further than `reach`.
pub fn pool_states(
    backend: &dyn Backend,
    live: &LiveCluster,
    own: &[String],
    reach: Option<&Version>,
) -> Vec<PoolState> {
    let state = |pool: &LivePool| {
        Some(PoolState {
            name: pool.name.clone(),
            running: pool.observed.version.clone()?,
            policy: backend.skew_policy(&pool.observed.settings),
            may_reach: reach.filter(|_| own.contains(&pool.name)).cloned(),
        })
    };
    live.pools.iter().filter_map(state).collect()
}

impl Subject<'_> {
    /// The steps from `from` to `to`, in which the default pool's `members` move as far as their version allows.
    pub fn steps(
        &self,
        catalogue: Option<&Catalogue>,
        live: &LiveCluster,
        members: &[String],
        (from, to): (&Version, &Version),
    ) -> Result<Vec<Step>, planner::Refusal> {
        let block = &self.config[DEFAULT_POOL];
        let reach = block[VERSION_ARGUMENT]
            .parsed()
            .or((!block.is_null()).then(|| to.clone()));
        let allow = &self.config["allow_multi_minor_upgrade"];
        let upgrade = Upgrade {
            policy: self.backend.skew_policy(&Tree::Null),
            catalogue,
            from,
            to,
            pools: pool_states(self.backend, live, members, reach.as_ref()),
            allow_several_minors: allow.is_true() || allow.is_unknown(),
        };
        upgrade.plan()
    }

    /// The pools that `default_node_pool` has, or will bind to.
    pub fn members(&self, live: &LiveCluster) -> Vec<String> {
        let block = self.prior.state[DEFAULT_POOL].or(&self.config[DEFAULT_POOL]);
        default_pool::members(self.backend, live, block, &self.prior.memory)
    }
}
