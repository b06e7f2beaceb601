//! Clusters whose control plane a cloud runs.

use serde_json::{Value as Json, json};

use super::project;
use crate::support::capi::eventually;
use crate::support::{Applying, Cli, Cloud, Project};

const SPOT_KEY: &str = "kubernetes.azure.com/scalesetpriority";

#[derive(Clone, Copy)]
struct Kinds {
    control_plane: &'static str,
    pool: &'static str,
    machine_type: &'static str,
    spec: &'static str,
}

const AKS: Kinds = Kinds {
    control_plane: "AzureManagedControlPlane",
    pool: "AzureManagedMachinePool",
    machine_type: "Standard_D4s_v5",
    spec: "{ location: westeurope, resourceGroupName: rg, sshPublicKey: '', \
           identityRef: { kind: AzureClusterIdentity, name: it } }",
};
const ASO: Kinds = Kinds {
    control_plane: "AzureASOManagedControlPlane",
    pool: "AzureASOManagedMachinePool",
    spec: "resources: [{ apiVersion: containerservice.azure.com/v1api20240901, kind: ManagedCluster, \
           metadata: { name: aks, annotations: { serviceoperator.azure.com/credential-from: it } }, \
           spec: { location: westeurope } }]",
    ..AKS
};
const ROSA: Kinds = Kinds {
    control_plane: "ROSAControlPlane",
    pool: "ROSAMachinePool",
    machine_type: "m5.xlarge",
    spec: "region: us-east-1",
};
const EKS: Kinds = Kinds {
    control_plane: "AWSManagedControlPlane",
    pool: "AWSManagedMachinePool",
    ..ROSA
};

impl Kinds {
    fn cluster(self, p: &Project, version: &str, body: &str) -> String {
        let Self {
            control_plane,
            spec,
            ..
        } = self;
        format!(
            "resource \"kubepool_cluster\" \"main\" {{\nname = \"main\"\norchestrator_version = {version:?}\n\
             capi {{\nnamespace = {:?}\ncontrol_plane {{\nkind = {control_plane:?}\nspec = {spec:?}\n}}\n}}\n{body}\n}}",
            p.ns().0
        )
    }

    fn body(self, name: &str, body: &str) -> String {
        let Self {
            pool, machine_type, ..
        } = self;
        format!(
            "name = {name:?}\nmachine_type = {machine_type:?}\n{body}\ncapi {{\ninfrastructure {{\nkind = {pool:?}\n}}\n}}\n"
        )
    }

    fn default_pool(self) -> String {
        format!(
            "default_node_pool {{\n{}}}",
            self.body("system", "node_count = 1")
        )
    }

    fn pool(self, name: &str, body: &str) -> String {
        let body = self.body(name, body);
        format!(
            "resource \"kubepool_node_pool\" {name:?} {{\ncluster_id = kubepool_cluster.main.id\n{body}}}"
        )
    }

    fn live(self, p: &Project) -> Json {
        p.ns().list(self.control_plane).remove(0)
    }

    /// Imports the cluster and its pools afresh, which writes nothing, and destroys them.
    fn import_and_destroy(self, p: &Project, pools: &[&str]) {
        let pools = pools
            .iter()
            .map(|it| (format!("kubepool_node_pool.{it}"), p.pool_id(it)));
        let mut imports = String::new();
        for (address, id) in pools.chain([("kubepool_cluster.main".into(), p.cluster_id())]) {
            p.forget(&address);
            imports += &format!("import {{\nto = {address}\nid = {id:?}\n}}\n");
        }
        p.file("imports.tf", &imports);
        p.writes();
        p.apply();
        p.sent_nothing();

        p.file("imports.tf", "");
        p.destroy();
        for kind in ["Cluster", "MachinePool", self.control_plane, self.pool] {
            assert_eq!(p.ns().list(kind).len(), 0, "{kind}");
        }
    }
}

fn machine_pool(p: &Project, name: &str) -> Json {
    p.ns().get("MachinePool", &format!("main-{name}"))
}

