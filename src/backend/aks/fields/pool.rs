use serde_json::{Value as Json, json};

use super::ids::{RESOURCE_ID, resource_id};
use super::node;
use crate::backend::aks::power;
use crate::backend::wire::{self, at, put, text_at};
use crate::model::field::Source::{self, Absent, Docs, Recording, Report};
use crate::model::field::{Codec, Field, Kind, Leeway, Removal};
use crate::model::{Taint, Tree, arguments};
use crate::tree;

pub fn fields() -> Vec<Field> {
    vec![
        arguments::machine_type()
            .mapped(read_size, write_size)
            .fixed()
            .because(Docs("create-node-pools")),
        arguments::autoscaling().mapped(read_autoscaling, write_autoscaling),
        arguments::node_count().mapped(read_count, write_count),
        arguments::labels().at("nodeLabels"),
        arguments::taints().coded("nodeTaints", TAINTS),
        arguments::tags().at("tags").with_leeway(Leeway::KeyCase),
        arguments::zones()
            .at("availabilityZones")
            .fixed()
            .because(Docs("reliability-availability-zones-configure")),
        arguments::disk_size_gb()
            .of(Kind::Int(1..=2048))
            .at("osDiskSizeGB")
            .usual(&["128"])
            .fixed()
            .because(Docs("concepts-storage")),
        arguments::capacity_reservation_id()
            .of(Kind::Text(RESOURCE_ID))
            .at("capacityReservationGroupID")
            .fixed()
            .because(Absent),
        arguments::spot()
            .keeping(&[
                ("max_price", |it| it.assumed(-1)),
                ("eviction_policy", |it| it.assumed("Delete")),
            ])
            .mapped(read_spot, write_spot)
            .because(Docs("spot-node-pool")),
        arguments::upgrade_settings()
            .at("upgradeSettings")
            .keeping(&[
                ("max_surge", |it| {
                    it.at("maxSurge")
                        .usual(&["10%"])
                        .on_removal(Removal::Resets("10%".into()))
                }),
                ("max_unavailable", |it| {
                    it.at("maxUnavailable")
                        .usual(&["0"])
                        .on_removal(Removal::Resets("0".into()))
                }),
                ("drain_timeout", |it| {
                    it.coded("drainTimeoutInMinutes", wire::MINUTES)
                }),
                ("soak_duration", |it| {
                    it.coded("nodeSoakDurationInMinutes", wire::MINUTES)
                        .usual(&["0m"])
                        .on_removal(Removal::Resets("0m".into()))
                }),
            ]),
        arguments::ignore_disruption_budgets(),
        arguments::allow_rollback(),
        arguments::stopped().mapped(|pool| power::is_stopped(pool).into(), |_, _| ()),
        arguments::node_image_trigger(),
        Field::block("aks", "Settings of a pool on AKS.", own_fields()),
    ]
}

