//! Planning a `kubepool_node_pool`: finding its cluster and control plane, and deciding on replacement.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::plan::{ControlPlane, Planned, Pool};
use super::review::{self, Surroundings};
use super::{schema, validate};
use crate::backend::{self, Address, Departure, Result, Role};
use crate::model::field::{self, Adopted, Change};
use crate::model::{ClusterId, Findings, LiveCluster, LivePool, Tree, Version, labels, listed};
use crate::provider::ledger::ClusterPlan;
use crate::provider::managed::{Plan, Stored};
use crate::provider::memory::{Intent, Memory};
use crate::provider::session::{Connection, Session};
use crate::provider::timeouts::Phase;
use crate::provider::{status, wording};

pub async fn plan(
    session: &Session,
    prior: &Stored,
    config: &Tree,
    findings: &mut Findings,
) -> Result<Plan> {
    let address_in = |pool: &Tree| backend::parse_id(pool["cluster_id"].text()).ok();
    // While its cluster is being replaced the id is unknown, but the old one still finds the new cluster's plan.
    let Some(Address {
        backend,
        cluster: id,
        ..
    }) = address_in(config).or_else(|| address_in(&prior.state))
    else {
        return Ok(Plan {
            planned: Stored {
                state: without_cluster(config),
                ..Stored::default()
            },
            replace: Vec::new(),
        });
    };
    let is_same_cluster = |text: &String| text.eq_ignore_ascii_case(id.as_str());
    let stays = config["cluster_id"].is_set()
        && (address_in(&prior.state).is_some_and(|it| it.cluster == id)
            || prior.memory.cluster_ids.iter().any(is_same_cluster));
    let planner = Planner {
        pool: Pool {
            session,
            backend,
            prior: &prior.state,
            config,
            adopted: &prior.memory.adopted,
        },
        cluster_plan: session.ledger.cluster(&id),
        link: session.try_connect(backend)?,
        id,
    };
    if prior.state.is_null() {
        return Ok(Plan {
            planned: planner.creation(None, findings).await?,
            replace: Vec::new(),
        });
    }
    session
        .ledger
        .note_in_state(prior.state["id"].text(), false);
    let replace = match &planner.cluster_plan {
        _ if !stays => vec!["cluster_id".to_owned()],
        Some(cluster) if cluster.replaces => vec!["id".to_owned()],
        _ => planner.fixed_changes().await?,
    };
    if replace.is_empty() {
        return Ok(Plan {
            planned: planner.update(prior, findings).await?,
            replace,
        });
    }
    // The CLIs plan the new pool next, but drop that plan's warnings and may no longer know the cluster's id.
    let planner = Planner {
        pool: planner.pool.as_new(),
        ..planner
    };
    if config["cluster_id"].is_unknown() {
        validate::pool(Some(backend), Role::Additional, config, findings);
    }
    let mut planned = planner.creation(Some(&prior.state), findings).await?;
    planner.explain_replacement(&prior.state, &replace, findings);
    planned.state = planned.state.with("cluster_id", &config["cluster_id"]);
    Ok(Plan { planned, replace })
}

/// The plan of a new pool whose back end is not known yet: whatever that would decide is unknown.
fn without_cluster(config: &Tree) -> Tree {
    let mut state = field::plan(&schema::RESOURCE, &Tree::Null, config, &Adopted::new());
    for (name, _) in config["spot"]
        .entries()
        .filter(|(_, value)| value.is_null())
    {
        state.set(&format!("spot.{name}"), Tree::Unknown);
    }
    state
}

struct Planner<'a> {
    pool: Pool<'a>,
    id: ClusterId,
    cluster_plan: Option<Arc<ClusterPlan>>,
    link: Option<Connection<'a>>,
}