fn version_of(p: &Project, pool: &str) -> Json {
    machine_pool(p, pool)["spec"]["template"]["spec"]["version"].take()
}

fn a_priced_spot_pool_follows_an_upgrade(p: &Project, kinds: Kinds) {
    let spot = "spot { max_price = 0.05 }\nlabels = { team = \"data\" }\n\
                taints = [{ key = \"batch\", value = \"yes\", effect = \"NoSchedule\" }]\n\
                autoscaling {\nmin_count = 2\nmax_count = 9\n}";
    let at = |version: &str| {
        [
            kinds.cluster(p, version, &kinds.default_pool()),
            kinds.pool("spot", spot),
        ]
    };
    p.write(&at("1.33.7")).apply();
    let (pool, settings) = (machine_pool(p, "spot"), p.ns().get(kinds.pool, "main-spot"));

    p.write(&at("1.34.2"))
        .apply()
        .plans(&[("main", "update"), ("spot", "update")]);
    assert_eq!(kinds.live(p)["status"]["version"], "v1.34.2");
    assert_eq!(
        [version_of(p, "system"), version_of(p, "spot")],
        ["v1.34.2"; 2]
    );
    assert_eq!(
        machine_pool(p, "spot")["metadata"]["uid"],
        pool["metadata"]["uid"]
    );
    assert_eq!(
        p.ns().get(kinds.pool, "main-spot")["spec"],
        settings["spec"]
    );
    assert_eq!(p.deletions().len(), 0);
    let skew = p.state("spot")["skew"].take();
    assert_eq!([&skew["pool"], &skew["status"]], ["1.34", "current"]);

    let mut nodes = p.ns().nodes();
    nodes.retain(|it| it["metadata"]["labels"][SPOT_KEY] == "spot");
    assert_eq!(nodes.len(), 2);
    for node in nodes {
        let keys = node["spec"]["taints"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["key"]);
        assert_eq!(keys.collect::<Vec<_>>(), ["batch", SPOT_KEY]);
    }

    let source = "data \"kubepool_nodes\" \"seen\" {\ncluster_id = kubepool_cluster.main.id\nnode_pool = \"spot\"\n}";
    p.file("nodes.tf", source);
    p.try_apply(&[]).succeeds();
    let seen = p.state("seen");
    assert_eq!(
        json!([seen["drifted"], seen["nodes"][1]["kubelet_version"]]),
        json!([false, "v1.34.2"])
    );
    p.file("nodes.tf", "");

    kinds.import_and_destroy(p, &["spot"]);
}

#[test]
fn an_aks_cluster_is_upgraded_and_its_priced_spot_pool_follows() {
    a_priced_spot_pool_follows_an_upgrade(&project(), AKS);
}

#[test]
fn an_aso_cluster_is_upgraded_and_its_priced_spot_pool_follows() {
    a_priced_spot_pool_follows_an_upgrade(&Project::new(Cli::Tofu, Cloud::Capi), ASO);
}

