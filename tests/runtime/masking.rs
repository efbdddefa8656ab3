//! What is masked in errors and results, and what must stay as it is.

use serde_json::{Value, json};
use toolwright::{ErrorKind, Record, Runtime, ToolError, tool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[expect(dead_code, reason = "only the runtime looks at it")]
struct Card {
    number: String,
    month: u8,
    year: String,
}

/// Give back what it is told to.
#[tool(effects(read), retry = false)]
async fn parrot(
    #[arg(secret)] key: Option<Value>,
    #[arg(secret)] card: Option<Card>,
    amount: Option<Value>,
    #[state] outcome: &Result<Value, (ErrorKind, String)>,
) -> Result<Value, ToolError> {
    drop((key, card, amount));
    outcome.clone().map_err(|(kind, message)| ToolError::from(message).with_kind(kind))
}

async fn call(arguments: Value, outcome: Result<Value, (ErrorKind, String)>) -> Record {
    let runtime = Runtime::builder().tools([parrot_tool()]).state(outcome).build().unwrap();
    runtime.call("parrot", arguments.to_string()).await
}

async fn shown(arguments: Value, output: Value) -> Value {
    call(arguments, Ok(output)).await.output().unwrap()
}

#[tokio::test]
async fn a_relayed_error_loses_the_passwords_and_query_values_of_its_urls() {
    for (message, masked) in [
        ("no route to postgres://app:hunter2@db:5432/shop", "no route to postgres://app:[secret]@db:5432/shop"),
        ("redis://:p@ss@cache, amqp://u:a/b?c@mq/v", "redis://:[secret]@cache, amqp://u:[secret]@mq/v"),
        ("postgres://app:2024#Winter@db/x a://u:12/b@h", "postgres://app:[secret]@db/x a://u:[secret]@h"),
        ("postgres://app:p@ss#word@db", "postgres://app:[secret]@db"),
        ("a://u:1x@h,b://u:2x@h", "a://u:[secret]@h,b://u:[secret]@h"),
        ("for url (https://api.test/v1?q=tea&k=abc).", "for url (https://api.test/v1?q=[secret]&k=[secret])."),
        ("'https://ghp_1@git.test/r#access=abc'", "'https://[secret]@git.test/r#access=[secret]'"),
        ("http://h/?to=http://u:pw@é/?a=é&b=", "http://h/?to=[secret]?a=[secret]&b="),
    ] {
        for kind in [ErrorKind::Unclassified, ErrorKind::Transient, ErrorKind::Unknown] {
            let record = call(json!({}), Err((kind, message.into()))).await;
            assert_eq!((record.error().unwrap(), record.causes()), (masked, &[message.to_owned()][..]));
        }
    }
    let harmless = "why? a=b, see http://h:80/@me#top, ssh://git@h/r, http://[::1]/@a or mail a:b@c";
    let record = call(json!({}), Err((ErrorKind::Unclassified, harmless.into()))).await;
    assert_eq!((record.error().unwrap(), record.causes().len()), (harmless, 0));
}

#[tokio::test]
async fn an_answer_keeps_its_links_and_loses_only_credentials() {
    let message = "sign in at https://id.test/?client_id=7&state=x, not https://u:pw@id.test/?apiKey=abc";
    for kind in [ErrorKind::Permanent, ErrorKind::Failed] {
        assert_eq!(
            call(json!({}), Err((kind, message.into()))).await.error().unwrap(),
            "sign in at https://id.test/?client_id=7&state=x, not https://u:[secret]@id.test/?apiKey=[secret]"
        );
    }
}

#[tokio::test]
async fn a_secret_url_is_masked_whole() {
    let url = "https://hooks.test/T1/B2?x=1";
    let record = call(json!({ "key": url }), Err((ErrorKind::Unclassified, format!("{url} is down")))).await;
    assert_eq!((record.error().unwrap(), record.causes().len()), ("[secret] is down", 0));
}

#[tokio::test]
async fn a_secret_is_found_however_it_is_percent_encoded() {
    let key = json!({ "key": "a b+c/d€%41" });
    for encoded in ["a%20b%2Bc%2Fd%E2%82%AC%2541", "a+b%2bc%2fd%e2%82%ac%2541", "a%20b+c/d%E2%82%AC%41"] {
        assert_eq!(shown(key.clone(), json!(format!("100% /{encoded}/é"))).await, "100% /[secret]/é");
        let record = call(key.clone(), Err((ErrorKind::Permanent, format!("bad: {encoded}")))).await;
        assert_eq!(record.error(), Some("bad: [secret]"));
    }
    assert_eq!(shown(json!({ "key": "p@s!" }), json!("as%20p%40s%21")).await, "as%20[secret]");
}

#[tokio::test]
async fn a_secret_is_found_however_often_it_is_quoted() {
    for key in ["say \"sesame\"\n", r"back\slash\", "plain-text"] {
        let (mut quoted, mut masked) = (key.to_owned(), "[secret]".to_owned());
        for _ in 0..4 {
            let seen = shown(json!({ "key": key }), json!(quoted)).await;
            assert_eq!(seen.as_str().unwrap().replace('\\', ""), masked.replace('\\', ""));
            assert!(key != "plain-text" || seen == masked, "{seen}");
            (quoted, masked) = (json!([quoted]).to_string(), json!([masked]).to_string());
        }
    }
}

proptest::proptest! {
    #![proptest_config(toolwright_tests::seeded(200))]

    #[test]
    fn no_mixture_of_escapes_hides_a_secret_or_breaks_the_masking(
        key in "k[a%+\\\\\"é€ 4]{5,9}",
        around in proptest::array::uniform2("([%+\\\\é€4&?=@: ]|://|%C3|%5c){0,8}"),
    ) {
        let text = format!("{}{key}{}", around[0], around[1]);
        let tokio = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        for outcome in [Ok(json!(text)), Err((ErrorKind::Unclassified, text.clone()))] {
            let record = tokio.block_on(call(json!({ "key": key }), outcome));
            assert!(record.text().contains("[secret]") && !record.text().contains('k'), "{record:?}");
        }
    }
}

#[tokio::test]
async fn a_short_secret_leaves_an_ordinary_result_whole() {
    let card = json!({ "card": { "number": "4111222233334444", "month": 12, "year": "2026" }, "amount": 12 });
    let ordinary = json!({ "amount": 12, "date": "2026-12-29", "note": "12 eggs in 2026", "items": [12, "12"] });
    assert_eq!(shown(card.clone(), ordinary.clone()).await, ordinary);
    assert_eq!(
        shown(card, json!({ "month": 12, "debug": r#"number: "4111222233334444", Year: Some("2026")"# })).await,
        json!({ "month": "[secret]", "debug": r#"number: "[secret]", Year: Some("[secret]")"# })
    );

    let ordinary = json!({ "count": 2026, "date": "2026-12-29", "total": "1.2026", "id": "A2026" });
    assert_eq!(shown(json!({ "key": "2026" }), ordinary.clone()).await, ordinary);
    assert_eq!(shown(json!({ "key": "2026" }), json!("you typed 2026.")).await, "you typed [secret].");
    assert_eq!(shown(json!({ "key": "2500", "amount": 2500 }), json!("paid 2500")).await, "paid 2500");
    assert_eq!(
        shown(json!({ "key": 123_456 }), json!([123_456, 91_234_567, "order 1234567"])).await,
        json!(["[secret]", 91_234_567, "order 1234567"])
    );
}
