//! The patch queue: a chunked dataset whose chunks are subjects.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};

use super::{
    PatchSampler, VolumeSteps,
    cutter::{Cutter, SubjectReader},
    headers::{Headers, Outline},
    subject::{SubjectSteps, in_subject, values_schema},
};
use crate::{
    Result,
    dataset::{ChunkedDataset, Context, Dataset, FileChunks, Pacing, Source, plain::add_to_each},
    definition::{Sides, definition},
    ensure, error,
    file::{FileArgument, Listing},
    format::{Io, Reader, Reading, Voxels, describe_file},
    message::OptionName,
    random::{Key, Random},
    schema::{FieldSchema, no_such_field},
    tensor::{Buffer, Field, Sample, Value, View},
};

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
        /// Steps for the whole volumes of some fields. A flip that is given for one field is done to all.
        transform: VolumeSteps = Vec::new(),
        /// Where a patch's centre lies.
        sampler: PatchSampler = PatchSampler::Uniform,
        /// How many fillings are loaded ahead, whatever the workers.
        prefetch_filling_subject_factor: f64 = 1.0,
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
            for subject in 0..if is_on_demand { 1 } else { counts.len() } {
                let mut volumes = Vec::new();
                for file in subject * width..subject * width + volume_count {
                    let (volume, file_bytes) = describe_file(&io, file).await.map_err(in_subject(subject))?;
                    let (dtype, reading_bytes) = (volume.dtype(), volume.peak_bytes());
                    volumes.push(Outline {
                        dtype,
                        shape: volume.shape,
                        affine: volume.affine,
                        file_bytes,
                        reading_bytes,
                    });
                }
                headers
                    .admit(&self, &steps, volumes)
                    .map_err(in_subject(subject))
                    .map_err(io.files.blame(subject * width))?;
            }
            headers.level(&mut steps);
            let (summary, reader) = (io.summary(width), Arc::new(self.reader(&steps)?));
            let source = Source::FileChunks(Arc::new(FileChunks {
                files: io.into_files(),
                files_per_chunk: width,
                has_file_of_values,
                reader,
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
        let (steps, mut headers) =
            (self.check(first.iter().map(|field| (*field.name).into()).collect(), counts)?, Headers::default());
        let outline = |field: &Field| {
            let FieldSchema { dtype, shape, .. } = FieldSchema::of(field);
            Outline { dtype, shape, affine: None, file_bytes: field.bytes() as u64, reading_bytes: 0 }
        };
        headers.admit(self, &steps, first.iter().map(outline).collect()).map_err(in_subject(0))?;
        let source =
            OverSamples { subjects: subjects.clone(), reader: self.reader(&steps)?, counts: self.counts(counts) };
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

    fn reader(&self, steps: &SubjectSteps) -> Result<SubjectReader> {
        SubjectReader::new(Cutter::new(steps.to_options(), self.patch_size, self.sampler.clone()))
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
        Ok(queue
            .paced(pacing)
            .with_about(plan)
            .giving([headers.schema(&steps.names, self.patch_size.0), values].concat()))
    }
}

struct OverSamples {
    subjects: Dataset,
    reader: SubjectReader,
    counts: Vec<u64>,
}

impl ChunkedDataset for OverSamples {
    fn load(&self, subject: u64, context: &mut Context<'_>) -> Result<Vec<Sample>> {
        let mut fields = self.subjects.sample(subject, context)?;
        let load = &mut |at: usize, _| take_volume(&mut fields, &self.reader.names()[at]);
        let which = (subject, self.counts[subject as usize], context.random.key());
        let mut patches = self.reader.patches(which, &mut Buffer::default(), load)?;
        add_to_each(&mut patches, &fields).map(|()| patches)
    }
}

fn take_volume(fields: &mut Vec<Field>, name: &str) -> Result<Voxels> {
    let at = fields.iter().position(|field| *field.name == *name);
    let at = at.ok_or_else(|| no_such_field(name, fields.iter().map(|field| &field.name)))?;
    let Value::Tensor(tensor) = fields.swap_remove(at).value else {
        return Err(error!(InvalidData, "\"{name}\" holds text"));
    };
    let view = View::dense(tensor.dtype(), tensor.shape().iter().copied().collect());
    Ok((tensor.into_buffer(), view, None))
}
