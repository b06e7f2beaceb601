//! The look-ups behind the plan of a `kubepool_node_pool`. A plan that changes nothing makes none.

use super::inputs::PoolInputs;
use super::plan::{self, PoolAction};
use super::{outlook, review};
use crate::backend::{self, Address, Result};
use crate::model::Tree;
use crate::provider::lifecycle::PlanRequest;
use crate::provider::session::{Session, Sighting};
use crate::provider::timeouts::Phase;

/// `None` for a new pool whose cluster, and so whose back end, is not known yet.
pub async fn gather<'a>(
    session: &'a Session,
    request: PlanRequest<'a>,
) -> Result<Option<PoolInputs<'a>>> {
    let PlanRequest { prior, config } = request;
    let cluster_of = |pool: &Tree| backend::parse_id(pool["cluster_id"].text()).ok();

    // While its cluster is being replaced the id is unknown, but the old one still finds the new
    // cluster's plan.
    let former = cluster_of(&prior.state);
    let Some(Address {
        backend,
        cluster: id,
        ..
    }) = cluster_of(config).or(former.clone())
    else {
        return Ok(None);
    };
    let mut inputs = PoolInputs::new(backend, &session.tags, prior, config, id.clone());
    inputs.cluster_plan = session.ledger.cluster(&id);
    inputs.former_cluster = former.and_then(|it| session.cluster_if_read(&it.cluster));

    let Some(connection) = session.try_connect(backend)? else {
        return Ok(Some(inputs));
    };
    if plan::plan(&inputs).is_idle() {
        inputs.cluster = session
            .cluster_if_read(&id)
            .map_or(Sighting::NotAsked, Sighting::Found);
        return Ok(Some(inputs));
    }

    let op = session.op(config, Phase::Read);
    if !inputs.is_cluster_new() {
        inputs.cluster = connection.cluster(&op, &id).await?.into();
    }
    if inputs.former_cluster.is_none() && plan::stays_in_cluster(&inputs) {
        inputs.former_cluster = session.cluster_if_read(&id);
    }

    let plan = plan::plan(&inputs);
    if plan.action != PoolAction::Update {
        gather_neighbours(session, &mut inputs);
    }

    let catalogue = match review::host(&inputs, &plan) {
        Some(host) if outlook::needs_catalogue(plan.change, &plan.planned, &host) => {
            connection
                .service
                .catalogue(&op, &host.settings, host.live)
                .await?
        }
        _ => None,
    };
    Ok(Some(PoolInputs {
        catalogue,
        ..inputs
    }))
}

/// The other pools that a new one has to share the cluster with.
fn gather_neighbours(session: &Session, inputs: &mut PoolInputs<'_>) {
    let (config, live) = (inputs.config, inputs.cluster.found());
    let name = config["name"].or(&config["name_prefix"]).text();
    let settings = inputs.change().clean_config();

    let mut new_pools = session.ledger.add_pool(&inputs.cluster_id, name, settings);
    new_pools.retain(|name, _| live.is_none_or(|cluster| cluster.pool(name).is_none()));

    let is_in_state = |name: &String| {
        let id = live.map(|cluster| inputs.backend.pool_id(&cluster.id, name));
        id.is_some_and(|id| session.ledger.in_state(&id).is_some())
    };
    let relatives = inputs.relatives().map(|pool| pool.name.clone());
    inputs.relatives_in_state = relatives.filter(is_in_state).collect();
    inputs.new_pools = new_pools;
}
