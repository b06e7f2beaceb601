//! Spot pools, and the control plane that they need.

use serde_json::json;

use super::{bodies, ocm, pool_on, project, version, with_rosa};

const UNDRAINED: &str = "will not be drained";
const TOO_OLD: &str = "Spot needs OpenShift 4.22";

#[test]
fn spot_is_sent_at_creation_and_never_in_a_patch() {
    let p = project();
    ocm::create_cluster(&p, "4.22.7");
    let with = |price: &str, rest: &str| {
        let priced = format!("spot {{ max_price = {price} }}\n{rest}");
        p.write(&[
            pool_on(&p, "rosa/main", "any", &format!("spot {{}}\n{rest}")),
            pool_on(&p, "rosa/main", "priced", &priced),
        ])
    };
    with("0.00001", "")
        .apply()
        .warns(&[UNDRAINED, "spot_termination_queue_url"]);
    let posts = bodies(&p, "POST");
    let sent = |name: &str| &posts.iter().find(|it| it["id"] == name).unwrap()["aws_node_pool"]["spot_market_options"];
    assert_eq!(
        (sent("any"), sent("priced")),
        (&json!({}), &json!({ "max_price": "0.00001" }))
    );

    p.control(r#"edit-pool main priced {"aws_node_pool": {"spot_market_options": {"max_price": "0.0000100"}}}"#);
    let run = with("\"0.000010\"", "node_count = 3\nlabels = { a = \"b\" }").apply();
    assert!(
        !run.plans(&[("any", "update"), ("priced", "update")])
            .report()
            .contains(UNDRAINED)
    );
    assert_eq!(
        bodies(&p, "PATCH"),
        vec![json!({ "replicas": 3, "labels": { "a": "b" } }); 2]
    );
    with("0.5", "node_count = 3\nlabels = { a = \"b\" }")
        .plan()
        .plans(&[("priced", "replace")]);
}

#[test]
fn what_spot_cannot_have_is_refused_before_any_request() {
    let p = project();
    let pool = |name, body| pool_on(&p, "rosa/main", name, body);
    p.write(&[
        pool("reserved", "spot {}\ncapacity_reservation_id = \"cr-1\""),
        pool(
            "open",
            "spot {}\nrosa { capacity_reservation_preference = \"open\" }",
        ),
        pool(
            "none",
            "spot {}\nrosa { capacity_reservation_preference = \"none\" }",
        ),
        pool("evicted", "spot { eviction_policy = \"Delete\" }"),
        pool("free", "spot { max_price = 0 }"),
        pool("azure", "spot { max_price = -1 }"),
    ]);
    let plan = p.plan();
    plan.fails(&["conflicts with a capacity reservation", "cr-1"])
        .fails(&["capacity reservation", "\"open\""]);
    plan.fails(&["eviction_policy", "ROSA"])
        .fails(&["above 0, and not 0"])
        .fails(&["above 0, and not -1"]);
    assert_eq!(
        (plan.errors.len(), p.requests().len()),
        (5, 0),
        "{}",
        plan.report()
    );
}

#[test]
fn a_termination_queue_ends_the_warning_and_can_be_added_and_removed_in_place() {
    let p = project();
    let url = "https://sqs.us-east-1.amazonaws.com/111122223333/spot";
    let queued = with_rosa(
        p.cluster(&p.at(0)),
        &format!("spot_termination_queue_url = \"{url}\""),
    );
    p.write(&[p.cluster(&p.at(0)), p.pool("batch", "spot {}")])
        .plan()
        .warns(&[UNDRAINED]);
    p.write(&[p.cluster(&p.at(0))]).apply();
    let run = p.write(&[queued, p.pool("batch", "spot {}")]).apply();
    assert!(
        !run.plans(&[("main", "update"), ("batch", "create")])
            .report()
            .contains(UNDRAINED)
    );
    assert_eq!(
        bodies(&p, "PATCH"),
        [json!({ "aws": { "termination_handler_queue_url": url } })]
    );
    p.write(&[p.cluster(&p.at(0)), p.pool("batch", "spot {}")])
        .apply();
    assert_eq!(
        bodies(&p, "PATCH"),
        [json!({ "aws": { "termination_handler_queue_url": "" } })]
    );
}

#[test]
fn the_gate_judges_the_running_version_whatever_the_pool_asks_for() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.0-rc.1");
    let pinned = format!("spot {{}}\n{}", version("4.21"));
    p.write(&[
        pool_on(&p, &id, "follows", "spot {}"),
        pool_on(&p, &id, "pinned", &pinned),
    ]);
    for (running, passes) in [
        ("4.21.7", false),
        ("4.22", true),
        ("v4.22.0", true),
        ("4.23.1", true),
        ("4.22.0-rc.1", true),
    ] {
        p.control(&format!(
            "edit-cluster main {}",
            json!({ "version": { "raw_id": running } })
        ));
        let plan = p.plan();
        if passes {
            plan.plans(&[("follows", "create"), ("pinned", "create")]);
        } else {
            assert_eq!(
                plan.errors
                    .iter()
                    .filter(|it| it.contains(TOO_OLD) && it.contains(running))
                    .count(),
                2
            );
        }
    }
    p.apply();
    assert_eq!(
        (p.live("follows").version, p.live("pinned").version),
        ("4.22.0-rc.1".into(), "4.21.7".into())
    );
}

