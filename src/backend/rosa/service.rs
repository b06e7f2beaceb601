//! Reads and writes of clusters and pools.

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use super::ocm::{Found, Ocm};
use super::policies::PolicyUpgrade;
use super::{catalogue, decode, echo, fields, id, preflight, requests, review, subnets};
use crate::backend::http::{Method, Request};
use crate::backend::op::persist;
use crate::backend::wire::text_at;
use crate::backend::{
    ClusterReview, Error, NewCluster, NewPool, Op, PoolReview, Preflight, Result, Service,
};
use crate::gate::{ClusterPermit, PoolPermit};
use crate::model::{Catalogue, ClusterId, Edit, Findings, Health, LiveCluster, LivePool, Tree};

const PROTECTION: &str = "deletion_protection";

pub struct RosaService {
    pub ocm: Ocm,
    /// Whom it signs in as.
    pub account: String,
    pub has_preflight: bool,
}

fn pool_path(cluster: &Found, name: &str) -> String {
    cluster.path(&format!("node_pools/{name}"))
}

impl RosaService {
    async fn pool(&self, op: &Op, path: &str) -> Result<Json> {
        self.ocm
            .find(op, path)
            .await?
            .ok_or_else(|| Error::Gone(format!("Pool {}", path.rsplit('/').next().unwrap_or(path))))
    }

