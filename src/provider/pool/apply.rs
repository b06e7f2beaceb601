//! Creating and upgrading one pool, checked again against the service as it is now.

use super::plan::Pool;
use super::{marks, naming};
use crate::backend::{Error, NewPool, Result, Role};
use crate::model::{
    Catalogue, ClusterId, Edit, LiveCluster, LivePool, Minor, PoolSteps, Tree, Version, arguments,
    field, labels,
};
use crate::planner::{self, Refusal};
use crate::provider::session::Connection;
use crate::provider::tags;
use crate::provider::timeouts::Phase;
use crate::provider::wording::{Refusals, VERSION_ARGUMENT};

/// The pool work of one resource's apply.
pub struct Worker<'a> {
    pub link: &'a Connection<'a>,
    /// The resource whose `timeouts` hold.
    pub resource: &'a Tree,
    pub pool: Pool<'a>,
    pub planned: &'a Tree,
}

impl Worker<'_> {
    fn refusal(&self, refusal: &Refusal) -> Error {
        let policy = self.link.backend.skew_policy(self.pool.config);
        Refusals {
            subject: &super::subject(self.planned),
            policy,
            own_pools: &[],
        }
        .error(refusal)
    }

    async fn catalogue(&self, cluster: &LiveCluster) -> Result<Option<Catalogue>> {
        let op = self.link.session.op(self.resource, Phase::Read);
        self.link
            .service
            .catalogue(&op, &cluster.observed.settings, Some(cluster))
            .await
    }

    /// The pin, or for a following pool the minor that the plan showed: the control plane may have moved on since.
    pub fn wanted(&self, cluster: &LiveCluster) -> Option<Version> {
        let given = self.pool.config[VERSION_ARGUMENT].parsed();
        given
            .or(self.planned["skew.pool"].parsed())
            .or(cluster.observed.version.clone())
    }

    pub async fn resolve(&self, cluster: &LiveCluster, wanted: Option<Version>) -> Result<Version> {
        let (control_plane, wanted) = cluster.observed.version.as_ref().zip(wanted).ok_or_else(|| {
            Error::Blocked(format!(
                "The service reports no readable version for cluster {}, so skew cannot be checked.",
                cluster.id
            ))
        })?;
        let is_plain = wanted.matches(control_plane) && !control_plane.is_alias();
        let catalogue = if is_plain {
            None
        } else {
            self.catalogue(cluster).await?
        };
        let policy = self.link.backend.skew_policy(self.pool.config);
        planner::resolve_pool(&policy, catalogue.as_ref(), &wanted, control_plane)
            .map_err(|refusal| self.refusal(&refusal))
    }

    /// A new pool's settings. An autoscaled one starts at `at_least`, as far as its range allows.
    pub fn new_pool(
        &self,
        name: &str,
        role: Role,
        cluster: &Tree,
        version: Option<Version>,
        at_least: Option<i64>,
    ) -> NewPool {
        let mut settings = self.pool.clean_config();
        if let Some((key, value)) = marks::stable_name(&settings) {
            *settings.slot("labels").slot(&key) = value.into();
        }
        let tags = self
            .link
            .session
            .tags
            .plan(self.pool.fields(), &Tree::Null, &settings["tags"]);
        if field::find(self.pool.fields(), "tags").is_some() && tags.entries().next().is_some() {
            settings.set("tags", tags);
        }
        settings.set(tags::ALL, Tree::Null);
        let unsized_count = settings["autoscaling"]
            .is_null()
            .then(|| self.link.backend.starting_size(cluster, role));
        let count = settings["node_count"]
            .int()
            .or(at_least)
            .or(unsized_count)
            .unwrap_or(0);
        NewPool {
            name: name.to_owned(),
            count: arguments::within_range(&settings, count),
            settings,
            version,
            role,
        }
    }

    /// The pool that a `kubepool_node_pool` adds. A stand-in starts as large as the largest healthy pool with its label.
    pub async fn additional_pool(&self, cluster: &LiveCluster) -> Result<NewPool> {
        let version = self.resolve(cluster, self.wanted(cluster)).await?;
        let config = self.pool.clean_config();
        let name = naming::choose(self.link.backend.name_rule(&config), &config, Some(cluster));
        let predecessors =
            cluster.pools_labelled(labels::STABLE_NAME, config["name_prefix"].text());
        let at_least = predecessors
            .filter(|it| it.observed.health.is_serving())
            .filter_map(|it| it.node_count)
            .max();
        Ok(self.new_pool(
            &name,
            Role::Additional,
            &cluster.observed.settings,
            Some(version),
            at_least,
        ))
    }

    pub async fn edit(&self, cluster: &ClusterId, name: &str, edit: &Edit) -> Result<()> {
        let op = self.link.session.op(self.resource, Phase::Update);
        self.link
            .write(self.link.service.update_pool(&op, cluster, name, edit))
            .await
    }

    /// Applies `edit` and takes the pool to `wanted`, unless it is there already. Each hop has the whole timeout.
    pub async fn upgrade(
        &self,
        cluster: &LiveCluster,
        pool: &LivePool,
        wanted: Option<Version>,
        mut edit: Edit,
    ) -> Result<()> {
        let is_behind = |from: &&Version| {
            // A following pool that the plan moves goes all the way to the control plane's patch.
            let follows = self.pool.config[VERSION_ARGUMENT].is_null();
            let level = cluster
                .observed
                .version
                .as_ref()
                .filter(|it| follows && wanted.as_ref().is_some_and(|to| to.matches(it)));
            level
                .or(wanted.as_ref())
                .is_some_and(|to| to.is_newer_than(from))
        };
        let Some(from) = pool.observed.version.as_ref().filter(is_behind) else {
            return self.edit(&cluster.id, &pool.name, &edit).await;
        };
        let target = self.resolve(cluster, wanted.clone()).await?;
        let steps = self.link.backend.skew_policy(self.pool.config).pool_steps;
        let catalogue = if steps == PoolSteps::Listed {
            self.catalogue(cluster).await?
        } else {
            None
        };
        let mut hops = planner::pool_path(steps, catalogue.as_ref(), from, &target)
            .map_err(|it| self.refusal(&it))?;
        let mut at = from.clone();
        while let Some(hop) = hops.first().cloned() {
            tracing::info!("upgrading pool {} from {at} to {hop}", pool.name);
            edit.version = Some(hop.clone());
            match self.edit(&cluster.id, &pool.name, &edit).await {
                Err(Error::StepTooLong(_)) if hop.minor().ahead_of(at.minor()) > 1 => {
                    let Minor { major, minor } = at.minor();
                    hops.insert(
                        0,
                        self.resolve(cluster, Some(Minor::new(major, minor + 1).into()))
                            .await?,
                    );
                }
                outcome => at = outcome.map(|()| hops.remove(0))?,
            }
        }
        Ok(())
    }
}
