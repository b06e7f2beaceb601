//! What can be refused from the configuration alone.

use super::{fields, id, rules};
use crate::backend::{Role, wire};
use crate::model::{Findings, Tree};

pub fn pool(pool: &Tree, role: Role, findings: &mut Findings) {
    rules::check_pool(pool, findings);
    wire::check_patch(&fields::POOL, pool, "rosa.extra_properties", findings);
    let preference = &pool["rosa.capacity_reservation_preference"];
    let mut refuse = |is_broken: bool, path: &str, detail: &str| {
        if is_broken {
            findings.error(path, format!("ROSA would refuse {}", path.rsplit('.').next().unwrap_or(path)), detail);
        }
    };
    refuse(
        role == Role::Additional && pool["machine_type"].is_null(),
        "machine_type",
        "A ROSA pool needs one, such as \"m5.xlarge\".",
    );
    refuse(
        pool["zones"].items().len() > 1,
        "zones",
        "A ROSA pool has one subnet, and so one zone. Make a pool for each zone.",
    );
    refuse(
        pool["rosa.additional_security_group_ids"].items().len() > 10,
        "rosa.additional_security_group_ids",
        "A pool may have 10.",
    );
    refuse(
        pool["spot"].is_set() && preference.is_set() && *preference != "none",
        "rosa.capacity_reservation_preference",
        "Spot machines cannot come from a capacity reservation. Remove spot or the preference.",
    );
    refuse(
        pool["capacity_reservation_id"].is_set() && (*preference == "none" || *preference == "open"),
        "rosa.capacity_reservation_preference",
        "With capacity_reservation_id it can only be \"capacity-reservations-only\".",
    );
}

pub fn cluster(cluster: &Tree, findings: &mut Findings) {
    if let Some(name) = cluster["name"].str().filter(|name| !id::is_name(name)) {
        let detail = format!(
            "{name:?} is not accepted. Write up to 54 lower-case letters, digits and inner hyphens, beginning with a letter."
        );
        findings.error("name", "Invalid name", detail);
    }
    rules::check_tags(cluster, findings);
    wire::check_patch(&fields::CLUSTER, cluster, "rosa.extra_properties", findings);
    let rosa = &cluster["rosa"];
    let mut refuse = |is_broken: bool, name: &str, detail: &str| {
        if is_broken {
            findings.error(&format!("rosa.{name}"), format!("ROSA would refuse {name}"), detail);
        }
    };
    refuse(rosa["sts"].is_null(), "sts", "A cluster needs an sts block with its IAM roles.");
    for name in ["subnet_ids", "availability_zones"] {
        refuse(rosa[name] == Tree::List(Vec::new()), name, "It needs at least one.");
    }
    // An import records both, so only a contradiction is refused.
    let groups = rosa["channel"].str().zip(rosa["channel_group"].str());
    refuse(
        groups.is_some_and(|(channel, group)| !channel.starts_with(group)),
        "channel",
        "It belongs to another channel_group. Keep one of the two.",
    );
    let account = rosa["aws_account_id"].str().zip(rosa["sts.role_arn"].str());
    refuse(
        account.is_some_and(|(account, role)| !role.contains(&format!(":{account}:"))),
        "aws_account_id",
        "It must be the account of sts.role_arn.",
    );
    let Some(region) = rosa["region"].str() else { return };
    let mut zones = rosa["availability_zones"].items().iter().filter_map(Tree::str);
    refuse(
        zones.any(|zone| !zone.starts_with(region)),
        "availability_zones",
        &format!("Every zone must be in {region}."),
    );
    let queue = rosa["spot_termination_queue_url"].str();
    refuse(
        queue.is_some_and(|url| !url.contains(&format!(".{region}."))),
        "spot_termination_queue_url",
        &format!("The queue must be in {region}."),
    );
}
