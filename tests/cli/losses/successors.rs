//! A successor is no less than its predecessor, in size or in settings.

use serde_json::Value as Json;

use super::{CREATE_FIRST, deleted, kept, name_of, on, provider, replacing, set_up, stack};
use crate::aks_arguments::settings::{SYSTEM_SUBNET, blocks};
use crate::support::{Cloud, NODE_ROLE, Project};

on!(all:
    a_successor_starts_at_the_live_size_whatever_it_is_called,
    a_replacement_names_the_live_settings_that_would_go,
    a_rotation_carries_over_what_the_block_leaves_out,
);
on!([eks, gke]: a_stand_in_that_has_failed_is_made_anew);
on!([rosa]:
    a_successor_keeps_its_subnet_when_its_zone_is_empty,
    a_successor_takes_the_subnet_of_a_neighbour_that_goes_after_its_proof,
    without_a_proof_a_successor_takes_the_subnet_of_a_neighbour_that_has_gone,
    a_successor_prefers_the_subnet_of_a_neighbour_that_stays,
);
on!([aks]: the_successor_of_a_failed_pool_starts_at_its_size);
on!([aks, rosa, eks, gke]: a_replacement_is_refused_until_the_settings_that_guard_the_pool_are_written);

const RANGE: &str = "autoscaling {\nmin_count = 0\nmax_count = 30\n}\n";

fn a_successor_starts_at_the_live_size_whatever_it_is_called(p: &Project) {
    // The resource, its naming before and after, whether it is created first, and its live size.
    let cases = [
        ("web", "name = \"web\"", "name_prefix = \"web\"", true, 6),
        ("api", "name = \"api\"", "name = \"front\"", true, 5),
        (
            "jobs",
            "name_prefix = \"jobs\"",
            "name_prefix = \"cron\"",
            true,
            4,
        ),
        ("db", "name = \"db\"", "name = \"db\"", false, 3),
    ];
    // The CLIs do not say which pool replaces which, so only their labels tell these apart.
    let body =
        |pool: &str, naming: &str| format!("{naming}\nlabels = {{ job = {pool:?} }}\n{RANGE}");
    let before = cases.map(|(pool, naming, ..)| p.pool(pool, &body(pool, naming)));
    set_up(p, &stack(p, &before));
    let old_names = cases.map(|(pool, .., size)| {
        p.outside_scale(&name_of(p, pool), size);
        name_of(p, pool)
    });

    let after = cases.map(|(pool, _, naming, is_first, _)| {
        let order = if is_first { CREATE_FIRST } else { "" };
        p.pool(
            pool,
            &format!("{}{}{order}", body(pool, naming), replacing(p)),
        )
    });
    p.write(&stack(p, &after)).apply();

    let sizes = cases.map(|(pool, ..)| (pool, p.live(&name_of(p, pool)).count));
    assert_eq!(sizes, cases.map(|(pool, .., size)| (pool, size)));

    let deletions = p.deletions();
    for ((pool, _, _, is_first, size), old) in cases.into_iter().zip(old_names) {
        let then = &deletions.iter().find(|it| it.name == old).unwrap().pools;
        let new = name_of(p, pool);
        let was_ready = then
            .iter()
            .any(|it| it.name == new && it.nodes == size && it.is_ready);
        assert!(was_ready || !is_first, "{pool}: {then:#?}");
    }
}

fn the_successor_of_a_failed_pool_starts_at_its_size(p: &Project) {
    let web = |more: &str| {
        let body = format!("name_prefix = \"web\"\n{RANGE}{CREATE_FIRST}{more}");
        stack(p, &[p.pool("web", &body)])
    };
    set_up(p, &web(""));
    let old = name_of(p, "web");
    p.outside_scale(&old, 20);
    p.control(&format!(
        r#"edit-pool main {old} {{"provisioningState": "Failed"}}"#
    ));

    p.write(&web(&replacing(p))).apply();
    let deletion = p.deletions().pop().unwrap();
    let new = deletion
        .pools
        .iter()
        .find(|it| it.name == name_of(p, "web"));
    assert_eq!((&deletion.name, new.unwrap().nodes), (&old, 20));
}

fn a_stand_in_that_has_failed_is_made_anew(p: &Project) {
    set_up(p, &[p.cluster_around("workers", false)]);
    p.refuse_late(p.machine(true));
    p.write(&[p.cluster_around("system", true)])
        .try_apply(&[])
        .fails(&["The operation failed"]);
    p.stop_refusing();
    p.apply();
    assert_eq!(deleted(p), ["system", "workers"]);
    assert_eq!(
        (p.live_pools(), p.live("system").count),
        (vec!["system".into()], 2)
    );
}

