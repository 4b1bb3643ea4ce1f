//! What RandAugment and TrivialAugment share: torchvision's fourteen operations, each with a strength in bins.

use alloc::{sync::Arc, vec::Vec};

use super::{
    colours::{self, Adjustment},
    frame::Frame,
    geometry::{self, Movement, Plan, are_coordinates},
    levels,
    sampling::Sampling,
    warp::Warp,
};
use crate::{
    Result, ensure,
    random::{Key, Random},
    schema::Role,
    step::{Binding, Kernel},
    tensor::{DType, LazyTensor},
};

const OPERATIONS: u64 = 14;

/// How operations are drawn, and how strong each is in the last bin.
#[derive(Clone)]
pub(super) struct Policy {
    pub count: usize,
    pub bins: u64,
    /// Unset, it is drawn for each operation.
    pub bin: Option<u64>,
    pub shear: f64,
    /// The pixels along a side of this length.
    pub shift: fn(usize) -> f64,
    pub degrees: f64,
    /// How far a colour's factor strays from 1.
    pub colour: f64,
    pub dropped_bits: f64,
    pub sampling: Sampling,
    pub fill: Option<Vec<f64>>,
    pub mask_fill: f64,
}

enum Operation {
    Warp(Warp),
    Adjust(Adjustment, f64),
}

impl Policy {
    fn draw(&self, [height, width]: [usize; 2], key: Key) -> impl Iterator<Item = Operation> {
        let mut random = Random::new(key);
        (0..self.count).map(move |_| {
            let (which, bin) = (random.below(OPERATIONS), self.bin.unwrap_or_else(|| random.below(self.bins)));
            let strength = bin as f64 / (self.bins - 1) as f64;
            let signed = if random.fraction() < 0.5 { -strength } else { strength };
            let (shear, factor) = (libm::atan(signed * self.shear).to_degrees(), 1.0 + signed * self.colour);
            // torchvision has its strengths in 32 bits, and then drops the fraction.
            let shift = |len: usize| f64::from((signed * (self.shift)(len)) as f32 as i32);
            match which {
                0 => Operation::Warp(Warp::NONE),
                1 => Operation::Warp(Warp { centre: [0.0; 2], shear: [shear, 0.0], ..Warp::NONE }),
                2 => Operation::Warp(Warp { centre: [0.0; 2], shear: [0.0, shear], ..Warp::NONE }),
                3 => Operation::Warp(Warp { shift: [shift(width), 0.0], ..Warp::NONE }),
                4 => Operation::Warp(Warp { shift: [0.0, shift(height)], ..Warp::NONE }),
                5 => Operation::Warp(Warp { degrees: -signed * self.degrees, ..Warp::NONE }),
                6 => Operation::Adjust(Adjustment::Brightness, factor),
                7 => Operation::Adjust(Adjustment::Saturation, factor),
                8 => Operation::Adjust(Adjustment::Contrast, factor),
                9 => Operation::Adjust(Adjustment::Sharpness, factor),
                10 => Operation::Adjust(Adjustment::Posterize, libm::rint(8.0 - strength * self.dropped_bits)),
                11 => Operation::Adjust(Adjustment::Solarize, 1.0 - strength),
                12 => Operation::Adjust(Adjustment::AutoContrast, 0.0),
                _ => Operation::Adjust(Adjustment::Equalize, 0.0),
            }
        })
    }

    pub fn check(&self, step: &str) -> Result<()> {
        let bins = self.bins;
        ensure!(
            bins >= 2,
            InvalidOption,
            [num_magnitude_bins],
            "{step}'s {num_magnitude_bins}: expected at least 2, got {bins}"
        );
        Ok(())
    }

    pub fn bind(self, binding: &mut Binding<'_>) -> Result<()> {
        let (step, policy) = (binding.name(), Arc::new(self));
        colours::refuse_doubtful(binding)?;
        geometry::tie_together(binding, &(policy.clone() as Arc<dyn Movement>))?;
        let is_alone = binding.fields.len() == 1;
        binding.each(&mut |field| {
            if are_coordinates(field.role) {
                return Ok(None);
            }
            let is_mask = field.role == Role::Mask;
            let frame = if is_mask { Frame::of(&field.schema, step) } else { levels::frame_of(&field.schema, step) }?;
            if !is_alone {
                geometry::refuse_doubtful(field, frame.channels(&field.schema.shape), step)?;
            }
            Ok(Some(Arc::new(Augmenting { step, policy: policy.clone(), frame, is_mask })))
        })
    }
}

impl Movement for Policy {
    fn plan(&self, whole: [usize; 2], key: Key) -> Result<Plan> {
        let warps =
            self.draw(whole, key).filter_map(|own| if let Operation::Warp(warp) = own { Some(warp) } else { None });
        Ok(Plan { warps: warps.collect(), ..Plan::crop([0, 0], whole) })
    }
}

struct Augmenting {
    step: &'static str,
    policy: Arc<Policy>,
    frame: Frame,
    is_mask: bool,
}

impl Kernel for Augmenting {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()> {
        let Policy { sampling, fill, mask_fill, .. } = &*self.policy;
        let mut operations = self.policy.draw(self.frame.size(tensor.shape()), key);
        self.frame.with_channels_last(tensor, |tensor| {
            if tensor.dtype() == DType::Float32 && !self.is_mask {
                let values = bytemuck::cast_slice::<_, f32>(tensor.dense()?).iter();
                // Scaling and resizing may leave a pixel somewhat beyond black or white.
                let stray = values.copied().find(|value| (value - 0.5).abs() > 0.8).unwrap_or(0.0);
                ensure!(
                    stray == 0.0,
                    InvalidData,
                    "{} needs levels from 0 to 1, but got {stray}: put it before normalize",
                    self.step
                );
            }
            operations.try_for_each(|operation| match (operation, self.is_mask) {
                (Operation::Warp(warp), true) => warp.apply(tensor, Sampling::Nearest, Some(&[*mask_fill])),
                (Operation::Warp(warp), false) => warp.apply(tensor, *sampling, fill.as_deref()),
                (Operation::Adjust(..), true) => Ok(()),
                (Operation::Adjust(adjustment, amount), false) => colours::adjust(tensor, adjustment, amount as f32),
            })
        })
    }
}
