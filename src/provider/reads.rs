//! Reads shared within a run, so that a plan costs by cluster and not by pool.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

use super::session::lock;
use crate::backend::{Error, Op, Result};
use crate::model::{ClusterId, LiveCluster};

type Read = Result<Option<Arc<LiveCluster>>>;

#[derive(Default)]
pub struct Reads(Mutex<HashMap<String, Arc<OnceCell<Read>>>>);

impl Reads {
    /// Runs `read` unless another caller has or is. A failure is shared too, or each pool would repeat it in turn.
    pub async fn get(&self, op: &Op, id: &ClusterId, read: impl Future<Output = Result<Option<LiveCluster>>>) -> Read {
        let cell = lock(&self.0).entry(id.key()).or_default().clone();
        let shared = cell.get_or_try_init(|| async {
            match read.await {
                // One resource's short timeout is not the others'.
                Err(error @ Error::TimedOut { .. }) => Err(error),
                outcome => Ok(outcome.map(|cluster| cluster.map(Arc::new))),
            }
        });
        op.run(&format!("a read of {id}"), shared).await??.clone()
    }

    pub fn peek(&self, id: &ClusterId) -> Option<Arc<LiveCluster>> {
        lock(&self.0).get(&id.key())?.get()?.clone().ok()?
    }

    pub fn forget(&self) {
        lock(&self.0).clear();
    }
}
