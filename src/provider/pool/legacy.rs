//! What a live pool has that a pool made from its configuration would lack.

use super::change::PoolChange;
use super::marks::Mark;
use super::naming;
use crate::model::arguments::STOPPED;
use crate::model::field::{Field, Grouping, Kind, Presence, document};
use crate::model::{LiveCluster, LivePool, Size, Tree};
use crate::tree;

/// A live setting that the configuration leaves out.
#[derive(Debug, PartialEq)]
pub struct LeftOut {
    pub path: String,
    /// Null for the keys of a document, which may hold secrets.
    pub value: Tree,
    pub is_vital: bool,
}

/// The settings that a replacement would lose. Its service's own choices are not among them.
pub fn losses(pool: PoolChange<'_>, cluster: &LiveCluster, live: &LivePool) -> Vec<LeftOut> {
    let config = pool.clean_config();
    let mut neighbours: Vec<_> = cluster
        .pools
        .iter()
        .filter(|it| it.name != live.name)
        .collect();
    if neighbours.is_empty() {
        neighbours.push(live);
    }
    let mut implied = vec![
        pool.backend.implied_settings(&config, &neighbours),
        pool.backend.inherited_settings(&cluster.observed.settings),
    ];

    // A successor that knows its predecessor keeps its place, so one that is shared is no loss.
    if naming::is_relative(live, &config) {
        let of_one = |other: &&LivePool| pool.backend.implied_settings(&config, &[other]);
        implied.extend(neighbours.iter().map(of_one));
    }

    let mut losses = Vec::new();
    for (path, field, value) in left_out(pool, live) {
        let is_usual = field.usual.iter().any(|usual| is_spelt(&value, usual));
        let follows_another = field.usual == ["*"] && !field.is_vital;
        let is_implied = implied.iter().any(|it| field.kind.same(&value, &it[&path]));
        if !is_usual && !follows_another && !is_implied {
            losses.push(LeftOut {
                path,
                value,
                is_vital: field.is_vital,
            });
        }
    }

    let (own, cluster) = (&live.observed.settings, &cluster.observed.settings);
    for residue in pool.backend.residues(&config, own, cluster) {
        for (key, _) in residue.rest.as_object().into_iter().flatten() {
            losses.push(LeftOut {
                path: format!("{key} in {}", residue.path),
                value: Tree::Null,
                is_vital: residue.vital_keys.contains(key),
            });
        }
    }
    losses
}

/// Gives a new pool's `settings` all that its predecessor has and the configuration leaves out.
pub fn carry_over(pool: PoolChange<'_>, live: &LivePool, settings: &mut Tree) {
    for (path, field, value) in left_out(pool, live) {
        // The service would choose it again, and it may not go with what has changed.
        if matches!(field.usual, [only] if is_spelt(&value, only)) {
            continue;
        }

        let merged = match &field.kind {
            Kind::Map(_) => value.entries().chain(settings[&path].entries()).collect(),
            _ => value,
        };
        settings.set(&path, merged);
    }

    for residue in pool
        .backend
        .residues(&pool.clean_config(), &live.observed.settings, &Tree::Null)
    {
        let mut document = match residue.within {
            "" => residue.rest,
            key => serde_json::json!({ key: residue.rest }),
        };
        json_patch::merge(&mut document, &document::of(&settings[residue.path]));
        settings.set(residue.path, document.to_string());
    }
}

fn is_spelt(value: &Tree, text: &str) -> bool {
    value
        .str()
        .map_or_else(|| value.to_string(), str::to_owned)
        .eq_ignore_ascii_case(text)
}

/// The live values that are not defaults, and that the configuration neither sets nor rules out.
fn left_out(pool: PoolChange<'_>, live: &LivePool) -> Vec<(String, &'static Field, Tree)> {
    let mut settings = live.observed.settings.clone();
    settings.set(
        "tags",
        pool.tags
            .split(pool.fields(), &tree! { "tags" => tree! {} }, &live.observed)
            .0,
    );
    for mark in Mark::BOTH {
        settings.set(
            mark.argument(),
            mark.visible(pool.backend, &Tree::Null, &live.observed.settings),
        );
    }

    // A pool without `spot` asks for regular machines, and one with a size for that size.
    settings.set("spot", Tree::Null);
    settings.set("node_count", Tree::Null);
    if Size::of(pool.config) != Size::Unmanaged {
        settings.set("autoscaling", Tree::Null);
    }

    // A new pool runs unless its own configuration stops it.
    settings.set(STOPPED, Tree::Null);

    let mut found = Vec::new();
    collect("", pool.fields(), pool.config, &settings, &mut found);

    // Taking a line out in this very plan is as good as writing that it should go.
    let changes = pool.changes();
    let is_dropped = |path: &str| changes.iter().any(|it| it.path == path && it.to.is_null());
    let implied = pool.backend.implied_settings(&pool.clean_config(), &[live]);
    found.retain(|(path, ..)| !is_dropped(path) && !implied[path].is_unknown());
    found
}

fn collect(
    parent: &str,
    fields: &'static [Field],
    config: &Tree,
    live: &Tree,
    found: &mut Vec<(String, &'static Field, Tree)>,
) {
    for field in fields {
        let (path, given, value) = (
            format!("{parent}{}", field.name),
            &config[field.name],
            &live[field.name],
        );
        let is_argument =
            !field.is_computed() && !field.is_local() && field.presence != Presence::Secret;
        if !is_argument || field.is_document() || !value.is_set() {
            continue;
        }

        match &field.kind {
            Kind::Block(Grouping::Namespace, children) => {
                collect(&format!("{path}."), children, given, value, found)
            }
            Kind::Block(Grouping::Switch, children) if !given.is_null() => {
                collect(&format!("{path}."), children, given, value, found)
            }
            kind => {
                if let (Tree::Null, Ok(value)) = (given, kind.clean(value))
                    && !kind.same(&value, &field.default)
                {
                    found.push((path, field, value));
                }
            }
        }
    }
}
