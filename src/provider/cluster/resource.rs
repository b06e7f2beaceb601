//! The lifecycle of `kubepool_cluster`.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::apply::ClusterApplier;
use super::inputs::ClusterInputs;
use super::plan::{self, ClusterAction, ClusterPlan};
use super::review::{self, ClusterOutlook, is_protected, refuse_deletion};
use super::{gather, schema, state};
use crate::backend::{self, Address, Backend, Error, Migration, Result};
use crate::model::arguments::DEFAULT_POOL;
use crate::model::field::{self, Adopted, Field};
use crate::model::{Findings, Tree};
use crate::provider::apply::{self, Job};
use crate::provider::ledger::ClusterEntry;
use crate::provider::lifecycle::{ApplyRequest, Lifecycle, PlanReply, PlanRequest};
use crate::provider::memory::{Intent, Stored};
use crate::provider::pool::validate::backend_of_block;
use crate::provider::session::{Connection, Session};
use crate::provider::timeouts::Phase;
use crate::tree;

pub struct ClusterResource;

fn address(cluster: &Tree) -> Result<Address> {
    backend::parse_id(cluster["id"].text()).map_err(Error::Blocked)
}

/// Has the service judge the cluster and its default pool.
async fn consult(
    connection: &Connection<'_>,
    config: &Tree,
    outlook: &ClusterOutlook<'_>,
    findings: &mut Findings,
) -> Result<()> {
    let (service, op) = (
        &connection.service,
        connection.session.op(config, Phase::Read),
    );
    if let Some(pool) = &outlook.default_pool {
        let mut inner = pool.findings.clone();
        if let Some(outlook) = &pool.outlook {
            service
                .review_pool(&op, &outlook.as_review(), &mut inner)
                .await?;
        }
        findings.nest(DEFAULT_POOL, inner);
    }
    service
        .review_cluster(&op, &outlook.as_review(), findings)
        .await
}

/// Tells the cluster's pools, which are planned next, what happens to it.
fn record(
    session: &Session,
    inputs: &ClusterInputs<'_>,
    plan: &ClusterPlan<'_>,
    outlook: Option<&ClusterOutlook<'_>>,
) {
    let is_new = plan.action != ClusterAction::Update;
    let settings = match outlook {
        Some(outlook) => outlook
            .settings
            .clone()
            .with(DEFAULT_POOL, plan.change.default_pool().clean_config()),
        None => plan.change.clean_config(),
    };
    let entry = ClusterEntry {
        version: plan.control_plane.version.clone(),
        resolved: outlook.and_then(|it| it.hops.last().cloned()),
        moves: plan.control_plane.moves,
        is_yet_to_be_created: is_new,
        replaces: inputs.occupant_in_state.is_some(),
        settings,
    };

    if is_new {
        let aliases = inputs.occupant.iter().flat_map(|it| it.ids());
        session.ledger.record(aliases.chain(&inputs.new_id), entry);
    } else {
        let aliases = plan
            .change
            .prior
            .memory
            .cluster_ids
            .iter()
            .filter_map(|text| backend::parse_id(text).ok());
        let ids: Vec<_> = aliases
            .chain(inputs.former.clone())
            .map(|it| it.cluster)
            .collect();
        session.ledger.record(&ids, entry);
    }
}

#[async_trait]
impl Lifecycle for ClusterResource {
    const NOUN: &str = "cluster";
    const DOC: &str =
        "A Kubernetes cluster on AKS, on ROSA with hosted control planes, or under Cluster API.";

