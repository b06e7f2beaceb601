//! Plays CAPZ and CAPA for the control planes and pools that a cloud runs, after their source.
//!
//! Their statuses have no generation, and a cloud's refusal is only ever in a condition.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::{Value as Json, json};

use super::Namespace;
use super::controller::{self, name};

pub const CONTROL_PLANES: [&str; 4] = [
    "AzureManagedControlPlane",
    "AzureASOManagedControlPlane",
    "ROSAControlPlane",
    "AWSManagedControlPlane",
];
pub const POOLS: [&str; 4] = [
    "AzureManagedMachinePool",
    "AzureASOManagedMachinePool",
    "ROSAMachinePool",
    "AWSManagedMachinePool",
];

const MANAGED_BY: &str = "cluster.x-k8s.io/replicas-managed-by";
const SPOT_KEY: &str = "kubernetes.azure.com/scalesetpriority";

/// What each cloud last accepted for a pool, by the MachinePool's uid.
static ACCEPTED: Mutex<BTreeMap<String, Json>> = Mutex::new(BTreeMap::new());

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

/// In the older style, which has no empty message.
fn condition(kind: &str, holds: bool, message: &str) -> Json {
    let mut condition = controller::condition(kind, holds, message);
    condition
        .as_object_mut()
        .unwrap()
        .retain(|_, value| value != "");
    condition
}

fn unmet(kind: &str, severity: &str, message: &str) -> Json {
    let mut unmet = condition(kind, false, message);
    unmet["severity"] = severity.into();
    unmet
}

/// A ROSA pool's condition, whose time moves only with its status.
fn upgrading(pool: &Json, holds: bool) -> Json {
    let old = &pool["status"]["conditions"][1];
    let mut new = condition("RosaMachinePoolUpgrading", holds, "");
    if old["status"] == new["status"] {
        return old.clone();
    }

    let year = 2000 + pool["metadata"]["generation"].as_i64().unwrap();
    new["lastTransitionTime"] = format!("{year}-01-01T00:00:00Z").into();
    new
}

fn embedded<'a>(object: &'a Json, kind: &str) -> &'a Json {
    let mut all = object["spec"]["resources"].as_array().into_iter().flatten();
    all.find(|it| it["kind"] == kind).unwrap_or(&Json::Null)
}

/// The settings of an infrastructure pool.
pub fn settings(infra: &Json) -> &Json {
    match text(&infra["kind"]) {
        "AzureASOManagedMachinePool" => &embedded(infra, "ManagedClustersAgentPool")["spec"],
        _ => &infra["spec"],
    }
}

impl Namespace {
    fn infrastructure_of(&self, pool: &Json) -> Json {
        let link = &pool["spec"]["template"]["spec"]["infrastructureRef"];
        self.get(text(&link["kind"]), text(&link["name"]))
    }

    fn system_pools(&self) -> Vec<Json> {
        let mut pools = self.list("MachinePool");
        pools.retain(|it| settings(&self.infrastructure_of(it))["mode"] == "System");
        pools
    }

    /// CAPZ's webhook refuses the delete of such a pool, so its MachinePool never goes.
    pub(super) fn is_last_system_pool(&self, pool: &Json) -> bool {
        !pool["metadata"]["deletionTimestamp"].is_null()
            && matches!(&self.system_pools()[..], [only] if name(only) == name(pool))
    }

    fn write_status(&self, object: &Json, status: Json) {
        self.update(object, "/status", json!({ "status": status }));
    }

