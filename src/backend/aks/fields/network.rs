//! A cluster's network.

use crate::model::Tree;
use crate::model::field::{Field, Format};

pub fn network_profile() -> Field {
    let address = Format::Checked(|text| match text.trim().parse::<std::net::IpAddr>() {
        Ok(address) => Ok(address.to_string()),
        Err(_) => Err(format!("{text:?} is not an IP address.")),
    });
    let outbound = &[
        "loadBalancer",
        "userDefinedRouting",
        "managedNATGateway",
        "userAssignedNATGateway",
        "none",
    ];

    let fields = vec![
        Field::choice(
            "network_plugin",
            &["azure", "kubenet", "none"],
            "The network plugin.",
        )
        .at("networkPlugin")
        .usual(&["azure"])
        .fixed_unless(
            |from, to| *from == "kubenet" && *to == "azure",
            "from `kubenet` to `azure` with overlay",
        ),
        Field::choice(
            "network_plugin_mode",
            &["overlay"],
            "Gives pods addresses from an overlay network.",
        )
        .at("networkPluginMode")
        .usual(&["overlay"])
        .fixed_unless(|_, to| *to == "overlay", "towards `overlay`"),
        Field::choice(
            "network_policy",
            &["azure", "calico", "cilium", "none"],
            "The network policy engine.",
        )
        .at("networkPolicy")
        .default("none")
        .fixed_unless(
            |from, to| *from == "none" || *to == "cilium",
            "for a first policy or towards `cilium`",
        ),
        Field::choice(
            "network_data_plane",
            &["azure", "cilium"],
            "The data plane.",
        )
        .at("networkDataplane")
        .default("azure")
        .fixed_unless(|_, to| *to == "cilium", "towards `cilium`"),
        Field::formatted(
            "pod_cidr",
            Format::Cidr,
            "The pods' addresses, with kubenet or overlay.",
        )
        .at("podCidr")
        .usual(&["10.244.0.0/16"])
        .fixed_unless(|from, _| from.is_null(), "while the cluster has none"),
        Field::formatted("service_cidr", Format::Cidr, "The services' addresses.")
            .at("serviceCidr")
            .usual(&["10.0.0.0/16"])
            .fixed(),
        Field::formatted(
            "dns_service_ip",
            address,
            "The DNS service's address, inside `service_cidr`.",
        )
        .at("dnsServiceIP")
        .usual(&["10.0.0.10"])
        .fixed(),
        Field::choice(
            "load_balancer_sku",
            &["standard", "basic"],
            "The load balancer's tier.",
        )
        .at("loadBalancerSku")
        .default("standard")
        .fixed(),
        Field::list(
            "ip_versions",
            Format::OneOf(&["IPv4", "IPv6"]),
            "The address families.",
        )
        .at("ipFamilies")
        .default(Tree::list(["IPv4"]))
        .fixed(),
        Field::choice("outbound_type", outbound, "How traffic leaves the cluster.")
            .at("outboundType")
            .default("loadBalancer"),
    ];

    Field::block("network_profile", "The cluster's network.", fields)
        .at("properties.networkProfile")
}
