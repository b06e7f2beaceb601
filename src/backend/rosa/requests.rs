//! The bodies that we POST and PATCH.

use serde_json::{Value as Json, json};

use super::catalogue::channel_group;
use super::{decode, fields, workers};
use crate::backend::wire::{self, at, put, text_at};
use crate::backend::{NewCluster, NewPool};
use crate::model::arguments::Amount;
use crate::model::{Edit, Tree, Version};

/// Where a cluster's create has the default pool's arguments.
pub const DEFAULT_POOL_PLACES: &[(&str, &str)] = &[
    ("nodes.compute_machine_type.id", "machine_type"),
    ("nodes.compute_root_volume.aws.size", "disk_size_gb"),
    (
        "aws.additional_compute_security_group_ids",
        "rosa.additional_security_group_ids",
    ),
    (
        "aws.ec2_metadata_http_tokens",
        "rosa.ec2_metadata_http_tokens",
    ),
];

/// A cluster's create, and the PATCH with what OCM takes only once the cluster is ready.
pub struct Creation {
    pub body: Json,
    pub follow_up: Option<Json>,
}

fn version_id(version: &Version, group: &str) -> String {
    if group == "stable" {
        format!("openshift-v{version}")
    } else {
        format!("openshift-v{version}-{group}")
    }
}

pub fn new_cluster(cluster: &NewCluster) -> Creation {
    let (settings, group) = (&cluster.settings, channel_group(&cluster.settings, None));
    let mut body = json!({
        "name": settings["name"].text(),
        "product": { "id": "rosa" },
        "cloud_provider": { "id": "aws" },
        "hypershift": { "enabled": true },
        "multi_az": true,
        "ccs": { "enabled": true },
        "api": { "listening": "external" },
        "aws": {
            "private_link": settings["rosa.private"].is_true(),
            "billing_account_id": settings["rosa.aws_account_id"].text(),
        },
        "nodes": { "compute": workers::zone_count(settings).max(2) },
    });

    put(
        &mut body,
        "version.id",
        cluster
            .version
            .as_ref()
            .map(|version| version_id(version, group)),
    );
    put(
        &mut body,
        "version.channel_group",
        settings["rosa.channel"].is_null().then_some(group),
    );

    if let Some(NewPool {
        settings: pool,
        count,
        ..
    }) = &cluster.default_pool
    {
        let range = &pool["autoscaling"];
        let bounds = || {
            json!({
                "min_replicas": range["min_count"].int(),
                "max_replicas": range["max_count"].int(),
            })
        };

        put(
            &mut body,
            "nodes.compute",
            range.is_null().then_some(*count),
        );
        put(
            &mut body,
            "nodes.autoscale_compute",
            range.is_set().then(bounds),
        );

        for (place, argument) in DEFAULT_POOL_PLACES {
            put(&mut body, place, pool[*argument].to_json());
        }
    }

    if settings["rosa.etcd_kms_key_arn"].is_set() {
        put(&mut body, "etcd_encryption", true);
    }
    fields::write_admin(settings, &mut body);
    fields::write_log_forwarders(settings, &mut body);

    // OCM takes a channel or a group, and the channel names its group.
    let mut settings = settings.clone();
    if settings["rosa.channel"].is_set() {
        settings.set("rosa.channel_group", Tree::Null);
    }
    wire::write_all(&fields::CLUSTER, &settings, &mut body);

    let mut follow_up = Json::Null;
    for place in ["auto_node", "aws.auto_node"] {
        put(&mut follow_up, place, at(&body, place).clone());
        put(&mut body, place, Json::Null);
    }
    Creation {
        body,
        follow_up: follow_up.is_object().then_some(follow_up),
    }
}

