//! A managed node group's settings.

use serde_json::{Value as Json, json};

use super::{ROLE, SECURITY_GROUP, SUBNET};
use crate::backend::eks::{images, size};
use crate::backend::wire::{self, at, items_at, put, text_at};
use crate::model::Tree;
use crate::model::arguments::{self, Amount};
use crate::model::field::Source::{Docs, Spec};
use crate::model::field::{Effect, Field, Format, Leeway, Removal, Source};
use crate::tree;

const NO_UPDATE: Source = Spec("UpdateNodegroupConfigRequest");

pub fn fields() -> Vec<Field> {
    let extra = arguments::extra_properties("EKS's whole node group").at("");
    let own = [machines(), image(), upkeep(), outputs(), vec![extra]];
    vec![
        arguments::machine_type()
            .mapped(
                |group| group["instanceTypes"][0].as_str().into(),
                write_first_type,
            )
            .fixed()
            .because(NO_UPDATE),
        // A request takes its three sizes from both of these and from the live count.
        arguments::node_count().mapped(size::read_count, |_, _| ()),
        arguments::autoscaling().mapped(size::read_range, |_, _| ()),
        arguments::labels().at("labels"),
        arguments::taints().coded("taints", wire::ENUM_TAINTS),
        arguments::tags().at("tags"),
        arguments::disk_size_gb()
            .mapped(
                |group| group["diskSize"].as_i64().filter(|size| *size > 0).into(),
                |size, group| put(group, "diskSize", size.int()),
            )
            .usual(&["20"])
            .fixed()
            .because(NO_UPDATE),
        arguments::spot()
            .keeping(&[])
            .mapped(
                |group| (group["capacityType"] == "SPOT").then(|| tree! {}).into(),
                |spot, group| put(group, "capacityType", spot.is_set().then_some("SPOT")),
            )
            .because(NO_UPDATE),
        arguments::upgrade_settings().keeping(&[("max_unavailable", |it| {
            it.mapped(read_unavailability, write_unavailability)
                .default("1")
        })]),
        arguments::ignore_disruption_budgets(),
        arguments::allow_rollback(),
        arguments::node_image_trigger(),
        Field::block(
            "eks",
            "Settings of a managed node group on EKS.",
            own.concat(),
        ),
    ]
}

fn machines() -> Vec<Field> {
    let remote_access = vec![
        Field::text("ec2_ssh_key", "The name of an EC2 key pair.").at("ec2SshKey"),
        Field::set(
            "source_security_group_ids",
            SECURITY_GROUP,
            "Who may connect. With none, anybody may.",
        )
        .at("sourceSecurityGroups")
        .reference(),
    ];

    let fields = vec![
        Field::formatted("node_role_arn", ROLE, "The role of the nodes.")
            .at("nodeRole")
            .reference()
            .required(),
        Field::set(
            "subnet_ids",
            SUBNET,
            "The nodes' subnets, which decide their zones. Default: the cluster's.",
        )
        .at("subnets")
        .reference()
        .vital(),
        Field::list(
            "additional_machine_types",
            Format::Caseless,
            "Instance types besides `machine_type`, for when that is short. On demand they are \
             tried in the order that they had at creation.",
        )
        .mapped(read_other_types, write_other_types)
        .with_leeway(Leeway::Order),
        Field::flag(
            "capacity_block",
            "Runs on the Capacity Block that the launch template names.",
        )
        .mapped(
            |group| (group["capacityType"] == "CAPACITY_BLOCK").into(),
            |is_on, group| {
                if is_on.is_true() {
                    put(group, "capacityType", "CAPACITY_BLOCK");
                }
            },
        )
        .default(false),
        Field::block(
            "remote_access",
            "SSH to the nodes, without a launch template.",
            remote_access,
        )
        .at("remoteAccess"),
    ];
    fields
        .into_iter()
        .map(|it| it.fixed().because(NO_UPDATE))
        .collect()
}

fn image() -> Vec<Field> {
    vec![
        Field::choice(
            "ami_type",
            images::TYPES,
            "The family of the node image, or `CUSTOM` for one in the launch template. Default: \
             Amazon Linux 2023 for the instance type's processor and accelerator.",
        )
        .at("amiType")
        .reported()
        .vital()
        .fixed()
        .because(NO_UPDATE),
        Field::text(
            "release_version",
            "The image's release, such as `1.33.5-20260107`. Left out, each roll takes the newest.",
        )
        .mapped(read_release, |release, group| {
            put(group, "releaseVersion", release.str())
        })
        .usual(&["*"])
        .on_removal(Removal::Releases)
        .rolls(),
        launch_template(),
    ]
}

/// With an image of the user's, that key holds the image's id.
fn read_release(group: &Json) -> Tree {
    text_at(group, "releaseVersion")
        .filter(|_| group["amiType"] != images::CUSTOM)
        .into()
}

