//! A pool's arguments.

use std::sync::LazyLock;

use serde_json::{Value as Json, json};

use crate::backend::wire::{self, at, put, text_at};
use crate::model::field::{Codec, Field, Format, Kind, Source};
use crate::model::{Tree, arguments};
use crate::tree;

/// It sends all that a pool can change, and refuses to touch spot.
const EDIT: Source = Source::Cli("rosa edit machinepool");

pub static POOL: LazyLock<Vec<Field>> = LazyLock::new(|| {
    vec![
        arguments::machine_type()
            .at("aws_node_pool.instance_type")
            .fixed()
            .because(Source::Docs("About machine pools")),
        arguments::autoscaling().mapped(read_autoscaling, write_autoscaling),
        arguments::node_count()
            .mapped(read_count, |count, pool| put(pool, "replicas", count.int())),
        arguments::labels().at("labels"),
        arguments::taints().coded("taints", wire::TAINT_OBJECTS),
        arguments::tags()
            .at("aws_node_pool.tags")
            .fixed()
            .because(EDIT),
        // The zone follows from the subnet, so it only steers the choice of one.
        arguments::zones()
            .mapped(
                |pool| Tree::list(text_at(pool, "availability_zone")),
                |_, _| (),
            )
            .usual(&["*"])
            .fixed()
            .because(EDIT),
        arguments::disk_size_gb()
            .of(Kind::Int(75..=16_384))
            .at("aws_node_pool.root_volume.size")
            .usual(&["300"])
            .fixed()
            .because(EDIT),
        arguments::capacity_reservation_id()
            .at("aws_node_pool.capacity_reservation.id")
            .fixed()
            .because(EDIT),
        arguments::spot()
            .keeping(&[("max_price", |it| it)])
            .mapped(read_spot, write_spot)
            .because(EDIT),
        arguments::upgrade_settings().keeping(&[
            ("max_surge", |it| {
                it.at("management_upgrade.max_surge").default("1")
            }),
            ("max_unavailable", |it| {
                it.at("management_upgrade.max_unavailable").default("0")
            }),
            ("drain_timeout", |it| {
                it.coded("node_drain_grace_period", PERIOD).default("0m")
            }),
        ]),
        arguments::ignore_disruption_budgets(),
        Field::block("rosa", "Settings of a pool on ROSA.", own_fields()),
    ]
});

fn own_fields() -> Vec<Field> {
    let preferences = &["none", "open", "capacity-reservations-only"];
    vec![
        Field::text(
            "subnet_id",
            "The private subnet, which decides the zone. Default: that of `workers`, or of \
             the oldest pool.",
        )
        .at("subnet")
        .reference()
        .vital()
        .reported()
        .usual(&["*"])
        .fixed()
        .because(EDIT),
        Field::flag("auto_repair", "Replaces unhealthy nodes.")
            .at("auto_repair")
            .default(true),
        Field::set(
            "additional_security_group_ids",
            Format::Plain,
            "Up to 10 further security groups.",
        )
        .at("aws_node_pool.additional_security_group_ids")
        .reference()
        .fixed()
        .because(EDIT),
        Field::choice(
            "ec2_metadata_http_tokens",
            &["optional", "required"],
            "Whether the metadata service needs IMDSv2.",
        )
        .at("aws_node_pool.ec2_metadata_http_tokens")
        .default("optional")
        .fixed()
        .because(EDIT),
        Field::choice(
            "image_type",
            &["Default", "Windows"],
            "The machine image's kind.",
        )
        .at("image_type")
        .vital()
        .default("Default")
        .fixed()
        .because(EDIT),
        Field::choice(
            "capacity_reservation_preference",
            preferences,
            "How reservations are used.",
        )
        .at("aws_node_pool.capacity_reservation.preference")
        .usual(&["none"])
        .fixed()
        .because(EDIT),
        Field::set(
            "tuning_configs",
            Format::Plain,
            "The names of tuning configurations.",
        )
        .at("tuning_configs")
        .rolls()
        .because(EDIT),
        Field::set(
            "kubelet_configs",
            Format::Plain,
            "The name of a kubelet configuration. A pool may have one.",
        )
        .at("kubelet_configs")
        .rolls()
        .because(EDIT),
        Field::text("availability_zone", "The subnet's zone.")
            .at("availability_zone")
            .computed(),
        Field::text("instance_profile", "The nodes' instance profile.")
            .at("aws_node_pool.instance_profile")
            .computed(),
        arguments::extra_properties("OCM's whole node pool").at(""),
    ]
}

const PERIOD: Codec = Codec {
    decode: |period| {
        let factor = if text_at(period, "unit").is_some_and(|unit| unit.starts_with("hour")) {
            60.0
        } else {
            1.0
        };
        (wire::MINUTES.decode)(&period["value"].as_f64().map(|value| value * factor).into())
    },
    encode: |duration| json!({ "value": wire::minutes(duration), "unit": "minutes" }),
};

fn read_autoscaling(pool: &Json) -> Tree {
    let bound = |key| pool["autoscaling"][key].as_i64().unwrap_or(0);
    pool["autoscaling"]
        .is_object()
        .then(|| tree! { "min_count" => bound("min_replica"), "max_count" => bound("max_replica") })
        .into()
}

fn write_autoscaling(range: &Tree, pool: &mut Json) {
    let bounds = || {
        json!({
            "min_replica": range["min_count"].int(),
            "max_replica": range["max_count"].int(),
        })
    };
    put(pool, "autoscaling", range.is_set().then(bounds));
}

fn read_count(pool: &Json) -> Tree {
    (!pool["autoscaling"].is_object())
        .then(|| pool["replicas"].as_i64().unwrap_or(0))
        .into()
}

const SPOT: &str = "aws_node_pool.spot_market_options";

fn read_spot(pool: &Json) -> Tree {
    let options = at(pool, SPOT);
    options
        .is_object()
        .then(|| tree! { "max_price" => Tree::from(&options["max_price"]).decimal() })
        .into()
}

fn write_spot(spot: &Tree, pool: &mut Json) {
    let price = spot["max_price"].decimal().map(|price| price.to_string());
    put(pool, SPOT, tree! { "max_price" => price }.to_json());
}
