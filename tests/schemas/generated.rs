//! Random schemas, and values shaped after a schema.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use serde_json::{Value, json};

fn leaf() -> impl Strategy<Value = Value> {
    select(vec![
        json!({ "type": "string" }),
        json!({ "type": "string", "minLength": 1, "maxLength": 2 }),
        json!({ "type": ["string", "null"], "pattern": "^[0-9]" }),
        json!({ "type": "integer" }),
        json!({ "type": "integer", "minimum": 0, "exclusiveMaximum": 2.5 }),
        json!({ "type": ["integer", "null"], "multipleOf": 2, "default": null }),
        json!({ "type": "number", "exclusiveMinimum": -1, "maximum": 2.5 }),
        json!({ "type": ["boolean", "integer"] }),
        json!({ "type": "boolean" }),
        json!({ "enum": ["a", "1", null] }),
        json!({ "enum": [1, 2] }),
        json!({ "const": "é" }),
        json!({ "$ref": "#/$defs/Count" }),
        json!({ "$ref": "#/$defs/Count", "maximum": 1 }),
    ])
}

fn object(values: BoxedStrategy<Value>) -> impl Strategy<Value = Value> {
    (btree_map("[a-c]", (values, any::<bool>()), 1..4), any::<bool>()).prop_map(|(fields, closed)| {
        let required: Vec<_> =
            fields.iter().filter(|(_, (_, required))| *required).map(|(name, _)| name.clone()).collect();
        let properties: Value = fields.into_iter().map(|(name, (schema, _))| (name, schema)).collect();
        let mut object = json!({ "type": "object", "properties": properties, "required": required });
        if closed {
            object["additionalProperties"] = false.into();
        }
        object
    })
}

fn tagged(mut object: Value, tag: usize) -> Value {
    object["properties"]["tag"] = json!({ "const": format!("t{tag}") });
    object["required"].as_array_mut().unwrap().push("tag".into());
    object
}

/// The schema of a tool's arguments. With `exotic`, it also has what no strict mode can express.
pub fn schema(exotic: bool) -> impl Strategy<Value = Value> {
    let nested = leaf().prop_recursive(3, 12, 3, move |inner| {
        let mut forms = vec![
            object(inner.clone()).boxed(),
            inner.clone().prop_map(|items| json!({ "type": "array", "items": items, "maxItems": 2 })).boxed(),
            vec(inner.clone(), 2..4).prop_map(|branches| json!({ "anyOf": branches })).boxed(),
            vec(object(inner.clone()), 2).prop_map(|branches| json!({ "oneOf": branches.into_iter().zip(0..).map(|(object, tag)| tagged(object, tag)).collect::<Value>() })).boxed(),
        ];
        if exotic {
            forms.push(inner.clone().prop_map(|rest| json!({ "type": "object", "additionalProperties": rest })).boxed());
            forms.push(vec(object(inner.clone()), 2).prop_map(|parts| json!({ "allOf": parts })).boxed());
            for keyword in ["oneOf", "allOf", "prefixItems"] {
                forms.push(vec(inner.clone(), 2).prop_map(move |parts| json!({ keyword: parts })).boxed());
            }
            forms.push(vec(inner, 2).prop_map(|parts| json!({ "anyOf": [parts[0]], "not": parts[1] })).boxed());
        }
        Union::new(forms)
    });
    object(nested.boxed()).prop_map(|mut root| {
        root["$defs"] = json!({ "Count": count() });
        root
    })
}

fn count() -> Value {
    json!({ "type": "integer", "minimum": 0 })
}

/// A value of the schema's types, whatever its bounds. With `sloppy`, it has a model's slips too.
pub fn value(schema: &Value, sloppy: bool) -> BoxedStrategy<Value> {
    let fitting = fitting(schema, sloppy);
    if !sloppy {
        return fitting;
    }
    let stray =
        select(vec![json!(null), json!("null"), json!(2.0), json!(0.5), json!("a"), json!([]), json!({ "z": 1 })]);
    let as_text = fitting.clone().prop_map(|value| value.to_string().into());
    prop_oneof![14 => fitting, 1 => as_text, 1 => stray].boxed()
}

fn fitting(schema: &Value, sloppy: bool) -> BoxedStrategy<Value> {
    let each = |list: &Value| list.as_array().unwrap().iter().map(|part| value(part, sloppy)).collect::<Vec<_>>();
    if let Some(branches) = ["anyOf", "oneOf", "allOf"].iter().find_map(|keyword| schema.get(keyword)) {
        return Union::new(each(branches)).boxed();
    }
    if let Some(listed) = schema.get("prefixItems") {
        return each(listed).prop_map(Value::from).boxed();
    }
    if let Some(values) = schema["enum"].as_array().cloned().or(schema.get("const").map(|one| vec![one.clone()])) {
        return select(values).boxed();
    }
    let of_type = |name: &Value| match name.as_str().unwrap() {
        "null" => Just(Value::Null).boxed(),
        "boolean" => any::<bool>().prop_map(Value::from).boxed(),
        "integer" => (-1..4).prop_map(Value::from).boxed(),
        "number" => select(vec![json!(-1), json!(-1.0), json!(0.5), json!(2), json!(2.5), json!(2.75)]).boxed(),
        "string" => select(vec!["", "1", "é🦀", "a\n", "null", "[1]"]).prop_map(Value::from).boxed(),
        "array" => vec(value(&schema["items"], sloppy), 0..4).prop_map(Value::from).boxed(),
        _ => members(schema, sloppy),
    };
    match &schema["type"] {
        Value::Array(names) => Union::new(names.iter().map(of_type)).boxed(),
        Value::Null => fitting(&count(), sloppy),
        name => of_type(name),
    }
}

fn members(schema: &Value, sloppy: bool) -> BoxedStrategy<Value> {
    let Some(properties) = schema["properties"].as_object() else {
        return btree_map("[x-z]", value(&schema["additionalProperties"], sloppy), 0..3)
            .prop_map(Value::from_iter)
            .boxed();
    };
    let member = |(name, field): (&String, &Value)| {
        let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let (name, value) = (name.clone(), value(field, sloppy));
        (value, 0..20).prop_map(move |(value, die)| {
            let absent = if is_required { sloppy && die == 0 } else { die < 7 };
            (!absent).then(|| (name.clone(), value))
        })
    };
    properties
        .iter()
        .map(member)
        .collect::<Vec<_>>()
        .prop_map(|members| members.into_iter().flatten().collect())
        .boxed()
}
