//! What a pool's settings say of its number of nodes.

use super::Tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// Neither `node_count` nor `autoscaling` is set, so the pool keeps whatever size it has.
    Unmanaged,
    Unknown,
    Fixed(i64),
    /// A bound is `None` while it is unknown.
    Autoscaled {
        min: Option<i64>,
        max: Option<i64>,
    },
}

impl Size {
    pub fn of(pool: &Tree) -> Self {
        match (&pool["autoscaling"], &pool["node_count"]) {
            (range, _) if range.is_set() => Self::Autoscaled {
                min: range["min_count"].int(),
                max: range["max_count"].int(),
            },
            (_, Tree::Int(count)) => Self::Fixed(*count),
            (Tree::Null, Tree::Null) => Self::Unmanaged,
            _ => Self::Unknown,
        }
    }

    pub fn least(self) -> Option<i64> {
        match self {
            Self::Fixed(count) => Some(count),
            Self::Autoscaled { min, .. } => min,
            Self::Unmanaged | Self::Unknown => None,
        }
    }

    pub fn most(self) -> Option<i64> {
        match self {
            Self::Fixed(count) => Some(count),
            Self::Autoscaled { max, .. } => max,
            Self::Unmanaged | Self::Unknown => None,
        }
    }

    /// The nearest to `count` that these settings allow.
    pub fn nearest(self, count: i64) -> i64 {
        let count = count.max(self.least().unwrap_or(0));
        count.min(self.most().unwrap_or(count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree;

    #[test]
    fn the_nearest_size_to_twenty() {
        let range = |min: i64, max: Tree| {
            tree! { "autoscaling" => tree! { "min_count" => min, "max_count" => max } }
        };
        let cases = [
            (tree! {}, 20),
            (tree! { "node_count" => 3 }, 3),
            (tree! { "node_count" => Tree::Unknown }, 20),
            (range(0, 30.into()), 20),
            (range(0, 9.into()), 9),
            (range(25, Tree::Unknown), 25),
        ];
        for (pool, nearest) in cases {
            assert_eq!(Size::of(&pool).nearest(20), nearest, "{pool}");
        }
    }
}