/// Takes a resource out of state, and imports it under this configuration.
fn reimport(p: &Project, address: &str, id: &str, parts: &[String]) {
    p.forget(address);
    let import = format!("import {{\nto = {address}\nid = {id:?}\n}}");
    set_up(p, &[parts, &[import]].concat());
}

/// The pool's machines, in the service's own words.
fn body(p: &Project, pool: &str) -> Json {
    match p.cloud {
        Cloud::Aks => p.control(&format!("show main {pool}"))["properties"].take(),
        Cloud::Rosa | Cloud::Eks | Cloud::Gke => p.control(&format!("show main {pool}")),
        Cloud::Capi => p.ns().objects(pool)[1]["spec"]["template"]["spec"].take(),
    }
}

/// Settings that no pool should lose unasked, and where they show in [`body`].
fn guarding(p: &Project) -> (String, &'static [&'static str]) {
    match p.cloud {
        Cloud::Aks => (
            blocks(&format!(
                "aks.vnet_subnet_id = {SYSTEM_SUBNET:?}; aks.fips_enabled = true
                 aks.host_encryption_enabled = true; aks.os_sku = \"AzureLinux\""
            )),
            &[
                "/vnetSubnetID",
                "/enableFIPS",
                "/enableEncryptionAtHost",
                "/osSKU",
            ],
        ),
        Cloud::Rosa => (blocks("rosa.subnet_id = \"subnet-b\""), &["/subnet"]),
        Cloud::Eks => (
            blocks(&format!(
                r#"eks.node_role_arn = {NODE_ROLE:?}; eks.subnet_ids = ["subnet-b"]; eks.ami_type = "BOTTLEROCKET_x86_64""#
            )),
            &["/subnets", "/amiType"],
        ),
        Cloud::Gke => (
            blocks(
                r#"gke.secure_boot = true; gke.oauth_scopes = ["cloud-platform"]; gke.extra_properties = "config: {sandboxConfig: {type: GVISOR}}""#,
            ),
            &[
                "/config/shieldedInstanceConfig",
                "/config/oauthScopes",
                "/config/sandboxConfig",
            ],
        ),
        Cloud::Capi => (String::new(), &[]),
    }
}

fn values_at(p: &Project, pool: &str, pointers: &[&str]) -> Vec<Option<Json>> {
    let body = body(p, pool);
    pointers
        .iter()
        .map(|it| body.pointer(it).cloned())
        .collect()
}

fn a_replacement_names_the_live_settings_that_would_go(p: &Project) {
    let apps = |body: &str| stack(p, &[p.pool("apps", body)]);
    set_up(p, &apps("disk_size_gb = 200\nlabels = { team = \"a\" }"));
    reimport(p, "kubepool_node_pool.apps", &p.pool_id("apps"), &apps(""));

    p.write(&apps(&replacing(p)))
        .plan()
        .plans(&[("apps", "replace")])
        .warns(&["disk_size_gb", "labels"]);
}

fn a_replacement_is_refused_until_the_settings_that_guard_the_pool_are_written(p: &Project) {
    let (settings, pointers) = guarding(p);
    let (first_pool, names) = match p.cloud {
        Cloud::Aks => (
            blocks("aks.vnet_subnet_id = \"@/Microsoft.Network/virtualNetworks/net/subnets/own\""),
            &[
                "vnet_subnet_id",
                "fips_enabled",
                "host_encryption_enabled",
                "os_sku",
            ][..],
        ),
        Cloud::Gke => (
            String::new(),
            &["secure_boot", "oauth_scopes", "sandboxConfig"][..],
        ),
        Cloud::Eks => (String::new(), &["subnet_ids", "ami_type"][..]),
        _ => (String::new(), &["subnet_id"][..]),
    };
    let apps = |is_large, more: &str| {
        let default_pool = format!("name = \"workers\"\nnode_count = 2\n{first_pool}");
        // On GKE another machine type alone is an edit in place.
        let spot = if is_large && p.cloud == Cloud::Gke {
            "spot {}"
        } else {
            ""
        };
        let body = format!("machine_type = {:?}\n{spot}\n{more}", p.machine(is_large));
        [
            p.cluster_with(&p.at(0), &default_pool),
            p.pool("apps", &body),
        ]
    };
    set_up(p, &apps(false, &settings));
    let before = values_at(p, "apps", pointers);
    reimport(
        p,
        "kubepool_node_pool.apps",
        &p.pool_id("apps"),
        &apps(false, ""),
    );

    let run = p.write(&apps(true, "")).try_apply(&[]);
    assert_eq!(values_at(p, "apps", pointers), before, "{}", run.report());
    kept(p, &run, &["apps"]);
    for name in names {
        run.fails(&["would lose", name]);
    }

    p.write(&apps(true, &settings)).apply();
    assert_eq!(p.live("apps").machine_type, p.machine(true));
    assert_eq!(values_at(p, "apps", pointers), before);
}

