//! What the steps share that give a volume another grid.

use alloc::sync::Arc;

use super::cropping;
use crate::{
    Result, ensure, error,
    schema::{
        FieldSchema, VARIES,
        space::{self, Affine},
    },
    tensor::{LazyTensor, Shape},
};

/// The most voxels that a step may give a volume.
const MAX_VOXELS: f64 = (1u64 << 34) as f64;

/// Its lengths along x, y and z.
pub(super) fn size_of(shape: &Shape) -> [usize; 3] {
    [shape[1], shape[2], shape[3]]
}

/// Refuses a field that is no volume, in the name of `step`.
pub(super) fn check(field: &FieldSchema, step: &str) -> Result<()> {
    ensure!(
        field.shape.len() == 4,
        InvalidOption,
        "{step} needs a volume of [channels, x, y, z], not {}",
        field.shown_shape()
    );
    Ok(())
}

/// Refuses a `size` that `step` must not make.
pub(super) fn check_size(size: [usize; 3], step: &str) -> Result<()> {
    let voxels: f64 = size.iter().map(|&len| len as f64).product();
    ensure!(
        (1.0..=MAX_VOXELS).contains(&voxels),
        InvalidOption,
        "{step} would give {size:?}, but a volume has from 1 to 2^34 voxels"
    );
    Ok(())
}

/// The affine of a volume, for a `step` that cannot do without.
pub(super) fn affine_of(field: &FieldSchema, step: &str) -> Result<Affine> {
    check(field, step)?;
    field.affine.as_deref().copied().ok_or_else(|| {
        error!(
            InvalidOption,
            "{step} needs a volume's affine: give the step to the option transform of PatchQueue or gridPatches, and give a \
             volume in memory its affine"
        )
    })
}

/// Gives `field` a new grid. Any length of `size` may be [`VARIES`].
pub(super) fn set_grid(field: &mut FieldSchema, size: [usize; 3], affine: Option<Affine>) {
    field.shape[1..].copy_from_slice(&size);
    field.affine = affine.map(Arc::new);
}

/// Its size, unless that is known only from the voxels.
pub(super) fn known_size(field: &FieldSchema) -> Option<[usize; 3]> {
    Some(size_of(&field.shape)).filter(|size| !size.contains(&VARIES))
}

/// The affine of a part of a volume that has `affine`.
pub(super) fn shifted(affine: &Affine, start: [isize; 3]) -> Affine {
    space::product(affine, &space::translation(start.map(|place| place as f64)))
}

/// Keeps `size` from `start` on, with `fill` outside the volume. `bound` is the affine that the volume's schema had.
pub(super) fn crop(
    tensor: &mut LazyTensor<'_>,
    bound: Option<&Affine>,
    (start, size): ([isize; 3], [usize; 3]),
    fill: f64,
) -> Result<()> {
    tensor.affine = tensor.affine.as_ref().or(bound).map(|affine| shifted(affine, start));
    cropping::crop(tensor, 1, (&start, &size), &[fill])
}
