//! The arguments that mean the same on every service.
//!
//! A back end lists the ones it has and says where each lives and what changing it does. One that
//! it leaves out is refused there.

use super::field::{Field, Format, Kind, Removal};
use super::{Size, Taint, Tree, labels};

/// The block of a cluster that describes its first pool.
pub const DEFAULT_POOL: &str = "default_node_pool";

pub const STOPPED: &str = "stopped";
pub const ALLOW_ROLLBACK: &str = "allow_rollback";
pub const NODE_IMAGE_TRIGGER: &str = "node_image_trigger";

const MOST_NODES: i64 = 100_000;

pub fn machine_type() -> Field {
    Field::formatted(
        "machine_type",
        Format::Caseless,
        "The machine size, such as `Standard_D4s_v5` or `m5.xlarge`. A `kubepool_node_pool` on \
         ROSA needs it, and so does a pool on EKS with no launch template.",
    )
}

pub fn node_count() -> Field {
    let doc = "A fixed number of nodes. With neither this nor `autoscaling`, the pool starts at \
               the smallest useful size, or at that of the pool that it replaces, and its size is \
               then left alone.";
    Field::int("node_count", 0..=MOST_NODES, doc).on_removal(Removal::Releases)
}

pub fn autoscaling() -> Field {
    Field::unit(
        "autoscaling",
        "Leaves the number of nodes to the autoscaler. Its choice is never drift.",
        vec![
            Field::int("min_count", 0..=MOST_NODES, "The fewest nodes.").required(),
            Field::int("max_count", 1..=MOST_NODES, "The most nodes.").required(),
        ],
    )
}

pub fn labels() -> Field {
    let doc = "Node labels. Once set, even empty, they are the whole truth, apart from those that \
               the service owns.";
    Field::map("labels", doc)
}

pub fn taints() -> Field {
    let doc = "Node taints. Once set, even empty, they are the whole truth, apart from those that \
               the service owns.";
    Field::objects("taints", doc, taint_parts())
}

pub fn taint_parts() -> Vec<Field> {
    let key = |key: &str| labels::check_key(key).map(|()| key.to_owned());
    vec![
        Field::formatted("key", Format::Checked(key), "The taint's key.").required(),
        Field::formatted("value", Format::Any, "The taint's value.").default(""),
        Field::choice(
            "effect",
            Taint::EFFECTS,
            "What happens to pods that do not tolerate it.",
        )
        .required(),
    ]
}

pub fn tags() -> Field {
    let doc = "Cloud tags. Once set, even empty, they are the whole truth, apart from the \
               provider's `default_tags` and `ignore_tags`.";
    Field::map("tags", doc)
}

pub fn zones() -> Field {
    Field::set(
        "zones",
        Format::Plain,
        "The availability zones of the nodes.",
    )
}

pub fn disk_size_gb() -> Field {
    Field::int(
        "disk_size_gb",
        1..=65_536,
        "The size of each node's system disk.",
    )
}

pub fn capacity_reservation_id() -> Field {
    Field::formatted(
        "capacity_reservation_id",
        Format::Caseless,
        "The capacity reservation (on Azure, its group).",
    )
    .reference()
}

pub fn spot() -> Field {
    let price = "The most to pay for a node, in US dollars an hour. Left out, the cap is the \
                 on-demand price, which Azure spells `-1`.";
    Field::unit(
        "spot",
        "Runs the pool on spot machines.",
        vec![
            Field::new("max_price", Kind::Decimal, price),
            Field::choice(
                "eviction_policy",
                &["Delete", "Deallocate"],
                "What becomes of an evicted machine.",
            ),
        ],
    )
    .fixed()
}

