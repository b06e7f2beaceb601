//! What a service refuses of a new pool or cluster is refused at plan, before a predecessor goes.

use crate::support::{Cli, Cloud, Project, Run};

const NETWORKS: &str = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/rg/\
                        providers/Microsoft.Network/virtualNetworks";

fn in_subnet(network: &str, subnet: &str) -> String {
    format!("aks {{\nvnet_subnet_id = \"{NETWORKS}/{network}/subnets/{subnet}\"\n}}")
}

fn cluster_with_pool(p: &Project, body: &str) -> String {
    p.cluster_with(
        &p.at(0),
        &format!("name = \"workers\"\nnode_count = 2\n{body}"),
    )
}

/// The plan fails with these words, and points at the line that sets `argument`.
#[track_caller]
fn refuses(plan: &Run, argument: &str, words: &[&str]) {
    plan.fails(words);
    let is_blamed = |line: &str| {
        let line: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
        let code = line["diagnostic"]["snippet"]["code"].as_str();
        code.is_some_and(|code| code.starts_with(argument))
    };
    assert!(plan.stdout.lines().any(is_blamed), "{}", plan.stdout);
}

#[test]
fn a_cluster_on_the_network_of_aks_takes_no_pool_with_a_subnet() {
    let p = &Project::new(Cli::Terraform, Cloud::Aks);
    let (cluster, subnet) = (p.cluster(&p.at(0)), in_subnet("net", "a"));
    let is_refused = |parts: &[String]| {
        let words = ["AKS's own network", "Remove vnet_subnet_id"];
        refuses(&p.write(parts).plan(), "vnet_subnet_id", &words);
    };

    is_refused(&[cluster.clone(), p.pool("apps", &subnet)]);
    p.write(&[cluster.clone(), p.pool("apps", "")]).apply();
    is_refused(&[cluster.clone(), p.pool("apps", &subnet)]);
    is_refused(&[cluster_with_pool(p, &subnet), p.pool("apps", "")]);

    let later = "resource \"terraform_data\" \"subnet\" {}".to_owned();
    let unknown = "aks {\nvnet_subnet_id = terraform_data.subnet.id\n}";
    let plan = p.write(&[cluster, later, p.pool("more", unknown)]).plan();
    plan.succeeds().warns(&["AKS's own network"]);
}

#[test]
fn a_new_pool_stays_in_the_virtual_network_of_its_cluster() {
    let p = &Project::new(Cli::Terraform, Cloud::Aks);
    let cluster = cluster_with_pool(p, &in_subnet("net", "a"));
    let with = |network| p.write(&[cluster.clone(), p.pool("apps", &in_subnet(network, "b"))]);
    let words = ["another virtual network", "Choose a subnet of"];

    refuses(&with("other").plan(), "vnet_subnet_id", &words);
    with("NET").apply();
    refuses(&with("other").plan(), "vnet_subnet_id", &words);
}

fn bad_tags() -> [(String, &'static str); 5] {
    let long = |length| "x".repeat(length);
    [
        (r#"{ team = "R&D, #1" }"#.to_owned(), "only letters"),
        (r#"{ "a,b" = "c" }"#.to_owned(), "only letters"),
        (format!("{{ {} = \"a\" }}", long(129)), "128 characters"),
        (format!("{{ a = \"{}\" }}", long(257)), "256 characters"),
        (
            r#"{ for n in range(26) : "t${n}" => "a" }"#.to_owned(),
            "allows 25 tags",
        ),
    ]
}

#[test]
fn rosa_tags_keep_to_the_limits_of_ocm() {
    let p = &Project::new(Cli::Terraform, Cloud::Rosa);
    let cluster = p.cluster(&format!("{}tags = {}", p.at(0), bad_tags()[0].0));
    refuses(&p.write(&[cluster]).plan(), "tags", &["only letters"]);

    let with = |tags| {
        p.write(&[
            p.cluster(&p.at(0)),
            p.pool("apps", &format!("tags = {tags}")),
        ])
    };
    with(r#"{ "Équipe a" = "_.:/=+-@ 1", empty = "" }"#.to_owned()).apply();
    for (tags, words) in bad_tags() {
        refuses(&with(tags).plan(), "tags", &[words]);
    }
}

#[test]
fn so_do_those_of_a_rosa_machine_pool() {
    let p = &Project::new(Cli::Terraform, Cloud::Capi);
    let kind = "capi {\ninfrastructure { kind = \"ROSAMachinePool\" }\n}";
    let pool = p.pool("apps", &format!("{kind}\ntags = {}", bad_tags()[0].0));

    let plan = p.write(&[p.cluster(&p.at(0)), pool]).plan();
    refuses(&plan, "tags", &["only letters"]);
}

#[test]
fn default_tags_are_judged_only_for_what_is_created() {
    let p = &Project::new(Cli::Terraform, Cloud::Rosa);
    let provider = format!(
        "provider \"kubepool\" {{\ndefault_tags = {}\n}}",
        bad_tags()[0].0
    );
    let cluster = p.cluster(&p.at(0));
    let bare = [provider.clone(), p.cluster_with(&p.at(0), "")];
    p.write(&bare)
        .plan()
        .fails(&["only letters", "default_tags"]);

    p.write(&[cluster.clone(), p.pool("apps", "")]).apply();
    let mut stack = vec![provider, cluster, p.pool("apps", "")];
    p.write(&stack).plan().plans(&[]);

    stack.push(p.pool("more", ""));
    p.write(&stack)
        .plan()
        .fails(&["only letters", "default_tags"]);
}
