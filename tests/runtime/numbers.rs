//! Numbers that a `serde_json::Value` cannot hold.

use serde_json::json;
use toolwright::policy::Verdict;
use toolwright::{Decision, Part, Runtime, Status, tool};

use crate::scripted::{Act, Log, with};

const WEI: u128 = 25_000_000_000_000_000_001;

/// Send tokens.
#[tool(effects(write), approval)]
async fn send(wei: u128, #[arg(secret)] key: Option<String>) -> Vec<u128> {
    drop(key);
    vec![wei]
}

#[tokio::test]
async fn a_long_integer_is_exact_wherever_it_is_shown_or_serialised() {
    for key in ["null", r#""hunter2""#] {
        let seen = Log::new();
        let outside = seen.clone();
        let builder = Runtime::builder().tools([send_tool()]).approver(move |approval| {
            outside.write(approval.arguments().to_string());
            outside.write(json!(approval).to_string());
            async { Ok(Decision::Approve) }
        });
        let record = builder.build().unwrap().call("send", format!(r#"{{"wei":{WEI},"key":{key}}}"#)).await;
        seen.write(record.input().to_string());
        seen.write(record.output().unwrap().to_string());
        for text in seen.lines() {
            assert!(text.contains(&WEI.to_string()), "{text}");
        }
        let line = serde_json::to_string(&record).unwrap();
        assert!(line.contains(&format!(r#""wei":{WEI}"#)) && line.contains(&format!(r#""output":[{WEI}]"#)), "{line}");
        assert_eq!(record.shown().iter().map(Part::to_text).collect::<Vec<_>>(), [format!("[{WEI}]")]);
        assert_eq!(record.output_as::<Vec<u128>>().unwrap(), [WEI]);
    }
}

#[tokio::test]
async fn only_a_number_that_would_be_rounded_becomes_a_string() {
    let runtime = with([Log::new().reader("any", [Act::Succeed])]).build().unwrap();
    let sent =
        r#"{"a":[18446744073709551615,-9223372036854775808,0.30000000000000004,1e300,1.50,0.12345678901234567891]}"#;
    let expected = match toolwright_tests::values_keep_digits() {
        true => serde_json::from_str(sent).unwrap(),
        false => json!({ "a": [u64::MAX, i64::MIN, 0.1 + 0.2, 1e300, 1.5, "0.12345678901234567891"] }),
    };
    assert_eq!(runtime.call("any", sent).await.input(), expected);
}

#[tokio::test]
async fn a_hook_reads_every_digit() {
    #[derive(serde::Deserialize)]
    struct Amount {
        wei: u128,
    }
    let builder = Runtime::builder().tools([send_tool()]).approver(|_| async { Ok(Decision::Approve) });
    let builder = builder.before_call(|call, _| async move {
        match call.arguments_as() {
            Ok(Amount { wei: ..WEI }) => Verdict::Allow,
            _ => Verdict::deny("too much"),
        }
    });
    let runtime = builder.build().unwrap();
    for (wei, status) in [(WEI - 1, Status::Success), (WEI, Status::Denied), (u128::MAX, Status::Denied)] {
        assert_eq!(runtime.call("send", format!(r#"{{"wei":{wei}}}"#)).await.status(), status);
    }
}
