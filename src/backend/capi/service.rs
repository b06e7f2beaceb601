//! Reads and writes of clusters and pools.

use async_trait::async_trait;
use serde_json::Value as Json;
use tokio::sync::{Mutex, OnceCell};

use super::clusters::Clusters;
use super::control_plane::ControlPlane;
use super::id::cluster_id;
use super::kube::{Kube, WriteMode};
use super::objects::{INFRASTRUCTURE, WAIT_FOR, name_of, uid_of};
use super::pools::{Pools, Survival};
use super::shape::Shape;
use super::waiting::{Watch, is_hasty};
use super::writes::{
    add_cluster, add_pool, awaits_first_pool, check_cloud_names, check_not_last, edit_cluster,
    edit_pool, move_into_bounds, settle_pool,
};
use super::{decode, graph, review, rollout, topology};
use crate::backend::op::persist;
use crate::backend::{
    ClusterReview, Error, NewCluster, NewPool, Op, PoolReview, Result, Role, Service, Upkeep,
    kubernetes,
};
use crate::gate::{ClusterPermit, PoolPermit};

use crate::model::{Catalogue, ClusterId, Edit, Findings, LiveCluster, LivePool, Tree, Version};

pub struct CapiService {
    settings: Tree,
    kube: OnceCell<Kube>,
    /// Held from the look at a cluster's System pools until one of them is marked for deletion.
    deleting: Mutex<()>,
}

fn waits(pool: &Tree) -> bool {
    pool["capi.wait_for_ready"].bool() != Some(false)
}

impl CapiService {
    pub fn new(settings: Tree) -> Self {
        Self {
            settings,
            kube: OnceCell::new(),
            deleting: Mutex::default(),
        }
    }

    pub(super) async fn kube(&self, op: &Op) -> Result<&Kube> {
        let connect = || async { kubernetes::connect(op, &self.settings).await.map(Kube::new) };
        self.kube.get_or_try_init(connect).await
    }

    pub(super) async fn open<'a>(
        &'a self,
        op: &'a Op,
        id: &'a ClusterId,
    ) -> Result<(Clusters<'a>, Pools<'a>)> {
        let kube = self.kube(op).await?;
        Ok((
            Clusters { kube, op, id },
            Pools {
                kube,
                op,
                cluster: id,
            },
        ))
    }
}

fn verdict(dry_run: Result<()>) -> Result<()> {
    match dry_run {
        Err(Error::Refused(refusal)) if review::is_no_verdict(&refusal) => {
            Err(Error::NoVerdict(refusal.to_string()))
        }
        other => other,
    }
}

impl Upkeep for CapiService {}

#[async_trait]
impl Service for CapiService {
    async fn cluster_id(&self, _: &Op, cluster: &Tree) -> Result<Option<ClusterId>> {
        Ok(cluster["capi.namespace"]
            .str()
            .zip(cluster["name"].str())
            .map(|(namespace, name)| cluster_id(namespace, name)))
    }

    async fn read_cluster(&self, op: &Op, id: &ClusterId) -> Result<Option<LiveCluster>> {
        let (clusters, pools) = self.open(op, id).await?;
        let Some(cluster) = clusters.object().await? else {
            return Ok(None);
        };
        let (graph, pools) = futures::try_join!(clusters.graph(cluster), pools.all())?;
        let live = decode::cluster(id, &graph, &pools);
        Ok(Some(topology::overlay(live, &graph, &pools)))
    }

    async fn read_pool(
        &self,
        op: &Op,
        cluster: &ClusterId,
        name: &str,
    ) -> Result<Option<LivePool>> {
        let (_, pools) = self.open(op, cluster).await?;
        Ok(pools.find(name).await?.as_ref().map(decode::pool))
    }

    async fn catalogue(
        &self,
        _: &Op,
        cluster: &Tree,
        _: Option<&LiveCluster>,
    ) -> Result<Option<Catalogue>> {
        // EKS takes a minor alone, which an empty catalogue lets through.
        let is_eks = ControlPlane::of(cluster) == Some(ControlPlane::Eks);
        Ok(is_eks.then(Catalogue::default))
    }

