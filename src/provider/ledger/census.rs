//! The clusters and pools that are in this run's state, and what the plan does to them.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::backend::{id_key, lock};
use crate::model::Tree;

/// The CLIs plan a resource right after they read it, within milliseconds. Once they have been
/// silent for this long, what they have not planned is not going to be.
const SILENCE: Duration = Duration::from_millis(1500);
const LOOK_EVERY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fate {
    /// Not yet, or never: a tainted resource is planned as a new one, without a word of the old.
    #[default]
    Unplanned,
    Stays,
    Goes,
}

#[derive(Clone, Debug, Default)]
struct Member {
    is_cluster: bool,
    is_protected: bool,
    was_read: bool,
    fate: Fate,
}

#[derive(Default)]
struct Roll {
    /// By id in lower case.
    members: HashMap<String, Member>,
    has_read: bool,
    under_way: Vec<Call>,
    last_heard: Option<Instant>,
}

impl Roll {
    fn member(&mut self, id: &str) -> &mut Member {
        self.last_heard = Some(Instant::now());
        self.members.entry(id_key(id)).or_default()
    }

    fn unplanned_clusters(&self) -> Vec<String> {
        let is_unplanned = |member: &Member| {
            member.is_cluster && member.was_read && member.fate == Fate::Unplanned
        };
        let unplanned = self
            .members
            .iter()
            .filter(|(_, member)| is_unplanned(member));
        unplanned.map(|(id, _)| id.clone()).collect()
    }
}

#[derive(Default)]
pub struct Census(Mutex<Roll>);

/// A call that more may follow, so that the CLI is not silent while it lasts. A pool's plan is none,
/// since it may itself wait for silence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Read,
    DataSource,
    ClusterPlan,
}

/// A call that is under way.
pub struct UnderWay<'a>(&'a Census, Call);

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        let mut roll = lock(&self.0.0);
        if let Some(index) = roll.under_way.iter().position(|it| *it == self.1) {
            roll.under_way.swap_remove(index);
        }
        roll.last_heard = Some(Instant::now());
    }
}

impl Census {
    /// Notes the state of a cluster or a pool.
    pub fn note(&self, state: &Tree) {
        if let Some(id) = state["id"].str() {
            let mut roll = lock(&self.0);
            let member = roll.member(id);
            member.is_cluster = state["cluster_id"].is_null();
            member.is_protected |= state["deletion_protection"].is_true();
        }
    }

    pub fn begin(&self, call: Call) -> UnderWay<'_> {
        let mut roll = lock(&self.0);
        roll.has_read |= call == Call::Read;
        roll.under_way.push(call);
        UnderWay(self, call)
    }

    /// Notes what a read has made of the resource that was stored as `before`.
    pub fn note_read(&self, before: &Tree, after: &Tree) {
        if before["id"] != after["id"] {
            lock(&self.0).members.remove(&id_key(before["id"].text()));
        }

        self.note(after);
        if let Some(id) = after["id"].str() {
            lock(&self.0).member(id).was_read = true;
        }
    }

    pub fn decide(&self, id: &str, fate: Fate) {
        lock(&self.0).member(id).fate = fate;
    }

    fn get(&self, id: &str) -> Option<Member> {
        lock(&self.0).members.get(&id_key(id)).cloned()
    }

    pub fn has_read(&self) -> bool {
        lock(&self.0).has_read
    }

    pub fn has(&self, id: &str) -> bool {
        self.get(id).is_some()
    }

    pub fn was_read(&self, id: &str) -> bool {
        self.get(id).is_some_and(|member| member.was_read)
    }

    pub fn is_protected(&self, id: &str) -> bool {
        self.get(id).is_some_and(|member| member.is_protected)
    }

    pub fn fate(&self, id: &str) -> Fate {
        self.get(id).unwrap_or_default().fate
    }

    /// For a resource that nothing orders before the one that asks.
    pub async fn eventual_fate(&self, id: &str) -> Fate {
        self.until(|| self.fate(id) != Fate::Unplanned).await;
        self.fate(id)
    }

    /// Those of `ids` that turn out to be in no state of this run.
    pub async fn strays(&self, mut ids: Vec<String>) -> Vec<String> {
        self.until(|| ids.iter().all(|id| self.has(id))).await;
        ids.retain(|id| !self.has(id));
        ids
    }

    /// The ids of the clusters that are read and never planned. An apply reads none, and plans
    /// only those that change.
    pub async fn tainted_clusters(&self) -> Vec<String> {
        // It is a cluster's plan that asks, which must not wait for itself.
        let are_planned = || lock(&self.0).unplanned_clusters().is_empty();
        self.wait(are_planned, Some(Call::ClusterPlan)).await;
        lock(&self.0).unplanned_clusters()
    }

    /// Has a pool wait until `holds`, or until the CLI has nothing more to plan.
    pub async fn until(&self, holds: impl Fn() -> bool) {
        self.wait(holds, None).await;
    }

    async fn wait(&self, holds: impl Fn() -> bool, overlooked: Option<Call>) {
        let is_silent = || {
            let roll = lock(&self.0);
            roll.under_way.iter().all(|it| Some(*it) == overlooked)
                && roll.last_heard.is_none_or(|at| at.elapsed() > SILENCE)
        };
        while !holds() && !is_silent() {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}
