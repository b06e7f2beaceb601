//! Planning a control-plane upgrade so that no pool is ever outside the skew policy.

use super::path::{self, VersionRefusal};
use super::{Violation, violation};
use crate::model::{Catalogue, Minor, SkewPolicy, Version};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    ControlPlane(Version),
    Pool(String, Version),
}

#[derive(Clone, Debug)]
pub struct PoolState {
    pub name: String,
    pub running: Version,
    pub policy: SkewPolicy,
    /// How far this upgrade may take the pool on the way. `None` for one that only its own
    /// resource moves.
    pub may_reach: Option<Version>,
}

#[derive(Clone, Debug)]
pub struct Upgrade<'a> {
    pub policy: SkewPolicy,
    pub catalogue: Option<&'a Catalogue>,
    pub from: &'a Version,
    pub to: &'a Version,
    pub pools: Vec<PoolState>,
    pub allow_several_minors: bool,
}

impl Upgrade<'_> {
    /// The steps of one apply. A pool moves only when the next hop would strand it.
    pub fn plan(&self) -> Result<Vec<Step>, VersionRefusal> {
        let hops = self.hops()?;
        let stops_on_the_way =
            |hop: &Version| self.from.minor() < hop.minor() && hop.minor() < self.to.minor();
        let is_several =
            self.to.minor().skips_from(self.from.minor()) || hops.iter().any(stops_on_the_way);
        if hops.len() > 1 && is_several && !self.allow_several_minors {
            return Err(VersionRefusal::SeveralMinors {
                from: self.from.clone(),
                hops,
            });
        }
        self.walk(&hops, self.pools.clone())
            .map_err(|(control_plane, stranded)| {
                // Pools that survive this hop but not a later one are named too, so that one
                // message is enough.
                let last = hops.last().unwrap_or(&control_plane);
                let is_left = |pool: &&PoolState| {
                    stranded.contains(&pool.name)
                        || (pool.may_reach.is_none() && self.strands(&hops, pool, last))
                };
                VersionRefusal::Strands {
                    allowed: self.policy.allowed_behind(last.minor()),
                    control_plane: last.clone(),
                    pools: self
                        .pools
                        .iter()
                        .filter(is_left)
                        .map(|p| (p.name.clone(), p.running.clone()))
                        .collect(),
                    way_out: self.with_every_pool().unwrap_or_default(),
                }
            })
    }

    /// The steps that reach the target if any pool may be moved. Each run of control-plane steps is
    /// one apply.
    pub fn with_every_pool(&self) -> Result<Vec<Step>, VersionRefusal> {
        let movable = self.pools.iter().map(|pool| PoolState {
            may_reach: Some(self.to.clone()),
            ..pool.clone()
        });
        self.walk(&self.hops()?, movable.collect())
            .map_err(|_| VersionRefusal::NoPath {
                from: self.from.clone(),
                to: self.to.clone(),
                reachable: Vec::new(),
            })
    }

    fn hops(&self) -> Result<Vec<Version>, VersionRefusal> {
        // A longer hop would strand even a pool that was level with the control plane.
        let policies = || {
            self.pools
                .iter()
                .map(|pool| &pool.policy)
                .chain([&self.policy])
        };
        let stride = |at: Minor| {
            policies()
                .map(|policy| policy.allowed_behind(at))
                .min()
                .unwrap_or(1)
        };
        path::hops(self.catalogue, self.from, self.to, stride)
    }

    /// Takes the hops, moving each pool as late and as far as possible, which gives the fewest
    /// rolls and applies.
    fn walk(
        &self,
        hops: &[Version],
        mut pools: Vec<PoolState>,
    ) -> Result<Vec<Step>, (Version, Vec<String>)> {
        let mut steps = Vec::new();
        let mut at = self.from;
        for hop in hops {
            let mut stranded = Vec::new();
            // Once one pool ends an apply, every pool that must move at all moves in that same
            // apply.
            let ends_apply = pools
                .iter()
                .zip(&self.pools)
                .any(|(now, given)| given.may_reach.is_none() && self.strands(hops, now, hop));
            let horizon = match hops.last() {
                Some(last) if ends_apply => last,
                _ => hop,
            };

            for pool in pools
                .iter_mut()
                .filter(|pool| self.strands(hops, pool, horizon))
            {
                let target = pool
                    .may_reach
                    .as_ref()
                    .map(|top| if at.is_newer_than(top) { top } else { at });
                let target = target
                    .and_then(|to| path::resolve_pool(&pool.policy, self.catalogue, to, at).ok());
                if let Some(target) = target.filter(|target| target.minor() > pool.running.minor())
                {
                    steps.push(Step::Pool(pool.name.clone(), target.clone()));
                    pool.running = target;
                }
                if self.strands(hops, pool, hop) {
                    stranded.push(pool.name.clone());
                }
            }
            if !stranded.is_empty() {
                return Err((hop.clone(), stranded));
            }
            steps.push(Step::ControlPlane(hop.clone()));
            at = hop;
        }
        Ok(steps)
    }

    /// Whether the pool would be too far behind a control plane at `hop`.
    fn strands(&self, hops: &[Version], pool: &PoolState, hop: &Version) -> bool {
        match violation(&pool.policy, hop, &pool.running) {
            None | Some(Violation::Newer) => false,
            Some(Violation::TooOld { .. }) => true,
            // The control plane goes first, so a pool that was level with it must be allowed one
            // step behind. Nothing is known of any more.
            Some(Violation::OlderMajor) => {
                let minors = hops.iter().chain([self.from]).map(Version::minor);
                let before = minors.filter(|minor| *minor < hop.minor()).max();
                before.is_some_and(|before| pool.running.minor() < before)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{PoolSteps, Release};

    const POLICY: SkewPolicy = SkewPolicy {
        service: "It",
        minors_allowed: 2,
        before: None,
        patch_counts: true,
        pool_steps: PoolSteps::Listed,
    };

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn only_a_level_pool_may_be_left_on_an_older_major() {
        let chain = ["4.22.7", "4.23.7", "5.0.1", "5.0.2", "5.1.0"].map(version);
        let release = |at: usize| {
            Release::new(
                chain[at].clone(),
                Vec::from_iter(chain.get(at + 1).cloned()),
            )
        };
        let catalogue = Catalogue::new((0..chain.len()).map(release).collect());

        let cases = [
            ("4.23.7", "5.0.2", "4.23.7", "allowed"),
            ("5.0.1", "5.0.2", "4.22.7", "allowed"),
            ("4.23.7", "5.0.1", "4.22.7", "strands"),
            ("5.0.2", "5.1.0", "4.23.7", "strands"),
            ("4.22.7", "5.0.1", "4.22.7", "several minors"),
        ];
        for (from, to, pool, wanted) in cases {
            let pool = PoolState {
                name: "apps".to_owned(),
                running: version(pool),
                policy: POLICY,
                may_reach: None,
            };
            let upgrade = Upgrade {
                policy: POLICY,
                catalogue: Some(&catalogue),
                from: &version(from),
                to: &version(to),
                pools: vec![pool],
                allow_several_minors: false,
            };

            let found = match upgrade.plan() {
                Ok(_) => "allowed",
                Err(VersionRefusal::Strands { way_out, .. }) if !way_out.is_empty() => "strands",
                Err(VersionRefusal::SeveralMinors { .. }) => "several minors",
                Err(other) => panic!("{other:?}"),
            };
            assert_eq!(found, wanted, "{from} to {to}");
        }
    }
}
