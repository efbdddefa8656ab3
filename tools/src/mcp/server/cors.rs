//! Lets the pages of the origins that the host has named read the answers.

use http::header::{self, HeaderMap, HeaderValue};
use url::Url;

/// An origin without a port means the scheme's own, where the transport would accept any.
pub(super) fn with_port(origin: &str) -> String {
    let spelled_out =
        |url: Url| Some(format!("{}://{}:{}", url.scheme(), url.host_str()?, url.port_or_known_default()?));
    Url::parse(origin).ok().and_then(spelled_out).unwrap_or_else(|| origin.to_owned())
}

pub(super) struct Cors {
    origin: HeaderValue,
    asked_headers: Option<HeaderValue>,
}

impl Cors {
    /// Pages on loopback are not among them unless named, since any local program may serve one.
    pub fn of(request: &HeaderMap, allowed: &[String]) -> Option<Self> {
        let origin = request.get(header::ORIGIN)?;
        let asking = with_port(origin.to_str().ok()?);
        let any_port = asking.rsplit_once(':').map(|(start, _)| format!("{start}:*"));
        let fits =
            |allowed: String| allowed.eq_ignore_ascii_case(&asking) || Some(allowed.to_ascii_lowercase()) == any_port;
        let asked_headers = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
        allowed.iter().map(|origin| with_port(origin)).any(fits).then(|| Self { origin: origin.clone(), asked_headers })
    }

    pub fn allow(self, response: &mut HeaderMap) {
        response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, self.origin);
        response.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
        response.insert(
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            HeaderValue::from_static("mcp-session-id, www-authenticate"),
        );
        response.extend(self.asked_headers.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked)));
        response.append(header::VARY, HeaderValue::from_static("origin"));
    }
}
