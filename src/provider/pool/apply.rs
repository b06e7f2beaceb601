//! Creating and upgrading one pool, checked again against the service as it is now.

use super::change::PoolChange;
use super::rollback;
use crate::backend::{Error, Result, RollbackRequest};
use crate::model::{
    Catalogue, ClusterId, Edit, Health, LiveCluster, LivePool, Minor, PoolSteps, Tree, Version,
};
use crate::planner::{self, VersionRefusal};
use crate::provider::apply::Job;
use crate::provider::status::Status;
use crate::provider::timeouts::Phase;
use crate::provider::version_wording::VersionWording;
use crate::provider::{versions, wording};

/// The pool work of one job: all of a `kubepool_node_pool`'s, or the default pool's part of a
/// cluster's.
#[derive(Clone, Copy)]
pub struct PoolApplier<'a> {
    pub job: &'a Job<'a>,
    pub change: PoolChange<'a>,
    pub planned: &'a Tree,
}

impl<'a> PoolApplier<'a> {
    /// For the job of a `kubepool_node_pool`.
    pub fn of_resource(job: &'a Job<'a>) -> Self {
        let change = PoolChange {
            backend: job.connection.backend,
            tags: &job.connection.session.tags,
            prior: &job.prior.state,
            config: job.config,
            adopted: &job.prior.memory.adopted,
        };
        Self {
            job,
            change,
            planned: &job.planned.state,
        }
    }

    fn refusal(&self, refusal: &VersionRefusal) -> Error {
        let words = VersionWording {
            subject: &wording::pool(self.planned),
            policy: self.change.skew_policy(),
            own_pools: &[],
        };
        words.error(refusal)
    }

    async fn catalogue(&self, cluster: &LiveCluster) -> Result<Option<Catalogue>> {
        let (service, op) = (&self.job.connection.service, self.job.op(Phase::Read));
        service
            .catalogue(&op, &cluster.observed.settings, Some(cluster))
            .await
    }

    /// The pin, or for a following pool the minor that the plan showed: the control plane may have
    /// moved on since. A proof has no plan, and takes that minor from `cluster_version`.
    pub fn wanted(&self, cluster: &LiveCluster) -> Option<Version> {
        let pin = versions::pin(self.change.config).known();
        let told = versions::told_control_plane(self.change.config).known();
        pin.or(self.planned["skew.pool"].parsed())
            .or(told.map(|it| it.minor().into()))
            .or(cluster.observed.version.clone())
    }

    /// The exact version for `wanted`, once the control plane is known to have reached it.
    pub async fn resolve(&self, cluster: &LiveCluster, wanted: Option<Version>) -> Result<Version> {
        let mut version = self.resolve_as_reported(cluster, wanted.clone()).await?;
        let is_reached = cluster.observed.version_is_settled
            || self
                .reached(cluster)
                .is_some_and(|it| !version.is_newer_than(&it));
        if !is_reached {
            let cluster = self.at_rest(&cluster.id, &version).await?;
            version = self.resolve_as_reported(&cluster, wanted).await?;
        }

        // The only pool that vouches for this version may be the one that is deleted next.
        let deeds = &self.job.connection.session.ledger.deeds;
        deeds.note_reached(cluster, version.clone());
        Ok(version)
    }

    /// The newest version that the control plane is known to have. A cluster that is not at rest
    /// may report the target of an upgrade that is yet to fail.
    pub fn reached(&self, cluster: &LiveCluster) -> Option<Version> {
        if cluster.observed.version_is_settled {
            return cluster.observed.version.clone();
        }
        let pools = cluster
            .pools
            .iter()
            .filter(|it| it.observed.version_is_settled);
        pools
            .filter_map(|it| it.observed.version.clone())
            .chain(self.job.prior.memory.control_plane())
            .chain(self.job.connection.session.ledger.deeds.reached(cluster))
            .max()
    }

    async fn at_rest(&self, id: &ClusterId, version: &Version) -> Result<LiveCluster> {
        let op = self.job.op(Phase::Update);
        let mut waiter = op.waiter();
        loop {
            let cluster = self.job.connection.fresh_cluster(&op, id).await?;
            if cluster.observed.version_is_settled {
                return Ok(cluster);
            }
            if let Health::Failed(reason) = &cluster.observed.health {
                return Err(Error::Blocked(format!(
                    "Cluster {:?} has failed, so its control plane may not have reached {version}: \
                     {reason}\n\nRepair the cluster first, or pin the pool to a version that \
                     another of its pools runs.",
                    id.name()
                )));
            }
            waiter.wait("the cluster to come to rest").await?;
        }
    }

