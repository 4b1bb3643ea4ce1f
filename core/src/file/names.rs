//! What each of a dataset's files is called, and where it lies.

use alloc::{borrow::Cow, sync::Arc, vec::Vec};

use crate::{Result, error::out_of_memory, tensor::Strings};

/// Consecutive files whose names begin alike.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    /// Whether each name goes on with its file's path. Otherwise the beginning is all of it.
    ends_in_path: bool,
}

/// Each file's name, which errors show, and its path, which classes and checkpoints go by.
///
/// The name of a file in a folder is the folder's followed by the file's path, so only that path is kept for each.
#[derive(Default)]
pub struct FileNames {
    paths: Arc<Strings>,
    runs: Vec<Run>,
    /// One for each run.
    beginnings: Strings,
}

impl FileNames {
    /// Appends a file. Its `path` has `/` between folders, and is empty if the file has no name of its own.
    pub fn push(&mut self, name: &str, path: &str) -> Result<()> {
        let before_path = name.strip_suffix(path);
        let (run, beginning) =
            (Run { first: self.len(), ends_in_path: before_path.is_some() }, before_path.unwrap_or(name));
        let goes_on =
            |last: &Run| last.ends_in_path == run.ends_in_path && self.beginnings.get(self.runs.len() - 1) == beginning;
        if !self.runs.last().is_some_and(goes_on) {
            self.runs.try_reserve(1).map_err(|_| out_of_memory(size_of_val(&*self.runs) as u128))?;
            self.beginnings.push(beginning)?;
            self.runs.push(run);
        }
        Arc::make_mut(&mut self.paths).push(path)
    }

    /// The number of files.
    pub fn len(&self) -> usize {
        self.paths.len()
    }

    pub(crate) fn name(&self, file: usize) -> Cow<'_, str> {
        let run = self.runs.partition_point(|run| run.first <= file) - 1;
        match (self.beginnings.get(run), self.runs[run].ends_in_path) {
            (beginning, false) => beginning.into(),
            (beginning, true) => [beginning, self.paths.get(file)].concat().into(),
        }
    }

    pub(crate) fn paths(&self) -> &Arc<Strings> {
        &self.paths
    }
}

/// Files whose names are their paths.
impl From<Strings> for FileNames {
    fn from(paths: Strings) -> Self {
        let beginnings = Strings::collect([""]).unwrap_or_default();
        Self { paths: Arc::new(paths), runs: Vec::from([Run { first: 0, ends_in_path: true }]), beginnings }
    }
}