    async fn review_cluster(
        &self,
        op: &Op,
        review: &ClusterReview<'_>,
        findings: &mut Findings,
    ) -> Result<()> {
        review::cluster(&self.open(op, review.id).await?.0, review, findings).await
    }

    async fn review_pool(
        &self,
        op: &Op,
        review: &PoolReview<'_>,
        findings: &mut Findings,
    ) -> Result<()> {
        review::pool(&self.open(op, review.cluster_id).await?.1, review, findings).await
    }

    async fn create_cluster(&self, op: &Op, id: &ClusterId, cluster: &NewCluster) -> Result<()> {
        let (clusters, pools) = self.open(op, id).await?;
        persist!(op, add_cluster(&clusters, cluster).await)?;

        let mut watch = Watch::after(Json::Null);
        if awaits_first_pool(&clusters, &pools, &cluster.settings).await? {
            Ok(())
        } else if is_hasty(&cluster.settings) {
            persist!(op, watch.initialization(&clusters).await)
        } else {
            persist!(op, watch.cluster(&clusters).await).map(drop)
        }
    }

    async fn update_cluster(&self, op: &Op, id: &ClusterId, edit: &Edit) -> Result<()> {
        let (clusters, pools) = self.open(op, id).await?;
        let before = persist!(op, edit_cluster(&clusters, edit).await)?;
        // A refused upgrade is not waited for if the next write asks for a later version.
        let pin = edit.config["orchestrator_version"].parsed::<Version>();
        if let Some(((_, asked), pin)) = rollout::refused_upgrade(&before).zip(pin)
            && pin.is_newer_than(&asked)
            && edit
                .version
                .as_ref()
                .is_none_or(|to| !to.is_newer_than(&asked))
        {
            return Ok(());
        }
        let is_unborn = !rollout::is_initialized(&before["cluster"]);

        let mut watch = Watch::after(before);
        if awaits_first_pool(&clusters, &pools, &edit.config).await? {
            return Ok(());
        }
        let only_resumes = !op.has_written() && edit.version.is_none();
        if is_hasty(&edit.config) && (is_unborn || only_resumes) {
            return persist!(op, watch.initialization(&clusters).await);
        }

        let graph = persist!(op, watch.cluster(&clusters).await)?;
        let Some(kind) = graph["infra"]["kind"].as_str() else {
            return Ok(());
        };

        pools
            .sweep_kind(
                INFRASTRUCTURE,
                kind,
                name_of(&graph["owner"]),
                &[name_of(&graph["infra"])],
            )
            .await
    }

    /// Only the Cluster is deleted. Cluster API then takes the rest down in an order that strands
    /// nothing.
    async fn delete_cluster(&self, op: &Op, permit: ClusterPermit) -> Result<()> {
        let (clusters, _) = self.open(op, permit.id()).await?;
        let Some(cluster) = clusters
            .object()
            .await?
            .filter(|it| permit.covers(uid_of(it)))
        else {
            return Ok(());
        };
        if let Some(why) = decode::obstacle(&cluster) {
            return Err(Error::Blocked(why));
        }

        let collection = clusters.collection().await?;
        collection.delete(op, &cluster).await?;
        collection.await_removal(op, &cluster).await
    }

    async fn create_pool(&self, op: &Op, cluster: &ClusterId, pool: &NewPool) -> Result<()> {
        let (clusters, pools) = self.open(op, cluster).await?;
        persist!(op, add_pool(&clusters, &pools, pool).await)?;

        let mut waits = pool.role == Role::Trial || waits(&pool.settings);
        if pool.role == Role::Default {
            let graph = clusters.graph(clusters.writable().await?).await?;
            if !rollout::is_initialized(&graph["cluster"]) {
                let mut watch = Watch::after(Json::Null);
                persist!(op, watch.initialization(&clusters).await)?;
            }

            // The pool is part of its cluster's create, after which the missing add-ons come.
            let is_hasty = graph["cluster"]["metadata"]["annotations"][WAIT_FOR] == "initialized";
            waits &= !(is_hasty && rollout::lacks_network(&graph["owner"]));
        }
        settle_pool(&pools, &pool.name, Json::Null, waits).await
    }

