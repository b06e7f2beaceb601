//! `default_node_pool` as a group of live pools: usually one, and on some services one for each
//! zone.

use crate::backend::{Backend, NameRule};
use crate::model::{LiveCluster, LivePool, Tree, arguments, labels};
use crate::provider::memory::Memory;

/// The names of the pools that the block stands for, a rotation's missing ones included.
///
/// They are remembered once bound, so that a pool which merely has a similar name is never taken
/// for one.
pub fn members(
    backend: &dyn Backend,
    cluster: &LiveCluster,
    block: &Tree,
    memory: &Memory,
) -> Vec<String> {
    let exists =
        |name: &&String| cluster.pool(name).is_some() || stand_ins(cluster, name).next().is_some();
    if !memory.default_pools.is_empty() {
        return memory
            .default_pools
            .iter()
            .filter(exists)
            .cloned()
            .collect();
    }

    match (block["name"].str(), block["name_prefix"].str()) {
        (Some(name), _) => backend.default_members(cluster, name),
        (None, Some(prefix)) => cluster
            .pools_labelled(labels::STABLE_NAME, prefix)
            .map(|it| it.name.clone())
            .collect(),
        (None, None) => Vec::new(),
    }
}

/// The rule for the name of a group, which leaves room for what its members add to it.
pub fn group_rule(backend: &dyn Backend, block: &Tree, members: &[String]) -> NameRule {
    let rule = backend.name_rule(block);
    let suffixes = members
        .iter()
        .map(|member| backend.member_suffix(members, member).len());
    NameRule {
        longest: rule.longest.saturating_sub(suffixes.max().unwrap_or(0)),
        ..rule
    }
}

/// The pools that a rotation made to take the place of `name`.
pub fn stand_ins<'a>(
    cluster: &'a LiveCluster,
    name: &'a str,
) -> impl Iterator<Item = &'a LivePool> {
    cluster.pools_labelled(labels::REPLACES, name)
}

/// Whether a rotation of the pool called `name` has begun and not finished.
pub fn is_rotating(cluster: &LiveCluster, name: &str) -> bool {
    stand_ins(cluster, name).next().is_some()
        || cluster
            .pool(name)
            .is_some_and(|it| it.label(labels::REPLACES).is_some())
}

/// Each live member as if it were the whole group: under the group's name, and with the group's
/// total size.
pub fn as_wholes(cluster: &LiveCluster, name: &str, members: &[String]) -> Vec<LivePool> {
    let pools: Vec<&LivePool> = members
        .iter()
        .filter_map(|member| cluster.pool(member))
        .collect();
    let sum = |size: &dyn Fn(&LivePool) -> Option<i64>| {
        pools
            .iter()
            .map(|pool| size(pool))
            .collect::<Option<Vec<_>>>()
            .map(arguments::total)
    };

    let whole = |member: &&LivePool| {
        let mut pool = LivePool {
            name: name.to_owned(),
            ..(*member).clone()
        };
        pool.node_count = sum(&|pool| pool.node_count);
        for path in SIZES {
            if let Some(total) = sum(&|pool| pool.observed.settings[path].int()) {
                pool.observed.settings.set(path, total);
            }
        }
        pool
    };
    pools.iter().map(whole).collect()
}

const SIZES: [&str; 3] = [
    "node_count",
    "autoscaling.min_count",
    "autoscaling.max_count",
];

/// The block with the share of its size that falls to the member at `index`.
pub fn share(block: &Tree, index: usize, members: usize) -> Tree {
    let (index, members) = (
        i64::try_from(index).unwrap_or(0),
        i64::try_from(members.max(1)).unwrap_or(1),
    );
    SIZES
        .iter()
        .fold(block.clone(), |block, path| match block[path].int() {
            Some(total) => block.with(path, total / members + i64::from(index < total % members)),
            None => block,
        })
}
