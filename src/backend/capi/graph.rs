//! Making and changing graphs of objects. No I/O.

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value as Json, json};

use super::fields::{self, TEMPLATE_SPEC};
use super::id::namespace;
use super::objects::{
    BOOTSTRAP, CLUSTER_LABEL, CONTROL_PLANE, CORE, DEPLOYMENT_LABEL, INFRASTRUCTURE, POOL_NAME,
    TEMPLATE_OF, group_of, name_of,
};
use super::shape::Shape;
use super::{decode, node_config};
use crate::backend::wire::{self, at, put, put_key, text_at};
use crate::backend::{NewPool, Role};
use crate::model::arguments::within_range;
use crate::model::{ClusterId, Edit, Tree, Version};

/// A new object. Its `apiVersion` is only its group until discovery completes it.
fn object(group: &str, kind: &str, cluster: &ClusterId, name: &str, spec: Json) -> Json {
    let metadata = json!({
        "name": name,
        "namespace": namespace(cluster),
        "labels": { CLUSTER_LABEL: cluster.name() },
    });
    json!({ "apiVersion": group, "kind": kind, "metadata": metadata, "spec": spec })
}

fn reference(object: &Json) -> Json {
    json!({ "apiGroup": group_of(object), "kind": object["kind"], "name": name_of(object) })
}

pub fn object_name(cluster: &ClusterId, pool: &str) -> String {
    format!("{}-{pool}", cluster.name())
}

pub fn new_pool(cluster: &ClusterId, pool: &NewPool) -> Json {
    let (shape, name) = (Shape::of(&pool.settings), object_name(cluster, &pool.name));
    let kind = pool.settings["capi.infrastructure.kind"].text();
    let machine = json!({ "clusterName": cluster.name() });
    let mut graph = if shape.is_managed() {
        let spec = if shape == Shape::Aks {
            json!({ "name": pool.name, "mode": "User" })
        } else {
            json!({ "nodePoolName": pool.name })
        };
        let owner = object(
            CORE,
            "MachinePool",
            cluster,
            &name,
            json!({ "clusterName": cluster.name(), "template": { "spec": machine } }),
        );

        json!({ "owner": owner, "infra": object(INFRASTRUCTURE, kind, cluster, &name, spec) })
    } else {
        // The webhook would add these labels, and the drift check must not depend on it.
        let labels = json!({ CLUSTER_LABEL: cluster.name(), DEPLOYMENT_LABEL: name });
        let spec = json!({
            "clusterName": cluster.name(),
            "selector": { "matchLabels": labels },
            "template": { "metadata": { "labels": labels }, "spec": machine },
        });

        let infra = json!({ "template": { "spec": {} } });
        let bootstrap = json!({ "template": { "spec": { "format": "cloud-config" } } });

        json!({
            "owner": object(CORE, "MachineDeployment", cluster, &name, spec),
            "infra": object(INFRASTRUCTURE, kind, cluster, "", infra),
            "bootstrap": object(BOOTSTRAP, "KubeadmConfigTemplate", cluster, "", bootstrap),
        })
    };

    put(&mut graph, "owner.spec.replicas", pool.count);
    put_key(
        &mut graph,
        "owner.metadata.annotations",
        POOL_NAME,
        pool.name.as_str(),
    );

    if shape.is_managed() {
        put_key(
            &mut graph,
            "infra.metadata.annotations",
            POOL_NAME,
            pool.name.as_str(),
        );
    }

    wire::write_all(fields::pool(shape), &pool.settings, &mut graph);

    // With a name from the user's spec, a trial would stand for the real pool in the cloud.
    if pool.role == Role::Trial && shape.is_managed() {
        let key = if shape == Shape::Aks {
            "infra.spec.name"
        } else {
            "infra.spec.nodePoolName"
        };
        put(&mut graph, key, pool.name.as_str());
    }
    finish_pool(cluster, graph, &Json::Null, pool.version.as_ref())
}

pub fn edited_pool(cluster: &ClusterId, live: &Json, edit: &Edit) -> Json {
    let (before, mut graph) = (decode::pool_settings(live), live.clone());
    let fields = fields::pool(Shape::of(&before));
    let (mut settings, mut changed) = edit.over(fields, &before);
    if changed.iter().any(|path| path == "node_count") {
        settings.set("autoscaling", Tree::Null);
        changed.push("autoscaling".to_owned());
    }

    wire::write(fields, &settings, &changed, &mut graph);
    if changed.iter().any(|path| path == "autoscaling") {
        let count = graph["owner"]["spec"]["replicas"].as_i64().unwrap_or(0);
        put(
            &mut graph,
            "owner.spec.replicas",
            within_range(&settings, count),
        );
    }

    let version = edit
        .version
        .as_ref()
        .filter(|to| decode::pool_version(live).is_none_or(|from| to.is_newer_than(&from)));
    if changed.is_empty() && version.is_none() {
        graph
    } else {
        finish_pool(cluster, graph, live, version)
    }
}

