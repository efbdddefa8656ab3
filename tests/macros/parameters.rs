use crate::{call, failure, output};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toolwright::{Context, tool};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Order {
    Newest,
    Oldest,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Address {
    city: String,
}

#[tokio::test]
async fn the_function_stays_callable_beside_its_tool() {
    /// Add two numbers.
    #[tool]
    async fn add(a: i64, b: i64) -> i64 {
        a + b
    }
    assert_eq!(add(2, 3).await, 5);
    assert_eq!(output(&add_tool(), json!({ "a": 2, "b": 3 })).await, 5);
    assert_eq!(add_tool().input_schema()["required"], json!(["a", "b"]));
    assert_eq!(add_tool().input_schema()["additionalProperties"], false);
}

#[tokio::test]
async fn a_tool_without_parameters_has_empty_properties() {
    /// Check the line.
    #[tool]
    async fn ping() {}
    assert_eq!(ping_tool().input_schema()["type"], "object");
    assert_eq!(ping_tool().input_schema()["properties"], json!({}));
    assert!(call(&ping_tool(), json!({})).await.is_ok());
    assert!(failure(&ping_tool(), json!({ "host": "a" })).await.contains("host"));
}

#[tokio::test]
async fn schema_and_decoder_agree_on_aliases_raw_names_and_renames() {
    type Maybe = Option<u8>;
    /// Describe a thing.
    #[tool]
    async fn r#match(r#type: String, level: Maybe, #[arg(rename = "dry-run")] dry_run: bool) -> String {
        format!("{type} {level:?} {dry_run}")
    }
    let tool = match_tool();
    assert_eq!(tool.name(), "match");
    assert_eq!(tool.input_schema()["required"], json!(["type", "dry-run"]));
    assert_eq!(output(&tool, json!({ "type": "a", "dry-run": true })).await, "a None true");
    assert_eq!(output(&tool, json!({ "type": "a", "level": 2, "dry-run": true })).await, "a Some(2) true");
    assert!(failure(&tool, json!({ "type": "a", "dry_run": true })).await.contains("dry_run"));
}

#[tokio::test]
async fn borrowed_parameters_are_decoded_owned_and_lent() {
    /// Show what arrived.
    #[tool]
    async fn show(
        text: &str,
        ids: &[u32],
        file: &Path,
        home: &Address,
        note: Option<&str>,
        more: Option<&[u8]>,
        work: Option<&Address>,
    ) -> String {
        format!("{text}|{ids:?}|{}|{}|{note:?}|{more:?}|{work:?}", file.display(), home.city)
    }
    let arguments = json!({ "text": "a\"\n", "ids": [1], "file": "x/y", "home": { "city": "Oslo" }, "note": "n" });
    assert_eq!(output(&show_tool(), arguments.clone()).await, "a\"\n|[1]|x/y|Oslo|Some(\"n\")|None|None");
    let decoded: ShowArgs = serde_json::from_value(arguments).unwrap();
    assert_eq!(decoded.file, PathBuf::from("x/y"));
}

#[tokio::test]
async fn defaults_fill_what_is_left_out_and_show_in_the_schema() {
    const LANGUAGE: &str = "en";
    /// Search.
    #[tool]
    async fn search(
        #[arg(default = 10)] limit: u32,
        #[arg(default = "all")] area: String,
        #[arg(default = LANGUAGE)] language: &str,
        #[arg(default = &[1, 2])] shelves: &[u8],
        #[arg(default = Some("any"))] author: Option<&str>,
        #[arg(default)] exact: bool,
        #[arg(default = Order::Oldest)] order: Order,
    ) -> String {
        format!("{limit} {area} {language} {shelves:?} {author:?} {exact} {}", matches!(order, Order::Oldest))
    }
    let tool = search_tool();
    assert_eq!(output(&tool, json!({})).await, "10 all en [1, 2] Some(\"any\") false true");
    let given = json!({ "limit": 1, "author": null, "order": "newest" });
    assert_eq!(output(&tool, given).await, "1 all en [1, 2] None false false");
    assert_eq!(tool.input_schema()["properties"]["limit"]["default"], 10);
    assert_eq!(tool.input_schema()["properties"]["language"]["default"], "en");
}

