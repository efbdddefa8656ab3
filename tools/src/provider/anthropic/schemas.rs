//! What Claude takes in a schema.

use serde_json::Value;

use crate::provider::contract::Rules;
use crate::schema::Problem;
use crate::schema::keywords::needs_backtracking;
use crate::schema::view::budget::{Budget, Tally, within};
use crate::schema::view::target::{STRICT_FORMATS, Target, is_basic, is_javascript_only};

pub(crate) const RULES: Rules = Rules {
    strict: Some(Target { allowance: Some(allowance), ..Target::restricted(strict_knows) }),
    needs_aliases: true,
    ..Rules::of(Target::HINTED)
};

/// Anthropic gives up compiling one tool that spends a whole budget (16 unions, or 24 optional
/// parameters), though it takes the same spread over many. The true cap is not published.
const CHOICES_IN_ONE_TOOL: usize = 12;

fn strict_knows(keyword: &str, value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    match keyword {
        "additionalProperties" => true,
        "pattern" => !is_javascript_only(text) && !needs_backtracking(text) && !repeats_often(text),
        "format" => STRICT_FORMATS.contains(&text) || text == "uri",
        "minItems" => value.as_u64().is_some_and(|least| least <= 1),
        "default" => !value.is_null(),
        _ => is_basic(keyword, value),
    }
}

/// A counted repetition of a hundred or more.
fn repeats_often(pattern: &str) -> bool {
    let mut counts =
        pattern.split('{').skip(1).filter_map(|after| after.split_once('}')).flat_map(|(inside, _)| inside.split(','));
    counts.any(|count| count.len() > 2 && count.bytes().all(|byte| byte.is_ascii_digit()))
}

fn allowance(tool: &Tally, request: &Budget) -> Result<(), Problem> {
    within(&[
        (tool.optional + tool.unions, CHOICES_IN_ONE_TOOL, "optional and union parameters in one tool"),
        (request.tools, 20, "strict tools in the request"),
        (request.optional, 24, "optional parameters in the request's strict tools"),
        (request.unions, 16, "union parameters in the request's strict tools"),
    ])
}
