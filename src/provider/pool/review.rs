//! Judging a pool's plan against the live service. This gives diagnostics only, and never a planned value.

use super::plan::{Planned, Pool};
use crate::backend::{Op, PoolReview, Result, Role};
use crate::model::field;
use crate::model::{
    ClusterId, Findings, Health, LiveCluster, LivePool, PoolSteps, Severity, Tree, Version,
};
use crate::model::{arguments, counted, listed};
use crate::planner::{self, Refusal, Violation};
use crate::provider::session::Connection;
use crate::provider::status::{self, VERSION};
use crate::provider::wording::{Refusals, VERSION_ARGUMENT};

pub struct Surroundings<'a> {
    pub link: &'a Connection<'a>,
    pub op: &'a Op,
    pub id: &'a ClusterId,
    /// The cluster's settings as they will be.
    pub cluster: &'a Tree,
    /// `None` while the cluster is yet to be created.
    pub live: Option<&'a LiveCluster>,
    /// The best that is known of the control plane's version when the pool is applied.
    pub control_plane: Option<Version>,
    pub control_plane_moves: bool,
    /// Whether another provider may be raising the control plane in this same plan.
    pub may_be_raised_elsewhere: bool,
    pub role: Role,
    /// `None` for a pool that is to be created.
    pub current: Option<&'a LivePool>,
    pub others: Vec<&'a Tree>,
}

pub async fn review(
    pool: Pool<'_>,
    planned: &Planned,
    around: &Surroundings<'_>,
    findings: &mut Findings,
) -> Result<()> {
    let config = pool.clean_config();
    let (settings, changed) = match around.current {
        Some(current) => {
            let live = &current.observed.settings;
            pool.edit(&planned.state, live).0.over(pool.fields(), live)
        }
        None => (config.clone(), Vec::new()),
    };
    let subject = super::subject(if around.current.is_some() {
        &planned.state
    } else {
        pool.config
    });
    let hops = check_version(pool, planned, around, &subject, findings).await?;
    let is_written = around.current.is_none()
        || planned.upgrades
        || !changed.is_empty()
        || status::needs_repair(pool.prior);
    if let Some(cluster) = around.live.filter(|_| is_written) {
        check_running(cluster, findings);
    }
    if let Some(current) = around.current {
        warn_of_disruption(pool, current, (&settings, &changed), hops.last(), findings);
    }
    let review = PoolReview {
        cluster_id: around.id,
        cluster: around.cluster,
        live: around.live,
        control_plane: around.control_plane.as_ref(),
        role: around.role,
        config: &config,
        settings: &settings,
        current: around.current,
        changed: &changed,
        target: hops.last(),
        next: hops.first(),
        others: &around.others,
    };
    around
        .link
        .service
        .review_pool(around.op, &review, findings)
        .await
}

pub fn check_running(cluster: &LiveCluster, findings: &mut Findings) {
    let (state, advice) = match cluster.observed.health {
        Health::Stopped => ("stopped", "Start it, and plan again."),
        Health::Deleting => ("being deleted", "Plan again once it has gone."),
        _ => return,
    };
    let detail = format!(
        "Cluster {:?} is {state}, so it takes no changes, nor do its pools. {advice}",
        cluster.id.name()
    );
    findings.error("", format!("The cluster is {state}"), detail);
}

