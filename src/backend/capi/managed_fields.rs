//! The arguments of the pools that a cloud runs, and where each lives in the graph of objects.

use serde_json::{Value as Json, json};

use super::codecs::{AMOUNT, ONE_ZONE, SPOT, encode_range, read_price, read_range};
use super::objects::REPLICAS_MANAGED_BY;
use crate::backend::wire::{self, at, items_at, put, put_key};
use crate::model::field::{Codec, Field};
use crate::model::{Taint, Tree, arguments};
use crate::tree;

const ANNOTATIONS: &str = "owner.metadata.annotations";

/// CAPA sets the annotation on a ROSA pool that autoscales, and never takes it off again.
pub fn take_back_count(graph: &mut Json) {
    put_key(graph, ANNOTATIONS, REPLICAS_MANAGED_BY, Json::Null);
}

fn read_aks_spot(spec: &Json) -> Tree {
    match spec["scaleSetPriority"].as_str() {
        Some("Spot") => tree! { "max_price" => read_price(&spec["spotMaxPrice"]) },
        Some("Regular" | "") => Tree::Null,
        None if spec["scaleSetPriority"].is_null() => Tree::Null,
        _ => Tree::Unknown,
    }
}

pub fn aks() -> Vec<Field> {
    let write_spot = |spot: &Tree, graph: &mut Json| {
        put(graph, "infra.spec.scaleSetPriority", "Spot");
        put(
            graph,
            "infra.spec.spotMaxPrice",
            spot["max_price"].decimal().map(|price| price.to_string()),
        );
    };

    let range = Codec {
        decode: |json| read_range(&json["minSize"], &json["maxSize"]),
        encode: |range| encode_range(range, "minSize", "maxSize"),
    };
    vec![
        arguments::machine_type().at("infra.spec.sku").fixed(),
        arguments::autoscaling().coded("infra.spec.scaling", range),
        arguments::labels().at("infra.spec.nodeLabels"),
        arguments::taints().coded("infra.spec.taints", wire::TAINT_OBJECTS),
        arguments::tags().at("infra.spec.additionalTags"),
        arguments::zones()
            .at("infra.spec.availabilityZones")
            .fixed(),
        arguments::disk_size_gb()
            .at("infra.spec.osDiskSizeGB")
            .fixed(),
        arguments::spot()
            .keeping(&[("max_price", |it| it.default(-1))])
            .mapped(|graph| read_aks_spot(at(graph, "infra.spec")), write_spot),
    ]
}

pub fn rosa() -> Vec<Field> {
    let range = Codec {
        decode: |json| read_range(&json["minReplicas"], &json["maxReplicas"]),
        encode: |range| encode_range(range, "minReplicas", "maxReplicas"),
    };
    vec![
        arguments::machine_type()
            .at("infra.spec.instanceType")
            .fixed(),
        arguments::autoscaling().coded("infra.spec.autoscaling", range),
        arguments::labels().at("infra.spec.labels"),
        arguments::taints().coded("infra.spec.taints", wire::TAINT_OBJECTS),
        arguments::tags().at("infra.spec.additionalTags").fixed(),
        arguments::zones()
            .coded("infra.spec.availabilityZone", ONE_ZONE)
            .fixed(),
        arguments::disk_size_gb()
            .at("infra.spec.volumeSize")
            .fixed(),
        arguments::capacity_reservation_id()
            .at("infra.spec.capacityReservationID")
            .fixed(),
        arguments::spot()
            .keeping(&[("max_price", |it| it)])
            .coded("infra.spec.spotMarketOptions", SPOT),
        arguments::upgrade_settings().keeping(&[
            ("max_surge", |it| {
                it.coded("infra.spec.updateConfig.rollingUpdate.maxSurge", AMOUNT)
                    .default("1")
            }),
            ("max_unavailable", |it| {
                it.coded(
                    "infra.spec.updateConfig.rollingUpdate.maxUnavailable",
                    AMOUNT,
                )
                .default("0")
            }),
            ("drain_timeout", |it| {
                it.at("infra.spec.nodeDrainGracePeriod").default("0m")
            }),
        ]),
    ]
}