    pub(super) fn run_managed_control_plane(&self, cluster: &Json, it: &Json) {
        let (kind, asked) = (text(&it["kind"]), text(&it["spec"]["version"]));
        let link = &cluster["spec"]["infrastructureRef"];
        let needed = kind.replace("ControlPlane", "Cluster");
        if link["kind"] != *needed || self.get(&needed, text(&link["name"])).is_null() {
            return;
        }
        if kind.starts_with("Azure") && self.system_pools().is_empty() {
            return;
        }

        let running = it["status"]["version"].as_str();
        let mut status = json!({ "ready": true, "initialized": true, "version": asked });
        match kind {
            "ROSAControlPlane" => {
                // OCM's upgrade is scheduled in one pass, and seen to be over in a later one.
                let kind = "ROSAControlPlaneUpgrading";
                let was_begun = it["status"]["conditions"][0]["status"] == "True";
                let begins = running.is_some_and(|it| it != asked) && !was_begun;
                status["conditions"] = json!([condition(kind, begins, "")]);
                if let Some(veto) = self.veto(asked) {
                    let mut failed = condition(kind, false, &veto.reason());
                    failed["reason"] = "failed".into();
                    status["conditions"] = json!([failed]);
                }
                if begins {
                    status["version"] = running.into();
                }
            }
            "AWSManagedControlPlane" => status["version"] = asked.trim_start_matches('v').into(),
            _ => {}
        }
        self.write_status(it, status);

        if cluster["status"].is_null() {
            self.serve_nodes(name(cluster));
        }
        self.initialize(cluster, true);
    }

    /// Cluster API sees a change at once. The cloud takes its time, and until then only the
    /// kubelets' versions tell.
    pub(super) fn run_machine_pool(&self, pool: &Json, control_plane: &Json, is_held: bool) {
        let infra = self.infrastructure_of(pool);
        let is_managed = CONTROL_PLANES.contains(&text(&control_plane["kind"]));
        if is_held || infra.is_null() || (is_managed && control_plane["status"]["ready"] != true) {
            return self.set_status(pool, json!({}));
        }

        // CAPZ writes its control plane's subnet into a pool that names none.
        let subnet = &control_plane["spec"]["virtualNetwork"]["subnet"]["name"];
        if subnet.is_string() && infra["spec"]["subnetName"].is_null() {
            return self.update(&infra, "", json!({ "spec": { "subnetName": subnet } }));
        }

        let uid = text(&pool["metadata"]["uid"]).to_owned();
        let accepted = ACCEPTED
            .lock()
            .unwrap()
            .get(&uid)
            .cloned()
            .unwrap_or_default();
        let Some(count) = self.size(pool, &infra, &accepted) else {
            return;
        };
        let version = &pool["spec"]["template"]["spec"]["version"];
        let wanted = json!({ "spec": infra["spec"], "version": version, "count": count });

        let target = &infra["spec"]["version"];
        if accepted.is_object() && *target != accepted["spec"]["version"] && count > 0 {
            // CAPA tells nobody of an upgrade that OCM refuses.
            if self.veto(text(target)).is_some() || self.begin_upgrade(&infra) {
                return self.set_status(pool, json!({}));
            }
        }

        let refusal = match self.veto(&infra["spec"].to_string()) {
            _ if wanted == accepted => None,
            Some(veto) => Some(veto.reason()),
            None => objection(&infra, control_plane, &wanted),
        };
        if let Some(reason) = refusal {
            self.refuse_pool(&infra, &reason);
            return self.set_status(
                pool,
                json!({ "replicas": accepted["count"].as_i64().unwrap_or(0) }),
            );
        }
        if wanted != accepted && self.begin(&infra) {
            return self.set_status(pool, json!({}));
        }

        ACCEPTED.lock().unwrap().insert(uid, wanted);
        self.finish(&infra, count);
        let kubelet = match text(&infra["kind"]) {
            "AWSManagedMachinePool" => version.as_str().map(|it| it.replace(".0", ".9-eks-1a2b")),
            _ => version.as_str().map(str::to_owned),
        };
        if is_managed && text(&infra["kind"]).starts_with("Azure") {
            self.run_aks_nodes(pool, settings(&infra), count);
        }

        // The CRD takes no entry for a version that nothing runs.
        let versions = kubelet
            .filter(|_| count != 0)
            .map(|it| json!([{ "version": it, "replicas": count }]));
        self.set_status(pool, json!({ "replicas": count, "versions": versions }));
    }

