//! Cluster API's own reconcilers and webhooks, and Kubernetes' garbage collector, in place of the
//! test controller. `scripts/controllers.sh` turns this on for a whole test program.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::Engine;
use serde_json::{Value as Json, json};

use super::server::Server;
use super::{Namespace, SERVER, controller, install};
use crate::support::tool;

/// The kinds that only this management cluster has.
pub const KINDS: &[(&str, &str)] = &[
    ("ClusterClass", "cluster.x-k8s.io/v1beta2"),
    ("KubeadmConfig", "bootstrap.cluster.x-k8s.io/v1beta2"),
    ("KubeadmControlPlaneTemplate", CONTROL_PLANE),
    ("DevCluster", INFRASTRUCTURE),
    ("DevClusterTemplate", INFRASTRUCTURE),
    ("DevMachine", INFRASTRUCTURE),
    ("DevMachineTemplate", INFRASTRUCTURE),
    ("AWSMachine", INFRASTRUCTURE),
];

const CONTROL_PLANE: &str = "controlplane.cluster.x-k8s.io/v1beta2";
const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io/v1beta2";

/// The kinds whose deletes and contents the journal follows here.
const JOURNALLED: [&str; 5] = [
    "Cluster",
    "MachineDeployment",
    "MachinePool",
    "KubeadmConfigTemplate",
    "AWSMachineTemplate",
];

/// The program built from `tests/controllers/managers`.
pub fn managers() -> Option<PathBuf> {
    std::env::var_os("KUBEPOOL_MANAGERS").map(PathBuf::from)
}

pub fn is_on() -> bool {
    managers().is_some()
}

/// Returns once the webhooks answer. Both programs end when this process does.
pub fn start(server: &Server) {
    for kind in ["AWSMachineTemplate", "AWSMachine"] {
        let (group, version) = INFRASTRUCTURE.split_once('/').unwrap();
        let mut crd = install::minimal_crd(kind, group, version);
        crd["metadata"]["labels"] = json!({ "cluster.x-k8s.io/v1beta2": version });
        let name = format!("{}.{group}", install::plural(kind));
        let path = format!("apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}");
        server.apply(&path, crd).unwrap();
    }

    let kubeconfig = server.folder.join("kubeconfig");
    let user = json!({ "token": super::server::TEST_TOKEN });
    std::fs::write(&kubeconfig, server.kubeconfig(&server.url, &user)).unwrap();
    let log = Path::new(env!("CARGO_TARGET_TMPDIR")).join("managers.log");
    let output = File::create(&log).unwrap();
    let spawn = |command: &mut Command| {
        let child = command
            .env_clear()
            .env("KUBECONFIG", &kubeconfig)
            .env("TMPDIR", &server.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(output.try_clone().unwrap());
        // Dropping it would close its input, which is the sign to end.
        Box::leak(Box::new(child.spawn().unwrap()))
    };

    let managers = spawn(&mut Command::new(managers().unwrap()));
    let said = BufReader::new(managers.stdout.as_mut().unwrap())
        .lines()
        .next();
    assert!(
        said.is_some_and(|line| line.unwrap() == "ready"),
        "the managers did not start:\n{}",
        std::fs::read_to_string(&log).unwrap()
    );

    // It comes second, since it looks for new kinds only twice a minute.
    let collector = r#""$0" --kubeconfig "$KUBECONFIG" --controllers garbage-collector-controller \
        --leader-elect=false --secure-port 0 --feature-gates WatchListClient=false &
        read -r _
        kill -9 $!"#;
    spawn(
        Command::new("/bin/sh")
            .args(["-c", collector])
            .arg(tool("kube-controller-manager")),
    );
}

/// Watches as the test controller does, for the journal's sake, and acts on nothing.
pub fn keep_journal() {
    let (changed, changes) = std::sync::mpsc::channel();
    for kind in JOURNALLED {
        let changed = changed.clone();
        std::thread::spawn(move || controller::watch(kind, &changed));
    }
    std::thread::spawn(move || changes.into_iter().for_each(drop));
}

impl Namespace {
    /// Keeps `all` machines from booting, or the `workers`, or a control plane's `third`, or none.
    pub fn hold_machines(&self, which: Option<&str>) {
        let annotations = json!({ "test/held": which });
        let patch = json!({ "metadata": { "annotations": annotations } });
        let path = format!("api/v1/namespaces/{}", self.0);
        SERVER.merge(&path, &patch).unwrap();
    }

    /// The Nodes of the in-memory cluster `main`, from its own API server.
    pub fn workload_nodes(&self) -> Vec<Json> {
        let secret = SERVER.get(&format!("api/v1/namespaces/{}/secrets/main-ca", self.0));
        let authority = base64::engine::general_purpose::STANDARD
            .decode(secret["data"]["tls.crt"].as_str().unwrap())
            .unwrap();
        let client = reqwest::blocking::Client::builder()
            .tls_certs_only([reqwest::Certificate::from_pem(&authority).unwrap()])
            .no_proxy()
            .build()
            .unwrap();

        let port = &self.get("Cluster", "main")["spec"]["controlPlaneEndpoint"]["port"];
        let reply = client
            .get(format!("https://127.0.0.1:{port}/api/v1/nodes"))
            .header("accept", "application/json");
        let list: Json = reply.send().unwrap().json().unwrap();
        list["items"].as_array().unwrap().clone()
    }
}
