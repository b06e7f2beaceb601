//! The work of creating and updating a `kubepool_node_pool`.

use async_trait::async_trait;

use super::apply::PoolApplier;
use super::{naming, placement, state, trial};
use crate::backend::{Error, NewPool, Op, Result, Role};
use crate::model::{ClusterId, Findings, Health, LiveCluster, LivePool, uid};
use crate::provider::apply::{Applier, Job, Moment};
use crate::provider::conflicts::{HOW_TO_ORDER, UNORDERED};
use crate::provider::identity;
use crate::provider::ledger::{Claim, Newcomer};
use crate::provider::memory::{Memory, Stored};
use crate::provider::patch;
use crate::provider::power::Switch;
use crate::provider::status::{self, Status};
use crate::provider::timeouts::Phase;

pub struct PoolResourceApplier<'a> {
    pool: PoolApplier<'a>,
    cluster: ClusterId,
    cluster_uid: Option<String>,
    name: String,
    /// What was seen of the cluster when the job began.
    memory: Memory,
    /// `None` for an update.
    new: Option<NewPool>,
    knows_predecessor: bool,
}

impl<'a> PoolResourceApplier<'a> {
    pub fn for_update(job: &'a Job<'a>, cluster: &LiveCluster) -> Self {
        let mut memory = job.prior.memory.clone();
        memory.remember_host(cluster);

        Self {
            pool: PoolApplier::of_resource(job),
            cluster: cluster.id.clone(),
            cluster_uid: cluster.observed.uid.clone(),
            name: job.prior.state["name"].text().to_owned(),
            memory,
            new: None,
            knows_predecessor: false,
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

        // The predecessor has gone already, or still runs under this prefix, whatever its health.
        let deeds = &job.connection.session.ledger.deeds;
        let deleted = cluster.ids().find_map(|id| deeds.predecessor(id, &config));
        let is_predecessor = |it: &&LivePool| {
            naming::is_relative(it, &config) || naming::is_former_relative(it, &config)
        };
        let predecessors: Vec<_> = cluster
            .pools
            .iter()
            .filter(is_predecessor)
            .chain(deleted.as_ref().map(|it| &it.pool))
            .collect();

        // A stopped pool shows no nodes, whatever size it would start at.
        let running = predecessors
            .iter()
            .filter(|it| it.observed.health != Health::Stopped);
        let inherited = running.filter_map(|it| it.node_count).max();

        job.progress().created_at = Some(version.clone());
        let settings = &cluster.observed.settings;
        let mut new =
            pool.change
                .new_pool(&name, Role::Additional, settings, Some(version), inherited);
        placement::inherit(deeds, pool.change, &cluster, &mut new.settings);
        for relative in cluster.pools.iter().filter(is_predecessor) {
            placement::keep(pool.change, relative, &mut new.settings);
        }

        let knows_predecessor = !predecessors.is_empty();
        Ok(Self {
            name,
            new: Some(new),
            knows_predecessor,
            ..applier
        })
    }

    /// Under `create_before_destroy`, the old pool's delete comes next and looks for its successor.
    fn announce(&self) {
        let (job, ledger) = (self.pool.job, &self.pool.job.connection.session.ledger);
        ledger.claims.note_created(&Claim::id(&self.id()));
        ledger.claims.note_created(&Claim::prefix(
            &self.cluster,
            job.config["name_prefix"].text(),
        ));
        ledger.deeds.add_newcomer(Newcomer {
            cluster: self.cluster.clone(),
            name: self.name.clone(),
            config: self.pool.change.clean_config(),
            knew_predecessor: self.knows_predecessor,
        });
    }

    /// The plan saw the cluster's upgrade coming. If it has not come, nothing orders the two.
    fn check_order(&self, cluster: &LiveCluster) -> Result<()> {
        let foreseen = self
            .pool
            .job
            .planned
            .memory
            .foreseen
            .as_ref()
            .and_then(|it| it.control_plane.as_ref());
        match foreseen.zip(cluster.observed.version.as_ref()) {
            Some((foreseen, running)) if foreseen.is_newer_than(running) => {
                Err(Error::Blocked(format!(
                    "The pool {UNORDERED}, which is yet to reach {foreseen}. Apply again once it \
                     has. {HOW_TO_ORDER}"
                )))
            }
            _ => Ok(()),
        }
    }

    fn switch(&self) -> Switch<'_> {
        Switch {
            job: self.pool.job,
            cluster: &self.cluster,
            pool: Some(&self.name),
        }
    }

