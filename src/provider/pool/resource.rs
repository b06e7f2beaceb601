//! The lifecycle of `kubepool_node_pool`.

use async_trait::async_trait;
use serde_json::Value as Json;

use super::resource_apply::PoolResourceApplier;
use super::{
    destroy, gather, plan, postponed, record, review, rollback, schema, state, successor, validate,
};
use crate::backend::{self, Address, Backend, Departure, Error, Migration, Result, Role};
use crate::model::field::Field;
use crate::model::{Findings, LiveCluster, Tree, Warning, labels, uid};
use crate::provider::apply::{self, Job};
use crate::provider::intent::Intent;
use crate::provider::ledger::{Fate, Stake};
use crate::provider::lifecycle::{ApplyRequest, Lifecycle, PlanReply, PlanRequest};
use crate::provider::memory::{Foreseen, Origin, Stored};
use crate::provider::session::{Connection, Session};
use crate::provider::status::Status;
use crate::provider::timeouts::Phase;
use crate::provider::{conflicts, identity, power, wording};
use crate::tree;

pub struct PoolResource;

fn cluster_of(pool: &Tree) -> Result<Address> {
    backend::parse_id(pool["cluster_id"].text()).map_err(Error::Blocked)
}

/// What this run plans for the cluster goes into the prior state, which alone reaches the apply's
/// repetition of the plan, and the delete of a deposed pool.
fn foresee(session: &Session, cluster: &LiveCluster, stored: &mut Stored) {
    let entry = session.ledger.clusters.get(&cluster.id);
    let upgrades_itself =
        backend::parse_id(cluster.id.as_str()).is_ok_and(|it| it.backend.upgrades_itself());
    if let Some(entry) = entry.as_ref().filter(|_| upgrades_itself) {
        stored.memory.cluster_pin.clone_from(&entry.pin);
    }
    let moving = entry.filter(|entry| entry.moves);
    stored.memory.foreseen = moving.map(|entry| Foreseen {
        control_plane: entry.version.clone(),
    });
    stored.memory.cluster_goes = session.ledger.census.fate(cluster.id.as_str()) == Fate::Goes;
}

/// For a new pool whose turn has come before its cluster's upgrade.
fn warn_if_early(session: &Session, cluster: &LiveCluster, config: &Tree, findings: &mut Findings) {
    let entry = session.ledger.clusters.get(&cluster.id);
    let target = entry
        .filter(|it| it.moves && !it.is_new)
        .and_then(|it| it.version.clone());
    let versions = target.zip(cluster.observed.version.as_ref());
    if versions.is_some_and(|(target, running)| target.is_newer_than(running)) {
        let detail = format!(
            "{} comes before its cluster's upgrade, and so is left behind until the next apply. {}",
            wording::pool(config),
            conflicts::HOW_TO_ORDER
        );
        findings.warning("", Warning::Unordered, detail);
    }
}

/// A read may not write, so it has the next apply remove what a crash left.
fn note_trials(cluster: &LiveCluster, state: &mut Tree, findings: &mut Findings) {
    let mark = labels::value_for(state["name"].text());
    let Some(trial) = cluster.pools_labelled(labels::TRIAL, &mark).next() else {
        return;
    };
    let detail = format!(
        "Trial pool {:?} is still there. It has no nodes, and was made to prove a replacement \
         that did not finish. The next apply removes it.",
        trial.name
    );
    findings.warning("", Warning::TrialRemains, detail);

    if !Status::is_unfinished(state) {
        state.set("status", Status::Proving);
    }
}

/// A look-up that fails here is no reason to block a destroy.
async fn review_removal(
    connection: &Connection<'_>,
    address: &Address,
    state: &Tree,
    findings: &mut Findings,
) {
    let op = connection.session.op(state, Phase::Read);
    let Ok(Some(cluster)) = connection.cluster(&op, &address.cluster).await else {
        return;
    };
    let Some(pool) = cluster.pool(state["name"].text()) else {
        return;
    };
    if let Err(error) = identity::check(state, &cluster, Some(pool)) {
        return wording::failure("plan the pool's delete", &error, findings);
    }

    let how = if pool.is_empty() {
        ""
    } else if !address.backend.heeds_budgets() {
        wording::BUDGETS_UNHEEDED
    } else if state["ignore_disruption_budgets"].is_true() {
        " Pod disruption budgets are ignored."
    } else {
        " The nodes are drained first, and pod disruption budgets are respected."
    };
    let detail = format!(
        "{}{how} If only its resource's address has changed, a `moved` block keeps it.",
        wording::loss(&pool.name, Some(pool))
    );
    findings.warning("", Warning::DeletesPool, detail);

    power::check_pool_can_go(&cluster, findings);
    power::check_late_delete(connection, &cluster, state, findings).await;
    address
        .backend
        .check_removal(&cluster, pool, Departure::Destroyed, findings);
}

/// Whether the cluster is deleted in this run too. `destroy` reads nothing in the run that plans
/// it, and plans the pools strictly first, so there it has to be assumed.
async fn goes_with_cluster(session: &Session, state: &Tree) -> bool {
    let (census, Ok(Address { cluster, .. })) = (
        &session.ledger.census,
        backend::parse_id(state["id"].text()),
    ) else {
        return false;
    };

    match census.eventual_fate(cluster.as_str()).await {
        Fate::Goes => true,
        Fate::Stays => false,
        Fate::Unplanned => !census.has_read(),
    }
}

