//! Which instance of a cluster or pool is meant, where a name alone could be a namesake's.
//!
//! A cluster's uid is its service's. A pool's is its cluster's, and after a slash its own where the
//! service gives one. A default pool that stands for several has theirs between commas.

use super::{LiveCluster, LivePool};

pub fn of_pools<'a>(
    cluster: Option<&str>,
    pools: impl IntoIterator<Item = &'a LivePool>,
) -> Option<String> {
    let own: Vec<_> = pools
        .into_iter()
        .filter_map(|pool| pool.observed.uid.as_deref())
        .collect();
    if own.is_empty() {
        return cluster.map(str::to_owned);
    }
    Some(format!("{}/{}", cluster.unwrap_or_default(), own.join(",")))
}

/// What a stored uid says of a live cluster, or of a pool in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    /// It is the same, or one side cannot tell.
    Same,
    OtherCluster,
    OtherPool,
}

pub fn compare(stored: Option<&str>, cluster: &LiveCluster, pool: Option<&LivePool>) -> Identity {
    let live = of_pools(cluster.observed.uid.as_deref(), pool);
    compare_texts(stored, live.as_deref())
}

pub fn differ(stored: Option<&str>, live: Option<&str>) -> bool {
    compare_texts(stored, live) != Identity::Same
}

fn compare_texts(stored: Option<&str>, live: Option<&str>) -> Identity {
    let [stored, live] = [stored, live].map(|uid| {
        let uid = uid.unwrap_or_default();
        uid.split_once('/').unwrap_or((uid, ""))
    });
    let differs = |stored: &str, live: &str| {
        !stored.is_empty() && !live.is_empty() && !stored.split(',').any(|it| it == live)
    };

    if differs(stored.0, live.0) {
        Identity::OtherCluster
    } else if differs(stored.1, live.1) {
        Identity::OtherPool
    } else {
        Identity::Same
    }
}
