//! Each example run straight through, and resumed from its plan after the conversation has expired.

use serde_json::json;
use toolwright_operations::Example;

use crate::world::World;

async fn resume_from_the_plan(example: Example) {
    let world = World::start(example).await;
    let stopped = world.attempt_with(world.operation().stop_after_plan(true), world.open().await).await;
    let stopped = json!(stopped.unwrap());
    assert_eq!(stopped["status"], "checkpoint");
    assert_eq!((world.published(), world.records().await), (None, json!([])));
    world.expire_conversation().await;
    assert_eq!(world.completes(1).await["plan"], stopped["plan"]);
}

macro_rules! for_each {
    ($($name:ident: $example:ident),*) => {$(
        mod $name {
            use super::*;

            #[tokio::test]
            async fn completes() {
                World::start(Example::$example).await.completes(1).await;
            }

            #[tokio::test]
            async fn resumes_from_its_plan_after_the_conversation_expires() {
                resume_from_the_plan(Example::$example).await;
            }
        }
    )*};
}

for_each!(
    selection: Selection, parameters: Parameters, api: Api, database: Database, files: Files,
    code: Code, browser: Browser, desktop: Desktop, mail: Mail, crm: Crm
);