#[test]
fn an_aks_cluster_needs_a_system_pool_and_an_interrupted_create_is_finished() {
    let p = &project();
    let cluster = ASO.cluster(p, "1.33.7", "");
    p.write(std::slice::from_ref(&cluster))
        .plan()
        .fails(&["Missing System pool", ASO.pool]);
    let misfit = cluster.replace(
        "control_plane {",
        "infrastructure { kind = \"AzureCluster\" }\ncontrol_plane {\nreplicas = 3",
    );
    p.write(&[misfit])
        .plan()
        .fails(&["has no machines"])
        .fails(&["AzureASOManagedCluster"]);
    p.write(&[ASO.cluster(p, "1.33.7", &AKS.default_pool())])
        .plan()
        .fails(&["would get no node", ASO.pool]);

    let with = |most_pods: i64| {
        let spec = format!(
            "resources: [{{ kind: ManagedClustersAgentPool, spec: {{ maxPods: {most_pods} }} }}]"
        );
        let pool = ASO.default_pool().replace(
            "infrastructure {",
            &format!("infrastructure {{\nspec = {spec:?}"),
        );
        p.write(&[ASO.cluster(p, "1.33.7", &pool)])
    };
    p.hold();
    let mut apply = Applying::start(with(50));
    apply.until_logged("not available yet");
    apply.interrupt();
    p.release();
    p.apply();

    with(60).apply();
    let agent_pool = p.ns().get(ASO.pool, "main-system")["spec"]["resources"][0].take();
    assert_eq!(
        agent_pool["metadata"]["annotations"]["serviceoperator.azure.com/credential-from"],
        "it"
    );
    let spec = &agent_pool["spec"];
    assert_eq!(
        json!([spec["maxPods"], spec["vmSize"], spec["mode"]]),
        json!([60, ASO.machine_type, "System"])
    );

    // CAPZ would delete in Azure what the old name stood for.
    let written = std::fs::read_to_string(p.path("main.tf")).unwrap();
    for (from, to, wanted) in [
        (
            "name: aks,",
            "name: other,",
            "ManagedCluster \"aks\" would leave",
        ),
        (
            "spec: { maxPods",
            "metadata: { name: other }, spec: { maxPods",
            "\"main-system\" would leave",
        ),
        (
            "location: westeurope",
            "agentPoolProfiles: []",
            "Remove agentPoolProfiles",
        ),
    ] {
        p.write(&[written.replace(from, to)])
            .plan()
            .fails(&[wanted]);
    }
}

#[test]
fn aks_pools_are_replaced_and_rotated_but_never_under_one_name_in_the_cloud() {
    let p = &project();
    let named = |pool: String, name: &str| {
        let spec = format!("infrastructure {{\nspec = \"name: {name}\"");
        pool.replace("infrastructure {", &spec)
    };
    let with = |system: String, spot: String| p.write(&[AKS.cluster(p, "1.33.7", &system), spot]);
    let spot = |price: &str| AKS.pool("spot", &format!("spot {{ max_price = {price} }}"));
    let larger = || AKS.default_pool().replace("D4s", "D8s");
    with(
        named(AKS.default_pool(), "pool0"),
        named(spot("0.05"), "pool1"),
    )
    .apply();

    with(named(larger(), "pool0"), named(spot("0.05"), "pool1"))
        .plan()
        .fails(&["share a name in the cloud", "Remove name"]);

    // Whether the old pool goes first does not show in a plan.
    let renamed = spot("0.05").replace(
        "name = \"spot\"",
        "name = \"next\"\nlifecycle { create_before_destroy = true }",
    );
    with(named(AKS.default_pool(), "pool0"), named(renamed, "pool1"))
        .try_apply(&[])
        .fails(&["take both for one pool"]);
    assert_eq!(p.deletions().len(), 0);

    // A trial has a name of its own, and so would not meet the other pool.
    with(
        named(AKS.default_pool(), "pool0"),
        named(spot("0.1"), "pool0"),
    )
    .try_apply(&[])
    .fails(&["Nothing was deleted", "take both for one pool"]);
    assert_eq!(p.deletions().len(), 0);

    with(larger(), spot("0.1"))
        .apply()
        .plans(&[("main", "update"), ("spot", "replace")]);
    let spec = |name: &str| p.ns().get(AKS.pool, name)["spec"].take();
    assert_eq!(spec("main-system")["sku"], "Standard_D8s_v5");
    assert_eq!(spec("main-spot")["spotMaxPrice"], "100m");
    assert_eq!(p.ns().list(AKS.pool).len(), 2);
}

