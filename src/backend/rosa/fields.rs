//! Every ROSA argument: its type, what changing it does, and where it lives in OCM's JSON.

use std::sync::LazyLock;

use serde_json::{Value as Json, json};

use crate::backend::wire::{self, at, put, text_at};
use crate::model::field::{Codec, Field, Format, Kind, Removal};
use crate::model::{Minor, Tree, Version, arguments};
use crate::tree;

const ACCOUNT: Format = Format::Pattern(r"^\d{12}$", "the account's 12 digits, in quotes");
const ARN: Format = Format::Pattern(
    r"^arn:aws[a-z-]*:(iam|sts)::\d{12}:\S+$",
    "an ARN such as \"arn:aws:iam::111122223333:role/NAME\"",
);
const GROUPS: &[&str] = &["stable", "eus", "fast", "candidate", "nightly"];

pub static CLUSTER: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let role = |name, wire, doc| Field::formatted(name, ARN, doc).at(wire).required();
    let sts = vec![
        role("role_arn", "role_arn", "The installer role."),
        role("support_role_arn", "support_role_arn", "The support role."),
        role(
            "worker_role_arn",
            "instance_iam_roles.worker_role_arn",
            "The nodes' role.",
        ),
        Field::text("operator_role_prefix", "The prefix of the operator roles.")
            .at("operator_role_prefix")
            .required(),
        Field::text("oidc_config_id", "The OIDC configuration.")
            .mapped(read_oidc_config, |id, sts| {
                put(sts, "oidc_config.id", id.str())
            }),
    ];

    let cidr = |name, wire, doc| Field::formatted(name, Format::Cidr, doc).at(wire).fixed();
    let minor = Format::Checked(|text| {
        text.parse::<Version>()
            .map(|version| Minor::to_string(&version.minor()))
    });

    let channel = Format::Pattern(
        r"^(stable|eus|fast|candidate|nightly)-\d+\.\d+$",
        "a channel such as \"stable-4.22\"",
    );
    let queue = Format::Pattern(
        r"^https://sqs\.[a-z0-9-]+\.amazonaws\.com(\.cn)?/\d{12}/\S+$",
        "an SQS queue's URL",
    );
    let own = vec![
        Field::formatted(
            "region",
            Format::Checked(|text| Ok(text.trim().to_lowercase())),
            "The AWS region.",
        )
        .at("region.id")
        .required()
        .fixed(),
        Field::formatted("aws_account_id", ACCOUNT, "The AWS account.")
            .mapped(read_account, |id, body| {
                put(body, "aws.account_id", id.str())
            })
            .required()
            .fixed(),
        Field::formatted(
            "billing_account_id",
            ACCOUNT,
            "The account that pays. Default: `aws_account_id`.",
        )
        .at("aws.billing_account_id"),
        Field::formatted(
            "creator_arn",
            ARN,
            "The IAM identity that creates the cluster.",
        )
        .at("properties.rosa_creator_arn")
        .required(),
        Field::set(
            "subnet_ids",
            Format::Plain,
            "The subnets, public and private.",
        )
        .at("aws.subnet_ids")
        .required()
        .fixed(),
        Field::set(
            "availability_zones",
            Format::Plain,
            "The zones of the private subnets.",
        )
        .at("nodes.availability_zones")
        .required()
        .fixed(),
        Field::block(
            "sts",
            "The IAM roles, which must exist. Every cluster needs this block.",
            sts,
        )
        .at("aws.sts")
        .fixed(),
        cidr(
            "machine_cidr",
            "network.machine_cidr",
            "The nodes' addresses.",
        ),
        cidr(
            "service_cidr",
            "network.service_cidr",
            "The services' addresses.",
        ),
        cidr("pod_cidr", "network.pod_cidr", "The pods' addresses."),
        Field::int(
            "host_prefix",
            23..=26,
            "The prefix length of each node's pod addresses.",
        )
        .at("network.host_prefix")
        .fixed(),
        Field::flag("private", "Gives the API server a private address only.")
            .mapped(read_private, write_private)
            .default(false)
            .fixed(),
        Field::formatted(
            "domain_prefix",
            Format::Pattern(
                "^[a-z]([-a-z0-9]{0,13}[a-z0-9])?$",
                "up to 15 lower-case letters, digits and hyphens",
            ),
            "The start of the cluster's host names.",
        )
        .at("domain_prefix")
        .fixed(),
        Field::choice("channel_group", GROUPS, "Where versions come from.")
            .at("version.channel_group")
            .default("stable"),
        Field::formatted(
            "channel",
            channel,
            "The channel, instead of `channel_group`. It is moved before an upgrade.",
        )
        .at("channel"),
        Field::formatted(
            "spot_termination_queue_url",
            queue,
            "The SQS queue that lets spot nodes be drained in time.",
        )
        .at("aws.termination_handler_queue_url")
        .on_removal(Removal::Resets("".into())),
        Field::set(
            "upgrade_acknowledgements_for",
            minor,
            "The minors whose version gates you agree to.",
        )
        .local(),
        Field::text(
            "ocm_id",
            "The id that OCM gave the cluster, which rhcs's resources take.",
        )
        .at("id")
        .computed(),
        Field::text("oidc_endpoint_url", "The OIDC issuer's URL.")
            .at("aws.sts.oidc_endpoint_url")
            .computed(),
        Field::text("console_url", "The web console's URL.")
            .at("console.url")
            .computed(),
        arguments::extra_properties("OCM's whole cluster").at(""),
    ];

    vec![
        arguments::tags().at("aws.tags").fixed(),
        Field::block(
            "rosa",
            "Makes this a ROSA cluster with a hosted control plane.",
            own,
        ),
    ]
});

