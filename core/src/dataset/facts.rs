//! What a dataset tells about itself and its samples, outside any loader.

use alloc::{sync::Arc, vec::Vec};
use core::{any::Any, iter};

use super::{Cell, Chunks, Context, Dataset, FileSummary, Kind, Pacing, Source, Vocabulary};
use crate::{
    Result, ensure, error,
    tensor::{Field, Sample},
};

impl Dataset {
    /// This dataset, with names for its labels and features.
    pub fn named_by(self, vocabulary: Vocabulary) -> Self {
        Self { vocabulary: Arc::new(vocabulary), ..self }
    }

    /// What its labels and features stand for.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// The relative path of an image, or the stem of an archive's sample.
    pub fn name(&self, index: u64) -> Option<&str> {
        let (branch, row) = self.locate(Some(index).filter(|&index| Some(index) < self.len())?);
        self.branches[branch].table()?.name(row)
    }

    /// This dataset, carrying a value of its maker's. Composed datasets keep it.
    pub fn with_about(self, about: impl Any + Send + Sync) -> Self {
        Self { about: Some(Arc::new(about)), ..self }
    }

    /// That value, if it is a `T`.
    pub fn about<T: Any>(&self) -> Option<&T> {
        self.about.as_ref()?.downcast_ref()
    }

    /// This dataset, whose checkpoints are refused where its files differ from `files` in their names or sizes.
    pub fn read_from(self, files: FileSummary) -> Self {
        Self { fingerprint: self.fingerprint.of_files(files), ..self }
    }

    /// This dataset, saying whether its sources call the user's code. Any source but a table is taken to, unless this
    /// says otherwise. Only data that does not is prefetched across the end of an epoch.
    pub fn calling_user_code(mut self, calls: bool) -> Self {
        self.branches.iter_mut().for_each(|branch| branch.has_user_code = calls);
        self
    }

    /// This chunked dataset, whose units draw random numbers and are loaded as `pacing` says.
    pub fn paced(mut self, pacing: Pacing) -> Self {
        if let Kind::Chunked(chunks) = &mut self.kind {
            *chunks = Arc::new(Chunks { pacing, ..(**chunks).clone() });
            let switches = || pacing.shuffles.into_iter().flatten().map(u64::from);
            self.fingerprint = self.fingerprint.extended(|key| key.with_all(switches()));
            self.branches[0].random = true;
        }
        self
    }

    /// One sample of indexed data, made on this thread.
    pub fn sample(&self, index: u64, context: &mut Context<'_>) -> Result<Vec<Field>> {
        ensure!(Some(index) < self.len(), InvalidOption, "the dataset has no sample {index}");
        let (branch, row) = self.locate(index);
        let (branch, reads) = (&self.branches[branch], self.reads(&[index]).complete());
        let sample = match &branch.source {
            Source::Table(table) => {
                let targets = iter::repeat_with(|| None);
                Some(table.make((row, context.random.key()), (&reads, &[]), &mut Cell::default(), targets)?.into())
            }
            Source::Indexed(source) => Some(source.get(row, context)?),
            _ => None,
        };
        let (Some(Sample::Fields(mut fields)), []) = (sample, branch.closures()) else {
            return Err(error!(InvalidOption, "this needs indexed data whose samples are fields"));
        };
        branch.stages.iter().try_for_each(|(_, stage)| stage.apply(&mut fields, context)).map(|()| fields)
    }
}
