//! Judging the plan of a `kubepool_node_pool`. A pure function of its inputs, which gives
//! diagnostics only.

use std::borrow::Cow;

use super::inputs::PoolInputs;
use super::outlook::{self, Host, PoolOutlook, Trend};
use super::plan::{Cause, PoolAction, PoolPlan};
use super::{naming, replacement, validate};
use crate::backend::Role;
use crate::model::arguments::DEFAULT_POOL;
use crate::model::{Findings, Tree, Version, Warning, listed};
use crate::provider::ledger::Stage;
use crate::provider::session::Sighting;
use crate::provider::{identity, versions, wording};

/// Gives what the service should judge next, unless too little is known.
pub fn review<'a>(
    inputs: &'a PoolInputs<'_>,
    plan: &PoolPlan<'_>,
    findings: &mut Findings,
) -> Option<PoolOutlook<'a>> {
    plan.fixed.report("pool", inputs.stage, findings);
    if !plan.is_idle() {
        identity::refuse_if_in_doubt(inputs.prior, findings);
    }
    report_strays(inputs, plan, findings);

    match &plan.action {
        PoolAction::Update => {}
        PoolAction::Create => review_creation(inputs, plan, findings),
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
            review_replacement(inputs, plan, cause, findings);
        }
    }

    let is_missing =
        matches!(inputs.cluster, Sighting::Missing) && inputs.config["cluster_id"].is_set();
    if is_missing && plan.action != PoolAction::Update {
        let detail = format!(
            "{} was not found. Unless something creates it first, the apply will fail.",
            inputs.cluster_id
        );
        findings.warning("cluster_id", Warning::NoCluster, detail);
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
        _ if live.is_some() && !inputs.former_cluster_goes => None,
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
    } else if is_told || cluster_plan.is_some_and(|it| !it.moves) {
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

/// Reports the pools that have this one's name or label, and are in no state of this run.
fn report_strays(inputs: &PoolInputs<'_>, plan: &PoolPlan<'_>, findings: &mut Findings) {
    let Some(cluster) = inputs.cluster.found() else {
        return;
    };

    for pool in inputs.strays.iter().filter_map(|name| cluster.pool(name)) {
        let import =
            wording::import_block("pool", &inputs.backend.pool_id(&cluster.id, &pool.name));
        if !naming::is_relative(pool, inputs.config) {
            let detail = format!(
                "Pool {:?} is named much like this one, and has {}. If it is this resource's old \
                 pool, which a killed apply has left, delete it or import it:\n\n{import}",
                pool.name,
                wording::nodes(pool)
            );
            findings.warning("", Warning::StrayPool, detail);
            continue;
        }
        if inputs.config["name"].is_set() {
            // Only a warning, because something outside this provider may delete it first.
            let detail = format!(
                "Pool {:?} already exists. Unless this plan deletes it first, the apply will fail \
                 and leave it alone. If it is this resource's own pool, create_before_destroy \
                 needs name_prefix. Otherwise, to manage it, import it:\n\n{import}",
                pool.name
            );
            findings.warning("name", Warning::PoolExists, detail);
            continue;
        }

        // An apply does not show us the pool that it replaces, but that one usually differs.
        let is_twin = || {
            plan.action == PoolAction::Create
                && plan
                    .change
                    .fixed_changes(&pool.observed.settings)
                    .is_empty()
        };
        if inputs.stage == Stage::Planning || is_twin() {
            let detail = format!(
                "Pool {:?} has the label of this name_prefix, and {}. An apply that was killed \
                 may have made it. Unless this apply replaces it, delete it, or import \
                 it:\n\n{import}",
                pool.name,
                wording::nodes(pool)
            );
            findings.warning("name_prefix", Warning::StrayPool, detail);
        }
    }
}

/// A tainted pool is planned exactly like a new one, and so is the second half of a replacement.
fn review_creation(inputs: &PoolInputs<'_>, plan: &PoolPlan<'_>, findings: &mut Findings) {
    if let Some(old) = inputs.former_cluster.as_deref().zip(inputs.current()) {
        return replacement::review(inputs, plan, old, "-replace names it.", findings);
    }

    // An apply has been through this in its plan, and may have deleted the old pool since.
    if let (Stage::Planning, Some(cluster)) = (inputs.stage, inputs.cluster.found()) {
        for pool in inputs
            .relatives()
            .filter(|pool| !inputs.strays.contains(&pool.name))
        {
            let why = "It is in state and this resource is new, so it is taken to be tainted.";
            replacement::review(inputs, plan, (cluster, pool), why, findings);
        }
    }
}

fn review_replacement(
    inputs: &PoolInputs<'_>,
    plan: &PoolPlan<'_>,
    cause: &Cause,
    findings: &mut Findings,
) {
    let why = match cause {
        Cause::Fixed(paths) => format!(
            "{} fixes {} when a pool is created, so the change takes a new pool.",
            inputs.backend.title(),
            listed(paths)
        ),
        Cause::OtherCluster => "cluster_id names another cluster.".to_owned(),
        Cause::ClusterReplaced => "Its cluster is replaced.".to_owned(),
    };

    match inputs.former_cluster.as_deref().zip(inputs.current()) {
        Some(old) => replacement::review(inputs, plan, old, &why, findings),
        None => {
            let loss = wording::loss(inputs.prior.state["name"].text(), None);
            findings.warning("", Warning::ReplacesPool, format!("{loss} {why}"));
        }
    }
}
