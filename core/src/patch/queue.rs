//! The patch queue: a chunked dataset whose chunks are subjects.

use alloc::{boxed::Box, format, string::String, sync::Arc, vec::Vec};

use super::{
    PatchSampler, VolumeSteps,
    cutter::{Cutter, SubjectReader},
    headers::{Cost, Headers},
    steps::SubjectSteps,
    subject::{Outline, Stored, in_subject, values_schema},
};
use crate::{
    Result,
    dataset::{
        Cache, CacheOptions, ChunkInput, ChunkReader, ChunkedDataset, Context, DEFAULT_CACHE_BYTES, Dataset,
        FileChunks, Pacing, Source, plain::add_to_each,
    },
    definition::{Json, Kind, OptionValue, Path, Sides, definition},
    ensure, error,
    file::{FileArgument, Listing},
    format::{Io, Reader, Reading, describe_file},
    message::OptionName,
    random::{Key, Random},
    schema::{FieldSchema, no_such_field},
    tensor::{Field, Sample, View},
};

/// The most bytes of a queue's cache, if it has one.
#[derive(Clone, Copy, Debug)]
pub struct CacheLimit(pub Option<u64>);

impl OptionValue for CacheLimit {
    const KIND: Kind = Kind::Either(&[Kind::Flag, Kind::Number]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::Bool(is_wanted) => Ok(Self(is_wanted.then_some(DEFAULT_CACHE_BYTES))),
            _ => Option::read(json, path).map(Self).map_err(|_| path.refusal(json, "true, false or a number of bytes")),
        }
    }

    fn write(&self) -> Json {
        self.0.map_or(Json::Bool(false), |bytes| bytes.write())
    }
}

definition! {
    /// Random patches of subjects. Workers load a subject, cut its patches and drop its volumes, a filling ahead. It reads
    /// the subjects' headers at once, to refuse what cannot work and to learn their sizes.
    pub struct PatchQueue as "PatchQueue" (
        /// One side, or those along x, y and z.
        patch_size: Sides<3>,
        /// The patches in one filling of the queue, which are mixed with each other.
        max_length: u64,
        /// The patches of a subject that has no count of its own.
        samples_per_volume: u64,
    ) {
        /// A new order of the subjects in each epoch.
        shuffle_subjects: bool = true,
        /// Mixes each filling.
        shuffle_patches: bool = true,
        /// Steps for the whole volumes of some fields. Those that move one field's voxels are done to all.
        transform: VolumeSteps = Vec::new(),
        /// Where a patch's centre lies.
        sampler: PatchSampler = PatchSampler::Uniform,
        /// How many fillings are loaded ahead, whatever the workers.
        prefetch_filling_subject_factor: f64 = 1.0,
        /// Keeps subjects as they are before their first random step, up to so many bytes, or with `true` up to 1 GiB.
        cache: CacheLimit = CacheLimit(None),
        /// Takes subjects that come out of their steps with clearly different spacings or orientations.
        allow_mixed_spaces: bool = false,
    }
}

/// What a queue's options come to. [`Dataset::about`] gives it.
#[derive(Clone, Copy, Debug)]
pub struct QueuePlan {
    /// The subjects that are loaded ahead, and the most that are loaded at once.
    pub prefetch_subjects: u64,
    /// The most bytes that its patches and the volumes in flight take, whatever the workers.
    pub memory_estimate: u64,
}

impl Reader for PatchQueue {
    const FILES: FileArgument = FileArgument::Subjects;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(async move {
            let Listing { fields, counts, is_on_demand, values, .. } = io.files.listing().clone();
            let (mut steps, mut headers, width) =
                (self.check(fields, &counts)?, Headers::default(), io.files.listing().fields.len());
            let values = values_schema(&values, &steps.names)?;
            let has_file_of_values = is_on_demand && !values.is_empty();
            let (volume_count, width) = (width, width + usize::from(has_file_of_values));
            ensure!(io.files.len() == counts.len() * width, InvalidOption, "each subject needs a file for each field");
            let (mut outlines, mut costs) = (Vec::new(), Vec::new());
            for subject in 0..if is_on_demand { 1 } else { counts.len() } {
                let (mut own_outlines, mut own_costs) = (Vec::new(), Vec::new());
                for file in subject * width..subject * width + volume_count {
                    let (volume, file_bytes) = describe_file(&io, file).await.map_err(in_subject(subject))?;
                    own_costs.push(Cost { file_bytes, reading_bytes: volume.peak_bytes() });
                    own_outlines.push(Outline { dtype: volume.dtype(), shape: volume.shape, affine: volume.affine });
                }
                outlines.push(own_outlines);
                costs.push(own_costs);
            }
            steps.decide_roles(&outlines, self.sampler.labels());
            for (subject, (outlines, costs)) in outlines.iter().zip(&costs).enumerate() {
                let name = match &*io.files.name(subject * width) {
                    "" => format!("subject {subject}"),
                    file => format!("subject {subject} ({file})"),
                };
                let admitted = headers.admit(&self, &steps, name, (outlines, costs));
                admitted.map_err(in_subject(subject)).map_err(io.files.blame(subject * width))?;
            }
            headers.level(&mut steps);
            let (summary, reader) = (io.summary(width), Arc::new(self.reader(&steps, &headers)?));
            let source = Source::FileChunks(Arc::new(FileChunks {
                files: io.into_files(),
                files_per_chunk: width,
                has_file_of_values,
                reader,
                cache: self.cache.0.map(Cache::new),
            }));
            Ok(self
                .dataset(source, &counts, &steps, (&headers, values))?
                .read_from(summary)
                .calling_user_code(is_on_demand))
        })
    }
}

