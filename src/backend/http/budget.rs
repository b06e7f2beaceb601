//! Polls that share a service's quota, so that waiting on many things costs no more than a set
//! rate.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use crate::backend::{Op, Result, lock};

/// Work that ends this soon gives its polls back. Its pace is set by its writes, and a run of it
/// should not crawl because of a budget that is meant for long waits.
const BRIEF: Duration = Duration::from_secs(5);

/// The part of a quota that our polls may use.
#[derive(Clone, Copy)]
pub struct Share {
    /// How many polls may go without delay.
    pub burst: u32,
    /// The time between polls after that.
    pub interval: Duration,
}

/// One budget for each thing that a service counts by, such as a subscription.
pub struct Budgets {
    share: Share,
    by_key: Mutex<HashMap<String, Arc<Budget>>>,
}

impl Budgets {
    pub fn new(share: Share) -> Self {
        Self {
            share,
            by_key: Mutex::default(),
        }
    }

    /// Begins the polling of one piece of work.
    pub fn poller(&self, key: &str) -> Poller {
        let new = || {
            Arc::new(Budget {
                share: self.share,
                full_at: Mutex::new(Instant::now()),
                queue: tokio::sync::Mutex::default(),
                refunded: Notify::new(),
            })
        };
        let budget = lock(&self.by_key)
            .entry(key.to_owned())
            .or_insert_with(new)
            .clone();

        Poller {
            budget,
            began: Instant::now(),
            spent: 0,
        }
    }
}

/// A token bucket that can take tokens back, which the rate-limiting crates cannot.
struct Budget {
    share: Share,
    /// When the bucket will be full again. Each poll puts that off by one interval.
    full_at: Mutex<Instant>,
    /// First come, first served, so that no poller starves.
    queue: tokio::sync::Mutex<()>,
    refunded: Notify,
}

impl Budget {
    async fn take(&self) {
        let _first_in_line = self.queue.lock().await;
        while let Err(wait) = self.try_take() {
            let _ = tokio::time::timeout(wait, self.refunded.notified()).await;
        }
    }

    /// Takes a token, or gives the time until there is one.
    fn try_take(&self) -> Result<(), Duration> {
        let Share { burst, interval } = self.share;
        let (mut full_at, now) = (lock(&self.full_at), Instant::now());

        let debt = full_at.saturating_duration_since(now) + interval;
        if debt > interval * burst {
            return Err(debt - interval * burst);
        }

        *full_at = now + debt;
        Ok(())
    }

    fn refund(&self, polls: u32) {
        let (mut full_at, now) = (lock(&self.full_at), Instant::now());
        let debt = full_at.saturating_duration_since(now);
        *full_at = now + debt.saturating_sub(self.share.interval * polls);
        self.refunded.notify_one();
    }
}

pub struct Poller {
    budget: Arc<Budget>,
    began: Instant,
    spent: u32,
}

impl Poller {
    /// Waits until the budget has room for one poll.
    pub async fn turn(&mut self, op: &Op, waiting_for: &str) -> Result<()> {
        op.run(waiting_for, self.budget.take()).await?;
        self.spent += 1;
        Ok(())
    }

    /// The work has ended.
    pub fn finish(self) {
        if self.began.elapsed() <= BRIEF {
            self.budget.refund(self.spent);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio_util::sync::CancellationToken;

    use super::*;
    use crate::backend::Error;

    const SECOND: Duration = Duration::from_secs(1);

    fn setting(limit: Duration) -> (Budgets, Op) {
        let share = Share {
            burst: 10,
            interval: SECOND,
        };
        (
            Budgets::new(share),
            Op::new(limit, CancellationToken::new()),
        )
    }

    #[tokio::test(start_paused = true)]
    async fn pollers_share_the_burst_and_then_take_turns_until_the_deadline() {
        let (budgets, op) = setting(SECOND * 100 + SECOND / 2);
        let poll = async |key| {
            let mut poller = budgets.poller(key);
            loop {
                if let Err(error) = poller.turn(&op, "it").await {
                    assert!(matches!(error, Error::TimedOut { .. }));
                    return poller.spent;
                }
                tokio::time::sleep(SECOND / 10).await;
            }
        };

        let spent = join_all(["a", "a", "a", "a", "a", "b"].map(poll)).await;
        assert_eq!(spent, [22, 22, 22, 22, 22, 110]);
    }

    #[tokio::test(start_paused = true)]
    async fn only_brief_work_gives_its_polls_back() {
        for (length, delay) in [(BRIEF, 0), (BRIEF + SECOND, 4)] {
            let (budgets, op) = setting(SECOND * 1000);
            let spend_burst = async || {
                let mut poller = budgets.poller("a");
                for _ in 0..10 {
                    poller.turn(&op, "it").await.unwrap();
                }
                poller
            };

            let first = spend_burst().await;
            tokio::time::sleep(length).await;
            first.finish();

            let start = Instant::now();
            spend_burst().await;
            assert_eq!(start.elapsed(), SECOND * delay);
        }
    }
}