    async fn resolve_as_reported(
        &self,
        cluster: &LiveCluster,
        wanted: Option<Version>,
    ) -> Result<Version> {
        let Some((control_plane, wanted)) = cluster.observed.version.as_ref().zip(wanted) else {
            return Err(Error::Blocked(format!(
                "The service reports no readable version for cluster {}, so skew cannot be \
                 checked.",
                cluster.id
            )));
        };

        let is_level = wanted.matches(control_plane) && !control_plane.is_alias();
        let catalogue = if is_level {
            None
        } else {
            self.catalogue(cluster).await?
        };
        let policy = self.change.skew_policy();
        planner::resolve_pool(&policy, catalogue.as_ref(), &wanted, control_plane)
            .map_err(|refusal| self.refusal(&refusal))
    }

    pub async fn edit(&self, cluster: &ClusterId, name: &str, edit: &Edit) -> Result<()> {
        let op = self.job.op(Phase::Update);
        let outcome = self
            .job
            .connection
            .update_pool(&op, cluster, name, edit)
            .await;

        // Retrying a failed pool may resume an upgrade.
        let is_upgrade = edit.version.is_some()
            || edit.rollback.is_some()
            || Status::Failed.is_in(self.change.prior);
        self.job.progress().has_moved_pool |= is_upgrade && op.has_written();
        self.job.progress().has_half_rolled |= matches!(outcome, Err(Error::HalfRolled(_)));
        outcome
    }

    /// For a pool that is at `pin` or past it.
    async fn go_back(
        &self,
        cluster: &LiveCluster,
        pool: &LivePool,
        pin: &Version,
        mut edit: Edit,
    ) -> Result<()> {
        if rollback::pin_below(self.change, pool).is_none() {
            // What is unfinished may be a rollback, and state then has the version that it left.
            edit.version.clone_from(&pool.observed.version);
            return self.edit(&cluster.id, &pool.name, &edit).await;
        }

        let request = RollbackRequest {
            live: cluster,
            cluster: &cluster.observed.settings,
            control_plane: cluster.observed.version.as_ref(),
            pool,
            pin,
        };
        let (connection, op) = (&self.job.connection, self.job.op(Phase::Read));
        let target = rollback::target(connection, &op, &request).await?;

        tracing::info!("rolling pool {} back to {}", pool.name, target.version);
        (edit.version, edit.rollback) = (None, Some(target));
        self.edit(&cluster.id, &pool.name, &edit).await
    }

    /// Applies `edit` and takes the pool to `wanted`, unless it is there already. Each hop has the
    /// whole timeout.
    pub async fn upgrade(
        &self,
        cluster: &LiveCluster,
        pool: &LivePool,
        wanted: Option<Version>,
        mut edit: Edit,
    ) -> Result<()> {
        if let Some((pin, reported)) =
            rollback::pin(self.change).zip(pool.observed.version.as_ref())
            && !pin.is_newer_than(reported)
        {
            return self.go_back(cluster, pool, &pin, edit).await;
        }

        // A following pool that the plan moves goes all the way to the control plane's patch.
        let destination = match (&wanted, &cluster.observed.version) {
            (Some(wanted), Some(level)) if self.change.follows() && wanted.matches(level) => {
                Some(level)
            }
            _ => wanted.as_ref(),
        };
        let mut at = match (&pool.observed.version, destination) {
            (Some(from), Some(to)) if to.is_newer_than(from) => from.clone(),
            _ => return self.edit(&cluster.id, &pool.name, &edit).await,
        };

        let target = self.resolve(cluster, wanted).await?;
        let steps = self.change.skew_policy().pool_steps;
        let catalogue = match steps {
            PoolSteps::Listed => self.catalogue(cluster).await?,
            PoolSteps::Direct | PoolSteps::DirectIfAccepted | PoolSteps::LevelOnly => None,
        };
        let mut hops = planner::pool_path(steps, catalogue.as_ref(), &at, &target)
            .map_err(|refusal| self.refusal(&refusal))?;

        while let Some(hop) = hops.first().cloned() {
            tracing::info!("upgrading pool {} from {at} to {hop}", pool.name);
            edit.version = Some(hop.clone());
            match self.edit(&cluster.id, &pool.name, &edit).await {
                Ok(()) => at = hops.remove(0),
                Err(Error::StepTooLong(_)) if hop.minor().skips_from(at.minor()) => {
                    let Minor { major, minor } = at.minor();
                    let next = Minor::new(major, minor + 1);
                    hops.insert(0, self.resolve(cluster, Some(next.into())).await?);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
