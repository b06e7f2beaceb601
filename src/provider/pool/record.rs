//! What the plan of a `kubepool_node_pool` tells the rest of the run, and its own apply.

use super::inputs::PoolInputs;
use super::plan::{PoolAction, PoolPlan};
use super::replacement;
use crate::backend;
use crate::model::{Findings, Tree};
use crate::provider::intent::{Intent, NextPool};
use crate::provider::ledger::{Claim, Stage, Stake, Straggler};
use crate::provider::session::Session;
use crate::provider::{conflicts, versions, wording};

/// The claim on the prefix of a pool in state. A fixed name counts, as it may become a prefix.
pub fn stored_prefix(state: &Tree) -> Option<Claim> {
    let cluster = backend::parse_id(state["id"].text()).ok()?.cluster;
    Some(Claim::prefix(
        &cluster,
        state["name_prefix"].or(&state["name"]).str()?,
    ))
}

/// Claims the configured name and prefix. The id in state has been claimed already.
pub fn claim(
    session: &Session,
    inputs: &PoolInputs<'_>,
    plan: &PoolPlan<'_>,
    findings: &mut Findings,
) {
    // The plan before this one has done it.
    if inputs.is_successor {
        return;
    }
    let cluster = inputs.canonical_cluster_id();

    if let Some(name) = inputs.config["name"].str() {
        let claim = Claim::id(&inputs.backend.pool_id(&cluster, name));
        if plan.action != PoolAction::Update && claim != Claim::id(inputs.prior.state["id"].text())
        {
            conflicts::claim(session, "pool", &claim, Stake::Creates, findings);
        }
    }
    if let Some(prefix) = inputs.config["name_prefix"].str() {
        let (claim, prior) = (Claim::prefix(&cluster, prefix), &inputs.prior.state);
        let is_replaced = matches!(plan.action, PoolAction::Replace(_));

        // As when the elements of a `count` shift, each taking the next one's prefix.
        let stake = match stored_prefix(prior) {
            Some(old) if is_replaced && prior["name_prefix"].is_set() && old != claim => {
                conflicts::claim(session, "pool", &old, Stake::Destroys, findings);
                Stake::Creates
            }
            _ if plan.action == PoolAction::Create => Stake::Creates,
            _ => Stake::Keeps,
        };
        conflicts::claim(session, "pool", &claim, stake, findings);
    }
}

/// A pool that knows of no move of its cluster may merely have been planned too early.
pub fn check_order(
    session: &Session,
    inputs: &PoolInputs<'_>,
    plan: &PoolPlan<'_>,
    findings: &mut Findings,
) {
    let is_told = !versions::told_control_plane(inputs.config).is_absent();
    if is_told || plan.control_plane.moves {
        return;
    }

    let is_changed = match plan.action {
        // The plan of its successor comes next.
        PoolAction::Replace(_) => return,
        PoolAction::Update => !plan.is_idle(),
        // An apply may come to the pool first even if its plan did not.
        PoolAction::Create => {
            inputs.is_successor || (inputs.stage == Stage::Planning && inputs.has_predecessor())
        }
    };
    let straggler = Straggler {
        subject: wording::pool(&plan.planned.state),
        is_changed,
    };
    if session
        .ledger
        .clusters
        .note_straggler(&inputs.cluster_id, straggler.clone())
    {
        conflicts::report_stragglers(&[straggler], findings);
    }
}

pub fn intent(session: &Session, inputs: &PoolInputs<'_>, plan: &PoolPlan<'_>) -> Intent {
    if plan.action == PoolAction::Update {
        return Intent {
            upgrades_pool: plan.planned.course.may_move(),
            ..Intent::default()
        };
    }

    succeeded_by(session, replacement::next_pool(inputs))
}

/// The intent of a new pool whose cluster is not known yet.
pub fn intent_without_cluster(session: &Session, config: &Tree) -> Intent {
    let why = "The plan does not know cluster_id. Apply the cluster first, with -target.";
    let next = NextPool {
        config: config.resolved_from(&Tree::Null),
        waits_for_cluster: false,
        is_pin_at_risk: false,
        needs_upgrade: false,
        placement: Tree::Null,
        obstacle: Some(why.to_owned()),
    };
    succeeded_by(session, next)
}

fn succeeded_by(session: &Session, next: NextPool) -> Intent {
    Intent {
        next_pool: Some(next),
        next_clusters: session.ledger.clusters.successors(),
        ..Intent::default()
    }
}
