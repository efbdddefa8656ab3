use toolwright::tool;

/// Measure.
#[tool]
async fn größe() {}

fn main() {
    let _ = (größe, größe_tool());
}
