//! What a namespace refuses to create. The link and the controller both act on it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use kubepool::sandbox::Veto;

use super::Namespace;

static VETOES: Mutex<BTreeMap<String, Vec<Veto>>> = Mutex::new(BTreeMap::new());

impl Namespace {
    pub fn refuse(&self, veto: Veto) {
        VETOES
            .lock()
            .unwrap()
            .entry(self.0.clone())
            .or_default()
            .push(veto);
    }

    pub fn stop_refusing(&self) {
        VETOES.lock().unwrap().remove(&self.0);
        self.wake();
    }

    pub(super) fn veto(&self, body: &str) -> Option<Veto> {
        Veto::find(VETOES.lock().unwrap().get(&self.0)?, body).cloned()
    }
}
