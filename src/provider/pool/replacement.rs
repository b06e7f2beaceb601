//! What a plan says, and refuses, when it replaces a `kubepool_node_pool`. Pure functions.

use super::change::PoolChange;
use super::inputs::PoolInputs;
use super::legacy::{self, LeftOut};
use super::plan::PoolPlan;
use super::{placement, postponed, references, trial};
use crate::backend::{Departure, ProofMethod};
use crate::model::arguments::STOPPED;
use crate::model::{Findings, LiveCluster, LivePool, Tree, Warning, field, listed};
use crate::provider::deletion::{TO_DESTROY, WAYS_OUT};
use crate::provider::intent::NextPool;
use crate::provider::versions::{self, VERSION_ARGUMENT};
use crate::provider::{power, wording};

/// What the delete of the old pool is told of the new one.
pub fn next_pool(inputs: &PoolInputs<'_>) -> NextPool {
    let obstacle = obstacle(inputs);
    // An argument that is not known yet may rule out the neighbours' place.
    let cluster = inputs.cluster.found().filter(|_| obstacle.is_none());
    let running = cluster.and_then(|it| it.observed.version.as_ref());
    NextPool {
        config: inputs.config.resolved_from(&Tree::Null),
        waits_for_cluster: postponed::waits_for_cluster(inputs),
        is_pin_at_risk: postponed::is_pin_at_risk(inputs),
        needs_upgrade: running.is_some_and(|it| inputs.backend.needs_upgrade(inputs.config, it)),
        placement: cluster.map_or(Tree::Null, |it| placement::among(inputs.change(), it)),
        obstacle,
    }
}

/// A tainted pool's plan does not know which pool it replaces, and leaves this to the delete.
fn pin_obstacle(inputs: &PoolInputs<'_>) -> Option<String> {
    let (cluster, old) = inputs.former_cluster.as_deref().zip(inputs.current())?;
    let keeps_references = references::are_kept(inputs.change(), cluster, old);

    let next = next_pool(inputs);
    let is_postponed = postponed::is_needed(&inputs.former_state.state, &next, keeps_references);
    postponed::obstacle(&next, is_postponed)
}

/// Why the new pool cannot be proven before the old one goes, as a sentence.
fn obstacle(inputs: &PoolInputs<'_>) -> Option<String> {
    let config = inputs.config;
    let own = ["cluster_id", "name", "name_prefix", VERSION_ARGUMENT]
        .into_iter()
        .filter(|path| config[*path].is_unknown());
    let mut unknown: Vec<_> = own.map(str::to_owned).collect();
    unknown.extend(field::unknown_arguments(inputs.change().fields(), config));

    if !unknown.is_empty() {
        return Some(format!(
            "The plan does not know {}. Apply what that depends on first, with -target.",
            listed(unknown)
        ));
    }
    if inputs.is_cluster_new() {
        return Some(
            "Its cluster does not exist yet. Apply the cluster first, with -target.".to_owned(),
        );
    }
    if inputs.cluster_plan.as_ref().is_some_and(|it| it.may_stop) {
        return Some(
            "Its cluster has a fixed argument that is not known yet, which may stop the apply \
             between the delete and the create. Apply the cluster first, with -target."
                .to_owned(),
        );
    }
    if let Some(cluster) = &inputs.cluster_plan
        && cluster.settings[STOPPED].is_unknown()
    {
        return Some(
            "The plan does not know whether its cluster is stopped between the delete and the \
             create. Apply the cluster first, with -target."
                .to_owned(),
        );
    }
    None
}

/// Reviews the replacement of a pool that stays in its cluster, or moves to another.
pub fn review(
    inputs: &PoolInputs<'_>,
    plan: &PoolPlan<'_>,
    (cluster, pool): (&LiveCluster, &LivePool),
    why: &str,
    findings: &mut Findings,
) {
    let why = format!("{} {why}", wording::loss(&pool.name, Some(pool)));
    check_losses(inputs, cluster, pool, findings);
    warn_of_lower_version(plan, pool, findings);
    if inputs.former_cluster_goes {
        return findings.warning("", Warning::ReplacesPool, why);
    }
    power::check_pool_can_go(cluster, findings);
    power::check_successors_size(inputs.config, pool, findings);

    let stays = cluster.ids().any(|id| *id == inputs.cluster_id);
    let (departure, order) = if stays && inputs.config["name"] == pool.name.as_str() {
        let order = "With a fixed name its nodes go first, before the new ones exist, and \
                     create_before_destroy fails on the name. To keep capacity, use name_prefix \
                     with create_before_destroy.";
        (Departure::ReplacedInPlace, order)
    } else {
        let order = "Its nodes go first, unless the resource has create_before_destroy (the plan \
                     then shows +/-), in which case the new pool is ready before they are drained.";
        (Departure::ReplacedByStandIn, order)
    };

    let mut detail = format!("{why} {order}");
    if !inputs.backend.heeds_budgets() {
        detail += wording::BUDGETS_UNHEEDED;
    }
    detail += &format!("\n\n{}", proof(inputs, departure, findings));
    if inputs.cluster_plan.as_ref().is_some_and(|it| it.is_updated) {
        detail += " The cluster is updated first, and the old pool runs until that has succeeded.";
    }

    // The CLIs show only the first of the warnings with one title, and this one must not hide.
    let warning = if departure == Departure::ReplacedInPlace && !pool.is_empty() {
        Warning::ReplacesPoolNodesFirst
    } else {
        Warning::ReplacesPool
    };
    findings.warning("", warning, detail);
    inputs
        .backend
        .check_removal(cluster, pool, departure, findings);
}

