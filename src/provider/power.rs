//! `stopped`, for clusters and pools alike.
//!
//! It is never part of an edit. An apply starts first, then edits, and stops last. The CLIs apply a
//! cluster before its pools, so those meet the cluster as its own apply has left it.

use super::apply::Job;
use super::ledger::{ClusterEntry, Fate};
use super::session::Connection;
use super::status::Status;
use super::timeouts::Phase;
use crate::backend::{Power, Result};
use crate::model::arguments::STOPPED;
use crate::model::{
    ClusterId, Findings, Health, LiveCluster, LivePool, Observed, Size, Tree, Warning, field,
};

const IS_STOPPED: &str = "The cluster is stopped";

/// The status to plan, if `stopped` decides it.
pub fn planned_status(prior: &Tree, config: &Tree) -> Option<Tree> {
    let wanted = &config[STOPPED];
    let is_settled = *wanted == prior[STOPPED] && !Status::is_unfinished(prior);
    if prior.is_null() || wanted.is_null() || is_settled {
        return None;
    }

    match wanted.bool() {
        Some(true) => Some(Status::Stopped.into()),
        Some(false) if !Status::Stopped.is_in(prior) => None,
        // A pool runs only if its cluster does.
        Some(false) | None => Some(Tree::Unknown),
    }
}

/// The value of `stopped` while the apply makes its edits.
pub fn while_edited<'a>(config: &'a Tree, live: &'a Tree) -> &'a Tree {
    if config[STOPPED].is_true() {
        &live[STOPPED]
    } else {
        config[STOPPED].or(&live[STOPPED])
    }
}

/// Whether it is stopped and is to stay so. If its stop has failed, only that is tried again.
pub fn stays_stopped(config: &Tree, live: &Observed) -> bool {
    config[STOPPED].is_true() && live.settings[STOPPED].is_true()
}

/// Refuses a write to a cluster or to one of its pools. `settings` are the cluster's by then, and
/// `live` is `None` while it is yet to be created.
pub fn check_writable(settings: &Tree, live: Option<&LiveCluster>, findings: &mut Findings) {
    let will_be_stopped = &settings[STOPPED];
    match live {
        Some(live) if live.observed.health == Health::Deleting => {
            let detail = format!(
                "Cluster {:?} is being deleted, so it takes no changes, nor do its pools. Plan \
                 again once it has gone.",
                live.id.name()
            );
            findings.error("", "The cluster is being deleted", detail);
        }
        Some(live) if is_stopped(live) => {
            let advice = match will_be_stopped {
                Tree::Null => "Start it, and plan again.",
                _ if will_be_stopped.is_true() => {
                    "Start it. With stopped = false on its kubepool_cluster, one apply starts it \
                     and then makes this change."
                }
                _ => return,
            };
            let detail = format!(
                "Cluster {:?} is stopped, so it takes no changes, nor do its pools. {advice}",
                live.id.name()
            );
            findings.error("", IS_STOPPED, detail);
        }
        _ if will_be_stopped.is_true() => {
            let detail = "The cluster is applied before its pools, and a stopped one takes no \
                          changes. Apply this with stopped = false on the cluster, and stop it \
                          in the apply after.";
            findings.error("", "The cluster is stopped before this change", detail);
        }
        _ => {}
    }
}

/// The CLIs usually delete a pool before they update its cluster, so a start in the same apply is
/// too late.
pub fn check_pool_can_go(cluster: &LiveCluster, findings: &mut Findings) {
    if is_stopped(cluster) {
        let detail = format!(
            "Cluster {:?} is stopped, so none of its pools can be deleted or replaced. Start it \
             in an apply of its own. If the cluster is to go too, take the pool out of state with \
             a `removed` block: it goes with its cluster.",
            cluster.id.name()
        );
        findings.error("", IS_STOPPED, detail);
    }
}

