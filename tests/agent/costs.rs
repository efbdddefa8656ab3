//! Work that must grow no faster than the job, counted in bytes allocated.

use serde_json::{Map, Value};
use toolwright::agent::{Agent, Conversations, Model, ModelError, Outcome, Request};
use toolwright::wire::Turn;
use toolwright::{Dialect, Effect, Journal, Runtime, Tool};

use crate::support::{calls, says};

/// Reads this many pages, and then answers.
struct Reader(usize);

impl Model for Reader {
    fn dialect(&self) -> Dialect {
        Dialect::OpenAiChat
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        let read = request.messages.len() / 2;
        Ok(if read < self.0 { calls(&[("page_0", &read.to_string())]) } else { says("Done") })
    }
}

/// To run the loop and then to resume it, once the tools are set up.
fn work(turns: usize, tools: usize) -> u64 {
    let page = |_: Map<String, Value>, _| async { Ok("x".repeat(2000)) };
    let page = |number| Tool::builder(format!("page_{number}"), "Read a page.", page).effects([Effect::Read]).build();
    let runtime = Runtime::builder().tools((0..tools).map(page)).journal(Journal::memory()).build().unwrap();
    let twice = async {
        for _ in 0..2 {
            let agent = Agent::new(Reader(turns)).max_iterations(1000).conversations(Conversations::memory());
            let outcome = agent.run(&runtime.run("r").open().await.unwrap(), "Read").await;
            assert!(matches!(outcome, Ok(Outcome::Answered(_))), "{outcome:?}");
        }
    };
    let tokio = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    allocation_counter::measure(|| tokio.block_on(twice)).bytes_total
}

#[test]
fn ten_times_the_turns_take_ten_times_the_work() {
    let (few, many) = (work(20, 1), work(200, 1));
    assert!(many < 13 * few, "{few} bytes, then {many}");
}

#[test]
fn the_tools_are_exported_once_however_many_turns_there_are() {
    let for_the_tools = |turns| work(turns, 100) - work(turns, 1);
    let (few, many) = (for_the_tools(1), for_the_tools(20));
    assert!(many < 2 * few, "{few} bytes, then {many}");
}
