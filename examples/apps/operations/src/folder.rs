use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

/// Where one operation keeps everything. Running it again in the same folder resumes it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        let create = || {
            let folder = Self(std::path::absolute(path)?);
            fs::create_dir_all(folder.workspace())?;
            fs::create_dir_all(folder.services()).map(|()| folder)
        };
        create().with_context(|| format!("cannot use {} as the folder", path.display()))
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("runs.journal")
    }

    pub fn report(&self) -> PathBuf {
        self.0.join("artifacts/operation.json")
    }

    /// The only part that the sandbox grants to tools.
    pub fn workspace(&self) -> PathBuf {
        self.0.join("workspace")
    }

    /// The reference services' data and logs.
    pub fn services(&self) -> PathBuf {
        self.0.join("services")
    }

    pub fn shop_database(&self) -> PathBuf {
        self.services().join("shop.db")
    }

    pub fn saved_note(&self) -> PathBuf {
        self.services().join("note.txt")
    }
}