impl Planner<'_> {
    /// The first of: `cluster_version`, the cluster's plan if it moves, and what the last read or apply stored.
    fn control_plane(&self, stored: Option<Version>) -> ControlPlane {
        let argument = &self.pool.config["cluster_version"];
        if !argument.is_null() {
            let version = argument.parsed::<Version>();
            let before = self.pool.prior["cluster_version"]
                .parsed()
                .or(stored.map(|it| it.minor().into()));
            let moves = version.as_ref().zip(before).is_none_or(|(now, before)| {
                now.is_newer_than(&before)
                    || (before.is_alias()
                        && !now.is_alias()
                        && self.pool.prior["cluster_version"].is_set())
            });
            return ControlPlane { version, moves };
        }
        match self.cluster_plan.as_ref().filter(|cluster| cluster.moves) {
            Some(cluster) => ControlPlane {
                version: cluster.version.clone(),
                moves: true,
            },
            None => ControlPlane {
                version: stored,
                moves: false,
            },
        }
    }

    fn is_cluster_new(&self) -> bool {
        self.cluster_plan
            .as_ref()
            .is_some_and(|cluster| cluster.is_yet_to_be_created)
    }

    async fn live_cluster(&self) -> Result<Option<Arc<LiveCluster>>> {
        match self.link.as_ref().filter(|_| !self.is_cluster_new()) {
            Some(link) => {
                link.cluster(
                    &self.pool.session.op(self.pool.config, Phase::Read),
                    &self.id,
                )
                .await
            }
            None => Ok(None),
        }
    }

    /// An argument that is set for the first time replaces the pool only if the service has another value. Fixed
    /// values cannot move, so that look-up does repeat at apply.
    async fn fixed_changes(&self) -> Result<Vec<String>> {
        let is_open = |change: &Change| {
            (change.from.is_null() || change.path == "tags") && change.replaces(&Tree::Null)
        };
        let cluster = if self.pool.changes().iter().any(is_open) {
            self.live_cluster().await?
        } else {
            None
        };
        let live = cluster
            .as_ref()
            .and_then(|cluster| cluster.pool(self.pool.prior["name"].text()));
        let mut paths = self
            .pool
            .fixed_changes(live.map_or(&Tree::Unknown, |pool| &pool.observed.settings));
        // State leaves out the tags that a pool inherits, so writing one out looks like a change and is none.
        let config = self.pool.config;
        if live.is_some_and(|pool| {
            self.pool.session.tags.split(config, &pool.observed).0 == config["tags"]
        }) {
            paths.retain(|path| path != "tags");
        }
        Ok(paths)
    }

    async fn update(&self, prior: &Stored, findings: &mut Findings) -> Result<Stored> {
        let control_plane = self.control_plane(
            prior
                .memory
                .control_plane
                .as_ref()
                .and_then(|it| it.parse().ok()),
        );
        let mut planned = self.pool.plan(&control_plane, findings);
        for kept in ["id", "cluster_id"] {
            planned.state.set(kept, &prior.state[kept]);
        }
        let is_idle = field::shape(&schema::RESOURCE, &planned.state) == prior.state;
        let cluster = match &self.link {
            Some(link) if is_idle => link.cluster_if_read(&self.id),
            _ => self.live_cluster().await?,
        };
        if let Some((cluster, current)) = cluster
            .as_deref()
            .and_then(|it| Some((it, it.pool(prior.state["name"].text())?)))
        {
            self.review(
                &planned,
                &control_plane,
                Some(cluster),
                Some(current),
                &BTreeMap::new(),
                findings,
            )
            .await?;
        }
        let claims = self.claim(&["name_prefix"], findings);
        let intent = Intent {
            upgrades_pool: planned.upgrades,
            claims,
            ..Intent::default()
        };
        Ok(Stored {
            state: planned.state,
            memory: prior.memory.clone().intending(intent),
        })
    }

    /// `replaced` is the state of the pool that this one replaces, when that is known.
    async fn creation(&self, replaced: Option<&Tree>, findings: &mut Findings) -> Result<Stored> {
        let (config, ledger) = (self.pool.config, &self.pool.session.ledger);
        let control_plane = self.control_plane(None);
        let planned = self.pool.plan(&control_plane, findings);
        let cluster = self.live_cluster().await?;
        let is_findable = config["cluster_id"].is_set() && self.link.is_some();
        if is_findable && cluster.is_none() && !self.is_cluster_new() {
            let detail = format!(
                "{} was not found. Unless something creates it first, the apply will fail.",
                self.id
            );
            findings.warning("cluster_id", "The cluster does not exist", detail);
        } else if is_findable || self.is_cluster_new() {
            let name = config["name"].or(&config["name_prefix"]).text();
            let mut new_pools = ledger.add_pool(&self.id, name, self.pool.clean_config());
            new_pools.retain(|name, _| {
                cluster
                    .as_ref()
                    .is_none_or(|cluster| cluster.pool(name).is_none())
            });
            self.review(
                &planned,
                &control_plane,
                cluster.as_deref(),
                None,
                &new_pools,
                findings,
            )
            .await?;
        }
        if replaced.is_none() {
            self.claim(&["name", "name_prefix"], findings);
            self.check_name(cluster.as_deref(), findings);
            self.check_prefix(cluster.as_deref(), findings);
        }
        let joins = cluster
            .iter()
            .flat_map(|it| it.ids())
            .map(ClusterId::key)
            .collect();
        let memory = Memory::default().intending(Intent {
            joins,
            ..Intent::default()
        });
        Ok(Stored {
            state: planned.state.with("id", Tree::Unknown),
            memory,
        })
    }

    async fn review(
        &self,
        planned: &Planned,
        control_plane: &ControlPlane,
        live: Option<&LiveCluster>,
        current: Option<&LivePool>,
        new_pools: &BTreeMap<String, Tree>,
        findings: &mut Findings,
    ) -> Result<()> {
        let Some(link) = &self.link else {
            return Ok(());
        };
        let (config, cluster_plan) = (self.pool.config, self.cluster_plan.as_deref());
        let running = live
            .and_then(|cluster| status::running(&cluster.observed, control_plane.version.clone()));
        let is_given = !config["cluster_version"].is_null()
            || cluster_plan.is_some_and(|cluster| cluster.moves);
        let fuller = cluster_plan
            .and_then(|cluster| cluster.resolved.clone())
            .or(running.clone());
        let best = match &control_plane.version {
            Some(version) if is_given => fuller
                .filter(|it| it.matches(version))
                .or(Some(version.clone())),
            None if is_given => {
                fuller.filter(|_| self.is_cluster_new() && config["cluster_version"].is_null())
            }
            _ => running,
        };
        let own_name = current.map_or(config["name"].text(), |pool| &pool.name);
        let others = live
            .iter()
            .flat_map(|it| &it.pools)
            .filter(|it| it.name != own_name)
            .map(|it| &it.observed.settings);
        let default_pool = cluster_plan
            .filter(|_| live.is_none())
            .map(|it| &it.settings["default_node_pool"]);
        let around = Surroundings {
            link,
            op: &self.pool.session.op(config, Phase::Read),
            id: &self.id,
            cluster: cluster_plan
                .map(|it| &it.settings)
                .or(live.map(|it| &it.observed.settings))
                .unwrap_or(&Tree::Unknown),
            live,
            control_plane: best,
            control_plane_moves: control_plane.moves,
            may_be_raised_elsewhere: !is_given && cluster_plan.is_none(),
            role: Role::Additional,
            current,
            others: others
                .chain(new_pools.values())
                .chain(default_pool.filter(|it| it.is_set()))
                .collect(),
        };
        review::review(self.pool, planned, &around, findings).await
    }

    /// Refuses a name or prefix that another resource of this plan has, and gives the claims made.
    fn claim(&self, arguments: &[&str], findings: &mut Findings) -> Vec<String> {
        let mut claims = Vec::new();
        for (argument, value) in arguments
            .iter()
            .filter_map(|it| Some((*it, self.pool.config[it].str()?)))
        {
            let claim = format!("{} {argument} {value}", self.id.key());
            let is_default_pools = self
                .cluster_plan
                .as_ref()
                .is_some_and(|it| it.settings["default_node_pool"][argument] == value);
            if is_default_pools || !self.pool.session.ledger.claim(&claim) {
                let detail = format!(
                    "Another pool of cluster {:?} in this plan has {argument} = {value:?}. Change one.",
                    self.id.name()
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

    /// Only a warning, because a tainted pool is planned exactly like a new one.
    fn check_name(&self, cluster: Option<&LiveCluster>, findings: &mut Findings) {
        let Some((cluster, pool)) =
            cluster.and_then(|it| Some((it, it.pool(self.pool.config["name"].str()?)?)))
        else {
            return;
        };
        let id = self.pool.backend.pool_id(&cluster.id, &pool.name);
        if self.pool.session.ledger.in_state(&id).is_some() {
            self.warn_of_deletion(cluster, pool, "It is tainted.", findings);
        } else {
            let detail = format!(
                "Unless this plan deletes it first, the apply will fail and leave it alone. If it is this resource's \
                 own pool, create_before_destroy needs name_prefix. Otherwise, to manage it, import it:\n\n{}",
                wording::import_block("kubepool_node_pool", &id)
            );
            findings.warning(
                "name",
                format!("Pool {:?} already exists", pool.name),
                detail,
            );
        }
    }

    /// A tainted pool with a generated name can be found only by its label.
    fn check_prefix(&self, cluster: Option<&LiveCluster>, findings: &mut Findings) {
        let Some((cluster, prefix)) = cluster.zip(self.pool.config["name_prefix"].str()) else {
            return;
        };
        for pool in cluster.pools_labelled(labels::STABLE_NAME, prefix) {
            if self
                .pool
                .session
                .ledger
                .in_state(&self.pool.backend.pool_id(&cluster.id, &pool.name))
                .is_some()
            {
                self.warn_of_deletion(cluster, pool, "It is tainted.", findings);
            }
        }
    }

    fn explain_replacement(&self, prior: &Tree, paths: &[String], findings: &mut Findings) {
        let title = self.pool.backend.title();
        let leaves_cluster = matches!(paths, [path] if path == "cluster_id" || path == "id");
        let why = match leaves_cluster {
            true => "Its cluster is replaced, or cluster_id names another or is not known yet."
                .to_owned(),
            false => format!(
                "{title} fixes {} when a pool is created, so the change takes a new pool.",
                listed(paths)
            ),
        };
        let id = backend::parse_id(prior["cluster_id"].text()).ok();
        let cluster = self
            .link
            .as_ref()
            .zip(id)
            .and_then(|(link, it)| link.cluster_if_read(&it.cluster));
        match cluster
            .as_deref()
            .and_then(|it| Some((it, it.pool(prior["name"].text())?)))
        {
            Some((_, pool)) if leaves_cluster => {
                findings.warning("", summary_of_replacement(pool), why)
            }
            Some((cluster, pool)) => self.warn_of_deletion(cluster, pool, &why, findings),
            None => findings.warning(
                "",
                format!(
                    "This plan replaces {}",
                    super::subject(prior).to_lowercase()
                ),
                why,
            ),
        }
    }

    fn warn_of_deletion(
        &self,
        cluster: &LiveCluster,
        pool: &LivePool,
        why: &str,
        findings: &mut Findings,
    ) {
        let keeps_name = self.pool.config["name"] == pool.name.as_str();
        let order = if keeps_name {
            "With a fixed name its nodes go first, before the new ones exist, and create_before_destroy fails on the \
             name. To keep capacity, use name_prefix with create_before_destroy."
        } else {
            "Its nodes go first, unless the resource has create_before_destroy (the plan then shows +/-), in which \
             case the new pool is ready before they are drained."
        };
        findings.warning("", summary_of_replacement(pool), format!("{why} {order}"));
        let departure = if keeps_name {
            Departure::ReplacedInPlace
        } else {
            Departure::ReplacedByStandIn
        };
        self.pool
            .backend
            .check_removal(cluster, pool, departure, findings);
    }
}

fn summary_of_replacement(pool: &LivePool) -> String {
    format!(
        "This plan replaces pool {:?} and deletes {}",
        pool.name,
        review::nodes(pool)
    )
}
