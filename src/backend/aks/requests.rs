//! The bodies that we PUT.

use serde_json::{Value as Json, json};

use super::decode::{self, CLUSTER_VERSION, POOL_VERSION, VersionKeys};
use super::fields;
use crate::backend::wire::{self, at, put, text_at};
use crate::backend::{NewCluster, NewPool, Role};
use crate::model::arguments::{Amount, within_range};
use crate::model::{ClusterId, Edit, Health, LiveCluster, Tree, Version};

pub fn new_pool(pool: &NewPool) -> Json {
    let mode = if pool.role == Role::Default {
        "System"
    } else {
        "User"
    };
    let mut properties = json!({
        "type": "VirtualMachineScaleSets",
        "mode": mode,
        "osType": "Linux",
        "count": pool.count,
    });
    put(
        &mut properties,
        "orchestratorVersion",
        pool.version.as_ref().map(Version::to_string),
    );

    wire::write_all(&fields::POOL, &pool.settings, &mut properties);
    balance_surge(&pool.settings, &mut properties);

    // The kubelet does not start beside a swap file unless it is told to.
    if pool.settings["aks.linux_os_config.swap_file_size_mb"].is_set() {
        put(&mut properties, "kubeletConfig.failSwapOn", false);
    }
    properties
}

/// An upgrade either surges or takes nodes out, and must do one. Where the user set only the
/// second, we set the first.
fn balance_surge(config: &Tree, properties: &mut Json) {
    let amount = |key: &str| {
        Amount::of(&at(&properties["upgradeSettings"], key).into()).map(|amount| amount.number)
    };
    let surge = match (amount("maxSurge"), amount("maxUnavailable")) {
        _ if config["upgrade_settings.max_surge"].is_set() => return,
        (_, Some(1..)) => "0",
        (Some(0), Some(0)) => "10%",
        _ => return,
    };

    put(properties, "upgradeSettings.maxSurge", surge);
}

pub fn new_cluster(id: &ClusterId, cluster: &NewCluster) -> Json {
    let mut body = json!({ "properties": { "enableRBAC": true } });
    if cluster.settings["aks.service_principal"].is_null() {
        put(&mut body, "identity.type", "SystemAssigned");
    }

    if cluster.settings["aks.dns_prefix_private_cluster"].is_null() {
        let prefix: String = id.name().replace('_', "-").chars().take(54).collect();
        put(
            &mut body,
            "properties.dnsPrefix",
            prefix.trim_end_matches('-'),
        );
    }

    put(
        &mut body,
        "properties.kubernetesVersion",
        cluster.version.as_ref().map(Version::to_string),
    );

    let profiles = cluster.default_pool.iter().map(|pool| {
        let mut profile = new_pool(pool);
        put(&mut profile, "name", pool.name.as_str());
        profile
    });
    put(
        &mut body,
        "properties.agentPoolProfiles",
        profiles.collect::<Json>(),
    );

    wire::write_all(&fields::CLUSTER, &cluster.settings, &mut body);
    if cluster.settings["aks.sku_tier"].is_set() {
        put(&mut body, "sku.name", "Base");
    }
    body
}

/// A fresh read with the edit applied, or `None` if there is nothing to send.
pub fn edited_pool(name: &str, read: &Json, edit: &Edit) -> Option<Json> {
    let live = decode::pool(name, read);
    let (settings, changed) = edit.over(&fields::POOL, &live.observed.settings);
    let mut properties = read.clone();
    wire::write(&fields::POOL, &settings, &changed, &mut properties);

    if changed
        .iter()
        .any(|path| path.starts_with("upgrade_settings.max_"))
    {
        balance_surge(&edit.config, &mut properties);
    }

    if changed.iter().any(|path| path == "autoscaling") && live.observed.health != Health::Stopped {
        let count = settings["node_count"].int().or(live.node_count);
        put(
            &mut properties,
            "count",
            count.map(|count| within_range(&settings, count)),
        );
    }

    let is_needed = set_version(&mut properties, POOL_VERSION, edit) || !changed.is_empty();
    for reported in [
        "provisioningState",
        "currentOrchestratorVersion",
        "nodeImageVersion",
        "eTag",
        "status",
    ] {
        put(&mut properties, reported, Json::Null);
    }

    is_needed.then(|| json!({ "properties": properties }))
}

/// Like [`edited_pool`]. The pools are left out: echoed, they would undo the autoscaler and can be
/// refused outright.
pub fn edited_cluster(live: &LiveCluster, read: &Json, edit: &Edit) -> Option<Json> {
    let (mut settings, mut changed) = edit.over(&fields::CLUSTER, &live.observed.settings);
    if settings["aks.service_principal"].is_set() {
        changed.retain(|path| !path.starts_with("aks.service_principal"));
    }

    if changed
        .iter()
        .any(|path| path == "aks.windows_profile.admin_password_version")
    {
        let password = "aks.windows_profile.admin_password";
        settings.set(password, &edit.config[password]);
        changed.push(password.to_owned());
    }

    let mut body = read.clone();
    wire::write(&fields::CLUSTER, &settings, &changed, &mut body);

    if text_at(&body, "identity.type") != text_at(read, "identity.type") {
        put(&mut body, "identity.principalId", Json::Null);
        put(&mut body, "identity.tenantId", Json::Null);
    }

    if body["sku"].is_object() && body["sku"]["name"].is_null() {
        put(&mut body, "sku.name", "Base");
    }

    let is_edited = body != *read;
    let is_needed = set_version(&mut body["properties"], CLUSTER_VERSION, edit) || is_edited;
    for key in [
        "agentPoolProfiles",
        "provisioningState",
        "currentKubernetesVersion",
        "status",
    ] {
        put(&mut body["properties"], key, Json::Null);
    }

    for key in ["eTag", "systemData"] {
        put(&mut body, key, Json::Null);
    }

    is_needed.then_some(body)
}

/// Sets the version to request, and says whether that alone calls for a write.
fn set_version(properties: &mut Json, keys: VersionKeys, edit: &Edit) -> bool {
    let has_failed = matches!(decode::health(properties), Health::Failed(_));
    let Some(current) = decode::version(properties, keys) else {
        return has_failed || edit.version.is_some();
    };
    if let Some(target) = edit
        .version
        .as_ref()
        .filter(|target| target.is_newer_than(&current))
    {
        put(properties, keys[1], target.to_string());
        return true;
    }

    // After an automatic upgrade the requested version can be stale, and echoing it would ask for a
    // move.
    let requested = text_at(properties, keys[1]).and_then(|text| text.parse::<Version>().ok());
    if requested
        .is_none_or(|it| current.is_newer_than(&it) || (!has_failed && !it.matches(&current)))
    {
        put(properties, keys[1], current.to_string());
    }

    has_failed
}
