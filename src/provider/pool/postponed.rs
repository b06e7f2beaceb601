//! Deletes that wait for their successor's create.
//!
//! The CLIs delete a replaced pool first of all, and may then never come to the create. Where a
//! plan can see that risk, the delete only proves, and the create does the deleting.

use futures::TryFutureExt;

use super::inputs::PoolInputs;
use super::trial;
use crate::backend::{self, Error, Result};
use crate::gate::{Proof, Title};
use crate::model::{ClusterId, Findings, Given, Minor, PoolSteps, Tree, Warning};
use crate::planner;
use crate::provider::deletion::{Passage, PoolDeletion};
use crate::provider::identity::UID;
use crate::provider::intent::NextPool;
use crate::provider::memory::Stored;
use crate::provider::session::{Session, Sighting};
use crate::provider::timeouts::Phase;
use crate::provider::{placeholders, versions, wording};

/// Whether an update of the cluster may keep the successor from being made.
pub fn waits_for_cluster(inputs: &PoolInputs<'_>) -> bool {
    if inputs.cluster_plan.as_ref().is_some_and(|it| it.is_updated) {
        return true;
    }
    let live = match &inputs.cluster {
        Sighting::Found(cluster) => &cluster.observed,
        Sighting::Missing => return false,
        // The provider's settings are unknown, so the successor is first reviewed at apply.
        Sighting::NotAsked => return !inputs.is_cluster_new(),
    };
    let Some(running) = &live.version else {
        return true;
    };

    match versions::told_control_plane(inputs.config) {
        // One that is not at rest may report the target of an upgrade that is about to be retried.
        Given::Known(told) => told.is_newer_than(running) || !live.version_is_settled,
        Given::Unknown | Given::Invalid => true,
        Given::Absent => versions::pin(inputs.config)
            .known()
            .is_some_and(|pin| pin.is_newer_than(running)),
    }
}

/// Whether an upgrade by one minor, which this run would not see coming, would rule out the pin.
pub fn is_pin_at_risk(inputs: &PoolInputs<'_>) -> bool {
    let is_told = !versions::told_control_plane(inputs.config).is_absent();
    let live = inputs.cluster.found();
    let running = live.and_then(|it| it.observed.version.as_ref());
    let Some((pin, running)) = versions::pin(inputs.config).known().zip(running) else {
        return false;
    };

    let (policy, Minor { major, minor }) = (inputs.change().skew_policy(), running.minor());
    let next = Minor::new(major, minor.saturating_add(1)).into();
    let is_ruled_out = policy.pool_steps == PoolSteps::LevelOnly
        || planner::violation(&policy, &next, &pin).is_some();
    is_ruled_out && !is_told && inputs.cluster_plan.is_none()
}

/// `old` is the old pool's state.
pub fn is_needed(old: &Tree, next: &NextPool, keeps_references: bool) -> bool {
    // The CLIs send an empty `dynamic "spot"` whose `for_each` is unknown exactly as they send
    // `spot {}`. Whether it is there shows only when the new pool is planned again.
    let spot = &next.config["spot"];
    let may_be_needless =
        old["spot"].is_null() && spot.is_set() && !placeholders::has_known_value(spot);

    // The create finds the old pool by the name that the plan gave.
    let is_named = next.config["name"].or(&next.config["name_prefix"]).is_set();

    // That risk is only a guess, which must not keep a pool on a subnet that this apply destroys.
    let may_be_ruled_out = next.is_pin_at_risk && keeps_references;

    is_named && (may_be_needless || may_be_ruled_out || next.waits_for_cluster)
}

/// Why the delete can neither go first nor wait, as a sentence.
pub fn obstacle(next: &NextPool, is_postponed: bool) -> Option<String> {
    let why = "The plan cannot see whether something else upgrades the cluster between the delete \
               and the create, which would rule out the pool's orchestrator_version. If a \
               kubepool_cluster here manages the cluster, refer to its id. Otherwise set the \
               pool's cluster_version to the version argument of the cluster's resource, or to \
               the cluster's version if there is no such argument.";
    (next.is_pin_at_risk && !is_postponed).then(|| why.to_owned())
}

pub fn warn(old: &Tree, findings: &mut Findings) {
    let detail = format!(
        "{} has left state, and runs until its successor is about to be made. If this apply stops \
         before that, import it again:\n\n{}",
        wording::pool(old),
        wording::import_block("pool", old["id"].text())
    );
    findings.warning("", Warning::LeftToSuccessor, detail);
}

/// Stops the apply if the block has turned out not to be there.
pub fn check(session: &Session, cluster: &ClusterId, config: &Tree, findings: &mut Findings) {
    if let Some(old) = session.ledger.deeds.postponed(cluster, config)
        && let Some(planned) = &old.memory.intent.next_pool
        && planned.config["spot"].is_set()
        && config["spot"].is_null()
    {
        let detail = format!(
            "The plan saw a spot block, which the for_each of a dynamic block has since taken \
             away. {} was not deleted, but the CLI has taken it out of state. Import it \
             again:\n\n{}",
            wording::pool(&old.state),
            wording::import_block("pool", old.state["id"].text())
        );
        findings.error("", "The replacement is not needed after all", detail);
    }
}

/// Deletes the pool that the one with `config` replaces, if that is still to do and `last_check`
/// passes. If either fails, gives that pool, for state to keep.
pub async fn finish(
    session: &Session,
    cluster: &ClusterId,
    config: &Tree,
    last_check: impl Future<Output = Result<()>>,
    findings: &mut Findings,
) -> Option<Stored> {
    let old = session.ledger.deeds.postponed(cluster, config)?;
    let deletion = last_check.and_then(|()| delete(session, &old, cluster, config));
    let error = deletion.await.err()?;

    let detail = format!(
        "{error}\n\nIt is in state, marked as tainted, so the next apply replaces it. To keep it \
         instead, take the change back and run `terraform untaint` (or `tofu untaint`) on it."
    );
    findings.error("", "Could not delete the pool", detail);
    Some(Stored {
        memory: old.memory.unapplied(),
        ..old
    })
}

async fn delete(session: &Session, old: &Stored, cluster: &ClusterId, config: &Tree) -> Result<()> {
    let (old, next) = (&old.state, old.memory.intent.next_pool.as_ref());
    let address = backend::parse_id(old["id"].text()).map_err(Error::Blocked)?;
    let deletion = PoolDeletion {
        connection: &session.connect(address.backend)?,
        op: session.op(old, Phase::Delete),
        cluster: &address.cluster,
        name: old["name"].text(),
        title: Title::Stored(old[UID].str()),
        ignores_budgets: old["ignore_disruption_budgets"].is_true(),
    };

    if let Some(next) = next.filter(|it| it.needs_upgrade && session.proves_replacements())
        && let Passage::NeedsProof(live) = deletion.before_successor(old, Proof::Missing).await?
        && let Some(pool) = live.pool(deletion.name)
    {
        trial::prove(deletion.connection, next, &live, pool).await?;
    }

    if let Passage::Deleted(Some(pool)) = deletion.before_successor(old, Proof::Given).await? {
        session.ledger.deeds.bequeath(cluster, config, pool);
    }
    Ok(())
}
