//! Replacing the default pool without a moment in which the cluster lacks it.
//!
//! Each step is decided from what the service shows, so a rotation that stopped anywhere is finished by the next
//! apply. A stand-in carries a label that names the pool it replaces, and only pools with that label are ours to delete.

use super::apply::{Applier, Binding};
use super::default_pool::{self, stand_ins};
use crate::backend::{Error, Result, Role};
use crate::model::field::{self, Field};
use crate::model::{Edit, Health, LiveCluster, LivePool, Tree, labels};
use crate::provider::pool::apply::Worker;
use crate::provider::pool::naming;
use crate::provider::pool::plan::Pool;
use crate::provider::timeouts::Phase;

pub struct Rotation<'a> {
    pub applier: &'a Applier<'a>,
}

impl Rotation<'_> {
    /// Gives the cluster as it is afterwards.
    pub async fn run(&self, live: LiveCluster, binding: &mut Binding) -> Result<LiveCluster> {
        let block = self.applier.subject.default_pool().clean_config();
        let groups: Vec<_> = binding
            .members
            .iter()
            .map(|name| default_pool::split(&binding.members, name))
            .collect();
        let new_name = self.group_name(&live, &block, &groups);
        let new_names: Vec<_> = groups
            .iter()
            .map(|(_, suffix)| format!("{new_name}{suffix}"))
            .collect();
        let is_done = |name: &String| {
            let is_sound =
                |pool: &LivePool| pool.observed.health == Health::Ready && self.fits(pool, &block);
            live.pool(name).is_some_and(is_sound) && !default_pool::is_rotating(&live, name)
        };
        if new_names == binding.members && new_names.iter().all(is_done) {
            binding.name = Some(new_name);
            return Ok(live);
        }
        for (index, new) in new_names.iter().enumerate() {
            let old = &binding.members[index];
            tracing::info!("rotating pool {old} to {new}");
            let share = default_pool::share(&block, index, new_names.len());
            self.rotate(old, new, &share).await?;
            binding.members[index].clone_from(new);
            if index + 1 == new_names.len() {
                binding.name = Some(new_name.clone());
            }
            self.unmark(new).await?;
            // It may be a stand-in from before the configuration changed again.
            if self
                .applier
                .read()
                .await?
                .pool(new)
                .is_some_and(|pool| !self.fits(pool, &share))
            {
                self.rotate(new, new, &share).await?;
            }
        }
        self.applier.read().await
    }

    /// With `name_prefix` a rotation takes a new name, which spares the second move. One under way keeps its own,
    /// which a member that is done or a stand-in shows. `members` are split as by [`default_pool::split`].
    fn group_name(&self, live: &LiveCluster, block: &Tree, members: &[(&str, &str)]) -> String {
        let done = members.iter().filter_map(|(group, suffix)| {
            live.pool(&format!("{group}{suffix}"))
                .filter(|pool| self.fits(pool, block))
                .map(|_| (*group).to_owned())
        });
        let begun = members.iter().flat_map(|(group, suffix)| {
            let member = format!("{group}{suffix}");
            let names = stand_ins(live, &member).filter_map(|pool| pool.name.strip_suffix(suffix));
            names.map(str::to_owned).collect::<Vec<_>>()
        });
        let rule =
            default_pool::group_rule(self.applier.link.backend.name_rule(block), members.len());
        let found = done
            .chain(begun)
            .find(|name| naming::satisfies(name, block));
        found.unwrap_or_else(|| naming::choose(rule, block, Some(live)))
    }

    async fn rotate(&self, old: &str, new: &str, block: &Tree) -> Result<()> {
        let live = self.applier.read().await?;
        let model = live
            .pool(old)
            .or_else(|| stand_ins(&live, old).next())
            .cloned();
        if new != old {
            self.ensure(new, Some(old), block, model.as_ref()).await?;
            self.delete(old).await?;
        } else {
            if live.pool(old).is_some_and(|pool| !self.fits(pool, block)) {
                let rule = self.applier.link.backend.name_rule(block);
                let begun =
                    stand_ins(&live, old).max_by_key(|pool| pool.observed.health.is_serving());
                let stand_in = begun.map_or_else(
                    || naming::generate(rule, old, Some(&live)),
                    |pool| pool.name.clone(),
                );
                self.ensure(&stand_in, Some(old), block, model.as_ref())
                    .await?;
                self.delete(old).await?;
            }
            self.ensure(old, None, block, model.as_ref()).await?;
        }
        let live = self.applier.read().await?;
        for leftover in stand_ins(&live, old).filter(|pool| pool.name != new) {
            self.delete(&leftover.name).await?;
        }
        Ok(())
    }

    fn pool<'a>(&'a self, block: &'a Tree) -> Pool<'a> {
        Pool {
            config: block,
            ..self.applier.subject.default_pool().as_new()
        }
    }

    /// Whether the pool can be made to match by edits alone.
    fn fits(&self, pool: &LivePool, block: &Tree) -> bool {
        let (tags, _) = self.applier.link.session.tags.split(block, &pool.observed);
        let settings = pool.observed.settings.clone().with("tags", tags);
        pool.observed.health != Health::Deleting
            && self.pool(block).fixed_changes(&settings).is_empty()
    }

    /// Returns when a pool called `name` is ready. `replaces` marks it as a stand-in, and `model` is its predecessor.
    async fn ensure(
        &self,
        name: &str,
        replaces: Option<&str>,
        block: &Tree,
        model: Option<&LivePool>,
    ) -> Result<()> {
        let (applier, live) = (self.applier, self.applier.read().await?);
        let worker = Worker {
            pool: self.pool(block),
            ..applier.worker()
        };
        if let Some(existing) = live.pool(name) {
            if replaces.is_some() && existing.label(labels::REPLACES) != replaces {
                return Err(Error::Blocked(format!(
                    "Pool {name:?} already exists, and this resource did not make it. Choose another name."
                )));
            }
            // A stand-in that is all the cluster can count on is kept, even if the configuration has changed again.
            let is_ready = |pool: &LivePool| pool.observed.health == Health::Ready;
            let is_only_one = replaces.is_some_and(|old| {
                live.pool(old)
                    .is_none_or(|old| !is_ready(old) && is_ready(existing))
            });
            if self.fits(existing, block) || is_only_one {
                return worker
                    .edit(applier.id, name, &Edit::new(block.clone()).finishing(true))
                    .await;
            }
            self.delete(name).await?;
        }
        let running = model.and_then(|pool| pool.observed.version.clone());
        let wanted = worker.wanted(&live).map(|wanted| {
            running
                .filter(|it| it.is_newer_than(&wanted))
                .unwrap_or(wanted)
        });
        let version = worker.resolve(&live, wanted).await?;
        let size = model.and_then(|pool| pool.node_count);
        let mut pool = worker.new_pool(
            name,
            Role::Default,
            &live.observed.settings,
            Some(version),
            size,
        );
        if let Some(model) = model {
            carry_over(worker.pool.fields(), block, model, &mut pool.settings);
        }
        *pool.settings.slot("labels").slot(labels::REPLACES) = replaces.into();
        pool.settings = field::clean(worker.pool.fields(), &pool.settings);
        applier
            .link
            .write(
                applier
                    .link
                    .service
                    .create_pool(&applier.op(Phase::Create), applier.id, &pool),
            )
            .await
    }

    async fn delete(&self, name: &str) -> Result<()> {
        let (applier, op) = (self.applier, self.applier.op(Phase::Delete));
        let ignore_budgets =
            applier.subject.default_pool().config["ignore_disruption_budgets"].is_true();
        applier
            .link
            .write(
                applier
                    .link
                    .service
                    .delete_pool(&op, applier.id, name, ignore_budgets),
            )
            .await
    }

    async fn unmark(&self, name: &str) -> Result<()> {
        let mut edit = Edit::new(self.applier.subject.default_pool().clean_config());
        edit.merge("labels", |live| {
            live.entries()
                .filter(|(key, _)| *key != labels::REPLACES)
                .collect()
        });
        self.applier
            .worker()
            .edit(self.applier.id, name, &edit)
            .await
    }
}

/// Gives a new pool its predecessor's placement, labels, taints and tags, where the block leaves them to the service.
fn carry_over(fields: &[Field], block: &Tree, model: &LivePool, settings: &mut Tree) {
    for (path, _) in field::walk(fields)
        .iter()
        .filter(|(path, field)| field.is_carried && block[path].is_null())
    {
        match &model.observed.settings[path] {
            Tree::Map(entries) => {
                let kept = entries
                    .iter()
                    .filter(|(key, _)| !model.observed.service_tags.contains(key));
                let merged = kept
                    .map(|(key, value)| (key.as_str(), value))
                    .chain(settings[path].entries())
                    .collect::<Tree>();
                settings.set(path, merged);
            }
            value if value.is_set() => settings.set(path, value),
            _ => {}
        }
    }
}