pub fn upgrade_settings() -> Field {
    let amount = Format::Checked(|text| match Amount::parse(text) {
        // None is none in either unit.
        Some(Amount { number: 0, .. }) => Ok("0".to_owned()),
        Some(amount) => Ok(amount.to_string()),
        None => Err(format!(
            "{text:?} is not accepted. Write a number of nodes or a share, such as \"1\" or \
             \"33%\"."
        )),
    });
    Field::block(
        "upgrade_settings",
        "How nodes are replaced in an upgrade.",
        vec![
            Field::formatted(
                "max_surge",
                amount,
                "Extra nodes during an upgrade, such as `1` or `33%`.",
            ),
            Field::formatted(
                "max_unavailable",
                amount,
                "Nodes that may be missing during an upgrade.",
            ),
            Field::formatted(
                "drain_timeout",
                Format::Duration,
                "How long to wait for a node to drain, such as `30m`.",
            ),
            Field::formatted(
                "soak_duration",
                Format::Duration,
                "How long to pause after each node.",
            ),
        ],
    )
}

pub fn ignore_disruption_budgets() -> Field {
    let doc = "Deletes the pool even where that breaks a pod disruption budget. Apply it before \
               the deletion. On EKS, where no delete waits for one, it has a roll go on regardless.";
    Field::flag("ignore_disruption_budgets", doc)
        .assumed(false)
        .local()
}

/// A back end only reads it. It is written by `Service::set_power`.
pub fn stopped() -> Field {
    let doc = "Whether it is stopped, and so has no nodes. One apply starts it before its other \
               changes, and stops it after them. Left out, it is left alone.";
    Field::flag(STOPPED, doc).on_removal(Removal::Releases)
}

/// A back end that lists it implements `Service::way_back`.
pub fn allow_rollback() -> Field {
    let doc = "Has a lowered `orchestrator_version` take the pool back, which rolls the nodes. The \
               plan checks the service's conditions and names the target.";
    Field::flag(ALLOW_ROLLBACK, doc).default(false).local()
}

pub fn node_image_trigger() -> Field {
    let doc = "Any text, such as a month. Setting or changing it on a running pool moves that to \
               the newest node image, unless it has it already. Removing it does nothing.";
    Field::formatted(NODE_IMAGE_TRIGGER, Format::Any, doc).local()
}

pub fn extra_properties(target: &str) -> Field {
    let doc = format!(
        "A JSON merge patch on {target}, for what has no argument yet. Drift is sought only in \
         the keys given, and dropping a key stops managing it."
    );
    Field::formatted("extra_properties", Format::Document, doc)
}

/// Every shared argument of a cluster.
pub fn cluster() -> Vec<Field> {
    vec![tags(), stopped()]
}

/// Every shared argument of a pool.
pub fn pool() -> Vec<Field> {
    vec![
        machine_type(),
        node_count(),
        autoscaling(),
        labels(),
        taints(),
        tags(),
        zones(),
        disk_size_gb(),
        capacity_reservation_id(),
        spot(),
        upgrade_settings(),
        ignore_disruption_budgets(),
        allow_rollback(),
        stopped(),
        node_image_trigger(),
    ]
}

/// A surge or unavailability setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amount {
    pub number: u32,
    pub is_percent: bool,
}

impl Amount {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (digits, is_percent) = text
            .strip_suffix('%')
            .map_or((text, false), |digits| (digits, true));
        let number = digits
            .parse::<u32>()
            .ok()
            .filter(|number| number.to_string() == digits)?;
        (!is_percent || number <= 100).then_some(Self { number, is_percent })
    }

    pub fn of(value: &Tree) -> Option<Self> {
        Self::parse(value.str()?)
    }
}

impl std::fmt::Display for Amount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{}{}",
            self.number,
            if self.is_percent { "%" } else { "" }
        )
    }
}

/// The most nodes that a pool's settings allow it.
pub fn most_nodes(pool: &Tree) -> Option<i64> {
    Size::of(pool).most()
}

pub fn least_nodes(pool: &Tree) -> Option<i64> {
    Size::of(pool).least()
}

/// Adds up counts that came from a service, which could be anything.
pub fn total(counts: impl IntoIterator<Item = i64>) -> i64 {
    counts.into_iter().fold(0, i64::saturating_add)
}

/// `count`, moved just inside the pool's range if it has one.
pub fn within_range(pool: &Tree, count: i64) -> i64 {
    match Size::of(pool) {
        range @ Size::Autoscaled { .. } => range.nearest(count),
        Size::Fixed(_) | Size::Unmanaged | Size::Unknown => count.max(0),
    }
}
