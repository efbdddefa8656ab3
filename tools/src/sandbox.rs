//! What tools may touch. Once a sandbox is set, all that it does not grant is denied.
//!
//! The runtime enforces the tools and effects. The folder and the origins bind only code that
//! cooperates: nothing stops a tool from calling `std::fs` or starting a process.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use url::{Origin, Url};
use wildmatch::WildMatch;

use crate::grants::Grants;
use crate::{Effect, ToolError, ToolFailure};

/// A list of grants. Clones are cheap.
///
/// ```
/// use toolwright::{Effect, sandbox::Sandbox};
///
/// let sandbox = Sandbox::builder()
///     .tools(["read_*", "fetch"])
///     .effects([Effect::Read, Effect::Network])
///     .origins(["https://api.example.com"])
///     .workspace(".")
///     .build()?;
/// assert!(sandbox.check_url("https://api.example.com.evil.test/").is_err());
/// assert!(sandbox.workspace()?.read("../secret").is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Sandbox(Arc<Granted>);

#[derive(Debug)]
struct Granted {
    /// A name must fit one pattern of each list.
    tools: Vec<Vec<WildMatch>>,
    effects: Vec<Effect>,
    /// `None` grants every origin.
    origins: Option<Vec<Origin>>,
    workspace: Option<Workspace>,
}

/// Builds a [`Sandbox`]. It starts with nothing granted.
#[derive(Debug, Default)]
#[must_use]
pub struct SandboxBuilder {
    tools: Vec<WildMatch>,
    effects: Vec<Effect>,
    origins: Vec<String>,
    workspace: Option<PathBuf>,
}

/// A grant that cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    /// The text is not a bare origin.
    #[error("{0:?} is not an origin: write a scheme, a host and perhaps a port, as in \"https://example.com\"")]
    Origin(String),
    /// The folder cannot be opened.
    #[error("cannot open the workspace {}: {source}", path.display())]
    #[non_exhaustive]
    Workspace {
        /// The folder.
        path: PathBuf,
        /// Why not.
        source: io::Error,
    },
}

impl SandboxBuilder {
    /// Grants tools by name; `*` stands for any run of characters.
    pub fn tools(mut self, patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.tools.extend(patterns.into_iter().map(|pattern| WildMatch::new(pattern.as_ref())));
        self
    }

    /// Grants effects. A tool starts only if it declares its effects and all of them are granted.
    pub fn effects(mut self, effects: impl IntoIterator<Item = Effect>) -> Self {
        self.effects.extend(effects);
        self
    }

    /// Grants network origins such as `https://example.com:8443`. A lone `*` grants all.
    pub fn origins(mut self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.origins.extend(origins.into_iter().map(Into::into));
        self
    }

    /// Grants one folder, with everything in it.
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspace = Some(folder.into());
        self
    }

    /// Parses the origins and opens the folder.
    pub fn build(self) -> Result<Sandbox, SandboxError> {
        let named = self.origins.iter().filter(|text| *text != "*");
        let origins: Vec<_> = named.map(|text| parse_origin(text)).collect::<Result<_, _>>()?;
        let origins = (origins.len() == self.origins.len()).then_some(origins);
        let open = |path: PathBuf| {
            Workspace::open(&path, self.effects.contains(&Effect::Write))
                .map_err(|source| SandboxError::Workspace { path, source })
        };
        let workspace = self.workspace.map(open).transpose()?;
        Ok(Sandbox(Arc::new(Granted { tools: vec![self.tools], effects: self.effects, origins, workspace })))
    }
}

/// A path or a wildcard is refused, because the grant would not mean what it seems to.
fn parse_origin(text: &str) -> Result<Origin, SandboxError> {
    let is_bare = |url: &Url| url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization());
    let url = Url::parse(text).ok().filter(|url| is_bare(url) && !text.contains('*'));
    url.map(|url| url.origin()).ok_or_else(|| SandboxError::Origin(text.to_owned()))
}

fn denied(message: String) -> ToolFailure {
    ToolError::permanent(message).into_error()
}

impl Sandbox {
    /// Starts with nothing granted.
    pub fn builder() -> SandboxBuilder {
        SandboxBuilder::default()
    }

    /// The granted folder.
    pub fn workspace(&self) -> Result<&Workspace, ToolFailure> {
        self.0.workspace.as_ref().ok_or_else(|| denied("the sandbox grants no folder".into()))
    }

    /// Returns the URL in normal form if its origin is granted. Request that form, and check each
    /// redirect too.
    pub fn check_url(&self, url: &str) -> Result<String, ToolFailure> {
        let url = Url::parse(url).map_err(|error| denied(format!("not a URL: {error}")))?;
        let origin = url.origin();
        // A `blob:` URL borrows the origin of the URL inside it.
        let is_granted = url.has_host() && self.0.origins.as_ref().is_none_or(|granted| granted.contains(&origin));
        if is_granted && origin.is_tuple() {
            Ok(url.into())
        } else {
            Err(denied(format!("the sandbox does not grant the origin {}", origin.ascii_serialization())))
        }
    }

