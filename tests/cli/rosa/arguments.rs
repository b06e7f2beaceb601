//! A pool's arguments, on a cluster that something else manages.

use serde_json::{Value as Json, json};

use super::{bodies, ocm, pool_on, project};

/// A name, an argument with `?` for its value, two values, and where and how OCM keeps the first.
type Case = (
    &'static str,
    &'static str,
    [&'static str; 2],
    &'static str,
    Json,
);

fn fixed() -> Vec<Case> {
    vec![
        (
            "machine",
            "machine_type = ?",
            [r#""r5.xlarge""#, r#""c5.xlarge""#],
            "/aws_node_pool/instance_type",
            json!("r5.xlarge"),
        ),
        (
            "disk",
            "disk_size_gb = ?",
            ["100", "200"],
            "/aws_node_pool/root_volume/size",
            json!(100),
        ),
        (
            "tags",
            "tags = { a = ? }",
            [r#""b""#, r#""c""#],
            "/aws_node_pool/tags/a",
            json!("b"),
        ),
        (
            "subnet",
            "rosa { subnet_id = ? }",
            [r#""subnet-b""#, r#""subnet-a""#],
            "/subnet",
            json!("subnet-b"),
        ),
        (
            "groups",
            "rosa { additional_security_group_ids = [?] }",
            [r#""sg-1""#, r#""sg-2""#],
            "/aws_node_pool/additional_security_group_ids",
            json!(["sg-1"]),
        ),
        (
            "imds",
            "rosa { ec2_metadata_http_tokens = ? }",
            [r#""required""#, r#""optional""#],
            "/aws_node_pool/ec2_metadata_http_tokens",
            json!("required"),
        ),
        (
            "image",
            "rosa { image_type = ? }",
            [r#""Windows""#, r#""Default""#],
            "/image_type",
            json!("Windows"),
        ),
        (
            "reservation",
            "capacity_reservation_id = ?",
            [r#""cr-1""#, r#""cr-2""#],
            "/aws_node_pool/capacity_reservation/id",
            json!("cr-1"),
        ),
        (
            "preference",
            "rosa { capacity_reservation_preference = ? }",
            [r#""open""#, r#""none""#],
            "/aws_node_pool/capacity_reservation/preference",
            json!("open"),
        ),
    ]
}

fn changeable() -> Vec<Case> {
    vec![
        ("size", "node_count = ?", ["0", "3"], "/replicas", json!(0)),
        (
            "range",
            "autoscaling {\nmin_count = 0\nmax_count = ?\n}",
            ["4", "5"],
            "/autoscaling",
            json!({ "min_replica": 0, "max_replica": 4 }),
        ),
        (
            "labels",
            "labels = { a = ? }",
            [r#""""#, r#""c""#],
            "/labels",
            json!({ "a": "" }),
        ),
        (
            "taints",
            "taints = [{ key = \"a\", effect = ? }]",
            [r#""NoExecute""#, r#""NoSchedule""#],
            "/taints",
            json!([{ "key": "a", "value": "", "effect": "NoExecute" }]),
        ),
        (
            "repair",
            "rosa { auto_repair = ? }",
            ["false", "true"],
            "/auto_repair",
            json!(false),
        ),
        (
            "tuning",
            "rosa { tuning_configs = [?] }",
            [r#""t1""#, r#""t2""#],
            "/tuning_configs",
            json!(["t1"]),
        ),
        (
            "kubelet",
            "rosa { kubelet_configs = [?] }",
            [r#""k1""#, r#""k2""#],
            "/kubelet_configs",
            json!(["k1"]),
        ),
        (
            "drain",
            "upgrade_settings { drain_timeout = ? }",
            [r#""2h""#, r#""45m""#],
            "/node_drain_grace_period",
            json!({ "value": 120, "unit": "minutes" }),
        ),
        (
            "surge",
            "upgrade_settings { max_surge = ? }",
            [r#""3""#, r#""10%""#],
            "/management_upgrade/max_surge",
            json!("3"),
        ),
    ]
}

/// Creates a pool for each case, checks that the second value has this action, and then removes the arguments.
fn walk(cases: &[Case], action: &str) {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.7");
    let with = |index: Option<usize>| {
        let line = |(_, argument, values, ..): &Case| {
            index
                .map(|it| argument.replace('?', values[it]))
                .unwrap_or_default()
        };
        p.write(
            &cases
                .iter()
                .map(|case| pool_on(&p, &id, case.0, &line(case)))
                .collect::<Vec<_>>(),
        )
    };
    let live = |(name, _, _, pointer, _): &Case| {
        p.control(&format!("show main {name}"))
            .pointer(pointer)
            .cloned()
    };
    with(Some(0)).apply();
    cases
        .iter()
        .for_each(|case| assert_eq!(live(case).as_ref(), Some(&case.4), "{}", case.0));
    with(Some(1)).apply().plans(
        &cases
            .iter()
            .map(|case| (case.0, action))
            .collect::<Vec<_>>(),
    );
    cases
        .iter()
        .for_each(|case| assert_ne!(live(case).as_ref(), Some(&case.4), "{}", case.0));
    with(Some(0)).apply();
    let removal = with(None).apply();
    for case in cases {
        // Dropping a line never costs a pool its nodes, so a size and the fixed arguments stay. The harness
        // fills in another machine type.
        let stays = (action == "replace" && case.0 != "machine") || case.0 == "size";
        assert_eq!(live(case).as_ref() == Some(&case.4), stays, "{}", case.0);
    }
    if action == "replace" {
        removal.warns(&["tags cannot be reset"]);
    }
}

#[test]
fn fixed_arguments_round_trip_and_replace() {
    walk(&fixed(), "replace");
}

#[test]
fn other_arguments_round_trip_change_in_place_and_reset() {
    walk(&changeable(), "update");
}

#[test]
fn a_pool_without_a_subnet_does_not_follow_a_newcomer_into_its_own() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.7");
    let edge = json!({
        "id": "edge", "subnet": "subnet-b", "replicas": 1,
        "aws_node_pool": { "instance_type": "m5.xlarge" },
    });
    ocm::create_pool(&p, &edge);

    p.write(&[pool_on(&p, &id, "apps", "")]).apply();
    assert_eq!(p.control("show main apps")["subnet"], "subnet-a");
}

#[test]
fn system_and_inherited_tags_are_no_diff() {
    let p = project();
    let cluster = p.cluster(&format!(
        "{}tags = {{ env = \"prod\", team = \"core\" }}",
        p.at(0)
    ));
    let pools = [
        ("unset", ""),
        ("empty", "tags = {}"),
        (
            "own",
            "tags = { env = \"prod\", team = \"data\", a = \"b\" }",
        ),
    ];
    let mut parts = vec![cluster];
    parts.extend(pools.map(|(name, body)| p.pool(name, body)));
    p.write(&parts).apply();
    let tags = p.live("empty").tags;
    assert!(
        ["env", "red-hat-managed", "api.openshift.com/id"]
            .iter()
            .all(|key| tags.contains_key(*key))
    );
    assert_eq!(p.state("empty")["tags"], json!({}));
    parts[1] = p.pool("unset", "tags = { env = \"prod\" }");
    p.write(&parts).requests();
    p.apply().plans(&[("unset", "update")]);
    p.sent_nothing();
    for (name, _) in pools {
        p.forget(&format!("kubepool_node_pool.{name}"));
        parts.push(format!(
            "import {{\nto = kubepool_node_pool.{name}\nid = \"rosa/main/{name}\"\n}}"
        ));
    }
    p.write(&parts).requests();
    p.apply();
    p.sent_nothing();
    p.write(&[pool_on(
        &p,
        "rosa/main",
        "own",
        "tags = { red-hat-managed = \"no\" }",
    )])
    .plan()
    .fails(&["Reserved tag"]);
}

#[test]
fn surge_settings_go_in_one_unit() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.7");
    let with = |settings: &str| {
        p.write(&[pool_on(
            &p,
            &id,
            "apps",
            &format!("upgrade_settings {{\n{settings}\n}}"),
        )])
    };
    for (settings, surge, unavailable) in [
        ("max_surge = \"10%\"", "10%", "0%"),
        ("max_surge = \"20%\"\nmax_unavailable = \"0\"", "20%", "0%"),
        ("max_surge = 2", "2", "0"),
        ("max_unavailable = 2", "1", "2"),
        ("max_unavailable = \"25%\"", "0%", "25%"),
        ("max_surge = \"0\"\nmax_unavailable = \"50%\"", "0%", "50%"),
        ("", "1", "0"),
    ] {
        with(settings).apply();
        let wanted =
            json!({ "type": "Replace", "max_surge": surge, "max_unavailable": unavailable });
        assert_eq!(
            p.control("show main apps")["management_upgrade"],
            wanted,
            "{settings}"
        );
    }
    with("max_surge = \"10%\"\nmax_unavailable = 1")
        .plan()
        .fails(&["The units differ"]);
    with("max_surge = 0").plan().fails(&["could not proceed"]);
}

#[test]
fn the_two_spellings_of_a_cluster_id_never_replace_and_both_import() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.7");
    let with = |first: &str, second: &str| {
        p.write(&[pool_on(&p, first, "a", ""), pool_on(&p, second, "b", "")])
    };
    with(&id, "rosa/main").apply();
    assert_eq!(bodies(&p, "POST").len(), 2);
    with("rosa/main", &id).is_settled();
    for (name, import_id) in [("a", format!("{id},a")), ("b", "rosa/main/b".to_owned())] {
        p.forget(&format!("kubepool_node_pool.{name}"));
        p.run(&["import", &format!("kubepool_node_pool.{name}"), &import_id])
            .succeeds();
    }
    p.is_settled();
    with(&id, "rosa/main").is_settled();
    p.sent_nothing();
}
