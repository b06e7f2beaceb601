//! Takes a delete through the gate: reads what is there now, asks, and does as it is told.

use super::identity;
use super::intent::{Candidate, NextCluster};
use super::ledger::Predecessor;
use super::session::Connection;
use super::timeouts::Phase;
use crate::backend::{self, Backend, Error, NewCluster, Op, Result};
use crate::gate::{self, ClusterCase, Heir, Objection, PoolCase, Proof, Reason, Title, Verdict};
use crate::model::arguments::STOPPED;
use crate::model::{ClusterId, Edit, LiveCluster, Size, Tree};
use crate::tree;

/// In a cluster's proof or preflight, this stands for each name that its predecessor still holds.
pub const SCRATCH_NAME: &str = "kubepool-trial";

pub const WAYS_OUT: &str = "To do without a proof, make the new one first: give it another name, \
                            or a pool a name_prefix, and create_before_destroy. To delete \
                            regardless, set prove_replacements = false in the provider.";

/// For a plan's error, since `destroy` makes an ordinary plan first.
pub const TO_DESTROY: &str = "To destroy everything instead, run destroy with -refresh=false.";

pub fn unproven(why: &str) -> Error {
    Error::Blocked(format!(
        "Nothing was deleted, because the replacement could not be proven. {why}\n\n{WAYS_OUT}"
    ))
}

pub fn disproven(refusal: &Error) -> Error {
    Error::Blocked(format!(
        "Nothing was deleted, because the replacement would be refused:\n\n{refusal}\n\nPut that \
         right, or take the change back. If it needs something else that this plan does, apply \
         that first with -target. {WAYS_OUT}"
    ))
}

fn objection(objection: Objection, id: &str, cluster: &ClusterId) -> Error {
    let why = match objection {
        Objection::Namesake => return identity::namesake(id, cluster),
        Objection::Protected => {
            "it has deletion_protection. Apply deletion_protection = false first"
        }
        Objection::Unlabelled => "kubepool did not make it. Choose another name",
        Objection::NoHeir => "no pool is ready to take over from it. Apply again once one is",
    };
    Error::Blocked(format!("{id} was not deleted: {why}."))
}

/// What the gate is to make of a successor that nobody has tried yet.
pub fn initial_proof(connection: &Connection<'_>) -> Proof {
    if connection.session.proves_replacements() {
        Proof::Missing
    } else {
        Proof::Waived
    }
}

pub enum Passage {
    /// With the pool as it was, unless it had gone before.
    Deleted(Option<Predecessor>),
    LeftToCluster(Predecessor),
    NeedsProof(LiveCluster),
    NeedsGrowth {
        heir: usize,
        to: i64,
    },
}

pub struct PoolDeletion<'a> {
    pub connection: &'a Connection<'a>,
    pub op: Op,
    pub cluster: &'a ClusterId,
    pub name: &'a str,
    pub title: Title<'a>,
    pub ignores_budgets: bool,
}

impl PoolDeletion<'_> {
    /// Asks with the whole of `state`'s timeout, however long the successor's checks and proof took:
    /// a delete that gives up halfway keeps the successor from being made.
    pub async fn before_successor(&self, state: &Tree, proof: Proof) -> Result<Passage> {
        let op = self.connection.session.op(state, Phase::Delete);
        let deletion = Self { op, ..*self };
        deletion.ask(Reason::BeforeSuccessor(proof)).await
    }

    pub async fn ask(&self, reason: Reason<'_>) -> Result<Passage> {
        let (connection, op) = (self.connection, &self.op);
        let mut cluster = connection.service.read_cluster(op, self.cluster).await?;
        if let Some(cluster) = cluster.as_mut().filter(|it| it.pool(self.name).is_none()) {
            cluster.pools.extend(
                connection
                    .service
                    .read_pool(op, &cluster.id, self.name)
                    .await?,
            );
        }

        let verdict = gate::pool(&PoolCase {
            cluster: cluster.as_ref(),
            name: self.name,
            title: self.title,
            reason,
            ignores_budgets: self.ignores_budgets,
        });
        let Some((pool, cluster)) = cluster.and_then(|it| Some((it.pool(self.name)?.clone(), it)))
        else {
            return Ok(Passage::Deleted(None));
        };

        let old = Predecessor {
            cluster_uid: cluster.observed.uid.clone(),
            pool,
        };
        match verdict {
            Verdict::Delete(permit) => {
                // The wait is long, and each of many pools would hold a copy of all the others.
                drop(cluster);
                connection.delete_pool(op, permit).await?;
                Ok(Passage::Deleted(Some(old)))
            }
            Verdict::Gone => Ok(Passage::Deleted(None)),
            Verdict::LeaveToCluster => Ok(Passage::LeftToCluster(old)),
            Verdict::Prove => Ok(Passage::NeedsProof(cluster)),
            Verdict::Grow { heir, to } => Ok(Passage::NeedsGrowth { heir, to }),
            Verdict::Refuse(why) => {
                let id = connection.backend.pool_id(&cluster.id, self.name);
                Err(objection(why, &id, &cluster.id))
            }
        }
    }

    /// Deletes the pool once the candidates have the nodes to take over. Gives those that it grew.
    pub async fn hand_over(
        &self,
        candidates: &[Candidate],
        reason: for<'h> fn(&'h [Heir]) -> Reason<'h>,
    ) -> Result<Vec<String>> {
        let mut grown = Vec::new();
        loop {
            let (mut heirs, mut configs) = (Vec::new(), Vec::new());
            for Candidate {
                cluster,
                name,
                config,
            } in candidates
            {
                let service = self.connect(cluster)?.service;
                if let Some(pool) = service.read_pool(&self.op, cluster, name).await? {
                    heirs.push(Heir {
                        cluster: cluster.clone(),
                        pool,
                        size: Size::of(config),
                        was_grown: grown.contains(name),
                        is_meant_to_stop: config[STOPPED].is_true(),
                    });
                    configs.push(config);
                }
            }

            let Passage::NeedsGrowth { heir, to } = self.ask(reason(&heirs)).await? else {
                return Ok(grown);
            };
            self.grow(&heirs[heir], configs[heir], to).await?;
            grown.push(heirs[heir].pool.name.clone());
        }
    }

    /// An heir may be on another back end.
    pub fn connect(&self, cluster: &ClusterId) -> Result<Connection<'_>> {
        let address = backend::parse_id(cluster.as_str()).map_err(Error::Blocked)?;
        self.connection.session.connect(address.backend)
    }

    /// Not every service lets an autoscaled pool be given a size, but each honours a minimum.
    async fn grow(&self, heir: &Heir, config: &Tree, count: i64) -> Result<()> {
        tracing::info!("growing pool {} to {count} nodes", heir.pool.name);
        let write = async |path: &str, value: Tree| {
            let (op, mut edit) = (
                self.connection.session.op(config, Phase::Create),
                Edit::new(config.clone()).finishing(true),
            );
            edit.set(path, value);
            self.connect(&heir.cluster)?
                .update_pool(&op, &heir.cluster, &heir.pool.name, &edit)
                .await
        };

        let range = &heir.pool.observed.settings["autoscaling"];
        if range.is_null() {
            return write("node_count", count.into()).await;
        }
        let most = count.max(range["max_count"].int().unwrap_or(count));
        write(
            "autoscaling",
            tree! { "min_count" => count, "max_count" => most },
        )
        .await?;
        write("autoscaling", range.clone()).await
    }
}

