//! Fits a resource's lifecycle to `tf-provider`'s trait: findings become diagnostics, and state takes its schema's shape.

use async_trait::async_trait;
use serde_json::Value as Json;
use tf_provider::schema::Schema;
use tf_provider::{AttributePath, Diagnostics, Resource};

use super::lifecycle::{ApplyRequest, Lifecycle, PlanReply, PlanRequest};
use super::memory::{Memory, Origin, Stored};
use super::session::SessionSlot;
use super::{placeholders, schema, wording};
use crate::backend::{self, Migration, Result};
use crate::model::field::{self, Presence};
use crate::model::{Findings, Tree};
use crate::plugin::{Evolving, diagnostic, fail};

/// Raise it when an attribute changes its type or meaning, and convert older state in `upgrade_state`.
/// Adding an attribute needs neither.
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

    async fn plan(
        &self,
        diags: &mut Diagnostics,
        prior: Stored,
        config: &Tree,
    ) -> Option<PlanReply> {
        let mut findings = Findings::default();
        if placeholders::as_unknown(config) != *config {
            self.lifecycle.validate(config, &mut findings);
            if findings.has_errors() {
                wording::report(findings, diags);
                return None;
            }
        }

        let request = PlanRequest {
            prior: &prior,
            config,
        };
        let result = self
            .lifecycle
            .plan(&self.session.get(), request, &mut findings)
            .await;
        self.finish(diags, "plan", result, findings)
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
        let mut findings = Findings::default();
        let result = self
            .lifecycle
            .read(&self.session.get(), Stored { state, memory }, &mut findings)
            .await;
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
        self.plan(diags, Stored::default(), &config)
            .await
            .map(|plan| self.shaped(plan.planned))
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
            let detail = "It has been imported or moved but not read. Plan without -refresh=false, and with provider \
                          settings that are known.";
            fail(
                diags,
                format!("The {} has to be read first", L::NOUN),
                detail,
            );
            return None;
        }
        let plan = self.plan(diags, Stored { state, memory }, &config).await?;
        let (state, memory) = self.shaped(plan.planned);
        Some((
            state,
            memory,
            plan.replace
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
        let (prior, mut findings) = (Stored { state, memory }, Findings::default());
        self.lifecycle
            .plan_destroy(&self.session.get(), &prior, &mut findings)
            .await;
        // The CLIs store the intent of a replacement whose delete failed, and it must not reach a plain delete.
        self.finish(diags, "plan", Ok(prior.memory.unapplied()), findings)
    }

    async fn create<'a>(
        &self,
        diags: &mut Diagnostics,
        state: Tree,
        config: Tree,
        memory: Memory,
        (): (),
    ) -> Option<(Tree, Memory)> {
        let (session, mut findings) = (self.session.get(), Findings::default());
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
        let (session, mut findings) = (self.session.get(), Findings::default());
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
            .destroy(
                &self.session.get(),
                &Stored { state, memory },
                &mut findings,
            )
            .await;
        self.finish(diags, "delete", result, findings)
    }
}

impl<L: Lifecycle> Evolving<Tree, Memory> for Managed<L> {
    fn upgrade_state(&self, diags: &mut Diagnostics, version: i64, stored: &Json) -> Option<Tree> {
        if version > SCHEMA_VERSION {
            let detail = format!(
                "It has schema version {version}, and this release knows {SCHEMA_VERSION}. Upgrade kubepool."
            );
            fail(diags, "The state is from a newer release", detail);
            return None;
        }
        let state = field::shape(self.lifecycle.fields(), &stored.into());
        self.lifecycle.note_stored(&self.session.get(), &state);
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
                "These settings of {} have no argument in kubepool. They stay as they are, and nothing will notice if \
                 they change. To go on managing one, put it in extra_properties.\n\n  - {}",
                migration.id,
                migration.unmanaged.join("\n  - ")
            );
            diags.add_warning(diagnostic(
                "Some settings are no longer managed",
                detail,
                AttributePath::root(),
            ));
        }
        self.adopt(diags, &migration)
    }

    fn expect_replacement(&self, replaced: Memory) {
        let session = self.session.get();
        replaced
            .intent
            .claims
            .iter()
            .for_each(|claim| session.ledger.release(claim));
    }

    fn refuse_secrets(&self, diags: &mut Diagnostics, config: Tree) {
        let fields = field::walk(self.lifecycle.fields());
        for (path, _) in fields
            .iter()
            .filter(|(path, it)| it.presence == Presence::Secret && config[path].is_set())
        {
            let detail = "kubepool keeps secrets out of state, which takes Terraform or OpenTofu 1.11 or later.";
            diags.add_error(diagnostic(
                "This CLI has no write-only attributes",
                detail,
                wording::attribute(path),
            ));
        }
    }
}
