//! A doc comment as a model should read it.
//!
//! The few forms that rustdoc adds are found line by line, so all other text stays exactly as it was written.

/// Sections that speak to a Rust programmer.
const FOR_PROGRAMMERS: [&str; 5] = ["errors", "panics", "safety", "example", "examples"];
const OF_ARGUMENTS: [&str; 2] = ["arguments", "parameters"];
const DOCTEST_WORDS: [&str; 7] =
    ["rust", "ignore", "no_run", "should_panic", "compile_fail", "edition", "test_harness"];

#[derive(Default)]
pub(crate) struct Prose {
    pub text: String,
    /// The entries of `# Arguments`: a name, and what is said of it.
    pub arguments: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Kept,
    Dropped,
    Arguments,
}

pub(crate) fn for_a_model(doc: &str) -> Prose {
    let labels: Vec<_> = doc.lines().filter_map(link_definition).collect();
    let mut prose = Prose::default();
    let (mut section, mut section_level) = (Section::Kept, 0);
    // Whether something was left out since the last line, which leaves two gaps in a row.
    let mut after_cut = false;
    let mut lines = doc.lines();
    while let Some(line) = lines.next() {
        if let Some((level, title)) =
            heading(line).filter(|(level, _)| section == Section::Kept || *level <= section_level)
        {
            section_level = level;
            section = match title.trim_end_matches(':').to_lowercase().as_str() {
                title if FOR_PROGRAMMERS.contains(&title) => Section::Dropped,
                title if OF_ARGUMENTS.contains(&title) => Section::Arguments,
                _ => Section::Kept,
            };
            if section != Section::Kept {
                continue;
            }
        }
        let kept = match fence(line) {
            Some((marks, language)) => {
                let mut block = line.to_owned();
                for line in lines.by_ref() {
                    block.extend(["\n", line]);
                    if fence(line).is_some_and(|(closing, rest)| closing.starts_with(marks) && rest.is_empty()) {
                        break;
                    }
                }
                Some(block).filter(|_| !is_doctest(language))
            }
            None => link_definition(line).is_none().then(|| without_links(line, &labels)),
        };
        match (section, kept) {
            (Section::Kept, Some(line)) if line.is_empty() && after_cut && prose.text.ends_with("\n\n") => {}
            (Section::Kept, Some(line)) => {
                prose.text.extend([&line, "\n"]);
                after_cut = false;
            }
            (Section::Arguments, Some(line)) => prose.add_to_arguments(line.trim()),
            _ => after_cut = true,
        }
    }
    prose.text = prose.text.trim().to_owned();
    prose
}

impl Prose {
    fn add_to_arguments(&mut self, line: &str) {
        match (entry(line), self.arguments.last_mut()) {
            (Some((name, text)), _) => self.arguments.push((name.into(), text.into())),
            (None, Some((_, text))) if !line.is_empty() => text.extend([if text.is_empty() { "" } else { " " }, line]),
            // What belongs to no parameter is still worth reading.
            (None, None) if !line.is_empty() => self.text.extend([line, "\n"]),
            _ => {}
        }
    }
}

/// ``* `name` - text`` and its usual variations.
fn entry(line: &str) -> Option<(&str, &str)> {
    let item = ["* ", "- ", "+ "].iter().find_map(|bullet| line.strip_prefix(bullet)).map(str::trim_start);
    let item = item.or(line.starts_with('`').then_some(line))?;
    let bare = item.trim_start_matches(['`', '*']);
    let (name, rest) = bare.split_at(bare.find(['`', '*', ' ', ':']).unwrap_or(bare.len()));
    let rest = rest.trim_start_matches(['`', '*', ' ']);
    let text = rest.strip_prefix(['-', ':', '–', '—']).or((item.starts_with('`') && item != line).then_some(rest))?;
    Some((name.trim_start_matches("r#"), text.trim()))
}

fn heading(line: &str) -> Option<(usize, &str)> {
    let title = line.trim_start_matches('#');
    (title.len() < line.len() && title.starts_with(' ')).then(|| (line.len() - title.len(), title.trim()))
}

/// The marks that open or close a block of code, and the words after them.
fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    (line.len() - rest.len() >= 3 && !rest.contains('`')).then(|| (&line[..line.len() - rest.len()], rest.trim()))
}

fn is_doctest(language: &str) -> bool {
    let first = language.split([',', ' ']).next().unwrap_or_default();
    first.is_empty() || DOCTEST_WORDS.iter().any(|word| first.starts_with(word))
}

/// The label of `[label]: target`.
fn link_definition(line: &str) -> Option<&str> {
    let (label, target) = line.trim().strip_prefix('[')?.split_once("]: ")?;
    (!target.trim().contains(' ') && !label.starts_with('^')).then_some(label)
}

fn without_links(line: &str, labels: &[&str]) -> String {
    let (mut plain, mut rest) = (String::new(), line);
    while let Some(at) = rest.find(['`', '[']) {
        let (before, from) = rest.split_at(at);
        plain.push_str(before);
        let is_index = plain.ends_with(|c: char| c.is_alphanumeric() || matches!(c, '_' | '\\' | ']'));
        let (shown, after) = match link(from, labels).filter(|_| !is_index) {
            Some(link) => link,
            None => from.split_at(code_span(from).unwrap_or(1)),
        };
        plain.push_str(shown);
        rest = after;
    }
    plain + rest
}

/// The length of the span of code that the text begins with.
fn code_span(text: &str) -> Option<usize> {
    let inside = text.trim_start_matches('`');
    let marks = text.get(..text.len() - inside.len()).filter(|marks| !marks.is_empty())?;
    Some(inside.find(marks).map_or(marks.len(), |end| end + 2 * marks.len()))
}

/// The text of the link that `from` begins with, and what follows the link. Brackets that name nothing, as in
/// `[a-z]` or `[1, 2]`, are no link.
fn link<'t>(from: &'t str, labels: &[&str]) -> Option<(&'t str, &'t str)> {
    let names_item = |label: &str| {
        let is_path = label.chars().all(|c| c.is_alphanumeric() || "_:!()@<>".contains(c));
        let is_type = label.starts_with(char::is_uppercase) && label.contains(char::is_lowercase);
        labels.iter().any(|defined| defined.eq_ignore_ascii_case(label))
            || code_span(label) == Some(label.len())
            || (is_path && (is_type || label.contains("::") || label.ends_with("()")))
    };
    let (text, after) = enclosed(from, '[', ']')?;
    match (enclosed(after, '(', ')'), enclosed(after, '[', ']')) {
        (Some((target, rest)), _) if !target.contains('|') => Some((text, rest)),
        (_, Some((label, rest))) if names_item(if label.is_empty() { text } else { label }) => Some((text, rest)),
        _ => names_item(text).then_some((text, after)),
    }
}

/// What stands between the bracket that the text begins with and its partner, and what follows.
fn enclosed(text: &str, open: char, close: char) -> Option<(&str, &str)> {
    let (inside, mut depth) = (text.strip_prefix(open)?, 1);
    let end = inside.find(|c| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth == 0
    })?;
    Some((&inside[..end], &inside[end + 1..]))
}
