//! Validation of a configuration against its fields.

use super::{Field, Kind, Presence, find};
use crate::model::findings::join;
use crate::model::{Findings, Tree};

/// Reports every value that its field does not accept, and gives the configuration in clean
/// spelling.
///
/// A bad value comes back unknown, so that later checks do not pile onto it.
pub fn check(fields: &[Field], config: &Tree, findings: &mut Findings) -> Tree {
    check_at("", fields, config, findings)
}

/// The configuration in clean spelling, with assumed defaults filled in.
pub fn clean(fields: &[Field], config: &Tree) -> Tree {
    check(fields, config, &mut Findings::default())
}

fn check_at(parent: &str, fields: &[Field], config: &Tree, findings: &mut Findings) -> Tree {
    let mut cleaned = config.clone();
    if !config.is_set() {
        return cleaned;
    }
    for field in fields.iter().filter(|field| !field.is_computed()) {
        let (path, value) = (join(parent, field.name), &config[field.name]);
        let value = match &field.kind {
            Kind::Block(_, children) => check_at(&path, children, value, findings),
            _ if value.is_null() && field.presence == Presence::Assumed => field.default.clone(),
            kind => kind.clean(value).unwrap_or_else(|problem| {
                findings.error(&path, format!("Invalid {}", field.name), problem);
                Tree::Unknown
            }),
        };
        cleaned.set(field.name, value);
    }
    cleaned
}

/// The paths that `config` sets although `supported` has no field for them.
pub fn unsupported(all: &[Field], supported: &[Field], config: &Tree) -> Vec<String> {
    let mut paths = Vec::new();
    for field in all
        .iter()
        .filter(|field| !field.is_computed() && config[field.name].is_set())
    {
        match find(supported, field.name) {
            // An empty collection or a default asks for nothing, and modules pass them freely.
            None if config[field.name] == field.default => {}
            None => paths.push(field.name.to_owned()),
            Some(own) => {
                let inner = unsupported(field.children(), own.children(), &config[field.name]);
                paths.extend(inner.iter().map(|path| join(field.name, path)));
            }
        }
    }
    paths
}