fn launch_template() -> Field {
    let number = Format::Pattern(
        r"^[1-9]\d*$",
        "a number, such as aws_launch_template.NAME.latest_version. EKS would resolve $Latest or \
         $Default only once",
    );
    let fields = vec![
        Field::text("id", "The template's id.")
            .at("id")
            .reported()
            .fixed(),
        Field::text("name", "Its name, in place of the id.")
            .at("name")
            .reported()
            .fixed(),
        Field::formatted("version", number, "Its version.")
            .at("version")
            .required()
            .rolls(),
    ];

    let doc = "An EC2 launch template, for user data, disks or an image of your own.";
    let mut block = Field::switch("launch_template", doc, fields)
        .toggled("launchTemplate", Json::is_object, |_, _| ())
        .reference()
        .vital()
        .because(Docs("launch-templates"));
    block.effect =
        Effect::ReplacesUnless(is_same_template, "for another version of the same template");
    block
}

fn is_same_template(from: &Tree, to: &Tree) -> bool {
    let agrees = |key: &str| to[key].is_null() || to[key] == from[key];
    from.is_set() && to.is_set() && agrees("id") && agrees("name")
}

fn upkeep() -> Vec<Field> {
    let count = |name, wire, doc| Field::int(name, 1..=i64::from(i32::MAX), doc).at(wire);
    let share =
        |name, wire| Field::int(name, 1..=100, "The same, as a share of the nodes.").at(wire);
    let exception = vec![
        Field::text("node_monitoring_condition", "The node's condition.")
            .at("nodeMonitoringCondition")
            .required(),
        Field::text("node_unhealthy_reason", "Its reason.")
            .at("nodeUnhealthyReason")
            .required(),
        count(
            "min_repair_wait_time_mins",
            "minRepairWaitTimeMins",
            "How long to wait first.",
        )
        .required(),
        Field::choice(
            "repair_action",
            &["Replace", "Reboot", "NoAction"],
            "What to do then.",
        )
        .at("repairAction")
        .required(),
    ];
    let repair = vec![
        Field::flag("enabled", "Replaces nodes that are unhealthy.")
            .at("enabled")
            .default(false),
        count(
            "max_unhealthy_node_threshold_count",
            "maxUnhealthyNodeThresholdCount",
            "With more unhealthy nodes, none is repaired.",
        ),
        share(
            "max_unhealthy_node_threshold_percentage",
            "maxUnhealthyNodeThresholdPercentage",
        ),
        count(
            "max_parallel_nodes_repaired_count",
            "maxParallelNodesRepairedCount",
            "How many are repaired at once.",
        ),
        share(
            "max_parallel_nodes_repaired_percentage",
            "maxParallelNodesRepairedPercentage",
        ),
        Field::objects("overrides", "Other repairs for some conditions.", exception)
            .at("nodeRepairConfigOverrides"),
    ];

    vec![
        Field::choice(
            "update_strategy",
            &["DEFAULT", "MINIMAL"],
            "Whether a roll adds nodes first, or with `MINIMAL` takes them away first.",
        )
        .at("updateConfig.updateStrategy")
        .default("DEFAULT"),
        Field::block("node_repair_config", "Automatic repair of nodes.", repair)
            .at("nodeRepairConfig"),
    ]
}

fn outputs() -> Vec<Field> {
    let read_names = |group: &Json| {
        let all = items_at(group, "resources.autoScalingGroups").iter();
        Tree::list(all.filter_map(|it| text_at(it, "name")))
    };
    vec![
        Field::text("arn", "The group's ARN.")
            .at("nodegroupArn")
            .computed(),
        Field::list(
            "autoscaling_group_names",
            Format::Plain,
            "The Auto Scaling groups behind it.",
        )
        .mapped(read_names, |_, _| ())
        .computed(),
        Field::text(
            "remote_access_security_group_id",
            "The security group that EKS made for `remote_access`.",
        )
        .at("resources.remoteAccessSecurityGroup")
        .computed(),
    ]
}

fn write_first_type(instance: &Tree, group: &mut Json) {
    put(
        group,
        "instanceTypes",
        instance.str().map(|it| json!([it.to_lowercase()])),
    );
}

fn read_other_types(group: &Json) -> Tree {
    let others = items_at(group, "instanceTypes").iter().skip(1);
    Tree::list(others.filter_map(Json::as_str))
}

fn write_other_types(others: &Tree, group: &mut Json) {
    if let Some(Json::Array(types)) = group.get_mut("instanceTypes") {
        types.truncate(1);
        types.extend(
            others
                .items()
                .iter()
                .map(|it| it.text().to_lowercase().into()),
        );
    }
}

const NODES: &str = "updateConfig.maxUnavailable";
const SHARE: &str = "updateConfig.maxUnavailablePercentage";

fn read_unavailability(group: &Json) -> Tree {
    let number = |path| at(group, path).as_i64().filter(|it| *it > 0);
    let share = number(SHARE).map(|it| format!("{it}%"));
    share.or(number(NODES).map(|it| it.to_string())).into()
}

fn write_unavailability(amount: &Tree, group: &mut Json) {
    let Some(Amount { number, is_percent }) = Amount::of(amount) else {
        return;
    };
    put(group, NODES, (!is_percent).then_some(number));
    put(group, SHARE, is_percent.then_some(number));
}
