//! Fits a resource's lifecycle to `tf-provider`'s trait: findings become diagnostics, and state
//! takes its schema's shape.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value as Json;
use tf_provider::schema::Schema;
use tf_provider::{AttributePath, Diagnostics, Resource};

use super::intent::Intent;
use super::ledger::{Call, Claim, Fate, Stake};
use super::lifecycle::{ApplyRequest, Lifecycle, PlanReply, PlanRequest};
use super::memory::{Memory, Origin, Stored};
use super::session::{Session, SessionSlot};
use super::strict::Watch;
use super::{conflicts, identity, inherited, placeholders, schema, wording};
use crate::backend::{self, Migration, Result};
use crate::model::field::{self, Presence};
use crate::model::{Findings, Tree, Warning};
use crate::plugin::{Evolving, diagnostic, fail};

/// Raise it when an attribute changes its type or meaning, and convert older state in
/// `upgrade_state`. Adding an attribute needs neither.
const SCHEMA_VERSION: i64 = 1;

pub struct Managed<L> {
    session: SessionSlot,
    lifecycle: L,
}

impl<L: Lifecycle> Managed<L> {
    pub fn new(session: SessionSlot, lifecycle: L) -> Self {
        Self { session, lifecycle }
    }

    fn finish<T>(
        &self,
        diags: &mut Diagnostics,
        verb: &str,
        result: Result<T>,
        mut findings: Findings,
    ) -> Option<T> {
        let result = result.map_err(|error| {
            wording::failure(&format!("{verb} the {}", L::NOUN), &error, &mut findings)
        });
        wording::report(findings, diags);
        result.ok()
    }

    fn shaped(&self, stored: Stored) -> (Tree, Memory) {
        (
            field::shape(self.lifecycle.fields(), &stored.state),
            stored.memory,
        )
    }

    fn adopt(&self, diags: &mut Diagnostics, migration: &Migration) -> Option<(Tree, Memory)> {
        let state = self
            .lifecycle
            .stub(migration)
            .map_err(|problem| fail(diags, "Invalid id", problem))
            .ok()?;
        Some(self.shaped(Stored {
            state,
            memory: Memory::stub(),
        }))
    }

    /// Gives the planned state and private state, and the paths that force a replacement.
    async fn plan(
        &self,
        diags: &mut Diagnostics,
        request: PlanRequest<'_>,
    ) -> Option<(Tree, Memory, Vec<String>)> {
        let (session, mut findings) = (self.session.get(), Findings::default());
        if let Some(id) = request.prior.state["id"].str() {
            session.ledger.census.note(&request.prior.state);
            session.ledger.census.decide(id, Fate::Stays);
            conflicts::claim(
                &session,
                L::NOUN,
                &Claim::id(id),
                Stake::Keeps,
                &mut findings,
            );
        }

        if placeholders::as_unknown(request.config) != *request.config {
            self.lifecycle.validate(request.config, &mut findings);
            if findings.has_errors() {
                wording::report(findings, diags);
                return None;
            }
        }
        let result = self.lifecycle.plan(&session, request, &mut findings).await;
        if request.is_repetition(&session) {
            findings.drop_forecasts();
        }
        let PlanReply {
            state,
            intent,
            replace,
        } = self.finish(diags, "plan", result, findings)?;

        // A replacement's delete is given this private state, and leaves it behind if it fails.
        let old = request.predecessor.unwrap_or(request.prior);
        let memory = old.memory.clone().intending(Intent {
            predecessor: old.state.clone(),
            ..intent
        });
        Some((
            field::shape(self.lifecycle.fields(), &state),
            memory,
            replace,
        ))
    }

    /// The session of a call that may write.
    fn applying(&self) -> Arc<Session> {
        let session = self.session.get();
        session.ledger.deeds.begin();
        session
    }
}

#[async_trait]
impl<L: Lifecycle> Resource for Managed<L> {
    type State<'a> = Tree;
    type PrivateState<'a> = Memory;
    type ProviderMetaState<'a> = ();

    fn schema(&self, _: &mut Diagnostics) -> Option<Schema> {
        Some(schema::resource(
            SCHEMA_VERSION,
            L::DOC,
            self.lifecycle.fields(),
            &|path| self.lifecycle.explain(path),
        ))
    }

