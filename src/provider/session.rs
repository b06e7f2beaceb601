//! What the resources of one run share.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::ledger::Ledger;
use super::tags::TagPolicy;
use super::timeouts::Phase;
use crate::backend::{
    self, Backend, Cache, Error, NewCluster, NewPool, Op, Power, Preflight, Result, Service, lock,
};
use crate::gate::{ClusterPermit, PoolPermit};
use crate::model::{ClusterId, Edit, Findings, LiveCluster, LivePool, Tree};

pub const ALLOW_UNCONFIRMED_EDITS: &str = "KUBEPOOL_ALLOW_UNCONFIRMED_EDITS";

/// The session of the run under way. Under `-debug` one process sees many.
#[derive(Clone, Default)]
pub struct SessionSlot(Arc<Mutex<Arc<Session>>>);

impl SessionSlot {
    pub fn get(&self) -> Arc<Session> {
        lock(&self.0).clone()
    }

    pub fn begin(&self, session: Session) {
        *lock(&self.0) = Arc::new(session);
    }
}

/// What a look-up of a cluster gave.
pub enum Sighting {
    NotAsked,
    Missing,
    Found(Arc<LiveCluster>),
}

impl Sighting {
    pub fn found(&self) -> Option<&LiveCluster> {
        match self {
            Self::Found(cluster) => Some(cluster),
            Self::NotAsked | Self::Missing => None,
        }
    }
}

impl From<Option<Arc<LiveCluster>>> for Sighting {
    fn from(cluster: Option<Arc<LiveCluster>>) -> Self {
        cluster.map_or(Self::Missing, Self::Found)
    }
}

pub struct Session {
    config: Tree,
    stop: CancellationToken,
    services: Mutex<HashMap<&'static str, Arc<dyn Service>>>,
    /// Each cluster with its pools, so that a plan costs by cluster and not by pool.
    reads: Cache<Result<Option<Arc<LiveCluster>>>>,
    upgrades: Mutex<HashMap<String, Arc<UpgradeQueue>>>,
    pub ledger: Ledger,
    pub tags: TagPolicy,
}

struct UpgradeQueue {
    places: Semaphore,
    has_failed: AtomicBool,
}

impl Default for Session {
    /// Before the provider is configured, nothing about it is known.
    fn default() -> Self {
        Self::new(Tree::Unknown)
    }
}

impl Session {
    pub fn new(config: Tree) -> Self {
        Self {
            tags: TagPolicy::new(&config),
            config,
            stop: CancellationToken::new(),
            services: Mutex::default(),
            reads: Cache::default(),
            upgrades: Mutex::default(),
            ledger: Ledger::default(),
        }
    }

    pub fn proves_replacements(&self) -> bool {
        self.config["prove_replacements"].bool() != Some(false)
    }

    pub fn has_strict_drift(&self) -> bool {
        self.config["strict_drift"].is_true()
    }

    pub fn allows_unconfirmed_edits(&self) -> bool {
        let by_variable = || std::env::var(ALLOW_UNCONFIRMED_EDITS).is_ok_and(|it| it == "true");
        self.config["allow_unconfirmed_edits"]
            .bool()
            .unwrap_or_else(by_variable)
    }

    pub fn accepts_namesakes_in(&self, cluster: &LiveCluster) -> bool {
        let accepted = self.config["accept_namesakes"].items().iter();
        let mut addresses = accepted.filter_map(|id| backend::parse_id(id.text()).ok());
        addresses.any(|address| cluster.ids().any(|id| *id == address.cluster))
    }

    pub fn interrupt(&self) {
        self.stop.cancel();
    }

    pub fn op(&self, resource: &Tree, phase: Phase) -> Op {
        Op::new(phase.limit(resource), self.stop.clone())
    }

    /// For finding out what a failed write left behind. It runs even after Ctrl-C, but then only
    /// for a moment.
    pub fn last_look(&self) -> Op {
        let limit = if self.stop.is_cancelled() {
            Duration::from_secs(1)
        } else {
            Duration::from_secs(30)
        };
        Op::new(limit, CancellationToken::new())
    }

    /// The shared read, if there has been one. It serves warnings that are not worth a request.
    pub fn cluster_if_read(&self, id: &ClusterId) -> Option<Arc<LiveCluster>> {
        self.reads.peek(&id.key())?.ok()?
    }

