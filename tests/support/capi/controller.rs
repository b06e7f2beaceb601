//! Plays Cluster API's controllers: finalizers, status, preflight checks, and rollouts in two steps.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::sync::{Mutex, mpsc};

use serde_json::{Value as Json, json};

use super::install::KINDS;
use super::server::PROVIDER_TOKEN;
use super::{Namespace, SERVER, Stall, all_of, clouds, journal};

/// The namespaces in which no control plane starts and no rollout goes on.
static HELD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// On a MachineDeployment: a pod's disruption budget allows no eviction.
pub const GUARDED: &str = "test/guarded";

/// On a MachineDeployment: Cluster API's own way to add machines at another minor.
pub const SKIP_PREFLIGHT: &str = "machineset.cluster.x-k8s.io/skip-preflight-checks";

/// Held during each pass, so that a test can act between two.
pub(super) static RECONCILING: Mutex<()> = Mutex::new(());

const RECONCILED: [&str; 5] = [
    "Cluster",
    "KubeadmControlPlane",
    "MachineDeployment",
    "MachineSet",
    "MachinePool",
];

fn reconciled() -> impl Iterator<Item = &'static str> {
    let infrastructure = [
        "AzureManagedCluster",
        "AzureASOManagedCluster",
        "ROSACluster",
        "AWSManagedCluster",
    ];
    RECONCILED
        .into_iter()
        .chain(clouds::CONTROL_PLANES)
        .chain(clouds::POOLS)
        .chain(infrastructure)
}

/// Without the controller every test would wait for hours, so its panic ends them all.
fn or_exit(work: impl FnOnce() + std::panic::UnwindSafe) {
    if let Err(panic) = std::panic::catch_unwind(work) {
        let said = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        let _ = writeln!(std::io::stderr(), "the test controller panicked: {said:?}");
        std::process::exit(101);
    }
}

pub fn start() {
    let (changed, changes) = mpsc::channel::<String>();
    for kind in reconciled().chain(journal::PARTS).collect::<BTreeSet<_>>() {
        let changed = changed.clone();
        std::thread::spawn(move || watch(kind, &changed));
    }

    std::thread::spawn(move || {
        while let Ok(first) = changes.recv() {
            let pending: BTreeSet<_> = changes.try_iter().chain([first]).collect();
            for name in pending {
                let _pass = RECONCILING.lock();
                or_exit(|| Namespace(name).reconcile());
            }
        }
    });
}

/// Runs until the API server has gone.
pub(super) fn watch(kind: &str, changed: &mpsc::Sender<String>) {
    let mut from = "0".to_owned();
    loop {
        let path = format!("{}?watch=true&resourceVersion={from}", all_of(kind));
        let Ok(events) = SERVER.request(reqwest::Method::GET, &path).send() else {
            return;
        };

        for line in BufReader::new(events).lines().map_while(Result::ok) {
            let event: Json = serde_json::from_str(&line).unwrap_or_default();
            let metadata = &event["object"]["metadata"];
            // An error names no version, and the watch then starts afresh.
            from = metadata["resourceVersion"]
                .as_str()
                .unwrap_or("0")
                .to_owned();
            let Some(name) = metadata["namespace"].as_str().map(str::to_owned) else {
                continue;
            };

            Namespace(name.clone()).note(event);
            if reconciled().any(|it| it == kind) {
                changed.send(name).unwrap();
            }
        }
    }
}

pub(super) fn name(object: &Json) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub(super) fn condition(kind: &str, holds: bool, message: &str) -> Json {
    let status = if holds { "True" } else { "False" };
    json!({ "type": kind, "status": status, "reason": kind, "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z" })
}

fn minor(version: &Json) -> Option<&str> {
    version.as_str()?.split('.').nth(1)
}

impl Namespace {
    pub fn hold(&self) {
        let _between_passes = RECONCILING.lock();
        HELD.lock().unwrap().insert(self.0.clone());
    }

    pub fn release(&self) {
        HELD.lock().unwrap().remove(&self.0);
        self.wake();
    }

    /// Any change wakes the controller.
    pub(super) fn wake(&self) {
        let annotations = json!({ "test/released": fastrand::u64(..).to_string() });
        let nudge = json!({ "metadata": { "annotations": annotations } });
        for cluster in self.list("Cluster") {
            self.update(&cluster, "", nudge.clone());
        }
    }

    /// A write that loses a race is made again when the winner's event arrives.
    pub(super) fn update(&self, object: &Json, suffix: &str, patch: Json) {
        let mut merged = object.clone();
        json_patch::merge(&mut merged, &patch);
        if merged != *object
            && let Err(error) = SERVER.merge(
                &(self.path(object["kind"].as_str().unwrap(), name(object)) + suffix),
                &patch,
            )
        {
            assert!(
                error.contains("not found") || error.contains("being deleted"),
                "{error}"
            );
        }
    }

    pub(super) fn set_status(&self, object: &Json, mut status: Json) {
        status["observedGeneration"] = object["metadata"]["generation"].clone();
        self.update(object, "/status", json!({ "status": status }));
    }

