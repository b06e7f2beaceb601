//! Judging the plan of a `kubepool_node_pool`. A pure function of its inputs, which gives
//! diagnostics only.

use std::borrow::Cow;

use super::inputs::PoolInputs;
use super::outlook::{self, Host, PoolOutlook, Trend};
use super::plan::{Cause, PoolAction, PoolPlan};
use super::validate;
use crate::backend::{Departure, Role};
use crate::model::arguments::DEFAULT_POOL;
use crate::model::{Findings, LiveCluster, LivePool, Tree, Version, listed};
use crate::provider::session::Sighting;
use crate::provider::{versions, wording};

/// Gives what the service should judge next, unless too little is known.
pub fn review<'a>(
    inputs: &'a PoolInputs<'_>,
    plan: &PoolPlan<'_>,
    findings: &mut Findings,
) -> Option<PoolOutlook<'a>> {
    match &plan.action {
        PoolAction::Update => {}
        PoolAction::Create => check_relatives(inputs, findings),
        PoolAction::Replace(cause) => {
            // The CLIs plan the new pool next, but drop that plan's warnings and may no longer
            // know the cluster's id.
            if inputs.config["cluster_id"].is_unknown() {
                validate::pool(
                    Some(inputs.backend),
                    Role::Additional,
                    inputs.config,
                    findings,
                );
            }
            explain_replacement(inputs, cause, findings);
        }
    }

    let is_missing =
        matches!(inputs.cluster, Sighting::Missing) && inputs.config["cluster_id"].is_set();
    if is_missing && plan.action != PoolAction::Update {
        let detail = format!(
            "{} was not found. Unless something creates it first, the apply will fail.",
            inputs.cluster_id
        );
        findings.warning("cluster_id", "The cluster does not exist", detail);
    }

    let (host, catalogue) = (host(inputs, plan)?, inputs.catalogue.as_ref());
    Some(outlook::review(
        plan.change,
        &plan.planned,
        host,
        catalogue,
        findings,
    ))
}

/// The pool's cluster, if it exists or this plan makes it.
pub fn host<'a>(inputs: &'a PoolInputs<'_>, plan: &PoolPlan<'_>) -> Option<Host<'a>> {
    let (live, cluster_plan) = (inputs.cluster.found(), inputs.cluster_plan.as_deref());
    let current = match plan.action {
        PoolAction::Update => Some(live?.pool(inputs.prior.state["name"].text())?),
        _ if inputs.is_cluster_new() => None,
        _ if live.is_some() && inputs.config["cluster_id"].is_set() => None,
        _ => return None,
    };

    let own_name = current.map_or(inputs.config["name"].text(), |pool| &pool.name);
    let mut others: Vec<&Tree> = inputs.new_pools.values().collect();
    match live {
        Some(live) => {
            let pools = live.pools.iter().filter(|pool| pool.name != own_name);
            others.extend(pools.map(|pool| &pool.observed.settings));
        }
        None => {
            let default_pool = cluster_plan.map(|cluster| &cluster.settings[DEFAULT_POOL]);
            others.extend(default_pool.filter(|block| block.is_set()));
        }
    }

    let is_told = !versions::told_control_plane(inputs.config).is_absent();
    let trend = if plan.control_plane.moves {
        Trend::Rises
    } else if is_told || cluster_plan.is_some() {
        Trend::Stays
    } else {
        Trend::Unseen
    };

    let planned_settings = cluster_plan.map(|cluster| &cluster.settings);
    let settings = planned_settings.or(live.map(|cluster| &cluster.observed.settings))?;
    Some(Host {
        id: &inputs.cluster_id,
        settings: Cow::Borrowed(settings),
        live,
        control_plane: best_control_plane(inputs, plan),
        trend,
        role: Role::Additional,
        current: current.map(Cow::Borrowed),
        members: current.iter().map(|pool| pool.name.clone()).collect(),
        others,
    })
}