    /// `None` while the back end's provider settings are unknown, which skips every look-up.
    pub fn try_connect(&self, backend: &'static dyn Backend) -> Result<Option<Connection<'_>>> {
        let settings = &self.config[backend.name()];
        if !settings.is_wholly_known() {
            return Ok(None);
        }
        let mut services = lock(&self.services);
        let service = match services.get(backend.name()) {
            Some(service) => service.clone(),
            None => backend.connect(settings)?,
        };
        services.insert(backend.name(), service.clone());
        Ok(Some(Connection {
            session: self,
            backend,
            service,
        }))
    }

    pub fn connect(&self, backend: &'static dyn Backend) -> Result<Connection<'_>> {
        self.try_connect(backend)?.ok_or_else(|| {
            Error::Blocked(format!(
                "The provider's {} block depends on values that are not known yet. Apply what it \
                 depends on first, with -target or depends_on.",
                backend.name()
            ))
        })
    }

    /// Waits for other work of this run, which has timeouts of its own. After Ctrl-C it gives
    /// nothing, and no further request is sent.
    pub async fn unless_interrupted<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        self.stop.run_until_cancelled(wait).await
    }

    /// Runs one pool's upgrade when its turn in its cluster comes, unless an earlier one has
    /// failed.
    pub async fn in_upgrade_queue(
        &self,
        cluster: &ClusterId,
        upgrade: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let places = self.config["max_parallel_upgrades"]
            .int()
            .and_then(|n| usize::try_from(n).ok())
            .unwrap_or(1);
        let new_queue = || {
            Arc::new(UpgradeQueue {
                places: Semaphore::new(places),
                has_failed: false.into(),
            })
        };

        let queue = lock(&self.upgrades)
            .entry(cluster.key())
            .or_insert_with(new_queue)
            .clone();
        let place = async {
            if let Ok(place) = queue.places.try_acquire() {
                return Ok(place);
            }
            tracing::info!("waiting for a turn to upgrade a pool of {}", cluster.name());
            queue.places.acquire().await
        };

        let turn = self.unless_interrupted(place).await;
        let _place = turn.ok_or_else(|| Error::Interrupted {
            waiting_for: "this pool's turn to upgrade".to_owned(),
        })?;
        if queue.has_failed.load(Ordering::SeqCst) {
            let reason = "The upgrade of another pool of this cluster failed, so this one was not \
                          begun. Apply again.";
            return Err(Error::Blocked(reason.to_owned()));
        }
        upgrade
            .await
            .inspect_err(|_| queue.has_failed.store(true, Ordering::SeqCst))
    }
}

/// One back end, ready to use.
#[derive(Clone)]
pub struct Connection<'a> {
    pub session: &'a Session,
    pub backend: &'static dyn Backend,
    pub service: Arc<dyn Service>,
}

impl Connection<'_> {
    /// The cluster with all its pools, from a read that the whole run shares.
    pub async fn cluster(&self, op: &Op, id: &ClusterId) -> Result<Option<Arc<LiveCluster>>> {
        // A failure is shared too, or each pool would repeat it in turn. One resource's short
        // timeout is not the others'.
        let read = async {
            match self.service.read_cluster(op, id).await {
                Err(error @ Error::TimedOut { .. }) => Err(error),
                outcome => Ok(outcome.map(|cluster| cluster.map(Arc::new))),
            }
        };
        self.session.reads.get(op, &id.key(), read).await?
    }

    /// The cluster as it is now, to decide a write by.
    pub async fn fresh_cluster(&self, op: &Op, id: &ClusterId) -> Result<LiveCluster> {
        self.service
            .read_cluster(op, id)
            .await?
            .ok_or_else(|| Error::Gone(format!("Cluster {id}")))
    }

    /// A pool that the cluster does not list is asked for by name, so that only the service can
    /// call it gone.
    pub async fn pool(
        &self,
        op: &Op,
        cluster: &LiveCluster,
        name: &str,
    ) -> Result<Option<LivePool>> {
        match cluster.pool(name) {
            Some(pool) => Ok(Some(pool.clone())),
            None => self.service.read_pool(op, &cluster.id, name).await,
        }
    }

    /// The CLIs repeat each plan at apply, that of a replacement after its delete. A refusal then
    /// would keep the new object from even being tried, so once the apply has begun nobody asks.
    pub fn may_preflight(&self) -> bool {
        self.service.has_preflight() && !self.session.ledger.deeds.has_begun()
    }

    pub async fn preflight(&self, op: &Op, preflight: &Preflight<'_>) -> Findings {
        let findings = self.service.preflight(op, preflight).await;

        // Another resource's apply may have begun in the meantime.
        if self.may_preflight() {
            findings
        } else {
            Findings::default()
        }
    }

    pub async fn create_cluster(&self, op: &Op, id: &ClusterId, new: &NewCluster) -> Result<()> {
        self.write(op.despite_lag(|| self.service.create_cluster(op, id, new)))
            .await
    }

    pub async fn update_cluster(&self, op: &Op, id: &ClusterId, edit: &Edit) -> Result<()> {
        self.write(self.service.update_cluster(op, id, edit)).await
    }

    pub async fn delete_cluster(&self, op: &Op, permit: ClusterPermit) -> Result<()> {
        self.write(self.service.delete_cluster(op, permit)).await
    }

    pub async fn create_pool(&self, op: &Op, cluster: &ClusterId, new: &NewPool) -> Result<()> {
        self.write(op.despite_lag(|| self.service.create_pool(op, cluster, new)))
            .await
    }

    pub async fn update_pool(
        &self,
        op: &Op,
        cluster: &ClusterId,
        name: &str,
        edit: &Edit,
    ) -> Result<()> {
        self.write(self.service.update_pool(op, cluster, name, edit))
            .await
    }

    pub async fn delete_pool(&self, op: &Op, permit: PoolPermit) -> Result<()> {
        self.write(self.service.delete_pool(op, permit)).await
    }

    pub async fn set_power(
        &self,
        op: &Op,
        cluster: &ClusterId,
        pool: Option<&str>,
        to: Power,
    ) -> Result<()> {
        self.write(self.service.set_power(op, cluster, pool, to))
            .await
    }

    /// Whatever a write's outcome, shared reads are stale after it.
    pub async fn write<T>(&self, write: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = write.await;
        self.session.reads.clear();
        outcome
    }
}
