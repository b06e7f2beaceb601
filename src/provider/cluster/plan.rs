//! A cluster's planned values, and its entry in the ledger.

use super::review::Reviewer;
use super::{DEFAULT_POOL, schema};
use crate::backend::{self, Backend, Result};
use crate::model::field::{self, Adopted, Change, Effect};
use crate::model::{ClusterId, Edit, Findings, Tree, Version, listed};
use crate::planner::{self, Move};
use crate::provider::ledger::ClusterPlan;
use crate::provider::managed::{Plan, Stored};
use crate::provider::memory::{Intent, Origin};
use crate::provider::pool::plan::{ControlPlane, Planned, Pool};
use crate::provider::pool::validate::backend_of_block;
use crate::provider::session::Session;
use crate::provider::status::{self, VERSION};
use crate::provider::timeouts::Phase;
use crate::provider::wording::{self, VERSION_ARGUMENT};
use crate::provider::{pool, tags};

/// One cluster's prior state and configuration.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub session: &'a Session,
    pub backend: &'static dyn Backend,
    pub prior: &'a Stored,
    pub config: &'a Tree,
}

/// The part of a plan that comes from state and configuration alone.
pub struct Values {
    pub state: Tree,
    pub control_plane: ControlPlane,
    pub default_pool: Option<Planned>,
}

pub async fn plan(
    session: &Session,
    prior: &Stored,
    config: &Tree,
    findings: &mut Findings,
) -> Result<Plan> {
    let old = backend::parse_id(prior.state["id"].text()).ok();
    let Some(backend) = backend_of_block(config).or(old.as_ref().map(|it| it.backend)) else {
        let state = field::plan(&schema::FIELDS, &Tree::Null, config, &Adopted::new());
        return Ok(Plan {
            planned: Stored {
                state,
                ..Stored::default()
            },
            replace: Vec::new(),
        });
    };
    let subject = Subject {
        session,
        backend,
        prior,
        config,
    };
    let Some(old) = old else {
        return Ok(Plan {
            planned: subject.creation(false, findings).await?,
            replace: Vec::new(),
        });
    };
    let is_protected = prior.state["deletion_protection"].is_true();
    session
        .ledger
        .note_in_state(old.cluster.as_str(), is_protected);
    let replace = match old.backend.name() == backend.name() {
        true => subject.fixed_changes(&old.cluster).await?,
        false => vec![backend.name().to_owned()],
    };
    if replace.is_empty() {
        return Ok(Plan {
            planned: subject.update(&old.cluster, findings).await?,
            replace,
        });
    }
    let why = format!("Changing {} takes a new cluster.", listed(&replace));
    if is_protected || config["deletion_protection"].is_true() {
        refuse_deletion(&prior.state, &why, findings);
    }
    // The CLIs plan the new cluster next, but drop that plan's warnings.
    let planned = Subject {
        prior: &Stored::default(),
        ..subject
    }
    .creation(true, findings)
    .await?;
    let cluster = session
        .try_connect(old.backend)?
        .and_then(|link| link.cluster_if_read(&old.cluster));
    super::review::warn_of_deletion("replaces", &prior.state, cluster.as_deref(), &why, findings);
    Ok(Plan { planned, replace })
}

pub fn refuse_deletion(cluster: &Tree, why: &str, findings: &mut Findings) {
    let detail = format!(
        "{} has deletion_protection, in state or in its configuration. {why} If that is meant, first run an apply that \
         only sets deletion_protection = false. A tainted cluster has to be untainted for that.",
        super::subject(cluster)
    );
    findings.error(
        "deletion_protection",
        "The cluster is protected from deletion",
        detail,
    );
}

impl<'a> Subject<'a> {
    pub fn clean_config(&self) -> Tree {
        field::clean(
            self.backend.cluster_fields(),
            &field::clean(&schema::OWN, self.config),
        )
    }

