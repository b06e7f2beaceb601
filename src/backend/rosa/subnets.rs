//! The subnet of a pool that names none. A cluster does not say which of its subnets are private,
//! so only its pools can.

use jiff::Timestamp;

use super::workers::WORKERS;
use crate::model::{LivePool, Tree};

/// The pool's own, or else that of the most senior of `others`, in the wanted zone if there is one.
pub fn choose<'a>(
    pool: &'a Tree,
    others: impl IntoIterator<Item = &'a LivePool>,
) -> Option<&'a str> {
    let subnet = |settings: &'a Tree| settings["rosa.subnet_id"].str();
    let is_in_zone = |other: &&LivePool| {
        let zones = other.observed.settings["zones"].items();
        pool["zones"].items().iter().all(|it| zones.contains(it))
    };

    let senior = others
        .into_iter()
        .filter(|other| is_in_zone(other) && subnet(&other.observed.settings).is_some())
        .min_by_key(|other| seniority(other));
    subnet(pool).or_else(|| subnet(&senior?.observed.settings))
}

/// The cluster's own pools come first, and then the oldest. Pools are made side by side, so neither
/// a newcomer nor the order of OCM's list may decide.
fn seniority(pool: &LivePool) -> (bool, Timestamp, &str) {
    let stem = pool.name.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_added = stem.trim_end_matches('-') != WORKERS;

    // A pool's uid is the time of its creation.
    let created = pool.observed.uid.as_deref().and_then(|it| it.parse().ok());
    (is_added, created.unwrap_or(Timestamp::MAX), &pool.name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::decode;
    use super::*;

    #[test]
    fn the_senior_pool_decides_in_any_order() {
        let pool = |name: &str, second: Option<&str>| {
            let created = second.map(|it| format!("2026-06-30T17:25:{it}Z"));
            let body = json!({ "id": name, "subnet": name, "creation_timestamp": created });
            decode::pool(&body, &json!({}))
        };
        let cases = [
            (pool("workers", Some("20")), pool("edge", Some("10"))),
            (pool("workers-1", None), pool("edge", None)),
            (pool("web", Some("10")), pool("workers-gpu", Some("20"))),
            (pool("web", Some("10")), pool("edge", Some("10.5"))),
            (pool("web", Some("10")), pool("edge", None)),
            (pool("edge", None), pool("web", None)),
        ];

        for (senior, junior) in &cases {
            for others in [[senior, junior], [junior, senior]] {
                assert_eq!(choose(&Tree::Null, others), Some(senior.name.as_str()));
            }
        }
    }
}
