//! The services that run clusters. Each is a [`Backend`], which knows its rules without any I/O,
//! and a [`Service`], which talks to it. Back ends never import each other.

mod access;
pub mod aks;
mod cache;
pub mod capi;
pub mod eks;
mod error;
pub mod gke;
pub mod http;
mod inventory;
pub mod kubernetes;
mod likeness;
mod lock;
mod op;
mod review;
mod rollback;
pub mod rosa;
mod rules;
mod service;
mod settings;
mod upkeep;
pub mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub use access::{Access, Credentials, Placement};
pub use cache::Cache;
pub use error::{Error, Refusal, Result, if_allowed};
pub use inventory::Inventory;
pub use lock::lock;
pub use op::Op;
pub use review::{ClusterReview, Creation, PoolReview, Preflight};
pub use rollback::{RollbackRequest, WayBack};
pub use service::Service;
pub use upkeep::{AbortOutcome, Availability, ImageOutcome, Operation, Reimage, Upkeep};

use crate::model::field::Field;
use crate::model::{
    ClusterId, Findings, LiveCluster, LivePool, Minor, SkewPolicy, Taint, Tree, Version,
};

pub static ALL: &[&dyn Backend] = &[&aks::Aks, &rosa::Rosa, &capi::Capi, &eks::Eks, &gke::Gke];

pub fn named(name: &str) -> Option<&'static dyn Backend> {
    ALL.iter()
        .copied()
        .find(|backend| backend.name().eq_ignore_ascii_case(name.trim()))
}

/// Reads the id of a cluster or a pool on any back end.
pub fn parse_id(text: &str) -> Result<Address, String> {
    let parsed = ALL
        .iter()
        .find_map(|backend| Some((*backend, backend.parse_id(text.trim())?)));
    let (backend, (cluster, pool)) = parsed.ok_or_else(|| {
        let forms: Vec<_> = ALL
            .iter()
            .map(|backend| format!("  {}: {}", backend.title(), backend.id_form()))
            .collect();
        format!(
            "{text:?} is not an id. The forms, with a pool's part in brackets, are:\n{}",
            forms.join("\n")
        )
    })?;
    Ok(Address {
        backend,
        cluster,
        pool,
    })
}

/// Whether case counts in this id of a cluster or a pool.
pub fn has_case(id: &str) -> bool {
    parse_id(id).is_ok_and(|it| it.cluster.has_case())
}

/// What two spellings of such an id have in common.
pub fn id_key(id: &str) -> String {
    if has_case(id) {
        id.to_owned()
    } else {
        id.to_lowercase()
    }
}

#[derive(Clone)]
pub struct Address {
    pub backend: &'static dyn Backend,
    pub cluster: ClusterId,
    pub pool: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The cluster's `default_node_pool`.
    Default,
    Additional,
    /// A pool with no nodes, made only to have the service accept its settings.
    Trial,
}

/// How a service can show that it would accept a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProofMethod {
    /// [`Service::try_pool`] gives a verdict.
    DryRun,
    TrialPool,
    /// Why there can be no proof, as a sentence.
    Impossible(&'static str),
}

/// What a live pool has in a free-form argument, and a pool made from a configuration would lack.
pub struct Residue {
    /// The argument.
    pub path: &'static str,
    /// The key of the document that `rest` belongs under, or empty.
    pub within: &'static str,
    pub rest: Json,
    /// The keys of `rest` that concern subnets, encryption, FIPS or the OS.
    pub vital_keys: Vec<String>,
}

/// Why a pool is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Departure {
    /// For good. Its cluster may be going too.
    Destroyed,
    /// Before its successor can be made, because the two have one name.
    ReplacedInPlace,
    /// Perhaps after its successor is ready. A provider is not told of `create_before_destroy`.
    ReplacedByStandIn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    Running,
    Stopped,
}

/// What a service accepts as a pool's name.
#[derive(Clone, Copy, Debug)]
pub struct NameRule {
    pub longest: usize,
    pub allows_hyphens: bool,
    pub reserved: &'static [&'static str],
}

impl NameRule {
    /// The random characters of a generated name, where there is room for them all.
    pub const SUFFIX: usize = 4;
}

/// The labels and taints that a service puts on a pool and that must stay there.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
}

/// A resource of another provider, as a `moved` block hands it over.
#[derive(Clone, Debug, Default)]
pub struct Migration {
    pub id: String,
    pub default_pool: Option<String>,
    /// The source's settings that have no argument here.
    pub unmanaged: Vec<String>,
    /// A cluster's settings that the service does not give back, under their names here.
    pub unreadable: Tree,
}