/// OCM does not always echo the account, but the installer role lives in it.
fn read_account(cluster: &Json) -> Tree {
    let of_role = || text_at(cluster, "aws.sts.role_arn")?.split(':').nth(4);
    text_at(cluster, "aws.account_id")
        .or_else(of_role)
        .map_or(Tree::Unknown, Tree::from)
}

/// Older bodies lack it, which must not read as a change.
fn read_oidc_config(sts: &Json) -> Tree {
    text_at(sts, "oidc_config.id").map_or(Tree::Unknown, Tree::from)
}

fn read_private(cluster: &Json) -> Tree {
    (text_at(cluster, "api.listening") == Some("internal")).into()
}

fn write_private(private: &Tree, cluster: &mut Json) {
    put(
        cluster,
        "api.listening",
        if private.is_true() {
            "internal"
        } else {
            "external"
        },
    );
    put(cluster, "aws.private_link", private.is_true());
}

pub static POOL: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let preferences = &["none", "open", "capacity-reservations-only"];
    let own = vec![
        Field::text(
            "subnet_id",
            "The private subnet, which decides the zone. Default: that of a pool that exists.",
        )
        .at("subnet")
        .vital()
        .reported()
        .usual(&["*"])
        .fixed(),
        Field::flag("auto_repair", "Replaces unhealthy nodes.")
            .at("auto_repair")
            .default(true),
        Field::set(
            "additional_security_group_ids",
            Format::Plain,
            "Up to 10 further security groups.",
        )
        .at("aws_node_pool.additional_security_group_ids")
        .fixed(),
        Field::choice(
            "ec2_metadata_http_tokens",
            &["optional", "required"],
            "Whether the metadata service needs IMDSv2.",
        )
        .at("aws_node_pool.ec2_metadata_http_tokens")
        .default("optional")
        .fixed(),
        Field::choice(
            "image_type",
            &["Default", "Windows"],
            "The machine image's kind.",
        )
        .at("image_type")
        .vital()
        .default("Default")
        .fixed(),
        Field::choice(
            "capacity_reservation_preference",
            preferences,
            "How reservations are used.",
        )
        .at("aws_node_pool.capacity_reservation.preference")
        .usual(&["none"])
        .fixed(),
        Field::set(
            "tuning_configs",
            Format::Plain,
            "The names of tuning configurations.",
        )
        .at("tuning_configs")
        .rolls(),
        Field::set(
            "kubelet_configs",
            Format::Plain,
            "The names of kubelet configurations.",
        )
        .at("kubelet_configs")
        .rolls(),
        Field::text("availability_zone", "The subnet's zone.")
            .at("availability_zone")
            .computed(),
        Field::text("instance_profile", "The nodes' instance profile.")
            .at("aws_node_pool.instance_profile")
            .computed(),
        arguments::extra_properties("OCM's whole node pool").at(""),
    ];

    vec![
        arguments::machine_type()
            .at("aws_node_pool.instance_type")
            .fixed(),
        arguments::autoscaling().mapped(read_autoscaling, write_autoscaling),
        arguments::node_count()
            .mapped(read_count, |count, pool| put(pool, "replicas", count.int())),
        arguments::labels().at("labels"),
        arguments::taints().coded("taints", wire::TAINT_OBJECTS),
        arguments::tags().at("aws_node_pool.tags").fixed(),
        // The zone follows from the subnet, so it only steers the choice of one.
        arguments::zones()
            .mapped(
                |pool| Tree::list(text_at(pool, "availability_zone")),
                |_, _| (),
            )
            .usual(&["*"])
            .fixed(),
        arguments::disk_size_gb()
            .of(Kind::Int(75..=16_384))
            .at("aws_node_pool.root_volume.size")
            .usual(&["300"])
            .fixed(),
        arguments::capacity_reservation_id()
            .at("aws_node_pool.capacity_reservation.id")
            .fixed(),
        arguments::spot()
            .keeping(&[("max_price", |it| it)])
            .mapped(read_spot, write_spot),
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
        Field::block("rosa", "Settings of a pool on ROSA.", own),
    ]
});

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
