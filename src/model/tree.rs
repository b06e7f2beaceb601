//! The value that configuration, state and live settings are all made of.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Index;

use rust_decimal::Decimal;
use serde::de::{self, MapAccess, SeqAccess};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use super::paths;

/// A value in which any part may be null or not known yet.
///
/// Indexing takes a dotted path and never fails: what is missing is null, and every part of an
/// unknown is unknown. The accessors give `None` for both, so a check on such a value simply waits.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tree {
    #[default]
    Null,
    Unknown,
    Bool(bool),
    Int(i64),
    /// Text, and also fractional numbers: they travel as decimal text so that no price passes
    /// through a float.
    Text(String),
    List(Vec<Tree>),
    Map(BTreeMap<String, Tree>),
}

/// Builds a [`Tree::Map`] from `"key" => value` pairs.
#[macro_export]
macro_rules! tree {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::model::Tree::Map([$(($key.to_string(), $crate::model::Tree::from($value))),*].into())
    };
}

impl Tree {
    pub fn is_null(&self) -> bool {
        *self == Self::Null
    }

    pub fn is_unknown(&self) -> bool {
        *self == Self::Unknown
    }

    /// Whether there certainly is a value, though parts of it may be unknown.
    pub fn is_set(&self) -> bool {
        !matches!(self, Self::Null | Self::Unknown)
    }

    pub fn is_wholly_known(&self) -> bool {
        !self.is_unknown()
            && self
                .items()
                .iter()
                .chain(self.entries().map(|(_, v)| v))
                .all(Self::is_wholly_known)
    }

    pub fn is_true(&self) -> bool {
        *self == Self::Bool(true)
    }

    pub fn bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self {
            Some(*value)
        } else {
            None
        }
    }

    pub fn int(&self) -> Option<i64> {
        if let Self::Int(value) = self {
            Some(*value)
        } else {
            None
        }
    }

    pub fn str(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    /// The text, or `""` where there is none.
    pub fn text(&self) -> &str {
        self.str().unwrap_or_default()
    }

    pub fn parsed<T: std::str::FromStr>(&self) -> Option<T> {
        self.str()?.parse().ok()
    }

    pub fn decimal(&self) -> Option<Decimal> {
        self.int()
            .map(Decimal::from)
            .or_else(|| self.parsed::<Decimal>())
            .map(|number| number.normalize())
    }

    pub fn items(&self) -> &[Tree] {
        if let Self::List(items) = self {
            items
        } else {
            &[]
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Tree)> {
        let map = if let Self::Map(map) = self {
            Some(map)
        } else {
            None
        };
        map.into_iter()
            .flatten()
            .map(|(key, value)| (key.as_str(), value))
    }

    /// One entry of a map. Unlike indexing, the key may contain dots.
    pub fn entry(&self, key: &str) -> &Tree {
        match self {
            Self::Map(map) => map.get(key).unwrap_or(&Self::Null),
            Self::Unknown => &Self::Unknown,
            _ => &Self::Null,
        }
    }

    /// The entries of a map whose values are known text.
    pub fn string_map(&self) -> BTreeMap<String, String> {
        self.entries()
            .filter_map(|(key, value)| Some((key.to_owned(), value.str()?.to_owned())))
            .collect()
    }

    /// Stores `value` at a dotted path, making the maps on the way.
    pub fn set(&mut self, path: &str, value: impl Into<Tree>) {
        paths::check(path);
        match path.split_once('.') {
            Some((head, rest)) => self.slot(head).set(rest, value),
            None => *self.slot(path) = value.into(),
        }
    }

    /// The place of one entry in a map, which this becomes if it is not one.
    pub fn slot(&mut self, key: &str) -> &mut Tree {
        match self {
            Self::Map(map) => map.entry(key.to_owned()).or_default(),
            other => {
                *other = Self::Map(BTreeMap::new());
                other.slot(key)
            }
        }
    }

    #[must_use]
    pub fn with(mut self, path: &str, value: impl Into<Tree>) -> Self {
        self.set(path, value);
        self
    }

    /// This value, or `other` if it is null.
    pub fn or<'a>(&'a self, other: &'a Tree) -> &'a Tree {
        if self.is_null() { other } else { self }
    }

    /// Replaces each unknown by the value at the same place in `source`, or by null.
    #[must_use]
    pub fn resolved_from(&self, source: &Tree) -> Tree {
        match self {
            Self::Unknown if source.is_unknown() => Self::Null,
            Self::Unknown => source.resolved_from(&Self::Null),
            Self::Map(map) => map
                .iter()
                .map(|(key, value)| (key, value.resolved_from(source.entry(key))))
                .collect(),
            known => known.clone(),
        }
    }

    /// The same value as JSON, without the entries that are null or unknown.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Null | Self::Unknown => Json::Null,
            Self::Bool(value) => (*value).into(),
            Self::Int(value) => (*value).into(),
            Self::Text(text) => text.as_str().into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(map) => map
                .iter()
                .filter(|(_, v)| v.is_set())
                .map(|(k, v)| (k.clone(), v.to_json()))
                .collect(),
        }
    }
}

