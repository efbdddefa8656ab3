//! A server that is built on rmcp, with a prompt, a resource and two tools of its own, gains two of ours.
//!
//! `cargo run --example rmcp_server --features mcp` serves it on standard input and output.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use rmcp::handler::server::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{
    CallToolResult, ContentBlock, ListResourcesResult, PaginatedRequestParams, PromptMessage,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource, ResourceContents, Role,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use toolwright::{Context, Runtime};

const HOURS: &str = "library://hours";

/// The copies on the shelves, by title.
struct Shelves(Mutex<BTreeMap<String, u32>>);

#[derive(Deserialize, JsonSchema)]
struct Book {
    title: String,
}

#[derive(Serialize, JsonSchema)]
struct Stocktake {
    copies: u32,
}

/// Our tools have a block of their own, since `#[tool_router]` would take them for rmcp's.
#[toolwright::tool(timeout = "1m")]
impl Shelves {
    /// Take a book out of the library for good.
    // It was written for rmcp. Only the attribute has changed.
    #[tool(title = "Discard a book", irreversible, approval)]
    async fn discard(&self, Parameters(Book { title }): Parameters<Book>) -> Result<CallToolResult, ErrorData> {
        if title.is_empty() {
            return Err(ErrorData::invalid_params("the title is empty", None));
        }
        Ok(match self.0.lock().await.remove(&title) {
            Some(copies) => CallToolResult::success(vec![ContentBlock::text(format!("Discarded {copies} copies."))]),
            None => CallToolResult::error(vec![ContentBlock::text("There is no such book.")]),
        })
    }

    /// Count all copies.
    #[tool(effects(read))]
    async fn stocktake(&self, #[context] context: &Context) -> Json<Stocktake> {
        let shelves = self.0.lock().await;
        shelves.keys().for_each(|title| context.progress(format!("Counting {title}")));
        Json(Stocktake { copies: shelves.values().sum() })
    }
}

struct Library {
    shelves: Arc<Shelves>,
    router: ToolRouter<Self>,
}

#[rmcp::tool_router]
impl Library {
    #[rmcp::tool(description = "List the titles.")]
    async fn titles(&self) -> String {
        Vec::from_iter(self.shelves.0.lock().await.keys().cloned()).join("\n")
    }

    #[rmcp::tool(description = "Put a copy of a book on the shelves.")]
    async fn shelve(&self, Parameters(Book { title }): Parameters<Book>) -> String {
        *self.shelves.0.lock().await.entry(title).or_default() += 1;
        "Shelved.".to_owned()
    }
}

#[rmcp::prompt_router]
impl Library {
    #[rmcp::prompt(description = "Ask for something to read next.")]
    async fn recommend(&self, Parameters(Book { title }): Parameters<Book>) -> Vec<PromptMessage> {
        vec![PromptMessage::new_text(Role::User, format!("I liked {title}. What should I read next?"))]
    }
}

#[rmcp::tool_handler(router = self.router)]
#[rmcp::prompt_handler]
impl ServerHandler for Library {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_prompts().enable_resources().build())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(vec![Resource::new(HOURS, "Opening hours")]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        match request.uri.as_str() {
            HOURS => Ok(ReadResourceResult::new(vec![ResourceContents::text("Nine to five.", HOURS)]).into()),
            _ => Err(ErrorData::resource_not_found("there is no such resource", None)),
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let shelves = Arc::new(Shelves(Mutex::default()));
    let runtime = Runtime::builder().tools(Arc::clone(&shelves).tools()).build()?;
    let router = toolwright::rmcp::join(Library::tool_router(), runtime)?;
    Library { shelves, router }.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
