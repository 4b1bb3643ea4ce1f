//! Cuts one subject's patches, with one volume in memory at a time.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::{
    PatchSampler,
    subject::{Recipe, Space, check_fit},
};
use crate::{
    Result,
    dataset::{Cell, Layout, Plain, Prepared, pack},
    format::{Voxels, voxels_in},
    random::{Key, Random},
    tensor::{Buffer, Tensor},
};

#[derive(Serialize, Deserialize)]
pub(super) struct Cutter {
    pub recipe: Recipe,
    pub patch: [usize; 3],
    pub sampler: PatchSampler,
}

/// A patch's three starts and three ends.
pub(super) fn location(start: [usize; 3], patch: [usize; 3]) -> Result<Tensor> {
    Tensor::from_slice(&[0, 1, 2, 3, 4, 5].map(|at| (start[at % 3] + at / 3 * patch[at % 3]) as i32), &[6])
}

/// The patch that starts at `start`.
pub(super) fn cut(cell: &mut Cell<'_>, start: [usize; 3], patch: [usize; 3]) -> Result<Tensor> {
    (1..4).try_for_each(|axis| cell.along(axis).map(drop))?;
    let whole = cell.along(1)?.clone();
    (0..3).try_for_each(|axis| cell.along(1 + axis).map(|view| view.narrow(1 + axis, start[axis], patch[axis])))?;
    let tensor = cell.to_tensor();
    *cell.along(1)? = whole;
    tensor
}

impl Cutter {
    /// For each patch, its tensor of each field and then its location. `load` gives a field's volume, and may
    /// put it in the `room` that the last one has left.
    pub fn patches(
        &self,
        count: u64,
        key: Key,
        room: &mut Buffer,
        load: &mut dyn FnMut(usize, Buffer) -> Result<Voxels>,
    ) -> Result<Vec<Vec<Tensor>>> {
        let Self { recipe, patch, sampler } = self;
        let first = sampler.field().map_or(Ok(0), |name| recipe.find("sampler", name))?;
        let (mut space, mut starts) = (Space::default(), Vec::new());
        let mut patches: Vec<Vec<Tensor>> = (0..count).map(|_| Vec::new()).collect();
        for at in [first].into_iter().chain((0..recipe.names.len()).filter(|&at| at != first)) {
            let (name, (values, view, affine)) = (&*recipe.names[at], load(at, core::mem::take(room))?);
            let size = space.admit(name, view.shape(), affine)?;
            check_fit(*patch, size)?;
            let (kernels, ..) = recipe.bind(at, Layout::new(name, view.dtype(), view.shape().clone()))?;
            let mut cell = Cell::default();
            cell.load(&values, view)?;
            kernels.iter().try_for_each(|kernel| kernel.apply(&mut cell, key.with(0)))?;
            if at == first {
                let mut random = Random::new(key.with(1));
                starts = match sampler {
                    PatchSampler::Uniform => PatchSampler::uniform(size, *patch, count, &mut random),
                    _ => sampler.by_map(cell.scattered()?, *patch, count, &mut random)?,
                };
            }
            for (tensors, &start) in patches.iter_mut().zip(&starts) {
                tensors.insert(at.min(tensors.len()), cut(&mut cell, start, *patch)?);
            }
            drop(cell);
            *room = values;
        }
        for (tensors, start) in patches.iter_mut().zip(starts) {
            tensors.push(location(start, *patch)?);
        }
        Ok(patches)
    }
}

/// A subject for a helper to cut.
#[derive(Serialize, Deserialize)]
pub(crate) struct Order<'a> {
    /// A packed [`Cutter`].
    #[serde(borrow)]
    pub(super) cutter: &'a Bytes,
    pub(super) count: u64,
    pub(super) key: u64,
    pub(super) files: Vec<&'a Bytes>,
}

impl Order<'_> {
    /// Each patch's tensors in turn; or one error, whose cell is the field whose file it concerns, if any.
    pub fn answer(&self, answer: &mut Vec<u8>) -> Result<()> {
        let (cutter, mut blamed) = (crate::dataset::unpack::<Cutter>(self.cutter)?.remove(0), usize::MAX);
        let load = &mut |at: usize, room| voxels_in(self.files[at], room).inspect_err(|_| blamed = at);
        let patches = match cutter.patches(self.count, Key::from_bits(self.key), &mut Buffer::default(), load) {
            Ok(patches) => patches,
            Err(error) => {
                return pack(
                    &Prepared {
                        cell: (0, blamed),
                        seen: Vec::new(),
                        output: Err((error.kind(), alloc::format!("{error}"))),
                    },
                    answer,
                );
            }
        };
        for (row, tensors) in patches.into_iter().enumerate() {
            for (at, tensor) in tensors.iter().enumerate() {
                let output =
                    Ok(Some(Plain { dtype: tensor.dtype(), shape: tensor.shape().to_vec(), bytes: tensor.bytes() }));
                pack(&Prepared { cell: (row, at), seen: Vec::new(), output }, answer)?;
            }
        }
        Ok(())
    }
}
