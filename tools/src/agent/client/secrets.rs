//! Keeps keys out of errors. Servers quote a key they refuse, sometimes only part of it.

use std::sync::Arc;

/// The shortest piece of a secret that is recognised.
const PIECE_BYTES: usize = 8;

#[derive(Clone)]
pub(super) struct Secrets(Arc<[String]>);

impl Secrets {
    pub fn new(secrets: impl Iterator<Item = String>) -> Self {
        Self(secrets.filter(|secret| !secret.is_empty()).collect())
    }

    pub fn mask(&self, text: &str) -> String {
        let mut hidden = vec![false; text.len()];
        for secret in self.0.iter() {
            let width = secret.len().min(PIECE_BYTES);
            for (start, window) in text.as_bytes().windows(width).enumerate() {
                if secret.as_bytes().windows(width).any(|piece| piece == window) {
                    hidden.iter_mut().skip(start).take(width).for_each(|byte| *byte = true);
                }
            }
        }
        let mut masked = String::new();
        for (at, character) in text.char_indices() {
            if hidden.get(at) != Some(&true) {
                masked.push(character);
            } else if !masked.ends_with("[redacted]") {
                masked.push_str("[redacted]");
            }
        }
        masked
    }
}
