//! The work of creating and updating a `kubepool_node_pool`.

use async_trait::async_trait;

use super::apply::PoolApplier;
use super::change::PoolChange;
use super::{naming, state};
use crate::backend::{Error, NewPool, Op, Result, Role};
use crate::model::{ClusterId, Findings, LiveCluster, LivePool, labels};
use crate::provider::apply::{Applier, Job, Moment};
use crate::provider::memory::{Memory, Stored};
use crate::provider::status::{self, Status};
use crate::provider::timeouts::Phase;

pub struct PoolResourceApplier<'a> {
    pool: PoolApplier<'a>,
    cluster: ClusterId,
    name: String,
    /// What was seen of the cluster when the job began.
    memory: Memory,
    /// `None` for an update.
    new: Option<NewPool>,
}

impl<'a> PoolResourceApplier<'a> {
    pub fn for_update(job: &'a Job<'a>, cluster: &LiveCluster) -> Self {
        let change = PoolChange {
            backend: job.connection.backend,
            tags: &job.connection.session.tags,
            prior: &job.prior.state,
            config: job.config,
            adopted: &job.prior.memory.adopted,
        };
        let mut memory = job.prior.memory.clone();
        memory.remember_host(cluster);

        Self {
            pool: PoolApplier {
                job,
                change,
                planned: &job.planned.state,
                role: Role::Additional,
            },
            cluster: cluster.id.clone(),
            name: job.prior.state["name"].text().to_owned(),
            memory,
            new: None,
        }
    }

    /// Takes the cluster by value: the wait is long, and each of many pools would otherwise hold a
    /// copy of all the others through it.
    pub async fn for_creation(job: &'a Job<'a>, cluster: LiveCluster) -> Result<Self> {
        let applier = Self::for_update(job, &cluster);
        let pool = applier.pool;
        let version = pool.resolve(&cluster, pool.wanted(&cluster)).await?;
        let config = pool.change.clean_config();
        let name = naming::choose(
            pool.change.backend.name_rule(&config),
            &config,
            Some(&cluster),
        );

        // A stand-in starts as large as the largest healthy pool with its label.
        let predecessors =
            cluster.pools_labelled(labels::STABLE_NAME, config["name_prefix"].text());
        let healthy = predecessors.filter(|it| it.observed.health.is_serving());
        let inherited = healthy.filter_map(|it| it.node_count).max();

        job.progress().created_at = Some(version.clone());
        let new = pool.new_pool(&name, &cluster.observed.settings, Some(version), inherited);
        Ok(Self {
            name,
            new: Some(new),
            ..applier
        })
    }

    fn gone(&self) -> Error {
        Error::Gone(format!("Pool {:?}", self.name))
    }

    async fn live_pool(&self, cluster: &LiveCluster) -> Result<LivePool> {
        let job = self.pool.job;
        let pool = job
            .connection
            .pool(&job.op(Phase::Read), cluster, &self.name)
            .await?;
        pool.ok_or_else(|| self.gone())
    }
}

#[async_trait]
impl Applier for PoolResourceApplier<'_> {
    const NOUN: &'static str = "pool";

    fn job(&self) -> &Job<'_> {
        self.pool.job
    }

    fn id(&self) -> String {
        self.pool.change.backend.pool_id(&self.cluster, &self.name)
    }

    fn name(&self) -> &str {
        &self.name
    }

    async fn create(&self, op: &Op) -> Result<()> {
        let new = self.new.as_ref().ok_or_else(|| self.gone())?;
        self.pool
            .job
            .connection
            .create_pool(op, &self.cluster, new)
            .await
    }

    async fn update(&self) -> Result<()> {
        let PoolApplier {
            job,
            change,
            planned,
            ..
        } = self.pool;
        let cluster = job
            .connection
            .cluster(&job.op(Phase::Read), &self.cluster)
            .await?;
        let live = self
            .live_pool(&*cluster.ok_or_else(|| self.gone())?)
            .await?;
        let edit = change.edit(planned, &live.observed.settings);

        if job.planned.memory.intent.upgrades_pool {
            // The turn may be long in coming, so everything is read again then.
            let upgrade = async {
                let cluster = job
                    .connection
                    .fresh_cluster(&job.op(Phase::Read), &self.cluster)
                    .await?;
                let live = self.live_pool(&cluster).await?;
                self.pool
                    .upgrade(&cluster, &live, self.pool.wanted(&cluster), edit)
                    .await
            };
            return job
                .connection
                .session
                .in_upgrade_queue(&self.cluster, upgrade)
                .await;
        }

        if change.has_writes(planned, &live.observed.settings)
            || Status::is_unfinished(change.prior)
        {
            self.pool.edit(&self.cluster, &self.name, &edit).await?;
        }
        Ok(())
    }

    async fn observe(&self, op: &Op, stored: Stored, moment: Moment) -> Result<Stored> {
        let job = self.pool.job;
        if moment == Moment::AfterSuccess && job.planned.state.is_wholly_known() {
            return Ok(stored);
        }

        let pool = job
            .connection
            .service
            .read_pool(op, &self.cluster, &self.name)
            .await?;
        let mut pool = pool.ok_or_else(|| self.gone())?;
        pool.observed.version_is_settled |= moment == Moment::AfterSuccess;
        Ok(state::refresh_resource(
            &job.connection,
            stored,
            &self.cluster,
            &pool,
            &mut Findings::default(),
        ))
    }

    fn with_progress(&self, stored: Stored, moment: Moment) -> Stored {
        let mut state = stored.state;
        if moment == Moment::AfterFailure && self.pool.job.planned.memory.intent.upgrades_pool {
            status::mark_upgrading(&mut state);
        }
        Stored {
            state,
            memory: self.memory.clone(),
        }
    }

    fn advice_if_taken(&self) -> &'static str {
        "If it is this resource's old pool, then create_before_destroy cannot work with a fixed \
         name: use name_prefix."
    }
}