/// Checks skew and the catalogue, and gives the versions that the pool will be sent, in order.
async fn check_version(
    pool: Pool<'_>,
    planned: &Planned,
    around: &Surroundings<'_>,
    subject: &str,
    findings: &mut Findings,
) -> Result<Vec<Version>> {
    let policy = pool.backend.skew_policy(pool.config);
    let refusals = Refusals {
        subject,
        policy,
        own_pools: &[],
    };
    let Some(control_plane) = &around.control_plane else {
        return Ok(Vec::new());
    };
    let running = pool.prior[VERSION]
        .parsed::<Version>()
        .or(around.current.and_then(|it| it.observed.version.clone()));
    let follows = pool.config[VERSION_ARGUMENT].is_null() && around.current.is_none();
    let wanted = planned.target.as_ref().or(follows.then_some(control_plane));
    let Some(wanted) = wanted.filter(|wanted| {
        running
            .as_ref()
            .is_none_or(|running| wanted.is_newer_than(running))
    }) else {
        let violated = running
            .filter(|_| !planned.upgrades)
            .and_then(|it| Some((planner::violation(&policy, control_plane, &it)?, it)));
        if let Some((violation, pool)) = violated {
            // An error here would also block resizing and `destroy`, so it takes a plan that makes things worse.
            let severity =
                Severity::error_if(around.control_plane_moves && violation != Violation::Newer);
            refusals.report(
                severity,
                &Refusal::Skew {
                    control_plane: control_plane.clone(),
                    pool,
                    violation,
                },
                findings,
            );
        }
        return Ok(Vec::new());
    };
    let is_plain = wanted.matches(control_plane) && !control_plane.is_alias() && running.is_none();
    let needs_catalogue = !is_plain && planner::violation(&policy, control_plane, wanted).is_none();
    let catalogue = match needs_catalogue {
        true => {
            around
                .link
                .service
                .catalogue(around.op, around.cluster, around.live)
                .await?
        }
        false => None,
    };
    let resolved = planner::resolve_pool(&policy, catalogue.as_ref(), wanted, control_plane);
    let resolved = resolved.and_then(|target| match &running {
        Some(from) => planner::pool_path(policy.pool_steps, catalogue.as_ref(), from, &target),
        None => Ok(vec![target]),
    });
    match &resolved {
        Err(
            refusal @ Refusal::Skew {
                violation: Violation::Newer,
                ..
            },
        ) if around.may_be_raised_elsewhere => {
            let (summary, detail) = refusals.words(refusal);
            let hint = "If another provider raises the cluster in this plan, set cluster_version to its version, so \
                        that the pool is judged against that. Otherwise the apply will fail.";
            findings.warning(VERSION_ARGUMENT, summary, format!("{detail}\n\n{hint}"));
        }
        // An alias of a control plane that is itself still an alias resolves at apply.
        Err(Refusal::NeedsPatch { .. }) if wanted.matches(control_plane) => {}
        Err(refusal) => refusals.report(Severity::Error, refusal, findings),
        Ok(hops) => {
            let skips = running
                .zip(hops.last())
                .filter(|(from, target)| target.minor().ahead_of(from.minor()) > 1);
            if let Some((from, target)) =
                skips.filter(|_| policy.pool_steps == PoolSteps::DirectIfAccepted)
            {
                let detail = format!(
                    "{subject} goes from {from} to {target}. If {} does not let a pool skip a minor, kubepool takes it \
                     one minor at a time, and each step rolls the nodes.",
                    policy.service
                );
                findings.warning(VERSION_ARGUMENT, "The pool skips a minor", detail);
            }
        }
    }
    Ok(resolved.unwrap_or_default())
}

pub fn nodes(pool: &LivePool) -> String {
    pool.node_count
        .map_or_else(|| "the nodes".to_owned(), |count| counted(count, "node"))
}

fn warn_of_disruption(
    pool: Pool<'_>,
    current: &LivePool,
    (settings, changed): (&Tree, &[String]),
    target: Option<&Version>,
    findings: &mut Findings,
) {
    let Some(count) = current.node_count.filter(|count| *count > 0) else {
        return;
    };
    let name = &current.name;
    let rolls = |path: &&String| {
        field::find(pool.fields(), path)
            .is_some_and(|it| it.rolls_nodes(&current.observed.settings[path], &settings[path]))
    };
    let causes = changed
        .iter()
        .filter(rolls)
        .map(|path| format!("the change of {path}"));
    let causes: Vec<_> = target
        .map(|target| format!("the upgrade to {target}"))
        .into_iter()
        .chain(causes)
        .collect();
    if !causes.is_empty() {
        let detail = format!(
            "Each node is drained and replaced, because of {}.",
            listed(causes)
        );
        findings.warning(
            "",
            format!("This plan rolls {} of pool {name:?}", nodes(current)),
            detail,
        );
    }
    let size = arguments::within_range(settings, settings["node_count"].int().unwrap_or(count));
    if size < count
        && changed
            .iter()
            .any(|path| path == "node_count" || path == "autoscaling")
    {
        let detail =
            format!("It shrinks from {count} to {size}, and the nodes that go are drained.");
        findings.warning(
            "",
            format!(
                "This plan deletes {} of pool {name:?}",
                counted(count - size, "node")
            ),
            detail,
        );
    }
}
