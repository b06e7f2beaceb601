//! Seeded property tests of the parsers and the planner.
//!
//! The checker here works on plain numbers and shares no code with the planner.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use kubepool::backend;
use kubepool::model::{Catalogue, Minor, PoolSteps, Release, SkewPolicy, Taint, Version, duration};
use kubepool::planner::{self, Move, PoolState, Step, Upgrade, VersionRefusal};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// A minor and a patch of major version 1.
type Plain = (u32, u32);

fn version((minor, patch): Plain) -> Version {
    format!("1.{minor}.{patch}").parse().unwrap()
}

fn plain(version: &Version) -> Plain {
    (version.minor().minor, version.patch().unwrap())
}

#[derive(Clone, Debug)]
struct World {
    edges: BTreeMap<Plain, BTreeSet<Plain>>,
    allowed: u32,
    control_plane: Plain,
    /// Each pool's version, and whether the cluster's apply may move it.
    pools: Vec<(Plain, bool)>,
    target: u32,
}

fn worlds() -> impl Strategy<Value = World> {
    let offered = prop::collection::vec(prop::collection::btree_set(0..4u32, 1..3), 8);
    let pools = prop::collection::vec((0..4u32, any::<bool>()), 0..5);
    (
        offered,
        prop::collection::vec(prop::bool::weighted(0.8), 256),
        1..=3u32,
        2..=3u32,
        23..27u32,
        pools,
        0..5u32,
    )
        .prop_map(|(offered, kept, reach, allowed, start, pools, climb)| {
            let all: Vec<Plain> = (20..)
                .zip(offered)
                .flat_map(|(minor, patches)| patches.into_iter().map(move |it| (minor, it)))
                .collect();
            let mut kept = kept.into_iter().cycle();
            let mut upgrades = |from: Plain| {
                all.iter()
                    .copied()
                    .filter(|to| *to > from && to.0 <= from.0 + reach && kept.next().unwrap())
                    .collect()
            };
            let first_of = |minor: u32| *all.iter().find(|it| it.0 == minor).unwrap();
            World {
                control_plane: first_of(start),
                pools: pools
                    .into_iter()
                    .map(|(behind, movable)| (first_of(start - behind.min(allowed)), movable))
                    .collect(),
                edges: all.iter().map(|from| (*from, upgrades(*from))).collect(),
                allowed,
                target: (start + climb.max(1)).min(27),
            }
        })
}

impl World {
    fn policy(&self) -> SkewPolicy {
        SkewPolicy {
            service: "test",
            minors_allowed: self.allowed,
            before: None,
            patch_counts: true,
            pool_steps: PoolSteps::Direct,
        }
    }

    fn catalogue(&self) -> Catalogue {
        Catalogue::new(
            self.edges
                .iter()
                .map(|(from, to)| {
                    Release::new(version(*from), to.iter().copied().map(version).collect())
                })
                .collect(),
        )
    }

    fn plan(&self) -> Result<Vec<Step>, VersionRefusal> {
        let to = Version::from(Minor::new(1, self.target));
        let pool = |(index, (running, movable)): (usize, &(Plain, bool))| PoolState {
            name: index.to_string(),
            running: version(*running),
            policy: self.policy(),
            may_reach: movable.then(|| to.clone()),
        };
        let (catalogue, from) = (self.catalogue(), version(self.control_plane));
        let pools = self.pools.iter().enumerate().map(pool).collect();
        Upgrade {
            policy: self.policy(),
            catalogue: Some(&catalogue),
            from: &from,
            to: &to,
            pools,
            allow_several_minors: true,
        }
        .plan()
    }

    /// Takes each step as a service would, and fails on any that it would refuse.
    fn replay(&self, steps: &[Step], may_move_any: bool) -> World {
        let mut world = self.clone();
        for step in steps {
            match step {
                Step::ControlPlane(to) => {
                    assert!(
                        world.edges[&world.control_plane].contains(&plain(to)),
                        "{to} is not an upgrade"
                    );
                    world.control_plane = plain(to);
                }
                Step::Pool(name, to) => {
                    let (running, movable) = &mut world.pools[name.parse::<usize>().unwrap()];
                    assert!(
                        (*movable || may_move_any)
                            && plain(to) > *running
                            && self.edges.contains_key(&plain(to))
                    );
                    *running = plain(to);
                }
            }
            for (pool, _) in &world.pools {
                assert!(
                    *pool <= world.control_plane && world.control_plane.0 - pool.0 <= world.allowed,
                    "skew after {step:?}"
                );
            }
        }
        assert_eq!(world.control_plane.0, self.target);
        world
    }