#[async_trait]
impl Lifecycle for PoolResource {
    const NOUN: &str = "pool";
    const DOC: &str = "A node pool of a cluster on any of the back ends. Something else may \
                       manage the cluster.";

    fn fields(&self) -> &'static [Field] {
        &schema::RESOURCE
    }

    fn explain(&self, path: &str) -> Option<String> {
        schema::explain(path, "replace")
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

    fn note_stored(&self, session: &Session, state: &Tree) {
        if let Some(prefix) = record::stored_prefix(state) {
            session
                .ledger
                .claims
                .note_stored(prefix, state["id"].text());
        }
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
            identity::warn_of_missing_cluster(
                &connection,
                &op,
                &address.cluster,
                &stored.state,
                findings,
            )
            .await?;
            return Ok(Stored::default());
        };
        let Some(pool) = connection
            .pool(&op, &cluster, stored.state["name"].text())
            .await?
        else {
            return Ok(Stored::default());
        };

        identity::reconcile(&connection, &mut stored, &cluster, Some(&pool), findings)?;
        stored.memory.remember_host(&cluster);
        foresee(session, &cluster, &mut stored);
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
            findings.warning("", Warning::SkewUnverified, detail);
        }

        let mut stored = state::refresh_resource(&connection, stored, &cluster.id, &pool, findings);
        identity::learn(
            &mut stored.state,
            uid::of_pools(cluster.observed.uid.as_deref(), [&pool]),
        );
        note_trials(&cluster, &mut stored.state, findings);

        let cluster_plan = session.ledger.clusters.get(&cluster.id);
        power::foresee_start(&cluster, cluster_plan.as_deref(), &mut stored.state);
        Ok(stored)
    }

    async fn plan(
        &self,
        session: &Session,
        request: PlanRequest<'_>,
        findings: &mut Findings,
    ) -> Result<PlanReply> {
        let config = request.config;
        let Some(inputs) = gather::gather(session, request).await? else {
            let predecessor = &request.predecessor.unwrap_or(request.prior).state;
            return Ok(PlanReply {
                state: plan::without_cluster(config, predecessor, &session.tags),
                intent: record::intent_without_cluster(session, config),
                replace: Vec::new(),
            });
        };

        let plan = plan::plan(&inputs);
        findings.nest("", plan.findings.clone());
        record::claim(session, &inputs, &plan, findings);
        record::check_order(session, &inputs, &plan, findings);
        postponed::check(session, &inputs.cluster_id, config, findings);

        if let Some(mut outlook) = review::review(&inputs, &plan, findings)
            && let Some(connection) = session.try_connect(inputs.backend)?
        {
            if plan.action == plan::PoolAction::Create {
                outlook.succeed(&session.ledger.deeds, plan.change);
            }

            let op = session.op(config, Phase::Read);
            connection
                .service
                .review_pool(&op, &outlook.as_review(), findings)
                .await?;
            rollback::review(&connection, &op, &outlook, findings).await?;
        }

        // The service would only repeat in its own words what we have refused already.
        if !findings.has_errors() {
            findings.nest("", inputs.preflight.findings.clone());
        }

        Ok(PlanReply {
            intent: record::intent(session, &inputs, &plan),
            replace: plan.replace(),
            state: plan.planned.state,
        })
    }

    async fn plan_destroy(
        &self,
        session: &Session,
        prior: &Stored,
        findings: &mut Findings,
    ) -> Intent {
        let state = &prior.state;
        if let Some(prefix) = record::stored_prefix(state) {
            conflicts::claim(session, Self::NOUN, &prefix, Stake::Destroys, findings);
        }
        let Ok(address) = cluster_of(state) else {
            return Intent::default();
        };
        if let Ok(Some(connection)) = session.try_connect(address.backend) {
            review_removal(&connection, &address, state, findings).await;
        }

        let may_be_left =
            address.backend.keeps_last_pools() && goes_with_cluster(session, state).await;
        Intent {
            may_be_left,
            ..Intent::default()
        }
    }

    async fn create(
        &self,
        session: &Session,
        request: ApplyRequest<'_>,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = cluster_of(request.config)?;
        let turn = session.ledger.turns.to_create_pool(&address.cluster);
        let _turn = session.unless_interrupted(turn).await;

        let job = Job::new(session.connect(address.backend)?, request);

        // The proof took the cluster's upgrade for granted, and it may not have come.
        let check_version = successor::check_control_plane(&job, &address.cluster);
        if let Some(old) = postponed::finish(
            session,
            &address.cluster,
            request.config,
            check_version,
            findings,
        )
        .await
        {
            return Ok(old);
        }

        // The delete may have taken long, so the cluster is read again.
        let op = job.op(Phase::Create);
        let cluster = job.connection.fresh_cluster(&op, &address.cluster).await?;
        warn_if_early(session, &cluster, request.config, findings);
        let applier = PoolResourceApplier::for_creation(&job, cluster).await?;

        // The wait for the version does not count against the create.
        apply::create(&applier, &job.op(Phase::Create), findings).await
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
        // Unlike cluster_id, the pool's own id has the cluster's usual spelling.
        let address = backend::parse_id(prior.state["id"].text()).map_err(Error::Blocked)?;
        destroy::destroy(
            &session.connect(address.backend)?,
            prior,
            &address.cluster,
            findings,
        )
        .await
    }
}
