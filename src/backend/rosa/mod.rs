//! Red Hat OpenShift Service on AWS with hosted control planes, through the OCM API.

mod access;
mod auth;
mod catalogue;
mod checks;
mod conflicts;
pub mod decode;
mod echo;
mod fields;
mod id;
mod inventory;
mod migrate;
mod ocm;
mod policies;
mod preflight;
mod requests;
mod review;
mod service;
mod subnets;
mod upkeep;
mod workers;

use std::sync::Arc;

use serde_json::Value as Json;

use self::workers::zone_count;
use super::rules::rosa as rules;
use super::{
    Availability, Backend, Departure, Migration, NameRule, Operation, Result, Role, Service,
    settings,
};
use crate::model::field::{self, Field};
use crate::model::{ClusterId, Findings, LiveCluster, LivePool, Minor, SkewPolicy, Tree, Version};

pub struct Rosa;

impl Backend for Rosa {
    fn name(&self) -> &'static str {
        id::BACKEND
    }

    fn title(&self) -> &'static str {
        "ROSA"
    }

    fn provider_block(&self) -> Field {
        settings::block(
            "rosa",
            "How to sign in to OCM, with rhcs's arguments and variables.",
            auth::settings(),
        )
    }

    fn cluster_fields(&self) -> &'static [Field] {
        &fields::CLUSTER
    }

    fn pool_fields(&self, _: &Tree) -> &'static [Field] {
        &fields::POOL
    }

    fn catalogue_block(&self) -> Option<Field> {
        let group = field::find(&fields::CLUSTER, "rosa.channel_group").cloned();
        Some(Field::block(
            "rosa",
            "Lists the versions of ROSA with hosted control planes.",
            group.into_iter().collect(),
        ))
    }

    fn scope_block(&self) -> Field {
        inventory::scope_block()
    }

    fn availability(&self, operation: Operation) -> Availability {
        match operation {
            Operation::UpgradeNodeImage => Availability::Lacking(
                "A pool's image comes with its OpenShift version. Move it to a newer patch, with \
                 orchestrator_version or follow_patches.",
            ),
            Operation::Abort => Availability::Offered,
        }
    }

    fn id_parts(&self, id: &ClusterId) -> Tree {
        crate::tree! { "cluster_name" => (!id::is_bare(id)).then(|| id.name()) }
    }

    fn kubelet_minor(&self, _: &Tree, version: &Version) -> Option<Minor> {
        super::rules::openshift_kubelet(version)
    }

    fn id_form(&self) -> &'static str {
        "rosa/NAME[/POOL], or rhcs's OCM_ID[,POOL]"
    }

    fn parse_id(&self, text: &str) -> Option<(ClusterId, Option<String>)> {
        id::parse(text)
    }

    fn pool_id(&self, cluster: &ClusterId, name: &str) -> String {
        id::pool(cluster, name)
    }

    fn skew_policy(&self, _: &Tree) -> SkewPolicy {
        rules::SKEW
    }

    fn name_rule(&self, _: &Tree) -> NameRule {
        rules::NAMES
    }

    fn is_legacy_name(&self, name: &str) -> bool {
        id::is_legacy_pool(name)
    }

    fn default_members(&self, cluster: &LiveCluster, name: &str) -> Vec<String> {
        if cluster.pool(name).is_some() {
            return vec![name.to_owned()];
        }
        let numbered =
            (0..zone_count(&cluster.observed.settings)).map(|zone| format!("{name}-{zone}"));
        numbered
            .filter(|member| cluster.pool(member).is_some())
            .collect()
    }

    /// A member for each zone has its number after a hyphen.
    fn member_suffix<'a>(&self, members: &[String], member: &'a str) -> &'a str {
        match member.rfind('-') {
            Some(hyphen) if members.len() > 1 => &member[hyphen..],
            _ => "",
        }
    }

    fn default_pool_note(&self) -> Option<&'static str> {
        Some("On ROSA it stands for the `workers` pools, and its size is their total.")
    }

    fn starting_size(&self, cluster: &Tree, role: Role) -> i64 {
        if role == Role::Default {
            zone_count(cluster).max(2)
        } else {
            1
        }
    }

    fn implied_settings(&self, pool: &Tree, neighbours: &[&LivePool]) -> Tree {
        let subnet = subnets::choose(pool, neighbours.iter().copied());
        Tree::Null.with("rosa.subnet_id", subnet.map_or(Tree::Unknown, Tree::from))
    }

    fn exclusive_settings(&self) -> &'static [&'static str] {
        &["rosa.domain_prefix"]
    }

    fn needs_upgrade(&self, pool: &Tree, control_plane: &Version) -> bool {
        rules::needs_upgrade(pool, control_plane)
    }

    fn keeps_last_pools(&self) -> bool {
        true
    }

    fn check_cluster(&self, cluster: &Tree, findings: &mut Findings) {
        checks::cluster(cluster, findings);
    }

    fn check_pool(&self, pool: &Tree, role: Role, findings: &mut Findings) {
        checks::pool(pool, role, findings);
    }

    fn check_removal(
        &self,
        cluster: &LiveCluster,
        pool: &LivePool,
        departure: Departure,
        findings: &mut Findings,
    ) {
        review::removal(cluster, pool, departure, findings);
    }

    fn migrate_cluster(&self, source_type: &str, state: &Json) -> Option<Migration> {
        (source_type == "rhcs_cluster_rosa_hcp").then(|| migrate::cluster(state))
    }

    fn migrate_pool(&self, source_type: &str, state: &Json) -> Option<Migration> {
        (source_type == "rhcs_hcp_machine_pool").then(|| migrate::pool(state))
    }

    fn connect(&self, settings: &Tree) -> Result<Arc<dyn Service>> {
        let settings = settings::resolve(&auth::settings(), settings)?;
        let ocm = ocm::Ocm::new(auth::connect(&settings)?);
        Ok(Arc::new(service::RosaService {
            ocm,
            account: auth::account(&settings),
            has_preflight: settings["preflight"].bool() != Some(false),
        }))
    }
}
