//! The kinds of step. Each begins and ends with the service as the configuration asks.

use crate::checks;
use crate::judge::is_trial;
use crate::recovery::{NAMESAKE, UNORDERED};
use crate::stack::{CLOCK, MAIN, POOLS, Pool, Stack, versions};
use crate::support::{Run, Signal};
use crate::walk::{Manner, Walk};

type Step = fn(&mut Walk);

/// Each with its name and its weight.
const STEPS: &[(&str, usize, Step)] = &[
    ("edit", 9, |walk| walk.edit_calmly()),
    ("faults", 3, |walk| walk.edit_under_faults()),
    ("terminate", 1, |walk| walk.edit_until(Signal::Terminate)),
    ("kill", 1, |walk| walk.edit_until(Signal::Kill)),
    ("crash", 1, |walk| walk.crash_in_a_replacement()),
    ("target", 1, |walk| walk.edit_by_target()),
    ("outside", 4, |walk| walk.change_outside()),
    ("rename", 2, |walk| walk.rename()),
    ("twin", 1, |walk| walk.copy_a_resource()),
    ("import", 1, |walk| walk.import_again()),
    ("taint", 1, |walk| walk.taint()),
    ("replace", 1, |walk| walk.replace()),
    ("unknown", 2, |walk| walk.make_unknown()),
    ("namesake", 1, |walk| walk.meet_a_namesake()),
    ("refusal", 2, |walk| walk.meet_a_refusal()),
    ("growth", 1, |walk| walk.take_a_prefix_after_growth()),
];

fn has_begun(run: &Run) -> bool {
    run.stdout.contains("\"apply_start\"")
}

