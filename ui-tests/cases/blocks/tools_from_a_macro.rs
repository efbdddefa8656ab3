use toolwright::tool;

struct Shop;

macro_rules! finder {
    () => {
        async fn find(&self) {}
    };
}

#[tool]
impl Shop {
    finder!();
}

fn main() {
    let _ = Shop.find();
}
