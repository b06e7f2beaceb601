//! From `tf-provider`'s schemas to the protocol's.

use std::collections::HashMap;

use tf_provider::schema::{
    Attribute, AttributeConstraint, AttributeType, Block, Description, FunctionSchema, NestedBlock,
    Schema, StringKind,
};

use super::proto::{self, Markup, Nesting};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    WriteOnly,
    Sensitive,
}

pub fn schema(schema: &Schema, secrets: Secrets) -> proto::Schema {
    proto::Schema {
        version: schema.version,
        block: Some(block(&schema.block, secrets)),
    }
}

fn block(source: &Block, secrets: Secrets) -> proto::Block {
    let nested = |(name, nested): (&String, &NestedBlock)| {
        // An optional block is served as a single one, so that users write `spot.max_price` and not
        // `spot[0]`.
        let (inner, nesting, count) = match nested {
            NestedBlock::Optional(inner) => (inner, Nesting::Single, 0),
            NestedBlock::Single(inner) => (inner, Nesting::Single, 1),
            NestedBlock::List(inner) => (inner, Nesting::List, 0),
            NestedBlock::Set(inner) => (inner, Nesting::Set, 0),
            NestedBlock::Map(inner) => (inner, Nesting::Map, 0),
            NestedBlock::Group(inner) => (inner, Nesting::Group, 0),
        };
        proto::NestedBlock {
            name: name.clone(),
            block: Some(block(inner, secrets)),
            nesting: nesting.into(),
            min_items: count,
            max_items: count,
        }
    };
    proto::Block {
        attributes: attributes(&source.attributes, secrets),
        blocks: source.blocks.iter().map(nested).collect(),
        description: source.description.content.clone(),
        markup: markup(&source.description),
        deprecated: source.deprecated,
    }
}

fn attributes(source: &HashMap<String, Attribute>, secrets: Secrets) -> Vec<proto::Attribute> {
    use AttributeConstraint::{Computed, Optional, OptionalComputed, Required};
    let convert = |(name, attribute): (&String, &Attribute)| {
        let nested = match &attribute.attr_type {
            AttributeType::AttributeSingle(inner) => Some((inner, Nesting::Single)),
            AttributeType::AttributeList(inner) => Some((inner, Nesting::List)),
            AttributeType::AttributeSet(inner) => Some((inner, Nesting::Set)),
            AttributeType::AttributeMap(inner) => Some((inner, Nesting::Map)),
            _ => None,
        };
        proto::Attribute {
            name: name.clone(),
            // The CLIs refuse a schema that gives both a type and nested attributes.
            r#type: if nested.is_some() {
                Vec::new()
            } else {
                attribute.attr_type.to_string().into_bytes()
            },
            nested: nested.map(|(inner, nesting)| proto::NestedAttributes {
                attributes: attributes(inner, secrets),
                nesting: nesting.into(),
            }),
            description: attribute.description.content.clone(),
            markup: markup(&attribute.description),
            required: attribute.constraint == Required,
            optional: matches!(attribute.constraint, Optional | OptionalComputed),
            computed: matches!(attribute.constraint, Computed | OptionalComputed),
            sensitive: attribute.sensitive,
            write_only: attribute.sensitive && secrets == Secrets::WriteOnly,
            deprecated: attribute.deprecated,
        }
    };

    source.iter().map(convert).collect()
}

pub fn signature(function: &FunctionSchema) -> proto::Signature {
    let parameters = function
        .parameters
        .iter()
        .map(|parameter| proto::signature::Parameter {
            name: parameter.name.clone(),
            r#type: parameter.param_type.to_string().into_bytes(),
            allow_null: parameter.allow_null,
            allow_unknown: parameter.allow_unknown,
            description: parameter.description.content.clone(),
            markup: markup(&parameter.description),
        });
    proto::Signature {
        parameters: parameters.collect(),
        result: Some(proto::signature::Result {
            r#type: function.return_type.to_string().into_bytes(),
        }),
        summary: function.summary.clone(),
        description: function.description.content.clone(),
        markup: markup(&function.description),
    }
}

fn markup(description: &Description) -> i32 {
    if description.kind == StringKind::Markdown {
        Markup::Markdown
    } else {
        Markup::Plain
    }
    .into()
}
