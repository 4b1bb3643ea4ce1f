//! Cuts one subject's patches.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};

use super::{
    PatchSampler, VolumeSteps,
    applying::Phase,
    spaces::{Space, Standard, check_fit},
    steps::SubjectSteps,
    subject::Stored,
};
use crate::{
    Result,
    dataset::{ChunkInput, ChunkReader},
    definition::{Definition, Json, Sides, definition},
    lock::SpinLock,
    random::{Key, Random},
    schema::Role,
    step::Computed,
    tensor::{Buffer, Field, LazyTensor, Sample, Tensor},
};

definition! {
    /// All that cutting a subject's patches goes by.
    pub(crate) struct Cutter as "cutter" (
        /// Every field, with its steps.
        fields: VolumeSteps,
        /// One for each.
        roles: Vec<Role>,
        /// The size of a patch.
        patch: Sides<3>,
        /// Where patches are drawn.
        sampler: PatchSampler,
    ) {
        /// What every subject must come out like.
        standard: Option<Standard> = None,
    }
}

/// Makes the patches of subjects.
pub(crate) struct SubjectReader {
    cutter: Cutter,
    steps: SubjectSteps,
    /// The memory of volumes that have been cut. Fresh memory is slow, and patches would break up the holes that it left.
    rooms: SpinLock<Vec<Vec<Buffer>>>,
}

/// A patch's three starts and three ends.
pub(super) fn location(start: [usize; 3], patch: [usize; 3]) -> Result<Tensor> {
    Tensor::from_slice(&[0, 1, 2, 3, 4, 5].map(|at| (start[at % 3] + at / 3 * patch[at % 3]) as i32), &[6])
}

/// The patch that starts at `start`.
fn cut(volume: &mut LazyTensor<'_>, start: [usize; 3], patch: [usize; 3]) -> Result<Tensor> {
    (1..4).try_for_each(|axis| volume.along(axis).map(drop))?;
    let whole = volume.along(1)?.clone();
    (0..3).try_for_each(|axis| volume.along(1 + axis).map(|view| view.narrow(1 + axis, start[axis], patch[axis])))?;
    let tensor = volume.to_tensor();
    *volume.along(1)? = whole;
    tensor
}

impl SubjectReader {
    pub fn new(cutter: Cutter) -> Result<Self> {
        let steps = SubjectSteps::new(cutter.fields.iter().map(|(name, _)| name.clone()).collect(), &cutter.fields)?;
        let steps = SubjectSteps { roles: cutter.roles.clone(), ..steps };
        Ok(Self { cutter, steps, rooms: SpinLock::default() })
    }

    pub(super) fn names(&self) -> &[String] {
        &self.steps.names
    }