    async fn update_pool(
        &self,
        op: &Op,
        cluster: &ClusterId,
        name: &str,
        edit: &Edit,
    ) -> Result<()> {
        let (clusters, pools) = self.open(op, cluster).await?;
        move_into_bounds(&clusters, &pools, name, edit).await?;

        let before = persist!(op, edit_pool(&clusters, &pools, name, edit).await)?;
        if before.is_some() || op.has_written() || edit.finishes {
            settle_pool(
                &pools,
                name,
                before.unwrap_or_default(),
                waits(&edit.config),
            )
            .await
        } else {
            Ok(())
        }
    }

    async fn delete_pool(&self, op: &Op, permit: PoolPermit) -> Result<()> {
        let (clusters, pools) = self.open(op, permit.cluster()).await?;
        let Some(graph) = pools
            .find(permit.name())
            .await?
            .filter(|it| permit.covers(uid_of(&it["owner"])))
        else {
            return Ok(());
        };

        let owner = &graph["owner"];
        let obstacle = clusters
            .object()
            .await?
            .iter()
            .chain([owner])
            .find_map(decode::obstacle);
        if let Some(why) = obstacle {
            return Err(Error::Blocked(why));
        }

        let collection = pools.kube.of(op, owner).await?;
        if permit.ignores_budgets() {
            pools.cut_drain_short(owner).await?;
        }

        let turn = op
            .run("another pool's delete", self.deleting.lock())
            .await?;
        check_not_last(&pools, &graph).await?;
        collection.delete(op, owner).await?;
        drop(turn);

        // A pool that is being deleted has no use for its templates, and after an interrupt nothing
        // would come back for them.
        if Shape::in_graph(&graph).is_managed() {
            collection.await_removal(op, owner).await?;
            pools.sweep(&graph, Survival::Gone).await
        } else {
            pools.sweep(&graph, Survival::Gone).await?;
            collection.await_removal(op, owner).await
        }
    }

    async fn try_cluster(&self, op: &Op, id: &ClusterId, cluster: &NewCluster) -> Result<()> {
        let (clusters, _) = self.open(op, id).await?;
        let new = graph::new_cluster(id, &cluster.settings, cluster.version.as_ref());
        verdict(persist!(
            op,
            clusters
                .write(&Json::Null, new.clone(), WriteMode::DryRun)
                .await
        ))
    }

    async fn try_pool(&self, op: &Op, cluster: &ClusterId, pool: &NewPool) -> Result<()> {
        let (_, pools) = self.open(op, cluster).await?;
        let new = graph::new_pool(cluster, pool);
        verdict(persist!(
            op,
            pools
                .write(&Json::Null, new.clone(), &Json::Null, WriteMode::DryRun)
                .await
        ))
    }

    async fn check_successor(
        &self,
        op: &Op,
        cluster: &ClusterId,
        pool: &NewPool,
        predecessor: Option<&str>,
    ) -> Result<()> {
        let (_, pools) = self.open(op, cluster).await?;
        let new = graph::new_pool(cluster, pool);

        // Under a name_prefix the create's plan refuses a name that the predecessor has, too.
        let exempt = predecessor.filter(|_| pool.settings["name_prefix"].is_null());
        persist!(op, check_cloud_names(&pools, &new, exempt).await)
    }

    async fn account(&self, op: &Op, id: &ClusterId) -> Result<String> {
        let (clusters, _) = self.open(op, id).await?;
        Ok(format!(
            "the management cluster at {}",
            clusters.kube.address()
        ))
    }
}
