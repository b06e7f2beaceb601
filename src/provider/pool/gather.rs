//! The look-ups behind the plan of a `kubepool_node_pool`. A plan that changes nothing makes none.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::inputs::PoolInputs;
use super::plan::{self, PoolAction};
use super::{naming, outlook, postponed, preflight, review};
use crate::backend::{self, Address, Result};
use crate::model::{LivePool, Tree};
use crate::provider::ledger::{Claim, ClusterEntry, Stage, Stake};
use crate::provider::lifecycle::PlanRequest;
use crate::provider::session::{Session, Sighting};
use crate::provider::timeouts::Phase;
use crate::provider::{support, versions};

/// `None` for a new pool whose cluster, and so whose back end, is not known yet.
pub async fn gather<'a>(
    session: &'a Session,
    request: PlanRequest<'a>,
) -> Result<Option<PoolInputs<'a>>> {
    let PlanRequest { prior, config, .. } = request;
    let address = |id: &str| backend::parse_id(id).ok();

    // While its cluster is being replaced the id is unknown, but the old one still finds the new
    // cluster's plan.
    let named = address(config["cluster_id"].text()).or(address(prior.state["cluster_id"].text()));
    let Some(Address {
        backend,
        cluster: id,
        ..
    }) = named
    else {
        return Ok(None);
    };

    let mut inputs = PoolInputs::new(backend, &session.tags, prior, config, id.clone());
    gather_from_run(session, request, &mut inputs);
    let Some(connection) = session.try_connect(backend)? else {
        return Ok(Some(inputs));
    };

    if plan::plan(&inputs).is_idle() {
        inputs.cluster = session
            .cluster_if_read(&id)
            .map_or(Sighting::NotAsked, Sighting::Found);
        inputs.strays = strays(session, &inputs).await;
        return Ok(Some(inputs));
    }

    let op = session.op(config, Phase::Read);
    if !inputs.is_cluster_new() {
        inputs.cluster = connection.cluster(&op, &id).await?.into();
    }
    if inputs.former_cluster.is_none() && inputs.stays_in_cluster() {
        inputs.former_cluster = session.cluster_if_read(&id);
    }
    inputs.strays = strays(session, &inputs).await;

    if inputs.cluster_plan.is_none() {
        inputs.cluster_plan = late_cluster_plan(session, &inputs).await;
    }

    let plan = plan::plan(&inputs);
    if plan.action != PoolAction::Update {
        inputs.new_pools = new_pools(session, &inputs);
    }

    inputs.catalogue = match review::host(&inputs, &plan) {
        Some(host) if outlook::needs_catalogue(plan.change, &plan.planned, &host) => {
            connection
                .service
                .catalogue(&op, &host.settings, host.live)
                .await?
        }
        Some(host) if host.current.is_none() && host.live.is_some() => {
            support::catalogue(&connection, &op, &host.settings).await?
        }
        _ => None,
    };
    let opinion = preflight::ask(&connection, &op, &inputs, &plan).await;
    inputs.preflight = opinion.unwrap_or_default();
    Ok(Some(inputs))
}

/// What this run knows already.
fn gather_from_run<'a>(session: &Session, request: PlanRequest<'a>, inputs: &mut PoolInputs<'a>) {
    let (ledger, prior) = (&session.ledger, request.prior);
    inputs.cluster_plan = ledger.clusters.get(&inputs.cluster_id);
    inputs.was_read_early =
        ledger.census.was_read(prior.state["id"].text()) && prior.memory.foreseen.is_none();
    inputs.is_successor = request.predecessor.is_some();
    inputs.stage = ledger.stage(Some(&inputs.cluster_id));
    inputs.proves_replacements = session.proves_replacements();

    inputs.former_state = request.predecessor.unwrap_or(prior);
    if let Ok(former) = backend::parse_id(inputs.former_state.state["id"].text()) {
        let successors = ledger.clusters.successors();
        let is_succeeded = successors.iter().any(|next| next.succeeds(&former.cluster));

        // Which cluster a new one succeeds may be a guess, and that must not replace a pool.
        let is_kept_there = request.config["cluster_id"].is_set()
            && inputs.stays_in_cluster()
            && !inputs.is_cluster_new();
        inputs.former_cluster_goes = is_succeeded && !is_kept_there;
        inputs.former_cluster = session.cluster_if_read(&former.cluster);
    }
}

/// A pin above the control plane is an error only if nothing raises that, and a successor's pin is
/// at risk only if something may. A pool with a literal `cluster_id` has to wait for its cluster's
/// plan to tell. One that moves the version is not given, as the apply might not know it in time.
async fn late_cluster_plan(
    session: &Session,
    inputs: &PoolInputs<'_>,
) -> Option<Arc<ClusterEntry>> {
    let running = inputs
        .cluster
        .found()
        .and_then(|it| it.observed.version.as_ref());
    let is_above = versions::pin(inputs.config)
        .known()
        .zip(running)
        .is_some_and(|(pin, running)| pin.is_newer_than(running));
    let is_at_risk = postponed::is_pin_at_risk(inputs)
        && match plan::plan(inputs).action {
            PoolAction::Replace(_) => true,
            PoolAction::Create => inputs.has_predecessor(),
            PoolAction::Update => false,
        };
    if !(is_above || is_at_risk) || inputs.stage != Stage::Planning {
        return None;
    }

    let entry = || session.ledger.clusters.get(&inputs.cluster_id);
    session.ledger.census.until(|| entry().is_some()).await;
    entry().filter(|it| !it.moves)
}

/// The other pools that this plan has added to the cluster so far.
fn new_pools(session: &Session, inputs: &PoolInputs<'_>) -> BTreeMap<String, Tree> {
    let (config, live) = (inputs.config, inputs.cluster.found());
    let name = config["name"].or(&config["name_prefix"]).text();
    let settings = inputs.change().clean_config();

    let mut pools = session
        .ledger
        .clusters
        .add_pool(&inputs.cluster_id, name, settings);
    pools.retain(|name, _| live.is_none_or(|cluster| cluster.pool(name).is_none()));
    pools
}

async fn strays(session: &Session, inputs: &PoolInputs<'_>) -> Vec<String> {
    let Some(cluster) = inputs.cluster.found() else {
        return Vec::new();
    };
    let id = |name: &str| inputs.backend.pool_id(&cluster.id, name);
    let census = &session.ledger.census;

    // A killed replacement may have left the old pool, under the old kind of name, outside state.
    let (config, is_planning) = (inputs.config, inputs.stage == Stage::Planning);
    let is_new = is_planning && inputs.prior.state.is_null();
    let may_be_old = |pool: &LivePool| {
        // A default pool is in its cluster's state, and so in no census.
        let claim = Claim::id(&id(&pool.name));
        naming::is_former_relative(pool, config) && !session.ledger.claims.has(&claim, Stake::Keeps)
    };
    let is_candidate =
        |pool: &&LivePool| naming::is_relative(pool, config) || (is_new && may_be_old(pool));
    let candidates: Vec<_> = cluster.pools.iter().filter(is_candidate).collect();

    // A pool that a replacement has deposed may be read at any time in the plan.
    let mut ids: Vec<_> = candidates.iter().map(|pool| id(&pool.name)).collect();
    if is_planning
        && candidates
            .iter()
            .any(|it| config["name"] != it.name.as_str())
    {
        ids = census.strays(ids).await;
    }
    ids.retain(|id| !census.has(id));

    let names = candidates.iter().map(|pool| pool.name.clone());
    names.filter(|name| ids.contains(&id(name))).collect()
}
