//! Judges every delete that reaches the service, and the capacity before and after each apply.
//!
//! It knows only what the user wrote and what the service had. It shares no code with the provider.

use std::collections::{BTreeMap, BTreeSet};

use kubepool::sandbox::{Deletion, PoolRecord};

use crate::stack::{MAIN, POOLS};

/// What the user wrote for one pool.
#[derive(Clone, Debug, Default)]
pub struct Wish {
    pub name: &'static str,
    pub is_prefix: bool,
    pub machine_type: String,
    pub is_spot: bool,
    /// The least and the most nodes, which are the same without the autoscaler.
    pub size: (i64, i64),
    /// Its successor must stand before it goes.
    pub creates_first: bool,
    /// False if the user has said not to wait for its nodes.
    pub waits: bool,
}

/// One apply, as the user meant it.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// By [`role`].
    pub wishes: BTreeMap<&'static str, Wish>,
    pub before: Vec<PoolRecord>,
    /// The names of those that are spot pools.
    pub spot: BTreeSet<String>,
    /// The pools that are tainted, deposed or named by `-replace`.
    pub condemned: Vec<String>,
    /// The roles of which nothing may be deleted, whatever the wishes say.
    pub spared: Vec<&'static str>,
    pub is_destroy: bool,
    /// It met injected faults or a signal. A refusal by the service is neither.
    pub is_disturbed: bool,
}

/// The block of the configuration that a pool of this name stands for.
pub fn role(name: &str) -> &'static str {
    POOLS
        .into_iter()
        .find(|role| name.starts_with(role))
        .unwrap_or(MAIN)
}

pub fn is_trial(pool: &PoolRecord) -> bool {
    pool.labels.contains_key("kubepool/trial")
}

fn members<'a>(pools: &'a [PoolRecord], of: &'a str) -> impl Iterator<Item = &'a PoolRecord> {
    pools
        .iter()
        .filter(move |it| role(&it.name) == of && !is_trial(it) && !it.is_deleting)
}

impl Wish {
    /// The nodes that the successor of a pool of this size must have.
    fn owed(&self, nodes: i64) -> i64 {
        nodes.clamp(self.size.0, self.size.1)
    }

    fn is_met_by(&self, pool: &PoolRecord, is_spot: bool) -> bool {
        let is_named =
            pool.name == self.name || (self.is_prefix && pool.name.starts_with(self.name));
        is_named && pool.machine_type == self.machine_type && is_spot == self.is_spot
    }
}

#[derive(Default)]
pub struct Judge {
    /// The pools that have been seen ready, and so may have work on them even if they fail later.
    serving: BTreeSet<String>,
    pub judged: u32,
}

impl Judge {
    /// The first thing that the apply did wrong.
    pub fn judge(
        &mut self,
        case: &Case,
        deletions: &[Deletion],
        after: &[PoolRecord],
    ) -> Result<(), String> {
        self.observe(&case.before);
        let mut sizes = BTreeMap::new();
        for role in case.wishes.keys() {
            let serving = members(&case.before, role).filter(|it| self.serving.contains(&it.name));
            sizes.extend(serving.map(|it| it.nodes).max().map(|nodes| (*role, nodes)));
        }

        for deletion in deletions {
            self.observe(&deletion.pools);
            self.check_delete(case, deletion)
                .map_err(|why| format!("{} was deleted, but {why}: {deletion:?}", deletion.name))?;
            self.serving.remove(&deletion.name);
            self.judged += 1;
        }
        self.observe(after);

        for (role, nodes) in sizes {
            check_capacity(case, role, nodes, deletions, after)?;
        }
        Ok(())
    }

    fn observe(&mut self, pools: &[PoolRecord]) {
        self.serving
            .retain(|name| pools.iter().any(|it| it.name == *name));
        let ready = pools.iter().filter(|it| it.is_ready && !is_trial(it));
        self.serving.extend(ready.map(|it| it.name.clone()));
    }

    fn check_delete(&self, case: &Case, deletion: &Deletion) -> Result<(), &'static str> {
        if deletion.is_cluster {
            let is_meant = case.is_destroy && !case.spared.contains(&MAIN);
            return require(is_meant, "nobody asked for the cluster to go");
        }

