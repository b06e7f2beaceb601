//! A cluster's autoscaler.

use crate::backend::wire::AS_TEXT;
use crate::model::field::{Field, Format, Kind};

pub fn auto_scaler_profile() -> Field {
    let flag = |name, wire, default: bool, doc| Field::flag(name, doc).at(wire).default(default);
    let text_flag = |name, wire, default, doc| flag(name, wire, default, doc).coded(wire, AS_TEXT);
    let count = |name, wire, default: i64, doc| {
        Field::int(name, 0..=1_000_000, doc)
            .coded(wire, AS_TEXT)
            .default(default)
    };

    let time = |name, wire, default: &str, doc| {
        let format = Format::Pattern(
            r"^\d+[sm]$",
            "whole seconds or minutes, such as \"10s\" or \"10m\"",
        );
        Field::formatted(name, format, doc)
            .at(wire)
            .default(default)
    };
    let fields = vec![
        text_flag(
            "balance_similar_node_groups",
            "balance-similar-node-groups",
            false,
            "Keeps like pools level.",
        ),
        text_flag(
            "skip_nodes_with_local_storage",
            "skip-nodes-with-local-storage",
            false,
            "Keeps nodes with local data.",
        ),
        text_flag(
            "skip_nodes_with_system_pods",
            "skip-nodes-with-system-pods",
            true,
            "Keeps nodes with system pods.",
        ),
        flag(
            "daemonset_eviction_for_empty_nodes_enabled",
            "daemonset-eviction-for-empty-nodes",
            false,
            "Ends DaemonSet pods gracefully on empty nodes.",
        ),
        flag(
            "daemonset_eviction_for_occupied_nodes_enabled",
            "daemonset-eviction-for-occupied-nodes",
            true,
            "Ends DaemonSet pods gracefully on other nodes.",
        ),
        flag(
            "ignore_daemonsets_utilization_enabled",
            "ignore-daemonsets-utilization",
            false,
            "Leaves DaemonSet pods out of utilization.",
        ),
        Field::choice(
            "expander",
            &["random", "least-waste", "most-pods", "priority"],
            "How a pool is picked to grow.",
        )
        .at("expander")
        .default("random"),
        count(
            "empty_bulk_delete_max",
            "max-empty-bulk-delete",
            10,
            "Empty nodes removed at once.",
        ),
        count(
            "max_graceful_termination_sec",
            "max-graceful-termination-sec",
            600,
            "Seconds that pods get to end.",
        ),
        count(
            "max_unready_nodes",
            "ok-total-unready-count",
            3,
            "Unready nodes that are tolerated.",
        ),
        count(
            "max_unready_percentage",
            "max-total-unready-percentage",
            45,
            "The unready share that halts scaling.",
        ),
        time(
            "max_node_provisioning_time",
            "max-node-provision-time",
            "15m",
            "How long a node may take to arrive.",
        ),
        time(
            "new_pod_scale_up_delay",
            "new-pod-scale-up-delay",
            "0s",
            "How old a pod must be to cause growth.",
        ),
        time(
            "scale_down_delay_after_add",
            "scale-down-delay-after-add",
            "10m",
            "The pause after growing.",
        ),
        time(
            "scale_down_delay_after_delete",
            "scale-down-delay-after-delete",
            "10s",
            "The pause after shrinking.",
        ),
        time(
            "scale_down_delay_after_failure",
            "scale-down-delay-after-failure",
            "3m",
            "The pause after a failure.",
        ),
        time(
            "scale_down_unneeded",
            "scale-down-unneeded-time",
            "10m",
            "How long a node must be unneeded.",
        ),
        time(
            "scale_down_unready",
            "scale-down-unready-time",
            "20m",
            "How long an unready node must be unneeded.",
        ),
        time(
            "scan_interval",
            "scan-interval",
            "10s",
            "How often the autoscaler looks.",
        ),
        Field::new(
            "scale_down_utilization_threshold",
            Kind::Decimal,
            "The utilization below which a node may go.",
        )
        .coded("scale-down-utilization-threshold", AS_TEXT)
        .default("0.5"),
    ];

    Field::block(
        "auto_scaler_profile",
        "The cluster autoscaler's settings.",
        fields,
    )
    .at("properties.autoScalerProfile")
}
