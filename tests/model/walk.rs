//! The steps of the walk, and the promises that each apply is held to.

use std::fs::File;
use std::process::Output;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::checks;
use crate::stack::{Stack, versions};
use crate::support::{Project, Run};

/// Far beyond any step here, and far below the provider's own timeouts.
const HUNG: Duration = Duration::from_secs(300);

pub struct Walk<'a> {
    p: &'a Project,
    seed: u64,
    dice: Rng,
    stack: Stack,
    /// What has happened since the cluster was made, shown on failure.
    story: Vec<String>,
    refused: u32,
    faulted: u32,
    failed: u32,
}

impl<'a> Walk<'a> {
    pub fn new(p: &'a Project, seed: u64) -> Self {
        let (dice, stack) = (Rng::with_seed(seed), Stack::new(p));
        Self {
            p,
            seed,
            dice,
            stack,
            story: Vec::new(),
            refused: 0,
            faulted: 0,
            failed: 0,
        }
    }

    pub fn run(&mut self, steps: u64) {
        let (p, start) = (self.p, Instant::now());
        self.begin();
        for step in 1..=steps {
            self.story.push(format!("step {step}"));
            if self.stack.version == *versions(p).end() && self.dice.u8(..4) == 0 {
                p.destroy();
                assert_eq!((p.live_version(), p.live_pools()), (None, vec![]));
                self.begin();
            }
            self.step();
        }
        println!(
            "{:?} with {:?}, seed {}: {steps} steps, {} refused plans, {} faulted applies ({} cut short), {} s",
            p.cloud,
            p.cli,
            self.seed,
            self.refused,
            self.faulted,
            self.failed,
            start.elapsed().as_secs()
        );
    }

    fn begin(&mut self) {
        self.story.drain(..self.story.len().saturating_sub(1));
        self.stack = Stack::new(self.p);
        self.stack.write(self.p);
        self.apply().succeeds();
    }

    fn step(&mut self) {
        let (p, before) = (self.p, self.stack.clone());
        let is_outside = self.dice.u8(..5) == 0;
        if is_outside {
            self.change_outside();
        } else {
            while self.stack == before {
                (0..self.dice.u8(1..4)).for_each(|_| self.stack.edit(p, &mut self.dice));
            }
            self.story.push(format!("{:?}", self.stack));
        }
        self.stack.write(p);
        let is_faulted = self.dice.u8(..3) == 0;
        // A plan of its own is needed only to tell a refusal from a failure.
        let calm = (!is_faulted).then(|| self.apply());
        if calm
            .as_ref()
            .is_none_or(|run| run.code != 0 && !run.stdout.contains("\"apply_start\""))
        {
            let plan = p.plan();
            if plan.code == 1 {
                assert!(
                    !is_outside,
                    "an outside change blocks the plan: {}",
                    plan.report()
                );
                assert!(
                    plan.errors.iter().all(|it| !it.starts_with("Could not")),
                    "{}",
                    plan.report()
                );
                self.story.push(format!(
                    "refused: {}",
                    plan.errors[0].lines().next().unwrap()
                ));
                self.refused += 1;
                self.stack = before;
                return self.stack.write(p);
            }
        }
        match calm {
            Some(run) => {
                run.succeeds();
                p.is_settled();
            }
            None => self.apply_under_faults(),
        }
        checks::matches(p, &self.stack);
    }

    fn apply_under_faults(&mut self) {
        let seed = self.dice.u64(..);
        self.p
            .control(&format!("conditions --fault-rate 0.12 --seed {seed}"));
        if self.dice.bool() {
            // Writes are few, so a rate alone would seldom make an operation fail.
            self.p.control(&format!(
                "fault failed-operation --on cluster --skip {}",
                self.dice.u8(..3)
            ));
        }
        // ROSA never fails a pool: it stays short of nodes until the user gives up and capacity comes back.
        let patience = Duration::from_millis(if self.dice.u8(..4) == 0 {
            self.dice.u64(..1000)
        } else {
            8000
        });
        let run = self.apply_until(patience);
        self.p.control("conditions");
        self.p.control("finish");
        self.faulted += 1;
        self.failed += u32::from(run.code != 0);
        self.story.push(format!("under faults: {:?}", run.errors));
        for _ in 0..2 {
            if self.p.plan().succeeds().code == 0 {
                return;
            }
            let run = self.apply();
            self.story
                .push(format!("applied again: {:?} {:?}", run.actions, run.errors));
        }
        self.p.is_settled();
    }

