//! One run of the CLI: its time, its requests, and its providers' peak memory as Linux counts it.

use std::fmt;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use kubepool::sandbox::Logged;

use crate::support::Project;

pub struct Figures {
    time: Duration,
    was_ended: bool,
    peak_kib: u64,
    pub log: Vec<Logged>,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = if self.was_ended { "over " } else { "" };
        let (seconds, peak) = (self.time.as_secs_f64(), self.peak_kib as f64 / 1024.0);
        let throttled = self
            .log
            .iter()
            .filter(|request| request.status == 429)
            .count();
        write!(
            f,
            "{bound}{seconds:.2} | {bound}{} | {throttled} | {peak:.0}",
            self.log.len()
        )
    }
}

pub fn median(runs: usize, run: impl FnMut() -> Figures) -> Figures {
    let mut all: Vec<_> = std::iter::repeat_with(run).take(runs).collect();
    all.sort_by_key(|figures| figures.time);
    all.swap_remove(runs / 2)
}

/// Any exit code but 0 is a failure, so a plan counts only if it is empty.
pub fn measure(project: &Project, arguments: &[&str], limit: Duration) -> Figures {
    project.requests();
    let output = project.path("output.txt");
    let file = File::create(&output).unwrap();
    let mut command = project.command(arguments);
    command
        .stdout(file.try_clone().unwrap())
        .stderr(file)
        .process_group(0);
    let (start, mut cli, mut peak_kib) = (Instant::now(), command.spawn().unwrap(), 0);
    while cli.try_wait().unwrap().is_none() && start.elapsed() < limit {
        peak_kib = children(cli.id())
            .filter_map(provider_peak_kib)
            .fold(peak_kib, u64::max);
        std::thread::sleep(Duration::from_millis(10));
    }
    let (time, was_ended) = (start.elapsed(), cli.try_wait().unwrap().is_none());
    if was_ended {
        Command::new("sh")
            .args(["-c", &format!("kill -9 -{}", cli.id())])
            .stdout(Stdio::null())
            .status()
            .unwrap();
    }
    assert!(
        cli.wait().unwrap().success() || was_ended,
        "{}",
        fs::read_to_string(output).unwrap()
    );
    Figures {
        time,
        was_ended,
        peak_kib,
        log: project.requests(),
    }
}

fn children(process: u32) -> impl Iterator<Item = u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.flat_map(|list| {
        list.split_whitespace()
            .filter_map(|id| id.parse().ok())
            .collect::<Vec<_>>()
    })
}

fn provider_peak_kib(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    // Between fork and exec a child still has the CLI's name and memory.
    let status = status.strip_prefix("Name:\tterraform-prov")?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .trim()
        .strip_suffix(" kB")?
        .parse()
        .ok()
}
