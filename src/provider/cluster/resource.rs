//! The lifecycle of `kubepool_cluster`.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::apply::ClusterApplier;
use super::replacement::{self, is_protected};
use super::review::{self, ClusterOutlook};
use super::{gather, plan, preflight, record, schema, state};
use crate::backend::{self, Address, Backend, Error, Migration, Result};
use crate::gate::Title;
use crate::model::arguments::DEFAULT_POOL;
use crate::model::field::{self, Adopted, Field};
use crate::model::{ClusterId, Findings, Tree, Warning};
use crate::provider::apply::{self, Job};
use crate::provider::deletion::ClusterDeletion;
use crate::provider::intent::{Intent, NextCluster};
use crate::provider::ledger::{Call, Claim};
use crate::provider::lifecycle::{ApplyRequest, Lifecycle, PlanReply, PlanRequest};
use crate::provider::memory::Stored;
use crate::provider::pool::rollback;
use crate::provider::pool::validate::backend_of_block;
use crate::provider::session::{Connection, Session};
use crate::provider::timeouts::Phase;
use crate::provider::{identity, wording};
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
            rollback::review(connection, &op, outlook, &mut inner).await?;
        }
        findings.nest(DEFAULT_POOL, inner);
    }
    service
        .review_cluster(&op, &outlook.as_review(), findings)
        .await
}

/// Names the pools that were left to a cluster's delete which has not happened.
fn report_left_pools(session: &Session, cluster: &ClusterId, findings: &mut Findings) {
    let left = session.ledger.deeds.take_left(cluster);
    if left.is_empty() {
        return;
    }

    let imports: Vec<_> = left
        .iter()
        .map(|id| wording::import_block("pool", id))
        .collect();
    let detail = format!(
        "They were to go with {cluster}, which is still there. If it is to stay, import them \
         again:\n\n{}",
        imports.join("\n")
    );
    findings.warning("", Warning::PoolsNotInState, detail);
}

#[async_trait]
impl Lifecycle for ClusterResource {
    const NOUN: &str = "cluster";
    const DOC: &str = "A Kubernetes cluster on AKS, EKS, GKE or ROSA with hosted control planes, or under Cluster API.";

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
        let stub = migration.unreadable.clone();
        Ok(stub
            .with("id", cluster.as_str())
            .with("name", cluster.name())
            .with(DEFAULT_POOL, default_pool))
    }

    fn migrate(&self, backend: &dyn Backend, source_type: &str, state: &Json) -> Option<Migration> {
        backend.migrate_cluster(source_type, state)
    }

    async fn read(
        &self,
        session: &Session,
        mut stored: Stored,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = address(&stored.state)?;
        let Some(connection) = session.try_connect(address.backend)? else {
            return Ok(stored);
        };
        let (id, op) = (&address.cluster, session.op(&stored.state, Phase::Read));
        let Some(live) = connection.cluster(&op, id).await? else {
            identity::warn_of_missing_cluster(&connection, &op, id, &stored.state, findings)
                .await?;
            return Ok(Stored::default());
        };

        identity::reconcile(&connection, &mut stored, &live, None, findings)?;
        state::release_namesake(&connection, &mut stored, &live, findings);
        state::refresh(&connection, &op, stored, &live, findings).await
    }

    async fn plan(
        &self,
        session: &Session,
        request: PlanRequest<'_>,
        findings: &mut Findings,
    ) -> Result<PlanReply> {
        let _planning = session.ledger.census.begin(Call::ClusterPlan);
        let config = request.config;
        let Some(inputs) = gather::gather(session, request).await? else {
            let next = NextCluster {
                replaces: Vec::new(),
                request: Err("The plan does not know its back end.".to_owned()),
            };
            return Ok(PlanReply {
                state: field::plan(&schema::FIELDS, &Tree::Null, config, &Adopted::new()),
                intent: Intent {
                    next_clusters: vec![next],
                    ..Intent::default()
                },
                replace: Vec::new(),
            });
        };

        let plan = plan::plan(&inputs);
        findings.nest("", plan.findings.clone());
        record::claim(session, &inputs, &plan, findings);

        let outlook = review::review(&inputs, &plan, findings);
        if let Some(outlook) = &outlook
            && let Some(connection) = session.try_connect(plan.change.backend)?
        {
            consult(&connection, config, outlook, findings).await?;
            preflight::ask(&connection, &inputs, &plan, outlook, findings).await;
        }

        record::publish(session, &inputs, &plan, outlook.as_ref(), findings);
        Ok(PlanReply {
            intent: record::intent(session, &inputs, &plan, outlook.as_ref()),
            replace: plan.replace(),
            state: plan.state,
        })
    }

    async fn plan_destroy(
        &self,
        session: &Session,
        prior: &Stored,
        findings: &mut Findings,
    ) -> Intent {
        let name = prior.state["name"].text();
        if is_protected(&prior.state) {
            replacement::refuse_deletion(name, "This plan would delete it.", findings);
        } else if let Ok(address) = address(&prior.state)
            && let Ok(Some(connection)) = session.try_connect(address.backend)
        {
            let op = session.op(&prior.state, Phase::Read);
            let live = connection
                .cluster(&op, &address.cluster)
                .await
                .ok()
                .flatten();
            replacement::refuse_if_service_protects(live.as_deref(), findings);
            replacement::warn_of_deletion(
                Warning::DeletesCluster,
                name,
                live.as_deref(),
                "",
                findings,
            );
        }
        Intent::default()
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

        let outcome = apply::create(&ClusterApplier::new(&job, &id), &op, findings).await;
        session.ledger.claims.note_created(&Claim::id(id.as_str()));
        report_left_pools(session, &id, findings);
        outcome
    }

    async fn update(
        &self,
        session: &Session,
        request: ApplyRequest<'_>,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = address(&request.prior.state)?;
        let job = Job::new(session.connect(address.backend)?, request);

        let _turn = if job.planned.memory.intent.upgrades_cluster {
            let ids: Vec<_> = job
                .prior
                .memory
                .known_cluster_ids()
                .chain([address.cluster.clone()])
                .collect();
            session
                .unless_interrupted(session.ledger.turns.to_upgrade(&ids))
                .await
        } else {
            None
        };
        Ok(apply::update(&ClusterApplier::new(&job, &address.cluster), findings).await)
    }

    async fn destroy(
        &self,
        session: &Session,
        prior: &Stored,
        findings: &mut Findings,
    ) -> Result<()> {
        let (state, deeds) = (&prior.state, &session.ledger.deeds);
        let Address {
            backend,
            cluster: id,
            ..
        } = address(state)?;
        let op = session.op(state, Phase::Delete);
        let _turn = deeds.turn(&op, id.as_str()).await?;

        let deletion = ClusterDeletion {
            connection: &session.connect(backend)?,
            op,
            id: &id,
            title: if deeds.has_made(id.as_str()) {
                Title::Superseded
            } else {
                Title::Stored(state[identity::UID].str())
            },
            is_protected: is_protected(state),
        };

        // A tainted cluster's plan may not have been sure which one it replaces.
        let next = prior.memory.intent.next_clusters.first();
        let next = next.map(|next| NextCluster {
            replaces: vec![id.key()],
            ..next.clone()
        });

        let outcome = deletion.run(next.as_ref()).await;
        match outcome {
            Ok(()) => drop(deeds.take_left(&id)),
            Err(_) => report_left_pools(session, &id, findings),
        }
        outcome
    }
}
