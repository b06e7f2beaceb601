use serde_json::{Value as Json, json};

use super::ids::{RESOURCE_ID, resource_id};
use super::node;
use crate::backend::wire::{self, at, put, text_at};
use crate::model::field::{Codec, Field, Kind, Removal};
use crate::model::{Taint, Tree, arguments};
use crate::tree;

pub fn fields() -> Vec<Field> {
    vec![
        arguments::machine_type().at("vmSize").fixed(),
        arguments::autoscaling().mapped(read_autoscaling, write_autoscaling),
        arguments::node_count().mapped(read_count, write_count),
        arguments::labels().at("nodeLabels"),
        arguments::taints().coded("nodeTaints", TAINTS),
        arguments::tags().at("tags"),
        arguments::zones().at("availabilityZones").fixed(),
        arguments::disk_size_gb()
            .of(Kind::Int(1..=2048))
            .at("osDiskSizeGB")
            .usual(&["128"])
            .fixed(),
        arguments::capacity_reservation_id()
            .of(Kind::Text(RESOURCE_ID))
            .at("capacityReservationGroupID")
            .fixed(),
        arguments::spot()
            .keeping(&[
                ("max_price", |it| it.assumed(-1)),
                ("eviction_policy", |it| it.assumed("Delete")),
            ])
            .mapped(read_spot, write_spot),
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
    ];

    let fixed_flag = |name, wire, doc| Field::flag(name, doc).at(wire).default(false).fixed();
    let fixed_id = |name, wire, doc| resource_id(name, doc).at(wire).fixed();
    vec![
        Field::choice(
            "mode",
            &["User", "System"],
            "System pools run AKS's own pods. Only the default pool starts as one.",
        )
        .at("mode")
        .default("User")
        // A reset would demote a default pool.
        .on_removal(Removal::Stays),
        Field::choice("os_type", &["Linux", "Windows"], "The operating system.")
            .at("osType")
            .vital()
            .default("Linux")
            .fixed(),
        Field::choice("os_sku", OS_SKUS, "The node image's family.")
            .at("osSKU")
            .vital()
            .usual(&["Ubuntu", "Windows2022"])
            .fixed_unless(
                is_linux_migration,
                "within Ubuntu and AzureLinux, which reimages the nodes",
            ),
        Field::choice(
            "os_disk_type",
            &["Managed", "Ephemeral"],
            "The kind of system disk.",
        )
        .at("osDiskType")
        .usual(&["Managed"])
        .fixed(),
        Field::choice(
            "kubelet_disk_type",
            &["OS", "Temporary"],
            "The disk for container data.",
        )
        .at("kubeletDiskType")
        .default("OS")
        .fixed(),
        Field::int("max_pods", 10..=250, "The most pods on a node.")
            .at("maxPods")
            .usual(&["30", "110", "250"])
            .fixed(),
        Field::flag("fips_enabled", "Uses a FIPS node image.")
            .at("enableFIPS")
            .vital()
            .default(false)
            .rolls(),
        fixed_flag(
            "host_encryption_enabled",
            "enableEncryptionAtHost",
            "Encrypts disks on the host.",
        )
        .vital(),
        fixed_flag(
            "node_public_ip_enabled",
            "enableNodePublicIP",
            "Gives each node a public address.",
        ),
        fixed_flag(
            "ultra_ssd_enabled",
            "enableUltraSSD",
            "Lets nodes attach Ultra disks.",
        ),
        fixed_id("vnet_subnet_id", "vnetSubnetID", "The nodes' subnet.").vital(),
        fixed_id("pod_subnet_id", "podSubnetID", "The pods' subnet.").vital(),
        fixed_id(
            "node_public_ip_prefix_id",
            "nodePublicIPPrefixID",
            "Where public addresses come from.",
        ),
        fixed_id("host_group_id", "hostGroupID", "The dedicated host group."),
        fixed_id(
            "proximity_placement_group_id",
            "proximityPlacementGroupID",
            "The proximity placement group.",
        ),
        fixed_id(
            "snapshot_id",
            "creationData.sourceResourceId",
            "The pool snapshot to start from.",
        ),
        Field::choice(
            "gpu_instance",
            &["MIG1g", "MIG2g", "MIG3g", "MIG4g", "MIG7g"],
            "How each GPU is partitioned.",
        )
        .at("gpuInstanceProfile")
        .fixed(),
        Field::choice(
            "gpu_driver",
            &["Install", "None"],
            "Whether AKS installs the GPU driver.",
        )
        .at("gpuProfile.driver")
        .usual(&["Install"])
        .fixed(),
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
        .default("OCIContainer"),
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
    [from, to].iter().all(|sku| {
        ["Ubuntu", "AzureLinux"]
            .iter()
            .any(|family| sku.text().starts_with(family))
    })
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

fn read_count(pool: &Json) -> Tree {
    if is_autoscaled(pool) {
        Tree::Null
    } else {
        at(pool, "count").as_i64().into()
    }
}

fn write_count(count: &Tree, pool: &mut Json) {
    if let Some(count) = count.int() {
        write_autoscaling(&Tree::Null, pool);
        put(pool, "count", count);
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
