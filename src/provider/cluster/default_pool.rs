//! `default_node_pool` as a group of live pools: usually one, and on some services one for each zone.

use crate::backend::Backend;
use crate::model::{LiveCluster, LivePool, Tree, labels};
use crate::provider::memory::Memory;

/// The names of the pools that the block stands for, a rotation's missing ones included.
///
/// They are remembered once bound, so that a pool which merely has a similar name is never taken for one.
pub fn members(backend: &dyn Backend, cluster: &LiveCluster, block: &Tree, memory: &Memory) -> Vec<String> {
    let exists = |name: &&String| cluster.pool(name).is_some() || stand_ins(cluster, name).next().is_some();
    if !memory.default_pools.is_empty() {
        return memory.default_pools.iter().filter(exists).cloned().collect();
    }
    let is_member = |pool: &&LivePool| match (block["name"].str(), block["name_prefix"].str()) {
        (Some(name), _) => backend.is_default_member(name, &pool.name),
        (None, prefix) => prefix.is_some() && pool.label(labels::STABLE_NAME) == prefix,
    };
    cluster.pools.iter().filter(is_member).map(|pool| pool.name.clone()).collect()
}

/// The pools that a rotation made to take the place of `name`.
pub fn stand_ins<'a>(cluster: &'a LiveCluster, name: &'a str) -> impl Iterator<Item = &'a LivePool> {
    cluster.pools_labelled(labels::REPLACES, name)
}

/// Whether a rotation of the pool called `name` has begun and not finished.
pub fn is_rotating(cluster: &LiveCluster, name: &str) -> bool {
    stand_ins(cluster, name).next().is_some()
        || cluster.pool(name).is_some_and(|it| it.label(labels::REPLACES).is_some())
}

/// Each live member as if it were the whole group: under the group's name, and with the group's total size.
pub fn as_wholes(cluster: &LiveCluster, name: &str, members: &[String]) -> Vec<LivePool> {
    let pools: Vec<&LivePool> = members.iter().filter_map(|member| cluster.pool(member)).collect();
    let total = |path: &str| pools.iter().map(|pool| pool.observed.settings[path].int()).sum::<Option<i64>>();
    let whole = |member: &&LivePool| {
        let mut pool = LivePool { name: name.to_owned(), ..(*member).clone() };
        pool.node_count = pools.iter().map(|pool| pool.node_count).sum();
        for path in SIZES {
            if let Some(total) = total(path) {
                pool.observed.settings.set(path, total);
            }
        }
        pool
    };
    pools.iter().map(whole).collect()
}

const SIZES: [&str; 3] = ["node_count", "autoscaling.min_count", "autoscaling.max_count"];

/// The block with the share of its size that falls to the member at `index`.
pub fn share(block: &Tree, index: usize, members: usize) -> Tree {
    let (index, members) = (i64::try_from(index).unwrap_or(0), i64::try_from(members.max(1)).unwrap_or(1));
    SIZES.iter().fold(block.clone(), |block, path| match block[path].int() {
        Some(total) => block.with(path, total / members + i64::from(index < total % members)),
        None => block,
    })
}
