//! Keeping a request within a window.

use std::sync::Mutex;

use serde_json::{Map, Value, json};
use toolwright::agent::{Agent, Model, ModelError, Request};
use toolwright::wire::Turn;
use toolwright::{Call, Dialect, Effect, Runtime, Tool};

use crate::looping::answer;

/// Reads two pages in each turn, and answers in every twelfth.
struct Reader(Dialect, Mutex<Vec<Vec<Value>>>);

impl Model for Reader {
    fn dialect(&self) -> Dialect {
        self.0
    }

    async fn ask(&self, request: Request<'_>) -> Result<Turn, ModelError> {
        let mut asked = self.1.lock().unwrap();
        asked.push(request.messages.to_vec());
        let pages = if asked.len().is_multiple_of(12) { 0 } else { 2 };
        let call = |page| Call::new("page", json!({"n": format!("call {} {page}.", asked.len())}).to_string());
        Ok(Turn::from_calls(self.0, "Reading", (0..pages).map(call)))
    }
}

#[tokio::test]
async fn a_request_stays_within_its_window_with_its_input_and_each_call_with_its_result() {
    let page = |asked: Map<String, Value>, _| async move {
        Ok(format!("{} {}", asked["n"].as_str().unwrap().replace("call", "result"), "word ".repeat(120)))
    };
    let page = Tool::builder("page", "Read a page.", page).effects([Effect::Read]).build();
    let runtime = Runtime::builder().tools([page]).build().unwrap();
    for dialect in Dialect::ALL.iter().copied().filter(|dialect| *dialect != Dialect::Mcp) {
        let (model, mut history) = (Reader(dialect, Mutex::default()), Vec::new());
        for prompt in ["First task", "Second task"] {
            let run = runtime.run(prompt).open().await.unwrap();
            answer(Agent::new(&model).trim_to(4000).chat(&run, &mut history, prompt).await.unwrap());
        }
        let asked = model.1.into_inner().unwrap();
        for (messages, number) in asked.iter().zip(1..) {
            let text = json!(messages).to_string();
            assert!(text.len() < 4000 * 4 && messages[0]["role"] == "user", "{dialect} {number}: {}", text.len());
            assert!(text.contains(if number <= 12 { "First task" } else { "Second task" }));
            for name in (1..number).flat_map(|turn| [0, 1].map(|page| format!("{turn} {page}."))) {
                assert_eq!(text.contains(&format!("call {name}")), text.contains(&format!("result {name}")));
            }
            assert!(number % 12 == 1 || text.contains(&format!("result {} 1.", number - 1)));
        }
        let moves = asked.windows(2).filter(|pair| !pair[1].starts_with(&pair[0])).count();
        assert!((2..=8).contains(&moves), "{dialect}: the beginning changed {moves} times");
        assert_eq!(json!(history).to_string().matches("result ").count(), 44);
    }
}
