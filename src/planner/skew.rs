use crate::model::{Minor, SkewPolicy, Tree, Version};
use crate::tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    Newer,
    TooOld {
        allowed: u32,
    },
    /// The pool is on an older major. No rule is known for that, so it may be allowed.
    OlderMajor,
}

pub fn violation(
    policy: &SkewPolicy,
    control_plane: &Version,
    pool: &Version,
) -> Option<Violation> {
    let (ours, theirs) = (control_plane.minor(), pool.minor());
    let allowed = policy.allowed_behind(ours);
    if theirs > ours || (policy.patch_counts && pool.is_newer_than(control_plane)) {
        return Some(Violation::Newer);
    }

    match ours.ahead_of(theirs) {
        None => Some(Violation::OlderMajor),
        Some(behind) if behind > allowed.into() => Some(Violation::TooOld { allowed }),
        Some(_) => None,
    }
}

/// The distance between a pool and its control plane, as the `skew` attribute shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skew {
    pub control_plane: Minor,
    pub pool: Minor,
    pub minors_allowed: u32,
    pub violation: Option<Violation>,
}

impl Skew {
    pub fn between(policy: &SkewPolicy, control_plane: &Version, pool: &Version) -> Self {
        Self {
            control_plane: control_plane.minor(),
            pool: pool.minor(),
            minors_allowed: policy.allowed_behind(control_plane.minor()),
            violation: violation(policy, control_plane, pool),
        }
    }

    pub fn minors_behind(&self) -> Option<i64> {
        self.control_plane.ahead_of(self.pool)
    }

    pub fn status(&self) -> &'static str {
        match self.minors_behind() {
            _ if self.violation == Some(Violation::OlderMajor) => "unknown",
            _ if self.violation.is_some() => "violated",
            Some(0) => "current",
            Some(behind) if behind == i64::from(self.minors_allowed) => "at_limit",
            _ => "behind",
        }
    }
}

impl From<Skew> for Tree {
    fn from(skew: Skew) -> Self {
        tree! {
            "control_plane" => skew.control_plane.to_string(),
            "pool" => skew.pool.to_string(),
            "minors_behind" => skew.minors_behind(),
            "minors_allowed" => i64::from(skew.minors_allowed),
            "status" => skew.status(),
        }
    }
}
