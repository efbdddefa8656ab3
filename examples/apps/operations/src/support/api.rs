use std::time::Duration;

use anyhow::{Context as _, ensure};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url, redirect};
use serde::de::DeserializeOwned;
use toolwright::{Context, ToolError};

const TIMEOUT: Duration = Duration::from_secs(15);
const LARGEST_BODY: usize = 64 * 1024;

/// A JSON service. Its errors say whether the request may have had an effect.
#[derive(Debug, Clone)]
pub struct Api {
    client: Client,
    base: Url,
}

impl Api {
    pub fn new(base: &str) -> anyhow::Result<Self> {
        let base: Url = base.parse().with_context(|| format!("{base:?} is not a URL"))?;
        ensure!(matches!(base.scheme(), "http" | "https"), "{base} is not an HTTP URL");
        // This fails only if a provider is installed already, which serves as well.
        #[allow(deprecated, reason = "ring is the provider that the library already builds")]
        drop(rustls::crypto::ring::default_provider().install_default());
        // A redirect could lead to an origin that the sandbox does not grant.
        let client = Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none()).build()?;
        Ok(Self { client, base })
    }

    /// Escapes each segment and value, so that a model's text cannot change what is asked for.
    pub fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    /// Starts a request, if the run's sandbox grants its origin.
    pub fn request(&self, method: Method, url: Url, ctx: &Context) -> Result<RequestBuilder, ToolError> {
        if let Some(sandbox) = ctx.sandbox() {
            sandbox.check_url(url.as_str())?;
        }
        Ok(self.client.request(method, url))
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url, ctx: &Context) -> Result<T, ToolError> {
        Self::send(self.request(Method::GET, url, ctx)?).await
    }

    /// Like [`get`](Self::get), but 404 is an answer.
    pub async fn find<T: DeserializeOwned>(&self, url: Url, ctx: &Context) -> Result<Option<T>, ToolError> {
        let response = self.request(Method::GET, url, ctx)?.send().await.map_err(unanswered)?;
        if response.status() == StatusCode::NOT_FOUND { Ok(None) } else { read(response).await.map(Some) }
    }

    pub async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, ToolError> {
        read(request.send().await.map_err(unanswered)?).await
    }
}

fn unanswered(error: reqwest::Error) -> ToolError {
    if error.is_connect() {
        ToolError::transient("the service cannot be reached").with_cause(error)
    } else {
        ToolError::unknown("the service's answer was lost").with_cause(error)
    }
}

async fn read<T: DeserializeOwned>(mut response: Response) -> Result<T, ToolError> {
    let status = response.status();
    let refusal = format!("the service answered {status}");
    match status.as_u16() {
        200..300 => {}
        429 | 503 => return Err(ToolError::transient(refusal)),
        400..500 => return Err(ToolError::permanent(refusal)),
        _ => return Err(ToolError::unknown(refusal)),
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unanswered)? {
        body.extend(chunk);
        if body.len() > LARGEST_BODY {
            return Err(ToolError::unknown(format!("the service's answer is over {LARGEST_BODY} bytes")));
        }
    }
    serde_json::from_slice(&body)
        .map_err(|error| ToolError::unknown("the service's answer is unreadable").with_cause(error))
}