    async fn validate<'a>(&self, diags: &mut Diagnostics, config: Tree) -> Option<()> {
        let mut findings = Findings::default();
        self.lifecycle
            .validate(&placeholders::as_unknown(&config), &mut findings);
        self.finish(diags, "validate", Ok(()), findings)
    }

    async fn import<'a>(&self, diags: &mut Diagnostics, id: String) -> Option<(Tree, Memory)> {
        self.adopt(
            diags,
            &Migration {
                id,
                ..Migration::default()
            },
        )
    }

    async fn read<'a>(
        &self,
        diags: &mut Diagnostics,
        state: Tree,
        memory: Memory,
        (): (),
    ) -> Option<(Tree, Memory)> {
        let (session, mut findings) = (self.session.get(), Findings::default());
        let _reading = session.ledger.census.begin(Call::Read);

        let is_first_read = memory.origin == Origin::Stub;
        let mut stored = Stored {
            state: state.clone(),
            memory: memory.unapplied(),
        };
        let watch = Watch::begin(&mut stored, session.has_strict_drift());
        let mut result = self.lifecycle.read(&session, stored, &mut findings).await;
        if let Ok(stored) = &mut result {
            watch.end(stored);
            inherited::note_failure(stored, is_first_read);
            session.ledger.census.note_read(&state, &stored.state);
        }
        self.finish(diags, "read", result, findings)
            .map(|stored| self.shaped(stored))
    }

    async fn plan_create<'a>(
        &self,
        diags: &mut Diagnostics,
        _: Tree,
        config: Tree,
        (): (),
    ) -> Option<(Tree, Memory)> {
        let request = PlanRequest {
            prior: Stored::none(),
            config: &config,
            predecessor: None,
        };
        let (state, memory, _) = self.plan(diags, request).await?;
        Some((state, memory))
    }

    async fn plan_update<'a>(
        &self,
        diags: &mut Diagnostics,
        state: Tree,
        _: Tree,
        config: Tree,
        memory: Memory,
        (): (),
    ) -> Option<(Tree, Memory, Vec<AttributePath>)> {
        if memory.origin == Origin::Stub {
            let detail = "It has been imported or moved but not read. Plan without \
                          -refresh=false, and with provider settings that are known.";
            fail(
                diags,
                format!("The {} has to be read first", L::NOUN),
                detail,
            );
            return None;
        }

        let mut prior = Stored { state, memory };
        let assumed = inherited::overlooking_failure(&prior);
        let actual = std::mem::replace(&mut prior.state, assumed);
        let request = PlanRequest {
            prior: &prior,
            config: &config,
            predecessor: None,
        };
        let (state, memory, replace) = self.plan(diags, request).await?;
        Some((
            if state == prior.state { actual } else { state },
            memory,
            replace
                .iter()
                .map(|path| wording::attribute(path))
                .collect(),
        ))
    }

    async fn plan_destroy<'a>(
        &self,
        diags: &mut Diagnostics,
        state: Tree,
        memory: Memory,
        (): (),
    ) -> Option<Memory> {
        let (session, mut findings) = (self.session.get(), Findings::default());
        let (prior, id) = (
            Stored {
                state: state.clone(),
                memory,
            },
            state["id"].text(),
        );
        session.ledger.census.decide(id, Fate::Goes);
        conflicts::claim(
            &session,
            L::NOUN,
            &Claim::id(id),
            Stake::Destroys,
            &mut findings,
        );
        identity::refuse_if_in_doubt(&prior, &mut findings);

        let intent = self
            .lifecycle
            .plan_destroy(&session, &prior, &mut findings)
            .await;
        if session.ledger.deeds.has_begun() {
            findings.drop_forecasts();
        }
        self.finish(diags, "plan", Ok(prior.memory.intending(intent)), findings)
    }

    async fn create<'a>(
        &self,
        diags: &mut Diagnostics,
        state: Tree,
        config: Tree,
        memory: Memory,
        (): (),
    ) -> Option<(Tree, Memory)> {
        let (session, mut findings) = (self.applying(), Findings::default());
        let request = ApplyRequest {
            prior: Stored::none(),
            planned: &Stored { state, memory },
            config: &config,
        };

        let result = self
            .lifecycle
            .create(&session, request, &mut findings)
            .await;
        self.finish(diags, "create", result, findings)
            .map(|stored| self.shaped(stored))
    }

    async fn update<'a>(
        &self,
        diags: &mut Diagnostics,
        prior: Tree,
        state: Tree,
        config: Tree,
        memory: Memory,
        (): (),
    ) -> Option<(Tree, Memory)> {
        let (session, mut findings) = (self.applying(), Findings::default());
        let unchanged = Stored {
            state: prior,
            memory: memory.clone().unapplied(),
        };
        let request = ApplyRequest {
            prior: &unchanged,
            planned: &Stored { state, memory },
            config: &config,
        };

        let result = self
            .lifecycle
            .update(&session, request, &mut findings)
            .await;
        Some(
            self.shaped(
                self.finish(diags, "update", result, findings)
                    .unwrap_or(unchanged),
            ),
        )
    }

    async fn destroy<'a>(
        &self,
        diags: &mut Diagnostics,
        state: Tree,
        memory: Memory,
        (): (),
    ) -> Option<()> {
        let mut findings = Findings::default();
        let result = self
            .lifecycle
            .destroy(&self.applying(), &Stored { state, memory }, &mut findings)
            .await;
        self.finish(diags, "delete", result, findings)
    }
}

