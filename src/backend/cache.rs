//! Look-ups that a run makes only once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

use super::{Op, Result, lock};

pub struct Cache<T>(Mutex<HashMap<String, Arc<OnceCell<T>>>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Cache<T> {
    /// Runs `fetch` unless another caller has or is. An error is not kept. Messages name the
    /// look-up by its key.
    pub async fn get(
        &self,
        op: &Op,
        key: &str,
        fetch: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let cell = lock(&self.0).entry(key.to_owned()).or_default().clone();
        // `fetch` is polled first when time runs out, so that its own account of the wait is the
        // one that is told.
        tokio::select! {
            biased;
            value = cell.get_or_try_init(|| fetch) => value.cloned(),
            ended = op.run(key, std::future::pending()) => ended,
        }
    }

    pub fn peek(&self, key: &str) -> Option<T> {
        lock(&self.0).get(key)?.get().cloned()
    }

    /// A look-up that is under way still serves those who wait for it, and nobody after them.
    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}
