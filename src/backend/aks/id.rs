//! ARM ids. Azure returns them in other letter cases than it was given, so they are read in any.

use crate::model::ClusterId;

pub const BACKEND: &str = "aks";

pub fn cluster(subscription: &str, group: &str, name: &str) -> ClusterId {
    let provider = "providers/Microsoft.ContainerService/managedClusters";
    let subscription = subscription.to_lowercase();
    ClusterId::new(format!(
        "/subscriptions/{subscription}/resourceGroups/{group}/{provider}/{name}"
    ))
}

pub fn pool(cluster: &ClusterId, name: &str) -> String {
    format!("{cluster}/agentPools/{name}")
}

pub fn subscription(id: &ClusterId) -> &str {
    id.as_str().split('/').nth(2).unwrap_or_default()
}

pub fn group(id: &ClusterId) -> &str {
    id.as_str().split('/').nth(4).unwrap_or_default()
}

pub fn parse(text: &str) -> Option<(ClusterId, Option<String>)> {
    let parts: Vec<&str> = text.trim_matches('/').split('/').collect();
    let (pairs, []) = parts.as_chunks::<2>() else {
        return None;
    };

    let keys = [
        "subscriptions",
        "resourceGroups",
        "providers",
        "managedClusters",
        "agentPools",
    ];

    let is_name = |name: &str| {
        !name.trim_matches('.').is_empty()
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.()".contains(c))
    };
    let is_valid = (4..=5).contains(&pairs.len())
        && pairs
            .iter()
            .zip(keys)
            .all(|([key, value], wanted)| key.eq_ignore_ascii_case(wanted) && is_name(value))
        && pairs[2][1].eq_ignore_ascii_case("Microsoft.ContainerService");

    is_valid.then(|| {
        (
            cluster(pairs[0][1], pairs[1][1], pairs[3][1]),
            pairs.get(4).map(|[_, name]| name.to_lowercase()),
        )
    })
}