impl PatchQueue {
    /// Patches of subjects that are the samples of an indexed dataset, each with its own count in `counts` if it has one.
    /// It makes the first subject, to learn its fields and their sizes. Text, numbers and vectors go into each patch.
    pub fn over(&self, subjects: &Dataset, counts: &[Option<u64>]) -> Result<Dataset> {
        ensure!(subjects.len() == Some(counts.len() as u64), InvalidOption, "there must be a count for each subject");
        let first = subjects.sample(0, &Context::new(0, Random::new(Key::EMPTY))).map_err(in_subject(0))?;
        let is_value = |field: &Field| field.tensor().is_none_or(|tensor| tensor.shape().len() < 2);
        let (values, first): (Vec<_>, Vec<_>) = first.into_iter().partition(is_value);
        let (mut steps, mut headers) =
            (self.check(first.iter().map(|field| (*field.name).into()).collect(), counts)?, Headers::default());
        // A cache that keeps nothing still refuses subjects that draw random numbers.
        let subjects =
            &if self.cache.0.is_some() { subjects.cache(&CacheOptions { limit: 0 })? } else { subjects.clone() };
        let outlines = [first.iter().map(|field| Outline::of(&FieldSchema::of(field))).collect::<Vec<_>>()];
        let costs: Vec<_> =
            first.iter().map(|field| Cost { file_bytes: field.bytes() as u64, reading_bytes: 0 }).collect();
        steps.decide_roles(&outlines, self.sampler.labels());
        headers.admit(self, &steps, String::new(), (&outlines[0], &costs)).map_err(in_subject(0))?;
        let (reader, cache) = (self.reader(&steps, &headers)?, self.cache.0.map(Cache::new));
        let source = OverSamples { subjects: subjects.clone(), reader, counts: self.counts(counts), cache };
        Ok(self
            .dataset(
                Source::Chunked(Arc::new(source)),
                counts,
                &steps,
                (&headers, values.iter().map(FieldSchema::of).collect()),
            )?
            .calling_user_code(subjects.traits().has_user_code))
    }

    fn check(&self, names: Vec<String>, counts: &[Option<u64>]) -> Result<SubjectSteps> {
        let (Sides(patch), factor) = (self.patch_size, self.prefetch_filling_subject_factor);
        ensure!(!counts.is_empty(), InvalidOption, "a patch queue needs at least one subject");
        ensure!(
            !patch.contains(&0),
            InvalidOption,
            [patch_size],
            "{patch_size}: expected sides of at least 1, got {patch:?}"
        );
        let own = counts.iter().flatten().map(|&count| ("num_samples", count.max(1)));
        for (name, count) in
            [("max_length", self.max_length), ("samples_per_volume", self.samples_per_volume)].into_iter().chain(own)
        {
            ensure!(
                (1..=1 << 24).contains(&count),
                InvalidOption,
                "{}: expected a whole number from 1 to 2^24, got {count}",
                OptionName(name)
            );
        }
        ensure!(
            factor > 0.0 && factor <= 1024.0,
            InvalidOption,
            [prefetch_filling_subject_factor],
            "{prefetch_filling_subject_factor}: expected a number above 0 and at most 1024, got {factor}"
        );
        self.sampler.check()?;
        let steps = SubjectSteps::new(names, &self.transform)?;
        self.sampler.field().map(|name| steps.find("sampler", name)).transpose()?;
        Ok(steps)
    }

