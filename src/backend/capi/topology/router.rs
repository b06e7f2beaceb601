//! Hands a cluster that has a topology to this module, and any other to the plain service.

use async_trait::async_trait;

use super::fields::{CLASS, is_entry};
use super::rules;
use super::store::Topology;
use crate::backend::capi::kube::WriteMode;
use crate::backend::capi::review::is_no_verdict;
use crate::backend::capi::rollback;
use crate::backend::capi::service::CapiService;
use crate::backend::kubernetes::Node;
use crate::backend::op::persist;
use crate::backend::{
    Access, ClusterReview, Credentials, Error, Inventory, NewCluster, NewPool, Op, Placement,
    PoolReview, Result, RollbackRequest, Service, Upkeep, WayBack,
};
use crate::gate::{ClusterPermit, PoolPermit};
use crate::model::{Catalogue, ClusterId, Edit, Findings, LiveCluster, LivePool, Tree};

pub struct Router {
    plain: CapiService,
}

impl Router {
    pub fn new(plain: CapiService) -> Self {
        Self { plain }
    }

    async fn topology<'a>(&'a self, op: &'a Op, id: &'a ClusterId) -> Result<Topology<'a>> {
        Topology::open(&self.plain, op, id).await
    }
}

fn verdict(dry_run: Result<()>) -> Result<()> {
    match dry_run {
        Err(Error::Refused(it)) if is_no_verdict(&it) => Err(Error::NoVerdict(it.to_string())),
        outcome => outcome,
    }
}

#[async_trait]
impl Access for Router {
    async fn credentials(&self, op: &Op, cluster: &LiveCluster) -> Result<Credentials> {
        self.plain.credentials(op, cluster).await
    }

    async fn place(
        &self,
        op: &Op,
        cluster: &LiveCluster,
        nodes: &[Node],
    ) -> Result<Vec<Placement>> {
        self.plain.place(op, cluster, nodes).await
    }
}

#[async_trait]
impl Inventory for Router {
    async fn list_clusters(&self, op: &Op, scope: &Tree) -> Result<Vec<ClusterId>> {
        self.plain.list_clusters(op, scope).await
    }
}

impl Upkeep for Router {}

#[async_trait]
impl Service for Router {
    async fn cluster_id(&self, op: &Op, cluster: &Tree) -> Result<Option<ClusterId>> {
        self.plain.cluster_id(op, cluster).await
    }

    /// The plain read ends with [`super::overlay`], which takes no further request.
    async fn read_cluster(&self, op: &Op, id: &ClusterId) -> Result<Option<LiveCluster>> {
        self.plain.read_cluster(op, id).await
    }

    async fn read_extras(
        &self,
        op: &Op,
        id: &ClusterId,
        state: &Tree,
        settings: &mut Tree,
    ) -> Result<()> {
        self.plain.read_extras(op, id, state, settings).await
    }

    async fn read_pool(&self, op: &Op, id: &ClusterId, name: &str) -> Result<Option<LivePool>> {
        if self.topology(op, id).await?.find().await?.is_some() {
            let live = self.read_cluster(op, id).await?;
            if let Some(pool) = live.as_ref().and_then(|it| it.pool(name)) {
                return Ok(Some(pool.clone()));
            }
        }
        self.plain.read_pool(op, id, name).await
    }

    async fn catalogue(
        &self,
        op: &Op,
        cluster: &Tree,
        live: Option<&LiveCluster>,
    ) -> Result<Option<Catalogue>> {
        match self.cluster_id(op, cluster).await? {
            Some(id) if cluster[CLASS].is_set() => {
                let class = self.topology(op, &id).await?.class(cluster).await?;
                Ok(class.catalogue())
            }
            _ => self.plain.catalogue(op, cluster, live).await,
        }
    }

    async fn review_cluster(
        &self,
        op: &Op,
        review: &ClusterReview<'_>,
        findings: &mut Findings,
    ) -> Result<()> {
        let config = review.config;
        let has_topology = match review.live {
            Some(live) => live.observed.settings[CLASS].is_set(),
            None => {
                let has_no_objects = config["capi.infrastructure"].is_null();
                config[CLASS].is_set() || (config[CLASS].is_unknown() && has_no_objects)
            }
        };

        if has_topology {
            let topology = self.topology(op, review.id).await?;
            topology.review_cluster(review, findings).await
        } else if config[CLASS].is_set() {
            rules::no_class(review.id.name()).report(findings);
            Ok(())
        } else {
            self.plain.review_cluster(op, review, findings).await
        }
    }

