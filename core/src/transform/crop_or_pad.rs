//! The middle of a volume, or the start of a sound, at a fixed size.

use alloc::sync::Arc;

use super::{geometry, sound, volume};
use crate::{
    Result,
    definition::{Sides, definition},
    random::Key,
    schema::{Role, space::Affine},
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::LazyTensor,
};

definition! {
    /// Keeps the middle of a volume, and pads it on both sides where it is smaller, as MONAI's `ResizeWithPadOrCrop` does.
    /// Of a sound it keeps the start, and pads the end.
    pub struct CropOrPad as "cropOrPad" (
        /// One side, or those along x, y and z. For a sound it is the samples, and for a spectrogram the frames.
        size: Sides<3>,
    ) {
        /// The padding's value. A mask is padded with 0.
        fill: f64 = 0.0,
    }
}

impl CropOrPad {
    fn check_sides(&self) -> Result<()> {
        geometry::check_sides("cropOrPad", &self.size.0)?;
        volume::check_size(self.size.0, "cropOrPad")
    }

    fn start(&self, whole: [usize; 3]) -> [isize; 3] {
        [0, 1, 2].map(|axis| {
            let (old, new) = (whole[axis] as isize, self.size.0[axis] as isize);
            if old >= new { old / 2 - new / 2 } else { (old - new) / 2 }
        })
    }
}

impl StepDefinition for CropOrPad {
    fn check(&self) -> Result<()> {
        sound::check_length("cropOrPad", &self.size.0, || self.check_sides())
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        if sound::are_all(binding.fields) {
            return sound::bind_crop(binding, &self.size.0, self.fill, Arc::new(|_, _| 0));
        }
        self.check_sides()?;
        geometry::check_sizes(binding)?;
        binding.each(&mut |Listed { schema, role, .. }| {
            volume::check(schema, "cropOrPad")?;
            let (affine, start) =
                (schema.affine.clone(), volume::known_size(schema).map_or([0; 3], |size| self.start(size)));
            volume::set_grid(schema, self.size.0, affine.as_deref().map(|affine| volume::shifted(affine, start)));
            let options = Self { fill: if *role == Role::Mask { 0.0 } else { self.fill }, ..*self };
            Ok(Some(Arc::new(Centring { options, affine })))
        })
    }
}

struct Centring {
    options: CropOrPad,
    affine: Option<Arc<Affine>>,
}

impl Kernel for Centring {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        let part = (self.options.start(volume::size_of(tensor.shape())), self.options.size.0);
        volume::crop(tensor, self.affine.as_deref(), part, self.options.fill)
    }
}
