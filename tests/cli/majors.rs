//! Minors are never counted across majors.

use serde_json::json;

use crate::support::{Cli, Cloud, Project};

#[test]
fn the_skew_function_gives_no_distance_across_majors() {
    let p = Project::new(Cli::Terraform, Cloud::Rosa);
    let output = |name, versions| {
        format!("output \"{name}\" {{ value = provider::kubepool::skew(\"rosa\", {versions}) }}")
    };
    p.write(&[
        output("older", r#""5.0.1", "4.23.7""#),
        output("newer", r#""4.23.7", "5.0.1""#),
    ])
    .apply();

    for (name, status) in [("older", "unknown"), ("newer", "violated")] {
        let skew = p.output(name);
        assert_eq!(
            json!([skew["minors_behind"], skew["status"]]),
            json!([null, status])
        );
    }
}

#[test]
fn a_pool_on_an_older_major_is_warned_of_and_can_still_be_changed() {
    let p = Project::new(Cli::Terraform, Cloud::Capi);
    let stack = |count| {
        let pool = format!("{}node_count = {count}", p.at(1));
        [p.cluster_with(&p.at(1), ""), p.pool("apps", &pool)]
    };
    p.write(&stack(1)).apply();
    p.outside_upgrade(None, "2.0.1");

    p.plan().plans(&[]).warns(&["older major", "knows no rule"]);
    p.write(&stack(2)).apply();
    assert!(p.state("apps")["skew"]["minors_behind"].is_null());
}
