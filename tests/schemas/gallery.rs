//! Rust types of every shape that serde has, each with values to send.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use toolwright::Tool;

macro_rules! types {
    ($($item:item)*) => { $(#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)] $item)* };
}
pub(crate) use types;

types! {
    pub struct Field<T> { v: T }
    pub struct Empty {}

    /// A place on the map.
    pub struct Point { x: i32, y: i32 }

    pub struct Options {
        tags: Option<Vec<String>>,
        /// Where to start.
        from: Option<Point>,
        unit: Option<Unit>,
        #[serde(default)]
        page: u32,
    }

    #[serde(rename_all = "lowercase")]
    pub enum Unit {
        /// Metres and grams.
        Metric,
        /// Feet and ounces.
        Imperial,
    }

    pub enum External { Stop, Say(String), Move { to: Point }, Pair(u8, bool) }

    #[serde(tag = "kind", rename_all = "lowercase")]
    pub enum Internal { Stop, Seek { to: u32 }, Jump { to: String }, At(Point) }

    #[serde(tag = "t", content = "c")]
    pub enum Adjacent { Stop, Count(u16), At(Point) }

    #[serde(untagged)]
    pub enum Untagged { Count(u32), Name(String), At(Point) }

    #[serde(tag = "speed")]
    pub enum Speed { Slow, Fast { boost: bool } }

    pub struct Flat { name: String, #[serde(flatten)] at: Point }
    pub struct FlatEnum { id: u8, #[serde(flatten)] action: Internal }
    pub struct FlatEnums { #[serde(flatten)] action: Internal, #[serde(flatten)] speed: Speed }
    pub struct FlatExternal { id: u8, #[serde(flatten)] action: External }
    pub struct FlatOption { id: u8, #[serde(flatten)] speed: Option<Speed> }
    pub struct FlatMap { id: u8, #[serde(flatten)] rest: BTreeMap<String, u8> }

    pub struct Tree { value: u8, children: Vec<Tree> }

    #[serde(tag = "op", rename_all = "lowercase")]
    pub enum Filter { Is { name: String }, Not { of: Box<Filter> }, All { of: Vec<Filter> }, Tree(Tree) }

    pub struct Keywords { title: String, r#type: String, format: String, properties: Vec<String> }
}

/// A tool that takes `T` and returns it.
pub fn taking<T: Serialize + DeserializeOwned + JsonSchema + Send + 'static>(name: &'static str) -> Tool {
    Tool::builder(name, "Hand it back.", |args: T, _| async { Ok(args) }).build()
}

pub struct Exhibit {
    pub tool: Tool,
    /// Arguments that come back exactly as they were sent.
    pub samples: Vec<Value>,
}

pub fn gallery() -> Vec<Exhibit> {
    macro_rules! exhibits {
        ($($name:ident: $type:ty = $samples:tt;)*) => {
            vec![$(Exhibit {
                tool: taking::<$type>(stringify!($name)),
                samples: serde_json::from_value(json!($samples)).unwrap(),
            }),*]
        };
    }
    exhibits! {
        empty: Empty = [{}];
        numbers: Field<(u8, i64, u64, f32)> = [{ "v": [255, i64::MIN, u64::MAX, 0.5] }];
        options: Options = [
            { "tags": null, "from": null, "unit": null, "page": 0 },
            { "tags": ["a"], "from": { "x": 1, "y": 2 }, "unit": "metric", "page": 3 }
        ];
        map: Field<BTreeMap<String, Point>> = [{ "v": { "home": { "x": 1, "y": 2 } } }];
        numbered_map: Field<BTreeMap<u8, bool>> = [{ "v": { "7": true } }];
        set: Field<BTreeSet<char>> = [{ "v": ["a", "é"] }];
        array: Field<[Option<u8>; 2]> = [{ "v": [1, null] }];
        external: Field<Vec<External>> = [{ "v": ["Stop", { "Say": "hi" }, { "Move": { "to": { "x": 1, "y": 2 } } }, { "Pair": [1, true] }] }];
        internal: Field<Vec<Internal>> = [{ "v": [{ "kind": "stop" }, { "kind": "seek", "to": 1 }, { "kind": "at", "x": 1, "y": 2 }] }];
        optional_internal: Field<Option<Internal>> = [{ "v": null }, { "v": { "kind": "jump", "to": "9" } }];
        adjacent: Field<Vec<Adjacent>> = [{ "v": [{ "t": "Stop" }, { "t": "Count", "c": 1 }, { "t": "At", "c": { "x": 1, "y": 2 } }] }];
        untagged: Field<Vec<Untagged>> = [{ "v": [1, "1", { "x": 1, "y": 2 }] }];
        root_enum: Internal = [{ "kind": "stop" }, { "kind": "jump", "to": "end" }];
        flat: Flat = [{ "name": "a", "x": 1, "y": 2 }];
        flat_enum: Field<FlatEnum> = [{ "v": { "id": 1, "kind": "seek", "to": 2 } }];
        flat_enums: FlatEnums = [{ "kind": "seek", "to": 2, "speed": "Fast", "boost": true }, { "kind": "stop", "speed": "Slow" }];
        flat_external: FlatExternal = [{ "id": 1, "Say": "hi" }];
        flat_option: FlatOption = [{ "id": 1 }, { "id": 1, "speed": "Fast", "boost": false }];
        flat_map: FlatMap = [{ "id": 1, "more": 2 }];
        recursive_root: Tree = [{ "value": 1, "children": [{ "value": 2, "children": [] }] }];
        recursive_enum: Field<Filter> = [
            { "v": { "op": "not", "of": { "op": "all", "of": [{ "op": "is", "name": "a" }] } } },
            { "v": { "op": "tree", "value": 1, "children": [{ "value": 2, "children": [] }] } }
        ];
        recursive_root_enum: Filter = [{ "op": "not", "of": { "op": "is", "name": "a" } }];
        any: Field<Value> = [{ "v": [1, { "a": null }] }];
        keywords: Keywords = [{ "title": "a", "type": "b", "format": "uint32", "properties": [] }];
    }
}