    fn change_outside(&mut self) {
        let p = self.p;
        let Some((resource, pool)) = self.dice.choice(&self.stack.pools) else {
            return;
        };
        let name = p.state(resource)["name"].as_str().unwrap().to_owned();
        let next = self.stack.version + 1;
        let oldest = checks::running(p)
            .unwrap()
            .1
            .into_values()
            .map(|it| checks::offset(p, it))
            .min()
            .unwrap();
        let kind = self.dice.u8(..6);
        self.story.push(format!("outside change {kind} of {name}"));
        match kind {
            0 if versions(p).contains(&next) && next - oldest <= p.allowed() => {
                p.outside_upgrade(None, &p.full(next));
                self.stack.version = next;
            }
            0 | 1 => {
                // A pin below the running version is only a warning, until the pool has to be made again.
                let (resource, running) = (
                    *resource,
                    checks::offset(p, checks::running(p).unwrap().1[&name]),
                );
                self.stack
                    .pools
                    .entry(resource)
                    .and_modify(|pool| pool.pin = pool.pin.map(|_| running));
                p.outside_delete(&name);
            }
            2 => p.outside_label(&name, "team", Some("other")),
            3 => p.outside_taints(&name, &[["only", "other", "NoSchedule"]]),
            4 => p.outside_range(&name, Some((1, 9))),
            _ => p.outside_scale(&name, pool.range.map_or(pool.count + 1, |(_, max)| max)),
        }
    }

    fn apply(&self) -> Run {
        self.apply_until(HUNG)
    }

    /// Applies, watches the skew all the while, and presses Ctrl-C when the changes have taken `patience`.
    fn apply_until(&self, patience: Duration) -> Run {
        let p = self.p;
        let mut command = p.command(&["apply", "-json", "-auto-approve"]);
        command
            .stdout(File::create(p.path("stdout")).unwrap())
            .stderr(File::create(p.path("stderr")).unwrap());
        let (mut child, start, mut violation) = (command.spawn().unwrap(), Instant::now(), None);
        let (mut begun, mut is_interrupted) = (None, false);
        while child.try_wait().unwrap().is_none() {
            let has_begun = || {
                std::fs::read_to_string(p.path("stdout"))
                    .is_ok_and(|it| it.contains("\"apply_start\""))
            };
            begun = begun.or_else(|| has_begun().then(Instant::now));
            if !is_interrupted && begun.is_some_and(|at| at.elapsed() > patience) {
                is_interrupted = p
                    .program("sh")
                    .args(["-c", &format!("kill -INT {}", child.id())])
                    .status()
                    .is_ok();
            }
            violation = violation.or_else(|| checks::skew_violation(p));
            if start.elapsed() > HUNG {
                child.kill().unwrap();
            }
            std::thread::sleep(Duration::from_millis(if p.namespace.is_some() {
                100
            } else {
                40
            }));
        }
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| std::fs::read(p.path(name)).unwrap());
        let run = Run::new(Output {
            status: child.wait().unwrap(),
            stdout,
            stderr,
        });
        assert!(start.elapsed() <= HUNG, "the apply hung: {}", run.stdout);
        assert_eq!(violation.or_else(|| checks::skew_violation(p)), None);
        run
    }
}

impl Drop for Walk<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!(
                "{:?}, seed {}, went wrong after:\n{}",
                self.p.cloud,
                self.seed,
                self.story.join("\n")
            );
        }
    }
}