    /// The size that the cloud is asked for. `None` if the MachinePool was changed instead.
    fn size(&self, pool: &Json, infra: &Json, accepted: &Json) -> Option<i64> {
        let asked = pool["spec"]["replicas"].as_i64().unwrap_or(1);
        if text(&infra["kind"]).starts_with("Azure") {
            return Some(asked);
        }

        // While the annotation is there, CAPA resizes nothing. It adds it to a ROSA pool, and never
        // removes it.
        let range = &infra["spec"]["autoscaling"];
        let patch = if !pool["metadata"]["annotations"][MANAGED_BY].is_null() {
            let size = accepted["count"].as_i64().unwrap_or(asked);
            let size = size.max(range["minReplicas"].as_i64().unwrap_or(0));
            if size == asked {
                return Some(size);
            }
            json!({ "spec": { "replicas": size } })
        } else if range.is_object() {
            json!({ "metadata": { "annotations": { MANAGED_BY: "rosa" } } })
        } else {
            return Some(asked);
        };
        // CAPA's patch names no resource version, so it lands even if the pool has changed since.
        self.update(pool, "", patch);
        None
    }

    /// CAPA shows a ROSA pool's upgrade from when OCM has scheduled it. True if that is now.
    fn begin_upgrade(&self, infra: &Json) -> bool {
        let is_new = infra["status"]["conditions"][1]["status"] != "True";
        if is_new {
            let ready = &infra["status"]["conditions"][0];
            let conditions = json!([ready, upgrading(infra, true)]);
            self.write_status(infra, json!({ "conditions": conditions }));
        }
        is_new
    }

    /// CAPZ reports work on an agent pool as it begins. True if it has just begun.
    fn begin(&self, infra: &Json) -> bool {
        let status = match text(&infra["kind"]) {
            "AzureManagedMachinePool" => {
                let doing = unmet("AgentPoolsReady", "Info", "agentpools creating or updating");
                json!({ "ready": false, "conditions": [doing] })
            }
            "AzureASOManagedMachinePool" => json!({ "ready": false }),
            _ => return false,
        };
        let is_new = infra["status"]["ready"] != false;
        if is_new {
            self.write_status(infra, status);
        }
        is_new
    }

    fn finish(&self, infra: &Json, count: i64) {
        let mut status = json!({ "ready": true, "replicas": count });
        let kind = match text(&infra["kind"]) {
            "AzureManagedMachinePool" => "AgentPoolsReady",
            "AWSManagedMachinePool" => "EKSNodegroupReady",
            "ROSAMachinePool" => "RosaMachinePoolReady",
            _ => {
                return self.write_status(
                    infra,
                    json!({ "ready": true, "replicas": count, "resources": null }),
                );
            }
        };
        let mut ready = condition(kind, true, "");
        if infra["kind"] == "ROSAMachinePool" {
            ready = condition(kind, count > 0, "");
            status["id"] = infra["spec"]["nodePoolName"].clone();
            status["ready"] = (count > 0 || infra["status"]["ready"] == true).into();
        } else if infra["kind"] == "AzureManagedMachinePool" {
            // It was false during the edit, so its time moves with each.
            let year = 2000 + infra["metadata"]["generation"].as_i64().unwrap();
            ready["lastTransitionTime"] = format!("{year}-01-01T00:00:00Z").into();
        }
        status["conditions"] = if infra["kind"] == "ROSAMachinePool" && count > 0 {
            json!([ready, upgrading(infra, false)])
        } else {
            json!([ready])
        };
        self.write_status(infra, status);
    }

