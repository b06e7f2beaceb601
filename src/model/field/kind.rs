//! The types of arguments: what each accepts, its clean spelling, and when two values mean the
//! same.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use super::{Field, document};
use crate::model::{Tree, Version, duration};

#[derive(Clone, Debug)]
pub enum Kind {
    Bool,
    Int(RangeInclusive<i64>),
    Decimal,
    Text(Format),
    List(Box<Kind>),
    Set(Box<Kind>),
    Map(Box<Kind>),
    Object(Vec<Field>),
    Block(Grouping, Vec<Field>),
}

/// What a block's presence means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// Nothing: an empty block and no block are the same.
    Namespace,
    /// It turns a feature on. A block that was never written leaves the feature to the service.
    Switch,
    /// The block is one value, absent or not, and is read, compared and written whole.
    Unit,
}

#[derive(Clone, Copy, Debug)]
pub enum Format {
    /// Any text, the empty one included.
    Any,
    Plain,
    Caseless,
    OneOf(&'static [&'static str]),
    /// A regular expression, and what it asks for in words.
    Pattern(&'static str, &'static str),
    /// Gives the clean spelling, or says what is wrong.
    Checked(fn(&str) -> Result<String, String>),
    /// Like `Checked`, and compared without case.
    CheckedCaseless(fn(&str) -> Result<String, String>),
    Duration,
    Version,
    Cidr,
    /// A JSON or YAML object.
    Document,
}

/// Finds `text` among `values` whatever its case and separators, so `NO_SCHEDULE` is `NoSchedule`.
pub fn choose(values: &[&'static str], text: &str) -> Option<&'static str> {
    let letters = |text: &str| text.replace(['_', '-', ' '], "").to_lowercase();
    values
        .iter()
        .copied()
        .find(|value| letters(value) == letters(text))
}

impl Format {
    fn clean(&self, text: &str) -> Result<String, String> {
        match self {
            Self::Any => Ok(text.to_owned()),
            Self::Version => text.parse::<Version>().map(|version| version.to_string()),
            _ if text.trim().is_empty() => {
                Err("The value is empty. Give one, or leave the argument out.".to_owned())
            }
            Self::Plain | Self::Caseless => Ok(text.trim().to_owned()),
            Self::OneOf(values) => choose(values, text)
                .map(str::to_owned)
                .ok_or_else(|| format!("{text:?} is not one of {}.", values.join(", "))),
            Self::Pattern(pattern, wanted) => match regex_lite::Regex::new(pattern) {
                Ok(regex) if regex.is_match(text) => Ok(text.to_owned()),
                _ => Err(format!("{text:?} is not accepted. Write {wanted}.")),
            },
            Self::Checked(check) | Self::CheckedCaseless(check) => check(text),
            Self::Duration => duration::parse(text).map(duration::format),
            Self::Cidr => clean_cidr(text.trim()).ok_or_else(|| {
                format!("{text:?} is not an address range. Write it like \"10.0.0.0/16\".")
            }),
            Self::Document => document::parse(text).map(|json| json.to_string()),
        }
    }
}

fn clean_cidr(text: &str) -> Option<String> {
    let (address, bits) = text.split_once('/')?;
    let (address, bits): (IpAddr, u8) = (address.parse().ok()?, bits.parse().ok()?);
    (bits <= if address.is_ipv4() { 32 } else { 128 }).then(|| format!("{address}/{bits}"))
}

impl Kind {
    /// The empty value of a collection, and null for anything else.
    pub(super) fn empty(&self) -> Tree {
        match self {
            Self::List(_) | Self::Set(_) => Tree::List(Vec::new()),
            Self::Map(_) => Tree::Map(Default::default()),
            _ => Tree::Null,
        }
    }

    /// The value in its clean spelling, or what is wrong with it.
    pub fn clean(&self, value: &Tree) -> Result<Tree, String> {
        if !value.is_set() {
            return Ok(value.clone());
        }
        match self {
            Self::Bool => value
                .bool()
                .map(Tree::from)
                .ok_or_else(|| format!("{value} is not true or false.")),
            Self::Int(range) => value
                .int()
                .filter(|number| range.contains(number))
                .map(Tree::from)
                .ok_or_else(|| {
                    let shown = value.str().map_or_else(|| value.to_string(), str::to_owned);
                    format!(
                        "{shown} is not a whole number from {} to {}.",
                        range.start(),
                        range.end()
                    )
                }),
            Self::Decimal => value
                .decimal()
                .map(Tree::from)
                .ok_or_else(|| format!("{value} is not a usable number.")),
            Self::Text(format) => format.clean(value.text()).map(Tree::from),
            Self::List(item) | Self::Set(item) => {
                let items = value.items().iter().filter(|item| !item.is_null());
                let mut items = items
                    .map(|each| item.clean(each))
                    .collect::<Result<Vec<_>, _>>()?;
                if matches!(self, Self::Set(_)) {
                    items.sort();
                    items.dedup_by(|a, b| a == b && a.is_wholly_known());
                }
                Ok(Tree::List(items))
            }
            Self::Map(item) => {
                let entries = value.entries().filter(|(_, each)| !each.is_null());
                entries
                    .map(|(key, each)| Ok((key, item.clean(each)?)))
                    .collect()
            }
            Self::Object(fields) | Self::Block(_, fields) => {
                let inputs = fields.iter().filter(|field| !field.is_computed());
                inputs
                    .map(|field| {
                        Ok((
                            field.name,
                            field.kind.clean(value[field.name].or(&field.default))?,
                        ))
                    })
                    .collect()
            }
        }
    }

    /// The clean spelling where there is one. A service may report values that no configuration
    /// could hold.
    pub(super) fn tidy(&self, value: &Tree) -> Tree {
        self.clean(value).unwrap_or_else(|_| value.clone())
    }

    pub fn same(&self, a: &Tree, b: &Tree) -> bool {
        a.is_wholly_known() && (a == b || self.fold(&self.tidy(a)) == self.fold(&self.tidy(b)))
    }

    /// Drops the differences that the clean spelling keeps for the wire but that carry no meaning.
    fn fold(&self, value: &Tree) -> Tree {
        match (self, value) {
            (Self::Text(Format::Caseless | Format::CheckedCaseless(_)), Tree::Text(text)) => {
                text.to_lowercase().into()
            }
            (Self::List(item), Tree::List(items)) => {
                Tree::list(items.iter().map(|each| item.fold(each)))
            }
            (Self::Set(item), Tree::List(items)) => Tree::list(
                items
                    .iter()
                    .map(|each| item.fold(each))
                    .collect::<std::collections::BTreeSet<_>>(),
            ),
            (Self::Object(fields) | Self::Block(_, fields), Tree::Map(_)) => fields
                .iter()
                .map(|field| (field.name, field.kind.fold(&value[field.name])))
                .collect(),
            _ => value.clone(),
        }
    }
}