impl Walk<'_> {
    pub fn step(&mut self, only: &str) {
        let mut bag = Vec::new();
        for (name, weight, step) in STEPS {
            if only.is_empty() || only.split(',').any(|it| it == *name) {
                bag.extend(std::iter::repeat_n((name, step), *weight));
            }
        }

        let (name, step) = self
            .dice
            .choice(bag)
            .expect("there is no such kind of step");
        self.story.push((*name).into());
        step(self);
    }

    /// A `kubepool_node_pool`, which is made first if there is none.
    fn any_pool(&mut self) -> &'static str {
        if self.stack.pools.is_empty() {
            self.stack.pools.insert(POOLS[0], Pool::new(POOLS[0]));
            self.carry_out(None, &Manner::default());
        }
        self.dice.choice(self.stack.pools.keys()).unwrap()
    }

    /// The same, or at times [`MAIN`].
    fn any_role(&mut self) -> &'static str {
        if self.dice.u8(..4) == 0 {
            MAIN
        } else {
            self.any_pool()
        }
    }

    /// Makes random edits, and gives the configuration as it was.
    fn edit(&mut self) -> Stack {
        let before = self.stack.clone();
        while self.stack == before {
            for _ in 0..self.dice.u8(1..4) {
                self.stack.edit(self.p, &mut self.dice);
            }
        }
        self.story.push(format!("{:?}", self.stack));
        before
    }

    /// Goes back to `before` if the plan refuses. Without it, the plan must not refuse.
    fn is_refused(&mut self, before: Option<&Stack>, manner: &Manner) -> bool {
        let plan = self.plan(manner);
        if plan.code == 1 {
            self.take_back(before, &plan);
        }
        plan.code == 1
    }

    fn take_back(&mut self, before: Option<&Stack>, plan: &Run) {
        let is_failure = plan.errors.iter().any(|it| it.starts_with("Could not"));
        let (Some(before), false) = (before, is_failure) else {
            panic!("the plan is blocked: {}", plan.report());
        };
        self.story.push(format!(
            "refused: {}",
            plan.errors[0].lines().next().unwrap()
        ));
        self.refused += 1;
        self.stack = before.clone();
    }

    /// One apply must do it all. False if the plan refuses.
    fn carry_out(&mut self, before: Option<&Stack>, manner: &Manner) -> bool {
        let run = self.apply(manner);
        let has_literal = self.stack.pools.values().any(|it| it.is_literal);
        if run.code != 0 && !has_begun(&run) {
            // This refusal depends on the order in which the CLI plans, and may not come twice.
            if has_literal && run.errors.iter().any(|it| it.contains(UNORDERED)) {
                self.take_back(before, &run);
                return false;
            }
            // A plan of its own is needed only to tell a refusal from a failure.
            if self.is_refused(before, manner) {
                return false;
            }
        }
        run.succeeds();

        // With a literal cluster id, the CLI may apply a pool before its cluster.
        if has_literal && run.warnings.iter().any(|it| it.contains(UNORDERED)) {
            self.apply(&Manner::default()).succeeds();
        }

        // What was needed for this apply must not be needed again.
        self.stack.extras.clear();
        self.stack.write(self.p);
        self.p.is_settled();
        true
    }

    fn edit_calmly(&mut self) {
        let before = self.edit();
        self.carry_out(Some(&before), &Manner::default());
    }

    fn edit_under_faults(&mut self) {
        let before = self.edit();
        if !self.is_refused(Some(&before), &Manner::default()) {
            self.apply_under_faults();
            self.converge();
        }
    }

    fn edit_until(&mut self, signal: Signal) {
        let before = self.edit();
        if self.is_refused(Some(&before), &Manner::default()) {
            return;
        }

        self.apply_until(signal, false);
        if signal == Signal::Kill {
            self.mend_state();
        }
        self.converge();
    }

    fn crash_in_a_replacement(&mut self) {
        let (role, before) = (self.any_pool(), self.stack.clone());
        self.stack.pool(role).is_large ^= true;
        if self.is_refused(Some(&before), &Manner::default()) {
            return;
        }

        self.apply_until(Signal::Kill, true);
        let is_taken_back = self.dice.bool();
        if is_taken_back && self.live_pools().iter().any(is_trial) {
            self.story.push("the edit is taken back".into());
            self.stack = before;
        }
        self.mend_state();
        self.converge();
    }

    fn edit_by_target(&mut self) {
        let before = self.edit();
        if self.is_refused(Some(&before), &Manner::default()) {
            return;
        }

        // This apply may be refused, for the pools that it would leave behind.
        let mut addresses: Vec<_> = self.stack.pools.values().map(Pool::address).collect();
        addresses.push("kubepool_cluster.main".into());
        let address = self.dice.choice(addresses).unwrap();
        self.apply(&Manner::with_flag(format!("-target={address}")));
        self.converge();
    }

    fn change_outside(&mut self) {
        let (p, role) = (self.p, self.any_pool());
        let name = self.name_of(role).unwrap();
        let (_, running) = checks::running(p).unwrap();
        let oldest = running
            .values()
            .map(|it| checks::offset(p, *it))
            .min()
            .unwrap();
        let next = self.stack.version + 1;
        let oldest_new = self.stack.version + p.fixture.oldest_new_pool();

        let (kind, pool) = (self.dice.u8(..6), self.stack.pool(role));
        self.story.push(format!("outside change {kind} of {name}"));
        match kind {
            0 if versions(p).contains(&next) && next - oldest <= p.allowed() => {
                p.outside_upgrade(None, &p.full(next));
                self.stack.version = next;
            }
            0 | 1 => {
                // A pin below the running version is only a warning, until the pool is made again.
                pool.pin = pool
                    .pin
                    .map(|_| checks::offset(p, running[&name]).max(oldest_new));
                p.outside_delete(&name);
            }
            2 => p.outside_label(&name, "team", Some("other")),
            3 => p.outside_taints(&name, &[["only", "other", "NoSchedule"]]),
            4 => p.outside_range(&name, Some((1, 9))),
            _ => p.outside_scale(&name, pool.range.map_or(pool.count + 1, |(_, max)| max)),
        }

        if self.dice.u8(..4) == 0 {
            self.is_refused(None, &Manner::default());
            self.apply_under_faults();
            self.converge();
        } else {
            self.carry_out(None, &Manner::default());
        }
    }

    /// An apply that must stop at its plan, with these words.
    fn is_stopped(&mut self, flags: Vec<String>, words: &str) {
        let spared = [&POOLS[..], &[MAIN]].concat();
        self.p.writes();

        let run = self.apply(&Manner {
            flags,
            spared,
            ..Manner::default()
        });
        assert!(!has_begun(run.fails(&[words])), "{}", run.report());
        self.p.sent_nothing();
    }

    /// Gives a resource another name or another `for_each` key.
    fn rename(&mut self) {
        let role = self.any_pool();
        let pool = self.stack.pool(role);
        let from = pool.address();
        if self.dice.bool() {
            pool.renames += 1;
        } else {
            pool.key = Some(pool.key.map_or(0, |key| key + 1));
        }
        let moved = format!("moved {{\nfrom = {from}\nto = {}\n}}", pool.address());
        self.story.push(moved.replace('\n', " "));

        if self.dice.bool() {
            self.is_stopped(Vec::new(), "moved");
        }
        self.stack.extras.push(moved);
        self.carry_out(None, &Manner::default());
    }

    /// A block is copied, and its `name` left as it is.
    fn copy_a_resource(&mut self) {
        let Some(mut twin) = self.stack.pools.values().find(|it| !it.is_prefix).cloned() else {
            return;
        };
        twin.renames += 1;

        self.stack.extras.push(twin.resource(self.p, false));
        self.is_stopped(Vec::new(), "Two pools have the same name");
    }

    fn import_again(&mut self) {
        let role = self.any_pool();
        self.import(role, &self.name_of(role).unwrap());
        self.carry_out(None, &Manner::default());
    }

    fn taint(&mut self) {
        let (role, before) = (self.any_pool(), self.stack.clone());
        let address = self.stack.pools[role].address();
        self.stack.write(self.p);

        self.p.run(&["taint", &address]).succeeds();
        if !self.carry_out(Some(&before), &Manner::default()) {
            self.p.run(&["untaint", &address]).succeeds();
        }
    }

    fn replace(&mut self) {
        let (role, before) = (self.any_pool(), self.stack.clone());
        let flag = format!("-replace={}", self.stack.pools[role].address());
        self.carry_out(Some(&before), &Manner::with_flag(flag));
    }

    /// A fixed argument is unknown at plan. It turns out the same, or it or another is edited too.
    fn make_unknown(&mut self) {
        let role = self.any_role();
        self.stack.clocked = Some(role);
        self.stack.tick += 1;
        let before = self.stack.clone();

        let (kind, pool) = (self.dice.u8(..4), self.stack.pool(role));
        self.story.push(format!("unknown value {kind} in {role}"));
        match kind {
            0 if role != MAIN => pool.is_large ^= true,
            1 if role != MAIN => pool.is_spot ^= true,
            _ => {
                self.carry_out(None, &Manner::default());
                return;
            }
        }

        // A successor with unknown values cannot be proven, so no pool may go before it is made.
        let spared = if pool.is_prefix {
            Vec::new()
        } else {
            vec![role]
        };
        if self
            .apply(&Manner {
                spared,
                ..Manner::default()
            })
            .code
            != 0
        {
            self.apply(&Manner::with_flag(format!("-target={CLOCK}")))
                .succeeds();
        }
        self.carry_out(Some(&before), &Manner::default());
    }

    fn meet_a_namesake(&mut self) {
        let role = self.any_pool();
        let name = self.name_of(role).unwrap();
        let has_identity = self.live_pools().iter().all(|it| it.identity.is_some());
        let is_pool = self.dice.bool() && has_identity;
        self.story.push(format!(
            "a namesake of {}",
            if is_pool { &name } else { MAIN }
        ));
        self.p.namesake(is_pool.then_some(&name));

        let flags = match self.dice.u8(..3) {
            0 => vec!["-destroy".into()],
            1 => vec![format!("-replace={}", self.stack.pools[role].address())],
            _ => Vec::new(),
        };
        self.is_stopped(flags, NAMESAKE);

        if self.dice.bool() && is_pool {
            self.import(role, &name);
        } else {
            self.accept_namesakes();
        }
        self.carry_out(None, &Manner::default());
    }

    /// The service refuses a new machine type, for a reason that no plan can know.
    fn meet_a_refusal(&mut self) {
        let (p, role, before) = (self.p, self.any_role(), self.stack.clone());
        let (is_late, pool) = (self.dice.bool(), self.stack.pool(role));
        pool.is_large ^= true;
        let machine = p.machine(pool.is_large);
        self.story
            .push(format!("{machine} is refused for {role}, late: {is_late}"));

        if is_late {
            p.refuse_late(machine);
        } else {
            p.refuse(machine);
        }
        self.apply(&Manner::default());
        p.stop_refusing();
        assert_eq!(
            self.strays(),
            [""; 0],
            "a pool that still runs has left state"
        );

        if self.dice.bool() && !is_late {
            self.stack = before.clone();
        }
        self.carry_out(Some(&before), &Manner::default());
    }

    /// The autoscaler has grown a pool, and then it gets a `name_prefix` and another machine type.
    fn take_a_prefix_after_growth(&mut self) {
        let (role, before) = (self.any_pool(), self.stack.clone());
        let pool = self.stack.pool(role);
        (pool.is_prefix, pool.range) = (false, Some((1, 9)));
        if !self.carry_out(Some(&before), &Manner::default()) {
            return;
        }

        self.p.outside_scale(role, self.dice.i64(6..=9));
        let before = self.stack.clone();
        let pool = self.stack.pool(role);
        (pool.is_prefix, pool.is_large) = (true, !pool.is_large);
        self.carry_out(Some(&before), &Manner::default());
    }
}
