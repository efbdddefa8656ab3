//! Pieces that the rows and their panels share.

use std::time::SystemTime;

use maud::{Markup, html};

pub(super) fn badge(tone: &str, text: &str) -> Markup {
    html! { span class={ "badge " (tone) } { (text) } }
}

/// The time of day, such as `14:03:07.250`.
pub(super) fn clock(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string().split(['T', 'Z']).nth(1).unwrap_or_default().to_owned()
}
