//! Applying a cluster: its settings, the hops of its upgrade, and then its default pool.

use std::sync::atomic::{AtomicBool, Ordering};

use super::plan::Subject;
use super::rotation::Rotation;
use super::{DEFAULT_POOL, default_pool};
use crate::backend::{NewCluster, Op, Result, Role};
use crate::model::{ClusterId, Edit, Health, LiveCluster, Observed, Tree, Version, field};
use crate::planner::{self, Step};
use crate::provider::memory::{Intent, Memory};
use crate::provider::pool::apply::Worker;
use crate::provider::pool::naming;
use crate::provider::session::Connection;
use crate::provider::timeouts::Phase;
use crate::provider::wording::{Refusals, VERSION_ARGUMENT};
use crate::provider::{status, tags};

pub struct Applier<'a> {
    pub subject: Subject<'a>,
    pub link: &'a Connection<'a>,
    pub id: &'a ClusterId,
    pub planned: &'a Tree,
    /// Whether the service may have accepted a request to move the control plane.
    pub has_begun_upgrade: AtomicBool,
}

/// How far the default pool has got. It reaches state even if the apply then fails.
#[derive(Clone, Debug, Default)]
pub struct Binding {
    pub name: Option<String>,
    pub members: Vec<String>,
}

impl Binding {
    pub fn of(state: &Tree, memory: &Memory) -> Self {
        Self {
            name: state[DEFAULT_POOL]["name"].str().map(str::to_owned),
            members: memory.default_pools.clone(),
        }
    }
}

