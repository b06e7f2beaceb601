//! What can be refused from the configuration alone.

use std::net::IpAddr;

use super::{fields, maintenance};
use crate::backend::rules::{self, check_minutes};
use crate::backend::{Role, wire};
use crate::model::arguments::Amount;
use crate::model::field::{Format, Kind, document};
use crate::model::{Findings, Tree};

pub fn pool(pool: &Tree, role: Role, findings: &mut Findings) {
    rules::aks::check_pool(pool, findings);
    wire::check_patch(&fields::POOL, pool, "aks.extra_properties", findings);
    check_version_key(pool, "orchestratorVersion", findings);
    check_tags(pool, findings);
    check_upgrade_settings(pool, findings);

    if pool["aks.mode"] == "System" || (role == Role::Default && pool["aks.mode"].is_null()) {
        system_pool(pool, findings);
    }

    let is_windows = pool["aks.os_type"] == "Windows";
    let is_linux = !is_windows && !pool["aks.os_type"].is_unknown();
    let sku = pool["aks.os_sku"].str();
    let sysctl = |end: &str| {
        pool[&format!("aks.linux_os_config.sysctl_config.net_ipv4_ip_local_port_range_{end}")]
            .clone()
    };

    let gc = |end: &str| pool[&format!("aks.kubelet_config.image_gc_{end}_threshold")].int();
    let is_reversed = |ports: &Tree| {
        ports["port_start"]
            .int()
            .zip(ports["port_end"].int())
            .is_some_and(|(a, b)| a > b)
    };
    let conflicts = [
        (
            pool["aks.node_network_profile.allowed_host_ports"]
                .items()
                .iter()
                .any(is_reversed),
            "node_network_profile.allowed_host_ports",
            "port_start may not be above port_end.",
        ),
        (
            is_windows && pool["aks.linux_os_config"].is_set(),
            "linux_os_config",
            "It is for Linux pools. Remove it.",
        ),
        (
            is_linux && pool["aks.windows_profile"].is_set(),
            "windows_profile",
            "It needs os_type = \"Windows\".",
        ),
        (
            sku.is_some_and(|sku| {
                if sku.starts_with("Windows") {
                    is_linux
                } else {
                    is_windows
                }
            }),
            "os_sku",
            "It belongs to the other operating system. Make os_sku and os_type agree.",
        ),
        (
            pool["aks.node_public_ip_prefix_id"].is_set()
                && is_off(&pool["aks.node_public_ip_enabled"]),
            "node_public_ip_prefix_id",
            "It needs node_public_ip_enabled = true.",
        ),
        (
            pool["aks.pod_subnet_id"].is_set() && pool["aks.vnet_subnet_id"].is_null(),
            "pod_subnet_id",
            "It needs vnet_subnet_id.",
        ),
        (
            sysctl("min").is_null() != sysctl("max").is_null()
                || sysctl("min")
                    .int()
                    .zip(sysctl("max").int())
                    .is_some_and(|(min, max)| min > max),
            "linux_os_config.sysctl_config",
            "Set both ends of the local port range, the lower one first.",
        ),
        (
            gc("low")
                .zip(gc("high"))
                .is_some_and(|(low, high)| low > high),
            "kubelet_config.image_gc_low_threshold",
            "It may not be above image_gc_high_threshold.",
        ),
    ];

    refuse(&conflicts, findings);
}

pub fn system_pool(pool: &Tree, findings: &mut Findings) {
    rules::aks::check_system_pool(pool, findings);
    let conflicts = [
        (
            pool["aks.os_type"] == "Windows",
            "os_type",
            "A System pool runs Linux. Use a User pool.",
        ),
        (
            pool["aks.max_pods"].int().is_some_and(|pods| pods < 30),
            "max_pods",
            "A System pool needs at least 30.",
        ),
    ];

    refuse(&conflicts, findings);
}

fn check_upgrade_settings(pool: &Tree, findings: &mut Findings) {
    check_minutes(pool, "upgrade_settings.drain_timeout", 1..=1440, findings);
    check_minutes(pool, "upgrade_settings.soak_duration", 0..=30, findings);

    let settings = &pool["upgrade_settings"];
    if wire::minutes(&settings["drain_timeout"]).is_some_and(|minutes| (1..5).contains(&minutes)) {
        let detail = "AKS's documentation asks for at least 5 minutes, so it may refuse this.";
        findings.warning(
            "upgrade_settings.drain_timeout",
            "Short drain timeout",
            detail,
        );
    }

    let amount = |name: &str| Amount::of(&settings[name]).map(|amount| amount.number);
    rules::check_upgrade_can_proceed(pool, findings);

    if let (Some(1..), Some(1..)) = (amount("max_surge"), amount("max_unavailable")) {
        let detail =
            "AKS may refuse max_surge and max_unavailable both above 0. Set one of them to \"0\".";
        findings.warning(
            "upgrade_settings.max_unavailable",
            "Both surge and unavailability are set",
            detail,
        );
    }
}