    fn reader(&self, steps: &SubjectSteps, headers: &Headers) -> Result<SubjectReader> {
        let cutter = Cutter::new(steps.to_options(), steps.roles.clone(), self.patch_size, self.sampler.clone());
        SubjectReader::new(Cutter { standard: headers.standard.clone(), ..cutter })
    }

    fn counts(&self, own: &[Option<u64>]) -> Vec<u64> {
        own.iter().map(|count| count.unwrap_or(self.samples_per_volume)).collect()
    }

    fn dataset(
        &self,
        source: Source,
        counts: &[Option<u64>],
        steps: &SubjectSteps,
        (headers, values): (&Headers, Vec<FieldSchema>),
    ) -> Result<Dataset> {
        let (patch_bytes, loading_bytes, counts) =
            (headers.patch_bytes(self.patch_size.0), headers.loading_bytes(), self.counts(counts));
        let subjects_ahead =
            self.prefetch_filling_subject_factor * self.max_length as f64 / self.samples_per_volume as f64;
        // 1.1 × 100 comes out a hair above 110.
        let prefetch_subjects = libm::ceil(subjects_ahead * (1.0 - 4.0 * f64::EPSILON)) as u64;
        let ahead = prefetch_subjects * self.samples_per_volume;
        // A batch may draw on two fillings, and at each end a subject may reach beyond what is wanted.
        let most = counts.iter().copied().max().unwrap_or(0);
        let patches = (2 * self.max_length + ahead + 2 * most).min(2 * counts.iter().sum::<u64>());
        let loading = prefetch_subjects.min(2 * counts.len() as u64).saturating_mul(loading_bytes);
        let plan = QueuePlan {
            prefetch_subjects,
            memory_estimate: patches.saturating_mul(patch_bytes).saturating_add(loading),
        };
        let shuffles = Some([self.shuffle_subjects, self.shuffle_patches]);
        let pacing = Pacing {
            ahead,
            most_loading: prefetch_subjects,
            loading_bytes,
            sample_bytes: Some(patch_bytes),
            shuffles,
            noun: "subject",
        };
        let queue = Dataset::with_chunks(&counts, Some(self.max_length), source)?;
        Ok(queue.paced(pacing).with_about(plan).giving([headers.schema(steps, self.patch_size.0), values].concat()))
    }
}

struct OverSamples {
    subjects: Dataset,
    reader: SubjectReader,
    counts: Vec<u64>,
    /// For each subject, what the reader has prepared and then its plain values.
    cache: Option<Arc<Cache>>,
}

impl ChunkedDataset for OverSamples {
    fn load(&self, subject: u64, context: &mut Context<'_>) -> Result<Vec<Sample>> {
        let (count, key, names) = (self.counts[subject as usize], context.random.key(), self.reader.names());
        let cached = self.cache.as_ref().and_then(|cache| cache.get(subject));
        self.cache.iter().zip(context.lookups).for_each(|(_, lookups)| lookups.count(cached.is_some()));
        if let Some(sample @ Sample::Fields(fields)) = cached.as_deref() {
            let mut patches =
                self.reader.read(subject, count, key, &ChunkInput::prepared(sample, self.reader.prepared_count()))?;
            return add_to_each(&mut patches, &fields[self.reader.prepared_count()..]).map(|()| patches);
        }
        let lookups = context.lookups.filter(|_| self.cache.is_none());
        let uncounted = Context { lookups, random: context.random.clone(), ..*context };
        let (volumes, values): (Vec<_>, Vec<_>) = self
            .subjects
            .sample(subject, &uncounted)?
            .into_iter()
            .partition(|field| names.iter().any(|name| **name == *field.name));
        let stored = names.iter().map(|name| volume_among(&volumes, name)).collect::<Result<Vec<_>>>()?;
        let cache = self.cache.as_ref().filter(|cache| cache.has_room());
        let mut patches = self.reader.read_volumes((subject, count, key), &stored, cache.is_some())?;
        if let Some(cache) = cache
            && let Some(Sample::Fields(mut prepared)) = patches.pop()
        {
            prepared.extend(Field::copies(&values)?);
            cache.keep(subject, prepared.into());
        }
        add_to_each(&mut patches, &values).map(|()| patches)
    }
}

fn volume_among<'a>(fields: &'a [Field], name: &str) -> Result<Stored<'a>> {
    let field = fields.iter().find(|field| *field.name == *name);
    let field = field.ok_or_else(|| no_such_field(name, fields.iter().map(|field| &field.name)))?;
    let tensor = field.tensor().ok_or_else(|| error!(InvalidData, "\"{name}\" holds text"))?;
    Ok(Stored::Array((tensor.bytes(), View::dense(tensor.dtype(), tensor.shape().iter().copied().collect())), None))
}