/// The planned control plane, with its patch where a look-up can tell it.
fn best_control_plane(inputs: &PoolInputs<'_>, plan: &PoolPlan<'_>) -> Option<Version> {
    let planned = plan.control_plane.version.clone();
    let running = inputs
        .cluster
        .found()
        .and_then(|live| versions::trusted(&live.observed, planned.clone()));

    let is_told = !versions::told_control_plane(inputs.config).is_absent();
    if !is_told && !plan.control_plane.moves {
        return running;
    }

    let resolved = inputs
        .cluster_plan
        .as_ref()
        .and_then(|it| it.resolved.clone());
    match (planned, resolved.or(running)) {
        (Some(planned), Some(fuller)) if fuller.matches(&planned) => Some(fuller),
        (Some(planned), _) => Some(planned),
        (None, default) if inputs.is_cluster_new() && !is_told => default,
        (None, _) => None,
    }
}

/// Only warnings, because a tainted pool is planned exactly like a new one.
fn check_relatives(inputs: &PoolInputs<'_>, findings: &mut Findings) {
    let Some(cluster) = inputs.cluster.found() else {
        return;
    };

    for pool in inputs.relatives() {
        if inputs.relatives_in_state.contains(&pool.name) {
            warn_of_deletion(inputs, cluster, pool, "It is tainted.", findings);
        } else if inputs.config["name"].is_set() {
            let detail = format!(
                "Unless this plan deletes it first, the apply will fail and leave it alone. If it \
                 is this resource's own pool, create_before_destroy needs name_prefix. Otherwise, \
                 to manage it, import it:\n\n{}",
                wording::import_block("pool", &inputs.backend.pool_id(&cluster.id, &pool.name))
            );
            findings.warning(
                "name",
                format!("Pool {:?} already exists", pool.name),
                detail,
            );
        }
    }
}

fn explain_replacement(inputs: &PoolInputs<'_>, cause: &Cause, findings: &mut Findings) {
    let why = match cause {
        Cause::Fixed(paths) => format!(
            "{} fixes {} when a pool is created, so the change takes a new pool.",
            inputs.backend.title(),
            listed(paths)
        ),
        Cause::OtherCluster | Cause::ClusterReplaced => {
            "Its cluster is replaced, or cluster_id names another or is not known yet.".to_owned()
        }
    };

    match (
        inputs.former_cluster.as_deref().zip(inputs.current()),
        cause,
    ) {
        (Some((cluster, pool)), Cause::Fixed(_)) => {
            warn_of_deletion(inputs, cluster, pool, &why, findings)
        }
        (Some((_, pool)), _) => findings.warning("", summary_of_replacement(pool), why),
        (None, _) => {
            let subject = wording::pool(&inputs.prior.state).to_lowercase();
            findings.warning("", format!("This plan replaces {subject}"), why);
        }
    }
}

fn warn_of_deletion(
    inputs: &PoolInputs<'_>,
    cluster: &LiveCluster,
    pool: &LivePool,
    why: &str,
    findings: &mut Findings,
) {
    let (departure, order) = if inputs.config["name"] == pool.name.as_str() {
        let order = "With a fixed name its nodes go first, before the new ones exist, and \
                     create_before_destroy fails on the name. To keep capacity, use name_prefix \
                     with create_before_destroy.";
        (Departure::ReplacedInPlace, order)
    } else {
        let order = "Its nodes go first, unless the resource has create_before_destroy (the plan \
                     then shows +/-), in which case the new pool is ready before they are drained.";
        (Departure::ReplacedByStandIn, order)
    };

    findings.warning("", summary_of_replacement(pool), format!("{why} {order}"));
    inputs
        .backend
        .check_removal(cluster, pool, departure, findings);
}

fn summary_of_replacement(pool: &LivePool) -> String {
    format!(
        "This plan replaces pool {:?} and deletes {}",
        pool.name,
        wording::nodes(pool)
    )
}
