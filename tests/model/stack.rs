//! The configuration as plain values, and random edits of it. An edit need not be legal: the plan is the judge.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::support::{Cloud, Project};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pool {
    pub name: &'static str,
    pub is_prefix: bool,
    /// Versions are offsets, as in [`Project::minor`].
    pub pin: Option<i64>,
    pub count: i64,
    pub range: Option<(i64, i64)>,
    pub label: Option<u8>,
    pub taint: Option<u8>,
    pub is_spot: bool,
    pub is_large: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    pub version: i64,
    pub allows_hops: bool,
    pub default_pool: Pool,
    pub pools: BTreeMap<&'static str, Pool>,
}

/// The minors that a cluster passes through.
pub fn versions(p: &Project) -> RangeInclusive<i64> {
    if p.cloud == Cloud::Rosa {
        -3..=1
    } else {
        -2..=4
    }
}

impl Pool {
    fn new(name: &'static str) -> Self {
        Self {
            name,
            count: 2,
            ..Self::default()
        }
    }

    fn body(&self, p: &Project) -> String {
        let lines = [
            format!(
                "{} = {:?}",
                if self.is_prefix {
                    "name_prefix"
                } else {
                    "name"
                },
                self.name
            ),
            format!("machine_type = {:?}", p.machine(self.is_large)),
            self.pin.map(|pin| p.at(pin)).unwrap_or_default(),
            self.range
                .map_or(format!("node_count = {}", self.count), |(min, max)| {
                    format!("autoscaling {{\nmin_count = {min}\nmax_count = {max}\n}}")
                }),
            format!(
                "labels = {{ {} }}",
                self.label
                    .map(|it| format!("team = \"t{it}\""))
                    .unwrap_or_default()
            ),
            self.taint.map_or("taints = []".into(), |it| {
                format!(
                    "taints = [{{ key = \"only\", value = \"t{it}\", effect = \"NoSchedule\" }}]"
                )
            }),
            if self.is_spot {
                "spot {}".into()
            } else {
                String::new()
            },
        ];
        lines.join("\n")
    }

    /// The first six kinds of edit suit the default pool too.
    fn edit(&mut self, dice: &mut Rng, kind: u8, version: i64) {
        match kind {
            0 => (self.count, self.range) = (dice.i64(2..6), None),
            1 => self.range = Some((dice.i64(2..4), dice.i64(4..9))),
            2 => {
                self.label = dice
                    .bool()
                    .then(|| dice.u8(..9))
                    .or(self.label.xor(Some(0)))
            }
            3 => self.is_large ^= true,
            4 => self.is_prefix ^= true,
            5 => self.pin = self.pin.xor(Some(version)),
            6 => self.pin = Some(version + dice.i64(-3..=1)),
            7 => {
                self.taint = dice
                    .bool()
                    .then(|| dice.u8(..9))
                    .or(self.taint.xor(Some(0)))
            }
            _ => self.is_spot ^= true,
        }
    }
}

impl Stack {
    pub fn new(p: &Project) -> Self {
        let pools = [
            ("alpha", Pool::new("alpha")),
            (
                "beta",
                Pool {
                    is_prefix: true,
                    ..Pool::new("beta")
                },
            ),
        ]
        .into();
        Self {
            version: *versions(p).start(),
            allows_hops: false,
            default_pool: Pool::new("workers"),
            pools,
        }
    }

    pub fn write(&self, p: &Project) {
        let settings = format!(
            "{}allow_multi_minor_upgrade = {}",
            p.at(self.version),
            self.allows_hops
        );
        let pools = self.pools.iter().map(|(name, pool)| {
            let order = if pool.is_prefix {
                "lifecycle { create_before_destroy = true }"
            } else {
                ""
            };
            p.pool(name, &format!("{}\n{order}", pool.body(p)))
        });
        p.write(
            &pools
                .chain([p.cluster_with(&settings, &self.default_pool.body(p))])
                .collect::<Vec<_>>(),
        );
    }

    pub fn edit(&mut self, p: &Project, dice: &mut Rng) {
        let name = dice.choice(["alpha", "beta", "gamma"]).unwrap();
        match (dice.u8(..16), self.pools.get_mut(name)) {
            (0 | 1, _) => {
                self.version =
                    (self.version + dice.choice([1, 1, 1, 2, 3]).unwrap()).min(*versions(p).end());
                self.allows_hops = dice.u8(..4) > 0;
            }
            (2, _) => {
                self.default_pool.name = if self.default_pool.name == "workers" {
                    "system"
                } else {
                    "workers"
                }
            }
            (3..=5, _) => {
                let kind = dice.u8(..6);
                self.default_pool.edit(dice, kind, self.version);
            }
            (6, Some(_)) => drop(self.pools.remove(name)),
            _ => {
                let kind = dice.u8(..9);
                self.pools
                    .entry(name)
                    .or_insert_with(|| Pool::new(name))
                    .edit(dice, kind, self.version);
            }
        }
    }
}
