//! What only shows once generated tools are registered and dispatched.

use serde_json::json;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::Notify;
use toolwright::{Call, Context, Decision, Reconciled, Record, Runtime, Status, ToolError, tool};

#[test]
fn what_one_function_cannot_know_is_reported_at_build() {
    mod crm {
        /// A customer's status.
        #[toolwright::tool]
        pub async fn status() {}
    }
    struct Database;
    /// An order's status.
    #[tool]
    async fn status(#[state] _database: &Database, #[arg(pattern = "(")] _order: &str) {}
    /// Take a list for the whole input.
    #[tool]
    async fn sum(#[args] _numbers: Vec<u8>) {}

    let error = Runtime::builder().tools([crm::status_tool(), status_tool(), sum_tool()]).build().unwrap_err();
    assert_eq!(error.faults().len(), 4, "{error}");
    for word in ["status", "Database", "_order", "sum"] {
        assert!(error.to_string().contains(word), "{error}");
    }
}

#[tokio::test]
async fn a_plain_function_that_fails_or_panics_leaves_its_siblings_their_results() {
    /// Pick a letter.
    #[tool(effects(read), retry = false)]
    fn pick(index: usize) -> Result<char, &'static str> {
        if index == 7 { Err("unlucky") } else { Ok(['a', 'b'][index]) }
    }
    let runtime = Runtime::builder().tools([pick_tool()]).build().unwrap();
    let calls = [0, 7, 9, 1].map(|index| Call::new("pick", json!({ "index": index }).to_string()));
    let records = runtime.run("picks").open().await.unwrap().dispatch(calls).await.unwrap().into_records().unwrap();

    let statuses: Vec<_> = records.iter().map(Record::status).collect();
    assert_eq!(statuses, [Status::Success, Status::Failed, Status::Failed, Status::Success]);
    assert_eq!((records[0].text(), records[3].text()), ("a".into(), "b".into()));
    assert!(records[2].causes().concat().contains("out of bounds") && !records[2].text().contains("out of bounds"));
}

#[tokio::test(start_paused = true)]
async fn a_plain_function_can_see_that_its_call_timed_out() {
    #[derive(Default)]
    struct Signals {
        started: Notify,
        stopped: Notify,
    }
    /// Work until told to stop.
    #[tool(timeout = "1s", effects(write))]
    fn grind(#[state] signals: &Signals, #[context] context: &Context) -> &'static str {
        signals.started.notify_one();
        while !context.is_cancelled() {
            std::thread::sleep(Duration::from_millis(1));
        }
        signals.stopped.notify_one();
        "too late"
    }
    let signals = Arc::new(Signals::default());
    let runtime = Runtime::builder().tools([grind_tool()]).state(signals.clone()).build().unwrap();
    let (record, ()) = tokio::join!(runtime.call("grind", "{}"), async {
        // The paused clock stands still while a blocking task runs.
        signals.started.notified().await;
        tokio::time::advance(Duration::from_secs(1)).await;
        signals.stopped.notified().await;
    });
    assert_eq!((record.status(), record.is_in_doubt(), record.output()), (Status::Timeout, true, None));
}

#[derive(Default)]
struct Bank {
    log: Mutex<Vec<String>>,
}

#[tool]
impl Bank {
    /// Pay an amount. The bank's reply is always lost.
    #[tool(approval = is_large, reconcile = look_up, compensate = refund)]
    async fn pay(&self, amount: u32, #[arg(secret)] card: &str) -> Result<String, ToolError> {
        self.log.lock().unwrap().push(format!("paid {amount} with {card}"));
        Err(ToolError::unknown("no reply"))
    }

    async fn is_large(&self, arguments: &PayArgs, _: &Context) -> bool {
        arguments.amount > 100
    }

    async fn look_up(&self, arguments: &PayArgs, _: &Context) -> Result<Reconciled<String>, ToolError> {
        Ok(Reconciled::Committed(format!("receipt-{}", arguments.amount)))
    }

    async fn refund(&self, arguments: &PayArgs, receipt: &str, _: &Context) -> Result<(), ToolError> {
        self.log.lock().unwrap().push(format!("refunded {receipt} to {}", arguments.card));
        Ok(())
    }
}

#[tokio::test]
async fn hooks_decide_approval_settle_doubt_and_undo_with_the_real_secret() {
    let bank = Arc::new(Bank::default());
    let runtime =
        Runtime::builder().tools(bank.tools()).approver(|_| async { Ok(Decision::deny("too much")) }).build().unwrap();
    let run = runtime.run("payments").open().await.unwrap();
    let calls = [20, 200].map(|amount| Call::new("pay", json!({ "amount": amount, "card": "4242-4242" }).to_string()));
    let records = run.dispatch(calls).await.unwrap().into_records().unwrap();

    assert_eq!((records[0].text(), records[1].status()), ("receipt-20".into(), Status::Denied));
    assert!(!format!("{} {records:?}", json!(records)).contains("4242-4242"));
    assert!(run.rollback().await.unwrap().is_complete());
    assert_eq!(*bank.log.lock().unwrap(), ["paid 20 with 4242-4242", "refunded receipt-20 to 4242-4242"]);
}

#[tokio::test]
async fn a_secret_is_masked_inside_any_type() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Login {
        user: String,
        #[schemars(extend("x-secret" = true))]
        password: String,
    }
    /// Sign in.
    #[tool]
    async fn sign_in(own: Login, #[arg(secret)] spare: Option<Login>) -> usize {
        own.password.len() + spare.map_or(0, |spare| spare.user.len())
    }
    let runtime = Runtime::builder().tools([sign_in_tool()]).build().unwrap();
    let arguments = json!({ "own": { "user": "ada", "password": "hush-one" }, "spare": { "user": "hush-two", "password": "hush-three" } });
    let record = runtime.call("sign_in", arguments.to_string()).await;
    assert_eq!((record.output(), &record.input()["own"]["user"]), (Some(json!(16)), &json!("ada")));
    assert!(!json!(record).to_string().contains("hush"));
}