    pub(crate) fn grants(&self) -> Grants {
        let Granted { tools, effects, origins, workspace } = &*self.0;
        Grants {
            tools: tools.iter().map(|patterns| patterns.iter().map(WildMatch::to_string).collect()).collect(),
            effects: effects.clone(),
            origins: origins.as_ref().map(|origins| origins.iter().map(Origin::ascii_serialization).collect()),
            workspace: workspace.as_ref().map(|workspace| workspace.path.to_string_lossy().into_owned()),
        }
    }

    /// What both this sandbox and the `earlier` grants allow. Fails with what the sandbox lacks.
    pub(crate) fn within(&self, earlier: &Grants) -> Result<Self, String> {
        let mut tools = earlier.tools.clone();
        tools.extend(self.grants().tools.into_iter().filter(|patterns| !earlier.tools.contains(patterns)));
        let tools =
            tools.iter().map(|patterns| patterns.iter().map(|pattern| WildMatch::new(pattern)).collect()).collect();
        let effects: Vec<_> =
            self.0.effects.iter().copied().filter(|effect| earlier.effects.contains(effect)).collect();
        let is_ours = |origin: &Origin| self.0.origins.as_ref().is_none_or(|ours| ours.contains(origin));
        let origins = match &earlier.origins {
            Some(origins) => Some(origins.iter().filter_map(|text| parse_origin(text).ok()).filter(is_ours).collect()),
            None => self.0.origins.clone(),
        };
        let narrow = |folder: &String| {
            let (folder, writable) = (Path::new(folder), effects.contains(&Effect::Write));
            let narrowed = self.0.workspace.as_ref().and_then(|workspace| workspace.within(folder, writable));
            narrowed.ok_or_else(|| format!("a sandbox that grants its folder {folder:?}"))
        };
        let workspace = earlier.workspace.as_ref().map(narrow).transpose()?;
        Ok(Self(Arc::new(Granted { tools, effects, origins, workspace })))
    }

    /// Why a tool may not start, if it may not.
    pub(crate) fn objection(&self, name: &str, effects: &[Effect]) -> Option<String> {
        if !self.0.tools.iter().all(|patterns| patterns.iter().any(|pattern| pattern.matches(name))) {
            return Some("the sandbox does not grant this tool".into());
        }
        if effects.is_empty() {
            return Some("the tool does not declare its effects, so the sandbox cannot grant them".into());
        }
        let missing = effects.iter().find(|effect| !self.0.effects.contains(effect))?;
        Some(format!("the sandbox does not grant the effect `{missing}`"))
    }
}

/// An open folder. Paths are relative to it, and `..`, absolute paths and symbolic links that
/// lead out of it are refused by the operating system's own path resolution.
///
/// Its methods block, like those of [`std::fs`].
#[derive(Debug)]
pub struct Workspace {
    folder: Dir,
    path: PathBuf,
    writable: bool,
}

impl Workspace {
    fn open(path: &Path, writable: bool) -> io::Result<Self> {
        let folder = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        Ok(Self { folder, path: path.canonicalize()?, writable })
    }

    /// The inner of this folder and `other`, if one holds the other.
    fn within(&self, other: &Path, writable: bool) -> Option<Self> {
        if Path::new(&*self.path.to_string_lossy()).starts_with(other) {
            return Some(Self { folder: self.folder.try_clone().ok()?, path: self.path.clone(), writable });
        }
        let folder = self.folder.open_dir(other.strip_prefix(&self.path).ok()?).ok()?;
        Some(Self { folder, path: other.to_owned(), writable })
    }

    fn for_writing(&self) -> io::Result<&Dir> {
        let refusal =
            || io::Error::new(io::ErrorKind::PermissionDenied, "the sandbox does not grant the effect `write`");
        self.writable.then_some(&self.folder).ok_or_else(refusal)
    }

    /// Where the folder is, for a child process's working directory. Paths joined to it are not confined.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Opens a file for reading.
    pub fn open_file(&self, path: impl AsRef<Path>) -> io::Result<std::fs::File> {
        self.folder.open(path).map(cap_std::fs::File::into_std)
    }

    /// Creates or empties a file and opens it for writing.
    pub fn create_file(&self, path: impl AsRef<Path>) -> io::Result<std::fs::File> {
        self.for_writing()?.create(path).map(cap_std::fs::File::into_std)
    }

    /// Reads a whole file.
    pub fn read(&self, path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
        self.folder.read(path)
    }

    /// Reads a whole file of UTF-8 text.
    pub fn read_to_string(&self, path: impl AsRef<Path>) -> io::Result<String> {
        self.folder.read_to_string(path)
    }

    /// Creates or replaces a file.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
        self.for_writing()?.write(path, contents)
    }

    /// The names in a folder, sorted.
    pub fn list(&self, path: impl AsRef<Path>) -> io::Result<Vec<std::ffi::OsString>> {
        let entries = self.folder.read_dir(path)?;
        let mut names = entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    /// Whether something is at the path.
    pub fn exists(&self, path: impl AsRef<Path>) -> io::Result<bool> {
        self.folder.try_exists(path)
    }

    /// Creates a folder and its parents.
    pub fn create_dir_all(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.for_writing()?.create_dir_all(path)
    }

    /// Moves a file or folder, replacing what is at `to`.
    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
        self.for_writing()?.rename(from, &self.folder, to)
    }

    /// Removes a file.
    pub fn remove_file(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.for_writing()?.remove_file(path)
    }
}
