//! What the headers of a queue's subjects tell, before any voxel is read.

use alloc::vec::Vec;

use super::{
    PatchQueue, PatchSampler,
    subject::{Space, SubjectSteps, check_fit, patch_schema},
};
use crate::{
    Result, ensure,
    format::Affine,
    schema::FieldSchema,
    tensor::{DType, Shape},
    transform::Cast,
};

/// What one volume's header tells.
pub(super) struct Outline {
    pub dtype: DType,
    pub shape: Shape,
    pub affine: Option<Affine>,
    pub file_bytes: u64,
    /// The memory that reading it takes.
    pub reading_bytes: u64,
}

/// One field's patches.
struct Kind {
    dtype: DType,
    channels: usize,
    /// Whether some subject has another type.
    is_mixed: bool,
    /// The sampler goes by its labels, or every subject has a type that suggests labels.
    is_mask: bool,
}

/// Each size is that of the largest subject.
#[derive(Default)]
pub(super) struct Headers {
    kinds: Vec<Kind>,
    /// For one volume.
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
    /// Refuses a subject that cannot work, alone or beside the earlier ones.
    pub fn admit(&mut self, queue: &PatchQueue, steps: &SubjectSteps, volumes: Vec<Outline>) -> Result<()> {
        let (mut space, mut file_bytes, mut step_bytes) = (Space::default(), 0u64, 0);
        for (at, Outline { dtype, shape, affine, file_bytes: in_file, reading_bytes }) in
            volumes.into_iter().enumerate()
        {
            let name = &*steps.names[at];
            check_fit(queue.patch_size.0, space.admit(name, &shape, affine)?)?;
            let (values, channels) = (shape.iter().product::<usize>() as u64, shape[0]);
            queue.sampler.check_channels(name, channels)?;
            let (dtype, scratch) = steps.outline(at, dtype, &shape)?;
            if at == self.kinds.len() {
                self.kinds.push(Kind { dtype, channels, is_mixed: false, is_mask: true });
            }
            let kind = &mut self.kinds[at];
            ensure!(
                kind.channels == channels,
                InvalidData,
                "\"{name}\" has {channels} channels, but {} in subject 0",
                kind.channels
            );
            (kind.is_mixed, kind.dtype) = (kind.is_mixed || dtype != kind.dtype, common(kind.dtype, dtype));
            kind.is_mask &=
                dtype.suggests_labels() || matches!(&queue.sampler, PatchSampler::Label(field, _) if field == name);
            (file_bytes, step_bytes) = (file_bytes + in_file, step_bytes.max(values * scratch));
            self.room_bytes = self.room_bytes.max(reading_bytes);
        }
        self.working_bytes = self.working_bytes.max(file_bytes + step_bytes);
        Ok(())
    }

    /// Scanners and tools save in different types, but a batch has one.
    pub fn level(&self, all: &mut SubjectSteps) {
        for (steps, kind) in all.steps.iter_mut().zip(&self.kinds).filter(|(_, kind)| kind.is_mixed) {
            steps.push(Cast::new(kind.dtype).into());
        }
    }

    /// The fields of a patch.
    pub fn schema(&self, names: &[alloc::string::String], [x, y, z]: [usize; 3]) -> Vec<FieldSchema> {
        let volumes = names
            .iter()
            .zip(&self.kinds)
            .map(|(name, kind)| patch_schema(name, kind.dtype, [kind.channels, x, y, z], kind.is_mask));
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
