use async_trait::async_trait;
use serde_json::Value as Json;

use super::apply::{Applier, Binding};
use super::plan::{self, Subject, refuse_deletion};
use super::{DEFAULT_POOL, review, schema, state};
use crate::backend::{self, Address, Backend, Error, Migration, Op, Result};
use crate::model::field::Field;
use crate::model::{Findings, Tree};
use crate::provider::managed::{Lifecycle, Plan, Stored};
use crate::provider::memory::{Intent, Memory};
use crate::provider::pool::validate::backend_of_block;
use crate::provider::session::Session;
use crate::provider::status::{self, VERSION};
use crate::provider::timeouts::Phase;
use crate::provider::wording;
use crate::tree;

pub struct Cluster;

fn address(cluster: &Tree) -> Result<Address> {
    backend::parse_id(cluster["id"].text()).map_err(Error::Blocked)
}

/// `state`, with the default pool as far as the apply has bound it.
fn bound(mut state: Tree, mut memory: Memory, binding: Binding) -> Stored {
    if let Some(name) = binding.name.filter(|_| state[DEFAULT_POOL].is_set()) {
        state.slot(DEFAULT_POOL).set("name", name);
    }
    memory.default_pools = binding.members;
    Stored { state, memory }
}

impl Applier<'_> {
    async fn observe(&self, op: &Op, stored: Stored, has_finished: bool) -> Result<Stored> {
        let mut live = self.link.fresh_cluster(op, self.id).await?;
        // Our own operations have ended. Anything that is running now is the service's, and began from that version.
        for observed in live
            .pools
            .iter_mut()
            .map(|pool| &mut pool.observed)
            .chain([&mut live.observed])
        {
            observed.version_is_settled |= has_finished;
        }
        state::refresh(self.link, op, stored, &live, &mut Findings::default()).await
    }

    /// The state after an apply that succeeded: what the plan promised, and the rest from the service.
    async fn conclude(&self, memory: Memory, binding: Binding) -> Result<Stored> {
        let known = self
            .planned
            .resolved_from(&tree! { "id" => self.id.as_str() });
        let observed = self
            .observe(&self.op(Phase::Read), bound(known, memory, binding), true)
            .await?;
        let state = self.planned.resolved_from(&observed.state);
        Ok(Stored {
            memory: observed.memory.applied(self.subject.config, &state),
            state,
        })
    }

    /// The state after an apply that failed: `stored`, corrected by whatever the service still tells us.
    async fn salvage(&self, stored: Stored) -> Stored {
        self.observe(&self.link.session.last_look(), stored.clone(), false)
            .await
            .unwrap_or(stored)
    }
}

#[async_trait]
impl Lifecycle for Cluster {
    const NOUN: &str = "cluster";
    const DOC: &str =
        "A Kubernetes cluster on AKS, on ROSA with hosted control planes, or under Cluster API.";