impl Index<&str> for Tree {
    type Output = Tree;

    #[track_caller]
    fn index(&self, path: &str) -> &Tree {
        paths::check(path);
        path.split('.').fold(self, Tree::entry)
    }
}

impl PartialEq<&str> for Tree {
    fn eq(&self, other: &&str) -> bool {
        self.str() == Some(other)
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("unset"),
            Self::Unknown => f.write_str("a value not known yet"),
            other => other.to_json().fmt(f),
        }
    }
}

macro_rules! tree_from {
    ($($source:ty: $value:ident => $tree:expr;)*) => {
        $(impl From<$source> for Tree {
            fn from($value: $source) -> Self {
                $tree
            }
        })*
    };
}

tree_from! {
    bool: value => Tree::Bool(value);
    i64: value => Tree::Int(value);
    &str: value => Tree::Text(value.to_owned());
    String: value => Tree::Text(value);
    &Tree: value => value.clone();
    Decimal: value => Tree::number(&value.normalize().to_string());
    BTreeMap<String, String>: value => value.into_iter().collect();
    &Json: value => Tree::deserialize(value).unwrap_or_default();
}

impl Tree {
    fn number(text: &str) -> Self {
        text.parse()
            .map_or_else(|_| Self::Text(text.to_owned()), Self::Int)
    }
}

impl<T: Into<Tree>> From<Option<T>> for Tree {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Tree>> From<Vec<T>> for Tree {
    fn from(items: Vec<T>) -> Self {
        Self::list(items)
    }
}

impl Tree {
    pub fn list<T: Into<Tree>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl<K: ToString, V: Into<Tree>> FromIterator<(K, V)> for Tree {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self::Map(
            entries
                .into_iter()
                .map(|(key, value)| (key.to_string(), value.into()))
                .collect(),
        )
    }
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Unknown => tf_provider::value::Value::<()>::Unknown.serialize(serializer),
            Self::Bool(value) => value.serialize(serializer),
            Self::Int(value) => value.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Map(map) => map.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor)
    }
}

struct TreeVisitor;

impl<'de> de::Visitor<'de> for TreeVisitor {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Tree, E> {
        Ok(Tree::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Tree, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Tree, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Tree, E> {
        Ok(Tree::number(&value.to_string()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Tree, E> {
        Ok(Tree::number(&value.to_string()))
    }

    fn visit_str<E>(self, value: &str) -> Result<Tree, E> {
        Ok(value.into())
    }

    /// MessagePack extensions arrive as newtypes, and the only ones in use mark unknown values.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, extension: D) -> Result<Tree, D::Error> {
        de::IgnoredAny::deserialize(extension).map(|_| Tree::Unknown)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Tree, A::Error> {
        Deserialize::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Tree::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Tree, A::Error> {
        Deserialize::deserialize(de::value::MapAccessDeserializer::new(entries)).map(Tree::Map)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknowns_survive_messagepack_and_stay_apart() {
        let value = tree! { "set" => vec![Tree::Unknown, Tree::Unknown], "block" => Tree::Unknown, "n" => Tree::Null };
        let decoded: Tree =
            rmp_serde::from_slice(&rmp_serde::to_vec_named(&value).unwrap()).unwrap();
        assert_eq!(decoded, value);
        assert!(decoded["block.inner"].is_unknown());
        assert!(decoded["n.inner"].is_null());
    }

    #[test]
    fn numbers_are_read_as_int_float_or_text() {
        for encoded in [rmp_serde::to_vec(&0.5), rmp_serde::to_vec("0.50")] {
            let value: Tree = rmp_serde::from_slice(&encoded.unwrap()).unwrap();
            assert_eq!(value.decimal().unwrap().to_string(), "0.5");
        }
        assert_eq!(Tree::from(&serde_json::json!(-1.0)), Tree::Int(-1));
        assert_eq!(Tree::from(&serde_json::json!(88.88888)), "88.88888");
    }
}
