//! Whether what has our name is the work of our create, when its reply was lost.

use super::{NewCluster, NewPool};
use crate::model::field::{self, Field, Kind};
use crate::model::{LiveCluster, LivePool, Tree};

/// Whether `live` has every setting that was sent, as far as it shows them.
fn has_settings(fields: &[Field], sent: &Tree, live: &Tree) -> bool {
    field::walk(fields).into_iter().all(|(path, field)| {
        let (sent, live) = (&sent[&path], &live[&path]);
        match &field.kind {
            _ if !sent.is_set() || !live.is_set() || field.is_local() || field.is_document() => {
                true
            }
            // A service adds entries of its own.
            Kind::Map(_) => sent.entries().all(|(key, value)| live.entry(key) == value),
            Kind::Set(item) => sent
                .items()
                .iter()
                .all(|one| live.items().iter().any(|other| item.same(one, other))),
            Kind::Block(..) => true,
            _ => field.holds(sent, live),
        }
    })
}

impl NewCluster {
    pub(super) fn is_like(&self, fields: &[Field], live: &LiveCluster) -> bool {
        has_settings(fields, &self.settings, &live.observed.settings)
    }
}

impl NewPool {
    /// `owns_key` tells the labels and taints that the service adds.
    pub(super) fn is_like(
        &self,
        fields: &[Field],
        live: &LivePool,
        owns_key: fn(&str) -> bool,
    ) -> bool {
        let (sent, live) = (&self.settings, &live.observed.settings);
        let mut labels = live["labels"].entries();
        let has_no_more_labels =
            labels.all(|(key, _)| owns_key(key) || sent["labels"].entry(key).is_set());

        has_settings(fields, sent, live)
            && has_no_more_labels
            && sent["spot"].is_set() == live["spot"].is_set()
    }
}