impl Applier<'_> {
    pub fn op(&self, phase: Phase) -> Op {
        self.link.session.op(self.subject.config, phase)
    }

    pub async fn read(&self) -> Result<LiveCluster> {
        self.link
            .fresh_cluster(&self.op(Phase::Read), self.id)
            .await
    }

    pub fn worker(&self) -> Worker<'_> {
        let (link, resource) = (self.link, self.subject.config);
        Worker {
            link,
            resource,
            pool: self.subject.default_pool(),
            planned: &self.planned[DEFAULT_POOL],
        }
    }

    fn refusals<T>(&self, own_pools: &[String], result: Result<T, planner::Refusal>) -> Result<T> {
        let (subject, policy) = (
            super::subject(self.subject.config),
            self.link.backend.skew_policy(&Tree::Null),
        );
        result.map_err(|refusal| {
            Refusals {
                subject: &subject,
                policy,
                own_pools,
            }
            .error(&refusal)
        })
    }

    pub async fn new_cluster(&self, binding: &mut Binding) -> Result<NewCluster> {
        let mut settings = self.subject.clean_config();
        if field::find(self.link.backend.cluster_fields(), "tags").is_some() {
            settings.set("tags", &self.planned[tags::ALL]);
        }
        let block = self.subject.default_pool().clean_config();
        let pool_pin = block[VERSION_ARGUMENT]
            .parsed::<Version>()
            .filter(|_| self.link.backend.creates_default_pool());
        let version = match settings[VERSION_ARGUMENT].parsed().or(pool_pin) {
            Some(wanted) => {
                let catalogue = self
                    .link
                    .service
                    .catalogue(&self.op(Phase::Read), &settings, None)
                    .await?;
                Some(self.refusals(&[], planner::resolve(catalogue.as_ref(), &wanted))?)
            }
            None => None,
        };
        binding.name = block
            .is_set()
            .then(|| naming::choose(self.link.backend.name_rule(&block), &block, None));
        let new_pool = |name: &String| {
            self.worker()
                .new_pool(name, Role::Default, &settings, version.clone(), None)
        };
        Ok(NewCluster {
            default_pool: binding.name.as_ref().map(new_pool),
            settings,
            version,
        })
    }

    pub async fn update(&self, intent: &Intent, binding: &mut Binding) -> Result<()> {
        let mut live = self.read().await?;
        let mut edit = self.subject.edit(self.planned, &live.observed.settings);
        let wanted = self.subject.config[VERSION_ARGUMENT]
            .parsed::<Version>()
            .filter(|_| intent.upgrades_cluster);
        // An unfinished operation has to end first: until then the version that the service reports is only a hope.
        let is_unsettled = wanted.is_some()
            && (!live.observed.version_is_settled
                || matches!(live.observed.health, Health::Failed(_)));
        if status::needs_repair(&self.subject.prior.state) || is_unsettled {
            edit.version = live
                .observed
                .version
                .clone()
                .filter(|_| self.subject.prior.state["status"] == status::UPGRADING);
            self.write(&edit).await?;
            (live, edit) = (self.read().await?, Edit::new(edit.config));
        }
        if wanted.is_some() {
            live = self.finish_pool_upgrade(live).await?;
        }
        for step in self.steps(&live, &edit, wanted).await? {
            match step {
                // Settings go with the first hop, since some are allowed only before it and some only after.
                Step::ControlPlane(version) => {
                    tracing::info!(
                        "upgrading the control plane of {} to {version}",
                        self.id.name()
                    );
                    edit.version = Some(version);
                    self.write(&edit).await?;
                    edit = Edit::new(edit.config);
                }
                Step::Pool(name, version) => {
                    let (live, worker) = (self.read().await?, self.worker());
                    if let Some(pool) = live.pool(&name) {
                        worker
                            .upgrade(
                                &live,
                                pool,
                                Some(version),
                                Edit::new(worker.pool.clean_config()),
                            )
                            .await?;
                    }
                }
            }
        }
        if !edit.is_empty() {
            self.write(&edit).await?;
        }
        self.default_pool(intent, binding).await
    }

    /// A default pool whose upgrade stopped reports its target, and a hop that trusted that could strand its nodes.
    async fn finish_pool_upgrade(&self, mut live: LiveCluster) -> Result<LiveCluster> {
        let worker = self.worker();
        let Some(running) = worker.pool.prior[status::VERSION].parsed::<Version>() else {
            return Ok(live);
        };
        let is_half_way = |it: &Observed| {
            !it.version_is_settled
                && it
                    .version
                    .as_ref()
                    .is_some_and(|to| to.is_newer_than(&running))
        };
        for name in self.subject.members(&live) {
            if live
                .pool(&name)
                .is_some_and(|pool| is_half_way(&pool.observed))
            {
                worker
                    .edit(self.id, &name, &Edit::new(worker.pool.clean_config()))
                    .await?;
                live = self.read().await?;
            }
        }
        Ok(live)
    }

    async fn write(&self, edit: &Edit) -> Result<()> {
        let op = self.op(Phase::Update);
        let outcome = self
            .link
            .write(self.link.service.update_cluster(&op, self.id, edit))
            .await;
        let is_upgrade =
            edit.version.is_some() || self.subject.prior.state["status"] == status::FAILED;
        self.has_begun_upgrade
            .fetch_or(is_upgrade && op.has_written(), Ordering::Relaxed);
        outcome
    }

    /// The prior state, with the upgrades marked that a failure has cut short. One that was refused outright is not,
    /// so that taking it back leaves no diff.
    pub fn after_failure(&self, intent: &Intent) -> Tree {
        let (prior, has_begun) = (
            &self.subject.prior.state,
            self.has_begun_upgrade.load(Ordering::Relaxed),
        );
        let pool = status::after_failure(
            &prior[DEFAULT_POOL],
            intent.upgrades_pool && (has_begun || !intent.upgrades_cluster),
        );
        status::after_failure(prior, intent.upgrades_cluster && has_begun).with(DEFAULT_POOL, pool)
    }

    /// Plans the upgrade again, since what the plan saw may be days old.
    async fn steps(
        &self,
        live: &LiveCluster,
        edit: &Edit,
        wanted: Option<Version>,
    ) -> Result<Vec<Step>> {
        let versions = live.observed.version.as_ref().zip(wanted.as_ref());
        let Some((from, to)) = versions.filter(|(from, to)| to.is_newer_than(from)) else {
            return Ok(Vec::new());
        };
        let (settings, _) = edit.over(self.link.backend.cluster_fields(), &live.observed.settings);
        let catalogue = self
            .link
            .service
            .catalogue(&self.op(Phase::Read), &settings, Some(live))
            .await?;
        let members = self.subject.members(live);
        self.refusals(
            &members,
            self.subject
                .steps(catalogue.as_ref(), live, &members, (from, to)),
        )
    }

    /// Binds to, creates, rotates or updates the default pool.
    pub async fn default_pool(&self, intent: &Intent, binding: &mut Binding) -> Result<()> {
        let worker = self.worker();
        let (prior, config) = (worker.pool.prior, worker.pool.config);
        if config.is_null() {
            *binding = Binding::default();
            return Ok(());
        }
        let is_idle =
            !worker.pool.edit(worker.planned, &Tree::Unknown).1 && !status::needs_repair(prior);
        if prior.is_set() && is_idle && !intent.upgrades_pool && !intent.rotates_pool {
            return Ok(());
        }
        let live = self.read().await?;
        if binding.members.is_empty() || prior.is_set() {
            let block = binding.name.as_ref().map_or_else(
                || config.clone(),
                |name| Tree::Null.with("name", name.as_str()),
            );
            binding.members =
                default_pool::members(self.link.backend, &live, &block, &self.subject.prior.memory);
        }
        let Some(first) = binding.members.first() else {
            return self.create_default_pool(&live, binding).await;
        };
        binding
            .name
            .get_or_insert_with(|| config["name"].str().unwrap_or(first).to_owned());
        let live = if intent.rotates_pool {
            Rotation { applier: self }.run(live, binding).await?
        } else {
            live
        };
        // Binding to a following pool takes no patch, unless this apply has moved the control plane.
        let is_binding_only =
            prior.is_null() && config[VERSION_ARGUMENT].is_null() && !intent.upgrades_cluster;
        let wanted = worker
            .wanted(&live)
            .filter(|_| intent.upgrades_pool && !is_binding_only);
        for (index, pool) in binding
            .members
            .iter()
            .filter_map(|name| live.pool(name))
            .enumerate()
        {
            let (mut edit, _) = worker
                .pool
                .edit(&self.planned_pool(), &pool.observed.settings);
            let share = default_pool::share(&edit.config, index, binding.members.len());
            for path in ["node_count", "autoscaling"]
                .into_iter()
                .filter(|path| share[path].is_set())
            {
                if edit.touches(path) {
                    edit.set(path, share[path].clone());
                }
            }
            worker.upgrade(&live, pool, wanted.clone(), edit).await?;
        }
        Ok(())
    }

    /// The planned block, with the tags that a binding or a rotation left open.
    fn planned_pool(&self) -> Tree {
        let (pool, planned) = (self.subject.default_pool(), &self.planned[DEFAULT_POOL]);
        planned.clone().with(
            tags::ALL,
            self.link
                .session
                .tags
                .plan(pool.fields(), pool.prior, &planned["tags"]),
        )
    }

    async fn create_default_pool(&self, live: &LiveCluster, binding: &mut Binding) -> Result<()> {
        let worker = self.worker();
        let block = worker.pool.clean_config();
        let kept = binding
            .name
            .clone()
            .filter(|name| naming::satisfies(name, &block));
        let name = kept.unwrap_or_else(|| {
            naming::choose(self.link.backend.name_rule(&block), &block, Some(live))
        });
        let version = worker.resolve(live, worker.wanted(live)).await?;
        let pool = worker.new_pool(
            &name,
            Role::Default,
            &live.observed.settings,
            Some(version),
            None,
        );
        let op = self.op(Phase::Create);
        let outcome = self
            .link
            .write(self.link.service.create_pool(&op, self.id, &pool))
            .await;
        if op.has_written() {
            *binding = Binding {
                name: Some(name.clone()),
                members: vec![name],
            };
        }
        outcome
    }
}
