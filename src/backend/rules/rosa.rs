//! What ROSA with hosted control planes asks of a node pool.

use rust_decimal::Decimal;

use super::common;
use crate::backend::{NameRule, PoolReview};
use crate::model::arguments::Amount;
use crate::model::{Findings, Minor, PoolSteps, SkewPolicy, Tree, Version, Warning, labels};

pub const SKEW: SkewPolicy = SkewPolicy {
    service: "ROSA",
    minors_allowed: 2,
    before: None,
    patch_counts: true,
    pool_steps: PoolSteps::Listed,
};

pub const NAMES: NameRule = NameRule {
    longest: 15,
    allows_hyphens: true,
    reserved: &[],
};

const SPOT_SINCE: Minor = Minor::new(4, 22);

/// OCM's limits on tags, from the description of `AWSNodePool` in its API.
const MOST_TAGS: usize = 25;
const LONGEST_TAG_KEY: usize = 128;
const LONGEST_TAG_VALUE: usize = 256;
const TAG_PUNCTUATION: &str = "_.:/=+-@";

pub fn is_system_tag(key: &str) -> bool {
    key.starts_with("red-hat-") || key.starts_with("api.openshift.com/")
}

pub fn check_pool(pool: &Tree, findings: &mut Findings) {
    common::check_size(pool, "ROSA", 500, findings);
    common::check_machine_type(pool, |size| size.contains('.'), "m5.xlarge", findings);
    common::check_spot_is_unreserved(pool, findings);
    common::check_minutes(pool, "upgrade_settings.drain_timeout", 0..=10_080, findings);
    check_tags(pool, findings);

    match pool["spot.max_price"].decimal() {
        Some(price) if price <= Decimal::ZERO => {
            let detail = format!(
                "ROSA takes a price above 0, and not {price}. Leave it out to pay at most the \
                 on-demand price."
            );
            findings.error("spot.max_price", "Invalid max_price", detail);
        }
        Some(price) if price > Decimal::TEN => {
            findings.warning(
                "spot.max_price",
                Warning::HighMaxPrice,
                "ROSA is reported to refuse prices above 10 dollars an hour.",
            );
        }
        _ => {}
    }

    common::check_upgrade_can_proceed(pool, findings);
    let amount =
        |name: &str| Amount::of(&pool["upgrade_settings"][name]).filter(|amount| amount.number > 0);
    if amount("max_surge")
        .zip(amount("max_unavailable"))
        .is_some_and(|(one, other)| one.is_percent != other.is_percent)
    {
        let detail =
            "ROSA wants max_surge and max_unavailable both as numbers or both as percentages.";
        findings.error(
            "upgrade_settings.max_unavailable",
            "The units differ",
            detail,
        );
    }

    for (key, _) in pool["labels"].entries().filter(|(key, _)| {
        labels::kubelet_refuses(key) && !labels::is_under(key, "node-role.kubernetes.io")
    }) {
        findings.warning(
            "labels",
            Warning::ReservedLabel,
            format!("Kubernetes keeps the prefix of {key:?} for itself, so ROSA may refuse it."),
        );
    }
}

pub fn check_tags(config: &Tree, findings: &mut Findings) {
    for (key, _) in config["tags"]
        .entries()
        .filter(|(key, _)| is_system_tag(key) || key.starts_with("aws:"))
    {
        findings.error(
            "tags",
            "Reserved tag",
            format!("{key:?} belongs to ROSA or AWS, and cannot be set. Remove it."),
        );
    }
}

/// For a cluster or a pool that is to be created. Tags are fixed, so what runs keeps those it has.
pub fn check_new_tags(settings: &Tree, findings: &mut Findings) {
    let tags: Vec<_> = settings["tags"]
        .entries()
        .filter(|(_, value)| !value.is_null())
        .collect();
    if tags.len() > MOST_TAGS {
        let detail = format!(
            "ROSA allows {MOST_TAGS} tags, and there are {}. Remove some from tags or from the \
             provider's default_tags.",
            tags.len()
        );
        findings.error("tags", "Too many tags", detail);
    }

    for (key, value) in tags {
        // The value is not quoted, since it may be sensitive.
        let problem = if !(1..=LONGEST_TAG_KEY).contains(&key.chars().count()) {
            format!("a key has 1 to {LONGEST_TAG_KEY} characters")
        } else if value.text().chars().count() > LONGEST_TAG_VALUE {
            format!("a value has at most {LONGEST_TAG_VALUE} characters")
        } else if !is_tag_text(key) || !is_tag_text(value.text()) {
            format!("keys and values have only letters, digits, spaces and {TAG_PUNCTUATION}")
        } else {
            continue;
        };

        let detail = format!(
            "ROSA refuses the tag {key:?}: {problem}. Change it in tags or in the provider's \
             default_tags."
        );
        findings.error("tags", "Invalid tag", detail);
    }
}

/// As in AWS, letters and spaces of any script count.
fn is_tag_text(text: &str) -> bool {
    let is_space = |c: char| c.is_whitespace() && !c.is_control();
    text.chars()
        .all(|c| c.is_alphanumeric() || is_space(c) || TAG_PUNCTUATION.contains(c))
}

pub fn needs_upgrade(pool: &Tree, control_plane: &Version) -> bool {
    pool["spot"].is_set() && !control_plane.has_features_of(SPOT_SINCE)
}

/// For a new spot pool. A version that is merely unknown is judged at apply.
pub fn check_spot_gate(review: &PoolReview<'_>, findings: &mut Findings) {
    match review.control_plane {
        None if review
            .live
            .is_none_or(|live| live.observed.version.is_some()) => {}
        Some(version) if version.has_features_of(SPOT_SINCE) => {}
        Some(version) => {
            let detail = format!(
                "Spot pools need a control plane of {SPOT_SINCE} or later, and this one is at \
                 {version}. Raise the cluster's version, in this apply or before it, or remove \
                 spot."
            );
            findings.error("spot", format!("Spot needs OpenShift {SPOT_SINCE}"), detail);
        }
        None => {
            let detail = format!(
                "Spot pools need a control plane of {SPOT_SINCE} or later, and the cluster reports \
                 no version that can be read. Check the cluster, and plan again once it shows \
                 one."
            );
            findings.error("spot", "The control plane's version is unreadable", detail);
        }
    }
}
