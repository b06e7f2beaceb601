//! The lifecycle of `kubepool_node_pool`.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::inputs::PoolInputs;
use super::plan::PoolAction;
use super::resource_apply::PoolResourceApplier;
use super::{gather, outlook, plan, review, schema, state, validate};
use crate::backend::{self, Address, Backend, Departure, Error, Migration, Result, Role};
use crate::model::arguments::DEFAULT_POOL;
use crate::model::field::Field;
use crate::model::{ClusterId, Findings, Health, Tree};
use crate::provider::apply::{self, Job};
use crate::provider::lifecycle::{ApplyRequest, Lifecycle, PlanReply, PlanRequest};
use crate::provider::memory::{Intent, Memory, Origin, Stored};
use crate::provider::session::Session;
use crate::provider::timeouts::Phase;
use crate::provider::wording;
use crate::tree;

pub struct PoolResource;

fn cluster_of(pool: &Tree) -> Result<Address> {
    backend::parse_id(pool["cluster_id"].text()).map_err(Error::Blocked)
}

/// Refuses a name or prefix that another resource of this plan has, and gives the claims made.
fn claim(
    session: &Session,
    inputs: &PoolInputs<'_>,
    arguments: &[&str],
    findings: &mut Findings,
) -> Vec<String> {
    let mut claims = Vec::new();
    for argument in arguments {
        let Some(value) = inputs.config[argument].str() else {
            continue;
        };
        let claim = format!("{} {argument} {value}", inputs.cluster_id.key());
        let is_default_pools = inputs
            .cluster_plan
            .as_ref()
            .is_some_and(|it| it.settings[DEFAULT_POOL][argument] == value);

        if is_default_pools || !session.ledger.claim(&claim) {
            let detail = format!(
                "Another pool of cluster {:?} in this plan has {argument} = {value:?}. Change one.",
                inputs.cluster_id.name()
            );
            findings.error(
                argument,
                format!("Two pools have the same {argument}"),
                detail,
            );
        }
        claims.push(claim);
    }
    claims
}

#[async_trait]
impl Lifecycle for PoolResource {
    const NOUN: &str = "pool";
    const DOC: &str = "A node pool of a cluster on AKS, ROSA or Cluster API. Something else may manage the cluster.";

