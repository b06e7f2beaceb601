//! Arguments that name another Azure resource.

use crate::model::field::{Field, Format};

pub const RESOURCE_ID: Format = Format::CheckedCaseless(|text| match text.trim() {
    id if id.to_lowercase().starts_with("/subscriptions/") => Ok(id.to_owned()),
    _ => Err(format!(
        "{text:?} is not an Azure resource id, which begins with /subscriptions/."
    )),
});

pub fn resource_id(name: &'static str, doc: &str) -> Field {
    Field::formatted(name, RESOURCE_ID, doc)
}
