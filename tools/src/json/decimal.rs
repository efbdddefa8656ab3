//! Numbers judged from their digits, since an `f64` hides small fractions and rounds large integers.

use std::fmt;

/// The most zeros written out before an exponent is used; enough for any 128-bit integer.
const MAX_ZEROS: i64 = 40;

/// The value `digits × 10^exponent`. It is displayed in one spelling for each value.
pub(crate) struct Decimal {
    negative: bool,
    /// Without leading or trailing zeros, so empty for zero.
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// Reads a JSON number.
    pub fn new(literal: &str) -> Self {
        let unsigned = literal.trim_start_matches('-');
        let (mantissa, power) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let saturated = if power.starts_with('-') { i32::MIN } else { i32::MAX };
        let power = i64::from(power.parse().unwrap_or(saturated));
        let all = [whole, fraction].concat();
        let significant = all.trim_end_matches('0');
        Self {
            negative: literal.starts_with('-'),
            digits: significant.trim_start_matches('0').to_owned(),
            exponent: power + (all.len() - significant.len()) as i64 - fraction.len() as i64,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.digits.is_empty() || self.exponent >= 0
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { digits, exponent, .. } = self;
        if digits.is_empty() {
            return f.write_str("0");
        }
        let sign = if self.negative { "-" } else { "" };
        let zeros = |count: i64| "0".repeat(count.unsigned_abs() as usize);
        let before_point = digits.len() as i64 + exponent;
        if *exponent > MAX_ZEROS || before_point < -MAX_ZEROS {
            write!(f, "{sign}{digits}e{exponent}")
        } else if *exponent >= 0 {
            write!(f, "{sign}{digits}{}", zeros(*exponent))
        } else if before_point > 0 {
            let (whole, fraction) = digits.split_at(before_point as usize);
            write!(f, "{sign}{whole}.{fraction}")
        } else {
            write!(f, "{sign}0.{}{digits}", zeros(before_point))
        }
    }
}
