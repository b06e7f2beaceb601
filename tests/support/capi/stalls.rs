//! Ways in which a namespace's clusters are stuck until a test lets them go on.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::Namespace;
use super::controller::RECONCILING;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stall {
    /// No Node gets a provider id, so no Machine finds its Node, and the control plane stays at one.
    CloudController,
    /// The control plane's last Machine is still pending.
    LastControlPlaneNode,
    /// A webhook refuses the infrastructure machines.
    Cloning,
    /// The controllers have yet to look at anything.
    Reconciling,
}

static STALLS: Mutex<BTreeSet<(String, Stall)>> = Mutex::new(BTreeSet::new());

impl Namespace {
    pub fn stall(&self, stall: Stall) {
        let _between_passes = RECONCILING.lock();
        STALLS.lock().unwrap().insert((self.0.clone(), stall));
    }

    pub fn unstall(&self, stall: Stall) {
        STALLS.lock().unwrap().remove(&(self.0.clone(), stall));
        self.wake();
    }

    pub(super) fn is_stalled(&self, stall: Stall) -> bool {
        STALLS.lock().unwrap().contains(&(self.0.clone(), stall))
    }
}
