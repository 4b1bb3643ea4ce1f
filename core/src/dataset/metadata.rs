//! What a dataset tells about itself and its samples, outside any loader.

use alloc::{sync::Arc, vec::Vec};
use core::any::Any;

use super::{Chunks, Context, Dataset, Evaluation, FileSummary, IndexMap, Kind, Pacing, RowState, Vocabulary};
use crate::{
    Result,
    definition::{Json, Kind as OptionKind, OptionValue, Path},
    ensure, error,
    error::try_vec,
    options::{DataLoaderOptions, SamplerOption},
    schema::FieldSchema,
    tensor::{Field, Sample},
};

/// An option may be another dataset, which the host passes as a foreign value.
impl OptionValue for Dataset {
    const KIND: OptionKind = OptionKind::Dataset;

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        let dataset = if let Json::Foreign(_, Some(value)) = json { value.downcast_ref::<Self>() } else { None };
        dataset.cloned().ok_or_else(|| path.refusal(json, "a dataset"))
    }

    fn write(&self) -> Json {
        Json::Foreign("a dataset".into(), Some(Arc::new(self.clone())))
    }
}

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

    /// Where it is a part of another dataset, as `split`, `subset` and `filter` give, its samples' indices in that one.
    pub fn indices(&self) -> Result<Option<Vec<u64>>> {
        let Kind::Indexed { len, index_map } = &self.kind else { return Ok(None) };
        if !matches!(**index_map, IndexMap::Listed { .. } | IndexMap::Stretch { .. }) {
            return Ok(None);
        }
        let mut indices = try_vec(usize::try_from(*len).unwrap_or(usize::MAX))?;
        indices.extend((0..*len).filter_map(|index| index_map.in_whole(index)));
        Ok(Some(indices))
    }

    /// The options of a loader whose only batch, in each epoch, is the sample `index`. That sample has the random draws
    /// that it would have in a loader with `seed` and no shuffle.
    pub fn options_for_one(&self, index: u64, seed: u64) -> Result<DataLoaderOptions> {
        let (len, _) = self.index_map_for("get")?;
        ensure!(index < len, InvalidOption, "there is no sample {index}: the dataset has {len}");
        Ok(DataLoaderOptions::from(1)
            .sampler(SamplerOption::Indices(Arc::new([index].into())))
            .first_position(index)
            .batch_steps(false)
            .seed(seed))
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
        self.branches.iter_mut().for_each(|branch| branch.has_user_source = calls);
        self
    }

    /// This dataset, whose source is known to give samples with these `fields`.
    pub fn giving(mut self, fields: Vec<FieldSchema>) -> Self {
        self.branches[0].source_schema = Some(fields.into());
        self
    }

    /// This chunked dataset, whose chunks draw random numbers and are loaded as `pacing` says.
    pub fn paced(mut self, pacing: Pacing) -> Self {
        if let Kind::Chunked(chunks) = &mut self.kind {
            *chunks = Arc::new(Chunks { pacing, ..(**chunks).clone() });
            let switches = || pacing.shuffles.into_iter().flatten().map(u64::from);
            self.fingerprint = self.fingerprint.extended(|key| key.with_all(switches()));
            self.branches[0].has_random_source = true;
        }
        self
    }

    /// Whether it has switches of its own for shuffling, as a patch queue has.
    pub fn shuffles_itself(&self) -> bool {
        matches!(&self.kind, Kind::Chunked(chunks) if chunks.pacing.shuffles.is_some())
    }

    /// One sample of indexed data, made on this thread. Each stage draws from a stream of its own below `context`'s.
    pub fn sample(&self, index: u64, context: &Context<'_>) -> Result<Vec<Field>> {
        ensure!(Some(index) < self.len(), InvalidOption, "the dataset has no sample {index}");
        let ((branch, located), reads, mut state) =
            (self.locate(index), self.route(None).reads(&[index]).complete(), RowState::Unread);
        let mut row = Evaluation {
            key: context.random.key(),
            epoch: context.epoch,
            index,
            index_map: self.index_map().map(|index_map| &**index_map),
            set_aside: &mut Vec::new(),
            worker: context.worker,
            cancellation: context.cancellation,
            lookups: context.lookups,
            is_new: true,
            reads: &reads,
            tensors: &mut Vec::new(),
            targets: &mut [],
            may_run_heavy_steps: true,
            computed: None,
        };
        _ = self.branches[branch].advance(located, &mut state, &mut row);
        match state {
            RowState::Done(Ok(Sample::Fields(fields))) => Ok(fields),
            RowState::Done(Err(error)) => Err(error),
            _ => Err(error!(InvalidOption, "this needs indexed data whose samples are fields")),
        }
    }
}