pub fn cluster(cluster: &Tree, findings: &mut Findings) {
    let name = Format::Pattern(
        "^[a-zA-Z0-9]([a-zA-Z0-9_-]{0,61}[a-zA-Z0-9])?$",
        "up to 63 letters, digits, '-' and '_', with a letter or digit at both ends",
    );
    if let Err(problem) = Kind::Text(name).clean(&cluster["name"]) {
        findings.error("name", "Invalid name", problem);
    }

    wire::check_patch(&fields::CLUSTER, cluster, "aks.extra_properties", findings);
    check_version_key(cluster, "kubernetesVersion", findings);
    check_tags(cluster, findings);
    maintenance::check(cluster, findings);

    let aks = &cluster["aks"];
    let identity = &aks["identity"];
    let conflicts = [
        (
            aks["dns_prefix"].is_set() && aks["dns_prefix_private_cluster"].is_set(),
            "dns_prefix_private_cluster",
            "It takes the place of dns_prefix. Keep one.",
        ),
        (
            aks["dns_prefix_private_cluster"].is_set() && is_off(&aks["private_cluster_enabled"]),
            "dns_prefix_private_cluster",
            "It needs private_cluster_enabled = true.",
        ),
        (
            aks["private_dns_zone_id"].is_set() && is_off(&aks["private_cluster_enabled"]),
            "private_dns_zone_id",
            "It needs private_cluster_enabled = true.",
        ),
        (
            aks["private_cluster_enabled"].is_true()
                && !aks["api_server_access_profile.authorized_ip_ranges"]
                    .items()
                    .is_empty(),
            "api_server_access_profile.authorized_ip_ranges",
            "A private cluster has no public address to guard. Remove the ranges.",
        ),
        (
            identity.is_set() && aks["service_principal"].is_set(),
            "service_principal",
            "It excludes identity. Keep one.",
        ),
        (
            identity["type"] == "UserAssigned"
                && !identity["identity_ids"].is_unknown()
                && identity["identity_ids"].items().len() != 1,
            "identity.identity_ids",
            "A UserAssigned identity needs exactly one id.",
        ),
        (
            (identity["type"].is_null() || identity["type"] == "SystemAssigned")
                && !identity["identity_ids"].items().is_empty(),
            "identity.identity_ids",
            "They need type = \"UserAssigned\".",
        ),
        (
            is_outside(
                &aks["network_profile.dns_service_ip"],
                &aks["network_profile.service_cidr"],
            ),
            "network_profile.dns_service_ip",
            "It must lie inside service_cidr.",
        ),
    ];

    refuse(&conflicts, findings);
}

/// The rules between settings of which the service may already hold some.
pub fn cluster_as_a_whole(cluster: &Tree, findings: &mut Findings) {
    let (aks, network) = (&cluster["aks"], &cluster["aks.network_profile"]);
    let is_other = |value: &Tree, wanted: &str| !value.is_unknown() && *value != wanted;

    // A merge patch may supply what is missing.
    if cluster["aks.extra_properties"].is_unknown() {
        return;
    }

    let patch = document::of(&cluster["aks.extra_properties"]);
    let conflicts = [
        (
            aks["support_plan"] == "AKSLongTermSupport" && is_other(&aks["sku_tier"], "Premium"),
            "support_plan",
            "Long-term support needs sku_tier = \"Premium\".",
        ),
        (
            aks["workload_identity_enabled"].is_true()
                && is_off(&aks["oidc_issuer_enabled"])
                && patch["oidcIssuerProfile"]["enabled"] != true,
            "workload_identity_enabled",
            "It needs oidc_issuer_enabled = true.",
        ),
        (
            aks["local_account_disabled"].is_true()
                && aks["azure_active_directory_role_based_access_control"].is_null()
                && patch["aadProfile"].is_null(),
            "local_account_disabled",
            "Nobody could sign in. Add azure_active_directory_role_based_access_control.",
        ),
        (
            network["network_plugin_mode"] == "overlay"
                && network["network_plugin"]
                    .str()
                    .is_some_and(|it| it != "azure"),
            "network_profile.network_plugin_mode",
            "Overlay needs network_plugin = \"azure\".",
        ),
        (
            network["network_policy"] == "cilium"
                && is_other(&network["network_data_plane"], "cilium"),
            "network_profile.network_policy",
            "Cilium policies need network_data_plane = \"cilium\".",
        ),
    ];

    refuse(&conflicts, findings);
}

pub fn refuse(conflicts: &[rules::Restriction<'_>], findings: &mut Findings) {
    rules::refuse("AKS", "aks.", conflicts, findings);
}

fn is_off(flag: &Tree) -> bool {
    flag.is_null() || flag.bool() == Some(false)
}

fn is_outside(address: &Tree, range: &Tree) -> bool {
    let parts = range
        .text()
        .split_once('/')
        .and_then(|(base, bits)| Some((base.parse().ok()?, bits.parse().ok()?)));
    let (Some(IpAddr::V4(address)), Some((IpAddr::V4(base), bits))) = (address.parsed(), parts)
    else {
        return false;
    };

    (u32::from(address) ^ u32::from(base)).leading_zeros() < bits
}

/// Versions are planned, ordered and checked for skew, which a patch would go around.
fn check_version_key(config: &Tree, key: &str, findings: &mut Findings) {
    if config["orchestrator_version"].is_set()
        && !wire::at(&document::of(&config["aks.extra_properties"]), key).is_null()
    {
        let detail = format!(
            "Both orchestrator_version and extra_properties set {key}. Remove it from the second."
        );
        findings.error("aks.extra_properties", "A key is set twice", detail);
    }
}

fn check_tags(config: &Tree, findings: &mut Findings) {
    if config["tags"].entries().count() > 50 {
        findings.error("tags", "Too many tags", "Azure allows a resource 50 tags.");
    }

    for (key, value) in config["tags"].entries() {
        if key.is_empty()
            || key.chars().count() > 512
            || key.contains(['<', '>', '%', '&', '\\', '?', '/'])
        {
            let detail = format!(
                "Azure refuses the key {key:?}. Write 1 to 512 characters without < > % & \\ ? or \
                 /."
            );
            findings.error("tags", "Invalid tag", detail);
        } else if value.text().chars().count() > 256 {
            findings.error(
                "tags",
                "Invalid tag",
                format!("The value of {key:?} is over Azure's 256 characters."),
            );
        }
    }
}
