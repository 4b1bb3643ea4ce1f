//! Takes the colours out of a picture.

use alloc::sync::Arc;

use super::{
    frame::Frame,
    levels::{self, Level, grey},
};
use crate::{
    Result,
    definition::definition,
    ensure,
    random::Key,
    schema::Role,
    simd,
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::{DType, LazyTensor},
};

definition! {
    /// Gives 0.2989 R + 0.587 G + 0.114 B, for `uint8` or for `float32` from 0 to 1. A picture that is grey already keeps
    /// its levels.
    pub struct Grayscale as "grayscale" () {
        /// 1, or 3 that are equal.
        channels: usize = 1,
    }
}

impl StepDefinition for Grayscale {
    const IS_HEAVY: bool = true;

    fn check(&self) -> Result<()> {
        ensure!(
            matches!(self.channels, 1 | 3),
            InvalidOption,
            "grayscale's channels: expected 1 or 3, got {}",
            self.channels
        );
        Ok(())
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each_intensity(&mut |Listed { schema, role, .. }| {
            let frame = levels::frame_of(schema, "grayscale")?;
            let ([height, width], from) = (frame.size(&schema.shape), frame.channels(&schema.shape));
            if from == 1 && self.channels == 1 {
                return Ok(None);
            }
            let axis = 2 - 2 * frame.rows;
            schema.shape =
                if axis == 0 { [self.channels, height, width] } else { [height, width, self.channels] }.into();
            // One channel of integers would no longer show that it is an image.
            (schema.known_channel_axis, schema.read_role, *role) = (Some(axis), Some(Role::Image), Role::Image);
            Ok(Some(Arc::new(Greying { frame, from, to: self.channels })))
        })
    }
}

struct Greying {
    frame: Frame,
    /// The channels that it is given, and those that it gives.
    from: usize,
    to: usize,
}

impl Kernel for Greying {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        let (dtype, [height, width]) = (tensor.dtype(), self.frame.size(tensor.shape()));
        self.frame.with_channels_last(tensor, |tensor| {
            tensor.remake(dtype, [height, width, self.to].into(), |source, target| {
                simd::widest(
                    #[inline(always)]
                    || match dtype {
                        DType::Uint8 => self.write::<u8>(source, target),
                        _ => self.write::<f32>(bytemuck::cast_slice(source), bytemuck::cast_slice_mut(target)),
                    },
                );
                Ok(())
            })
        })
    }
}

impl Greying {
    #[inline(always)]
    fn write<T: Level>(&self, source: &[T], target: &mut [T]) {
        let greys = source.as_chunks().0.iter().map(|pixel| T::of(grey(pixel)));
        match (self.from, self.to) {
            (3, 1) => target.iter_mut().zip(greys).for_each(|(target, level)| *target = level),
            (3, _) => target.as_chunks_mut().0.iter_mut().zip(greys).for_each(|(target, level)| *target = [level; 3]),
            _ => target.as_chunks_mut().0.iter_mut().zip(source).for_each(|(target, &level)| *target = [level; 3]),
        }
    }
}