    fn fields(&self) -> &'static [Field] {
        &schema::FIELDS
    }

    fn explain(&self, path: &str) -> Option<String> {
        schema::explain(path)
    }

    fn validate(&self, config: &Tree, findings: &mut Findings) {
        schema::validate(config, findings);
    }

    fn stub(&self, migration: &Migration) -> Result<Tree, String> {
        let Address { cluster, pool, .. } = backend::parse_id(&migration.id)?;
        if pool.is_some() {
            return Err(format!("This is a pool's id. Its cluster's is {cluster}."));
        }
        let default_pool = migration
            .default_pool
            .as_deref()
            .map(|name| tree! { "name" => name });
        Ok(
            tree! { "id" => cluster.as_str(), "name" => cluster.name(), DEFAULT_POOL => default_pool },
        )
    }

    fn migrate(&self, backend: &dyn Backend, source_type: &str, state: &Json) -> Option<Migration> {
        backend.migrate_cluster(source_type, state)
    }

    fn note_stored(&self, session: &Session, state: &Tree) {
        if state["deletion_protection"].is_true() {
            session.ledger.note_in_state(state["id"].text(), true);
        }
    }

    async fn read(
        &self,
        session: &Session,
        stored: Stored,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = address(&stored.state)?;
        let Some(connection) = session.try_connect(address.backend)? else {
            return Ok(stored);
        };
        let op = session.op(&stored.state, Phase::Read);
        let Some(live) = connection.cluster(&op, &address.cluster).await? else {
            return Ok(Stored::default());
        };
        session.ledger.note_in_state(
            live.id.as_str(),
            stored.state["deletion_protection"].is_true(),
        );
        state::refresh(&connection, &op, stored, &live, findings).await
    }

    async fn plan(
        &self,
        session: &Session,
        request: PlanRequest<'_>,
        findings: &mut Findings,
    ) -> Result<PlanReply> {
        let PlanRequest { prior, config } = request;
        if let Some(id) = prior.state["id"].str() {
            session.ledger.note_in_state(id, is_protected(&prior.state));
        }
        let Some(inputs) = gather::gather(session, request).await? else {
            let state = field::plan(&schema::FIELDS, &Tree::Null, config, &Adopted::new());
            return Ok(PlanReply {
                planned: Stored::new(state),
                replace: Vec::new(),
            });
        };

        let plan = plan::plan(&inputs);
        findings.nest("", plan.findings.clone());
        let outlook = review::review(&inputs, &plan, findings);
        if let Some(outlook) = &outlook
            && let Some(connection) = session.try_connect(plan.change.backend)?
        {
            consult(&connection, config, outlook, findings).await?;
        }
        record(session, &inputs, &plan, outlook.as_ref());

        let mut memory = plan.change.prior.memory.clone();
        if plan.action == ClusterAction::Update {
            memory.intent = Intent {
                upgrades_cluster: plan.control_plane.moves,
                upgrades_pool: plan
                    .default_pool
                    .as_ref()
                    .is_some_and(|pool| pool.course.may_move()),
                rotates_pool: plan.rotation.is_some() || config[DEFAULT_POOL].is_unknown(),
                ..Intent::default()
            };
        }
        Ok(PlanReply {
            replace: plan.replace(),
            planned: Stored {
                state: plan.state,
                memory,
            },
        })
    }

    async fn plan_destroy(&self, session: &Session, prior: &Stored, findings: &mut Findings) {
        if prior.state["deletion_protection"].is_true() {
            return refuse_deletion(&prior.state, "This plan would delete it.", findings);
        }
        let Ok(address) = address(&prior.state) else {
            return;
        };
        let Ok(Some(connection)) = session.try_connect(address.backend) else {
            return;
        };
        let live = connection
            .cluster(&session.op(&prior.state, Phase::Read), &address.cluster)
            .await
            .ok()
            .flatten();
        review::warn_of_deletion("deletes", &prior.state, live.as_deref(), "", findings);
    }

    async fn create(
        &self,
        session: &Session,
        request: ApplyRequest<'_>,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let unknown =
            || Error::Blocked("The cluster's back end and id are still unknown.".to_owned());
        let backend = backend_of_block(request.config).ok_or_else(unknown)?;
        let job = Job::new(session.connect(backend)?, request);
        let op = job.op(Phase::Create);

        let config = field::clean(backend.cluster_fields(), request.config);
        let id = job
            .connection
            .service
            .cluster_id(&op, &field::clean(&schema::OWN, &config))
            .await?;
        let id = id.ok_or_else(unknown)?;
        apply::create(&ClusterApplier::new(&job, &id), &op, findings).await
    }

    async fn update(
        &self,
        session: &Session,
        request: ApplyRequest<'_>,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = address(&request.prior.state)?;
        let job = Job::new(session.connect(address.backend)?, request);
        Ok(apply::update(&ClusterApplier::new(&job, &address.cluster), findings).await)
    }

    async fn destroy(
        &self,
        session: &Session,
        prior: &Stored,
        findings: &mut Findings,
    ) -> Result<()> {
        let prior = &prior.state;
        if prior["deletion_protection"].is_true() {
            refuse_deletion(prior, "This apply would delete it.", findings);
            return Ok(());
        }
        let address = address(prior)?;
        let connection = session.connect(address.backend)?;
        connection
            .delete_cluster(&session.op(prior, Phase::Delete), &address.cluster)
            .await
    }
}
