//! Cluster API, through a management cluster's Kubernetes API, with v1beta2 and server-side apply.
//!
//! A cluster or a pool is several objects. They are handled as one JSON *graph* with a key for
//! each, which the field tables map into, so that every write is a read, a change, and an apply of
//! the difference.

mod access;
mod aso;
mod baseline;
mod checks;
mod cloud_names;
mod clusters;
mod codecs;
mod conditions;
mod control_plane;
mod decode;
mod fields;
mod fit;
mod graph;
mod id;
mod inference;
mod inventory;
mod kube;
mod legibility;
mod machine;
mod managed_fields;
mod manifest;
mod node_config;
mod objects;
mod pools;
mod residue;
mod review;
mod rollback;
mod rollout;
mod rosa_upgrade;
mod service;
mod shape;
mod topology;
mod waiting;
mod writes;

use std::sync::Arc;

use super::{
    Availability, Backend, Departure, Marks, NameRule, Operation, ProofMethod, Residue, Result,
    Role, Service, kubernetes, rules, settings,
};
use crate::model::field::{Field, document};
use crate::model::{
    ClusterId, Findings, LiveCluster, LivePool, Minor, SkewPolicy, Tree, Version, labels,
};
use control_plane::ControlPlane;
use id::{cluster_id, namespace};
use shape::Shape;

const BACKEND: &str = "capi";

pub struct Capi;

impl Backend for Capi {
    fn name(&self) -> &'static str {
        BACKEND
    }

    fn title(&self) -> &'static str {
        "Cluster API"
    }

    fn provider_block(&self) -> Field {
        let doc = "How to reach the management cluster, with the kubernetes provider's arguments \
                   and variables.";
        settings::block(BACKEND, doc, kubernetes::settings())
    }

    fn cluster_fields(&self) -> &'static [Field] {
        &fields::CLUSTER
    }

    fn pool_fields(&self, pool: &Tree) -> &'static [Field] {
        topology::pool_fields(pool).unwrap_or_else(|| fields::pool(Shape::of(pool)))
    }

    fn pool_variants(&self) -> Vec<(&'static str, &'static [Field])> {
        Shape::ALL
            .iter()
            .map(|shape| (shape.title(), fields::pool(*shape)))
            .chain([topology::pool_variant()])
            .collect()
    }

    fn pool_variant(&self, pool: &Tree) -> &'static str {
        if topology::is_entry(pool) {
            return topology::TITLE;
        }
        Shape::of(pool).title()
    }

    fn advice_if_unsupported(&self, pool: &Tree, _: &str) -> Option<&'static str> {
        topology::is_entry(pool).then_some(topology::ADVICE)
    }

    fn importable(&self, cluster: Tree) -> Tree {
        topology::importable(cluster)
    }

    fn scope_block(&self) -> Field {
        inventory::scope_block()
    }

    fn availability(&self, operation: Operation) -> Availability {
        Availability::Lacking(match operation {
            Operation::UpgradeNodeImage => {
                "It does not know which image is the newest. Name one in the pool's \
                 capi.infrastructure.spec, or in its class's variables."
            }
            Operation::Abort => {
                "Its controllers work towards the spec for as long as it stands. To hold them, set \
                 spec.paused on the Cluster."
            }
        })
    }

    fn id_fields(&self) -> Vec<Field> {
        vec![Field::text(
            "namespace",
            "Under Cluster API, the namespace. Otherwise null.",
        )]
    }

    fn id_parts(&self, id: &ClusterId) -> Tree {
        crate::tree! { "cluster_name" => id.name(), "namespace" => namespace(id) }
    }

    fn kubelet_minor(&self, pool: &Tree, version: &Version) -> Option<Minor> {
        if Shape::of(pool) == Shape::Rosa {
            rules::openshift_kubelet(version)
        } else {
            Some(version.minor())
        }
    }

    fn id_form(&self) -> &'static str {
        "capi/NAMESPACE/NAME[/POOL]"
    }

    fn parse_id(&self, text: &str) -> Option<(ClusterId, Option<String>)> {
        let text = text.to_lowercase();
        let parts: Vec<&str> = text.strip_prefix("capi/")?.split('/').collect();
        let is_valid =
            (2..=3).contains(&parts.len()) && parts.iter().all(|part| labels::is_subdomain(part));
        is_valid.then(|| {
            (
                cluster_id(parts[0], parts[1]),
                parts.get(2).map(|pool| (*pool).to_owned()),
            )
        })
    }

    fn skew_policy(&self, pool: &Tree) -> SkewPolicy {
        // An entry's configuration has no kind, and its live settings must agree with it.
        if topology::is_entry(pool) {
            return Shape::OtherMachines.skew_policy();
        }
        Shape::of(pool).skew_policy()
    }

    fn cluster_skew_policy(&self, cluster: &Tree) -> SkewPolicy {
        let shape = ControlPlane::of(cluster).and_then(ControlPlane::pool_shape);
        shape.unwrap_or(Shape::OtherMachines).skew_policy()
    }

    fn name_rule(&self, pool: &Tree) -> NameRule {
        Shape::of(pool).name_rule(pool)
    }

    /// CAPZ refuses AKS's spot label in a spec, so it is looked for on the nodes alone.
    fn node_marks(&self, pool: &Tree) -> Marks {
        if Shape::of(pool).is_aks() {
            rules::aks::marks(pool)
        } else {
            Marks::default()
        }
    }

    fn creates_default_pool(&self) -> bool {
        false
    }

    /// A cloud judges a MachinePool only once it is made. Nothing but the management cluster
    /// judges a MachineDeployment of no machines.
    fn proof_method(&self, pool: &Tree, _: Option<&LiveCluster>) -> ProofMethod {
        match Shape::of(pool) {
            _ if shape::is_system(pool, Role::Additional) => rules::aks::NO_EMPTY_SYSTEM_POOL,
            // If CAPA made that role, it would delete it with the trial, from under the real pool.
            Shape::Eks
                if document::of(&pool["capi.infrastructure.spec"])["roleName"].is_string() =>
            {
                ProofMethod::DryRun
            }
            shape if shape.is_managed() => ProofMethod::TrialPool,
            _ => ProofMethod::DryRun,
        }
    }

    fn needs_upgrade(&self, pool: &Tree, control_plane: &Version) -> bool {
        Shape::of(pool) == Shape::Rosa && rules::rosa::needs_upgrade(pool, control_plane)
    }

    fn residues(&self, pool: &Tree, live: &Tree, cluster: &Tree) -> Vec<Residue> {
        if topology::is_entry(live) {
            return topology::residues(pool, live);
        }
        residue::of(pool, live, cluster)
    }

    fn check_cluster(&self, cluster: &Tree, findings: &mut Findings) {
        topology::check_cluster(cluster, findings);
        checks::cluster(cluster, findings);
    }

    fn check_pool(&self, pool: &Tree, _: Role, findings: &mut Findings) {
        topology::check_pool(pool, findings);
        if !topology::is_entry(pool) {
            checks::pool(pool, findings);
        }
    }

    fn check_removal(
        &self,
        cluster: &LiveCluster,
        pool: &LivePool,
        departure: Departure,
        findings: &mut Findings,
    ) {
        review::obstacle(cluster, findings);
        fit::removal(cluster, pool, departure, findings);
        topology::check_removal(cluster, pool, findings);
    }

    fn connect(&self, settings: &Tree) -> Result<Arc<dyn Service>> {
        let settings = settings::resolve(&kubernetes::settings(), settings)?;
        let plain = service::CapiService::new(settings);
        Ok(Arc::new(topology::Router::new(plain)))
    }
}
