//! What the headers of a queue's subjects tell, before any voxel is read.

use alloc::{string::String, vec::Vec};

use super::{
    PatchQueue,
    spaces::{Space, Standard, check_fit},
    steps::SubjectSteps,
    subject::{Outline, patch_schema},
};
use crate::{Result, ensure, schema::FieldSchema, tensor::DType, transform::Cast};

/// The memory that one volume takes before any step.
pub(super) struct Cost {
    pub file_bytes: u64,
    pub reading_bytes: u64,
}

/// One field's patches.
struct Kind {
    dtype: DType,
    channels: usize,
    /// Whether some subject has another type.
    is_mixed: bool,
}

/// Each size is that of the largest subject.
#[derive(Default)]
pub(super) struct Headers {
    kinds: Vec<Kind>,
    /// Set by the first subject that has an affine, unless the queue allows mixed spaces.
    pub standard: Option<Standard>,
    /// For the volumes that are read at once.
    room_bytes: u64,
    /// For a subject's files, and its steps.
    working_bytes: u64,
}

/// A usual type that holds the values of both.
fn common(a: DType, b: DType) -> DType {
    let both_fit = |wide: DType| [a, b].iter().all(|&dtype| dtype == wide || dtype.size() <= 2);
    match () {
        () if a == b => a,
        () if !a.is_float() && !b.is_float() && both_fit(DType::Int32) => DType::Int32,
        () if both_fit(DType::Float32) => DType::Float32,
        () => DType::Float64,
    }
}

impl Headers {
    /// Refuses a subject that cannot work, alone or beside the earlier ones. Errors about later ones call it `subject`.
    pub fn admit(
        &mut self,
        queue: &PatchQueue,
        steps: &SubjectSteps,
        subject: String,
        (volumes, costs): (&[Outline], &[Cost]),
    ) -> Result<()> {
        let (mut space, (outlines, step_bytes, are_tied)) = (Space::default(), steps.outline(volumes)?);
        let mut prepared_bytes = 0;
        for (at, Outline { dtype, shape, affine }) in outlines.into_iter().enumerate() {
            let name = &*steps.names[at];
            let (size, channels) = (space.admit(name, &shape, affine)?, shape[0]);
            if !steps.crops_foreground() {
                check_fit(queue.patch_size.0, size)?;
            }
            queue.sampler.check_channels(name, channels)?;
            if at == self.kinds.len() {
                self.kinds.push(Kind { dtype, channels, is_mixed: false });
            }
            let kind = &mut self.kinds[at];
            ensure!(
                kind.channels == channels,
                InvalidData,
                "\"{name}\" has {channels} channels, but {} in subject 0",
                kind.channels
            );
            (kind.is_mixed, kind.dtype) = (kind.is_mixed || dtype != kind.dtype, common(kind.dtype, dtype));
            prepared_bytes += shape.iter().fold(dtype.size() as u64, |bytes, &len| bytes.saturating_mul(len as u64));
        }
        match (&self.standard, space.affine.filter(|_| !queue.allow_mixed_spaces)) {
            (Some(standard), Some(affine)) => standard.admit(&affine)?,
            (None, Some(affine)) => self.standard = Standard::of(subject, &affine),
            (_, None) => {}
        }
        let at_once = |sum: u64, bytes: u64| if are_tied { sum.saturating_add(bytes) } else { sum.max(bytes) };
        let is_prepared = queue.cache.0.is_some() || steps.draws_beyond_flips();
        let held_bytes =
            costs.iter().map(|cost| cost.file_bytes).sum::<u64>() + if is_prepared { prepared_bytes } else { 0 };
        self.room_bytes = self.room_bytes.max(costs.iter().map(|cost| cost.reading_bytes).fold(0, at_once));
        self.working_bytes = self.working_bytes.max(held_bytes + step_bytes.into_iter().fold(0, at_once));
        Ok(())
    }

    /// Scanners and tools save in different types, but a batch has one.
    pub fn level(&self, all: &mut SubjectSteps) {
        for (steps, kind) in all.steps.iter_mut().zip(&self.kinds).filter(|(_, kind)| kind.is_mixed) {
            steps.push(Cast::new(kind.dtype).into());
        }
    }

    /// The fields of a patch.
    pub fn schema(&self, steps: &SubjectSteps, [x, y, z]: [usize; 3]) -> Vec<FieldSchema> {
        let fields = steps.names.iter().zip(&steps.roles).zip(&self.kinds);
        let volumes =
            fields.map(|((name, &role), kind)| patch_schema(name, kind.dtype, [kind.channels, x, y, z], role));
        volumes
            .chain([FieldSchema::new("location", DType::Int32, [6]), FieldSchema::new("subject", DType::Int32, [])])
            .collect()
    }

    /// With its location and its subject.
    pub fn patch_bytes(&self, patch: [usize; 3]) -> u64 {
        let voxel_bytes: u64 = self.kinds.iter().map(|kind| kind.channels as u64 * kind.dtype.size() as u64).sum();
        voxel_bytes * patch.iter().product::<usize>() as u64 + 7 * 4
    }

    pub fn loading_bytes(&self) -> u64 {
        self.room_bytes + self.working_bytes
    }
}