        let pool = deletion
            .pools
            .iter()
            .find(|it| it.name == deletion.name)
            .unwrap();
        if is_trial(pool) {
            return require(pool.nodes == 0, "a trial pool must have no nodes");
        }

        let role = role(&pool.name);
        require(
            !case.spared.contains(&role),
            "this apply had to leave it alone",
        )?;
        let Some(wish) = case.wishes.get(role) else {
            return Ok(());
        };
        if pool.is_deleting || !self.serving.contains(&pool.name) {
            return Ok(());
        }

        let others: Vec<_> = members(&deletion.pools, role)
            .filter(|it| it.name != pool.name)
            .collect();
        let has_successor = others
            .iter()
            .any(|it| (it.is_ready || !wish.waits) && it.nodes >= wish.owed(pool.nodes));

        // A rotation's stand-in, or what an earlier apply left, goes without a reason of its own.
        let is_surplus = has_successor
            && (members(&case.before, role).count() > 1
                || !case.before.iter().any(|it| it.name == pool.name));
        let is_outdated = !wish.is_met_by(pool, case.spot.contains(&pool.name));
        require(
            is_outdated || is_surplus || case.condemned.contains(&pool.name),
            "it is what the configuration asks for",
        )?;
        require(
            has_successor || !wish.creates_first,
            "no successor of its size was ready",
        )
    }
}

/// A role that had `nodes` keeps them, unless the user asked for fewer.
fn check_capacity(
    case: &Case,
    role: &str,
    nodes: i64,
    deletions: &[Deletion],
    after: &[PoolRecord],
) -> Result<(), String> {
    // Under a fixed name a fault can fall in the gap between the delete and the create.
    let wish = &case.wishes[role];
    let was_deleted =
        members(&case.before, role).any(|pool| deletions.iter().any(|it| it.name == pool.name));
    if case.is_disturbed && was_deleted && !wish.creates_first {
        return Ok(());
    }

    let owed = wish.owed(nodes).min(nodes);
    match members(after, role).map(|it| it.nodes).max() {
        Some(left) if left >= owed => Ok(()),
        Some(left) => Err(format!(
            "{role} had {nodes} nodes, is owed {owed}, and has {left}"
        )),
        None => Err(format!("{role} had {nodes} nodes, and is lost")),
    }
}

fn require(holds: bool, why: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(why) }
}

#[test]
fn the_judge_tells_a_replacement_from_a_loss() {
    let pool = |name: &str, machine: &str, nodes| PoolRecord {
        name: name.into(),
        machine_type: machine.into(),
        nodes,
        is_ready: true,
        ..PoolRecord::default()
    };
    let old = pool("alpha", "small", 20);
    let (whole, shrunk) = (pool("alphax", "large", 20), pool("alphax", "large", 1));

    // The machine wished for, whether it creates first, the pool beside the old one at its
    // delete, the pool afterwards, and the verdict.
    let cases = [
        ("large", true, Some(&whole), Some(&whole), ""),
        ("large", false, None, Some(&whole), ""),
        ("large", false, None, None, "is lost"),
        ("large", false, None, Some(&shrunk), "is owed 20"),
        ("large", true, None, Some(&whole), "no successor"),
        ("large", true, Some(&shrunk), Some(&whole), "no successor"),
        ("small", false, None, Some(&old), "configuration asks for"),
    ];
    for (machine, creates_first, beside, after, words) in cases {
        let wish = Wish {
            name: "alpha",
            machine_type: machine.into(),
            size: (0, 30),
            creates_first,
            waits: true,
            ..Wish::default()
        };
        let case = Case {
            wishes: [("alpha", wish)].into(),
            before: vec![old.clone()],
            ..Case::default()
        };
        let cluster = kubepool::sandbox::ClusterRecord {
            pools: [&old].into_iter().chain(beside).cloned().collect(),
            ..Default::default()
        };

        let deletions = [cluster.deletion(Some("alpha")).unwrap()];
        match Judge::default().judge(&case, &deletions, after.cloned().as_slice()) {
            Ok(()) => assert_eq!(words, ""),
            Err(why) => assert!(!words.is_empty() && why.contains(words), "{why}"),
        }
    }
}