pub struct ClusterDeletion<'a> {
    pub connection: &'a Connection<'a>,
    pub op: Op,
    pub id: &'a ClusterId,
    pub title: Title<'a>,
    pub is_protected: bool,
}

impl ClusterDeletion<'_> {
    pub async fn run(&self, next: Option<&NextCluster>) -> Result<()> {
        let mut successor = next.map(|_| initial_proof(self.connection));
        loop {
            let cluster = self
                .connection
                .service
                .read_cluster(&self.op, self.id)
                .await?;
            let case = ClusterCase {
                cluster: cluster.as_ref(),
                title: self.title,
                is_protected: self.is_protected,
                successor,
            };

            match (gate::cluster(&case), next) {
                (Verdict::Delete(permit), _) => {
                    return self.connection.delete_cluster(&self.op, permit).await;
                }
                (Verdict::Refuse(why), _) => return Err(objection(why, self.id.as_str(), self.id)),
                (Verdict::Prove, Some(next)) => {
                    prove_cluster(self.connection, &self.op, next).await?;
                    successor = Some(Proof::Given);
                }
                _ => return Ok(()),
            }
        }
    }
}

/// Takes out of a dry run the values that no two clusters may share, and that `old` still has.
pub fn avoid_exclusive_settings(backend: &dyn Backend, old: &LiveCluster, new: &mut NewCluster) {
    for path in backend.exclusive_settings() {
        if new.settings[*path].is_set() && new.settings[*path] == old.observed.settings[*path] {
            new.settings.set(path, SCRATCH_NAME);
        }
    }
}

/// Has the new cluster's service judge it, once for the old cluster and all its pools.
pub async fn prove_cluster(connection: &Connection<'_>, op: &Op, next: &NextCluster) -> Result<()> {
    let (id, new) = next.request.as_ref().map_err(|why| unproven(why))?;
    let session = connection.session;

    let dry_run = async {
        let address = backend::parse_id(id).map_err(Error::Blocked)?;
        let service = session.connect(address.backend)?.service;
        let (mut id, mut new) = (address.cluster, new.clone());

        if service.read_cluster(op, &id).await?.is_some() {
            if !next.succeeds(&id) {
                return Err(unproven(&format!("Another cluster has the id {id}.")));
            }
            new.settings.set("name", SCRATCH_NAME);
            id = service.cluster_id(op, &new.settings).await?.unwrap_or(id);
        }

        let former = next
            .replaces
            .first()
            .and_then(|id| backend::parse_id(id).ok());
        if let Some(former) = former.filter(|it| it.backend.name() == address.backend.name())
            && let Some(old) = service.read_cluster(op, &former.cluster).await?
        {
            avoid_exclusive_settings(address.backend, &old, &mut new);
        }

        match service.try_cluster(op, &id, &new).await {
            Err(Error::NoVerdict(why)) => Err(unproven(&why)),
            Err(refusal @ (Error::Refused(_) | Error::Blocked(_))) => Err(disproven(&refusal)),
            outcome => outcome,
        }
    };
    let proofs = &session.ledger.deeds.cluster_proofs;
    proofs.get(op, id, async { Ok(dry_run.await) }).await?
}
