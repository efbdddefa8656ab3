//! From a schema's keywords to the nodes of its shape.

use super::formats::Format;
use super::pattern::Pattern;
use super::shape::{ANYTHING, Bound, NOTHING, Node, NodeId, Property, Shape};
use crate::schema::document::{Address, Document};
use crate::schema::keywords::{
    AS_DECIMAL, DIGITS, NULL_IS_VALUE, SECRET, all_schemas, is_annotation, names, negates_all, subschemas,
};
use crate::schema::kinds::Kinds;
use serde_json::Value;
use std::collections::HashMap;

/// The shape, and the node of each schema that the root reaches.
pub fn shape_of<'s>(document: &Document<'s>) -> (Shape, Vec<(NodeId, &'s Value)>) {
    let mut compiler = Compiler {
        document,
        ids: HashMap::new(),
        schemas: Vec::new(),
        targets: Vec::new(),
        has_secrets: all_schemas(document.root).any(|(_, schema)| schema[SECRET] == true),
    };
    let root = compiler.id(document.root);
    let mut nodes = vec![Node::new(Kinds::ANY), Node::new(Kinds::NONE)];
    while let Some(schema) = compiler.schemas.get(nodes.len() - 2) {
        nodes.push(compiler.node(schema));
    }
    for target in compiler.targets {
        nodes[target as usize].shared = true;
    }
    (Shape::new(nodes, root), (NOTHING + 1..).zip(compiler.schemas).collect())
}

struct Compiler<'d, 's> {
    document: &'d Document<'s>,
    ids: HashMap<Address, NodeId>,
    /// The schemas that have an id, in its order, after the two constant nodes.
    schemas: Vec<&'s Value>,
    targets: Vec<NodeId>,
    has_secrets: bool,
}

impl<'s> Compiler<'_, 's> {
    fn id(&mut self, schema: &'s Value) -> NodeId {
        match schema {
            Value::Object(_) => *self.ids.entry(schema).or_insert_with(|| {
                self.schemas.push(schema);
                self.schemas.len() as NodeId + NOTHING
            }),
            Value::Bool(false) => NOTHING,
            _ => ANYTHING,
        }
    }

    fn ids(&mut self, keyword: &str, value: &'s Value) -> Vec<NodeId> {
        subschemas(keyword, value).into_iter().map(|(_, schema)| self.id(schema)).collect()
    }

    fn node(&mut self, schema: &'s Value) -> Node {
        let mut node = Node::new(Kinds::ANY);
        for (keyword, value) in self.document.keywords(schema) {
            node.opaque |= self.keyword(&mut node, keyword, value).is_none();
            node.asserts |= !is_annotation(keyword) && !matches!(keyword, "$ref" | "allOf" | "anyOf" | "oneOf");
        }
        // The shortcut has no budget to match them on.
        node.opaque |= node.pattern.iter().chain(node.patterned.iter().map(|(key, _)| key)).any(Pattern::backtracks);
        node.properties.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        for index in node.required.iter().filter_map(|name| node.position(name)).collect::<Vec<_>>() {
            node.properties[index].required = true;
        }
        node
    }

    /// Adds one keyword to a node, or gives `None` if it is left to the validator.
    fn keyword(&mut self, node: &mut Node, keyword: &str, value: &'s Value) -> Option<()> {
        let size = || value.as_f64().map(|size| size as usize);
        match keyword {
            "type" => node.kinds = node.kinds & Kinds::of_type(value),
            "not" if negates_all(value) => node.kinds = Kinds::NONE,
            "const" => node.allow(std::slice::from_ref(value)),
            "enum" => node.allow(value.as_array()?),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
                node.bounds.push(Bound::new(keyword, value)?)
            }
            "minLength" => node.length = size()?..=*node.length.end(),
            "maxLength" => node.length = *node.length.start()..=size()?,
            "minItems" => node.count = size()?..=*node.count.end(),
            "maxItems" => node.count = *node.count.start()..=size()?,
            "pattern" => node.pattern = Some(Pattern::new(value.as_str()?)?),
            "prefixItems" => node.prefix = self.ids(keyword, value),
            "items" => node.items = self.id(value),
            "required" => node.required = names(Some(value)).into_iter().map(Into::into).collect(),
            "additionalProperties" => node.additional = self.id(value),
            "properties" => {
                for (name, schema) in value.as_object()? {
                    node.properties.push(Property { name: name.clone(), node: self.id(schema), required: false });
                }
            }
            "patternProperties" => {
                for (source, schema) in value.as_object()? {
                    node.patterned.push((Pattern::new(source)?, self.id(schema)));
                }
            }
            "allOf" => node.all.extend(self.ids(keyword, value)),
            "anyOf" | "oneOf" => {
                node.is_untagged |= keyword == "anyOf";
                node.unions.push(self.ids(keyword, value));
            }
            "format" => node.format = value.as_str().and_then(Format::named),
            DIGITS => {
                (node.bounds_text, node.is_decimal) = (true, value == AS_DECIMAL);
                return None;
            }
            "$ref" | "$dynamicRef" | "$recursiveRef" => {
                let target = self.document.resolve(value);
                // Nobody can tell what lies behind a reference that is not followed.
                node.secret |= target.is_none() && self.has_secrets;
                let target = self.id(target?);
                self.targets.push(target);
                node.all.push(target);
            }
            "if" | "then" | "else" | "dependentSchemas" | "dependencies" => {
                node.maybe.extend(self.ids(keyword, value));
                return None;
            }
            "contains" | "unevaluatedItems" | "unevaluatedProperties" => {
                node.maybe_within.extend(self.ids(keyword, value));
                return None;
            }
            NULL_IS_VALUE => node.null_is_value = true,
            SECRET => node.secret |= *value == true,
            // Older drafts assert these two.
            "contentEncoding" | "contentMediaType" => return None,
            _ => return is_annotation(keyword).then_some(()),
        }
        Some(())
    }
}