    /// Keeps the object from going until it is being deleted and `may_go`. True if it is being deleted.
    fn finalize(&self, object: &Json, may_go: bool) -> bool {
        let is_deleting = !object["metadata"]["deletionTimestamp"].is_null();
        let finalizers = (!is_deleting || !may_go).then_some(["cluster.x-k8s.io/test"]);
        self.update(
            object,
            "",
            json!({ "metadata": { "finalizers": finalizers } }),
        );
        is_deleting
    }

    fn reconcile(&self) {
        if self.is_stalled(Stall::Reconciling) {
            return;
        }
        for cluster in self
            .list("Cluster")
            .iter()
            .filter(|cluster| cluster["spec"]["paused"] != true)
        {
            let is_ours = |object: &Json| {
                object["spec"]["clusterName"] == name(cluster)
                    || object["metadata"]["labels"]["cluster.x-k8s.io/cluster-name"]
                        == name(cluster)
            };
            if !cluster["metadata"]["deletionTimestamp"].is_null() {
                for (kind, _) in KINDS.iter().filter(|(kind, _)| *kind != "Cluster") {
                    self.list(kind)
                        .iter()
                        .filter(|it| is_ours(it))
                        .for_each(|it| self.remove(kind, name(it)));
                }
            }
            if self.finalize(cluster, true) {
                continue;
            }
            let is_held = HELD.lock().unwrap().contains(&self.0);
            let link = &cluster["spec"]["controlPlaneRef"];
            let control_plane = match (link["kind"].as_str(), link["name"].as_str()) {
                (Some(kind), Some(name)) if KINDS.iter().any(|it| it.0 == kind) => {
                    self.get(kind, name)
                }
                _ => Json::Null,
            };
            match control_plane["kind"].as_str() {
                _ if is_held => {}
                Some("KubeadmControlPlane") => self.run_control_plane(cluster, &control_plane),
                Some(_) => self.run_managed_control_plane(cluster, &control_plane),
                None => {}
            }
            let sets = self.list("MachineSet");
            for deployment in self
                .list("MachineDeployment")
                .iter()
                .filter(|it| is_ours(it))
            {
                let own: Vec<_> = sets
                    .iter()
                    .filter(|set| {
                        set["metadata"]["labels"]["cluster.x-k8s.io/deployment-name"]
                            == name(deployment)
                    })
                    .collect();
                self.run_deployment(deployment, &own, &control_plane["spec"]["version"], is_held);
            }
            for pool in self.list("MachinePool").iter().filter(|pool| {
                is_ours(pool) && !self.finalize(pool, !self.is_last_system_pool(pool))
            }) {
                self.run_machine_pool(pool, &control_plane, is_held);
            }
        }
    }

    fn run_control_plane(&self, cluster: &Json, control_plane: &Json) {
        let wanted = control_plane["spec"]["replicas"].as_i64().unwrap_or(1);
        let (count, joined) = if self.is_stalled(Stall::CloudController) {
            (1, 0)
        } else if self.is_stalled(Stall::LastControlPlaneNode) {
            (wanted, wanted - 1)
        } else {
            (wanted, wanted)
        };
        if wanted > 1 {
            self.run_control_plane_machines(cluster, count, joined);
        }

        // No machine is available without a network plugin, which is taken to come with the first pool.
        let available = if self.list("MachineDeployment").is_empty() {
            0
        } else {
            joined
        };
        self.set_status(control_plane, json!({ "replicas": count, "upToDateReplicas": count, "availableReplicas": available, "version": control_plane["spec"]["version"] }));
        if cluster["status"].is_null() {
            self.write_kubeconfig(name(cluster), &SERVER.url, PROVIDER_TOKEN);
        }
        self.initialize(cluster, joined > 0);
    }

    fn run_control_plane_machines(&self, cluster: &Json, count: i64, joined: i64) {
        for index in 0..count {
            let own = format!("{}-control-plane-{index}", name(cluster));
            let mut machine = self.get("Machine", &own);
            if machine.is_null() {
                let labels = json!({ "cluster.x-k8s.io/cluster-name": name(cluster), "cluster.x-k8s.io/control-plane": "" });
                machine = self.add_machine(&own, name(cluster), labels);
            }
            if index < joined {
                self.join(&machine);
            }
        }
    }

