//! From a live pool to state.

use super::marks::Mark;
use crate::backend::Backend;
use crate::model::field::{self, Adopted};
use crate::model::{Findings, LivePool, Tree, Version};
use crate::planner::Skew;
use crate::provider::session::Connection;
use crate::provider::status::{self, VERSION};
use crate::provider::tags;
use crate::provider::wording::VERSION_ARGUMENT;
use crate::tree;

/// The live settings as the user's arguments see them, and `tags_all`.
fn visible(link: &Connection<'_>, state: &Tree, live: &LivePool) -> (Tree, Tree) {
    let (tags, tags_all) = link.session.tags.split(state, &live.observed);
    let mut settings = live.observed.settings.clone().with("tags", tags);
    for mark in Mark::BOTH {
        settings.set(
            mark.argument(),
            mark.visible(link.backend, state, &live.observed.settings),
        );
    }
    (settings, tags_all)
}

pub fn refresh(
    link: &Connection<'_>,
    state: &Tree,
    live: &LivePool,
    control_plane: Option<&Version>,
    findings: &mut Findings,
) -> Tree {
    let (mut settings, tags_all) = visible(link, state, live);
    if state["node_count"].is_null() && state["autoscaling"].is_null() {
        settings.set("autoscaling", Tree::Null);
    }
    let mut state = field::refresh(link.backend.pool_fields(&settings), state, &settings);
    state.set("name", live.name.as_str());
    state.set(tags::ALL, tags_all);
    for mark in Mark::BOTH {
        state.set(mark.effective(), mark.all(&live.observed.settings));
    }
    let subject = super::subject(&state);
    status::refresh(&mut state, &live.observed, &subject, findings);
    let control_plane = state["cluster_version"].parsed().or(control_plane.cloned());
    let skew = skew(
        link.backend,
        &settings,
        control_plane.as_ref(),
        state[VERSION].parsed().as_ref(),
    );
    state.with("skew", skew)
}

pub fn skew(
    backend: &dyn Backend,
    pool: &Tree,
    control_plane: Option<&Version>,
    version: Option<&Version>,
) -> Option<Skew> {
    Some(Skew::between(
        &backend.skew_policy(pool),
        control_plane?,
        version?,
    ))
}

/// The state of an imported pool, ready for a refresh. One that lags is recorded as pinned, because other providers
/// read a missing version as "stay" and we read it as "follow".
pub fn adopt(
    link: &Connection<'_>,
    live: &LivePool,
    control_plane: Option<&Version>,
) -> (Tree, Adopted) {
    let (settings, _) = visible(link, &tree! { "tags" => tree! {} }, live);
    let (mut state, mut adopted) = field::adopt(link.backend.pool_fields(&settings), &settings);
    // Spot is never left to the service: a configuration without it asks for regular machines.
    adopted.remove("spot");
    let lags = |running: &&Version| control_plane.is_some_and(|it| it.minor() > running.minor());
    if let Some(running) = live.observed.version.as_ref().filter(lags) {
        state.set(VERSION_ARGUMENT, running);
        adopted.insert(VERSION_ARGUMENT.to_owned());
    }
    (state, adopted)
}
