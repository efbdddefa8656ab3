use crate::{failure, output};
use serde_json::json;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use toolwright::{Context, Tool, ToolError, tool};

trait Store {
    fn price(&self, sku: &str) -> Option<u32>;
}

struct FlatRate;

impl Store for FlatRate {
    fn price(&self, sku: &str) -> Option<u32> {
        sku.starts_with('A').then_some(5)
    }
}

struct Shop<S> {
    store: S,
    name: String,
    sold: AtomicU32,
}

#[tool]
impl<S: Store> Shop<S> {
    /// Sell one article.
    #[tool(validate = in_range, verify = Self::affordable)]
    async fn sell(&self, sku: &str) -> u32 {
        self.sold.fetch_add(1, Ordering::Relaxed);
        self.store.price(sku).unwrap_or(0)
    }

    async fn in_range(&self, arguments: &SellArgs, _: &Context) -> Result<(), ToolError> {
        self.store.price(&arguments.sku).map(drop).ok_or(ToolError::permanent("not in the range"))
    }

    /// The shop's name.
    #[toolwright::tool(validate = open)]
    fn name(&self) -> &str {
        &self.name
    }

    /// Never built.
    #[cfg(false)]
    #[tool]
    async fn hidden(&self, what: Missing) {}
}

async fn open(_: &NameArgs, _: &Context) -> Result<(), ToolError> {
    Ok(())
}

#[tool(list = office_tools)]
impl<S> Shop<S>
where
    S: Store,
{
    const MOST: u32 = 100;

    /// How many were sold.
    #[tool(args_struct = SoldQuery)]
    async fn sold(self: Arc<Self>) -> u32 {
        self.sold.load(Ordering::Relaxed)
    }

    /// The highest price.
    #[tool]
    async fn ceiling() -> u32 {
        Self::MOST
    }

    async fn affordable(&self, _: &SellArgs, price: &u32, _: &Context) -> Result<(), ToolError> {
        (*price <= Self::MOST).then_some(()).ok_or(ToolError::permanent("too dear"))
    }
}

fn shop() -> Arc<Shop<FlatRate>> {
    Arc::new(Shop { store: FlatRate, name: "Corner".into(), sold: AtomicU32::new(0) })
}

#[test]
fn each_block_lists_the_tools_that_its_cfg_leaves() {
    let names = |tools: Vec<Tool>| tools.iter().map(|tool| tool.name().to_owned()).collect::<Vec<_>>();
    assert_eq!(names(shop().tools()), ["sell", "name"]);
    assert_eq!(names(shop().office_tools()), ["sold", "ceiling"]);
    assert_eq!(format!("{:?}", SoldQuery {}), "SoldQuery");
}

#[tokio::test]
async fn tools_and_hooks_of_all_blocks_share_one_value() {
    let shop = shop();
    assert_eq!(output(&shop.sell_tool(), json!({ "sku": "A1" })).await, 5);
    assert_eq!(failure(&shop.sell_tool(), json!({ "sku": "B1" })).await, "not in the range");
    assert_eq!(shop.sell("A2").await, 5);
    assert_eq!(output(&shop.sold_tool(), json!({})).await, 2);
    assert_eq!(output(&shop.name_tool(), json!({})).await, "Corner");
    assert_eq!(output(&shop.ceiling_tool(), json!({})).await, 100);
}
