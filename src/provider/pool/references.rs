//! What a pool uses while it runs, such as its subnets and its role. The apply that replaces the
//! pool may destroy whichever of these its successor gives up.

use super::change::PoolChange;
use super::placement;
use crate::backend;
use crate::model::field::{self, Field, Kind};
use crate::model::{LiveCluster, LivePool, Tree};

/// Whether a pool made from the configuration stays in `cluster`, and uses all that `old` does.
pub fn are_kept(pool: PoolChange<'_>, cluster: &LiveCluster, old: &LivePool) -> bool {
    let destination = backend::parse_id(pool.config["cluster_id"].text());
    let stays = destination.is_ok_and(|it| cluster.ids().any(|id| *id == it.cluster));

    let mut settings = pool.clean_config();
    placement::keep(pool, old, &mut settings);
    let inherited = pool.backend.inherited_settings(&cluster.observed.settings);

    let gives_up = |(path, field): &(String, &Field)| {
        let next = match &settings[path] {
            given if given.is_null() || field.asks_nothing(given) => &inherited[path],
            given => given,
        };
        field.is_reference && !covers(field, next, &old.observed.settings[path])
    };
    stays && !field::walk(pool.fields()).iter().any(gives_up)
}

fn covers(field: &Field, next: &Tree, used: &Tree) -> bool {
    match field.kind {
        _ if !used.is_set() => true,
        Kind::Set(_) => used.items().iter().all(|it| next.items().contains(it)),
        _ if next.is_null() => field.usual.contains(&used.text()),
        Kind::Block(..) => !field.bars(used, next),
        _ => field.means(next, used),
    }
}