    pub fn add_machine(&self, name: &str, cluster: &str, labels: Json) -> Json {
        let link = json!({ "apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "AWSMachine", "name": name });
        let spec = json!({ "clusterName": cluster, "bootstrap": { "dataSecretName": name }, "infrastructureRef": link });
        self.apply(
            "Machine",
            name,
            json!({ "metadata": { "labels": labels }, "spec": spec }),
        );
        self.get("Machine", name)
    }

    /// Gives a Machine the Node of its own name.
    pub fn join(&self, machine: &Json) {
        self.set_status(machine, json!({ "nodeRef": { "name": name(machine) } }));
    }

    pub(super) fn initialize(&self, cluster: &Json, is_available: bool) {
        let endpoint = json!({ "host": "api.cluster.invalid", "port": 6443 });
        self.update(
            cluster,
            "",
            json!({ "spec": { "controlPlaneEndpoint": endpoint } }),
        );
        self.set_status(cluster, json!({ "initialization": { "controlPlaneInitialized": true }, "conditions": [condition("ControlPlaneAvailable", is_available, "")] }));
    }

    /// The MachineSet can make no machine, and says why only in its conditions of the older style.
    fn fail_to_clone(&self, deployment: &Json, set: &Json) {
        let mut failed = condition(
            "MachinesCreated",
            false,
            "admission webhook denied the request: no such image",
        );
        failed["severity"] = "Error".into();
        failed["reason"] = "InfrastructureTemplateCloningFailed".into();
        self.set_status(
            set,
            json!({ "deprecated": { "v1beta1": { "conditions": [failed] } } }),
        );

        let scaling = condition("ScalingUp", true, "Scaling up from 0 to 1 replicas");
        self.set_status(deployment, json!({ "replicas": 0, "upToDateReplicas": 0, "availableReplicas": 0, "conditions": [scaling] }));
    }

    fn hand_down_labels(&self, deployment: &Json, set: &Json) {
        let [mut labels, present] =
            [deployment, set].map(|it| it["spec"]["template"]["metadata"]["labels"].clone());
        for key in present.as_object().into_iter().flat_map(|it| it.keys()) {
            if labels.get(key).is_none() {
                labels[key] = Json::Null;
            }
        }
        self.update(
            set,
            "",
            json!({ "spec": { "template": { "metadata": { "labels": labels } } } }),
        );
    }

    fn run_deployment(
        &self,
        deployment: &Json,
        sets: &[&Json],
        control_plane: &Json,
        is_held: bool,
    ) {
        let machine = &deployment["spec"]["template"]["spec"];
        // A deployment that is being deleted hands nothing down, so only its sets' own timeouts count.
        let waits_for_ever = |set: &&Json| {
            set["spec"]["template"]["spec"]["deletion"]["nodeDrainTimeoutSeconds"].is_null()
        };
        let is_guarded = !deployment["metadata"]["annotations"][GUARDED].is_null()
            && sets.iter().any(waits_for_ever);
        if !deployment["metadata"]["deletionTimestamp"].is_null() && !is_guarded {
            sets.iter()
                .for_each(|set| self.remove("MachineSet", name(set)));
        }
        if self.finalize(deployment, !is_guarded) {
            return self.set_status(
                deployment,
                json!({ "conditions": [condition("Deleting", true, "cannot evict pod default/guarded-0")] }),
            );
        }
        let mut hasher = DefaultHasher::new();
        ["version", "infrastructureRef", "bootstrap", "failureDomain"]
            .map(|key| machine[key].to_string())
            .hash(&mut hasher);
        let (current, wanted) = (
            format!("{}-{:x}", name(deployment), hasher.finish() >> 40),
            deployment["spec"]["replicas"].as_i64().unwrap_or(1),
        );
        let size = |is_current: bool| {
            sets.iter()
                .filter(|set| (name(set) == current) == is_current)
                .map(|set| set["spec"]["replicas"].as_i64().unwrap())
                .sum::<i64>()
        };
        let (mut new, mut old) = (size(true), size(false));
        let is_held = is_held || self.is_stalled(Stall::CloudController);
        if let Some(set) = sets.iter().find(|set| name(set) == current) {
            if self.is_stalled(Stall::Cloning) {
                return self.fail_to_clone(deployment, set);
            }
            if set["status"]["deprecated"].is_object() {
                self.set_status(set, json!({ "deprecated": null }));
            }
            if !is_held {
                self.hand_down_labels(deployment, set);
            }
        }
        // With kubeadm, machines are added only at the control plane's minor.
        let is_blocked = wanted > new
            && deployment["metadata"]["annotations"][SKIP_PREFLIGHT].is_null()
            && control_plane.is_string()
            && minor(&machine["version"]) != minor(control_plane);
        if !is_held && !is_blocked && new != wanted {
            let spec = json!({ "clusterName": deployment["spec"]["clusterName"], "replicas": wanted, "selector": deployment["spec"]["selector"], "template": deployment["spec"]["template"] });
            self.apply(
                "MachineSet",
                &current,
                json!({ "metadata": { "labels": deployment["spec"]["selector"]["matchLabels"] }, "spec": spec }),
            );
            if self.is_stalled(Stall::Cloning) {
                return;
            }
            new = wanted;
        } else if !is_held && !is_blocked {
            sets.iter()
                .filter(|set| name(set) != current)
                .for_each(|set| self.update(set, "", json!({ "spec": { "replicas": 0 } })));
            old = 0;
        }
        let why = if is_blocked {
            "KubeadmVersionSkew preflight check failed"
        } else {
            ""
        };
        let conditions = [
            condition("Available", true, ""),
            condition("RollingOut", old > 0, ""),
            condition("ScalingUp", new < wanted, why),
        ];
        self.set_status(deployment, json!({ "replicas": new + old, "upToDateReplicas": new, "availableReplicas": new + old, "conditions": conditions }));
    }
}
