//! How a pool's configuration differs from its prior state.

use super::marks::Mark;
use super::naming;
use crate::backend::Backend;
use crate::model::field::{self, Adopted, Change, Field};
use crate::model::{Edit, Tree};
use crate::provider::status::Status;
use crate::provider::tags::TagPolicy;
use crate::provider::versions;

#[derive(Clone, Copy)]
pub struct PoolChange<'a> {
    pub backend: &'static dyn Backend,
    pub tags: &'a TagPolicy,
    /// Null for a pool that is not in state.
    pub prior: &'a Tree,
    pub config: &'a Tree,
    pub adopted: &'a Adopted,
}

impl<'a> PoolChange<'a> {
    pub fn fields(&self) -> &'static [Field] {
        self.backend.pool_fields(self.config)
    }

    pub fn clean_config(&self) -> Tree {
        field::clean(self.fields(), self.config)
    }

    /// The same configuration, for a pool that is yet to be made.
    pub fn as_new(&self) -> PoolChange<'a> {
        static NONE: Adopted = Adopted::new();
        PoolChange {
            prior: &Tree::Null,
            adopted: &NONE,
            ..*self
        }
    }

    pub fn follows(&self) -> bool {
        versions::pin(self.config).is_absent()
    }

    pub fn changes(&self) -> Vec<Change<'static>> {
        let mut changes = field::changes(self.fields(), self.prior, self.config, self.adopted);
        for mark in Mark::BOTH {
            if mark.is_same(self.backend, self.prior, self.config) {
                changes.retain(|change| change.path != mark.argument());
            }
        }
        changes
    }

    /// The arguments whose change takes a new pool. `live` is unknown if it was not looked up.
    pub fn fixed_changes(&self, live: &Tree) -> Vec<String> {
        let mut paths = Vec::new();
        if let Some(name) = self.prior["name"].str()
            && !naming::satisfies(name, self.config)
        {
            paths.push("name".to_owned());
        }

        let fixed = self
            .changes()
            .into_iter()
            .filter(|change| change.replaces(live));
        paths.extend(fixed.map(|change| change.path));
        paths
    }

    /// Whether reaching `planned` takes a write, its version aside.
    pub fn has_writes(&self, planned: &Tree, live: &Tree) -> bool {
        let restores = |mark: Mark| planned[mark.effective()] != self.prior[mark.effective()];
        Mark::BOTH.into_iter().any(restores) || !self.own_edit(planned, live).is_empty()
    }

    /// The writes that take the pool from `prior` to `planned`. Every one of them sends back the
    /// labels and taints that are not the user's.
    pub fn edit(&self, planned: &Tree, live: &Tree) -> Edit {
        let mut edit = self.own_edit(planned, live);
        let changes = self.changes();
        for mark in Mark::BOTH {
            let is_changed = changes.iter().any(|change| change.path == mark.argument());
            mark.write(self.backend, &mut edit, self.prior, is_changed);
        }
        edit
    }

    /// Fixed settings are left out: either they hold already, or no edit can change them.
    fn own_edit(&self, planned: &Tree, live: &Tree) -> Edit {
        let mut edit = Edit::new(self.clean_config());
        if Status::Upgrading.is_in(self.prior) {
            edit.version = versions::running(self.prior);
        } else {
            edit.finishes = Status::is_unfinished(self.prior);
        }

        for change in self.changes() {
            if change.path != "tags"
                && !change.replaces(live)
                && let Some(value) = change.value()
            {
                edit.set(&change.path, value.clone());
            }
        }

        self.tags
            .write(self.fields(), &mut edit, self.prior, planned);
        edit
    }
}
