//! An argument, described once.
//!
//! The schema, validation, comparison, replacement, the wire mapping and the reference docs are all
//! derived from a [`Field`], so they cannot disagree.

mod check;
mod diff;
pub mod document;
mod effect;
mod kind;
mod refresh;
mod unset;

use std::ops::RangeInclusive;

use serde_json::Value as Json;

pub use check::{check, clean, unsupported};
pub use diff::{Adopted, Change, changes, plan, plan_against};
pub use effect::{Effect, Moves, Source};
pub use kind::{Format, Grouping, Kind, choose};
pub use refresh::{adopt, refresh, shape};
pub use unset::{defaulted, may_be_in_document};

use super::Tree;

#[derive(Clone, Debug)]
pub struct Field {
    pub name: &'static str,
    pub doc: String,
    pub kind: Kind,
    pub presence: Presence,
    pub effect: Effect,
    pub source: Option<Source>,
    pub removal: Removal,
    /// What the service means when it reports nothing.
    pub default: Tree,
    /// Values that the service picks by itself. They give an import no reason to write the
    /// enclosing block. A leading `*` stands for any text.
    pub usual: &'static [&'static str],
    /// Whether a replacement may never drop it unasked: subnets, encryption, FIPS and the OS.
    pub is_vital: bool,
    /// Whether a pool uses what it names for as long as it runs, as it does a subnet or a role.
    pub is_reference: bool,
    /// For an output that is null, the arguments that may give it a value which then lasts.
    pub appears_with: &'static [&'static str],
    /// Whether `strict_drift` leaves it alone although it has a default.
    pub is_lenient: bool,
    pub leeway: Leeway,
    pub wire: Wire,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Left out, it belongs to the service: it is neither read nor written.
    Optional,
    Required,
    /// Left out, the plan shows its default.
    Assumed,
    /// Left out, state shows what the service chose.
    Reported,
    /// Read-only. It moves only with the arguments at these paths.
    Computed(&'static [&'static str]),
    /// Write-only: it is never stored, so something beside it has to say when it changes.
    Secret,
    /// Read-only, and hidden in output.
    Confidential,
}

/// How the service's answer may differ from what it was sent.
#[derive(Clone, Copy, Debug)]
pub enum Leeway {
    None,
    /// It holds a map's keys to be the same in any letter case.
    KeyCase,
    /// It adds items of its own to a set.
    AddedItems,
    /// The order of a list counts only at creation.
    Order,
    /// The function has what was given and the answer, and undoes what the service made of the first.
    Undone(fn(&Tree, &Tree) -> Tree),
}

/// What taking an argument out of the configuration does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Removal {
    Resets(Tree),
    /// The value stays, as the user would expect.
    Releases,
    /// The service cannot reset it, which deserves a warning.
    Stays,
}

/// Where a value lives in the service's JSON. Paths are dotted, and relative to the enclosing
/// block's.
#[derive(Clone, Copy, Debug)]
pub enum Wire {
    /// For a block, the same object as its parent. For anything else, not mapped.
    None,
    At(&'static str),
    Coded(&'static str, Codec),
    /// A block at the first path that is present while the flag at the second, inside it, is true.
    Flagged(&'static str, &'static str),
    /// A block that is present while the first function holds for its object. The second turns it
    /// on or off.
    Toggled(&'static str, fn(&Json) -> bool, fn(&mut Json, bool)),
    /// Reads from and writes to the enclosing object as a whole.
    Custom(fn(&Json) -> Tree, fn(&Tree, &mut Json)),
}

#[derive(Clone, Copy, Debug)]
pub struct Codec {
    pub decode: fn(&Json) -> Tree,
    pub encode: fn(&Tree) -> Json,
}

type Adapt = fn(Field) -> Field;

impl Field {
    pub fn new(name: &'static str, kind: Kind, doc: impl Into<String>) -> Self {
        let empty = kind.empty();
        let removal = match &kind {
            Kind::Text(Format::Document) => Removal::Releases,
            Kind::Block(..) => Removal::Resets(Tree::Null),
            _ if empty.is_set() => Removal::Resets(empty.clone()),
            _ => Removal::Stays,
        };

        Self {
            name,
            doc: doc.into(),
            kind,
            presence: Presence::Optional,
            effect: Effect::InPlace,
            source: None,
            removal,
            default: empty,
            usual: &[],
            is_vital: false,
            is_reference: false,
            appears_with: &[],
            is_lenient: false,
            leeway: Leeway::None,
            wire: Wire::None,
        }
    }

    pub fn text(name: &'static str, doc: impl Into<String>) -> Self {
        Self::formatted(name, Format::Plain, doc)
    }

    pub fn formatted(name: &'static str, format: Format, doc: impl Into<String>) -> Self {
        Self::new(name, Kind::Text(format), doc)
    }

    pub fn choice(
        name: &'static str,
        values: &'static [&'static str],
        doc: impl Into<String>,
    ) -> Self {
        Self::formatted(name, Format::OneOf(values), doc)
    }

    pub fn flag(name: &'static str, doc: impl Into<String>) -> Self {
        Self::new(name, Kind::Bool, doc)
    }

    pub fn int(name: &'static str, range: RangeInclusive<i64>, doc: impl Into<String>) -> Self {
        Self::new(name, Kind::Int(range), doc)
    }

    pub fn set(name: &'static str, format: Format, doc: impl Into<String>) -> Self {
        Self::new(name, Kind::Set(Box::new(Kind::Text(format))), doc)
    }

    pub fn list(name: &'static str, format: Format, doc: impl Into<String>) -> Self {
        Self::new(name, Kind::List(Box::new(Kind::Text(format))), doc)
    }

    pub fn map(name: &'static str, doc: impl Into<String>) -> Self {
        Self::new(name, Kind::Map(Box::new(Kind::Text(Format::Any))), doc)
    }

    pub fn objects(name: &'static str, doc: impl Into<String>, fields: Vec<Field>) -> Self {
        Self::new(name, Kind::Set(Box::new(Kind::Object(fields))), doc)
    }

    pub fn block(name: &'static str, doc: impl Into<String>, fields: Vec<Field>) -> Self {
        Self::new(name, Kind::Block(Grouping::Namespace, fields), doc)
    }

    pub fn switch(name: &'static str, doc: impl Into<String>, fields: Vec<Field>) -> Self {
        Self::new(name, Kind::Block(Grouping::Switch, fields), doc)
    }

    pub fn unit(name: &'static str, doc: impl Into<String>, fields: Vec<Field>) -> Self {
        Self::new(name, Kind::Block(Grouping::Unit, fields), doc)
    }

    pub fn required(self) -> Self {
        Self {
            presence: Presence::Required,
            ..self
        }
    }

    pub fn assumed(self, value: impl Into<Tree>) -> Self {
        Self {
            presence: Presence::Assumed,
            ..self.default(value)
        }
    }

    pub fn reported(self) -> Self {
        Self {
            presence: Presence::Reported,
            ..self
        }
    }

    pub fn computed(self) -> Self {
        self.computed_from(&[])
    }

    pub fn computed_from(self, paths: &'static [&'static str]) -> Self {
        Self {
            presence: Presence::Computed(paths),
            ..self
        }
    }

    pub fn appears_with(self, appears_with: &'static [&'static str]) -> Self {
        Self {
            appears_with,
            ..self
        }
    }

