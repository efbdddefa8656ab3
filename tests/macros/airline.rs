//! tau-bench's airline tools as typed functions, against the calls that GPT-4o made to them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value, json};
use toolwright::wire::Turn;
use toolwright::{Dialect, Runtime, Status, Tool, tool};
use toolwright_tests::{data, data_lines};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Trip {
    OneWay,
    RoundTrip,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Cabin {
    BasicEconomy,
    Economy,
    Business,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Insurance {
    Yes,
    No,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Flight {
    flight_number: String,
    date: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Passenger {
    first_name: String,
    last_name: String,
    dob: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Payment {
    payment_id: String,
    amount: Number,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Booking {
    user_id: String,
    origin: String,
    destination: String,
    flight_type: Trip,
    cabin: Cabin,
    flights: Vec<Flight>,
    passengers: Vec<Passenger>,
    payment_methods: Vec<Payment>,
    total_baggages: u32,
    nonfree_baggages: u32,
    insurance: Insurance,
}

/// An object of the named parameters, which is how each tool hands back what it received.
macro_rules! received {
    ($($parameter:ident),*) => { json!({ $(stringify!($parameter): $parameter),* }) };
}

struct Airline;

#[tool]
impl Airline {
    /// Book flights for one or more passengers.
    #[tool(effects(write))]
    async fn book_reservation(#[args] booking: Booking) -> Booking {
        booking
    }

    /// Work out a sum.
    #[tool(effects(read))]
    async fn calculate(expression: &str) -> Value {
        received!(expression)
    }

    /// Call off a booking.
    #[tool(irreversible)]
    async fn cancel_reservation(reservation_id: &str) -> Value {
        received!(reservation_id)
    }

    /// Look up a booking.
    #[tool(effects(read))]
    async fn get_reservation_details(reservation_id: &str) -> Value {
        received!(reservation_id)
    }

    /// Look up a customer.
    #[tool(effects(read))]
    async fn get_user_details(user_id: &str) -> Value {
        received!(user_id)
    }

    /// Name the airports served.
    #[tool(effects(read))]
    async fn list_all_airports() -> Value {
        received!()
    }

    /// Find flights with no change.
    #[tool(effects(read))]
    async fn search_direct_flight(origin: &str, destination: &str, date: &str) -> Value {
        received!(origin, destination, date)
    }

    /// Find flights with one change.
    #[tool(effects(read))]
    async fn search_onestop_flight(origin: &str, destination: &str, date: &str) -> Value {
        received!(origin, destination, date)
    }

    /// Give a customer travel credit.
    #[tool(irreversible)]
    async fn send_certificate(user_id: &str, amount: Number) -> Value {
        received!(user_id, amount)
    }

    /// Note a thought.
    #[tool]
    async fn think(thought: String) -> Value {
        received!(thought)
    }

    /// Hand the customer to a person.
    #[tool(ends_run)]
    async fn transfer_to_human_agents(summary: String) -> Value {
        received!(summary)
    }

    /// Change the number of bags on a booking.
    #[tool(effects(write))]
    async fn update_reservation_baggages(
        reservation_id: &str,
        total_baggages: u32,
        nonfree_baggages: u32,
        payment_id: &str,
    ) -> Value {
        received!(reservation_id, total_baggages, nonfree_baggages, payment_id)
    }

    /// Replace the flights of a booking.
    #[tool(effects(write))]
    async fn update_reservation_flights(
        reservation_id: &str,
        cabin: Cabin,
        flights: &[Flight],
        payment_id: &str,
    ) -> Value {
        received!(reservation_id, cabin, flights, payment_id)
    }

    /// Replace the passengers of a booking.
    #[tool(effects(write))]
    async fn update_reservation_passengers(reservation_id: &str, passengers: Vec<Passenger>) -> Value {
        received!(reservation_id, passengers)
    }
}

fn tools() -> Vec<Tool> {
    std::sync::Arc::new(Airline).tools()
}

#[test]
fn the_functions_require_what_the_benchmark_declares() {
    let declared: Vec<Value> = serde_json::from_str(&data("tau_airline_tools.json")).unwrap();
    let tools = tools();
    assert_eq!((declared.len(), tools.len()), (14, 14));
    let required = |schema: &Value| schema["required"].as_array().cloned().unwrap_or_default();
    for (declared, tool) in declared.iter().map(|entry| &entry["function"]).zip(&tools) {
        assert_eq!(declared["name"], tool.name());
        assert_eq!(required(&declared["parameters"]), required(tool.input_schema()), "{}", tool.name());
    }
}

#[tokio::test]
async fn recorded_calls_arrive_intact_and_each_gets_its_reply() {
    let runtime = Runtime::builder().tools(tools()).build().unwrap();
    let (mut successes, mut refusals) = (0, Vec::new());
    for trajectory in data_lines("tau_airline.jsonl") {
        let id = trajectory["id"].as_str().unwrap();
        let run = runtime.run(id).open().await.unwrap();
        for message in
            trajectory["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "assistant")
        {
            let body = json!({ "choices": [{ "index": 0, "message": message, "finish_reason": "tool_calls" }] });
            let turn = Turn::read(Dialect::OpenAiChat, body.to_string().as_bytes(), run.limits()).unwrap();
            let records = run.dispatch(turn.calls()).await.unwrap().into_records().unwrap();
            let ([record], sent) = (&records[..], &message["tool_calls"][0]) else { panic!("{id}: {records:?}") };

            let reply = turn.reply(&records);
            assert_eq!(reply[0]["tool_calls"][0]["id"], sent["id"]);
            assert_eq!(reply[1..], [json!({ "role": "tool", "tool_call_id": sent["id"], "content": record.text() })]);
            if record.is_success() {
                let arguments: Value = serde_json::from_str(sent["function"]["arguments"].as_str().unwrap()).unwrap();
                assert_eq!(record.output(), Some(arguments), "{id}");
                successes += 1;
            } else {
                refusals.push((id.to_owned(), record.clone()));
            }
        }
    }

    assert_eq!(successes, 1163);
    let [(id, record)] = &refusals[..] else { panic!("{refusals:?}") };
    assert_eq!((id.as_str(), record.status()), ("task5-trial1", Status::Invalid));
    let mut pointers: Vec<_> = record.problems().iter().map(|problem| problem.pointer()).collect();
    pointers.sort_unstable();
    assert_eq!(
        pointers,
        ["/flights/0/destination", "/flights/0/origin", "/flights/1/destination", "/flights/1/origin"]
    );
    assert!(pointers.iter().all(|pointer| record.text().contains(pointer)));
}
