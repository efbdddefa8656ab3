//! The formats that Rust types state, in words that a model can follow. The type's own parser judges the text.

use std::fmt;

#[derive(Debug)]
pub struct Format {
    name: &'static str,
    wanted: &'static str,
    pub example: &'static str,
}

const fn format(name: &'static str, wanted: &'static str, example: &'static str) -> Format {
    Format { name, wanted, example }
}

const FORMATS: &[Format] = &[
    format("date", "a date", "2026-01-31"),
    format("date-time", "a date and time with its offset from UTC", "2026-01-31T09:30:00Z"),
    format("partial-date-time", "a date and time without an offset", "2026-01-31T09:30:00"),
    format(
        "zoned-date-time",
        "a date and time with its offset and time zone",
        "2026-01-31T09:30:00+01:00[Europe/Paris]",
    ),
    format("time", "a time with its offset from UTC", "09:30:00Z"),
    format("partial-time", "a time of day", "09:30:00"),
    format("duration", "an ISO 8601 duration", "PT1H30M"),
    format("uuid", "a UUID", "3f2b8c1e-7a4d-4e9b-b5c6-0d1e2f3a4b5c"),
    format("uri", "an absolute URL", "https://example.com/page"),
    format("email", "an email address", "ada@example.com"),
    format("ip", "an IP address", "192.0.2.1"),
    format("ipv4", "an IPv4 address", "192.0.2.1"),
    format("ipv6", "an IPv6 address", "2001:db8::1"),
];

impl Format {
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, such as \"{}\"", self.wanted, self.example)
    }
}
