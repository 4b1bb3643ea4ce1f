//! The patch queue: a chunked dataset whose units are subjects.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};

use serde_bytes::Bytes;
use spin::mutex::SpinMutex;

use super::{
    Order, PatchSampler,
    cutter::Cutter,
    subject::{Recipe, in_subject},
    survey::Survey,
};
use crate::{
    Error, Result,
    dataset::{ChunkedDataset, Context, Dataset, Layout, Pacing, Parcel, Prepared, no_such_field, pack, unpack},
    ensure, error,
    file::{Extent, Files, Reads},
    format::{Io, Reader, Voxels, describe_file, voxels_in},
    random::{Key, Random},
    tensor::{Buffer, Field, Sample, Tensor, Value, View},
    transform::Step,
};

/// How to draw patches from subjects.
#[derive(Clone, Debug)]
pub struct PatchOptions {
    /// Along x, y and z.
    pub patch_size: [usize; 3],
    /// The patches in one filling of the queue, which are mixed with each other.
    pub max_length: u64,
    /// The patches of a subject that has no count of its own.
    pub samples_per_volume: u64,
    /// One for each subject.
    pub counts: Vec<Option<u64>>,
    /// A new order of the subjects in each epoch.
    pub shuffle_subjects: bool,
    /// Mixes each filling.
    pub shuffle_patches: bool,
    /// Steps for the whole volumes of some fields.
    pub transforms: Vec<(String, Vec<Step>)>,
    /// Where patches are drawn.
    pub sampler: PatchSampler,
    /// How many fillings are loaded ahead.
    pub prefetch_filling_subject_factor: f64,
}

/// What a queue's options come to. [`Dataset::about`] gives it.
#[derive(Clone, Copy, Debug)]
pub struct QueuePlan {
    /// The subjects that are loaded ahead, and the most that are loaded at once.
    pub prefetch_subjects: u64,
    /// The most bytes that its patches and the volumes in flight take, whatever the workers.
    pub memory_estimate: u64,
}

enum Subjects {
    /// Each subject's fields in turn.
    Files(Arc<Files>),
    Samples(Dataset),
}

struct Queue {
    subjects: Subjects,
    cutter: Cutter,
    counts: Vec<u64>,
    /// The memory of volumes that have been cut. Fresh memory is slow, and patches would break up the holes that it left.
    rooms: SpinMutex<Vec<Buffer>>,
}

impl PatchOptions {
    fn cutter(&self, names: Vec<String>) -> Result<Cutter> {
        let Self { patch_size: patch, max_length, samples_per_volume, prefetch_filling_subject_factor: factor, .. } =
            *self;
        ensure!(!self.counts.is_empty(), InvalidOption, "a patch queue needs at least one subject");
        ensure!(!patch.contains(&0), InvalidOption, "patch_size is {patch:?}, but takes sides of at least 1");
        let own = self.counts.iter().flatten().map(|&count| ("a subject's count", count.max(1)));
        for (name, count) in
            [("max_length", max_length), ("samples_per_volume", samples_per_volume)].into_iter().chain(own)
        {
            ensure!((1..=1 << 24).contains(&count), InvalidOption, "{name} is {count}, but takes 1 to 2^24");
        }
        ensure!(
            factor > 0.0 && factor <= 1024.0,
            InvalidOption,
            "prefetch_filling_subject_factor is {factor}, but takes above 0 up to 1024"
        );
        self.sampler.check()?;
        let recipe = Recipe::new(names, self.transforms.clone())?;
        self.sampler.field().map(|name| recipe.find("sampler", name)).transpose()?;
        Ok(Cutter { recipe, patch, sampler: self.sampler.clone() })
    }

    fn dataset(&self, subjects: Subjects, cutter: Cutter, survey: &Survey) -> Result<Dataset> {
        let (patch_bytes, loading_bytes) = (survey.patch_bytes(cutter.patch), survey.loading_bytes());
        let counts: Vec<_> = self.counts.iter().map(|count| count.unwrap_or(self.samples_per_volume)).collect();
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
        let queue = Queue { subjects, cutter, counts: counts.clone(), rooms: SpinMutex::default() };
        Ok(Dataset::chunked(queue, &counts, Some(self.max_length))?.paced(pacing).with_about(plan))
    }
}

/// Patches of subjects whose volumes are files: for each subject in turn, one for each of `names`. It reads the headers of
/// the first `checked` subjects, to refuse what cannot work and to learn their sizes.
pub fn queue(io: Io, names: Vec<String>, checked: usize, options: PatchOptions) -> Reader<Dataset> {
    Box::pin(async move {
        let (mut cutter, mut survey) = (options.cutter(names)?, Survey::default());
        let width = cutter.recipe.names.len();
        for subject in 0..checked.min(options.counts.len()) {
            let mut volumes = Vec::new();
            for file in subject * width..(subject + 1) * width {
                let (volume, size) = describe_file(&io, file).await.map_err(in_subject(subject))?;
                volumes.push((volume.dtype(), volume.shape.clone(), volume.affine, size, volume.peak_bytes()));
            }
            survey.admit(&cutter, volumes).map_err(in_subject(subject)).map_err(io.files.blame(subject * width))?;
        }
        survey.level(&mut cutter.recipe);
        let summary = io.summary(width);
        let queue = options.dataset(Subjects::Files(io.into_files()), cutter, &survey)?;
        Ok(queue.read_from(summary).calling_user_code(false))
    })
}