    /// A POST is not repeatable, so each attempt first looks for what an earlier one may have made.
    /// `found` says whether something has the name, and if so whether it is like ours.
    async fn post_once<F>(
        &self,
        op: &Op,
        found: impl Fn() -> F,
        path: &str,
        body: &Json,
    ) -> Result<()>
    where
        F: Future<Output = Result<Option<bool>>>,
    {
        if let Some(is_like_ours) = found().await? {
            return op.recognise(is_like_ours);
        }

        match self.ocm.send(op, Method::POST, path, Some(body)).await {
            Ok(_) => op.note_accepted(),
            Err(Error::Refused(refusal)) if refusal.message.contains("already exists") => {
                op.recognise(found().await?.unwrap_or(true))?;
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    async fn patch_pool(
        &self,
        op: &Op,
        path: &str,
        edit: &Edit,
        is_resized: &mut bool,
    ) -> Result<()> {
        let Some(patch) = requests::pool_patch(&self.pool(op, path).await?, edit) else {
            return Ok(());
        };
        *is_resized |= !patch["replicas"].is_null() || !patch["autoscaling"].is_null();
        self.ocm
            .send(op, Method::PATCH, path, Some(&patch))
            .await
            .map(drop)
    }

    async fn await_nodes(&self, op: &Op, path: &str) -> Result<()> {
        let mut waiter = op.waiter();
        while let Some(shortfall) = decode::shortfall(&self.pool(op, path).await?) {
            waiter
                .wait(&format!("the pool's nodes ({shortfall})"))
                .await?;
        }
        Ok(())
    }

    async fn patch_cluster(&self, op: &Op, id: &ClusterId, edit: &Edit) -> Result<Found> {
        let cluster = self.ocm.ready(op, id).await?;
        if let Some(patch) = requests::cluster_patch(&cluster.0, edit) {
            self.ocm
                .send(op, Method::PATCH, &cluster.path(""), Some(&patch))
                .await?;
        }
        Ok(cluster)
    }

    /// Sets OCM's own protection. A cluster in any state takes this.
    async fn protect(&self, op: &Op, id: &ClusterId, is_on: bool) -> Result<()> {
        let cluster = self.ocm.cluster(op, id).await?;
        let cluster = cluster.ok_or_else(|| Error::Gone(format!("Cluster {id}")))?;
        if (cluster.0["delete_protection"]["enabled"] == true) != is_on {
            let (path, body) = (
                cluster.path("delete_protection"),
                json!({ "enabled": is_on }),
            );
            self.ocm.send(op, Method::PATCH, &path, Some(&body)).await?;
        }
        Ok(())
    }

    async fn send_pool_delete(&self, op: &Op, path: &str) -> Result<()> {
        const NEEDED: [&str; 2] = ["last node pool", "replicas without taints"];
        match self
            .ocm
            .api
            .unless_gone(self.ocm.send(op, Method::DELETE, path, None).await)
        {
            Err(Error::Refused(refusal))
                if NEEDED.iter().any(|it| refusal.message.contains(it)) =>
            {
                Err(Error::PoolNeeded(refusal))
            }
            other => other.map(drop),
        }
    }

    /// OCM has no way to skip budgets, but it evicts by force once the drain period is over.
    async fn shorten_drain(&self, op: &Op, path: &str) -> Result<()> {
        let patch = json!({ "node_drain_grace_period": { "value": 1, "unit": "minutes" } });
        self.ocm
            .api
            .unless_gone(persist!(
                op,
                self.ocm.send(op, Method::PATCH, path, Some(&patch)).await
            ))
            .map(drop)
    }
}

#[async_trait]
impl Service for RosaService {
    async fn cluster_id(&self, _: &Op, cluster: &Tree) -> Result<Option<ClusterId>> {
        Ok(cluster["name"].str().map(id::named))
    }

    async fn read_cluster(&self, op: &Op, id: &ClusterId) -> Result<Option<LiveCluster>> {
        let Some(cluster) = self.ocm.cluster(op, id).await? else {
            return Ok(None);
        };
        let path = cluster.path("node_pools");
        let mut pools = self
            .ocm
            .api
            .unless_gone(self.ocm.list(op, &path, None).await)?;

        // Only a cluster that is coming or going may lack the list. Taking another's for empty
        // would drop its pools from state.
        if pools.is_none() && decode::cluster_health(&cluster.0).is_serving() {
            if self.ocm.cluster(op, id).await?.is_none() {
                return Ok(None);
            }
            pools = Some(self.ocm.list(op, &path, None).await?);
        }
        decode::cluster(&cluster.0, &pools.unwrap_or_default()).map(Some)
    }

    async fn read_extras(
        &self,
        op: &Op,
        _: &ClusterId,
        state: &Tree,
        settings: &mut Tree,
    ) -> Result<()> {
        echo::reconcile(state, settings);

        if !state["rosa.log_forwarders_at_cluster_creation"]
            .items()
            .is_empty()
        {
            let id = settings["rosa.ocm_id"].text();
            let path = format!("clusters/{id}/control_plane/log_forwarders");
            if let Some(all) = self
                .ocm
                .api
                .unless_gone(self.ocm.list(op, &path, None).await)?
            {
                let ids = all.iter().filter_map(|it| text_at(it, "id"));
                settings.set("rosa.log_forwarder_ids", Tree::list(ids));
            }
        }
        Ok(())
    }

    async fn read_pool(
        &self,
        op: &Op,
        cluster: &ClusterId,
        name: &str,
    ) -> Result<Option<LivePool>> {
        let Some(cluster) = self.ocm.cluster(op, cluster).await? else {
            return Ok(None);
        };
        Ok(self
            .ocm
            .find(op, &pool_path(&cluster, name))
            .await?
            .map(|pool| decode::pool(&pool, &cluster.0)))
    }

    async fn catalogue(
        &self,
        op: &Op,
        cluster: &Tree,
        live: Option<&LiveCluster>,
    ) -> Result<Option<Catalogue>> {
        if cluster["rosa.channel"].is_unknown() || cluster["rosa.channel_group"].is_unknown() {
            return Ok(Some(Catalogue::default()));
        }

        let group = catalogue::channel_group(cluster, live);
        let group = self.ocm.catalogue(op, group).await?;
        Ok(Some(match live {
            Some(live) => catalogue::for_cluster(&group, cluster, live),
            None => Catalogue::clone(&group),
        }))
    }

    async fn review_cluster(
        &self,
        op: &Op,
        review: &ClusterReview<'_>,
        findings: &mut Findings,
    ) -> Result<()> {
        review::cluster(&self.ocm, op, review, findings).await
    }

    async fn review_pool(
        &self,
        op: &Op,
        review: &PoolReview<'_>,
        findings: &mut Findings,
    ) -> Result<()> {
        review::pool(&self.ocm, op, review, findings).await
    }

    async fn create_cluster(&self, op: &Op, id: &ClusterId, cluster: &NewCluster) -> Result<()> {
        let requests::Creation { body, follow_up } = requests::new_cluster(cluster);
        let is_like_ours = |mut live: LiveCluster| {
            echo::reconcile(&cluster.settings, &mut live.observed.settings);
            cluster.is_like(&fields::CLUSTER, &live)
        };
        let found = || async {
            let found = self.ocm.cluster(op, id).await?;
            Ok(found.map(|it| decode::cluster(&it.0, &[]).is_ok_and(is_like_ours)))
        };

        persist!(op, self.post_once(op, found, "clusters", &body).await)?;
        let path = persist!(op, self.ocm.ready(op, id).await)?.path("");
        if let Some(patch) = &follow_up {
            persist!(
                op,
                self.ocm.send(op, Method::PATCH, &path, Some(patch)).await
            )?;
        }

        Ok(())
    }

    async fn update_cluster(&self, op: &Op, id: &ClusterId, edit: &Edit) -> Result<()> {
        // Any update turns it on, so that one finishes a create that was cut short. Only an edit
        // turns it off, since somebody else may have turned it on.
        let is_protected = edit.config[PROTECTION].is_true();
        if is_protected || edit.touches(PROTECTION) {
            persist!(op, self.protect(op, id, is_protected).await)?;
        }

        let cluster = persist!(op, self.patch_cluster(op, id, edit).await)?;
        let Some(to) = &edit.version else {
            return Ok(());
        };

        let upgrade = PolicyUpgrade {
            ocm: &self.ocm,
            cluster: &cluster,
            pool: None,
            to,
        };
        upgrade
            .run(op, &edit.config["rosa.upgrade_acknowledgements_for"])
            .await
    }

    async fn delete_cluster(&self, op: &Op, permit: ClusterPermit) -> Result<()> {
        let (id, mut waiter) = (permit.id(), op.waiter());
        let path = match self.ocm.cluster(op, id).await? {
            Some(cluster) if permit.covers(text_at(&cluster.0, "id")) => cluster.path(""),
            _ => return Ok(()),
        };

        let mut is_accepted = false;
        while let Some(cluster) = self.ocm.find(op, &path).await? {
            match decode::cluster_health(&cluster) {
                Health::Failed(message) if is_accepted => {
                    return Err(Error::Failed {
                        code: "uninstall".to_owned(),
                        message,
                    });
                }
                Health::Deleting => is_accepted = true,
                _ if is_accepted => {}
                _ => {
                    let sent = self
                        .ocm
                        .api
                        .unless_gone(self.ocm.send(op, Method::DELETE, &path, None).await);
                    is_accepted = waiter.unless_again(sent).await?.is_some();
                }
            }

            waiter
                .wait(&format!("cluster {} to be uninstalled", id.name()))
                .await?;
        }

        Ok(())
    }

    async fn create_pool(&self, op: &Op, id: &ClusterId, pool: &NewPool) -> Result<()> {
        let cluster = persist!(op, self.ocm.ready(op, id).await)?;
        let (pools, path) = (cluster.path("node_pools"), pool_path(&cluster, &pool.name));
        let others = if pool.settings["rosa.subnet_id"].is_set() {
            Vec::new()
        } else {
            self.ocm.list(op, &pools, None).await?
        };
        let live = decode::cluster(&cluster.0, &others)?;
        let subnet = subnets::choose(&pool.settings, &live.pools)
            .ok_or_else(|| Error::Blocked(review::NO_SUBNET.to_owned()))?;
        let body = requests::new_pool(
            pool,
            subnet,
            catalogue::channel_group(&live.observed.settings, None),
        );

        let found = || async {
            let live = self
                .ocm
                .find(op, &path)
                .await?
                .map(|it| decode::pool(&it, &cluster.0));
            Ok(live.map(|live| pool.is_like(&fields::POOL, &live, |_| false)))
        };

        persist!(op, self.post_once(op, found, &pools, &body).await)?;
        self.await_nodes(op, &path).await?;

        if pool.settings["autoscaling"].is_null() || !requests::starts_fixed(pool) {
            return Ok(());
        }

        let mut edit = Edit::new(pool.settings.clone());
        edit.set("autoscaling", pool.settings["autoscaling"].clone());
        persist!(op, self.patch_pool(op, &path, &edit, &mut false).await)
    }

    async fn update_pool(&self, op: &Op, id: &ClusterId, name: &str, edit: &Edit) -> Result<()> {
        let cluster = persist!(op, self.ocm.ready(op, id).await)?;
        let (path, mut is_resized) = (pool_path(&cluster, name), false);

        // A successor starts at a fixed size, which it has to reach before the autoscaler may have
        // it.
        if edit.finishes
            && edit.touches("autoscaling")
            && self.pool(op, &path).await?["autoscaling"].is_null()
        {
            self.await_nodes(op, &path).await?;
        }

        persist!(op, self.patch_pool(op, &path, edit, &mut is_resized).await)?;
        if let Some(to) = &edit.version {
            let upgrade = PolicyUpgrade {
                ocm: &self.ocm,
                cluster: &cluster,
                pool: Some(name),
                to,
            };
            upgrade.run(op, &Tree::Null).await?;
        }

        // A pool that is short of spot machines must still be able to take a new label.
        if is_resized || edit.finishes {
            self.await_nodes(op, &path).await
        } else {
            Ok(())
        }
    }

    async fn delete_pool(&self, op: &Op, permit: PoolPermit) -> Result<()> {
        let name = permit.name();
        let Some(cluster) = self.ocm.cluster(op, permit.cluster()).await? else {
            return Ok(());
        };
        let path = pool_path(&cluster, name);
        if permit.ignores_budgets() {
            self.shorten_drain(op, &path).await?;
        }

        // Each attempt looks first, since one that got no answer may have freed the name.
        let (mut waiter, mut is_accepted) = (op.waiter(), false);
        while let Some(pool) = self.ocm.find(op, &path).await?
            && permit.covers(text_at(&pool, "creation_timestamp"))
        {
            if is_accepted {
                let message = text_at(&pool, "status.message").unwrap_or_default();
                let awaited = format!("pool {name} to go. {message}");
                waiter.wait(awaited.trim_end_matches([' ', '.'])).await?;
            } else {
                let sent = self.send_pool_delete(op, &path).await;
                is_accepted = waiter.unless_again(sent).await?.is_some();
            }
        }
        Ok(())
    }

    fn has_preflight(&self) -> bool {
        self.has_preflight
    }

    async fn preflight(&self, op: &Op, preflight: &Preflight<'_>) -> Findings {
        preflight::advise(&self.ocm, op, preflight).await
    }

    async fn try_cluster(&self, op: &Op, _: &ClusterId, cluster: &NewCluster) -> Result<()> {
        let url = self.ocm.url("clusters", &[("dryRun", "true")]);
        let request = Request::new(Method::POST, url).json(&requests::new_cluster(cluster).body);
        match self.ocm.api.call(op, request.harmless()).await {
            Err(Error::Refused(refusal))
                if refusal.status != 400 || preflight::is_over_hosted_zone(&refusal) =>
            {
                Err(Error::NoVerdict(refusal.to_string()))
            }
            other => other.map(drop),
        }
    }

    async fn account(&self, _: &Op, _: &ClusterId) -> Result<String> {
        Ok(format!("{} at {}", self.account, self.ocm.api.base))
    }
}