    pub fn with_leeway(self, leeway: Leeway) -> Self {
        Self { leeway, ..self }
    }

    pub fn secret(self) -> Self {
        Self {
            presence: Presence::Secret,
            ..self
        }
    }

    pub fn confidential(self) -> Self {
        Self {
            presence: Presence::Confidential,
            ..self
        }
    }

    /// The value that the service assumes, and that removing the argument goes back to.
    pub fn default(self, value: impl Into<Tree>) -> Self {
        let default = value.into();
        Self {
            removal: Removal::Resets(default.clone()),
            default,
            ..self
        }
    }

    pub fn on_removal(self, removal: Removal) -> Self {
        Self { removal, ..self }
    }

    pub fn usual(self, usual: &'static [&'static str]) -> Self {
        Self { usual, ..self }
    }

    pub fn reference(self) -> Self {
        Self {
            is_reference: true,
            ..self
        }
    }

    pub fn vital(self) -> Self {
        Self {
            is_vital: true,
            ..self
        }
    }

    pub fn at(self, path: &'static str) -> Self {
        Self {
            wire: Wire::At(path),
            ..self
        }
    }

    pub fn coded(self, path: &'static str, codec: Codec) -> Self {
        Self {
            wire: Wire::Coded(path, codec),
            ..self
        }
    }

    pub fn flagged(self, path: &'static str, flag: &'static str) -> Self {
        Self {
            wire: Wire::Flagged(path, flag),
            ..self
        }
    }

    pub fn toggled(
        self,
        path: &'static str,
        is_on: fn(&Json) -> bool,
        turn: fn(&mut Json, bool),
    ) -> Self {
        Self {
            wire: Wire::Toggled(path, is_on, turn),
            ..self
        }
    }

    pub fn mapped(self, read: fn(&Json) -> Tree, write: fn(&Tree, &mut Json)) -> Self {
        Self {
            wire: Wire::Custom(read, write),
            ..self
        }
    }

    /// Narrows a shared argument to what one service accepts.
    pub fn of(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// Keeps only the named fields of a shared block, each passed through its function.
    pub fn keeping(mut self, kept: &[(&str, Adapt)]) -> Self {
        if let Kind::Block(_, fields) = &mut self.kind {
            let adapt = |field: Field| {
                kept.iter()
                    .find(|(name, _)| *name == field.name)
                    .map(|(_, to)| to(field))
            };
            *fields = fields.drain(..).filter_map(adapt).collect();
        }
        self
    }

    /// Its default as the docs give it, unless that is empty.
    pub fn spelled_default(&self) -> Option<String> {
        let text = self.default.str();
        let spelled = text.map_or_else(|| self.default.to_string(), str::to_owned);
        (self.default.is_set() && !["", "[]", "{}"].contains(&spelled.as_str())).then_some(spelled)
    }

    pub fn children(&self) -> &[Field] {
        if let Kind::Block(_, fields) = &self.kind {
            fields
        } else {
            &[]
        }
    }

    pub fn is_computed(&self) -> bool {
        matches!(
            self.presence,
            Presence::Computed(_) | Presence::Confidential
        )
    }

    /// Whether state shows the service's value even if the user set none.
    pub fn is_filled_in(&self) -> bool {
        self.is_computed() || self.presence == Presence::Reported
    }

    /// A free-form document may set what any other argument does.
    pub fn is_document(&self) -> bool {
        matches!(self.kind, Kind::Text(Format::Document))
    }

    /// An import leaves a document out, unless taking it out of the configuration means something.
    pub fn is_imported_document(&self) -> bool {
        self.is_document() && self.removal != Removal::Releases
    }

    /// An empty list on a fixed argument is like none. Modules pass them freely, and a service that
    /// fills one in would otherwise have every apply replace the object.
    pub fn asks_nothing(&self, value: &Tree) -> bool {
        self.is_restricted() && matches!(value, Tree::List(items) if items.is_empty())
    }

    /// The live value as it would read if the service had kept to the spelling and the items of
    /// `given`.
    pub fn as_given(&self, given: &Tree, live: &Tree) -> Tree {
        match (self.leeway, &self.kind) {
            _ if !given.is_set() || !live.is_set() => live.clone(),
            (Leeway::Undone(undo), _) => undo(&self.kind.tidy(given), live),
            (Leeway::KeyCase, _) => {
                let spelling = |key: &str| {
                    let mut keys = given.entries().map(|(key, _)| key);
                    keys.find(|it| it.to_lowercase() == key.to_lowercase())
                };
                live.entries()
                    .map(|(key, value)| (spelling(key).unwrap_or(key), value))
                    .collect()
            }
            (Leeway::Order, Kind::List(item)) if Kind::Set(item.clone()).same(given, live) => {
                given.clone()
            }
            (Leeway::AddedItems, Kind::Set(item)) => {
                let is_live = |one: &&Tree| live.items().iter().any(|other| item.same(one, other));
                Tree::list(given.items().iter().filter(is_live))
            }
            _ => live.clone(),
        }
    }

    /// Whether the service already has `wanted`. A document is held when the keys that it gives
    /// are.
    pub fn holds(&self, wanted: &Tree, live: &Tree) -> bool {
        match self.kind {
            Kind::Text(Format::Document) => document::is_within(wanted, live),
            _ if self.asks_nothing(wanted) => true,
            _ if matches!(self.leeway, Leeway::Order) => {
                self.kind.same(wanted, &self.as_given(wanted, live))
            }
            _ => self.means(wanted, live),
        }
    }

    /// Whether `stored`, which may be in the service's spelling, means what is `given`.
    pub fn means(&self, given: &Tree, stored: &Tree) -> bool {
        let may_be_respelt = matches!(self.leeway, Leeway::Undone(_)) && !self.is_document();
        self.kind.same(given, stored)
            || (may_be_respelt && self.kind.same(given, &self.as_given(given, stored)))
    }
}