    pub fn default_pool(&self) -> Pool<'a> {
        let (session, backend) = (self.session, self.backend);
        let (prior, config) = (&self.prior.state[DEFAULT_POOL], &self.config[DEFAULT_POOL]);
        Pool {
            session,
            backend,
            prior,
            config,
            adopted: &self.prior.memory.default_pool_adopted,
        }
    }

    fn changes(&self) -> Vec<Change<'static>> {
        field::changes(
            self.backend.cluster_fields(),
            &self.prior.state,
            self.config,
            &self.prior.memory.adopted,
        )
    }

    /// The writes that take the cluster's own settings from `prior` to `planned`.
    pub fn edit(&self, planned: &Tree, live: &Tree) -> Edit {
        let mut edit = Edit::new(self.clean_config());
        for change in self
            .changes()
            .iter()
            .filter(|change| change.path != "tags" && !self.is_only_recorded(change, live))
        {
            if let Some(value) = change
                .value()
                .filter(|_| !matches!(change.field.effect, field::Effect::Replaces))
            {
                edit.set(&change.path, value.clone());
            }
        }
        self.session.tags.write(
            self.backend.cluster_fields(),
            &mut edit,
            &self.prior.state,
            planned,
        );
        edit
    }

    /// A migration sends no write, so a value that cannot be read back is taken on trust the first time.
    pub fn is_only_recorded(&self, change: &Change<'_>, live: &Tree) -> bool {
        let is_value = change.field.children().is_empty() && !change.field.is_local();
        let is_in_known_block = change
            .path
            .rsplit_once('.')
            .is_some_and(|(block, _)| live[block].is_set());
        self.prior.memory.origin == Origin::Imported
            && change.from.is_null()
            && is_value
            && is_in_known_block
            && live[&change.path].is_unknown()
    }

    /// See the pool's method of the same name for why a look-up may decide this.
    async fn fixed_changes(&self, id: &ClusterId) -> Result<Vec<String>> {
        let changes = self.changes();
        let may_replace = |it: &Change<'_>| {
            matches!(
                it.field.effect,
                Effect::Replaces | Effect::ReplacesUnless(..)
            )
        };
        let is_first_time = changes
            .iter()
            .any(|change| change.from.is_null() && may_replace(change));
        let live = match self
            .session
            .try_connect(self.backend)?
            .filter(|_| is_first_time)
        {
            Some(link) => {
                link.cluster(&self.session.op(self.config, Phase::Read), id)
                    .await?
            }
            None => None,
        };
        // The service's own tags and the provider's defaults are no part of `tags`.
        let live = live.map_or(Tree::Unknown, |cluster| {
            cluster.observed.settings.clone().with(
                "tags",
                self.session.tags.split(self.config, &cluster.observed).0,
            )
        });
        let fixed = changes
            .into_iter()
            .filter(|change| change.replaces(&live))
            .map(|change| change.path);
        Ok((!self.keeps_name())
            .then(|| "name".to_owned())
            .into_iter()
            .chain(fixed)
            .collect())
    }

    /// Names are part of ids, which have no case.
    fn keeps_name(&self) -> bool {
        self.config["name"]
            .str()
            .is_some_and(|name| name.eq_ignore_ascii_case(self.prior.state["name"].text()))
    }

    fn values(&self, findings: &mut Findings) -> Values {
        let (prior, adopted) = (&self.prior.state, &self.prior.memory.adopted);
        let own = field::plan(&schema::OWN, prior, self.config, adopted);
        let mut state = field::plan(self.backend.cluster_fields(), prior, &own, adopted);
        if self.keeps_name() {
            state.set("name", &prior["name"]);
        }
        wording::values_left_behind(&self.changes(), self.backend.title(), findings);
        state.set(
            tags::ALL,
            self.session
                .tags
                .plan(self.backend.cluster_fields(), prior, &state["tags"]),
        );
        let control_plane = self.control_plane(findings);
        if control_plane.moves {
            state.set(VERSION, Tree::Unknown);
        }
        if status::needs_repair(prior) {
            // A create that was cut short may not have learnt the cluster's outputs.
            let outputs = field::walk(self.backend.cluster_fields())
                .into_iter()
                .map(|(path, field)| (path, field.is_filled_in()));
            for (path, _) in outputs
                .chain([("endpoint".to_owned(), true)])
                .filter(|(_, is_filled_in)| *is_filled_in)
            {
                let is_in_block = path
                    .rsplit_once('.')
                    .is_none_or(|(block, _)| state[block].is_set());
                if is_in_block && state[&path].is_null() {
                    state.set(&path, Tree::Unknown);
                }
            }
            state = state
                .with("status", status::READY)
                .with(VERSION, Tree::Unknown);
        }
        let default_pool = self.config[DEFAULT_POOL].is_set().then(|| {
            let mut inner = Findings::default();
            let mut planned = self.default_pool().plan(&control_plane, &mut inner);
            findings.nest(DEFAULT_POOL, inner);
            if prior.is_set() && prior[DEFAULT_POOL].is_null() {
                // The block may bind to a pool that exists, whose version and tags only a look-up could tell.
                planned.state = planned
                    .state
                    .with("skew", Tree::Unknown)
                    .with(tags::ALL, Tree::Unknown);
            }
            state.set(DEFAULT_POOL, &planned.state);
            planned
        });
        Values {
            state,
            control_plane,
            default_pool,
        }
    }

    fn control_plane(&self, findings: &mut Findings) -> ControlPlane {
        let (prior, argument) = (&self.prior.state, &self.config[VERSION_ARGUMENT]);
        let (pin, running) = (
            argument.parsed::<Version>(),
            prior[VERSION].parsed::<Version>(),
        );
        if prior.is_null() || argument.is_unknown() {
            return ControlPlane {
                version: pin,
                moves: true,
            };
        }
        if let Some((pin, running)) = pin.zip(running.as_ref()) {
            let applied = prior[VERSION_ARGUMENT]
                .parsed()
                .filter(|_| !self.prior.memory.adopted.contains(VERSION_ARGUMENT));
            match planner::pinned(&pin, applied.as_ref(), running) {
                Move::Upgrade(target) => {
                    return ControlPlane {
                        version: Some(target),
                        moves: true,
                    };
                }
                other => {
                    wording::pin_below(&other, &super::subject(prior), &pin, running, findings)
                }
            }
        }
        // Following pools take a patch only along with the control plane, so they get the chance again.
        ControlPlane {
            version: running,
            moves: prior["status"] == status::UPGRADING,
        }
    }

    /// The id is planned as known only while no such cluster exists, so that a first plan can check the pools and a
    /// replacement replaces them.
    async fn creation(&self, is_announced: bool, findings: &mut Findings) -> Result<Stored> {
        let mut values = self.values(findings);
        let op = self.session.op(self.config, Phase::Read);
        if let Some(link) = self.session.try_connect(self.backend)?
            && let Some(id) = link.service.cluster_id(&op, &self.clean_config()).await?
        {
            let existing = link.cluster(&op, &id).await?;
            if existing.is_none() {
                values.state.set("id", id.as_str());
            }
            let reviewer = Reviewer {
                subject: *self,
                link: &link,
                op: &op,
                id: &id,
                values: &values,
            };
            let resolved = reviewer.creation(findings).await?;
            let in_state = self.session.ledger.in_state(id.as_str());
            if let Some(existing) = existing.as_deref().filter(|_| !is_announced) {
                reviewer.existing(existing, in_state, findings);
            }
            let settings = self
                .clean_config()
                .with(DEFAULT_POOL, self.default_pool().clean_config());
            let version = values.control_plane.version.clone();
            let plan = ClusterPlan {
                version,
                resolved,
                moves: true,
                is_yet_to_be_created: true,
                replaces: in_state.is_some(),
                settings,
            };
            self.session
                .ledger
                .record(existing.iter().flat_map(|it| it.ids()).chain([&id]), plan);
        }
        Ok(Stored {
            state: values.state,
            ..Stored::default()
        })
    }

    async fn update(&self, id: &ClusterId, findings: &mut Findings) -> Result<Stored> {
        let mut values = self.values(findings);
        let (prior, op) = (&self.prior.state, self.session.op(self.config, Phase::Read));
        let is_idle = field::shape(&schema::FIELDS, &values.state) == *prior;
        let link = self.session.try_connect(self.backend)?;
        let live = match &link {
            Some(link) if is_idle => link.cluster_if_read(id),
            Some(link) => link.cluster(&op, id).await?,
            None => None,
        };
        let rotated = self.rotation(live.as_deref(), &mut values);
        let mut plan = ClusterPlan {
            version: values.control_plane.version.clone(),
            moves: values.control_plane.moves,
            settings: self.clean_config(),
            ..ClusterPlan::default()
        };
        if let Some((link, live)) = link.as_ref().zip(live.as_deref()) {
            let reviewer = Reviewer {
                subject: *self,
                link,
                op: &op,
                id,
                values: &values,
            };
            (plan.settings, plan.resolved) = reviewer
                .update(live, &self.changes(), rotated.as_deref(), findings)
                .await?;
            plan.settings.set(DEFAULT_POOL, &self.config[DEFAULT_POOL]);
        }
        if prior[DEFAULT_POOL].is_set() && self.config[DEFAULT_POOL].is_null() {
            let detail = format!(
                "{} keeps running, and no longer follows the control plane. To manage or delete it, import it as a \
                 kubepool_node_pool.",
                pool::subject(&prior[DEFAULT_POOL])
            );
            findings.warning("", "The default pool is no longer managed", detail);
        }
        let aliases = self
            .prior
            .memory
            .cluster_ids
            .iter()
            .filter_map(|text| backend::parse_id(text).ok());
        self.session.ledger.record(
            aliases
                .map(|it| it.cluster)
                .collect::<Vec<_>>()
                .iter()
                .chain([id]),
            plan,
        );
        let intent = Intent {
            upgrades_cluster: values.control_plane.moves,
            upgrades_pool: values
                .default_pool
                .as_ref()
                .is_some_and(|pool| pool.upgrades),
            rotates_pool: rotated.is_some() || self.config[DEFAULT_POOL].is_unknown(),
            ..Intent::default()
        };
        Ok(Stored {
            state: values.state,
            memory: self.prior.memory.clone().intending(intent),
        })
    }

    /// If the default pool is to be rotated, opens up the planned values that depend on it and gives the causes.
    fn rotation(
        &self,
        live: Option<&crate::model::LiveCluster>,
        values: &mut Values,
    ) -> Option<Vec<String>> {
        let pool = self.default_pool();
        if !pool.prior.is_set() || !pool.config.is_set() {
            return None;
        }
        let member = live.and_then(|live| {
            let members =
                super::default_pool::members(self.backend, live, pool.prior, &self.prior.memory);
            live.pool(members.first()?)
        });
        let causes =
            pool.fixed_changes(member.map_or(&Tree::Unknown, |member| &member.observed.settings));
        if causes.is_empty() && pool.prior["status"] != status::ROTATING {
            return None;
        }
        let block = values.state.slot(DEFAULT_POOL);
        for (path, _) in field::walk(pool.fields())
            .iter()
            .filter(|(_, field)| field.is_filled_in())
        {
            if pool.config[path].is_null()
                && path
                    .rsplit_once('.')
                    .is_none_or(|(parent, _)| block[parent].is_set())
            {
                block.set(path, Tree::Unknown);
            }
        }
        for path in ["effective_labels", "effective_taints", tags::ALL, VERSION] {
            block.set(path, Tree::Unknown);
        }
        if pool.config["name"].is_null() {
            block.set("name", Tree::Unknown);
        }
        Some(causes)
    }
}
