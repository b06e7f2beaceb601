//! One attempt at each write, from a fresh read. The service repeats it until it lands.

use serde_json::Value as Json;

use super::clusters::{Clusters, check_writable};
use super::control_plane::ControlPlane;
use super::kube::WriteMode;
use super::objects::{self, name_of};
use super::pools::{Pools, Survival};
use super::shape::{self, Shape};
use super::waiting::Watch;
use super::{aso, cloud_names, decode, fields, fit, graph, inference, manifest, rollout};
use crate::backend::op::persist;
use crate::backend::{Error, NewCluster, NewPool, Result, Role};
use crate::model::arguments::DEFAULT_POOL;
use crate::model::{Edit, Tree, Version};

/// Writes whatever of a new cluster is missing, which also finishes a create that was cut short.
async fn complete_cluster(
    clusters: &Clusters<'_>,
    settings: &Tree,
    version: Option<&Version>,
) -> Result<()> {
    let mut after = graph::new_cluster(clusters.id, settings, version);
    let live = match clusters.object().await? {
        Some(cluster) => clusters.graph(cluster).await?,
        None => Json::Null,
    };
    for (key, object) in live
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, object)| !object.is_null())
    {
        after[key] = object.clone();
    }

    clusters.write(&live, after, WriteMode::Real).await
}

/// Gives the graph as it was.
pub async fn edit_cluster(clusters: &Clusters<'_>, edit: &Edit) -> Result<Json> {
    let live = clusters.graph(clusters.writable().await?).await?;
    if live["owner"].is_null() || live["infraCluster"].is_null() {
        complete_cluster(
            clusters,
            &edit.config,
            edit.config["orchestrator_version"].parsed().as_ref(),
        )
        .await?;
        return Err(Error::again("the cluster's missing objects"));
    }

    let after = inference::edited_cluster(clusters, &live, edit).await?;
    clusters.write(&live, after, WriteMode::Real).await?;
    Ok(live)
}

/// AKS starts a cluster only once it has a System pool. So until the default pool is made there is
/// nothing to wait for, and its create does the waiting.
pub async fn awaits_first_pool(
    clusters: &Clusters<'_>,
    pools: &Pools<'_>,
    config: &Tree,
) -> Result<bool> {
    Ok(ControlPlane::of(config).is_some_and(ControlPlane::is_aks)
        && config[DEFAULT_POOL].is_set()
        && !rollout::is_initialized(&clusters.writable().await?)
        && pools.all().await?.is_empty())
}

/// Gives the graph as it was, if there is a rollout to wait for.
pub async fn edit_pool(
    clusters: &Clusters<'_>,
    pools: &Pools<'_>,
    name: &str,
    edit: &Edit,
) -> Result<Option<Json>> {
    let live = pools
        .find(name)
        .await?
        .ok_or_else(|| Error::Gone(format!("Pool {name:?}")))?;
    if let (_, Some(illegible)) = decode::screened_settings(&live) {
        check_writable(&live["owner"])?;
        return Err(Error::Blocked(illegible));
    }

    let after = inference::edited_pool(pools, &live, edit).await?;
    if after == live {
        return Ok((!rollout::is_version_settled(&live)).then_some(live));
    }

    check_writable(&live["owner"])?;
    pools
        .write(&live, after, &clusters.writable().await?, WriteMode::Real)
        .await?;
    Ok(Some(live))
}

/// While an autoscaler has an EKS group's size, CAPA will not move it, and EKS refuses bounds that
/// leave it outside. So the size is fixed within the new bounds first.
pub async fn move_into_bounds(
    clusters: &Clusters<'_>,
    pools: &Pools<'_>,
    name: &str,
    edit: &Edit,
) -> Result<()> {
    if !edit.touches("autoscaling") || Shape::of(&edit.config) != Shape::Eks {
        return Ok(());
    }
    let Some(live) = pools.find(name).await? else {
        return Ok(());
    };

    let after = decode::pool(&graph::edited_pool(pools.cluster, &live, edit));
    if !after.observed.settings["autoscaling"].is_set()
        || after.node_count == decode::pool(&live).node_count
    {
        return Ok(());
    }

    let mut resize = Edit::new(edit.config.clone());
    resize.set("node_count", after.node_count.into());
    let before = persist!(pools.op, edit_pool(clusters, pools, name, &resize).await)?;
    settle_pool(pools, name, before.unwrap_or_default(), true).await
}

