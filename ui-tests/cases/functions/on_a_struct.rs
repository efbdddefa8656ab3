use toolwright::tool;

#[tool]
struct Find;

fn main() {
    let _ = Find;
}
