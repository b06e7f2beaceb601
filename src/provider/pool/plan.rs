//! A pool's planned values. They come from state, configuration and the ledger alone, because the CLIs plan again
//! at apply, in a new process, and reject a different answer.

use super::marks::Mark;
use super::{naming, state};
use crate::backend::Backend;
use crate::model::field::{self, Adopted, Change, Field};
use crate::model::{Edit, Findings, Tree, Version};
use crate::planner::{self, Move};
use crate::provider::session::Session;
use crate::provider::status::{self, VERSION};
use crate::provider::tags;
use crate::provider::wording::{self, VERSION_ARGUMENT};

/// The control plane that a pool is judged against.
#[derive(Clone, Debug, Default)]
pub struct ControlPlane {
    /// From a source that repeats at apply. `None` while it is unknown.
    pub version: Option<Version>,
    /// Whether this plan creates the cluster or changes its version.
    pub moves: bool,
}

/// One pool's prior state and configuration.
#[derive(Clone, Copy)]
pub struct Pool<'a> {
    pub session: &'a Session,
    pub backend: &'static dyn Backend,
    /// Null for a pool that is not in state.
    pub prior: &'a Tree,
    pub config: &'a Tree,
    pub adopted: &'a Adopted,
}

pub struct Planned {
    pub state: Tree,
    /// The version that the pool is created at or upgraded to, if it is known.
    pub target: Option<Version>,
    /// Whether the pool's version may move.
    pub upgrades: bool,
}

