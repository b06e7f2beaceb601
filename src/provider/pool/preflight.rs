//! Having the service judge a pool that a plan would create.

use super::change::PoolChange;
use super::inputs::PoolInputs;
use super::plan::{PoolAction, PoolPlan};
use super::{naming, outlook, placement, review, trial};
use crate::backend::{Creation, NewPool, Op, PoolReview, Preflight, ProofMethod};
use crate::model::{Findings, Tree, field};
use crate::provider::deletion::SCRATCH_NAME;
use crate::provider::session::Connection;
use crate::provider::tags;
use crate::provider::versions::VERSION_ARGUMENT;

/// What the service thinks of a new pool.
#[derive(Default)]
pub struct Opinion {
    pub findings: Findings,
    /// Whether it would do as the proof of a pool that can have no trial.
    pub is_proof: bool,
}

pub async fn ask(
    connection: &Connection<'_>,
    op: &Op,
    inputs: &PoolInputs<'_>,
    plan: &PoolPlan<'_>,
) -> Option<Opinion> {
    let has_cluster = inputs.config["cluster_id"].is_set() || inputs.is_cluster_new();
    if plan.action == PoolAction::Update || !has_cluster || !connection.may_preflight() {
        return None;
    }

    let (host, mut own_findings) = (review::host(inputs, plan)?, plan.findings.clone());
    let catalogue = inputs.catalogue.as_ref();
    let outlook = outlook::review(
        plan.change,
        &plan.planned,
        host,
        catalogue,
        &mut own_findings,
    );
    let review = outlook.as_review();
    let predecessor = inputs.current().or(inputs.relatives().next());
    let size = predecessor.and_then(|it| it.node_count);

    let mut new = new_pool(plan.change, &plan.planned.state, &review, size)?;
    if let Some(old) =
        predecessor.filter(|it| review.live.is_some_and(|c| c.pool(&it.name).is_some()))
    {
        placement::keep(plan.change, old, &mut new.settings);
    }
    if own_findings.has_errors() {
        return None;
    }

    // A cluster that is replaced still holds its id, and the pool would be judged as one of its.
    let (service, mut cluster) = (&connection.service, inputs.cluster_id.clone());
    if inputs.is_cluster_new() && connection.cluster(op, &cluster).await.ok()?.is_some() {
        let settings = review.cluster.clone().with("name", SCRATCH_NAME);
        cluster = service.cluster_id(op, &settings).await.ok()??;
    }

    let is_updated = inputs.cluster_plan.as_ref().is_some_and(|it| it.is_updated);
    let preflight = Preflight {
        cluster: &cluster,
        creation: Creation::Pool(&new),
        has_scratch_name: cluster != inputs.cluster_id
            || inputs.config["name"] != new.name.as_str(),
        cluster_changes: inputs.is_cluster_new() || is_updated,
    };
    let findings = connection.preflight(op, &preflight).await;

    let method = inputs.backend.proof_method(&new.settings, review.live);
    let needs_proof = inputs.proves_replacements
        && predecessor.is_some()
        && review.live.is_some()
        && matches!(method, ProofMethod::Impossible(_));
    Some(Opinion {
        findings,
        is_proof: needs_proof && service.try_pool(op, &cluster, &new).await.is_ok(),
    })
}

/// The create to ask about, under a name that is free. `None` if any of it is unknown, since a
/// partial one gets wrong verdicts.
pub fn new_pool(
    change: PoolChange<'_>,
    planned: &Tree,
    review: &PoolReview<'_>,
    inherited: Option<i64>,
) -> Option<NewPool> {
    let config = change.config;
    let own = ["name", "name_prefix", VERSION_ARGUMENT].map(|path| &config[path]);
    if own.iter().any(|value| value.is_unknown())
        || !field::unknown_arguments(change.fields(), config).is_empty()
        || !planned[tags::ALL].is_wholly_known()
    {
        return None;
    }

    // Under a name that is taken, it would be judged as an update of that pool.
    let is_free = |name: &String| review.live.is_none_or(|it| it.pool(name).is_none());
    let names = config["name"].str().map(str::to_owned).into_iter();
    let name = names
        .chain([trial::name(change.backend, config)])
        .find(is_free)
        .unwrap_or_else(|| naming::generate(change.backend.name_rule(config), "try", review.live));

    // The plan has checked a version that has to wait for the control plane.
    let running = review.live.and_then(|it| it.observed.version.as_ref());
    let version = match (review.target, running) {
        (Some(target), Some(running)) if target.is_newer_than(running) => Some(running),
        (target, _) => target.or(running),
    };
    Some(change.new_pool(
        &name,
        review.role,
        review.cluster,
        version.cloned(),
        inherited,
    ))
}
