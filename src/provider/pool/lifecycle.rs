use async_trait::async_trait;
use serde_json::Value as Json;

use super::apply::Worker;
use super::plan::Pool;
use super::{resource_plan, review, schema, state, validate};
use crate::backend::{self, Address, Backend, Departure, Error, Migration, Result, Role};
use crate::model::field::Field;
use crate::model::{ClusterId, Findings, Health, LiveCluster, LivePool, Tree};
use crate::provider::managed::{Lifecycle, Plan, Stored};
use crate::provider::memory::{Memory, Origin};
use crate::provider::session::{Connection, Session};
use crate::provider::status::{self, VERSION};
use crate::provider::timeouts::Phase;
use crate::provider::wording;
use crate::tree;

pub struct NodePool;

fn cluster_of(pool: &Tree) -> Result<Address> {
    backend::parse_id(pool["cluster_id"].text()).map_err(Error::Blocked)
}

/// Records what a read or an apply has seen of the cluster.
fn remember(memory: &mut Memory, cluster: &LiveCluster) {
    let stored = memory
        .control_plane
        .as_ref()
        .and_then(|text| text.parse().ok());
    memory.control_plane =
        status::running(&cluster.observed, stored).map(|version| version.to_string());
    memory.cluster_ids = cluster
        .ids()
        .filter(|_| !cluster.aliases.is_empty())
        .map(ToString::to_string)
        .collect();
}

fn observe(
    link: &Connection<'_>,
    stored: &Stored,
    cluster: &ClusterId,
    pool: &LivePool,
    findings: &mut Findings,
) -> Tree {
    let control_plane = stored
        .memory
        .control_plane
        .as_ref()
        .and_then(|text| text.parse().ok());
    let state = state::refresh(link, &stored.state, pool, control_plane.as_ref(), findings);
    let id = link.backend.pool_id(cluster, &pool.name);
    if state["id"].text().eq_ignore_ascii_case(&id) {
        state
    } else {
        state.with("id", id)
    }
}

/// The state after an apply that succeeded: what the plan promised, and the rest from the service.
async fn conclude(
    link: &Connection<'_>,
    planned: &Stored,
    cluster: &ClusterId,
    name: &str,
) -> Result<Tree> {
    let op = link.session.op(&planned.state, Phase::Read);
    let mut pool = link
        .service
        .read_pool(&op, cluster, name)
        .await?
        .ok_or_else(|| Error::Gone(format!("Pool {name:?}")))?;
    // Our own operation has ended. Anything that is running now is the service's, and began from that version.
    pool.observed.version_is_settled = true;
    let known = Stored {
        state: planned.state.resolved_from(&Tree::Null),
        memory: planned.memory.clone(),
    };
    Ok(planned.state.resolved_from(&observe(
        link,
        &known,
        cluster,
        &pool,
        &mut Findings::default(),
    )))
}

/// The state after an apply that failed: `stored`, corrected by whatever the service still tells us.
async fn salvage(link: &Connection<'_>, stored: &Stored, cluster: &ClusterId) -> Tree {
    match link
        .service
        .read_pool(
            &link.session.last_look(),
            cluster,
            stored.state["name"].text(),
        )
        .await
    {
        Ok(Some(pool)) => observe(link, stored, cluster, &pool, &mut Findings::default()),
        _ => stored.state.clone(),
    }
}