fn own_fields() -> Vec<Field> {
    const OS_SKUS: &[&str] = &[
        "Ubuntu",
        "Ubuntu2204",
        "Ubuntu2404",
        "AzureLinux",
        "AzureLinux3",
        "CBLMariner",
        "Windows2019",
        "Windows2022",
        "Windows2025",
    ];

    const REFUSED: Source = Report("PropertyChangeNotAllowed");

    let fixed_flag = |name, wire, doc| Field::flag(name, doc).at(wire).default(false).fixed();
    let fixed_id = |name, wire, doc| resource_id(name, doc).at(wire).fixed();
    vec![
        Field::choice(
            "mode",
            &["User", "System", "Gateway"],
            "System pools run AKS's own pods. Only the default pool starts as one.",
        )
        .at("mode")
        .default("User")
        // A reset would demote a default pool.
        .on_removal(Removal::Stays),
        Field::choice(
            "type",
            &["VirtualMachineScaleSets"],
            "What the machines are part of.",
        )
        .at("type")
        .usual(&["*"])
        .fixed()
        .because(Absent),
        Field::choice("os_type", &["Linux", "Windows"], "The operating system.")
            .at("osType")
            .vital()
            .default("Linux")
            .fixed()
            .because(Absent),
        Field::choice("os_sku", OS_SKUS, "The node image's family.")
            .at("osSKU")
            .vital()
            .usual(&["Ubuntu", "Windows2022"])
            .fixed_unless(
                is_linux_migration,
                "between Linux families, which reimages the nodes",
            )
            .because(Recording("update_agentpool_os_sku")),
        Field::choice(
            "os_disk_type",
            &["Managed", "Ephemeral"],
            "The kind of system disk.",
        )
        .at("osDiskType")
        .usual(&["Managed"])
        .fixed()
        .because(Report("CannotChangeOSDiskType")),
        Field::choice(
            "kubelet_disk_type",
            &["OS", "Temporary"],
            "The disk for container data.",
        )
        .at("kubeletDiskType")
        .default("OS")
        .fixed()
        .because(Report("CannotChangeKubeletDisk")),
        Field::int("max_pods", 10..=250, "The most pods on a node.")
            .at("maxPods")
            .usual(&["30", "110", "250"])
            .fixed()
            .because(Docs("create-node-pools")),
        Field::flag("fips_enabled", "Uses a FIPS node image.")
            .at("enableFIPS")
            .vital()
            .default(false)
            .rolls()
            .because(Recording("create_update_fips_flow")),
        fixed_flag(
            "host_encryption_enabled",
            "enableEncryptionAtHost",
            "Encrypts disks on the host.",
        )
        .vital()
        .because(Docs("enable-host-encryption")),
        fixed_flag(
            "node_public_ip_enabled",
            "enableNodePublicIP",
            "Gives each node a public address.",
        )
        .because(REFUSED),
        fixed_flag(
            "ultra_ssd_enabled",
            "enableUltraSSD",
            "Lets nodes attach Ultra disks.",
        )
        .because(Docs("use-ultra-disks")),
        fixed_id("vnet_subnet_id", "vnetSubnetID", "The nodes' subnet.")
            .reference()
            .vital()
            .because(REFUSED),
        fixed_id("pod_subnet_id", "podSubnetID", "The pods' subnet.")
            .reference()
            .vital()
            .because(Absent),
        fixed_id(
            "node_public_ip_prefix_id",
            "nodePublicIPPrefixID",
            "Where public addresses come from.",
        )
        .reference()
        .because(Docs("use-node-public-ips")),
        fixed_id("host_group_id", "hostGroupID", "The dedicated host group.")
            .reference()
            .because(Docs("use-azure-dedicated-hosts")),
        fixed_id(
            "proximity_placement_group_id",
            "proximityPlacementGroupID",
            "The proximity placement group.",
        )
        .reference()
        .because(Docs("reduce-latency-ppg")),
        // A pool moves in place only to a snapshot with a newer version and image, and we cannot
        // read snapshots.
        fixed_id(
            "snapshot_id",
            "creationData.sourceResourceId",
            "The pool snapshot to start from.",
        )
        .because(Docs("node-pool-snapshot")),
        Field::choice(
            "gpu_instance",
            &["MIG1g", "MIG2g", "MIG3g", "MIG4g", "MIG7g"],
            "How each GPU is partitioned.",
        )
        .at("gpuInstanceProfile")
        .fixed()
        .because(Docs("gpu-multi-instance")),
        Field::choice(
            "gpu_driver",
            &["Install", "None"],
            "Whether AKS installs the GPU driver.",
        )
        .at("gpuProfile.driver")
        .usual(&["Install"])
        .fixed()
        .because(Docs("aks-managed-gpu-nodes")),
        Field::choice(
            "scale_down_mode",
            &["Delete", "Deallocate"],
            "What becomes of machines on a scale-down.",
        )
        .at("scaleDownMode")
        .default("Delete"),
        Field::choice(
            "workload_runtime",
            &["OCIContainer", "WasmWasi", "KataVmIsolation"],
            "The workload runtime.",
        )
        .at("workloadRuntime")
        .default("OCIContainer")
        .fixed()
        .because(Absent),
        Field::choice(
            "undrainable_node_behavior",
            &["Cordon", "Schedule"],
            "What an upgrade does with a stuck node.",
        )
        .at("upgradeSettings.undrainableNodeBehavior"),
        node::kubelet_config(),
        node::linux_os_config(),
        node::network_profile(),
        node::windows_profile(),
        arguments::extra_properties("the pool's ARM `properties`").at(""),
    ]
}