    fn fields(&self) -> &'static [Field] {
        &schema::FIELDS
    }

    fn explain(&self, path: &str) -> Option<String> {
        schema::explain(path)
    }

    fn validate(&self, config: &Tree, findings: &mut Findings) {
        schema::validate(config, findings);
    }

    fn stub(&self, migration: &Migration) -> Result<Tree, String> {
        let Address { cluster, pool, .. } = backend::parse_id(&migration.id)?;
        if pool.is_some() {
            return Err(format!("This is a pool's id. Its cluster's is {cluster}."));
        }
        let default_pool = migration
            .default_pool
            .as_deref()
            .map(|name| tree! { "name" => name });
        Ok(
            tree! { "id" => cluster.as_str(), "name" => cluster.name(), DEFAULT_POOL => default_pool },
        )
    }

    fn migrate(&self, backend: &dyn Backend, source_type: &str, state: &Json) -> Option<Migration> {
        backend.migrate_cluster(source_type, state)
    }

    fn note_stored(&self, session: &Session, state: &Tree) {
        if state["deletion_protection"].is_true() {
            session.ledger.note_in_state(state["id"].text(), true);
        }
    }

    async fn read(
        &self,
        session: &Session,
        stored: Stored,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = address(&stored.state)?;
        let Some(link) = session.try_connect(address.backend)? else {
            return Ok(stored);
        };
        let op = session.op(&stored.state, Phase::Read);
        let Some(live) = link.cluster(&op, &address.cluster).await? else {
            return Ok(Stored::default());
        };
        session.ledger.note_in_state(
            live.id.as_str(),
            stored.state["deletion_protection"].is_true(),
        );
        state::refresh(&link, &op, stored, &live, findings).await
    }

    async fn plan(
        &self,
        session: &Session,
        prior: &Stored,
        config: &Tree,
        findings: &mut Findings,
    ) -> Result<Plan> {
        plan::plan(session, prior, config, findings).await
    }

    async fn plan_destroy(&self, session: &Session, prior: &Stored, findings: &mut Findings) {
        if prior.state["deletion_protection"].is_true() {
            return refuse_deletion(&prior.state, "This plan would delete it.", findings);
        }
        let Ok(address) = address(&prior.state) else {
            return;
        };
        let Ok(Some(link)) = session.try_connect(address.backend) else {
            return;
        };
        let live = link
            .cluster(&session.op(&prior.state, Phase::Read), &address.cluster)
            .await
            .ok()
            .flatten();
        review::warn_of_deletion("deletes", &prior.state, live.as_deref(), "", findings);
    }

    async fn create(
        &self,
        session: &Session,
        planned: Stored,
        config: &Tree,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let unknown =
            || Error::Blocked("The cluster's back end and id are still unknown.".to_owned());
        let link = session.connect(backend_of_block(config).ok_or_else(unknown)?)?;
        let subject = Subject {
            session,
            backend: link.backend,
            prior: &Stored::default(),
            config,
        };
        let op = session.op(config, Phase::Create);
        let id = link
            .service
            .cluster_id(&op, &subject.clean_config())
            .await?
            .ok_or_else(unknown)?;
        let applier = Applier {
            subject,
            link: &link,
            id: &id,
            planned: &planned.state,
            has_begun_upgrade: false.into(),
        };
        let mut binding = Binding::default();
        let new = applier.new_cluster(&mut binding).await?;
        let outcome = match link
            .write(link.service.create_cluster(&op, &id, &new))
            .await
        {
            Err(Error::Taken) => {
                let detail = format!(
                    "It was left as it is.\n\nIf this apply was to replace it: a pool's create_before_destroy spreads \
                     to its cluster, so the new cluster has to be made while the old one still has the name. Give the \
                     new cluster another name, or take create_before_destroy off its pools for this apply, or destroy \
                     the cluster first.\n\nOtherwise choose another name, or import it:\n\n{}",
                    wording::import_block("kubepool_cluster", id.as_str())
                );
                findings.error(
                    "name",
                    format!("{} already exists", super::subject(config)),
                    detail,
                );
                return Ok(Stored::default());
            }
            Err(error) if !op.has_written() => return Err(error),
            Err(error) => Err(error),
            // A service may not take every setting of the default pool along with the cluster.
            Ok(()) => {
                applier
                    .default_pool(
                        &Intent {
                            rotates_pool: true,
                            ..Intent::default()
                        },
                        &mut binding,
                    )
                    .await
            }
        };
        session.ledger.note_created(&id);
        let outcome = match outcome {
            Ok(()) => applier.conclude(Memory::default(), binding.clone()).await,
            Err(error) => Err(error),
        };
        let error = match outcome {
            Ok(stored) => return Ok(stored),
            Err(error) => error,
        };
        wording::unfinished_create(Self::NOUN, id.as_str(), &error, findings);
        let progress = tree! { "id" => id.as_str(), "status" => status::CREATING, VERSION => new.version.as_ref() };
        let known = progress.clone().with(DEFAULT_POOL, progress);
        let stub = bound(
            planned.state.resolved_from(&known),
            Memory::default(),
            binding,
        );
        if !findings.has_errors() {
            return Ok(stub);
        }
        // It is tainted now, and protection would leave no way to replace it.
        Ok(applier
            .salvage(Stored {
                state: stub.state.with("deletion_protection", false),
                ..stub
            })
            .await)
    }

    async fn update(
        &self,
        session: &Session,
        prior: &Tree,
        planned: Stored,
        config: &Tree,
        findings: &mut Findings,
    ) -> Result<Stored> {
        let address = address(prior)?;
        let link = session.connect(address.backend)?;
        let before = Stored {
            state: prior.clone(),
            memory: planned.memory.clone().unapplied(),
        };
        let subject = Subject {
            session,
            backend: link.backend,
            prior: &before,
            config,
        };
        let applier = Applier {
            subject,
            link: &link,
            id: &address.cluster,
            planned: &planned.state,
            has_begun_upgrade: false.into(),
        };
        let mut binding = Binding::of(prior, &before.memory);
        let outcome = match applier.update(&planned.memory.intent, &mut binding).await {
            Ok(()) => {
                applier
                    .conclude(before.memory.clone(), binding.clone())
                    .await
            }
            Err(error) => Err(error),
        };
        match outcome {
            Ok(stored) => Ok(stored),
            Err(error) => {
                wording::unfinished_update(
                    &format!("cluster {:?}", prior["name"].text()),
                    &error,
                    findings,
                );
                let state = applier.after_failure(&planned.memory.intent);
                Ok(applier
                    .salvage(bound(state, before.memory.clone(), binding))
                    .await)
            }
        }
    }

    async fn destroy(
        &self,
        session: &Session,
        prior: &Stored,
        findings: &mut Findings,
    ) -> Result<()> {
        let prior = &prior.state;
        if prior["deletion_protection"].is_true() {
            refuse_deletion(prior, "This apply would delete it.", findings);
            return Ok(());
        }
        let address = address(prior)?;
        let link = session.connect(address.backend)?;
        link.write(
            link.service
                .delete_cluster(&session.op(prior, Phase::Delete), &address.cluster),
        )
        .await
    }
}