/// Patches of subjects that are the samples of an indexed dataset. It makes the first, to learn its fields and their sizes.
pub fn queue_over(subjects: &Dataset, options: &PatchOptions) -> Result<Dataset> {
    ensure!(
        subjects.len() == Some(options.counts.len() as u64),
        InvalidOption,
        "there must be a count for each subject"
    );
    let first = subjects.sample(0, &mut Context::new(0, Random::new(Key::EMPTY))).map_err(in_subject(0))?;
    let cutter = options.cutter(first.iter().map(|field| (*field.name).into()).collect())?;
    let mut survey = Survey::default();
    let outline = |field: &Field| (Layout::of(field).dtype, Layout::of(field).shape, None, field.bytes() as u64, 0);
    survey.admit(&cutter, first.iter().map(outline).collect()).map_err(in_subject(0))?;
    let queue = options.dataset(Subjects::Samples(subjects.clone()), cutter, &survey)?;
    Ok(queue.calling_user_code(subjects.traits().has_user_code))
}

impl Queue {
    fn extents(&self, subject: u64) -> Vec<Extent<'_>> {
        let (Subjects::Files(files), width) = (&self.subjects, self.cutter.recipe.names.len()) else {
            return Vec::new();
        };
        (0..width).map(|at| Extent { files, file: subject as usize * width + at, range: None }).collect()
    }

    fn unpacked(answer: &[u8], extents: &[Extent<'_>]) -> Result<Vec<Vec<Tensor>>> {
        let mut patches = Vec::<Vec<_>>::new();
        for Prepared { cell: (row, at), output, .. } in unpack(answer)? {
            let Extent { files, file, .. } = extents.get(at).unwrap_or(&extents[0]);
            let plain = output.map_err(|(kind, message)| files.blame(*file)(Error::new(kind, message)))?;
            let plain = plain.ok_or_else(|| error!(Crashed, "a helper's answer lacks a patch"))?;
            patches.resize_with(row + 1, Vec::new);
            patches[row].push(Tensor::new(plain.dtype, &plain.shape, Buffer::copied(plain.bytes)?)?);
        }
        Ok(patches)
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

fn file_in<'a>(reads: &'a Reads, extent: &Extent<'a>) -> Result<&'a [u8]> {
    reads.get(extent).map_err(extent.files.blame(extent.file))
}

impl ChunkedDataset for Queue {
    fn load(&self, subject: u64, context: &mut Context<'_>) -> Result<Vec<Sample>> {
        let (count, key, names, extents) =
            (self.counts[subject as usize], context.random.key(), &self.cutter.recipe.names, self.extents(subject));
        let patches = match (&self.subjects, context.brought) {
            (Subjects::Samples(subjects), _) => {
                let mut fields = subjects.sample(subject, context)?;
                let load = &mut |at: usize, _| take_volume(&mut fields, &names[at]);
                self.cutter.patches(count, key, &mut Buffer::default(), load)?
            }
            (_, Some((_, Some(answer)))) => Self::unpacked(answer, &extents)?,
            (Subjects::Files(files), brought) => {
                let reads = brought.ok_or_else(|| error!(State, "only a loader can read a queue's files"))?.0;
                let load = &mut |at: usize, room| {
                    voxels_in(file_in(reads, &extents[at])?, room).map_err(files.blame(extents[at].file))
                };
                let mut room = self.rooms.lock().pop().unwrap_or_default();
                let patches = self.cutter.patches(count, key, &mut room, load);
                self.rooms.lock().push(room);
                patches.map_err(files.blame(extents[0].file))?
            }
        };
        let names: Vec<Arc<str>> =
            names.iter().map(String::as_str).chain(["location", "subject"]).map(Into::into).collect();
        let sample = |mut tensors: Vec<Tensor>| {
            tensors.push(Tensor::from_slice(&[subject as i32], &[])?);
            Ok(Sample::Fields(
                names.iter().zip(tensors).map(|(name, tensor)| Field::new(name.clone(), tensor)).collect(),
            ))
        };
        patches.into_iter().map(sample).collect()
    }

    fn files(&self) -> Option<&Files> {
        if let Subjects::Files(files) = &self.subjects { Some(files) } else { None }
    }

    fn reads(&self, subject: u64) -> Reads {
        Reads::plan(self.extents(subject))
    }

    fn parcel(&self, subject: u64, key: Key, reads: &Reads) -> Result<Vec<u8>> {
        let files =
            self.extents(subject).iter().map(|extent| file_in(reads, extent).map(Bytes::new)).collect::<Result<_>>()?;
        let (mut cutter, mut parcel) = (Vec::new(), Vec::from([Parcel::Subject as u8]));
        pack(&self.cutter, &mut cutter)?;
        let order = Order { cutter: Bytes::new(&cutter), count: self.counts[subject as usize], key: key.bits(), files };
        pack(&order, &mut parcel).map(|()| parcel)
    }
}
