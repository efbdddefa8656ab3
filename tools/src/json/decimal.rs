//! Numbers judged from their digits, since an `f64` hides small fractions and rounds large integers.

use std::cmp::Ordering;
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

    /// Reads text that spells a number as people and `FromStr` do: also `+5`, `.5` or `007`.
    pub fn spelt(text: &str) -> Option<Self> {
        let text = text.trim();
        let is_number = text.parse::<f64>().is_ok() && text.contains(|c: char| c.is_ascii_digit());
        is_number.then(|| Self::new(text.trim_start_matches('+')))
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let sign = |number: &Self| {
            if number.digits.is_empty() {
                0
            } else if number.negative {
                -1
            } else {
                1
            }
        };
        let size = |number: &Self| number.digits.len() as i64 + number.exponent;
        let by_size = size(self).cmp(&size(other)).then_with(|| self.digits.cmp(&other.digits));
        match (sign(self), sign(other)) {
            (1, 1) => by_size,
            (-1, -1) => by_size.reverse(),
            (ours, theirs) => ours.cmp(&theirs),
        }
    }

    /// A JSON number as it was written, but without an exponent if that can be helped.
    pub fn plain(literal: &str) -> String {
        if literal.contains(['e', 'E']) { Self::new(literal).to_string() } else { literal.to_owned() }
    }

    /// Whether it is an integer of 96 bits over a power of ten up to 28, as rust_decimal's numbers are.
    pub fn fits_96_bits(&self) -> bool {
        self.digits.is_empty() || (self.exponent >= -28 && self.digits.parse().is_ok_and(|all: u128| all >> 96 == 0))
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
