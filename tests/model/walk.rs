//! The walk, and its applies. Every one is watched for skew and put before the judge.

use std::time::{Duration, Instant};

use fastrand::Rng;
use kubepool::sandbox::PoolRecord;

use crate::judge::{self, Case, Judge, Wish};
use crate::stack::{MAIN, Pool, Stack, versions};
use crate::support::{Applying, Project, Run, Signal};
use crate::{checks, state};

/// Far beyond any step here, and far below the provider's own timeouts.
const HUNG: Duration = Duration::from_secs(300);

/// How one apply is run.
#[derive(Clone, Debug, Default)]
pub struct Manner {
    pub flags: Vec<String>,
    /// A signal, and how long after the first change it comes.
    pub signal: Option<(Signal, Duration)>,
    /// The signal comes sooner if a trial pool shows.
    pub stops_at_trial: bool,
    /// The roles of which it may delete nothing.
    pub spared: Vec<&'static str>,
}

impl Manner {
    pub fn with_flag(flag: String) -> Self {
        Self {
            flags: vec![flag],
            ..Self::default()
        }
    }

    pub fn flags(&self) -> Vec<&str> {
        self.flags.iter().map(String::as_str).collect()
    }
}

pub struct Walk<'a> {
    pub p: &'a Project,
    seed: u64,
    pub dice: Rng,
    pub stack: Stack,
    judge: Judge,
    /// What has happened since the cluster was made, shown on failure.
    pub story: Vec<String>,
    pub refused: u32,
    disturbed: u32,
    cut_short: u32,
}

impl<'a> Walk<'a> {
    pub fn new(p: &'a Project, seed: u64) -> Self {
        Self {
            p,
            seed,
            dice: Rng::with_seed(seed),
            stack: Stack::new(p),
            judge: Judge::default(),
            story: Vec::new(),
            refused: 0,
            disturbed: 0,
            cut_short: 0,
        }
    }

    /// `only` names some kinds of step, or is empty for all.
    pub fn run(&mut self, steps: u64, only: &str) {
        let (p, start) = (self.p, Instant::now());
        self.begin();

        for step in 1..=steps {
            self.story.push(format!("step {step}"));
            if self.stack.version == *versions(p).end() && self.dice.u8(..4) == 0 {
                self.destroy();
                self.begin();
            }

            self.step(only);
            self.stack.extras.clear();
            checks::matches(p, &self.stack);
        }

        let Self {
            seed,
            refused,
            disturbed,
            cut_short,
            ..
        } = self;
        println!(
            "{:?} with {:?}, seed {seed}: {steps} steps, {refused} refused plans, {disturbed} \
             disturbed applies ({cut_short} cut short), {} deletes judged, {} s",
            p.cloud,
            p.cli,
            self.judge.judged,
            start.elapsed().as_secs()
        );
    }

    fn begin(&mut self) {
        self.story.drain(..self.story.len().saturating_sub(1));
        self.stack = Stack::new(self.p);
        self.apply(&Manner::default()).succeeds();
    }

    fn destroy(&mut self) {
        let p = self.p;
        self.apply(&Manner::with_flag("-destroy".into())).succeeds();

        assert_eq!(p.state_file()["resources"], serde_json::json!([]));
        assert_eq!((p.live_version(), p.live_pools()), (None, vec![]));
    }

    pub fn live_pools(&self) -> Vec<PoolRecord> {
        self.p.census().map(|it| it.pools).unwrap_or_default()
    }

    /// The name in state of the pool that a resource stands for.
    pub fn name_of(&self, role: &str) -> Option<String> {
        let state = self.p.state(&self.stack.pools[role].label());
        state["name"].as_str().map(str::to_owned)
    }

    pub fn plan(&self, manner: &Manner) -> Run {
        self.stack.write(self.p);
        self.p.plan_with(&manner.flags())
    }

    pub fn apply(&mut self, manner: &Manner) -> Run {
        self.stack.write(self.p);
        let case = self.case(manner);
        let run = self.watch(manner);

        self.story.push(format!(
            "applied {:?}: {:?} {:?}",
            manner.flags, run.actions, run.errors
        ));
        if case.is_disturbed {
            self.disturbed += 1;
            self.cut_short += u32::from(run.code != 0);
        }

        let (deletions, after) = (self.p.deletions(), self.live_pools());
        if let Err(why) = self.judge.judge(&case, &deletions, &after) {
            panic!(
                "{why}\nbefore: {:?}\nafter: {after:?}\n{}",
                case.before,
                run.report()
            );
        }
        run
    }

    /// What the judge must know of the apply that is about to start.
    fn case(&self, manner: &Manner) -> Case {
        let p = self.p;
        let wish = |role, pool: &Pool| Wish {
            name: pool.name,
            is_prefix: pool.is_prefix,
            machine_type: p.machine(pool.is_large).to_owned(),
            is_spot: pool.is_spot,
            size: pool.range.unwrap_or((pool.count, pool.count)),
            creates_first: pool.is_prefix || role == MAIN,
            waits: !pool.resource(p, false).contains("wait_for_ready = false"),
        };
        let pools = self
            .stack
            .pools
            .iter()
            .chain([(&MAIN, &self.stack.default_pool)]);
        let is_destroy = manner.flags().contains(&"-destroy");
        let wishes = if is_destroy {
            Default::default()
        } else {
            pools
                .map(|(role, pool)| (*role, wish(*role, pool)))
                .collect()
        };

        let mut condemned = state::condemned(p);
        for (role, pool) in &self.stack.pools {
            if manner
                .flags
                .contains(&format!("-replace={}", pool.address()))
            {
                condemned.extend(self.name_of(role));
            }
        }

        let before = self.live_pools();
        let spot = before
            .iter()
            .filter(|it| !it.is_deleting && p.live(&it.name).is_spot);
        Case {
            wishes,
            spot: spot.map(|it| it.name.clone()).collect(),
            before,
            condemned,
            spared: manner.spared.clone(),
            is_destroy,
            is_disturbed: manner.signal.is_some(),
        }
    }

    /// Runs the CLI, watches the skew all the while, and sends the signal when its time has come.
    fn watch(&self, manner: &Manner) -> Run {
        let p = self.p;
        let arguments = [vec!["apply", "-json", "-auto-approve"], manner.flags()].concat();
        let mut apply = Applying::start_with(p, &arguments);
        let pause = Duration::from_millis(if p.namespace.is_some() { 100 } else { 40 });
        let (start, mut begun, mut pending) = (Instant::now(), None, manner.signal);

        while !apply.has_ended() {
            if begun.is_none() && apply.has_begun() {
                begun = Some(Instant::now());
            }
            if let (Some((signal, patience)), Some(begun)) = (pending, begun) {
                let is_trying =
                    manner.stops_at_trial && self.live_pools().iter().any(judge::is_trial);
                if is_trying || begun.elapsed() > patience {
                    apply.send(signal);
                    pending = None;
                }
            }

            assert_eq!(checks::skew_violation(p), None);
            assert!(start.elapsed() <= HUNG, "the apply hung");
            std::thread::sleep(pause);
        }

        assert_eq!(checks::skew_violation(p), None);
        apply.finish()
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
