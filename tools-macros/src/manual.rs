//! Brings the manual's Markdown into rustdoc, where a link to a file leads nowhere.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The page at `path` under `docs/`, with its links rewritten.
pub fn page(path: &syn::LitStr) -> syn::Result<String> {
    let (package, name) = (PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()), path.value());
    // The package's `docs` is a link, which a checkout on Windows may lack.
    let read = |folder: &str| fs::read_to_string(package.join(folder).join(&name));
    let text = read("docs").or_else(|_| read("../docs")).map_err(|error| syn::Error::new(path.span(), error))?;
    Ok(relink(&text, Path::new(&name).parent().and_then(Path::to_str).unwrap_or_default()))
}

/// A link to a page comes to name its module. One to any other file of the repository becomes its text.
fn relink(text: &str, folder: &str) -> String {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("](")
        && let Some((target, after)) = after.split_once(')')
    {
        done.push_str(before);
        let is_file = !target.starts_with('#') && !target.contains(':') && done.matches("```").count() % 2 == 0;
        match (is_file.then(|| module(folder, target)), done.rfind('[')) {
            (Some(Some(module)), _) => done.extend(["](", &module, ")"]),
            (Some(None), Some(open)) => done.replace_range(open - usize::from(done[..open].ends_with('!'))..=open, ""),
            _ => done.extend(["](", target, ")"]),
        }
        rest = after;
    }
    done + rest
}

/// From the folder `guide`, `2-real-model.md#top` is `crate::manual::guide::_2_real_model#top`.
fn module(folder: &str, target: &str) -> Option<String> {
    let (file, fragment) = target.split_at(target.find('#').unwrap_or(target.len()));
    let mut steps = Vec::new();
    for step in folder.split_terminator('/').chain(file.strip_suffix(".md")?.split('/')) {
        match step {
            ".." => drop(steps.pop()?),
            _ if step.starts_with(char::is_numeric) => steps.push(format!("_{step}")),
            _ => steps.push(step.to_owned()),
        }
    }
    Some(format!("crate::manual::{}{fragment}", steps.join("::").replace('-', "_")))
}

#[cfg(test)]
mod tests {
    use super::relink;

    #[test]
    fn pages_become_modules_and_other_files_their_text() {
        let page =
            "[a](../command-line.md#call-and-dispatch), [b](2-real-model.md), [c](../../CHANGELOG.md), ![d](d.png)";
        assert_eq!(
            relink(page, "guide"),
            "[a](crate::manual::command_line#call-and-dispatch), [b](crate::manual::guide::_2_real_model), c, d"
        );
    }

    #[test]
    fn code_and_other_links_stay() {
        let page = "[a](#retry) [b](https://example.com/b.md)\n```rust\nhooks[0](call);\n```\n";
        assert_eq!(relink(page, ""), page);
    }
}