#[async_trait]
impl<L: Lifecycle> Evolving<Tree, Memory> for Managed<L> {
    fn upgrade_state(&self, diags: &mut Diagnostics, version: i64, stored: &Json) -> Option<Tree> {
        if version > SCHEMA_VERSION {
            let detail = format!(
                "It has schema version {version}, and this release knows {SCHEMA_VERSION}. \
                 Upgrade kubepool."
            );
            fail(diags, "The state is from a newer release", detail);
            return None;
        }
        let state = field::shape(self.lifecycle.fields(), &stored.into());
        let session = self.session.get();
        session.ledger.census.note(&state);
        self.lifecycle.note_stored(&session, &state);
        Some(state)
    }

    fn move_state(
        &self,
        diags: &mut Diagnostics,
        source_type: &str,
        stored: &Json,
    ) -> Option<(Tree, Memory)> {
        let Some(migration) = backend::ALL
            .iter()
            .find_map(|it| self.lifecycle.migrate(*it, source_type, stored))
        else {
            let detail = format!(
                "A {source_type} cannot become a kubepool {}. Import it by its id instead.",
                L::NOUN
            );
            fail(diags, "Unsupported move", detail);
            return None;
        };

        if !migration.unmanaged.is_empty() {
            let detail = format!(
                "These settings of {} have no argument in kubepool. They stay as they are, and \
                 nothing will notice if they change. To go on managing one, put it in \
                 extra_properties.\n\n  - {}",
                migration.id,
                migration.unmanaged.join("\n  - ")
            );
            let mut findings = Findings::default();
            findings.warning("", Warning::SettingsUnmanaged, detail);
            wording::report(findings, diags);
        }
        self.adopt(diags, &migration)
    }

    async fn plan_successor(
        &self,
        diags: &mut Diagnostics,
        config: Tree,
        mut memory: Memory,
    ) -> Option<(Tree, Memory)> {
        let state = std::mem::take(&mut memory.intent.predecessor);
        let predecessor = Stored { state, memory };
        let request = PlanRequest {
            prior: Stored::none(),
            config: &config,
            predecessor: Some(&predecessor),
        };

        let (state, memory, _) = self.plan(diags, request).await?;
        Some((state, memory))
    }

    fn after_failed_delete(&self, state: &Tree, mut planned: Memory) -> Memory {
        if let Some(heirs) = self
            .session
            .get()
            .ledger
            .deeds
            .take_heirs(state["id"].text())
        {
            planned.heirs = heirs;
        }
        planned.unapplied()
    }

    fn refuse_secrets(&self, diags: &mut Diagnostics, config: Tree) {
        let fields = field::walk(self.lifecycle.fields());
        for (path, _) in fields
            .iter()
            .filter(|(path, it)| it.presence == Presence::Secret && config[path].is_set())
        {
            let detail = "kubepool keeps secrets out of state, which takes Terraform or OpenTofu \
                          1.11 or later.";
            diags.add_error(diagnostic(
                "This CLI has no write-only attributes",
                detail,
                wording::attribute(path),
            ));
        }
    }
}
