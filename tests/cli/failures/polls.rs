//! Waiting on many pools leaves room in AKS's quotas.

use std::time::{Duration, Instant};

use crate::support::{Applying, Cli, Cloud, Project};

/// Runs an apply that waits on ten pools for a while. Gives the number of GETs that have `part` in
/// their path, and the seconds that they had.
fn polls(p: &Project, part: &str) -> (u64, u64) {
    p.requests();
    let start = Instant::now();
    let mut apply = Applying::start(p);
    apply.until(|it| it.logged("waiting for") >= 10);
    // By their own backoff, ten pools would have polled ninety times by then.
    std::thread::sleep(Duration::from_secs(5));
    apply.interrupt();

    let mut requests = p.requests();
    requests.retain(|it| it.method == "GET" && it.target.contains(part));
    (requests.len() as u64, start.elapsed().as_secs())
}

#[test]
fn ten_pools_share_one_budget_of_polls() {
    let p = &Project::new(Cli::Terraform, Cloud::Aks);
    p.write(&[p.cluster(&p.at(0))]).apply();
    let pools = p.pool("many", "count = 10\nname = \"p${count.index}\"");
    p.write(&[p.cluster(&p.at(0)), pools]).hold();

    let (count, seconds) = polls(p, "/operations/");
    assert!(
        (10..=50 + seconds).contains(&count),
        "{count} in {seconds} s"
    );

    // The next apply has no operations to follow, so it reads the pools. Each pool's first read is
    // free, and so is its last, after the interrupt.
    let (count, seconds) = polls(p, "/agentPools/");
    assert!(
        (10..=20 + 30 + seconds / 2).contains(&count),
        "{count} in {seconds} s"
    );

    p.release();
    p.apply();
}
