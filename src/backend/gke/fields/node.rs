//! The machines of a pool.

use serde_json::{Value as Json, json};

use super::pool::{NO_UPDATE, ROLLS};
use super::{KMS_KEY, SERVICE_ACCOUNT, flag};
use crate::backend::gke::machines::is_windows;
use crate::backend::wire::{at, put, text_at};
use crate::model::Tree;
use crate::model::field::Source::{Absent, Report};
use crate::model::field::{Codec, Field, Format, Leeway, Removal};
use crate::tree;

const SCOPE_ROOT: &str = "https://www.googleapis.com/auth/";

/// What a pool that names no scope gets.
const USUAL_SCOPES: &str = concat!(
    r#"["https://www.googleapis.com/auth/devstorage.read_only","#,
    r#""https://www.googleapis.com/auth/logging.write","#,
    r#""https://www.googleapis.com/auth/monitoring","#,
    r#""https://www.googleapis.com/auth/service.management.readonly","#,
    r#""https://www.googleapis.com/auth/servicecontrol","#,
    r#""https://www.googleapis.com/auth/trace.append"]"#,
);

/// The short names of gcloud and the google provider that are not simply a scope's last part.
const ALIASES: [(&str, &str); 17] = [
    ("cloud-source-repos", "source.full_control"),
    ("cloud-source-repos-ro", "source.read_only"),
    ("compute-ro", "compute.readonly"),
    ("compute-rw", "compute"),
    ("logging-write", "logging.write"),
    ("monitoring-read", "monitoring.read"),
    ("monitoring-write", "monitoring.write"),
    ("service-control", "servicecontrol"),
    ("service-management", "service.management.readonly"),
    ("sql", "sqlservice"),
    ("sql-admin", "sqlservice.admin"),
    ("storage-full", "devstorage.full_control"),
    ("storage-ro", "devstorage.read_only"),
    ("storage-rw", "devstorage.read_write"),
    ("trace", "trace.append"),
    ("trace-append", "trace.append"),
    ("userinfo-email", "userinfo.email"),
];

/// GKE puts it in every pool's metadata.
const LEGACY_ENDPOINTS: &str = "disable-legacy-endpoints";

pub fn fields() -> Vec<Field> {
    let fixed = [identity(), hardware()]
        .concat()
        .into_iter()
        .map(|it| it.fixed().because(NO_UPDATE));
    let rolled = software().into_iter().map(|it| it.rolls().because(ROLLS));
    let upper_case = Codec {
        decode: |json| json.as_str().into(),
        encode: |it| it.text().to_uppercase().into(),
    };
    let others = [
        Field::formatted(
            "image_type",
            Format::Caseless,
            "The node image, such as `UBUNTU_CONTAINERD`. Default: `COS_CONTAINERD`.",
        )
        .coded("config.imageType", upper_case)
        .usual(&["COS_CONTAINERD"])
        .vital()
        .fixed_unless(
            |from, to| is_windows(from) == is_windows(to),
            "except between Linux and Windows",
        )
        .because(Report(
            "Node pools cannot be upgraded between Windows and non-Windows image families",
        )),
        accelerator(),
        Field::set(
            "network_tags",
            Format::Pattern(
                "^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$",
                "up to 63 lower-case letters, digits and inner hyphens",
            ),
            "Names for firewall rules to match.",
        )
        .at("config.tags"),
    ];
    fixed.chain(rolled).chain(others).collect()
}

fn scope_name(scope: &str) -> &str {
    let alias = ALIASES.iter().find(|(alias, _)| *alias == scope);
    alias.map_or(scope.trim_start_matches(SCOPE_ROOT), |(_, name)| name)
}

fn identity() -> Vec<Field> {
    let scope = Format::Checked(|text| match scope_name(text.trim()) {
        name if name.contains(['/', ' ']) || name.is_empty() => Err(format!(
            "{text:?} is not a scope. Write one such as \"{SCOPE_ROOT}cloud-platform\"."
        )),
        name => Ok(format!("{SCOPE_ROOT}{name}")),
    });
    // GKE adds those that the cluster's logs and metrics need.
    let own_scopes = |given: &Tree, live: &Tree| {
        let is_added = |it: &&Tree| {
            ["logging.write", "monitoring"].contains(&scope_name(it.text()))
                && !given.items().contains(it)
        };
        Tree::list(live.items().iter().filter(|it| !is_added(it)))
    };
    let own_metadata = |given: &Tree, live: &Tree| {
        let mut entries = live.string_map();
        if given.entry(LEGACY_ENDPOINTS) == &Tree::from("true") {
            entries
                .entry(LEGACY_ENDPOINTS.to_owned())
                .or_insert("true".to_owned());
        } else {
            entries.retain(|key, value| key != LEGACY_ENDPOINTS || value != "true");
        }
        entries.into()
    };
    let read_metadata = |pool: &Json| {
        let mut entries = Tree::from(at(pool, "config.metadata")).string_map();
        entries.retain(|key, value| key != LEGACY_ENDPOINTS || value != "true");
        entries.into()
    };
    vec![
        Field::formatted(
            "service_account",
            SERVICE_ACCOUNT,
            "The nodes' identity. Default: Compute Engine's.",
        )
        .at("config.serviceAccount")
        .reference()
        .usual(&["default"])
        .vital(),
        Field::set(
            "oauth_scopes",
            scope,
            "What the nodes' token may be used for, such as `cloud-platform`.",
        )
        .at("config.oauthScopes")
        .usual(&[USUAL_SCOPES])
        .with_leeway(Leeway::Undone(own_scopes))
        .vital(),
        Field::map("metadata", "The machines' metadata.")
            .mapped(read_metadata, |it, pool| {
                put(pool, "config.metadata", it.to_json())
            })
            .with_leeway(Leeway::Undone(own_metadata)),
        Field::formatted(
            "boot_disk_kms_key",
            KMS_KEY,
            "The key that encrypts the system disks.",
        )
        .at("config.bootDiskKmsKey")
        .reference()
        .vital(),
        flag(
            "secure_boot",
            "config.shieldedInstanceConfig.enableSecureBoot",
            "Boots only signed software.",
        )
        .vital(),
        flag(
            "integrity_monitoring",
            "config.shieldedInstanceConfig.enableIntegrityMonitoring",
            "Measures each boot.",
        )
        .default(true),
    ]
}