/// Says how the new pool will be proven. If it cannot be, and has to come second, that is an error.
fn proof(inputs: &PoolInputs<'_>, departure: Departure, findings: &mut Findings) -> String {
    const UNPROVEN: &str = "Quota and capacity stay unproven.";
    if !inputs.proves_replacements {
        return "prove_replacements is off, so nothing checks that the service will accept the \
                new pool."
            .to_owned();
    }

    let config = inputs.change().clean_config();
    let why = match (
        obstacle(inputs).or_else(|| pin_obstacle(inputs)),
        inputs.backend.proof_method(&config, inputs.cluster.found()),
    ) {
        (Some(why), _) => why,
        (None, ProofMethod::Impossible(_)) if inputs.preflight.is_proof => {
            return format!(
                "If they go first, the service's preflight has to accept the new pool again \
                 before they do. It does not look for what the pool refers to, such as its \
                 subnet. {UNPROVEN}"
            );
        }
        (None, ProofMethod::Impossible(_)) if inputs.preflight.findings.has_errors() => {
            return "The service's preflight refuses the new pool.".to_owned();
        }
        (None, ProofMethod::Impossible(why)) => why.to_owned(),
        (None, ProofMethod::DryRun) => {
            return format!(
                "If they go first, a dry run has to accept the new pool before they do. {UNPROVEN}"
            );
        }
        (None, ProofMethod::TrialPool) => {
            return format!(
                "If they go first, the service has to accept the new settings before they do: \
                 trial pool {:?} is made with no nodes, and removed again. {UNPROVEN}",
                trial::name(inputs.backend, &config)
            );
        }
    };

    if departure == Departure::ReplacedInPlace {
        findings.error(
            "",
            "There can be no proof of the new pool",
            format!("{why}\n\n{WAYS_OUT} {TO_DESTROY}"),
        );
    }
    format!(
        "There can be no proof of the new pool, so an apply that would delete first stops \
         instead. {why}"
    )
}

fn check_losses(
    inputs: &PoolInputs<'_>,
    cluster: &LiveCluster,
    pool: &LivePool,
    findings: &mut Findings,
) {
    // A replacement's second plan needs the first one's state to know which lines were taken out.
    let change = PoolChange {
        prior: &inputs.former_state.state,
        adopted: &inputs.former_state.memory.adopted,
        ..inputs.change()
    };
    let losses = legacy::losses(change, cluster, pool);

    if let Some(detail) = vital_losses(&losses) {
        let first = losses
            .iter()
            .find(|it| it.is_vital)
            .and_then(|it| it.path.rsplit(' ').next());
        let summary = format!("The new pool would lose settings of {:?}", pool.name);
        findings.error(first.unwrap_or_default(), summary, detail);
    }

    let others = lines(losses.iter().filter(|it| !it.is_vital));
    if !others.is_empty() {
        let detail = format!(
            "The successor of pool {:?} is made from the configuration, which leaves these \
             out:\n\n{others}\nTo keep one, write it.",
            pool.name
        );
        findings.warning("", Warning::NewPoolLacksSettings, detail);
    }
}

/// The words for the losses that are never accepted unasked, if there are any.
pub fn vital_losses(losses: &[LeftOut]) -> Option<String> {
    let vital = lines(losses.iter().filter(|it| it.is_vital));
    (!vital.is_empty()).then(|| {
        format!(
            "The new pool is made from the configuration, and would lose these, which it leaves \
             out:\n\n{vital}\nWrite each, with this value or another. To be rid of one, apply it \
             as it is, and then take the line out along with the change."
        )
    })
}

fn lines<'a>(losses: impl Iterator<Item = &'a LeftOut>) -> String {
    let line = |loss: &LeftOut| match &loss.value {
        // Others' labels and tags may be as sensitive as the user's own.
        value if value.is_null() || !loss.is_vital => format!("  {}\n", loss.path),
        value => format!("  {} = {value}\n", loss.path),
    };
    losses.map(line).collect()
}

fn warn_of_lower_version(plan: &PoolPlan<'_>, pool: &LivePool, findings: &mut Findings) {
    if let Some((pin, running)) = versions::pin(plan.change.config)
        .known()
        .zip(pool.observed.version.as_ref())
        && running.is_newer_than(&pin)
    {
        let detail = format!(
            "Pool {:?} runs {running}, and the pool that replaces it is made at {pin}. To stay \
             level, write {VERSION_ARGUMENT} = \"{}\".",
            pool.name,
            running.minor()
        );
        findings.warning(VERSION_ARGUMENT, Warning::NewPoolIsOlder, detail);
    }
}