    /// Takes `volumes` through the steps that no random one precedes. Each gives two fields: its voxels in the order that
    /// files have, and its affine, which is empty if it has none.
    fn prepare(&self, volumes: &[Stored<'_>], rooms: &mut Vec<Buffer>) -> Result<Vec<Field>> {
        let mut prepared = Vec::from_iter(volumes.iter().map(|_| None));
        self.steps.apply((Phase::Fixed, Key::EMPTY), (volumes, 0), rooms, &mut |at, volume, affine| {
            volume.along(1)?.swap(1, 3);
            let affine = affine.as_ref().map_or(&[][..], |affine| affine);
            prepared[at] = Some([volume.to_tensor()?, Tensor::from_slice(affine, &[affine.len()])?]);
            Ok(())
        })?;
        Ok(prepared.into_iter().flatten().flatten().map(|tensor| Field::new("", tensor)).collect())
    }

    /// The patches of `volumes`, and then what was prepared of those if that `is_wanted`.
    pub(super) fn read_volumes(
        &self,
        which: (u64, u64, Key),
        volumes: &[Stored<'_>],
        is_wanted: bool,
    ) -> Result<Vec<Sample>> {
        let mut rooms = self.rooms.lock().pop().unwrap_or_default();
        // A random step may sum in the order of memory, and must give the same bytes with a cache as without.
        let made = match is_wanted || self.steps.draws_beyond_flips() {
            false => self.patches(which, Phase::All, volumes, &mut rooms),
            true => self.prepare(volumes, &mut rooms).and_then(|fields| {
                let prepared = Sample::Fields(fields);
                let mut made =
                    self.read(which.0, which.1, which.2, &ChunkInput::prepared(&prepared, self.prepared_count()))?;
                made.extend(is_wanted.then_some(prepared));
                Ok(made)
            }),
        };
        self.rooms.lock().push(rooms);
        made
    }

    fn patches(
        &self,
        (subject, count, key): (u64, u64, Key),
        phase: Phase,
        volumes: &[Stored<'_>],
        rooms: &mut Vec<Buffer>,
    ) -> Result<Vec<Sample>> {
        let (Cutter { patch: Sides(patch), sampler, standard, .. }, names) = (&self.cutter, self.names());
        let first = sampler.field().map_or(Ok(0), |name| self.steps.find("sampler", name))?;
        let (mut space, mut starts, mut done) = (Space::default(), Vec::new(), Vec::new());
        let mut patches: Vec<Vec<Field>> = (0..count).map(|_| Vec::new()).collect();
        self.steps.apply((phase, key), (volumes, first), rooms, &mut |at, volume, affine| {
            let name = Arc::<str>::from(&*names[at]);
            let size = space.admit(&name, volume.shape(), affine)?;
            standard.iter().zip(&affine).try_for_each(|(standard, affine)| standard.admit(affine))?;
            check_fit(*patch, size)?;
            if at == first {
                let mut random = Random::new(key.with(1));
                starts = match sampler {
                    PatchSampler::Uniform => PatchSampler::uniform(size, *patch, count, &mut random),
                    _ => sampler.by_map(volume.scattered()?, *patch, count, &mut random)?,
                };
            }
            let place = done.iter().filter(|&&other| other < at).count();
            done.push(at);
            for (fields, &start) in patches.iter_mut().zip(&starts) {
                fields.insert(place, Field::new(name.clone(), cut(volume, start, *patch)?));
            }
            Ok(())
        })?;
        let [location_name, subject_name] = ["location", "subject"].map(Arc::<str>::from);
        let finish = |(mut fields, start): (Vec<Field>, _)| {
            fields.push(Field::new(location_name.clone(), location(start, *patch)?));
            fields.push(Field::new(subject_name.clone(), Tensor::from_slice(&[subject as i32], &[])?));
            Ok(fields.into())
        };
        patches.into_iter().zip(starts).map(finish).collect()
    }
}

/// A volume that has been [prepared](SubjectReader::prepare).
fn stored_of<'a>([(voxels, view), (affine, _)]: &[Computed<'a>; 2]) -> Stored<'a> {
    let mut view = view.clone();
    view.swap(1, 3);
    Stored::Array((voxels, view), bytemuck::try_pod_read_unaligned(affine).ok().map(Box::new))
}

impl ChunkReader for SubjectReader {
    fn read(&self, subject: u64, count: u64, key: Key, input: &ChunkInput<'_>) -> Result<Vec<Sample>> {
        match input {
            ChunkInput::Prepared(arrays) => {
                let volumes = Vec::from_iter(arrays.as_chunks().0.iter().map(stored_of));
                self.patches((subject, count, key), Phase::Random, &volumes, &mut Vec::new())
            }
            ChunkInput::Files { files, wants_prepared } => {
                let volumes = Vec::from_iter(files.iter().map(|(name, bytes)| Stored::File(name, bytes)));
                let made = self.read_volumes((subject, count, key), &volumes, *wants_prepared);
                made.map_err(|error| if error.file().is_some() { error } else { error.in_file(&*files[0].0) })
            }
        }
    }

    fn prepared_count(&self) -> usize {
        2 * self.names().len()
    }

    fn to_json(&self) -> Json {
        self.cutter.write()
    }
}
