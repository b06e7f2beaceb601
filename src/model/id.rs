use std::fmt;

use serde::{Deserialize, Serialize};

/// A cluster's id in its back end's canonical spelling. Only the back end knows its parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClusterId {
    text: String,
}

impl ClusterId {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into() }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// What two spellings of one id have in common.
    pub fn key(&self) -> String {
        self.text.to_lowercase()
    }

    /// The last segment, which is how people know the cluster.
    pub fn name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }
}

impl PartialEq for ClusterId {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl fmt::Display for ClusterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