#[async_trait]
impl Lifecycle for NodePool {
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
        let Some(link) = session.try_connect(address.backend)? else {
            return Ok(stored);
        };
        let op = session.op(&stored.state, Phase::Read);
        let Some(cluster) = link.cluster(&op, &address.cluster).await? else {
            return Ok(Stored::default());
        };
        let Some(pool) = link
            .pool(&op, &cluster, stored.state["name"].text())
            .await?
        else {
            return Ok(Stored::default());
        };
        remember(&mut stored.memory, &cluster);
        if stored.memory.origin == Origin::Stub {
            let (state, adopted) = state::adopt(&link, &pool, cluster.observed.version.as_ref());
            stored.state = state.with("cluster_id", cluster.id.as_str());
            (stored.memory.adopted, stored.memory.origin) = (adopted, Origin::Imported);
        }
        if !cluster.observed.version_is_settled {
            let detail = format!(
                "Cluster {:?} is not at rest, and until it is the service may report a version that is not running \
                 yet. Its pools are judged against {}.",
                cluster.id.name(),
                stored
                    .memory
                    .control_plane
                    .as_deref()
                    .unwrap_or("no version")
            );
            findings.warning("", "Version skew is unverified", detail);
        }
        stored.state = observe(&link, &stored, &cluster.id, &pool, findings);
        session
            .ledger
            .note_in_state(stored.state["id"].text(), false);
        Ok(stored)
    }

    async fn plan(
        &self,
        session: &Session,
        prior: &Stored,
        config: &Tree,
        findings: &mut Findings,
    ) -> Result<Plan> {
        resource_plan::plan(session, prior, config, findings).await
    }

    /// A look-up that fails here is no reason to block a destroy.
    async fn plan_destroy(&self, session: &Session, prior: &Stored, findings: &mut Findings) {
        let Ok(address) = cluster_of(&prior.state) else {
            return;
        };
        let Ok(Some(link)) = session.try_connect(address.backend) else {
            return;
        };
        let Ok(Some(cluster)) = link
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
                review::nodes(pool)
            ),
            how,
        );
        if cluster.observed.health == Health::Stopped {
            review::check_running(&cluster, findings);
        }
        address
            .backend
            .check_removal(&cluster, pool, Departure::Destroyed, findings);
    }

    async fn create(
        &self,
        session: &Session,
        mut planned: Stored,
        config: &Tree,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = cluster_of(config)?;
        let link = session.connect(address.backend)?;
        let op = session.op(config, Phase::Create);
        let cluster = link.fresh_cluster(&op, &address.cluster).await?;
        remember(&mut planned.memory, &cluster);
        let pool = Pool {
            session,
            backend: link.backend,
            prior: &Tree::Null,
            config,
            adopted: &planned.memory.adopted,
        };
        let worker = Worker {
            link: &link,
            resource: config,
            pool,
            planned: &planned.state,
        };
        let new = worker.additional_pool(&cluster).await?;
        // The wait is long, and each of many pools would hold a copy of all the others through it.
        let LiveCluster {
            id: cluster, pools, ..
        } = cluster;
        drop(pools);
        let (name, id) = (new.name.as_str(), link.backend.pool_id(&cluster, &new.name));
        let outcome = match link
            .write(link.service.create_pool(&op, &cluster, &new))
            .await
        {
            Ok(()) => conclude(&link, &planned, &cluster, name).await,
            Err(Error::Taken) => {
                let detail = format!(
                    "It was left as it is. If it is this resource's old pool, then create_before_destroy cannot work \
                     with a fixed name: use name_prefix. Otherwise choose another name, or import it:\n\n{}",
                    wording::import_block("kubepool_node_pool", &id)
                );
                findings.error("name", format!("Pool {name:?} already exists"), detail);
                return Ok(Stored::default());
            }
            Err(error) if !op.has_written() => return Err(error),
            Err(error) => Err(error),
        };
        let state = match outcome {
            Ok(state) => state,
            Err(error) => {
                wording::unfinished_create(Self::NOUN, &id, &error, findings);
                let known = tree! { "id" => id, "name" => name, "status" => status::CREATING, VERSION => new.version.as_ref() };
                let stub = Stored {
                    state: planned.state.resolved_from(&known),
                    memory: planned.memory.clone(),
                };
                if findings.has_errors() {
                    salvage(&link, &stub, &cluster).await
                } else {
                    stub.state
                }
            }
        };
        Ok(Stored {
            state,
            memory: planned.memory.unapplied(),
        })
    }

    async fn update(
        &self,
        session: &Session,
        prior: &Tree,
        mut planned: Stored,
        config: &Tree,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = cluster_of(prior)?;
        let link = session.connect(address.backend)?;
        let (name, read_op) = (prior["name"].text(), || session.op(config, Phase::Read));
        let gone = || Error::Gone(format!("Pool {name:?}"));
        let cluster = link
            .cluster(&read_op(), &address.cluster)
            .await?
            .ok_or_else(gone)?;
        remember(&mut planned.memory, &cluster);
        let live = link
            .pool(&read_op(), &cluster, name)
            .await?
            .ok_or_else(gone)?;
        let pool = Pool {
            session,
            backend: link.backend,
            prior,
            config,
            adopted: &planned.memory.adopted,
        };
        let worker = Worker {
            link: &link,
            resource: config,
            pool,
            planned: &planned.state,
        };
        let (edit, has_writes) = pool.edit(&planned.state, &live.observed.settings);
        let outcome = if planned.memory.intent.upgrades_pool {
            let upgrade = async {
                let cluster = link.fresh_cluster(&read_op(), &cluster.id).await?;
                let live = link
                    .pool(&read_op(), &cluster, name)
                    .await?
                    .ok_or_else(gone)?;
                worker
                    .upgrade(&cluster, &live, worker.wanted(&cluster), edit)
                    .await
            };
            session.in_upgrade_queue(&cluster.id, upgrade).await
        } else if has_writes || status::needs_repair(prior) {
            worker.edit(&cluster.id, name, &edit).await
        } else {
            Ok(())
        };
        let outcome = match outcome {
            Ok(()) if planned.state.is_wholly_known() => Ok(planned.state.clone()),
            Ok(()) => conclude(&link, &planned, &cluster.id, name).await,
            Err(error) => Err(error),
        };
        Ok(match outcome {
            Ok(state) => Stored {
                memory: planned.memory.applied(config, &state),
                state,
            },
            Err(error) => {
                wording::unfinished_update(&format!("pool {name:?}"), &error, findings);
                let state = status::after_failure(prior, planned.memory.intent.upgrades_pool);
                let before = Stored {
                    state,
                    memory: planned.memory.unapplied(),
                };
                Stored {
                    state: salvage(&link, &before, &cluster.id).await,
                    ..before
                }
            }
        })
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
        let (link, op) = (
            session.connect(address.backend)?,
            session.op(prior, Phase::Delete),
        );
        let (name, ignore_budgets) = (
            prior["name"].text(),
            prior["ignore_disruption_budgets"].is_true(),
        );
        match link
            .write(
                link.service
                    .delete_pool(&op, &address.cluster, name, ignore_budgets),
            )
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
                    wording::import_block("kubepool_node_pool", prior["id"].text())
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
