//! Stored deadlines, from which "absent" is measured after a crash.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, advance, sleep};
use toolwright::testing::intercept;
use toolwright::{Context, Journal, Reconciled, Runtime, ToolError, tool};

use crate::shop::{calls, done};

/// When each payment lands.
type Bank = Arc<Mutex<Vec<Instant>>>;

/// Send a payment that lands just inside the timeout.
#[tool(timeout = "3s", effects(write), reconcile = find)]
async fn pay(#[state] bank: &Bank) {
    bank.lock().unwrap().push(Instant::now() + Duration::from_millis(2990));
}

async fn find(_: &PayArgs, context: &Context) -> Result<Reconciled<()>, ToolError> {
    let has_landed = context.state::<Bank>()?.lock().unwrap().iter().any(|at| *at <= Instant::now());
    Ok(if has_landed { Reconciled::Committed(()) } else { Reconciled::Absent })
}

#[tokio::test(start_paused = true)]
async fn a_stall_while_opening_never_shortens_the_wait_for_a_lost_request() {
    for stalled in [0, 1] {
        let (bank, journal) = (Bank::default(), Journal::memory().with_lease(Duration::from_millis(30)));
        let mut openings = 0;
        let mut open = async |journal: Journal| {
            let stalls = openings == stalled;
            openings += 1;
            let journal = intercept(&journal, move |boundary| {
                // The database has read its clock, and its reply is yet to be seen.
                if stalls && boundary.to_string() == "after write 1 (lease taken)" {
                    pin!(advance(Duration::from_millis(2500))).now_or_never();
                }
                Ok(())
            });
            let runtime = Runtime::builder().tools([pay_tool()]).state(bank.clone()).settling_time(Duration::ZERO);
            runtime.journal(journal).build().unwrap().run("r").open().await.unwrap()
        };
        let dying =
            intercept(&journal, |at| if at.to_string().contains("ended") { Err("killed".into()) } else { Ok(()) });
        open(dying).await.dispatch(calls(&["pay"])).await.unwrap_err();
        sleep(Duration::from_millis(40)).await;

        let record = done(open(journal).await.resume().await).remove(0);
        assert_eq!((record.is_success(), bank.lock().unwrap().len()), (true, 1), "opening {stalled} stalled");
    }
}