/// The field at a dotted path.
pub fn find<'a>(fields: &'a [Field], path: &str) -> Option<&'a Field> {
    let (name, rest) = path
        .split_once('.')
        .map_or((path, None), |(name, rest)| (name, Some(rest)));
    let field = fields.iter().find(|field| field.name == name)?;
    rest.map_or(Some(field), |rest| find(field.children(), rest))
}

/// Every field with its dotted path, parents before their children.
pub fn walk(fields: &[Field]) -> Vec<(String, &Field)> {
    fn under(field: &Field) -> impl Iterator<Item = (String, &Field)> {
        let children = walk(field.children())
            .into_iter()
            .map(|(path, child)| (format!("{}.{path}", field.name), child));
        std::iter::once((field.name.to_owned(), field)).chain(children)
    }
    fields.iter().flat_map(under).collect()
}

/// The path of every attribute, those inside objects included.
pub fn all_paths(fields: &[Field]) -> Vec<String> {
    fn parts(kind: &Kind) -> &[Field] {
        match kind {
            Kind::Object(fields) | Kind::Block(_, fields) => fields,
            Kind::List(item) | Kind::Set(item) | Kind::Map(item) => parts(item),
            _ => &[],
        }
    }

    let mut paths = Vec::new();
    for field in fields {
        paths.push(field.name.to_owned());
        let inner = all_paths(parts(&field.kind));
        paths.extend(inner.iter().map(|path| format!("{}.{path}", field.name)));
    }
    paths
}

/// The paths of the arguments that the service would be sent and that are not known yet.
pub fn unknown_arguments(fields: &[Field], config: &Tree) -> Vec<String> {
    let is_sent = |field: &Field| {
        field.children().is_empty() && !field.is_local() && field.presence != Presence::Secret
    };
    let unknown = walk(fields)
        .into_iter()
        .filter(|(path, field)| is_sent(field) && !config[path].is_wholly_known());
    unknown.map(|(path, _)| path).collect()
}
