//! Changes to the tests' own servers from outside the CLI, each the same on every back end.

use kubepool::sandbox::{Command, Veto};
use serde_json::Value as Json;

use super::Project;

impl Project {
    /// Runs a sandbox command, written as on the command line. JSON goes last, and may have spaces.
    /// Cluster API takes `fault`, `conditions`, `refuse`, `stop-refusing` and `namesake`.
    pub fn control(&self, line: &str) -> Json {
        self.fixture.run(line)
    }

    /// The words for `fault --on` that match the request which creates a `cluster` or a `pool`.
    pub fn creation_of(&self, noun: &str) -> String {
        format!(
            "{}+{}",
            self.fixture.creating_method(),
            self.collection_of(noun)
        )
    }

    /// The word that is in the path of every `cluster` or `pool`.
    pub fn collection_of(&self, noun: &str) -> String {
        self.fixture.collection_of(noun)
    }

    /// Sets a label from outside, or with `None` removes it.
    pub fn outside_label(&self, pool: &str, key: &str, value: Option<&str>) {
        self.fixture.set_label(pool, key, value);
    }

    /// Replaces the taints from outside, each given as key, value and effect.
    pub fn outside_taints(&self, pool: &str, taints: &[[&str; 3]]) {
        self.fixture.set_taints(pool, taints);
    }

    /// Sets the autoscaler's range from outside, or with `None` turns it off.
    pub fn outside_range(&self, pool: &str, range: Option<(i64, i64)>) {
        self.fixture.set_range(pool, range);
    }

    pub fn outside_scale(&self, pool: &str, count: i64) {
        self.fixture.scale(pool, count);
    }

    pub fn outside_delete(&self, pool: &str) {
        self.fixture.delete(pool);
    }

    /// Moves the control plane, or a pool, from outside.
    pub fn outside_upgrade(&self, pool: Option<&str>, version: &str) {
        self.fixture.upgrade(pool, version);
    }

    /// Replaces a pool, or the cluster with all its pools, by one that differs only in identity.
    pub fn namesake(&self, pool: Option<&str>) {
        self.fixture.namesake(pool);
    }

    /// Makes the service refuse every creation whose body has this text, and its dry run too.
    pub fn refuse(&self, text: &str) {
        self.fixture.control(Command::Refuse(Veto {
            text: text.into(),
            late: false,
        }));
    }

    /// The same, but dry runs pass, and where a creation can fail after it is accepted, it does.
    pub fn refuse_late(&self, text: &str) {
        self.fixture.control(Command::Refuse(Veto {
            text: text.into(),
            late: true,
        }));
    }

    pub fn stop_refusing(&self) {
        self.fixture.control(Command::StopRefusing);
    }

    /// Makes operations that start from now on wait for [`Self::release`].
    pub fn hold(&self) {
        self.fixture.hold();
    }

    pub fn release(&self) {
        self.fixture.release();
    }

    pub fn block_drain(&self, pool: &str) {
        self.fixture.block_drain(pool);
    }
}