fn finish_pool(
    cluster: &ClusterId,
    mut graph: Json,
    live: &Json,
    version: Option<&Version>,
) -> Json {
    let shape = Shape::of_kind(graph["infra"]["kind"].as_str().unwrap_or_default());
    match (shape, version) {
        (_, None) => {}
        (Shape::Rosa, Some(version)) => put(&mut graph, "infra.spec.version", version.to_string()),
        (_, Some(version)) => put(
            &mut graph,
            "owner.spec.template.spec.version",
            format!("v{version}"),
        ),
    }

    if shape.is_managed() {
        put(
            &mut graph,
            "owner.spec.template.spec.bootstrap.dataSecretName",
            "",
        );
    } else {
        let settings = decode::pool_settings(&graph);
        node_config::advertise(&mut graph, &settings["autoscaling"]);

        if at(&graph, "owner.spec.rollout.strategy").is_object()
            && at(&graph, "owner.spec.rollout.strategy.type").is_null()
        {
            put(
                &mut graph,
                "owner.spec.rollout.strategy.type",
                "RollingUpdate",
            );
        }

        rotate_machine_template(cluster, &mut graph, live);

        // The CRD refuses empty objects.
        for path in ["joinConfiguration.nodeRegistration", "joinConfiguration"]
            .map(|it| format!("bootstrap.spec.template.spec.{it}"))
        {
            if *at(&graph, &path) == json!({}) {
                put(&mut graph, &path, Json::Null);
            }
        }

        if graph["bootstrap"]["kind"].is_string() {
            rotate(cluster, &mut graph, "bootstrap", live);
            let bootstrap = reference(&graph["bootstrap"]);
            put(
                &mut graph,
                "owner.spec.template.spec.bootstrap.configRef",
                bootstrap,
            );
        }
    }

    let infra = reference(&graph["infra"]);
    put(
        &mut graph,
        "owner.spec.template.spec.infrastructureRef",
        infra,
    );
    graph
}

fn rotate_machine_template(cluster: &ClusterId, graph: &mut Json, live: &Json) {
    let is_azure = graph["infra"]["kind"] == Shape::AzureMachines.title();
    let os_type = format!("{TEMPLATE_SPEC}.osDisk.osType");
    if is_azure && at(graph, &os_type).is_null() {
        put(graph, &os_type, "Linux");
    }

    rotate(cluster, graph, "infra", live);
    if is_azure {
        node_config::follow_template_secret(graph, cluster.name(), live);
    }
}

/// Templates cannot be edited, or roll nothing when they are. So one whose content changed becomes
/// a new object, named by that content, which also makes a repeated attempt find its own work.
fn rotate(cluster: &ClusterId, graph: &mut Json, key: &str, live: &Json) {
    if graph[key]["spec"] == live[key]["spec"] {
        return;
    }

    let (owner, old) = (name_of(&graph["owner"]).to_owned(), &graph[key]);
    let named = |salt: &str| {
        let hash = digest(&SHA256, format!("{}{salt}", old["spec"]).as_bytes());
        hash.as_ref()[..4]
            .iter()
            .fold(format!("{owner}-"), |name, byte| {
                format!("{name}{byte:02x}")
            })
    };

    // A template that was edited in place still has the name of what it should hold.
    let mut name = named("");
    if name == name_of(&live[key]) {
        name = named("again");
    }

    let kind = old["kind"].as_str().unwrap_or_default();
    let mut template = object(group_of(old), kind, cluster, &name, old["spec"].clone());
    put_key(&mut template, "metadata.labels", TEMPLATE_OF, owner);
    graph[key] = template;
}

pub fn new_cluster(id: &ClusterId, settings: &Tree, version: Option<&Version>) -> Json {
    let capi = &settings["capi"];
    let infra_cluster = object(
        INFRASTRUCTURE,
        capi["infrastructure.kind"].text(),
        id,
        id.name(),
        json!({}),
    );

    let owner = object(
        CONTROL_PLANE,
        "KubeadmControlPlane",
        id,
        &object_name(id, "control-plane"),
        json!({ "replicas": 1 }),
    );
    let links = json!({
        "infrastructureRef": reference(&infra_cluster),
        "controlPlaneRef": reference(&owner),
    });

    let template = object(
        INFRASTRUCTURE,
        capi["control_plane.infrastructure.kind"].text(),
        id,
        "",
        json!({ "template": { "spec": {} } }),
    );
    let mut graph = json!({
        "cluster": object(CORE, "Cluster", id, id.name(), links),
        "infraCluster": infra_cluster,
        "owner": owner,
        "infra": template,
    });

    wire::write_all(&fields::CLUSTER, settings, &mut graph);

    // The CRD refuses an empty list of ranges.
    for path in ["pods", "services", ""].map(|it| {
        format!("cluster.spec.clusterNetwork.{it}")
            .trim_end_matches('.')
            .to_owned()
    }) {
        if [json!({ "cidrBlocks": [] }), json!({})].contains(at(&graph, &path)) {
            put(&mut graph, &path, Json::Null);
        }
    }

    finish_cluster(id, graph, &Json::Null, version)
}

pub fn edited_cluster(id: &ClusterId, live: &Json, edit: &Edit) -> Json {
    let (settings, changed) = edit.over(&fields::CLUSTER, &decode::cluster_settings(live));
    let mut graph = live.clone();
    wire::write(&fields::CLUSTER, &settings, &changed, &mut graph);

    let asked = text_at(live, "owner.spec.version").and_then(|text| text.parse::<Version>().ok());
    let version = edit
        .version
        .as_ref()
        .filter(|to| asked.is_none_or(|from| to.is_newer_than(&from)));
    if changed.is_empty() && version.is_none() {
        graph
    } else {
        finish_cluster(id, graph, live, version)
    }
}

fn finish_cluster(id: &ClusterId, mut graph: Json, live: &Json, version: Option<&Version>) -> Json {
    if let Some(version) = version {
        put(&mut graph, "owner.spec.version", format!("v{version}"));
    }

    rotate_machine_template(id, &mut graph, live);
    let template = reference(&graph["infra"]);
    put(
        &mut graph,
        "owner.spec.machineTemplate.spec.infrastructureRef",
        template,
    );

    if *at(&graph, "owner.spec.kubeadmConfigSpec") == json!({}) {
        put(&mut graph, "owner.spec.kubeadmConfigSpec", Json::Null);
    }
    graph
}
