//! The look-ups behind the plan of a `kubepool_cluster`. A plan that changes nothing makes none.

use super::change::ClusterChange;
use super::inputs::ClusterInputs;
use super::plan::{self, ClusterAction};
use super::review;
use crate::backend::{self, Op, Result};
use crate::provider::lifecycle::PlanRequest;
use crate::provider::pool::validate::backend_of_block;
use crate::provider::session::{Connection, Session};
use crate::provider::timeouts::Phase;

/// `None` for a new cluster whose back end is not known yet.
pub async fn gather<'a>(
    session: &'a Session,
    request: PlanRequest<'a>,
) -> Result<Option<ClusterInputs<'a>>> {
    let PlanRequest { prior, config } = request;
    let former = backend::parse_id(prior.state["id"].text()).ok();
    let Some(backend) = backend_of_block(config).or(former.as_ref().map(|it| it.backend)) else {
        return Ok(None);
    };

    let mut inputs = ClusterInputs::new(ClusterChange {
        backend,
        tags: &session.tags,
        prior,
        config,
    });
    inputs.live = former
        .as_ref()
        .and_then(|it| session.cluster_if_read(&it.cluster));
    let Some(connection) = session.try_connect(backend)? else {
        return Ok(Some(inputs));
    };
    if plan::plan(&inputs).is_idle() {
        return Ok(Some(inputs));
    }

    let op = session.op(config, Phase::Read);
    if let Some(former) = former.filter(|it| it.backend.name() == backend.name()) {
        inputs.live = connection.cluster(&op, &former.cluster).await?;
    }

    let plan = plan::plan(&inputs);
    if plan.action != ClusterAction::Update {
        gather_for_creation(&connection, &op, &mut inputs).await?;
    } else if let Some(live) = inputs.live.clone()
        && review::needs_catalogue(&plan)
    {
        let (settings, _) = review::edited_settings(&plan, &live);
        inputs.catalogue = connection
            .service
            .catalogue(&op, &settings, Some(&live))
            .await?;
    }
    Ok(Some(inputs))
}

async fn gather_for_creation(
    connection: &Connection<'_>,
    op: &Op,
    inputs: &mut ClusterInputs<'_>,
) -> Result<()> {
    let config = inputs.change.clean_config();
    let Some(id) = connection.service.cluster_id(op, &config).await? else {
        return Ok(());
    };

    inputs.occupant = connection.cluster(op, &id).await?;
    inputs.catalogue = connection.service.catalogue(op, &config, None).await?;
    inputs.occupant_in_state = connection.session.ledger.in_state(id.as_str());
    inputs.new_id = Some(id);
    Ok(())
}
