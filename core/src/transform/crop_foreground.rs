//! The part of a volume that is not background.

use alloc::{string::String, sync::Arc, vec::Vec};

use super::{geometry, volume};
use crate::{
    Result,
    definition::{Sides, definition},
    ensure, error,
    random::Key,
    schema::{Role, VARIES, no_such_field, space::Affine},
    step::{Binding, JointKernel, Listed, StepDefinition},
    tensor::{Buffer, LazyTensor, widened},
};

const MAX_MARGIN: usize = 1024;

definition! {
    /// Keeps the smallest box that holds all the voxels above a threshold, as MONAI's `CropForeground` does. All listed volumes
    /// get the same box.
    pub struct CropForeground as "cropForeground" () {
        /// The field whose voxels decide. Unset, it is the one that is no mask, or in a subject the one that has this step.
        source: Option<String> = None,
        /// Voxels to keep beyond each face of the box: one number, or those along x, y and z. Beyond the volume they are 0.
        margin: Sides<3> = Sides([0; 3]),
        /// A voxel is foreground if it is above this in any channel.
        threshold: f64 = 0.0,
    }
}

impl CropForeground {
    fn source_among(&self, fields: &[Listed]) -> Result<usize> {
        if let Some(name) = &self.source {
            let found = fields.iter().position(|field| *field.schema.name == **name);
            return found.ok_or_else(|| no_such_field(name, fields.iter().map(|field| &field.schema.name)));
        }
        let scans: Vec<_> =
            (0..fields.len()).filter(|&at| fields.len() == 1 || fields[at].role != Role::Mask).collect();
        ensure!(
            scans.len() == 1,
            InvalidOption,
            "cropForeground needs its option source, to say whose foreground counts"
        );
        Ok(scans[0])
    }
}

impl StepDefinition for CropForeground {
    const IS_HEAVY: bool = true;

    fn check(&self) -> Result<()> {
        ensure!(
            self.margin.0.iter().all(|&len| len <= MAX_MARGIN),
            InvalidOption,
            "cropForeground's margin is at most {MAX_MARGIN}"
        );
        Ok(())
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        geometry::check_sizes(binding)?;
        let (source, mut affines) = (self.source_among(binding.fields)?, Vec::new());
        binding.each(&mut |Listed { schema, .. }| {
            volume::check(schema, "cropForeground")?;
            affines.push(schema.affine.clone());
            schema.shape[1..].fill(VARIES);
            Ok(None)
        })?;
        let (name, all) = (binding.fields[source].schema.name.clone(), Vec::from_iter(0..affines.len()));
        binding.joint(&all, &[], Arc::new(Cropping { options: self.clone(), source, name, affines }));
        Ok(())
    }
}

struct Cropping {
    options: CropForeground,
    /// The place of that field among the others, and its name.
    source: usize,
    name: Arc<str>,
    affines: Vec<Option<Arc<Affine>>>,
}

/// Along each axis, the first and the last place of a voxel above `threshold`, if there is one.
fn foreground(tensor: &mut LazyTensor<'_>, threshold: f64) -> Result<Option<[[usize; 2]; 3]>> {
    let (source, view) = tensor.scattered()?;
    // Lines are read along the axis that runs through memory.
    let nearest = (1..4).min_by_key(|&axis| view.steps().1[axis].unsigned_abs()).unwrap_or(3);
    let (mut view, mut found) = (view.clone(), [[usize::MAX, 0]; 3]);
    view.swap(nearest, 3);
    let (size, mut line) = (volume::size_of(view.shape()), Buffer::zeroed(view.shape()[3] * view.dtype().size())?);
    for number in 0..view.shape()[0] * size[0] * size[1] {
        let (x, y, mut z) = (number / size[1] % size[0], number % size[1], 0);
        view.at(number / size[1] / size[0]).at(x).at(y).copy(source, &mut line);
        widened(&line, view.dtype(), |values| {
            let is_above = |&value: &f64| value > threshold;
            if let Some(first) = values.iter().position(is_above) {
                let last = values.iter().rposition(is_above).unwrap_or(first);
                for (ends, [least, most]) in found.iter_mut().zip([[x, x], [y, y], [z + first, z + last]]) {
                    *ends = [ends[0].min(least), ends[1].max(most)];
                }
            }
            z += values.len();
        });
    }
    found.swap(nearest - 1, 2);
    Ok((found[0][0] != usize::MAX).then_some(found))
}

impl JointKernel for Cropping {
    fn apply<'a>(&'a self, tensors: &mut [&mut LazyTensor<'a>], _: Key) -> Result<()> {
        let CropForeground { margin: Sides(margin), threshold, .. } = self.options;
        let lack = || {
            error!(
                InvalidData,
                "\"{}\" has no voxel above {threshold}, so cropForeground would keep nothing", self.name
            )
        };
        let ends = foreground(tensors[self.source], threshold)?.ok_or_else(lack)?;
        let start = [0, 1, 2].map(|axis| ends[axis][0] as isize - margin[axis] as isize);
        let size = [0, 1, 2].map(|axis| ends[axis][1] + 1 - ends[axis][0] + 2 * margin[axis]);
        let mut volumes = tensors.iter_mut().zip(&self.affines);
        volumes.try_for_each(|(tensor, affine)| volume::crop(tensor, affine.as_deref(), (start, size), 0.0))
    }
}
