//! The versions that a service offers, and the moves it allows between them.

use super::Version;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub version: Version,
    /// The versions that one upgrade can reach.
    pub upgrades: Vec<Version>,
    pub is_preview: bool,
    pub is_default: bool,
    /// Why this cluster cannot choose the version, with the way out. It can still upgrade away
    /// from it.
    pub withheld: Option<String>,
}

impl Release {
    pub fn new(version: Version, upgrades: Vec<Version>) -> Self {
        Self {
            version,
            upgrades,
            is_preview: false,
            is_default: false,
            withheld: None,
        }
    }
}

/// Releases, oldest first. An empty catalogue is no proof that a version is bad: services do return
/// empty lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalogue(Vec<Release>);

impl Catalogue {
    pub fn new(mut releases: Vec<Release>) -> Self {
        releases.sort_by(|a, b| a.version.cmp(&b.version));
        Self(releases)
    }

    pub fn releases(&self) -> &[Release] {
        &self.0
    }

    pub fn release(&self, version: &Version) -> Option<&Release> {
        self.0
            .iter()
            .rfind(|release| release.version.matches(version))
    }

    pub fn offered(&self) -> impl DoubleEndedIterator<Item = &Release> {
        self.0.iter().filter(|release| release.withheld.is_none())
    }
}
