//! An argument read as a type, for code that decides something by it.

use std::str::FromStr;

use super::Tree;

/// The ways of having no value mean different things, so a decision has to name each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Given<T> {
    /// The configuration leaves it out.
    Absent,
    /// It is not known until apply.
    Unknown,
    /// It is there and cannot be read. Validation reports that, and nothing may be decided by it.
    Invalid,
    Known(T),
}

impl<T: FromStr> Given<T> {
    pub fn read(value: &Tree) -> Self {
        match value {
            Tree::Null => Self::Absent,
            Tree::Unknown => Self::Unknown,
            _ => value.parsed().map_or(Self::Invalid, Self::Known),
        }
    }
}

impl<T> Given<T> {
    pub fn known(self) -> Option<T> {
        match self {
            Self::Known(value) => Some(value),
            Self::Absent | Self::Unknown | Self::Invalid => None,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_unknown_and_invalid_stay_apart() {
        let values = [
            Tree::Null,
            Tree::Unknown,
            "x".into(),
            true.into(),
            "7".into(),
        ];
        let read = values.map(|value| Given::<u8>::read(&value));

        use Given::{Absent, Invalid, Known, Unknown};
        assert_eq!(read, [Absent, Unknown, Invalid, Invalid, Known(7)]);
    }
}
