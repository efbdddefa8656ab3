use toolwright::tool;

#[derive(serde::Deserialize)]
struct Query;

impl schemars_0_8::JsonSchema for Query {
    fn schema_name() -> String {
        "Query".into()
    }

    fn json_schema(_: &mut schemars_0_8::SchemaGenerator) -> schemars_0_8::schema::Schema {
        true.into()
    }
}

/// Find an order.
#[tool]
async fn find(_query: Query) {}

fn main() {
    let _ = (find, find_tool());
}
