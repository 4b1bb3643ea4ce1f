//! What the headers of a queue's subjects tell, before any voxel is read.

use alloc::vec::Vec;

use super::{
    cutter::Cutter,
    subject::{Recipe, Space, check_fit},
};
use crate::{
    Result,
    dataset::Layout,
    ensure,
    format::Affine,
    tensor::{DType, Shape},
    transform::Step,
};

/// A volume's type, shape and affine, the bytes of its file, and those that reading it takes.
pub(super) type Outline = (DType, Shape, Option<Affine>, u64, u64);

/// One field's patches.
struct Kind {
    dtype: DType,
    channels: usize,
    /// Whether some subject has another type.
    is_mixed: bool,
}

/// Each size is that of the largest subject.
#[derive(Default)]
pub(super) struct Survey {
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

impl Survey {
    /// Refuses a subject that cannot work, alone or beside the earlier ones.
    pub fn admit(&mut self, cutter: &Cutter, volumes: Vec<Outline>) -> Result<()> {
        let (mut space, mut file_bytes, mut step_bytes) = (Space::default(), 0u64, 0);
        for (at, (dtype, shape, affine, in_file, in_memory)) in volumes.into_iter().enumerate() {
            let name = &*cutter.recipe.names[at];
            check_fit(cutter.patch, space.admit(name, &shape, affine)?)?;
            let (values, channels) = (shape.iter().product::<usize>() as u64, shape[0]);
            cutter.sampler.check_channels(name, channels)?;
            let (_, Layout { dtype, .. }, scratch) = cutter.recipe.bind(at, Layout::new(name, dtype, shape))?;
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
            (file_bytes, step_bytes) = (file_bytes + in_file, step_bytes.max(values * scratch));
            self.room_bytes = self.room_bytes.max(in_memory);
        }
        self.working_bytes = self.working_bytes.max(file_bytes + step_bytes);
        Ok(())
    }

    /// Scanners and tools save in different types, but a batch has one.
    pub fn level(&self, recipe: &mut Recipe) {
        for (steps, kind) in recipe.steps.iter_mut().zip(&self.kinds).filter(|(_, kind)| kind.is_mixed) {
            steps.push(Step::Cast(kind.dtype));
        }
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