    fn fields(&self) -> &'static [Field] {
        &schema::RESOURCE
    }

    fn explain(&self, path: &str) -> Option<String> {
        schema::explain(path, "replaces the pool")
    }

    fn validate(&self, config: &Tree, findings: &mut Findings) {
        let address = config["cluster_id"].str().map(backend::parse_id);
        match &address {
            Some(Err(problem)) => findings.error("cluster_id", "Invalid cluster_id", problem),
            Some(Ok(Address {
                cluster,
                pool: Some(_),
                ..
            })) => {
                findings.error(
                    "cluster_id",
                    "Invalid cluster_id",
                    format!("This is a pool's id. Its cluster's is {cluster}."),
                );
            }
            _ => {}
        }
        validate::pool(
            address.and_then(Result::ok).map(|it| it.backend),
            Role::Additional,
            config,
            findings,
        );
    }

    fn stub(&self, migration: &Migration) -> Result<Tree, String> {
        let Address {
            backend,
            cluster,
            pool,
        } = backend::parse_id(&migration.id)?;
        let name = pool.ok_or_else(|| {
            format!(
                "This is a cluster's id. A pool's is {}.",
                backend.pool_id(&cluster, "POOL")
            )
        })?;
        Ok(
            tree! { "id" => backend.pool_id(&cluster, &name), "cluster_id" => cluster.as_str(), "name" => name },
        )
    }

    fn migrate(&self, backend: &dyn Backend, source_type: &str, state: &Json) -> Option<Migration> {
        backend.migrate_pool(source_type, state)
    }

    async fn read(
        &self,
        session: &Session,
        mut stored: Stored,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = cluster_of(&stored.state)?;
        let Some(connection) = session.try_connect(address.backend)? else {
            return Ok(stored);
        };
        let op = session.op(&stored.state, Phase::Read);
        let Some(cluster) = connection.cluster(&op, &address.cluster).await? else {
            return Ok(Stored::default());
        };
        let Some(pool) = connection
            .pool(&op, &cluster, stored.state["name"].text())
            .await?
        else {
            return Ok(Stored::default());
        };

        stored.memory.remember_host(&cluster);
        if stored.memory.origin == Origin::Stub {
            let (state, adopted) =
                state::adopt(&connection, &pool, cluster.observed.version.as_ref());
            stored.state = state.with("cluster_id", cluster.id.as_str());
            (stored.memory.adopted, stored.memory.origin) = (adopted, Origin::Imported);
        }

        if !cluster.observed.version_is_settled {
            let detail = format!(
                "Cluster {:?} is not at rest, and until it is the service may report a version \
                 that is not running yet. Its pools are judged against {}.",
                cluster.id.name(),
                stored
                    .memory
                    .control_plane
                    .as_deref()
                    .unwrap_or("no version")
            );
            findings.warning("", "Version skew is unverified", detail);
        }

        let stored = state::refresh_resource(&connection, stored, &cluster.id, &pool, findings);
        session
            .ledger
            .note_in_state(stored.state["id"].text(), false);
        Ok(stored)
    }

    async fn plan(
        &self,
        session: &Session,
        request: PlanRequest<'_>,
        findings: &mut Findings,
    ) -> Result<PlanReply> {
        let PlanRequest { prior, config } = request;
        if let Some(id) = prior.state["id"].str() {
            session.ledger.note_in_state(id, false);
        }
        let Some(inputs) = gather::gather(session, request).await? else {
            let planned = Stored::new(plan::without_cluster(config));
            return Ok(PlanReply {
                planned,
                replace: Vec::new(),
            });
        };

        let plan = plan::plan(&inputs);
        findings.nest("", plan.findings.clone());
        if let Some(outlook) = review::review(&inputs, &plan, findings)
            && let Some(connection) = session.try_connect(inputs.backend)?
        {
            let op = session.op(config, Phase::Read);
            connection
                .service
                .review_pool(&op, &outlook.as_review(), findings)
                .await?;
        }

        let memory = if plan.action == PoolAction::Update {
            prior.memory.clone().intending(Intent {
                upgrades_pool: plan.planned.course.may_move(),
                claims: claim(session, &inputs, &["name_prefix"], findings),
                ..Intent::default()
            })
        } else {
            if plan.action == PoolAction::Create {
                claim(session, &inputs, &["name", "name_prefix"], findings);
            }
            let ids = inputs.cluster.found().into_iter().flat_map(|it| it.ids());
            Memory::default().intending(Intent {
                joins: ids.map(ClusterId::key).collect(),
                ..Intent::default()
            })
        };
        Ok(PlanReply {
            replace: plan.replace(),
            planned: Stored {
                state: plan.planned.state,
                memory,
            },
        })
    }

    /// A look-up that fails here is no reason to block a destroy.
    async fn plan_destroy(&self, session: &Session, prior: &Stored, findings: &mut Findings) {
        let Ok(address) = cluster_of(&prior.state) else {
            return;
        };
        let Ok(Some(connection)) = session.try_connect(address.backend) else {
            return;
        };
        let Ok(Some(cluster)) = connection
            .cluster(&session.op(&prior.state, Phase::Read), &address.cluster)
            .await
        else {
            return;
        };
        let Some(pool) = cluster.pool(prior.state["name"].text()) else {
            return;
        };
        let how = match prior.state["ignore_disruption_budgets"].is_true() {
            _ if pool.node_count == Some(0) => "It is empty now.",
            true => "Pod disruption budgets are ignored.",
            false => "They are drained first, and pod disruption budgets are respected.",
        };
        findings.warning(
            "",
            format!(
                "This plan deletes pool {:?} and {}",
                pool.name,
                wording::nodes(pool)
            ),
            how,
        );
        if cluster.observed.health == Health::Stopped {
            outlook::check_running(&cluster, findings);
        }
        address
            .backend
            .check_removal(&cluster, pool, Departure::Destroyed, findings);
    }

    async fn create(
        &self,
        session: &Session,
        request: ApplyRequest<'_>,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = cluster_of(request.config)?;
        let job = Job::new(session.connect(address.backend)?, request);
        let op = job.op(Phase::Create);

        let cluster = job.connection.fresh_cluster(&op, &address.cluster).await?;
        let applier = PoolResourceApplier::for_creation(&job, cluster).await?;
        apply::create(&applier, &op, findings).await
    }

    async fn update(
        &self,
        session: &Session,
        request: ApplyRequest<'_>,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = cluster_of(&request.prior.state)?;
        let job = Job::new(session.connect(address.backend)?, request);

        let cluster = job
            .connection
            .cluster(&job.op(Phase::Read), &address.cluster)
            .await?;
        let cluster = cluster.ok_or_else(|| Error::Gone(wording::pool(&request.prior.state)))?;
        Ok(apply::update(&PoolResourceApplier::for_update(&job, &cluster), findings).await)
    }

    async fn destroy(
        &self,
        session: &Session,
        prior: &Stored,
        findings: &mut Findings,
    ) -> Result<()> {
        let Stored {
            state: prior,
            memory,
        } = prior;
        let address = cluster_of(prior)?;
        let (connection, op) = (
            session.connect(address.backend)?,
            session.op(prior, Phase::Delete),
        );
        let (name, ignore_budgets) = (
            prior["name"].text(),
            prior["ignore_disruption_budgets"].is_true(),
        );
        match connection
            .delete_pool(&op, &address.cluster, name, ignore_budgets)
            .await
        {
            Err(Error::PoolNeeded(refusal))
                if memory.intent.joins.contains(&address.cluster.key()) =>
            {
                Err(Error::Blocked(format!(
                    "{refusal}\n\nThe pool is kept. Replace it with name_prefix and create_before_destroy, or add \
                     another pool first."
                )))
            }
            // Otherwise a pool's delete cannot know that its cluster goes next, and a destroy has to succeed in one run.
            Err(Error::PoolNeeded(refusal)) => {
                let detail = format!(
                    "{refusal}\n\nIt is no longer in state, and keeps running until its cluster is deleted. If the \
                     cluster is to stay, import it again:\n\n{}",
                    wording::import_block("pool", prior["id"].text())
                );
                findings.warning(
                    "",
                    format!("Pool {name:?} stays until its cluster goes"),
                    detail,
                );
                Ok(())
            }
            Err(error @ (Error::Failed { .. } | Error::TimedOut { .. })) if !ignore_budgets => {
                Err(Error::Blocked(format!(
                    "{error}\n\nThe pool stays in state. If a pod disruption budget blocks the drain, relax it, or apply \
                 ignore_disruption_budgets = true and delete again."
                )))
            }
            outcome => outcome,
        }
    }
}