    async fn review_pool(
        &self,
        op: &Op,
        review: &PoolReview<'_>,
        findings: &mut Findings,
    ) -> Result<()> {
        let cluster = review
            .live
            .map_or(review.cluster, |it| &it.observed.settings);
        let (id, class) = (review.cluster_id, &cluster[CLASS]);
        let is_written =
            review.current.is_none() || !review.changed.is_empty() || review.target.is_some();

        match is_entry(review.config) {
            true if class.is_null() => rules::no_class(id.name()).report(findings),
            true => {
                return self
                    .topology(op, id)
                    .await?
                    .review_pool(review, findings)
                    .await;
            }
            false if class.is_set() && is_written => {
                if review.config[CLASS].is_null() {
                    rules::not_an_entry(id.name()).report(findings);
                }
            }
            false => return self.plain.review_pool(op, review, findings).await,
        }
        Ok(())
    }

    async fn create_cluster(&self, op: &Op, id: &ClusterId, new: &NewCluster) -> Result<()> {
        if new.settings[CLASS].is_set() {
            return self.topology(op, id).await?.create_cluster(new).await;
        }
        self.plain.create_cluster(op, id, new).await
    }

    async fn update_cluster(&self, op: &Op, id: &ClusterId, edit: &Edit) -> Result<()> {
        let topology = self.topology(op, id).await?;
        if edit.config[CLASS].is_set() || topology.find().await?.is_some() {
            return topology.update_cluster(edit).await;
        }
        self.plain.update_cluster(op, id, edit).await
    }

    async fn delete_cluster(&self, op: &Op, permit: ClusterPermit) -> Result<()> {
        let topology = self.topology(op, permit.id()).await?;
        match topology.find().await? {
            Some(cluster) => topology.delete_cluster(&cluster, &permit).await,
            None => self.plain.delete_cluster(op, permit).await,
        }
    }

    async fn create_pool(&self, op: &Op, id: &ClusterId, new: &NewPool) -> Result<()> {
        if is_entry(&new.settings) {
            return self.topology(op, id).await?.create_pool(new).await;
        }
        self.plain.create_pool(op, id, new).await
    }

    async fn update_pool(&self, op: &Op, id: &ClusterId, name: &str, edit: &Edit) -> Result<()> {
        if is_entry(&edit.config) {
            return self.topology(op, id).await?.update_pool(name, edit).await;
        }
        self.plain.update_pool(op, id, name, edit).await
    }

    async fn delete_pool(&self, op: &Op, permit: PoolPermit) -> Result<()> {
        let topology = self.topology(op, permit.cluster()).await?;
        match topology.find().await? {
            Some(cluster) if topology.has_pool(&cluster, permit.name()).await? => {
                topology.delete_pool(&permit).await
            }
            _ => self.plain.delete_pool(op, permit).await,
        }
    }

    async fn way_back(&self, _: &Op, request: &RollbackRequest<'_>) -> Result<WayBack> {
        Ok(rollback::way_back(request))
    }

    async fn try_cluster(&self, op: &Op, id: &ClusterId, new: &NewCluster) -> Result<()> {
        if !new.settings[CLASS].is_set() {
            return self.plain.try_cluster(op, id, new).await;
        }
        let topology = self.topology(op, id).await?;
        verdict(persist!(
            op,
            topology.write_new_cluster(new, WriteMode::DryRun).await
        ))
    }

    async fn try_pool(&self, op: &Op, id: &ClusterId, new: &NewPool) -> Result<()> {
        let topology = self.topology(op, id).await?;
        if is_entry(&new.settings) {
            return verdict(persist!(
                op,
                topology.add_entry(new, WriteMode::DryRun).await
            ));
        }

        // Objects of its own would pass a dry run, and then be refused after the delete.
        if topology.find().await?.is_some() {
            return Err(rules::not_an_entry(id.name()).into());
        }
        self.plain.try_pool(op, id, new).await
    }

    async fn check_successor(
        &self,
        op: &Op,
        id: &ClusterId,
        new: &NewPool,
        predecessor: Option<&str>,
    ) -> Result<()> {
        if is_entry(&new.settings) {
            return Ok(());
        }
        self.plain.check_successor(op, id, new, predecessor).await
    }

    async fn account(&self, op: &Op, id: &ClusterId) -> Result<String> {
        self.plain.account(op, id).await
    }
}
