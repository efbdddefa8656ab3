//! The tokens that let a request in.

use http::HeaderMap;
use http::header::AUTHORIZATION;
use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

/// Kept and compared as hashes, so that the time taken says nothing of a token, not even its length.
#[derive(Clone, Default)]
pub(super) struct Tokens {
    hashes: Vec<[u8; 32]>,
    has_unusable: bool,
}

impl Tokens {
    pub fn add(&mut self, token: &str) {
        let token = token.trim();
        self.has_unusable |= token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic());
        self.hashes.push(Sha256::digest(token).into());
    }

    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty()
    }

    /// No request could bring such a token.
    pub fn has_unusable(&self) -> bool {
        self.has_unusable
    }

    pub fn admit(&self, headers: &HeaderMap) -> bool {
        let is_known = |token: &str| {
            let hash = Sha256::digest(token);
            self.hashes.iter().fold(Choice::from(0), |found, known| found | known.ct_eq(hash.as_slice())).into()
        };
        self.is_empty() || presented(headers).is_some_and(is_known)
    }
}

pub(super) fn presented(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim()).filter(|token| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
}
