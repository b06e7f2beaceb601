//! Upgrades through policies, ours and other people's.

use std::process::{Child, Command};
use std::time::{Duration, Instant, SystemTime};

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::{bodies, ocm, pool_on, project, version};
use crate::support::{Project, Run};

/// Every write since the log was last read, as `METHOD owner version`.
fn steps(p: &Project) -> Vec<String> {
    let step = |it: kubepool::sandbox::Logged| {
        let owner = it
            .target
            .split("/upgrade_policies")
            .next()
            .unwrap()
            .rsplit('/')
            .next()
            .unwrap();
        format!(
            "{} {owner} {}",
            it.method,
            it.body["version"].as_str().unwrap_or_default()
        )
        .trim()
        .to_owned()
    };
    p.writes().into_iter().map(step).collect()
}

/// Starts an apply whose upgrade does not end, and returns once its policy exists.
fn start_upgrade(p: &Project) -> Child {
    p.hold();
    p.requests();
    let apply = p
        .command(&["apply", "-json", "-auto-approve"])
        .spawn()
        .unwrap();
    let started = Instant::now();
    while !p
        .writes()
        .iter()
        .any(|it| it.target.ends_with("upgrade_policies"))
    {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "no policy was made"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
    apply
}

/// Applies, and lets the upgrade end only after the apply has been seen waiting for it.
fn resume(p: &Project) {
    p.plan().succeeds();
    p.sent_nothing();
    let apply = p
        .command(&["apply", "-json", "saved.plan"])
        .spawn()
        .unwrap();
    let (started, mut looks) = (Instant::now(), 0);
    while looks < 4 {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "the apply did not wait"
        );
        for request in p
            .requests()
            .iter()
            .filter(|it| it.target.contains("upgrade_policies"))
        {
            assert_eq!(request.method, "GET");
            looks += 1;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    p.release();
    Run::new(apply.wait_with_output().unwrap()).succeeds();
    p.is_settled();
    p.sent_nothing();
}

#[test]
fn one_apply_takes_the_control_plane_and_then_its_pools_as_early_as_allowed() {
    let p = project();
    let with = |offset| {
        p.write(&[
            p.cluster(&p.at(offset)),
            p.pool("apps", ""),
            p.pool("old", &p.at(-2)),
        ])
    };
    with(-1).apply();
    p.requests();
    let before = SystemTime::now();
    with(0).try_apply(&[]).succeeds();
    let (writes, after) = (p.writes(), SystemTime::now());
    let owners = [
        ("control_plane", "ControlPlane"),
        ("workers", "NodePool"),
        ("apps", "NodePool"),
    ];
    assert_eq!(writes.len(), owners.len(), "{writes:#?}");
    for (write, (owner, kind)) in writes.iter().zip(owners) {
        assert!(
            write.target.ends_with(&format!("{owner}/upgrade_policies")),
            "{write:?}"
        );
        let next_run = &write.body["next_run"];
        let wanted = json!({ "schedule_type": "manual", "upgrade_type": kind, "version": "4.22.7", "next_run": next_run });
        assert_eq!(write.body, wanted);
        let at = humantime::parse_rfc3339(next_run.as_str().unwrap()).unwrap();
        assert!(before + Duration::from_secs(300) < at && at <= after + Duration::from_secs(360));
    }
    assert_eq!(
        (p.live("apps").version, p.live("old").version),
        (p.full(0), p.full(-2))
    );
    assert_eq!(p.state("apps")["current_orchestrator_version"], "4.22.7");
    assert_eq!(p.state("old")["skew"]["status"], "at_limit");
    with(1).plan().fails(&["\"old\"", "4.20"]);
}

#[test]
fn a_pool_two_minors_behind_goes_one_minor_at_a_time() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.3");
    p.write(&[pool_on(&p, &id, "apps", &p.at(-2))]).apply();
    let theirs = ocm::add_policy(
        &p,
        "node_pools/apps",
        &ocm::manual_policy("4.21.3", 24 * 60),
    );
    p.write(&[pool_on(&p, &id, "apps", &p.at(0))])
        .plan()
        .fails(&["Another upgrade is scheduled"]);
    let path = format!(
        "node_pools/apps/upgrade_policies/{}",
        theirs["id"].as_str().unwrap()
    );
    ocm::under_cluster(&p, Method::DELETE, &path, &Json::Null);
    p.apply();
    assert_eq!(steps(&p), ["POST apps 4.21.7", "POST apps 4.22.3"]);
}

#[test]
fn an_upgrade_that_timed_out_is_resumed() {
    let p = project();
    p.write(&[p.cluster_with(&p.at(-1), "")]).apply();
    p.hold();
    let hasty = format!("{}timeouts {{ update = \"6s\" }}", p.at(0));
    p.write(&[p.cluster_with(&hasty, "")])
        .try_apply(&[])
        .fails(&["Gave up", "upgrade to 4.22.7"]);
    assert_eq!(p.state("main")["current_orchestrator_version"], "4.21.7");
    p.write(&[p.cluster_with(&p.at(0), "")]).requests();
    resume(&p);
    assert_eq!(p.state("main")["current_orchestrator_version"], "4.22.7");
}

#[test]
fn an_upgrade_that_was_interrupted_is_resumed() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.7");
    p.write(&[pool_on(&p, &id, "apps", &p.at(-1))]).apply();
    let apply = start_upgrade(p.write(&[pool_on(&p, &id, "apps", &p.at(0))]));
    assert!(
        Command::new("kill")
            .args(["-INT", &apply.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    Run::new(apply.wait_with_output().unwrap()).fails(&["Interrupted"]);
    assert_eq!(p.state("apps")["current_orchestrator_version"], "4.21.7");
    resume(&p);
    assert_eq!(p.state("apps")["current_orchestrator_version"], "4.22.7");
}

#[test]
fn an_interrupted_upgrade_is_waited_for_even_if_its_version_already_shows() {
    let p = project();
    let with = |workers: &str, apps: &str| {
        let default_pool = format!("name = \"workers\"\n{}", version(workers));
        p.write(&[
            p.cluster_with(&version("4.22.7"), &default_pool),
            p.pool("apps", &version(apps)),
        ])
    };
    with("4.22.7", "4.22.1").apply();
    p.outside_upgrade(Some("workers"), "4.22.1");
    for (pool, apps) in [("workers", "4.22.1"), ("apps", "4.22.7")] {
        let apply = start_upgrade(with("4.22.7", apps));
        p.outside_upgrade(Some(pool), "4.22.7");
        assert!(
            Command::new("kill")
                .args(["-INT", &apply.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
        Run::new(apply.wait_with_output().unwrap()).fails(&["Interrupted"]);
        resume(&p);
    }
}

#[test]
fn a_failed_policy_gives_its_reason_and_the_next_apply_tries_again() {
    let p = project();
    p.write(&[p.cluster(&p.at(-1))]).apply();
    p.control("fault failed-operation --on control_plane --code EtcdUnhealthy");
    p.write(&[p.cluster(&p.at(0))]).requests();
    p.try_apply(&[])
        .fails(&["EtcdUnhealthy", "upgrade to 4.22.7"]);
    assert_eq!(steps(&p), ["POST control_plane 4.22.7"]);
    assert_eq!(p.state("main")["current_orchestrator_version"], "4.21.7");
    p.apply();
    assert_eq!(
        steps(&p),
        [
            "DELETE control_plane",
            "POST control_plane 4.22.7",
            "POST workers 4.22.7"
        ]
    );
}

#[test]
fn a_policy_whose_reply_is_lost_is_made_once() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.7");
    p.write(&[pool_on(&p, &id, "apps", &p.at(-1))]).apply();
    p.control("fault lost-reply --on POST+upgrade_policies");
    p.write(&[pool_on(&p, &id, "apps", &p.at(0))]).requests();
    p.apply();
    assert_eq!(steps(&p), ["POST apps 4.22.7"]);
}

#[test]
fn a_version_that_is_unreadable_after_its_policy_has_gone_ends_the_wait() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.7");
    p.write(&[pool_on(&p, &id, "apps", &p.at(-1))]).apply();
    let apply = start_upgrade(p.write(&[pool_on(
        &p,
        &id,
        "apps",
        &format!("{}timeouts {{ update = \"60s\" }}", p.at(0)),
    )]));
    // The provider must not look between the two changes.
    p.control("fault bad-gateway --on GET+upgrade_policies --times 1000");
    p.control("finish");
    p.control(r#"edit-pool main apps {"version": {"raw_id": "", "id": ""}}"#);
    p.control("conditions");
    Run::new(apply.wait_with_output().unwrap()).fails(&["no readable version"]);
}

#[test]
fn a_manual_policy_of_somebody_else_stops_the_plan_and_is_left_alone() {
    let p = project();
    let with = |cluster: &str, pool: &str, count: i64| {
        let default_pool = format!("name = \"workers\"\nnode_count = 2\n{}", version(pool));
        let apps = format!("{}node_count = {count}", version(pool));
        p.write(&[
            p.cluster_with(&version(cluster), &default_pool),
            p.pool("apps", &apps),
        ])
    };
    with("4.22.1", "4.22.1", 1).apply();
    with("4.22.3", "4.22.1", 1).apply();
    let owners = [
        ("control_plane", "4.22.5"),
        ("node_pools/apps", "4.22.2"),
        ("node_pools/workers", "4.22.2"),
    ];
    let theirs =
        owners.map(|(owner, to)| ocm::add_policy(&p, owner, &ocm::manual_policy(to, 24 * 60)));
    let id = |index: usize| theirs[index]["id"].as_str().unwrap();
    // Even their policy for the same version is for another day.
    for wanted in ["4.22.5", "4.22.7"] {
        with(wanted, "4.22.1", 1)
            .plan()
            .fails(&["Another upgrade is scheduled", "4.22.5", id(0)]);
    }
    with("4.22.3", "4.22.3", 1)
        .plan()
        .fails(&["Another upgrade is scheduled", id(2)]);
    ocm::under_cluster(
        &p,
        Method::DELETE,
        &format!("node_pools/workers/upgrade_policies/{}", id(2)),
        &Json::Null,
    );
    p.plan().fails(&["Another upgrade is scheduled", id(1)]);
    with("4.22.3", "4.22.1", 2).apply();
    assert_eq!(steps(&p), ["PATCH apps"]);
    assert_eq!(ocm::policies(&p, "control_plane"), json!([theirs[0]]));
}

#[test]
fn a_policy_made_after_the_plan_stops_the_apply() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.7");
    p.write(&[pool_on(&p, &id, "apps", &p.at(-1))]).apply();
    p.write(&[pool_on(&p, &id, "apps", &p.at(0))])
        .plan()
        .succeeds();
    ocm::add_policy(
        &p,
        "node_pools/apps",
        &ocm::manual_policy("4.22.1", 24 * 60),
    );
    p.apply_saved().fails(&["4.22.1", "leaves it alone"]);
    p.sent_nothing();
}

#[test]
fn an_automatic_policy_without_a_version_is_left_alone() {
    let p = project();
    p.write(&[p.cluster(&p.at(-1))]).apply();
    let automatic = json!({ "schedule_type": "automatic", "schedule": "30 12 * * *" });
    let theirs =
        ["control_plane", "node_pools/workers"].map(|it| (it, ocm::add_policy(&p, it, &automatic)));
    p.write(&[p.cluster(&p.at(0))]).apply();
    assert_eq!(bodies(&p, "DELETE"), Vec::<Json>::new());
    assert_eq!(p.live("workers").version, "4.22.7");
    for (owner, policy) in theirs {
        assert_eq!(ocm::policies(&p, owner), json!([policy]));
    }
}

#[test]
fn the_channel_is_moved_before_the_upgrade() {
    let p = project();
    let with = |offset, channel: &str| {
        p.write(&[super::with_rosa(
            p.cluster(&p.at(offset)),
            &format!("channel = \"{channel}\""),
        )])
    };
    with(-1, "stable-4.21").apply();
    with(0, "stable-4.21")
        .plan()
        .warns(&["The channel is behind"]);
    with(0, "fast-4.22").requests();
    p.apply();
    let writes = p.writes();
    assert_eq!(
        (&writes[0].body, &writes[1].body["version"]),
        (&json!({ "channel": "fast-4.22" }), &json!("4.22.7"))
    );
}