    /// All of an update but its start and its stop.
    async fn make_changes(&self, cluster: &LiveCluster, live: &LivePool) -> Result<()> {
        let PoolApplier {
            job,
            change,
            planned,
            ..
        } = self.pool;
        let edit = change.edit(planned, &live.observed.settings);

        trial::sweep(&job.connection, &job.op(Phase::Delete), cluster, &self.name).await?;
        if matches!(
            Status::of(change.prior),
            Some(Status::Creating | Status::Failed)
        ) {
            self.announce();
        }

        if job.planned.memory.intent.upgrades_pool {
            // The turn may be long in coming, so everything is read again then.
            let upgrade = async {
                let cluster = job
                    .connection
                    .fresh_cluster(&job.op(Phase::Read), &self.cluster)
                    .await?;
                let live = self.live_pool(&cluster).await?;
                self.check_order(&cluster)?;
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

    fn gone(&self) -> Error {
        Error::Gone(format!("Pool {:?}", self.name))
    }

    async fn live_pool(&self, cluster: &LiveCluster) -> Result<LivePool> {
        let job = self.pool.job;
        let pool = job
            .connection
            .pool(&job.op(Phase::Read), cluster, &self.name)
            .await?;
        let pool = pool.ok_or_else(|| self.gone())?;

        identity::check(&job.prior.state, cluster, Some(&pool))?;
        Ok(pool)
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
            .await?;
        self.announce();
        self.switch().stop_if_asked().await
    }

    async fn update(&self) -> Result<()> {
        let job = self.pool.job;
        let cluster = job
            .connection
            .cluster(&job.op(Phase::Read), &self.cluster)
            .await?;
        let cluster = cluster.ok_or_else(|| self.gone())?;
        let live = self.live_pool(&cluster).await?;

        self.switch().start_if_asked(&live.observed).await?;
        self.make_changes(&cluster, &live).await?;
        self.pool.renew_image(&cluster, &live).await?;

        // A stopped cluster has stopped its pools, and takes no request for them.
        if cluster.observed.health == Health::Stopped {
            return Ok(());
        }
        self.switch().stop_if_asked().await
    }

    async fn observe(&self, op: &Op, mut stored: Stored, moment: Moment) -> Result<Stored> {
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

        // A namesake may be why the job failed, and nothing of it may reach state.
        let uid = uid::of_pools(self.cluster_uid.as_deref(), [&pool]);
        if uid::differ(stored.state[identity::UID].str(), uid.as_deref()) {
            return Err(identity::namesake(&self.id(), &self.cluster));
        }
        identity::learn(&mut stored.state, uid);
        Ok(state::refresh_resource(
            &job.connection,
            stored,
            &self.cluster,
            &pool,
            &mut Findings::default(),
        ))
    }

    async fn verify(&self, op: &Op, findings: &mut Findings) -> Result<()> {
        let (change, service) = (self.pool.change, &self.pool.job.connection.service);
        if let Some(path) =
            patch::edited(change.backend, change.fields(), change.prior, change.config)
            && let Some(live) = service.read_pool(op, &self.cluster, &self.name).await?
        {
            patch::report_missed(
                change.backend,
                &path,
                change.config,
                &live.observed.settings,
                findings,
            );
        }
        Ok(())
    }

    fn with_progress(&self, stored: Stored, moment: Moment) -> Stored {
        let mut state = stored.state;
        let job = self.pool.job;

        // A pin that was refused outright is not marked, so that taking it back is no diff. A
        // following pool takes a patch only along with the control plane, so it has to remember.
        let is_owed = job.progress().has_moved_pool || self.pool.change.follows();
        let is_owed = is_owed && job.planned.memory.intent.upgrades_pool;
        if moment == Moment::AfterFailure && (is_owed || job.progress().has_half_rolled) {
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
