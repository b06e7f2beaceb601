//! Between the protocol's bytes and messages and `tf-provider`'s types.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tf_provider::{AttributePath, AttributePathStep, Diagnostic, Diagnostics};

use super::proto::diagnostic::Severity;
use super::proto::path::step::Selector;
use super::proto::{self, Encoded};

const NIL: &[u8] = &[0xc0];

pub fn is_null(value: &Option<Encoded>) -> bool {
    value.as_ref().is_none_or(
        |value| match (value.msgpack.as_slice(), value.json.as_slice()) {
            ([], json) => json.is_empty() || json == b"null",
            (msgpack, _) => msgpack == NIL,
        },
    )
}

pub fn null() -> Option<Encoded> {
    Some(Encoded {
        msgpack: NIL.to_vec(),
        json: Vec::new(),
    })
}

pub fn decode<'a, T: Deserialize<'a>>(
    diags: &mut Diagnostics,
    value: &'a Option<Encoded>,
) -> Option<T> {
    match value {
        Some(value) if !value.msgpack.is_empty() => {
            report(diags, "read a value", rmp_serde::from_slice(&value.msgpack))
        }
        Some(value) if !value.json.is_empty() => {
            report(diags, "read a value", serde_json::from_slice(&value.json))
        }
        _ => report(diags, "read a value", rmp_serde::from_slice(NIL)),
    }
}

pub fn encode(diags: &mut Diagnostics, value: &impl Serialize) -> Option<Encoded> {
    let msgpack = report(diags, "write a value", rmp_serde::to_vec_named(value))?;
    Some(Encoded {
        msgpack,
        json: Vec::new(),
    })
}

/// A function's arguments as one MessagePack array, which decodes as a tuple.
pub fn arguments(arguments: &[Encoded]) -> Option<Encoded> {
    const ARRAY32: u8 = 0xdd;
    let mut msgpack = vec![ARRAY32];
    msgpack.extend(u32::try_from(arguments.len()).ok()?.to_be_bytes());
    msgpack.extend(arguments.iter().flat_map(|argument| &argument.msgpack));
    Some(Encoded {
        msgpack,
        json: Vec::new(),
    })
}

/// Private state is JSON, so that a person can read it in a state file.
pub fn decode_private<T: DeserializeOwned + Default>(
    diags: &mut Diagnostics,
    bytes: &[u8],
) -> Option<T> {
    if bytes.is_empty() {
        return Some(T::default());
    }
    report(
        diags,
        "read its private state",
        serde_json::from_slice(bytes),
    )
}

pub fn encode_private(diags: &mut Diagnostics, private: &impl Serialize) -> Option<Vec<u8>> {
    report(
        diags,
        "write its private state",
        serde_json::to_vec(private),
    )
}

pub fn decode_stored(
    diags: &mut Diagnostics,
    state: &Option<proto::StoredState>,
) -> Option<serde_json::Value> {
    let json = state.as_ref().map_or(&[][..], |state| &state.json);
    report(diags, "read the stored state", serde_json::from_slice(json))
}

/// The crate's own constructors append a backtrace whenever RUST_BACKTRACE is set, which reads like
/// a crash.
pub fn diagnostic(
    summary: impl Into<String>,
    detail: impl Into<String>,
    attribute: AttributePath,
) -> Diagnostic {
    Diagnostic {
        summary: summary.into().into(),
        detail: detail.into().into(),
        attribute,
    }
}

pub fn fail(diags: &mut Diagnostics, summary: impl Into<String>, detail: impl Into<String>) {
    diags.add_error(diagnostic(summary, detail, AttributePath::root()));
}

fn report<T>(diags: &mut Diagnostics, doing: &str, result: Result<T, impl ToString>) -> Option<T> {
    result
        .map_err(|error| {
            fail(
                diags,
                format!("The provider could not {doing}"),
                error.to_string(),
            )
        })
        .ok()
}

pub fn path(path: AttributePath) -> proto::Path {
    let steps = path.steps.into_iter().map(|step| match step {
        AttributePathStep::Attribute(name) => Selector::Attribute(name.into_owned()),
        AttributePathStep::Key(key) => Selector::Key(key.into_owned()),
        AttributePathStep::Index(index) => Selector::Index(index),
    });
    proto::Path {
        steps: steps
            .map(|selector| proto::path::Step {
                selector: Some(selector),
            })
            .collect(),
    }
}

pub fn diagnostics(diags: Diagnostics) -> Vec<proto::Diagnostic> {
    let errors = diags.errors.into_iter().map(|diag| (Severity::Error, diag));
    let warnings = diags
        .warnings
        .into_iter()
        .map(|diag| (Severity::Warning, diag));

    let convert = |(severity, diag): (Severity, Diagnostic)| proto::Diagnostic {
        severity: severity.into(),
        summary: diag.summary.into_owned(),
        detail: diag.detail.into_owned(),
        path: (!diag.attribute.steps.is_empty()).then(|| path(diag.attribute)),
    };
    errors.chain(warnings).map(convert).collect()
}
