//! Where a command's series come from: files, or a server.

use std::path::{Path, PathBuf};

use super::paths;
use super::series::{ReadOptions, SeriesSet, Vocabulary};
#[cfg(feature = "http")]
use super::server::{Client, Server};
use crate::base::diagnostic::InputError;
use crate::base::progress::Progress;
use crate::syntax::promql::Expr;

/// Where series come from, and how to read them.
#[derive(Clone, Debug)]
pub struct SeriesSource {
    place: Place,
    pub(crate) reading: ReadOptions,
}

#[derive(Clone, Debug)]
enum Place {
    Files(Vec<PathBuf>),
    #[cfg(feature = "http")]
    Server(Server),
}

/// Files are read whole, while a server is asked for only what is needed.
pub(crate) enum Opened {
    Files(SeriesSet),
    #[cfg(feature = "http")]
    Server {
        client: Client,
        pushes_down: bool,
    },
}

impl SeriesSource {
    /// Series files, as [`SeriesSet::load`] takes them.
    pub fn files(paths: impl IntoIterator<Item = impl AsRef<Path>>, reading: ReadOptions) -> Self {
        Self { place: Place::Files(paths::owned(paths)), reading }
    }

    /// A server. Of `reading`, what is about samples and the time zone apply.
    #[cfg(feature = "http")]
    pub fn server(server: Server, reading: ReadOptions) -> Self {
        Self { place: Place::Server(server), reading }
    }

    #[cfg(feature = "http")]
    pub(crate) fn as_server(&self) -> Option<&Server> {
        match &self.place {
            Place::Files(_) => None,
            Place::Server(server) => Some(server),
        }
    }

    /// `readers` are the expressions that will run over the series.
    pub(crate) fn open(
        &self,
        readers: &mut dyn Iterator<Item = Expr>,
        progress: Progress,
    ) -> Result<Opened, InputError> {
        match &self.place {
            Place::Files(paths) => {
                let reading = ReadOptions { vocabulary: Vocabulary::of(readers), ..self.reading.clone() };
                Ok(Opened::Files(SeriesSet::read(paths, &reading, progress)?))
            }
            #[cfg(feature = "http")]
            Place::Server(server) => Ok(Opened::Server { client: server.client()?, pushes_down: server.pushdown }),
        }
    }
}