#[test]
fn a_rosa_cluster_is_upgraded_within_rosas_skew_and_says_why_it_cannot_be() {
    let p = &project();
    let with = |version: &str, pin: &str, body: &str| {
        let pinned = ROSA.pool("old", &format!("orchestrator_version = {pin:?}"));
        p.write(&[
            ROSA.cluster(p, version, body),
            ROSA.pool("apps", ""),
            pinned,
        ])
    };
    let once = ROSA.cluster(p, "4.20.3", "");
    p.write(&[once.replace("region: us-east-1", "versionGate: Acknowledge")])
        .plan()
        .fails(&["AlwaysAcknowledge"]);

    with("4.20.3", "4.18.9", "").apply();
    with("4.21.1", "4.18.9", "")
        .plan()
        .fails(&["old", "ROSA", "2"]);
    with("4.20.3", "4.19.5", "").apply();

    p.refuse_late("4.21.0");
    with("4.21.0", "4.19.5", "timeouts { update = \"10s\" }")
        .try_apply(&[])
        .fails(&["is not allowed in this account"]);
    assert_eq!(p.state("main")["current_orchestrator_version"], "4.20.3");

    // It can be taken back, and another can take its place.
    with("4.20.3", "4.19.5", "").apply();
    assert_eq!(ROSA.live(p)["spec"]["version"], "4.20.3");
    let refused = json!({ "spec": { "version": "4.21.0" } });
    p.ns()
        .merge(ROSA.control_plane, "main-control-plane", refused);
    eventually("the refusal", || {
        ROSA.live(p).to_string().contains("not allowed")
    });
    with("4.21.1", "4.19.5", "").apply();
    let version = |pool: &str| p.ns().get(ROSA.pool, pool)["spec"]["version"].take();
    assert_eq!(
        [
            ROSA.live(p)["status"]["version"].take(),
            version("main-apps"),
            version("main-old")
        ],
        ["4.21.1", "4.21.1", "4.19.5"]
    );

    // A pool's upgrade that OCM refuses leaves no trace in any status.
    p.refuse_late("4.20.9");
    let refused = ROSA.pool(
        "old",
        "orchestrator_version = \"4.20.9\"\ntimeouts { update = \"12s\" }",
    );
    p.write(&[
        ROSA.cluster(p, "4.21.1", ""),
        ROSA.pool("apps", ""),
        refused,
    ])
    .try_apply(&[])
    .fails(&["CAPA has not begun the upgrade"]);
    let conditions = || p.ns().get(ROSA.pool, "main-old")["status"]["conditions"].take();
    let while_refused = conditions();
    p.stop_refusing();
    eventually("CAPA to begin", || conditions() != while_refused);
    p.apply();

    ROSA.import_and_destroy(p, &["apps", "old"]);
}

#[test]
fn an_eks_cluster_takes_a_minor_alone_and_its_groups_keep_their_size_within_bounds() {
    let p = &project();
    let with = |version: &str, size: &str| {
        let taints = "taints = [{ key = \"a\", effect = \"PreferNoSchedule\" }]";
        let pools = [
            EKS.pool("apps", &format!("spot {{}}\n{taints}\n{size}")),
            EKS.pool("old", "orchestrator_version = \"1.33\""),
        ];
        p.write(&[EKS.cluster(p, version, ""), pools.join("\n")])
    };
    let spec = || p.ns().get(EKS.pool, "main-apps")["spec"].take();
    let is_left_to_autoscaler = || {
        machine_pool(p, "apps")["metadata"]["annotations"]["cluster.x-k8s.io/replicas-managed-by"]
            .is_string()
    };

    with("1.33", "autoscaling {\nmin_count = 3\nmax_count = 5\n}").apply();
    assert!(is_left_to_autoscaler());
    assert_eq!(
        [&spec()["capacityType"], &spec()["taints"][0]["effect"]],
        ["spot", "prefer-no-schedule"]
    );

    with("1.33", "autoscaling {\nmin_count = 4\nmax_count = 5\n}").apply();
    assert!(is_left_to_autoscaler());
    assert_eq!(machine_pool(p, "apps")["status"]["replicas"], 4);

    with("1.34.2", "node_count = 7").apply();
    assert!(!is_left_to_autoscaler());
    assert_eq!(spec()["scaling"], json!({ "minSize": 4, "maxSize": 7 }));
    assert_eq!(
        [
            EKS.live(p)["spec"]["version"].take(),
            version_of(p, "apps"),
            version_of(p, "old")
        ],
        ["v1.34", "v1.34.0", "v1.33.0"]
    );

    EKS.import_and_destroy(p, &["apps", "old"]);
}