/// A pool to create. The settings are in clean spelling.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewPool {
    pub name: String,
    pub settings: Tree,
    pub version: Option<Version>,
    /// The size to start at and to wait for, also under the autoscaler.
    pub count: i64,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewCluster {
    pub settings: Tree,
    pub version: Option<Version>,
    pub default_pool: Option<NewPool>,
}

/// Settings reach these methods in clean spelling, and any part of them may be unknown.
pub trait Backend: Sync {
    /// The name of its blocks.
    fn name(&self) -> &'static str;

    /// Its name in messages.
    fn title(&self) -> &'static str;

    fn provider_block(&self) -> Field;

    /// The shared cluster arguments that it has, and its own block.
    fn cluster_fields(&self) -> &'static [Field];

    /// The shared pool arguments that it has for such a pool, and its own block.
    fn pool_fields(&self, pool: &Tree) -> &'static [Field];

    /// Every table that [`Self::pool_fields`] can give, each with its name in the docs.
    fn pool_variants(&self) -> Vec<(&'static str, &'static [Field])> {
        vec![(self.title(), self.pool_fields(&Tree::Null))]
    }

    /// The name of the table that such a pool has.
    fn pool_variant(&self, _pool: &Tree) -> &'static str {
        self.title()
    }

    /// What to do about a shared argument that such a pool lacks, if more than to remove it.
    fn advice_if_unsupported(&self, _pool: &Tree, _path: &str) -> Option<&'static str> {
        None
    }

    /// A live cluster's settings, without those that its configuration may not give.
    fn importable(&self, cluster: Tree) -> Tree {
        cluster
    }

    /// The block of `kubepool_versions`: the cluster settings that decide the catalogue, if there
    /// is one.
    fn catalogue_block(&self) -> Option<Field> {
        None
    }

    /// The block of the list `kubepool_cluster`: where to look for clusters.
    fn scope_block(&self) -> Field;

    fn availability(&self, operation: Operation) -> Availability;

    /// The parts of `parse_id`'s result that only this back end has.
    fn id_fields(&self) -> Vec<Field> {
        Vec::new()
    }

    /// Their values, and `cluster_name` if the id holds it.
    fn id_parts(&self, id: &ClusterId) -> Tree;

    /// The minor of the kubelet in a pool at this version, if that is known.
    fn kubelet_minor(&self, _pool: &Tree, version: &Version) -> Option<Minor> {
        Some(version.minor())
    }

    fn id_form(&self) -> &'static str;

    /// The cluster, and the pool if the id names one.
    fn parse_id(&self, text: &str) -> Option<(ClusterId, Option<String>)>;

    fn pool_id(&self, cluster: &ClusterId, name: &str) -> String {
        format!("{cluster}/{name}")
    }

    /// The policy for such a pool, or the usual one for a null pool.
    fn skew_policy(&self, pool: &Tree) -> SkewPolicy;

    /// The usual policy in a cluster with these settings.
    fn cluster_skew_policy(&self, _cluster: &Tree) -> SkewPolicy {
        self.skew_policy(&Tree::Null)
    }

    /// Whether only one of the service's versions can be meant.
    fn is_exact(&self, version: &Version) -> bool {
        !version.is_alias()
    }

    /// Whether the service upgrades every control plane unasked. A pool then follows only the
    /// version in the cluster's configuration, or each such upgrade would be a diff.
    fn upgrades_itself(&self) -> bool {
        false
    }

    /// If such a pool runs whatever version an image of the user's has, the argument that chooses
    /// the image. It then follows no control plane.
    fn image_argument(&self, _pool: &Tree) -> Option<&'static str> {
        None
    }

    fn name_rule(&self, pool: &Tree) -> NameRule;

    /// Whether a pool may have this name although it breaks the rule. If only a running pool may,
    /// the service's review has to refuse it for a new one.
    fn is_legacy_name(&self, _name: &str) -> bool {
        false
    }

    /// Where a live pool's settings can be read in two ways, reads them in the way of `state`.
    fn as_written(&self, _state: &Tree, _live: &mut Tree) {}

    /// Whether labels and taints with this key belong to the service.
    fn owns_key(&self, _key: &str) -> bool {
        false
    }

    fn marks(&self, _pool: &Tree) -> Marks {
        Marks::default()
    }

    /// Whether such a pool may be born with taints that only the service can tell.
    fn may_add_taints(&self, _pool: &Tree) -> bool {
        false
    }

    /// Whether the service makes and removes this pool by itself.
    fn owns_pool(&self, _pool: &LivePool) -> bool {
        false
    }

    /// The marks that such a pool's nodes must have, even if the pool's own API does not show them.
    fn node_marks(&self, pool: &Tree) -> Marks {
        self.marks(pool)
    }

    /// Whether the default pool is made by the request that makes the cluster, and so at its
    /// version.
    fn creates_default_pool(&self) -> bool {
        true
    }

    /// If the service makes no cluster without a pool, the settings of one that can stand in while
    /// such a cluster is created.
    fn scaffold(&self, _cluster: &Tree) -> Option<Tree> {
        None
    }

    /// The names of the live pools that a `default_node_pool` called `name` stands for.
    fn default_members(&self, cluster: &LiveCluster, name: &str) -> Vec<String> {
        cluster
            .pool(name)
            .map(|pool| pool.name.clone())
            .into_iter()
            .collect()
    }

    /// What one of those `members` has after the block's name in its own.
    fn member_suffix<'a>(&self, _members: &[String], _member: &'a str) -> &'a str {
        ""
    }

    /// What the docs of `default_node_pool` should say of this service.
    fn default_pool_note(&self) -> Option<&'static str> {
        None
    }

    /// The size of a pool that sets none.
    fn starting_size(&self, _cluster: &Tree, _role: Role) -> i64 {
        1
    }

    /// How such a pool can be proven, in `cluster` if that has been read.
    fn proof_method(&self, _pool: &Tree, _cluster: Option<&LiveCluster>) -> ProofMethod {
        ProofMethod::TrialPool
    }

    /// Whether such a pool has a setting that only a later control plane than this one allows.
    fn needs_upgrade(&self, _pool: &Tree, _control_plane: &Version) -> bool {
        false
    }

    /// Whether it implements [`Service::try_cluster`].
    fn has_cluster_dry_run(&self) -> bool {
        true
    }

    /// Whether a write can have it try again to make a pool that has failed.
    fn retries_failed_pools(&self) -> bool {
        true
    }

    /// Whether deleting or shrinking a pool waits for pod disruption budgets.
    fn heeds_budgets(&self) -> bool {
        true
    }

    /// Whether a trial pool was refused only for being one: for its size, or for want of a slot.
    fn concerns_only_trial(&self, _refusal: &Refusal) -> bool {
        false
    }

    /// The settings that a new pool takes from these `neighbours` where its configuration has none.
    /// One is unknown if the configuration rules all theirs out.
    fn implied_settings(&self, _pool: &Tree, _neighbours: &[&LivePool]) -> Tree {
        Tree::Null
    }

    /// The settings that a new pool takes from its cluster where its configuration has none.
    fn inherited_settings(&self, _cluster: &Tree) -> Tree {
        Tree::Null
    }

    /// The arguments, besides the name, of which no two clusters may have the same value.
    fn exclusive_settings(&self) -> &'static [&'static str] {
        &[]
    }

    fn residues(&self, _pool: &Tree, _live: &Tree, _cluster: &Tree) -> Vec<Residue> {
        Vec::new()
    }

    /// Whether a pool's delete can give [`Error::PoolNeeded`].
    fn keeps_last_pools(&self) -> bool {
        false
    }

    /// Whether a cluster with these planned values may get another `endpoint`.
    fn may_move_endpoint(&self, _planned: &Tree) -> bool {
        false
    }

    /// Edits that the service is known to refuse in place, although each argument by itself allows
    /// them. Each is a path, with the rule and a way to keep the cluster.
    fn barred_edits(
        &self,
        _live: &LiveCluster,
        _edited: &Tree,
    ) -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }

    /// The checks that need no credentials.
    fn check_cluster(&self, cluster: &Tree, findings: &mut Findings);

    fn check_pool(&self, pool: &Tree, role: Role, findings: &mut Findings);

    /// The rules that a running pool may break, being older than they are. Only a plan can tell.
    fn check_pool_unless_running(&self, _pool: &Tree, _: Role, _: &mut Findings) {}

    /// Whether the service will let this pool go.
    fn check_removal(
        &self,
        _cluster: &LiveCluster,
        _pool: &LivePool,
        _: Departure,
        _: &mut Findings,
    ) {
    }

    fn migrate_cluster(&self, _source_type: &str, _state: &Json) -> Option<Migration> {
        None
    }

    fn migrate_pool(&self, _source_type: &str, _state: &Json) -> Option<Migration> {
        None
    }

    /// Does no I/O: signing in waits for the first request.
    fn connect(&self, settings: &Tree) -> Result<Arc<dyn Service>>;
}
