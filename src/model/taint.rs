use std::fmt;
use std::str::FromStr;

use super::field::choose;
use super::{Tree, labels};
use crate::tree;

/// A node taint. An empty value means none, as in Kubernetes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
}

impl Taint {
    pub const EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

    pub fn new(key: &str, value: &str, effect: &str) -> Self {
        let effect = choose(Self::EFFECTS, effect).unwrap_or(effect);
        Self {
            key: key.to_owned(),
            value: value.to_owned(),
            effect: effect.to_owned(),
        }
    }

    /// The wholly known taints in a list of `{ key, value, effect }`.
    pub fn all_in(list: &Tree) -> Vec<Self> {
        let known = list
            .items()
            .iter()
            .filter(|item| item.is_set() && item.is_wholly_known());
        known
            .map(|item| {
                Self::new(
                    item["key"].text(),
                    item["value"].text(),
                    item["effect"].text(),
                )
            })
            .collect()
    }

    /// Splits `key=value:Effect` without judging the parts, for taints that a service reports.
    pub fn split(text: &str) -> Self {
        let (pair, effect) = text.rsplit_once(':').unwrap_or((text, ""));
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        Self::new(key, value, effect)
    }
}

impl FromStr for Taint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let taint = Self::split(text.trim());
        if !Self::EFFECTS.contains(&taint.effect.as_str()) {
            let effects = Self::EFFECTS.join(", ");
            return Err(format!(
                "{text:?} is not a taint. Write \"key=value:Effect\", with one of {effects}."
            ));
        }
        labels::check_key(&taint.key)?;
        labels::check_value(&taint.key, &taint.value)?;
        Ok(taint)
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

impl From<Taint> for Tree {
    fn from(taint: Taint) -> Self {
        tree! { "key" => taint.key, "value" => Some(taint.value).filter(|v| !v.is_empty()), "effect" => taint.effect }
    }
}