impl<'a> Pool<'a> {
    pub fn fields(&self) -> &'static [Field] {
        self.backend.pool_fields(self.config)
    }

    pub fn clean_config(&self) -> Tree {
        field::clean(self.fields(), self.config)
    }

    /// The same configuration, for a pool that is yet to be made.
    pub fn as_new(&self) -> Pool<'a> {
        static NONE: Adopted = Adopted::new();
        Pool {
            prior: &Tree::Null,
            adopted: &NONE,
            ..*self
        }
    }

    pub fn changes(&self) -> Vec<Change<'static>> {
        let mut changes = field::changes(self.fields(), self.prior, self.config, self.adopted);
        let is_respelled = |mark: Mark| mark.is_same(self.backend, self.prior, self.config);
        changes.retain(|change| {
            !Mark::BOTH
                .into_iter()
                .any(|mark| mark.argument() == change.path && is_respelled(mark))
        });
        changes
    }

    /// The arguments whose change takes a new pool. `live` is unknown if it could not be looked up.
    pub fn fixed_changes(&self, live: &Tree) -> Vec<String> {
        let fixed = self
            .changes()
            .into_iter()
            .filter(|change| change.replaces(live))
            .map(|change| change.path);
        let is_renamed = self.prior["name"]
            .str()
            .is_some_and(|name| !naming::satisfies(name, self.config));
        is_renamed
            .then(|| "name".to_owned())
            .into_iter()
            .chain(fixed)
            .collect()
    }

    pub fn plan(&self, control_plane: &ControlPlane, findings: &mut Findings) -> Planned {
        let (prior, config) = (self.prior, self.config);
        let mut state = field::plan(self.fields(), prior, config, self.adopted);
        if config["name"].is_null() {
            let kept = prior["name"]
                .str()
                .filter(|name| naming::satisfies(name, config));
            state.set("name", kept.map_or(Tree::Unknown, Tree::from));
        }
        let changes = self.changes();
        wording::values_left_behind(&changes, self.backend.title(), findings);
        for mark in Mark::BOTH {
            let is_changed = changes
                .iter()
                .any(|change| change.path == mark.argument() || change.field.is_document());
            if mark.is_same(self.backend, prior, config) {
                state.set(mark.argument(), &prior[mark.argument()]);
            }
            let is_open = is_changed
                || prior[mark.effective()].is_null()
                || config["name_prefix"].is_unknown();
            state.set(
                mark.effective(),
                if is_open {
                    Tree::Unknown
                } else {
                    mark.restored(self.backend, prior, config, findings)
                },
            );
        }
        state.set(
            tags::ALL,
            self.session.tags.plan(self.fields(), prior, &state["tags"]),
        );
        let is_unfinished = prior.is_null() || status::needs_repair(prior);
        state.set(
            "status",
            if prior.is_null() {
                &Tree::Unknown
            } else {
                &prior["status"]
            },
        );
        if status::needs_repair(prior) {
            state.set("status", status::READY);
        }
        let (upgrades, target) = self.movement(control_plane, findings);
        let running = prior[VERSION].parsed::<Version>().filter(|_| !upgrades);
        state.set(
            VERSION,
            if upgrades || is_unfinished {
                &Tree::Unknown
            } else {
                &prior[VERSION]
            },
        );
        let version = target.as_ref().or(running.as_ref());
        let skew = match state::skew(
            self.backend,
            config,
            control_plane.version.as_ref(),
            version,
        ) {
            Some(skew) if config[self.backend.name()].is_wholly_known() || prior.is_set() => {
                skew.into()
            }
            None if !control_plane.moves && !upgrades && !is_unfinished => prior["skew"].clone(),
            _ => Tree::Unknown,
        };
        Planned {
            state: state.with("skew", skew),
            target,
            upgrades,
        }
    }

    fn resumes_upgrade(&self) -> bool {
        self.prior["status"] == status::UPGRADING
    }

    /// Whether the version may move, and where to if that is known.
    fn movement(
        &self,
        control_plane: &ControlPlane,
        findings: &mut Findings,
    ) -> (bool, Option<Version>) {
        let (prior, argument) = (self.prior, &self.config[VERSION_ARGUMENT]);
        let pin = argument.parsed::<Version>();
        if argument.is_unknown() {
            return (true, None);
        }
        let Some(running) = prior[VERSION].parsed::<Version>() else {
            let target = pin.or(control_plane.version.clone());
            return if prior.is_null() {
                (true, target)
            } else {
                (false, None)
            };
        };
        let is_adopted = self.adopted.contains(VERSION_ARGUMENT);
        let movement = match (&pin, &control_plane.version) {
            (Some(pin), _) => {
                let applied = prior[VERSION_ARGUMENT].parsed().filter(|_| !is_adopted);
                let movement = planner::pinned(pin, applied.as_ref(), &running);
                wording::pin_below(&movement, &super::subject(prior), pin, &running, findings);
                movement
            }
            (None, _)
                if is_adopted
                    && prior["skew.minors_behind"]
                        .int()
                        .is_some_and(|behind| behind > 0) =>
            {
                refuse_to_follow(
                    &super::subject(prior),
                    &running,
                    prior["skew.control_plane"].text(),
                    findings,
                );
                Move::Stay
            }
            (None, Some(version)) => planner::following(
                version,
                control_plane.moves || self.resumes_upgrade(),
                &running,
            ),
            (None, None) => return (control_plane.moves, None),
        };
        if let Move::Upgrade(target) = movement {
            (true, Some(target))
        } else {
            (false, None)
        }
    }

    /// The writes that take the pool from `prior` to `planned`, and whether there are any. Fixed settings are left
    /// out: either they already hold, or they are not for an edit to change.
    pub fn edit(&self, planned: &Tree, live: &Tree) -> (Edit, bool) {
        let mut edit = Edit::new(self.clean_config())
            .finishing(status::needs_repair(self.prior) && !self.resumes_upgrade());
        edit.version = self.prior[VERSION]
            .parsed()
            .filter(|_| self.resumes_upgrade());
        let changes = self.changes();
        for change in changes
            .iter()
            .filter(|change| change.path != "tags" && !change.replaces(live))
        {
            if let Some(value) = change.value() {
                edit.set(&change.path, value.clone());
            }
        }
        self.session
            .tags
            .write(self.fields(), &mut edit, self.prior, planned);
        let restores = Mark::BOTH
            .into_iter()
            .any(|mark| planned[mark.effective()] != self.prior[mark.effective()]);
        let has_writes = restores || !edit.is_empty();
        for mark in Mark::BOTH {
            let is_changed = changes.iter().any(|change| change.path == mark.argument());
            mark.write(self.backend, &mut edit, self.prior, is_changed);
        }
        (edit, has_writes)
    }
}

/// A migration never rolls nodes by surprise.
pub fn refuse_to_follow(
    subject: &str,
    running: &Version,
    control_plane: &str,
    findings: &mut Findings,
) {
    let detail = format!(
        "{subject} runs {running} under a control plane at {control_plane}. Without {VERSION_ARGUMENT} it would follow \
         the control plane and roll every node. To keep it as it is, write:\n\n  {VERSION_ARGUMENT} = \"{}\"\n\nTo \
         upgrade it, write \"{control_plane}\" instead. Once that is applied, the line can go.",
        running.minor()
    );
    findings.error(
        VERSION_ARGUMENT,
        "A pool that lags needs a version when it is taken over",
        detail,
    );
}