#[tokio::test]
async fn every_advertised_constraint_is_enforced() {
    const MOST: u64 = 50;
    #[derive(Deserialize, JsonSchema)]
    struct Code(#[expect(dead_code)] String);
    /// Take constrained values.
    #[tool]
    #[allow(unused_variables)]
    async fn take(
        #[arg(range(min = 1, max = MOST), example = 7)] count: Option<u32>,
        #[arg(range(min = -0.5, max = 0.5))] bias: Option<f64>,
        #[arg(range(max = 9_007_199_254_740_993))] id: Option<u64>,
        #[arg(length(min = 2))]
        #[arg(pattern = "^[a-z]+$")]
        word: Option<&str>,
        #[arg(length(max = 1))] list: Option<Vec<u8>>,
        #[arg(length(max = 1))] map: Option<BTreeMap<String, u8>>,
        #[arg(length(max = 3))] code: Option<Code>,
    ) {
    }
    let tool = take_tool();
    assert_eq!(tool.input_schema()["properties"]["count"]["examples"], json!([7]));
    for (name, good, bad) in [
        ("count", json!(50), json!(51)),
        ("count", json!(1), json!(0)),
        ("bias", json!(-0.5), json!(-0.6)),
        ("id", json!(9_007_199_254_740_993_u64), json!(9_007_199_254_740_994_u64)),
        ("word", json!("ab"), json!("a")),
        ("word", json!("ab"), json!("AB")),
        ("list", json!([1]), json!([1, 2])),
        ("map", json!({ "a": 1 }), json!({ "a": 1, "b": 2 })),
        ("code", json!("abc"), json!("abcd")),
    ] {
        assert!(call(&tool, json!({ name: good })).await.is_ok(), "{name} = {good}");
        assert!(failure(&tool, json!({ name: bad })).await.contains(&format!("/{name}")), "{name} = {bad}");
    }
}

#[tokio::test]
async fn an_f32_keeps_the_digits_it_was_written_with() {
    const LEAST: f32 = 0.1;
    /// Set the heat.
    #[tool]
    async fn heat(#[arg(range(min = LEAST), default = 0.7)] level: f32) -> f32 {
        level
    }
    assert_eq!(heat_tool().input_schema()["properties"]["level"]["default"], 0.7);
    assert_eq!(output(&heat_tool(), json!({ "level": 0.1 })).await, 0.1);
}

#[test]
fn a_range_never_widens_what_the_type_can_hold() {
    /// Set a level.
    #[tool]
    async fn set(#[arg(range(min = -5, max = 300))] level: u8) -> u8 {
        level
    }
    let tool = set_tool();
    let level = &tool.input_schema()["properties"]["level"];
    assert_eq!((&level["minimum"], &level["maximum"]), (&json!(0), &json!(255)));
}

#[test]
fn secrets_are_marked_in_the_schema_and_masked_in_debug() {
    /// Sign in.
    #[tool]
    async fn sign_in(user: &str, #[arg(secret, default = "letmein")] password: &str, order: Order) -> bool {
        user == password && matches!(order, Order::Newest)
    }
    let schema = sign_in_tool().input_schema().clone();
    assert_eq!(schema["properties"]["password"]["x-secret"], true);
    assert!(!schema.to_string().contains("letmein"));
    let arguments: SignInArgs =
        serde_json::from_value(json!({ "user": "ada", "password": "hunter2", "order": "newest" })).unwrap();
    assert_eq!(format!("{arguments:?}"), r#"SignInArgs { user: "ada", password: [secret], order: .. }"#);
}

#[test]
fn the_argument_struct_takes_only_an_object_with_each_known_key_once() {
    /// Move.
    #[tool]
    async fn step(x: u8) -> u8 {
        x
    }
    assert_eq!(step_tool().name(), "step");
    let error = |text| serde_json::from_str::<StepArgs>(text).unwrap_err().to_string();
    assert!(error("[1]").contains("expected an object"));
    assert!(error("{}").contains("missing field `x`"));
    assert!(error(r#"{"x":1,"x":2}"#).contains("duplicate field `x`"));
    assert!(error(r#"{"x":1,"y":2}"#).contains("unknown field `y`"));
    assert_eq!(serde_json::from_str::<StepArgs>(r#"{"\u0078":1}"#).unwrap().x, 1);
}

#[tokio::test]
async fn an_existing_struct_can_be_the_whole_input() {
    /// Name the city.
    #[tool]
    async fn city(#[args] Address { city }: Address) -> String {
        city
    }
    /// Measure the city's name.
    #[tool]
    async fn measure(#[args] address: &Address) -> usize {
        address.city.len()
    }
    assert_eq!(output(&city_tool(), json!({ "city": "Lima" })).await, "Lima");
    assert_eq!(output(&measure_tool(), json!({ "city": "Lima" })).await, 4);
}

#[tokio::test]
async fn state_and_context_reach_the_function_and_not_the_model() {
    struct Token(&'static str);
    /// Say who asks.
    #[tool]
    async fn who(#[state] token: &Token, #[context] lent: &Context, #[context] owned: Context) -> String {
        format!("{} {} {}", token.0, lent.iteration(), owned.iteration())
    }
    let tool = who_tool();
    let context = Context::builder().state(Token("t")).iteration(4).build();
    assert_eq!(tool.input_schema()["properties"], json!({}));
    assert_eq!(tool.call(json!({}), &context).await.unwrap(), "t 4 4");
    assert!(tool.call(json!({ "token": "forged" }), &context).await.is_err());
    assert!(format!("{:?}", call(&tool, json!({})).await.unwrap_err()).contains("Token"));
}

#[tokio::test]
async fn a_parameter_follows_its_cfg() {
    /// Count.
    #[tool]
    async fn count(
        #[cfg(false)] gone: Missing,
        #[cfg(false)]
        #[state]
        also: &Missing,
        #[cfg(test)] kept: u8,
    ) -> u8 {
        kept
    }
    assert_eq!(count_tool().input_schema()["required"], json!(["kept"]));
    assert_eq!(output(&count_tool(), json!({ "kept": 1 })).await, 1);
}