    fn refuse_pool(&self, infra: &Json, reason: &str) {
        let was_ready = infra["status"]["ready"] == true;
        let (kind, ready) = match text(&infra["kind"]) {
            "AzureManagedMachinePool" => ("AgentPoolsReady", false),
            "AWSManagedMachinePool" => ("EKSNodegroupReady", was_ready),
            "ROSAMachinePool" => ("RosaMachinePoolReady", was_ready),
            _ => return self.refuse_agent_pool(infra, reason),
        };
        self.write_status(
            infra,
            json!({ "ready": ready, "conditions": [unmet(kind, "Error", reason)] }),
        );
    }

    /// Only Azure Service Operator's own object has the reason.
    fn refuse_agent_pool(&self, infra: &Json, reason: &str) {
        let kind = "ManagedClustersAgentPool";
        let own = name(embedded(infra, kind));
        self.apply(kind, own, json!({ "spec": {} }));
        self.write_status(
            &self.get(kind, own),
            json!({ "conditions": [unmet("Ready", "Error", reason)] }),
        );

        let resource = json!({ "group": "containerservice.azure.com", "version": "v1api20240901", "kind": kind, "name": own });
        self.write_status(
            infra,
            json!({ "ready": false, "resources": [{ "resource": resource, "ready": false }] }),
        );
    }

    /// AKS itself gives the nodes of a spot pool its label and its taint.
    fn run_aks_nodes(&self, pool: &Json, settings: &Json, count: i64) {
        let mut labels = settings["nodeLabels"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        let mut taints = settings["taints"].as_array().cloned().unwrap_or_default();
        for taint in settings["nodeTaints"].as_array().into_iter().flatten() {
            let parts: Vec<_> = text(taint).split(['=', ':']).collect();
            taints.push(json!({ "key": parts[0], "value": parts[1], "effect": parts.last() }));
        }
        if settings["scaleSetPriority"] == "Spot" {
            labels.insert(SPOT_KEY.into(), "spot".into());
            taints.push(json!({ "key": SPOT_KEY, "value": "spot", "effect": "NoSchedule" }));
        }

        let (own, version) = (name(pool), &pool["spec"]["template"]["spec"]["version"]);
        let ids: Vec<_> = (0..count)
            .map(|it| format!("azure:///virtualMachineScaleSets/{own}/virtualMachines/{it}"))
            .collect();
        let node = |(index, id)| {
            json!({
                "metadata": { "name": format!("aks-{own}-vmss{index:06}"), "labels": labels },
                "spec": { "providerID": id, "taints": taints },
                "status": { "nodeInfo": { "kubeletVersion": version }, "conditions": [{ "type": "Ready", "status": "True" }] },
            })
        };
        self.set_nodes(own, ids.iter().enumerate().map(node).collect());
        self.update(
            pool,
            "",
            json!({ "spec": { "providerIDList": (count > 0).then_some(&ids) } }),
        );
    }
}

/// What a cloud refuses although the CRD and the webhook have let it through.
fn objection(infra: &Json, control_plane: &Json, wanted: &Json) -> Option<String> {
    let (spec, count) = (settings(infra), wanted["count"].as_i64());
    let cluster = &embedded(control_plane, "ManagedCluster")["metadata"]["name"];
    let reason = match text(&infra["kind"]) {
        "AWSManagedMachinePool" if count > spec["scaling"]["maxSize"].as_i64().or(Some(2)) => {
            "the desired size is above the maximum"
        }
        "AWSManagedMachinePool" if count < spec["scaling"]["minSize"].as_i64().or(Some(1)) => {
            "the desired size is below the minimum"
        }
        "AWSManagedMachinePool" if text(&spec["amiType"]).starts_with("AL2_") => {
            "Amazon Linux 2 is not supported for this version"
        }
        "AzureASOManagedMachinePool" if spec["owner"]["name"] != *cluster => {
            "its owner does not exist"
        }
        "AzureASOManagedMachinePool" if spec["spotMaxPrice"].is_string() => {
            "spotMaxPrice must be a number"
        }
        _ => return None,
    };
    Some(reason.to_owned())
}
