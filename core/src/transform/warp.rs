//! Turns, shifts, scales and shears a picture within its own size, as torchvision's `affine` does.

use super::{
    cropping::pixel_of,
    frame::Frame,
    sampling::{Locator, Outside, Sampling, to_float32},
};
use crate::{
    Result,
    schema::space::{self, Affine, IDENTITY},
    simd,
    tensor::{DType, LazyTensor},
};

/// The parameters of one warp. Each pair is along x and then along y.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Warp {
    /// The place that stays, as shares of the width and the height.
    pub centre: [f64; 2],
    /// Clockwise.
    pub degrees: f64,
    /// In pixels.
    pub shift: [f64; 2],
    pub scale: f64,
    /// In degrees.
    pub shear: [f64; 2],
}

impl Warp {
    pub const NONE: Self = Self { centre: [0.5; 2], degrees: 0.0, shift: [0.0; 2], scale: 1.0, shear: [0.0; 2] };

    /// Where it takes the place `[0, y, x]` of a picture of `size`. Places count from the picture's corner.
    pub fn forward(&self, [height, width]: [usize; 2]) -> Affine {
        let (turn, [shear_x, shear_y]) = (self.degrees.to_radians(), self.shear.map(f64::to_radians));
        let (x_from_x, y_from_x) =
            (libm::cos(turn - shear_y) / libm::cos(shear_y), libm::sin(turn - shear_y) / libm::cos(shear_y));
        let x_from_y = -x_from_x * libm::tan(shear_x) - libm::sin(turn);
        let y_from_y = -y_from_x * libm::tan(shear_x) + libm::cos(turn);
        let (mut linear, [x, y]) = (IDENTITY, [self.centre[0] * width as f64, self.centre[1] * height as f64]);
        [linear[5], linear[6], linear[9], linear[10]] =
            [y_from_y, y_from_x, x_from_y, x_from_x].map(|own| own * self.scale);
        let back = space::translation([0.0, y + self.shift[1], x + self.shift[0]]);
        space::product(&back, &space::product(&linear, &space::translation([0.0, -y, -x])))
    }

    /// Warps a picture whose channels are last. What comes from outside it is `fill`, or else zero.
    pub fn apply(&self, tensor: &mut LazyTensor<'_>, sampling: Sampling, fill: Option<&[f64]>) -> Result<()> {
        let (dtype, shape, frame) = (tensor.dtype(), tensor.shape().clone(), Frame { rows: 0 });
        if *self == Self::NONE || shape.contains(&0) {
            return Ok(());
        }
        let ([height, width], channels) = (frame.size(&shape), frame.channels(&shape));
        let backward =
            space::product(&space::translation([0.0, -0.5, -0.5]), &space::inverse(&self.forward([height, width]))?);
        let to_source = space::product(&backward, &space::translation([0.0, 0.5, 0.5]));
        let pixel = pixel_of(fill.unwrap_or(&[0.0]), dtype, channels)?;
        if sampling == Sampling::Nearest {
            let layout = ([1, height, width], [0, (width * pixel.len()) as isize, pixel.len() as isize]);
            let mut locator = Locator::new(to_source, layout, (sampling, Outside::Fill(0.0)), width);
            return tensor.remake(dtype, shape, |source, target| {
                for (row, target) in target.chunks_exact_mut(width * pixel.len()).enumerate() {
                    locator.locate([0, row], 0);
                    locator.copy(source, &pixel, target);
                }
                Ok(())
            });
        }
        to_float32(tensor)?;
        tensor.remake(DType::Float32, shape, |source, target| {
            let (source, target) = (bytemuck::cast_slice(source), bytemuck::cast_slice_mut(target));
            simd::widest(
                #[inline(always)]
                || match channels {
                    3 => blend(source, [height, width, 3], &to_source, fill, target),
                    _ => blend(source, [height, width, channels], &to_source, fill, target),
                },
            );
            Ok(())
        })?;
        from_float32(tensor, dtype)
    }
}

/// Gives a tensor of `float32` the type `dtype`. Into integers, it rounds to the nearest.
pub(super) fn from_float32(tensor: &mut LazyTensor<'_>, dtype: DType) -> Result<()> {
    if dtype == DType::Float32 {
        return Ok(());
    }
    tensor.remake(dtype, tensor.shape().clone(), |source, target| {
        super::filtering::rounder(dtype)(bytemuck::cast_slice(source), target);
        Ok(())
    })
}

/// The two nearest places along a side of `len`, and their weights. One that lies outside weighs nothing.
#[inline(always)]
fn neighbours(place: f64, len: usize) -> [(usize, f32); 2] {
    let later = (place + 1.0).clamp(0.0, len as f64 + 1.0) as i32;
    let (share, later) = ((place + 1.0 - f64::from(later)).clamp(0.0, 1.0) as f32, later as usize);
    let within = |at: usize, weight: f32| if at < len { (at, weight) } else { (0, 0.0) };
    [within(later.wrapping_sub(1), 1.0 - share), within(later, share)]
}

#[inline(always)]
fn blend(
    source: &[f32],
    [height, width, channels]: [usize; 3],
    to_source: &Affine,
    fill: Option<&[f64]>,
    target: &mut [f32],
) {
    let (mut row, mut column) = (0.0, 0.0);
    for target in target.chunks_exact_mut(channels) {
        let place =
            |axis: usize| to_source[4 * axis + 1] * row + to_source[4 * axis + 2] * column + to_source[4 * axis + 3];
        let (rows, columns, mut covered) = (neighbours(place(1), height), neighbours(place(2), width), 0.0);
        (row, column) = if column + 1.0 == width as f64 { (row + 1.0, 0.0) } else { (row, column + 1.0) };
        target.fill(0.0);
        for (row, down) in rows {
            for (column, across) in columns {
                if down * across > 0.0 {
                    let pixel = &source[(row * width + column) * channels..][..channels];
                    target.iter_mut().zip(pixel).for_each(|(sum, value)| *sum += down * across * value);
                    covered += down * across;
                }
            }
        }
        // torchvision weighs a pixel at the edge a second time where it is given a fill.
        if let Some(fill) = fill.filter(|_| covered < 0.9999) {
            target
                .iter_mut()
                .zip(fill.iter().cycle())
                .for_each(|(value, &fill)| *value = (*value - fill as f32) * covered + fill as f32);
        }
    }
}
