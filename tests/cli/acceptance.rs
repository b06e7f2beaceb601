//! The journey that `make testacc` takes on a real account.

#[path = "../acceptance/journey.rs"]
mod journey;

use crate::support::{Cloud, Project};

crate::scenarios!(the_journey_passes_and_leaves_nothing);

fn the_journey_passes_and_leaves_nothing(p: &Project) {
    let version = |offset| if p.cloud == Cloud::Capi { p.full(offset) } else { p.minor(offset) };
    let (cluster, pool, versions) = (p.back_end_block(), p.completed(""), [version(0), version(1)]);
    journey::Journey { cli: &|| p.command(&[]), folder: p.path(""), cluster, pool, versions }.run();
    assert_eq!(p.state_file()["resources"], serde_json::json!([]));
}
