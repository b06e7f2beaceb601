//! A cluster is `capi/NAMESPACE/NAME`.

use crate::model::ClusterId;

pub fn cluster_id(namespace: &str, name: &str) -> ClusterId {
    ClusterId::new(format!("capi/{namespace}/{name}"))
}

pub fn namespace(id: &ClusterId) -> &str {
    id.as_str().split('/').nth(1).unwrap_or_default()
}