fn hardware() -> Vec<Field> {
    let ssds = |name, path, doc| Field::int(name, 0..=64, doc).at(path).default(0);
    vec![
        flag(
            "preemptible",
            "config.preemptible",
            "Runs on the machines that came before spot, and last 24 hours at most.",
        ),
        ssds(
            "local_ssd_count",
            "config.localSsdCount",
            "Local SSDs for pods to mount.",
        ),
        ssds(
            "ephemeral_local_ssd_count",
            "config.ephemeralStorageLocalSsdConfig.localSsdCount",
            "Local SSDs for the nodes' ephemeral storage.",
        ),
        Field::int(
            "max_pods_per_node",
            8..=512,
            "The most pods on a node. Default: the cluster's.",
        )
        .at("maxPodsConstraint.maxPodsPerNode")
        .usual(&["110"]),
        Field::text(
            "pod_range",
            "The subnetwork's secondary range for its pods. Default: the cluster's.",
        )
        .at("networkConfig.podRange")
        .reference()
        .usual(&["*"])
        .vital(),
    ]
}

fn software() -> Vec<Field> {
    let kubelet = vec![
        Field::choice(
            "cpu_manager_policy",
            &["none", "static"],
            "Whether pods may have whole processors.",
        )
        .at("cpuManagerPolicy")
        .default("none"),
        Field::flag("cpu_cfs_quota", "Enforces the limits on processor time.")
            .at("cpuCfsQuota")
            .default(true),
        Field::text(
            "cpu_cfs_quota_period",
            "Over which period, such as `100ms`.",
        )
        .at("cpuCfsQuotaPeriod")
        .default("100ms"),
        Field::int(
            "pod_pids_limit",
            1024..=4_194_304,
            "The most processes in a pod.",
        )
        .at("podPidsLimit"),
    ];
    vec![
        Field::formatted("disk_type", Format::Pattern("^(pd|hyperdisk)-[a-z-]+$", "a type such as \"pd-balanced\""), "The type of the system disks.")
            .at("config.diskType")
            .usual(&["pd-balanced", "hyperdisk-balanced"]),
        Field::choice("workload_metadata", &["GKE_METADATA", "GCE_METADATA"], "Whether pods have Workload Identity, or the node's own. Default: the first, if the cluster has it.")
            .at("config.workloadMetadataConfig.mode").usual(&["GKE_METADATA"]),
        flag("private_nodes", "networkConfig.enablePrivateNodes", "Gives the nodes no public address. Default: the cluster's.").on_removal(Removal::Releases).usual(&["*"]).vital(),
        Field::block("kubelet_config", "Settings of the kubelet.", kubelet.into_iter().map(Field::lenient).collect()).at("config.kubeletConfig"),
    ]
}

/// A request for a pool's update has it too, but nothing says what that does.
fn accelerator() -> Field {
    let fields = vec![
        Field::text("type", "Such as `nvidia-l4`.").required(),
        Field::int("count", 1..=64, "How many on each node.").required(),
        Field::choice(
            "gpu_driver_version",
            &["DEFAULT", "LATEST", "INSTALLATION_DISABLED"],
            "Which driver GKE installs.",
        )
        .usual(&["*"]),
        Field::text("gpu_partition_size", "Splits each GPU, such as `1g.5gb`."),
    ];
    Field::switch("accelerator", "The GPUs of each node.", fields)
        .mapped(read_accelerator, write_accelerator)
        .fixed()
        .because(Absent)
}

fn read_accelerator(pool: &Json) -> Tree {
    let first = &at(pool, "config.accelerators")[0];
    let parts = tree! {
        "type" => text_at(first, "acceleratorType"),
        "count" => Tree::from(&first["acceleratorCount"]).decimal(),
        "gpu_driver_version" => text_at(first, "gpuDriverInstallationConfig.gpuDriverVersion"),
        "gpu_partition_size" => text_at(first, "gpuPartitionSize"),
    };
    first.is_object().then_some(parts).into()
}

fn write_accelerator(given: &Tree, pool: &mut Json) {
    let mut first = json!({ "acceleratorType": given["type"].str(), "acceleratorCount": given["count"].to_string() });
    put(
        &mut first,
        "gpuDriverInstallationConfig.gpuDriverVersion",
        given["gpu_driver_version"].str(),
    );
    put(
        &mut first,
        "gpuPartitionSize",
        given["gpu_partition_size"].str(),
    );
    put(
        pool,
        "config.accelerators",
        given.is_set().then(|| json!([first])),
    );
}