/// The PATCH that makes the edit, or `None` if it is made already.
pub fn cluster_patch(read: &Json, edit: &Edit) -> Option<Json> {
    let live = wire::read(&fields::CLUSTER, read);
    let (settings, mut changed) = edit.over(&fields::CLUSTER, &live);
    changed.retain(|path| !(settings[path] == "" && live[path].is_null()));
    if edit.config["rosa.channel"].is_set() {
        changed.retain(|path| path != "rosa.channel_group");
    }

    let mut patch = json!({});
    wire::write(&fields::CLUSTER, &settings, &changed, &mut patch);

    // A PATCH replaces this map whole.
    let is_whole = changed.iter().any(|path| path == "rosa.properties");
    if let Some(Json::Object(properties)) = patch.get_mut("properties") {
        for (key, value) in read["properties"].as_object().into_iter().flatten() {
            if !is_whole || fields::is_reserved_property(key) {
                properties.entry(key).or_insert(value.clone());
            }
        }
    }

    (patch != json!({})).then_some(patch)
}

/// An autoscaled pool cannot be given a size, so one that must start above its minimum starts
/// fixed.
pub fn starts_fixed(pool: &NewPool) -> bool {
    pool.settings["autoscaling.min_count"]
        .int()
        .is_none_or(|min| pool.count > min)
}

pub fn new_pool(pool: &NewPool, subnet: &str, group: &str) -> Json {
    let mut body = json!({
        "id": pool.name,
        "subnet": subnet,
        "auto_repair": true,
        "aws_node_pool": { "instance_type": "m5.xlarge" },
    });
    put(
        &mut body,
        "version.id",
        pool.version
            .as_ref()
            .map(|version| version_id(version, group)),
    );

    wire::write_all(&fields::POOL, &pool.settings, &mut body);
    if starts_fixed(pool) {
        put(&mut body, "autoscaling", Json::Null);
        put(&mut body, "replicas", pool.count);
    }

    match_units(&pool.settings, &pool.settings, &mut body);
    body
}

/// The PATCH that makes the edit, or `None` if it is made already.
pub fn pool_patch(read: &Json, edit: &Edit) -> Option<Json> {
    let live = decode::pool(read, &Json::Null);
    let (settings, changed) = edit.over(&fields::POOL, &live.observed.settings);
    let mut patch = json!({});
    wire::write(&fields::POOL, &settings, &changed, &mut patch);

    // The mode is switched by sending only the other one.
    if changed.iter().any(|path| path == "autoscaling")
        && patch["autoscaling"].is_null()
        && patch["replicas"].is_null()
    {
        put(&mut patch, "replicas", live.node_count.unwrap_or(0));
    }

    match_units(&edit.config, &settings, &mut patch);
    if patch["aws_node_pool"].is_object() {
        put(
            &mut patch,
            "aws_node_pool.instance_type",
            text_at(read, "aws_node_pool.instance_type"),
        );
    }

    (patch != json!({})).then_some(patch)
}

/// OCM wants both surge settings, in one unit. A zero fits either, and one that the user left out
/// gives way.
fn match_units(config: &Tree, settings: &Tree, body: &mut Json) {
    if at(body, "management_upgrade").is_null() {
        return;
    }

    let amount = |name: &str, default| {
        Amount::of(&settings["upgrade_settings"][name]).unwrap_or(Amount {
            number: default,
            is_percent: false,
        })
    };
    let (mut surge, mut unavailable) = (amount("max_surge", 1), amount("max_unavailable", 0));
    if surge.is_percent != unavailable.is_percent {
        let is_surge_free = surge.number == 0
            || (config["upgrade_settings.max_surge"].is_null() && unavailable.number > 0);
        let (free, other) = if is_surge_free {
            (&mut surge, unavailable)
        } else {
            (&mut unavailable, surge)
        };

        *free = Amount {
            number: 0,
            is_percent: other.is_percent,
        };
    }

    if surge.number == 0 && unavailable.number == 0 {
        (surge, unavailable) = (
            Amount {
                number: 1,
                is_percent: false,
            },
            Amount {
                number: 0,
                is_percent: false,
            },
        );
    }

    put(
        body,
        "management_upgrade",
        json!({
            "type": "Replace",
            "max_surge": surge.to_string(),
            "max_unavailable": unavailable.to_string(),
        }),
    );
}
