//! The ways in which a pool or a cluster could be lost, judged by what the service has afterwards.

mod claims;
mod clusters;
mod namesakes;
mod neighbours;
mod proof;
mod refused_deletes;
mod signals;
mod successors;
mod unknowns;
mod unordered;
mod upgrades;

use kubepool::sandbox::PoolRecord;

use crate::support::{Cloud, Project, Run};

/// Like `scenarios!`, with one CLI for each back end: `all` of them, or those in brackets.
macro_rules! on {
    (all: $($name:ident),* $(,)?) => {
        $crate::losses::on!([aks, rosa, capi, eks, gke]: $($name),*);
    };
    ($clouds:tt: $($name:ident),* $(,)?) => {$(
        mod $name {
            $crate::losses::on!(@ $name $clouds);
        }
    )*};
    (@ $name:ident [$($cloud:ident),*]) => { $($crate::losses::on!(@ $name $cloud);)* };
    (@ $name:ident aks) => { $crate::case!(aks, $name, Terraform, Aks); };
    (@ $name:ident rosa) => { $crate::case!(rosa, $name, Tofu, Rosa); };
    (@ $name:ident capi) => { $crate::case!(capi, $name, Terraform, Capi); };
    (@ $name:ident eks) => { $crate::case!(eks, $name, Tofu, Eks); };
    (@ $name:ident gke) => { $crate::case!(gke, $name, Terraform, Gke); };
}
pub(crate) use on;

const CREATE_FIRST: &str = "lifecycle { create_before_destroy = true }\n";

/// Applies what a test starts from, without the second plan.
#[track_caller]
pub fn set_up(p: &Project, parts: &[String]) {
    p.write(parts).try_apply(&[]).succeeds();
}

/// The cluster and these further parts.
fn stack(p: &Project, parts: &[String]) -> Vec<String> {
    [&[p.cluster(&p.at(0))], parts].concat()
}

/// The lines that replace a pool on every back end, by one of the larger machine type.
fn replacing(p: &Project) -> String {
    format!("spot {{}}\nmachine_type = {:?}\n", p.machine(true))
}

/// A cluster's fixed argument and two values, as HCL. The second has `172` in it.
fn fixed_argument(p: &Project) -> (&'static str, [&'static str; 2]) {
    match p.cloud {
        Cloud::Aks => ("dns_prefix", ["\"first\"", "\"next172\""]),
        Cloud::Rosa => ("domain_prefix", ["\"first\"", "\"next172\""]),
        Cloud::Gke => ("pod_cidr", ["\"10.8.0.0/16\"", "\"172.20.0.0/16\""]),
        Cloud::Eks => (
            "service_ipv4_cidr",
            ["\"10.8.0.0/16\"", "\"172.20.0.0/16\""],
        ),
        Cloud::Capi => ("pod_cidrs", ["[\"10.8.0.0/16\"]", "[\"172.20.0.0/16\"]"]),
    }
}

/// The cluster, with that argument set to an expression.
fn cluster_fixed_at(p: &Project, value: &str) -> String {
    let line = format!("{{\n{} = {value}\n", fixed_argument(p).0);
    let block = p.site.block.replacen("{\n", &line, 1);
    p.cluster(&p.at(0)).replace(&p.site.block, &block)
}

/// `terraform_data.NAME.output`, which is unknown in a plan that makes or changes it.
fn late(name: &str, value: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\ninput = {value}\n}}\n")
}

fn provider(body: &str) -> String {
    format!("provider \"kubepool\" {{\n{body}\n}}\n")
}

/// The cluster's pools, with Cluster API's managed ones.
fn pools(p: &Project) -> Vec<PoolRecord> {
    p.census().map(|it| it.pools).unwrap_or_default()
}

fn is_trial(pool: &PoolRecord) -> bool {
    pool.labels.contains_key("kubepool/trial")
}

/// The names of what was deleted since the last call, apart from trial pools.
fn deleted(p: &Project) -> Vec<String> {
    let mut deletions = p.deletions();
    deletions.retain(|it| !(it.labels.contains_key("kubepool/trial") && it.nodes == 0));
    deletions.into_iter().map(|it| it.name).collect()
}

/// Nothing was deleted, no trial remains, and each of these pools runs and is in state.
#[track_caller]
fn kept(p: &Project, run: &Run, names: &[&str]) {
    assert_eq!(deleted(p), [""; 0], "{}", run.report());

    let live = pools(p);
    assert!(!live.iter().any(is_trial), "{live:#?}\n{}", run.report());
    for name in names {
        let runs = live.iter().any(|it| it.name == *name && !it.is_deleting);
        assert!(runs, "{name} has gone: {}", run.report());
        assert!(is_in_state(p, name), "{name} left state: {}", run.report());
    }
}

/// Whether any resource's instance has this name, a deposed one too.
fn is_in_state(p: &Project, name: &str) -> bool {
    let state = p.state_file();
    let resources = state["resources"].as_array().into_iter().flatten();
    resources
        .flat_map(|it| it["instances"].as_array().unwrap())
        .any(|it| it["attributes"]["name"] == name)
}

fn name_of(p: &Project, resource: &str) -> String {
    p.state(resource)["name"].as_str().unwrap().to_owned()
}