fn is_linux_migration(from: &Tree, to: &Tree) -> bool {
    let is_linux = |sku: &Tree| sku.str().is_some_and(|sku| !sku.starts_with("Windows"));
    is_linux(from) && is_linux(to)
}

const TAINTS: Codec = Codec {
    decode: |json| {
        Tree::list(
            wire::items_at(json, "")
                .iter()
                .filter_map(Json::as_str)
                .map(Taint::split),
        )
    },
    // AKS refuses a taint without the equals sign, even when it has no value.
    encode: |taints| {
        Taint::all_in(taints)
            .iter()
            .map(|t| format!("{}={}:{}", t.key, t.value, t.effect))
            .collect()
    },
};

fn is_autoscaled(pool: &Json) -> bool {
    *at(pool, "enableAutoScaling") == true
}

fn read_autoscaling(pool: &Json) -> Tree {
    let bound = |key| at(pool, key).as_i64().unwrap_or(0);
    is_autoscaled(pool)
        .then(|| tree! { "min_count" => bound("minCount"), "max_count" => bound("maxCount") })
        .into()
}

fn write_autoscaling(range: &Tree, pool: &mut Json) {
    put(pool, "enableAutoScaling", range.is_set());
    put(pool, "minCount", range["min_count"].int());
    put(pool, "maxCount", range["max_count"].int());
}

/// A pool of single machines has its size and count in a list of groups. We can stand for one.
const MACHINE_GROUP: &str = "/virtualMachinesProfile/scale/manual/0";

fn has_one_machine_group(pool: &Json) -> bool {
    wire::items_at(pool, "virtualMachinesProfile.scale.manual").len() == 1
}

fn read_size(pool: &Json) -> Tree {
    match pool.pointer(MACHINE_GROUP) {
        Some(group) if has_one_machine_group(pool) => text_at(group, "size").into(),
        _ => text_at(pool, "vmSize").into(),
    }
}

fn write_size(size: &Tree, pool: &mut Json) {
    put(pool, "vmSize", size.str());
}

/// The number of machines, whoever chose it.
pub fn count(pool: &Json) -> Option<i64> {
    let groups = wire::items_at(pool, "virtualMachinesProfile.scale.manual").iter();
    let in_groups = groups
        .filter_map(|group| at(group, "count").as_i64())
        .reduce(i64::saturating_add);
    in_groups.or(at(pool, "count").as_i64())
}

fn read_count(pool: &Json) -> Tree {
    count(pool).filter(|_| !is_autoscaled(pool)).into()
}

fn write_count(count: &Tree, pool: &mut Json) {
    let Some(count) = count.int() else { return };
    write_autoscaling(&Tree::Null, pool);

    let is_grouped = has_one_machine_group(pool);
    match pool.pointer_mut(MACHINE_GROUP) {
        Some(group) if is_grouped => put(group, "count", count),
        _ => put(pool, "count", count),
    }
}

/// A regular pool may or may not echo the spot fields, so only the priority counts.
fn read_spot(pool: &Json) -> Tree {
    let is_spot = text_at(pool, "scaleSetPriority")
        .is_some_and(|priority| priority.eq_ignore_ascii_case("Spot"));
    let price = Tree::from(at(pool, "spotMaxPrice"))
        .decimal()
        .map_or(Tree::Int(-1), Tree::from);

    let policy = text_at(pool, "scaleSetEvictionPolicy").unwrap_or("Delete");
    is_spot
        .then(|| tree! { "max_price" => price, "eviction_policy" => policy })
        .into()
}

fn write_spot(spot: &Tree, pool: &mut Json) {
    if spot.is_set() {
        // Five decimals and a sane price are far inside what a JSON number carries exactly.
        let price = spot["max_price"]
            .decimal()
            .and_then(|price| price.to_string().parse::<serde_json::Number>().ok());
        put(pool, "scaleSetPriority", "Spot");
        put(
            pool,
            "scaleSetEvictionPolicy",
            spot["eviction_policy"].str().unwrap_or("Delete"),
        );

        put(pool, "spotMaxPrice", price.map_or(json!(-1), Json::Number));
    }
}
