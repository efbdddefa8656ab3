//! Work that must grow no faster than the job, counted in bytes allocated.

use toolwright::{Decision, Journal};

use crate::shop::{Shop, done, payment, waiting};

#[test]
fn deciding_ten_times_the_approvals_takes_ten_times_the_work() {
    let work = |count: u32| {
        let tokio = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let decide_all = async {
            let (shop, journal) = (Shop::default(), Journal::memory());
            let run = shop.open(journal.clone()).await;
            for approval in waiting(run.dispatch(Vec::from_iter((0..count).map(payment))).await) {
                journal.decide(approval.run_id(), approval.id(), Decision::Approve).await.unwrap();
            }
            assert_eq!((done(run.resume().await).len(), shop.effects().len()), (count as usize, count as usize));
        };
        allocation_counter::measure(|| tokio.block_on(decide_all)).bytes_total
    };
    let (few, many) = (work(30), work(300));
    assert!(many < 13 * few, "{few} bytes, then {many}");
}
