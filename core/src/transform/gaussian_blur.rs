//! Blurs a picture or a volume, along one axis after another.

use alloc::{sync::Arc, vec::Vec};
use core::f64::consts::FRAC_1_SQRT_2;

use super::{colours, frame::Frame, ranges, sampling::to_float32, warp::from_float32};
use crate::{
    Result,
    definition::{OneOrMore, Sides, definition},
    ensure,
    error::try_vec,
    random::{Key, Random},
    simd,
    step::{Binding, Kernel, Listed, ResultType, StepDefinition},
    tensor::{DType, LazyTensor},
};

const MAX_KERNEL_SIZE: usize = 2047;
const MAX_SIGMA: f64 = 255.0;
/// So many sums are made at a time, which keeps them in the nearest cache.
const RUN: usize = 2048;

definition! {
    /// Blurs by a random amount. A picture is mirrored at its edges, as in torchvision. A volume has a draw of its own for each
    /// axis and zeros beyond its faces, as in MONAI, and becomes `float32`.
    pub struct GaussianBlur as "gaussianBlur" () {
        /// For a picture: an odd number of pixels, or `[width, height]`. Unset, the kernel reaches four sigmas either way.
        kernel_size: Option<Sides<2>> = None,
        /// The standard deviation in pixels or voxels, or `[least, most]`. Unset, it is `[0.1, 2]` for a picture and
        /// `[0.25, 1.5]` for a volume.
        sigma: Option<OneOrMore<f64>> = None,
        /// The chance.
        p: f64 = 1.0,
    }
}

impl GaussianBlur {
    fn sigmas(&self, is_picture: bool) -> Result<[f64; 2]> {
        let range = match self.sigma.as_ref().map(|sigma| &sigma.0[..]) {
            None if is_picture => [0.1, 2.0],
            None => [0.25, 1.5],
            Some(&[only]) => [only; 2],
            Some(given) => given.try_into().unwrap_or([f64::NAN; 2]),
        };
        ranges::check_positive("gaussianBlur", "sigma", range)?;
        ensure!(range[1] <= MAX_SIGMA, InvalidOption, "gaussianBlur's sigma is at most {MAX_SIGMA}");
        Ok(range)
    }
}

impl StepDefinition for GaussianBlur {
    const IS_RANDOM: bool = true;
    const IS_HEAVY: bool = true;
    const HAS_LEADING_OPTION: bool = true;
    const RESULT_TYPE: ResultType = ResultType::SameOrFloat32;

    fn check(&self) -> Result<()> {
        let sides = self.kernel_size.map_or([1; 2], |sides| sides.0);
        ensure!(
            sides.iter().all(|side| side % 2 == 1 && *side <= MAX_KERNEL_SIZE),
            InvalidOption,
            [kernel_size],
            "gaussianBlur's {kernel_size}: expected odd numbers up to {MAX_KERNEL_SIZE}, got {sides:?}"
        );
        ranges::check_chance("gaussianBlur", self.p)?;
        self.sigmas(true).map(drop)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        colours::refuse_doubtful(binding)?;
        binding.each_intensity(&mut |Listed { schema, .. }| {
            let frame = (schema.shape.len() != 4).then(|| Frame::of(schema, "gaussianBlur")).transpose()?;
            if frame.is_none() {
                ensure!(
                    self.kernel_size.is_none(),
                    InvalidOption,
                    [kernel_size],
                    "a volume's kernel follows from sigma, and takes no {kernel_size}"
                );
                schema.dtype = DType::Float32;
            }
            Ok(Some(Arc::new(Blurring { options: self.clone(), sigmas: self.sigmas(frame.is_some())?, frame })))
        })
    }

    fn scratch_bytes(&self) -> u64 {
        size_of::<f32>() as u64
    }
}

struct Blurring {
    options: GaussianBlur,
    sigmas: [f64; 2],
    /// `None` for a volume.
    frame: Option<Frame>,
}

/// The weights from `-reach` to `reach`. With no reach, that is four sigmas.
fn weights(sigma: f64, reach: Option<usize>, weight: impl Fn(f64) -> f64) -> Vec<f64> {
    let reach = reach.unwrap_or(((4.0 * sigma).max(0.5) + 0.5) as usize) as i32;
    (-reach..=reach).map(|place| weight(place.into())).collect()
}

impl Kernel for Blurring {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()> {
        let (mut random, dtype) = (Random::new(key), tensor.dtype());
        let is_wanted = random.fraction() < self.options.p && !tensor.shape().contains(&0);
        let Some(frame) = self.frame else {
            to_float32(tensor)?;
            return (1..4).filter(|_| is_wanted).try_for_each(|axis| {
                let sigma = random.between(self.sigmas);
                let below = |place: f64| libm::erf(place * FRAC_1_SQRT_2 / sigma) / 2.0;
                convolve(tensor, axis, &weights(sigma, None, |place| below(place + 0.5) - below(place - 0.5)), false)
            });
        };
        if !is_wanted {
            return Ok(());
        }
        let sigma = random.between(self.sigmas);
        to_float32(tensor)?;
        for axis in 0..2 {
            let reach = self.options.kernel_size.map(|Sides(sides)| sides[1 - axis] / 2);
            let mut weights = weights(sigma, reach, |place| libm::exp(-0.5 * (place / sigma) * (place / sigma)));
            let total: f64 = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= total);
            convolve(tensor, frame.rows + axis, &weights, true)?;
        }
        from_float32(tensor, dtype)
    }
}

/// Beyond the ends of `axis` lies the mirror image about the outermost place if it `mirrors`, and else zeros.
fn convolve(tensor: &mut LazyTensor<'_>, axis: usize, weights: &[f64], mirrors: bool) -> Result<()> {
    let (len, inner) = (tensor.shape()[axis], tensor.shape()[axis + 1..].iter().product::<usize>());
    let (reach, last) = (weights.len() as isize / 2, len as isize - 1);
    let mut padded = try_vec::<f32>((len + weights.len()).saturating_mul(inner))?;
    for values in bytemuck::cast_slice_mut::<_, f32>(tensor.in_place()?).chunks_exact_mut(len * inner) {
        let pad = |padded: &mut Vec<f32>, place: isize| match mirrors {
            true => {
                let mirrored = last - (place.rem_euclid((2 * last).max(1)) - last).abs();
                padded.extend_from_slice(&values[mirrored as usize * inner..][..inner]);
            }
            false => padded.resize(padded.len() + inner, 0.0),
        };
        padded.clear();
        (-reach..0).for_each(|place| pad(&mut padded, place));
        padded.extend_from_slice(values);
        (1..=reach).for_each(|place| pad(&mut padded, last + place));
        simd::widest(
            #[inline(always)]
            || {
                for (run, sums) in values.chunks_mut(RUN).enumerate() {
                    sums.fill(0.0);
                    for (tap, &weight) in weights.iter().enumerate() {
                        let terms = &padded[run * RUN + tap * inner..];
                        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight as f32 * term);
                    }
                }
            },
        );
    }
    Ok(())
}
