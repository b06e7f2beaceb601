//! Our own refusals of a pool's successor. They come before the delete, with a proof or without.

use super::apply::PoolApplier;
use super::naming;
use crate::backend::{self, Error, Result, Role};
use crate::model::{ClusterId, LiveCluster, Version};
use crate::provider::apply::Job;
use crate::provider::deletion::PoolDeletion;
use crate::provider::intent::NextPool;
use crate::provider::lifecycle::ApplyRequest;
use crate::provider::memory::Stored;
use crate::provider::session::Connection;
use crate::provider::timeouts::Phase;

/// The job that would create `next`, and the cluster in which it would.
pub fn job<'a>(connection: &Connection<'a>, next: &'a NextPool) -> Result<(Job<'a>, ClusterId)> {
    let address = backend::parse_id(next.config["cluster_id"].text()).map_err(Error::Blocked)?;
    let request = ApplyRequest {
        prior: Stored::none(),
        planned: Stored::none(),
        config: &next.config,
    };
    let job = Job::new(connection.session.connect(address.backend)?, request);
    Ok((job, address.cluster))
}

/// Gives the successor's version. If the delete waits for the cluster's update, it gives as much
/// of it as the control plane has so far, and the create checks the rest before it deletes.
///
/// `predecessor` is the pool of `cluster` that will have gone.
pub async fn check(
    job: &Job<'_>,
    cluster: &LiveCluster,
    predecessor: Option<&str>,
    waits_for_cluster: bool,
) -> Result<Version> {
    let pool = PoolApplier::of_resource(job);
    let wanted = match (pool.wanted(cluster), pool.reached(cluster)) {
        (Some(wanted), Some(now)) if waits_for_cluster && !now.is_newer_than(&wanted) => Some(now),
        (wanted, _) => wanted,
    };
    let version = pool.resolve(cluster, wanted).await?;

    let config = pool.change.clean_config();
    let name = naming::choose(
        pool.change.backend.name_rule(&config),
        &config,
        Some(cluster),
    );
    let settings = &cluster.observed.settings;
    let new = pool.change.new_pool(
        &name,
        Role::Additional,
        settings,
        Some(version.clone()),
        None,
    );

    let (service, op) = (&job.connection.service, job.op(Phase::Read));
    service
        .check_successor(&op, &cluster.id, &new, predecessor)
        .await?;
    Ok(version)
}

/// For a create that has the old pool to delete: the control plane must by now be all it needs.
pub async fn check_control_plane(job: &Job<'_>, id: &ClusterId) -> Result<()> {
    let (op, pool) = (job.op(Phase::Read), PoolApplier::of_resource(job));
    let cluster = job.connection.fresh_cluster(&op, id).await?;
    pool.resolve(&cluster, pool.wanted(&cluster)).await?;

    match &cluster.observed.version {
        Some(running) if pool.change.backend.needs_upgrade(job.config, running) => {
            Err(Error::Blocked(format!(
                "Nothing was deleted. The new pool has a setting that needs a later control plane \
                 than {running}. Apply again once the cluster is upgraded."
            )))
        }
        _ => Ok(()),
    }
}

/// [`check`] for a delete whose proof is waived, or comes later.
pub async fn check_without_proof(
    deletion: &PoolDeletion<'_>,
    next: &NextPool,
    is_postponed: bool,
) -> Result<()> {
    let (job, id) = job(deletion.connection, next)?;
    let Some(cluster) = job.connection.cluster(&job.op(Phase::Read), &id).await? else {
        return Ok(());
    };

    let stays = cluster.ids().any(|it| it == deletion.cluster);
    let waits_for_cluster = is_postponed && next.waits_for_cluster;
    let predecessor = stays.then_some(deletion.name);
    match check(&job, &cluster, predecessor, waits_for_cluster).await {
        Ok(_) => Ok(()),
        Err(error) => Err(Error::Blocked(format!(
            "Nothing was deleted. {error}\n\nIf the new pool needs something else that this plan \
             does, apply that first with -target."
        ))),
    }
}
