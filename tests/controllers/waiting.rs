//! An apply ends when the real thing is done, and otherwise gives the controllers' own reason.

use std::cell::Cell;

use serde_json::json;

use crate::project;
use crate::support::capi::{SERVER, eventually};
use crate::support::{Applying, Cli, Project};
use crate::workload::{in_memory_pool, join_configs, machines, nodes};

/// Fails unless the apply looks at this collection more often than one that is ending would.
#[track_caller]
fn keeps_waiting(p: &Project, apply: &mut Applying, collection: &str) {
    p.requests();
    let looks = Cell::new(0);
    apply.until(|_| {
        let requests = p.requests().into_iter();
        looks.set(looks.get() + requests.filter(|it| it.target.contains(collection)).count());
        looks.get() > 6
    });
}

fn annotate(p: &Project, machine: &str, key: &str, is_on: bool) {
    let patch = json!({ "metadata": { "annotations": { key: is_on.then_some("") } } });
    p.ns().merge("Machine", machine, patch);
}

#[test]
fn all_three_control_plane_machines_are_waited_for_though_none_is_available() {
    let p = &project(Cli::Terraform);
    let with = |replicas: u8| {
        let block = format!("control_plane {{\nreplicas = {replicas}");
        p.write(&[p
            .cluster_with(&p.at(0), "")
            .replace("control_plane {", &block)])
    };
    let status = || p.ns().get("KubeadmControlPlane", "main-control-plane")["status"].take();
    with(1).apply();

    // In-memory Nodes are ready from the start. A gate that never opens keeps every machine
    // unavailable, as the lack of a network plugin does.
    let gates = json!({ "readinessGates": [{ "conditionType": "NetworkInstalled" }] });
    let patch = json!({ "spec": { "machineTemplate": { "spec": gates } } });
    p.ns()
        .merge("KubeadmControlPlane", "main-control-plane", patch);
    eventually("the gate", || status()["availableReplicas"] == 0);

    p.ns().hold_machines(Some("third"));
    let mut apply = Applying::start(with(3));
    eventually("the second machine", || {
        nodes(p, "control-plane").len() == 2
    });
    eventually("the third machine", || status()["upToDateReplicas"] == 3);
    keeps_waiting(p, &mut apply, "/kubeadmcontrolplanes");

    p.release();
    apply.finish().succeeds();
    assert_eq!(nodes(p, "control-plane").len(), 3);
    p.is_settled();
}

#[test]
fn a_label_reaches_running_nodes_and_a_dropped_kubelet_argument_leaves_them() {
    const ROLE: &str = "node-role.kubernetes.io/gpu";
    let p = &project(Cli::Tofu);
    let with = |labels: &str, arguments: &[&str]| {
        let arguments: Vec<_> = arguments
            .iter()
            .map(|name| json!({ "name": name, "value": "50" }))
            .collect();
        let spec = json!({
            "joinConfiguration": { "nodeRegistration": { "kubeletExtraArgs": arguments } },
        });
        let capi = format!("kubeadm_config_spec = {:?}", spec.to_string());
        let body = format!("node_count = 1\nlabels = {{ {labels} }}");
        let pool = in_memory_pool(p, "apps", &body, &capi);
        p.write(&[p.cluster_with(&p.at(0), ""), pool])
    };
    let role = || nodes(p, "apps")[0]["metadata"]["labels"][ROLE].take();
    let both = ["event-qps", "max-pods"];
    with("", &both).apply();
    let first = machines(p, "apps");

    // A paused Machine passes nothing on to its Node.
    let pause = |is_on| annotate(p, first.first().unwrap(), "cluster.x-k8s.io/paused", is_on);
    for (labels, wanted) in [
        (format!("{ROLE:?} = \"a\""), json!("a")),
        (String::new(), json!(null)),
    ] {
        pause(true);
        let mut apply = Applying::start(with(&labels, &both));
        apply.until(|it| it.has_begun());
        keeps_waiting(p, &mut apply, "/machinesets");

        pause(false);
        apply.finish().succeeds();
        assert_eq!(role(), wanted);
        p.is_settled();
    }
    assert_eq!(machines(p, "apps"), first);

    with("", &both[..1]).apply().warns(&["rolls 1 node"]);
    for config in join_configs(p, "apps") {
        let spec = config["spec"].to_string();
        assert!(spec.contains(both[0]) && !spec.contains(both[1]), "{spec}");
    }
}

/// Has the API server refuse AWSMachines of this type, though not their templates.
fn refuse_machines(p: &Project, machine_type: &str, reason: &str) {
    let admission = "admissionregistration.k8s.io/v1";
    let name = &p.ns().0;
    let rule = json!({
        "apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"],
        "resources": ["awsmachines"],
    });
    let expression =
        format!("request.namespace != '{name}' || object.spec.instanceType != '{machine_type}'");
    let policy = json!({
        "matchConstraints": { "resourceRules": [rule] },
        "validations": [{ "expression": expression, "message": reason }],
    });
    let binding = json!({ "policyName": name, "validationActions": ["Deny"] });

    for (kind, plural, spec) in [
        ("Policy", "policies", policy),
        ("PolicyBinding", "policybindings", binding),
    ] {
        let kind = format!("ValidatingAdmission{kind}");
        let object = json!({ "apiVersion": admission, "kind": kind, "spec": spec });
        let path = format!("apis/{admission}/validatingadmission{plural}/{name}");
        SERVER.apply(&path, object).unwrap();
    }
}

#[test]
fn a_refusal_is_told_in_the_refusers_words_at_plan_or_else_at_apply() {
    const REASON: &str = "this account may not run that size";
    let p = &project(Cli::Terraform);
    let cluster = p.cluster_with(&p.at(0), "");
    refuse_machines(p, p.machine(true), REASON);

    let files =
        r#"kubeadm_config_spec = "files: [{path: /a, content: a}, {path: /a, content: b}]""#;
    p.write(&[cluster.clone(), in_memory_pool(p, "apps", "", files)])
        .plan()
        .fails(&["management cluster refuses", "must be unique"]);

    let with = |is_large, more: &str| {
        let body = format!(
            "node_count = 1\nmachine_type = {:?}\n{more}",
            p.machine(is_large)
        );
        p.write(&[cluster.clone(), p.pool("apps", &body)])
    };
    with(false, "").apply();
    let first = machines(p, "apps");

    with(true, "timeouts { update = \"3m\" }")
        .try_apply(&[])
        .fails(&[REASON]);

    with(false, "").apply();
    assert_eq!(machines(p, "apps"), first);
}

#[test]
fn an_interrupted_delete_leaves_no_template_behind() {
    let p = &project(Cli::Tofu);
    let cluster = p.cluster_with(&p.at(0), "");
    p.write(&[cluster.clone(), p.pool("apps", "node_count = 1")])
        .apply();
    let machine = machines(p, "apps").pop_first().unwrap();
    let hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/test";

    annotate(p, &machine, hook, true);
    let mut apply = Applying::start(p.write(&[cluster]));
    apply.until(|_| p.ns().get("Machine", &machine)["metadata"]["deletionTimestamp"].is_string());
    apply.interrupt();
    assert!(p.state("apps").is_object());

    annotate(p, &machine, hook, false);
    eventually("the pool to go", || p.live_pools().is_empty());
    p.apply();
    for kind in ["AWSMachineTemplate", "KubeadmConfigTemplate"] {
        eventually(kind, || p.ns().list(kind).is_empty());
    }
}