#[test]
fn the_gate_judges_the_planned_version_of_a_new_cluster() {
    let p = project();
    let with = |line: &str| {
        let cluster = with_rosa(p.cluster(line), "channel_group = \"candidate\"");
        p.write(&[
            cluster,
            p.pool("follows", "spot {}"),
            p.pool("pinned", &format!("spot {{}}\n{}", version("4.21"))),
        ])
    };
    // With no version the cluster gets the service's default, which is a 4.21.
    for line in [version("4.21"), version("4.21.7"), String::new()] {
        let plan = with(&line).plan();
        assert_eq!(
            plan.errors.iter().filter(|it| it.contains(TOO_OLD)).count(),
            2,
            "{line}: {}",
            plan.report()
        );
    }
    for planned in ["4.22", "v4.22.0", "4.22.0-rc.1"] {
        with(&version(planned)).plan().plans(&[
            ("main", "create"),
            ("follows", "create"),
            ("pinned", "create"),
        ]);
    }
    p.sent_nothing();
    p.apply();
    assert_eq!(p.live_version().unwrap(), "4.22.0-rc.1");
}

#[test]
fn the_gate_judges_the_version_that_this_plan_upgrades_to() {
    let p = project();
    p.write(&[p.cluster(&version("4.21.3"))]).apply();
    let with = |planned: &str| {
        let by_ocm_id = format!(
            "spot {{}}\ncluster_id = kubepool_cluster.main.rosa.ocm_id\n{}",
            version("4.21")
        );
        p.write(&[
            p.cluster(&version(planned)),
            p.pool("follows", "spot {}"),
            p.pool("pinned", &by_ocm_id),
        ])
    };
    with("4.21.3").plan().fails(&[TOO_OLD, "4.21.3"]);
    with("4.21.7").plan().fails(&[TOO_OLD, "4.21.7"]);
    with("v4.22.0").plan().succeeds();
    with("4.22").apply().plans(&[
        ("main", "update"),
        ("follows", "create"),
        ("pinned", "create"),
    ]);
    assert_eq!(
        (p.live("follows").version, p.live("pinned").is_spot),
        (p.full(0), true)
    );
}

#[test]
fn the_gate_takes_cluster_version_for_a_cluster_that_another_provider_raises() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.21.7");
    let pool = |name, planned: &str| {
        pool_on(
            &p,
            &id,
            name,
            &format!("spot {{}}\ncluster_version = \"{planned}\""),
        )
    };
    p.write(&[pool("a", "4.21")]).plan().fails(&[TOO_OLD]);
    p.write(&[
        pool("a", "4.22"),
        pool("b", "v4.22.0"),
        pool("c", "4.22.0-rc.1"),
    ])
    .plan()
    .succeeds();
}

#[test]
fn an_empty_or_unreadable_version_is_an_error_at_once() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.7");
    let set = |text: &str| {
        p.control(&format!(
            "edit-cluster main {}",
            json!({ "version": { "raw_id": text, "id": text } })
        ))
    };
    p.write(&[pool_on(&p, &id, "batch", "spot {}")])
        .plan()
        .succeeds();
    set("");
    p.apply_saved().fails(&["version is unreadable"]);
    for text in ["", "latest"] {
        set(text);
        for pin in [String::new(), version("4.22")] {
            p.write(&[pool_on(&p, &id, "batch", &format!("spot {{}}\n{pin}"))])
                .sent_nothing();
            p.plan().fails(&["version is unreadable", "4.22 or later"]);
            assert!(p.requests().len() < 8);
        }
    }
    p.write(&[pool_on(&p, &id, "plain", "")])
        .try_apply(&[])
        .fails(&["no readable version"]);
    p.sent_nothing();
}