fn a_rotation_carries_over_what_the_block_leaves_out(p: &Project) {
    let (settings, guards) = match p.cloud {
        Cloud::Rosa => (blocks("rosa.auto_repair = false"), &["/auto_repair"][..]),
        _ => guarding(p),
    };
    let disk = match p.cloud {
        Cloud::Aks => "/osDiskSizeGB",
        Cloud::Rosa => "/aws_node_pool/root_volume/size",
        Cloud::Eks => "/diskSize",
        Cloud::Gke => "/config/diskSizeGb",
        Cloud::Capi => "/rootVolume/size",
    };
    let pointers = [guards, &[disk]].concat();
    let first = format!(
        "name = \"workers\"\nnode_count = 2\ndisk_size_gb = 200\nlabels = {{ team = \"a\" }}\n{settings}"
    );
    set_up(p, &[p.cluster_with(&p.at(0), &first)]);
    let before = values_at(p, "workers", &pointers);
    let plain = [p.cluster_around("workers", false)];
    reimport(p, "kubepool_cluster.main", &p.cluster_id(), &plain);
    p.deletions();

    p.write(&[p.cluster_around("system", true)]).apply();
    assert_eq!(deleted(p), ["workers"]);
    assert_eq!(values_at(p, "system", &pointers), before, "{pointers:?}");
    assert_eq!(p.live("system").labels["team"], "a");
}

/// Applies these pools to a cluster that is in no state, and has no pool of its own in zone `b`.
fn set_up_in_two_zones(p: &Project, pools: impl Fn() -> Vec<String>) {
    let cluster = p
        .cluster_with(&p.at(0), "name = \"workers\"\nnode_count = 4")
        .replace(r#"["us-east-1a"]"#, r#"["us-east-1a", "us-east-1b"]"#)
        .replace(r#""subnet-b""#, r#""subnet-b", "subnet-c", "subnet-d""#);
    set_up(p, &[cluster]);
    p.forget("kubepool_cluster.main");

    set_up(p, &pools());
    p.outside_delete("workers-1");
}

fn in_zone(p: &Project, name: &str, zone: char, body: &str) -> String {
    let id = p.cluster_id();
    p.pool(
        name,
        &format!("cluster_id = {id:?}\nzones = [\"us-east-1{zone}\"]\n{body}"),
    )
}

/// Replaces `apps` by a pool in zone `b`, in an apply that removes every other pool there.
#[track_caller]
fn is_replaced_alone_in_its_zone(p: &Project, settings: &str) {
    p.write(&[provider(settings), in_zone(p, "apps", 'b', "")])
        .try_apply(&["-replace=kubepool_node_pool.apps"])
        .succeeds();
    assert_eq!(body(p, "apps")["subnet"], "subnet-b");
    p.is_settled();
}

fn a_successor_keeps_its_subnet_when_its_zone_is_empty(p: &Project) {
    set_up_in_two_zones(p, || {
        vec![in_zone(p, "apps", 'b', ""), in_zone(p, "other", 'b', "")]
    });
    is_replaced_alone_in_its_zone(p, "");
}

fn a_successor_takes_the_subnet_of_a_neighbour_that_goes_after_its_proof(p: &Project) {
    let apps = || in_zone(p, "apps", 'a', "depends_on = [kubepool_node_pool.other]");
    set_up_in_two_zones(p, || vec![apps(), in_zone(p, "other", 'b', "")]);
    is_replaced_alone_in_its_zone(p, "");
}

fn without_a_proof_a_successor_takes_the_subnet_of_a_neighbour_that_has_gone(p: &Project) {
    let other = || in_zone(p, "other", 'b', "depends_on = [kubepool_node_pool.apps]");
    set_up_in_two_zones(p, || vec![in_zone(p, "apps", 'a', ""), other()]);
    is_replaced_alone_in_its_zone(p, "prove_replacements = false");
}

fn a_successor_prefers_the_subnet_of_a_neighbour_that_stays(p: &Project) {
    let apps = |zone, body| in_zone(p, "apps", zone, body);
    let junior = |body| in_zone(p, "junior", 'b', body);
    const AFTER: &str = "depends_on = [kubepool_node_pool.elder]";
    set_up_in_two_zones(p, || {
        let elder = in_zone(p, "elder", 'b', "rosa { subnet_id = \"subnet-d\" }");
        vec![elder, junior(AFTER), apps('a', AFTER)]
    });
    assert_eq!(body(p, "junior")["subnet"], "subnet-b");

    p.write(&[junior(""), apps('b', "")]).apply();
    assert_eq!(body(p, "apps")["subnet"], "subnet-b");
}