/// Under `create_before_destroy` a pool is deleted after its cluster's update, and so after a stop.
/// A provider is not told of that setting, but such a pool has a `name_prefix`.
pub async fn check_late_delete(
    connection: &Connection<'_>,
    cluster: &LiveCluster,
    pool: &Tree,
    findings: &mut Findings,
) {
    let ledger = &connection.session.ledger;
    let can_stop = field::find(connection.backend.cluster_fields(), STOPPED).is_some();
    let id = cluster.id.as_str();
    // A run that reads may come to the cluster only later.
    let may_be_planned = ledger.census.has(id) || ledger.census.has_read();
    if !can_stop || pool["name_prefix"].is_null() || !may_be_planned || is_stopped(cluster) {
        return;
    }

    let plan = || ledger.clusters.get(&cluster.id);
    let is_planned = || plan().is_some() || ledger.census.fate(id) == Fate::Goes;
    ledger.census.until(is_planned).await;
    if let Some(plan) = plan() {
        check_writable(&plan.settings, Some(cluster), findings);
    }
}

/// A stopped pool hides its size, which its successor would otherwise start at.
pub fn check_successors_size(config: &Tree, pool: &LivePool, findings: &mut Findings) {
    if pool.observed.health == Health::Stopped && Size::of(config) == Size::Unmanaged {
        let detail = format!(
            "Pool {:?} is stopped, so its size cannot be read, and the new pool would start \
             smaller. Write node_count or autoscaling, or start the pool in an apply of its own.",
            pool.name
        );
        findings.error("", "The new pool has no size to start at", detail);
    }
}

fn is_stopped(cluster: &LiveCluster) -> bool {
    cluster.observed.health == Health::Stopped || cluster.observed.settings[STOPPED].is_true()
}

/// `subject` is such as `Pool "batch"`.
pub fn warn_of_stop(
    warning: Warning,
    subject: &str,
    config: &Tree,
    live: &Observed,
    findings: &mut Findings,
) {
    if config[STOPPED].is_true() && live.health.is_serving() && !stays_stopped(config, live) {
        let detail = format!(
            "{subject} has no nodes until it is started again, and whatever runs on them ends. \
             Its other changes are made first."
        );
        findings.warning(STOPPED, warning, detail);
    }
}

/// In a stopped cluster every pool reads as stopped, and nothing says which of them its start will
/// bring back. So if this run may start it, a pool forgets its `stopped`, and one that sets it gets
/// an update that sees to it. Only the prior state reaches the apply's repetition of the plan.
pub fn foresee_start(cluster: &LiveCluster, plan: Option<&ClusterEntry>, pool: &mut Tree) {
    let may_start = plan.is_some_and(|plan| {
        let stopped = &plan.settings[STOPPED];
        stopped.is_unknown() || stopped.bool() == Some(false)
    });

    if may_start && is_stopped(cluster) {
        pool.set(STOPPED, Tree::Null);
        if Status::Stopped.is_in(pool) {
            pool.set("status", Status::Ready);
        }
    }
}

/// Starts or stops what one job applies: the cluster, or with `pool` one of its pools.
pub struct Switch<'a> {
    pub job: &'a Job<'a>,
    pub cluster: &'a ClusterId,
    pub pool: Option<&'a str>,
}

impl Switch<'_> {
    /// True if there was something to start.
    pub async fn start_if_asked(&self, live: &Observed) -> Result<bool> {
        let is_asked = self.job.config[STOPPED].bool() == Some(false);
        if !is_asked || !live.settings[STOPPED].is_true() {
            return Ok(false);
        }
        self.turn(Power::Running).await.map(|()| true)
    }

    pub async fn stop_if_asked(&self) -> Result<()> {
        if !self.job.config[STOPPED].is_true() {
            return Ok(());
        }
        self.turn(Power::Stopped).await
    }

    async fn turn(&self, power: Power) -> Result<()> {
        let (connection, op) = (&self.job.connection, self.job.op(Phase::Update));
        connection
            .set_power(&op, self.cluster, self.pool, power)
            .await
    }
}
