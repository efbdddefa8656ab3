use super::Runtime;
use crate::Dialect;
use crate::wire::{ReadError, Turn};

impl Runtime {
    /// Reads a model's response, whole or a saved stream, under this runtime's limits.
    /// See [`Turn::read`].
    pub fn read(&self, dialect: Dialect, body: impl AsRef<[u8]>) -> Result<Turn, ReadError> {
        Turn::read(dialect, body.as_ref(), self.limits())
    }
}
