//! Where a path leads.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

/// No system opens a longer path, or follows more links.
const LONGEST_BYTES: usize = 4096;
const MOST_LINKS: u32 = 40;

/// `None` if that depends on who opens it.
pub(super) fn is_outside(text: &str, folders: &[PathBuf]) -> Option<bool> {
    // A tool may trim a path, unquote it or take either slash, and so make a step up out of these.
    let is_almost_a_step_up =
        |name: &str| name != ".." && name.trim_matches(|c: char| c.is_whitespace() || "\"'".contains(c)) == "..";
    let hides_a_step_up =
        |name: &str| is_almost_a_step_up(name) || cfg!(unix) && name.contains('\\') && name.contains("..");
    let path = Path::new(text);
    if !path.is_absolute() || text.len() > LONGEST_BYTES || text.contains('\0') || text.split('/').any(hides_a_step_up)
    {
        return None;
    }
    let folders: Vec<_> = folders.iter().map(|folder| resolved(folder)).collect::<Option<_>>()?;
    let is_outside = |path: &Path| resolved(path).map(|path| !folders.iter().any(|folder| path.starts_with(folder)));
    // The system follows a link before the `..` after it. Many programs strike both out first.
    let struck_out = path.components().fold(PathBuf::new(), |mut path, component| {
        step(&mut path, component);
        path
    });
    let verdict = is_outside(path)?;
    (struck_out == path || is_outside(&struck_out)? == verdict).then_some(verdict)
}

fn step(path: &mut PathBuf, component: Component<'_>) {
    match component {
        Component::CurDir => {}
        Component::ParentDir => _ = path.pop(),
        other => path.push(other),
    }
}

/// Unlike `canonicalize`, it takes a path that has yet to be made, also behind a link to nowhere.
fn resolved(path: &Path) -> Option<PathBuf> {
    fn follow(reached: &mut PathBuf, rest: &Path, links: &mut u32) -> Option<()> {
        for component in rest.components() {
            step(reached, component);
            match reached.symlink_metadata() {
                // The links there lead elsewhere for each process.
                Ok(found) if found.is_symlink() && (reached.starts_with("/proc") || *links == MOST_LINKS) => {
                    return None;
                }
                Ok(found) if found.is_symlink() => {
                    let target = reached.read_link().ok()?;
                    reached.pop();
                    *links += 1;
                    follow(reached, &target, links)?;
                }
                Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return None,
                _ => {}
            }
        }
        Some(())
    }
    let mut reached = PathBuf::new();
    follow(&mut reached, path, &mut 0).map(|()| reached)
}