pub async fn add_pool(clusters: &Clusters<'_>, pools: &Pools<'_>, pool: &NewPool) -> Result<()> {
    let (cluster, mut new) = (
        clusters.writable().await?,
        graph::new_pool(pools.cluster, pool),
    );
    if Shape::of(&pool.settings) == Shape::AksAso {
        aso::join(&mut new, &clusters.graph(cluster.clone()).await?["owner"]);
    }
    let existing = async |object: &Json| {
        pools
            .kube
            .of(pools.op, object)
            .await?
            .get(pools.op, name_of(object))
            .await
    };

    // Templates are named by their content, so finding one there is harmless. So is an
    // infrastructure pool that a create of ours left without its owner: no controller has taken it
    // up.
    let is_in_use =
        |infra: Json| !objects::is_ours(&infra) || !infra["metadata"]["finalizers"].is_null();
    let is_object_taken = existing(&new["owner"]).await?.is_some()
        || (new["bootstrap"].is_null() && existing(&new["infra"]).await?.is_some_and(is_in_use));
    match pools.find(&pool.name).await? {
        Some(found) => {
            let fields = fields::pool(Shape::of(&pool.settings));
            let is_like_ours = pool.is_like(fields, &decode::pool(&found), |_| false);
            pools
                .op
                .recognise(objects::is_ours(&found["owner"]) && is_like_ours)?;
        }
        // Our own owner would have been found by its name.
        None if is_object_taken => return Err(Error::Taken),
        None => {}
    }

    check_cloud_names(pools, &new, Some(&pool.name)).await?;
    pools
        .write(&Json::Null, new, &cluster, WriteMode::Real)
        .await
}

/// Refuses a managed pool that the cloud would take for any other than the one called `exempt`.
pub async fn check_cloud_names(pools: &Pools<'_>, new: &Json, exempt: Option<&str>) -> Result<()> {
    if !Shape::in_graph(new).is_managed() {
        return Ok(());
    }
    let all = pools.all().await?;
    let clash = cloud_names::clashes(new, &all).find(|it| Some(it.pool) != exempt);
    clash.map_or(Ok(()), |it| Err(Error::Blocked(it.explain())))
}

/// Writes a new cluster, or what an earlier attempt left of it.
pub async fn add_cluster(clusters: &Clusters<'_>, new: &NewCluster) -> Result<()> {
    if !clusters.op.has_written() {
        let objects = graph::new_cluster(clusters.id, &new.settings, None);
        if clusters.is_taken(&objects).await? {
            return Err(Error::Taken);
        }
    } else if let Some(found) = clusters.object().await? {
        let is_ours = !manifest::owned(&found).is_null();
        let live = decode::cluster(clusters.id, &clusters.graph(found).await?, &[]);
        clusters
            .op
            .recognise(is_ours && new.is_like(&fields::CLUSTER, &live))?;
    }

    complete_cluster(clusters, &new.settings, new.version.as_ref()).await
}

/// Cluster API would accept the delete, which cannot be taken back, and CAPZ never carry it out.
pub async fn check_not_last(pools: &Pools<'_>, graph: &Json) -> Result<()> {
    let pool = decode::pool(graph);
    if !shape::is_system(&pool.observed.settings, Role::Additional) {
        return Ok(());
    }
    let all: Vec<_> = pools.all().await?.iter().map(decode::pool).collect();
    fit::last_system_pool(&all, &pool).map_or(Ok(()), |why| Err(Error::Blocked(why)))
}

pub async fn settle_pool(pools: &Pools<'_>, name: &str, before: Json, waits: bool) -> Result<()> {
    let has_failed = async || {
        Ok::<_, Error>(
            pools
                .find(name)
                .await?
                .is_some_and(|it| rollout::pool_failure(&it).is_some()),
        )
    };

    if waits || has_failed().await? {
        let mut watch = Watch::after(before);
        persist!(pools.op, watch.pool(pools, name).await)?;
    }

    match pools.find(name).await? {
        Some(graph) => pools.sweep(&graph, Survival::Stays).await,
        None => Ok(()),
    }
}