    fn fewest_hops(&self) -> Option<usize> {
        let (mut queue, mut seen) = (VecDeque::from([(self.control_plane, 0)]), BTreeSet::new());
        while let Some((at, hops)) = queue.pop_front() {
            if at.0 == self.target {
                return Some(hops);
            }
            let next = self.edges[&at].iter().filter(|to| {
                to.0 <= self.target && to.0 - at.0 <= self.allowed && seen.insert(**to)
            });
            queue.extend(next.map(|to| (*to, hops + 1)).collect::<Vec<_>>());
        }
        None
    }
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_planned_path_is_legal_at_every_step_and_a_refusal_is_justified(world in worlds()) {
        let stranded = |(pool, movable): &(Plain, bool)| !movable && world.target - pool.0 > world.allowed;
        match world.plan() {
            Ok(steps) => {
                let end = world.replay(&steps, false);
                prop_assert_eq!(Some(steps.iter().filter(|step| matches!(step, Step::ControlPlane(_))).count()), world.fewest_hops());
                prop_assert_eq!(planner::pinned(&Minor::new(1, world.target).into(), None, &version(end.control_plane)), Move::Stay);
            }
            Err(VersionRefusal::Strands { pools, way_out, .. }) => {
                let named: Vec<usize> = pools.iter().map(|(name, _)| name.parse().unwrap()).collect();
                prop_assert_eq!(named, (0..world.pools.len()).filter(|index| stranded(&world.pools[*index])).collect::<Vec<_>>());
                world.replay(&way_out, true);
            }
            Err(VersionRefusal::NoPath { .. }) => prop_assert_eq!(world.fewest_hops(), None),
            Err(other) => prop_assert!(false, "{other:?}"),
        }
    }

    #[test]
    fn a_pools_alias_resolves_to_the_newest_patch_that_is_not_above_the_control_plane(world in worlds(), minor in 20..28u32) {
        let resolved = planner::resolve_pool(&world.policy(), Some(&world.catalogue()), &Minor::new(1, minor).into(), &version(world.control_plane));
        let best = world.edges.keys().rfind(|it| it.0 == minor && **it <= world.control_plane && world.control_plane.0 - minor <= world.allowed);
        prop_assert_eq!(resolved.ok().as_ref().map(plain), best.copied());
    }

    #[test]
    fn versions_keep_their_meaning_in_every_spelling_and_order_by_number(a in (0..200u32, 0..200u32), b in (0..200u32, 0..200u32), pad in " {0,2}v?") {
        prop_assert_eq!(format!("{pad}1.{}.{} ", a.0, a.1).parse::<Version>(), Ok(version(a)));
        prop_assert_eq!(version(a).compare(&version(b)), a.cmp(&b));
    }

    #[test]
    fn whatever_parses_prints_as_something_that_parses_the_same(
        text in prop_oneof![".{0,20}", "[v ]?[0-9]{1,11}(\\.[0-9]{0,3}){0,3}(-[a-z0-9.]{0,6})?", "[a-z./]{0,9}(=[a-z]{0,3})?:(NoSchedule|no_execute|x)", "([0-9]{1,20}[hms]){1,3}"]
    ) {
        if let Ok(version) = text.parse::<Version>() {
            prop_assert_eq!(version.to_string().parse(), Ok(version));
        }
        if let Ok(taint) = text.parse::<Taint>() {
            prop_assert_eq!(taint.to_string().parse(), Ok(taint));
        }
        if let Ok(span) = duration::parse(&text) {
            prop_assert_eq!(duration::parse(&duration::format(span)).map(|it| it.as_millis()), Ok(span.as_millis()));
        }
    }

    #[test]
    fn an_id_has_one_meaning_in_any_case_and_cannot_escape_its_path(
        text in prop_oneof![
            ".{0,40}",
            "(rosa|capi)(/[a-z.?'-]{0,4}){1,4}",
            "[a-z0-9]{32}(,[a-z]{0,4})?",
            "/subscriptions/[0-9]{1,4}/resourceGroups/[a-zA-Z.?(]{1,4}/providers/Microsoft.ContainerService/managedClusters/[a-zA-Z]{1,4}(/agentPools/[a-z.]{1,3})?",
        ]
    ) {
        if let Ok(address) = backend::parse_id(&text) {
            let canonical = address.pool.as_ref().map_or(address.cluster.to_string(), |pool| address.backend.pool_id(&address.cluster, pool));
            let again = backend::parse_id(&canonical.to_uppercase()).map_err(TestCaseError::fail)?;
            prop_assert_eq!((again.cluster, again.pool), (address.cluster, address.pool));
            prop_assert!(!canonical.contains(['?', '\'']) && canonical.split('/').all(|part| part != ".." && part != "."));
        }
    }
}
