//! Cuts one subject's patches, with one volume in memory at a time.

use alloc::{string::String, sync::Arc, vec::Vec};
use core::mem;

use super::{
    PatchSampler, VolumeSteps,
    subject::{Space, SubjectSteps, check_fit},
};
use crate::{
    Result,
    dataset::ChunkReader,
    definition::{Definition, Json, Sides, definition},
    format::{Voxels, voxels_in},
    lock::SpinLock,
    random::{Key, Random},
    tensor::{Buffer, Field, LazyTensor, Sample, Tensor},
};

definition! {
    /// All that cutting a subject's patches goes by.
    pub(crate) struct Cutter as "cutter" (
        /// Every field, with its steps.
        fields: VolumeSteps,
        /// The size of a patch.
        patch: Sides<3>,
        /// Where patches are drawn.
        sampler: PatchSampler,
    ) {}
}

/// Makes the patches of subjects.
pub(crate) struct SubjectReader {
    cutter: Cutter,
    steps: SubjectSteps,
    /// The memory of volumes that have been cut. Fresh memory is slow, and patches would break up the holes that it left.
    rooms: SpinLock<Vec<Buffer>>,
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
        Ok(Self { cutter, steps, rooms: SpinLock::default() })
    }

    pub(super) fn names(&self) -> &[String] {
        &self.steps.names
    }

    /// `load` gives the volume of a field, and may put it in the memory that the last one has left in `room`.
    pub(super) fn patches(
        &self,
        (subject, count, key): (u64, u64, Key),
        room: &mut Buffer,
        load: &mut dyn FnMut(usize, Buffer) -> Result<Voxels>,
    ) -> Result<Vec<Sample>> {
        let (Cutter { patch: Sides(patch), sampler, .. }, names) = (&self.cutter, self.names());
        let first = sampler.field().map_or(Ok(0), |name| self.steps.find("sampler", name))?;
        let (mut space, mut starts) = (Space::default(), Vec::new());
        let mut patches: Vec<Vec<Field>> = (0..count).map(|_| Vec::new()).collect();
        for at in [first].into_iter().chain((0..names.len()).filter(|&at| at != first)) {
            let (name, (values, view, affine)) = (Arc::<str>::from(&*names[at]), load(at, mem::take(room))?);
            let size = space.admit(&name, view.shape(), affine)?;
            check_fit(*patch, size)?;
            self.steps.apply(at, (&values, &view), key, &mut |volume| {
                if at == first {
                    let mut random = Random::new(key.with(1));
                    starts = match sampler {
                        PatchSampler::Uniform => PatchSampler::uniform(size, *patch, count, &mut random),
                        _ => sampler.by_map(volume.scattered()?, *patch, count, &mut random)?,
                    };
                }
                for (fields, &start) in patches.iter_mut().zip(&starts) {
                    fields.insert(at.min(fields.len()), Field::new(name.clone(), cut(volume, start, *patch)?));
                }
                Ok(())
            })?;
            *room = values;
        }
        let [location_name, subject_name] = ["location", "subject"].map(Arc::<str>::from);
        let finish = |(mut fields, start): (Vec<Field>, _)| {
            fields.push(Field::new(location_name.clone(), location(start, *patch)?));
            fields.push(Field::new(subject_name.clone(), Tensor::from_slice(&[subject as i32], &[])?));
            Ok(fields.into())
        };
        patches.into_iter().zip(starts).map(finish).collect()
    }
}

impl ChunkReader for SubjectReader {
    fn read(&self, subject: u64, count: u64, key: Key, files: &[(&str, &[u8])]) -> Result<Vec<Sample>> {
        let load = &mut |at: usize, room| voxels_in(files[at].1, room).map_err(|error| error.in_file(files[at].0));
        let mut room = self.rooms.lock().pop().unwrap_or_default();
        let patches = self.patches((subject, count, key), &mut room, load);
        self.rooms.lock().push(room);
        patches.map_err(|error| if error.file().is_some() { error } else { error.in_file(files[0].0) })
    }

    fn to_json(&self) -> Json {
        self.cutter.write()
    }
}