pub fn aks_aso() -> Vec<Field> {
    let read_range = |graph: &Json| {
        let spec = at(graph, "agentPool.spec");
        if spec["enableAutoScaling"] == true {
            read_range(&spec["minCount"], &spec["maxCount"])
        } else {
            Tree::Null
        }
    };
    let write_range = |range: &Tree, graph: &mut Json| {
        put(graph, "agentPool.spec.enableAutoScaling", range.is_set());
        put(graph, "agentPool.spec.minCount", range["min_count"].int());
        put(graph, "agentPool.spec.maxCount", range["max_count"].int());
    };

    // Here the price is a JSON number.
    let write_spot = |spot: &Tree, graph: &mut Json| {
        let price = spot["max_price"].decimal();
        let price = price.and_then(|it| it.to_string().parse::<Json>().ok());
        put(graph, "agentPool.spec.scaleSetPriority", "Spot");
        put(graph, "agentPool.spec.spotMaxPrice", price);
    };

    let taints = Codec {
        decode: |json| {
            Tree::list(
                items_at(json, "")
                    .iter()
                    .filter_map(Json::as_str)
                    .map(Taint::split),
            )
        },
        encode: |taints| Taint::all_in(taints).iter().map(Taint::to_string).collect(),
    };
    vec![
        arguments::machine_type()
            .at("agentPool.spec.vmSize")
            .fixed(),
        arguments::autoscaling().mapped(read_range, write_range),
        arguments::labels().at("agentPool.spec.nodeLabels"),
        arguments::taints().coded("agentPool.spec.nodeTaints", taints),
        arguments::tags().at("agentPool.spec.tags"),
        arguments::zones()
            .at("agentPool.spec.availabilityZones")
            .fixed(),
        arguments::disk_size_gb()
            .at("agentPool.spec.osDiskSizeGB")
            .fixed(),
        arguments::spot()
            .keeping(&[("max_price", |it| it.default(-1))])
            .mapped(
                |graph| read_aks_spot(at(graph, "agentPool.spec")),
                write_spot,
            ),
    ]
}

pub fn eks() -> Vec<Field> {
    // A group always has bounds. Without the annotation CAPA holds it at `replicas` within them.
    let read_range = |graph: &Json| {
        let range = at(graph, "infra.spec.scaling");
        if at(graph, ANNOTATIONS)[REPLICAS_MANAGED_BY].is_null() {
            Tree::Null
        } else {
            read_range(&range["minSize"], &range["maxSize"])
        }
    };
    let write_range = |range: &Tree, graph: &mut Json| {
        if range.is_set() {
            put(
                graph,
                "infra.spec.scaling",
                encode_range(range, "minSize", "maxSize"),
            );
        }
        let manager = range.is_set().then_some("external-autoscaler");
        put_key(graph, ANNOTATIONS, REPLICAS_MANAGED_BY, manager);
    };

    let read_spot = |graph: &Json| match at(graph, "infra.spec.capacityType") {
        Json::Null => Tree::Null,
        capacity if capacity == "onDemand" => Tree::Null,
        capacity if capacity == "spot" => tree! {},
        _ => Tree::Unknown,
    };
    let write_spot = |_: &Tree, graph: &mut Json| put(graph, "infra.spec.capacityType", "spot");

    let taints = Codec {
        decode: wire::TAINT_OBJECTS.decode,
        encode: |taints| {
            let object = |taint: &Taint| {
                let effect = taint
                    .effect
                    .replace("Prefer", "Prefer-")
                    .replace("No", "No-");
                json!({ "key": taint.key, "value": taint.value, "effect": effect.to_lowercase() })
            };
            Taint::all_in(taints).iter().map(object).collect()
        },
    };
    vec![
        arguments::machine_type()
            .at("infra.spec.instanceType")
            .fixed(),
        arguments::autoscaling().mapped(read_range, write_range),
        arguments::labels().at("infra.spec.labels"),
        arguments::taints().coded("infra.spec.taints", taints),
        arguments::tags().at("infra.spec.additionalTags"),
        arguments::zones()
            .at("infra.spec.availabilityZones")
            .fixed(),
        arguments::disk_size_gb().at("infra.spec.diskSize").fixed(),
        arguments::spot().keeping(&[]).mapped(read_spot, write_spot),
    ]
}

/// EKS refuses a size outside a group's bounds, and a maximum of none.
pub fn widen_eks_bounds(graph: &mut Json) {
    let Some(count) = at(graph, "owner.spec.replicas").as_i64() else {
        return;
    };
    let bound = |key| {
        at(graph, "infra.spec.scaling")[key]
            .as_i64()
            .unwrap_or(count)
    };
    let bounds = json!({
        "minSize": bound("minSize").min(count),
        "maxSize": bound("maxSize").max(count).max(1),
    });
    put(graph, "infra.spec.scaling", bounds);
}
