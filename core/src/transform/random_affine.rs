//! Turns, shifts, scales and shears a picture or a volume at random.

use alloc::{sync::Arc, vec::Vec};
use core::array::from_fn;

use super::{
    frame::Frame,
    geometry::{self, Movement, Plan, are_coordinates},
    ranges,
    sampling::{Outside, Sampling, onto_grid, to_float32},
    volume,
    warp::Warp,
};
use crate::{
    Result,
    definition::{OneOrMore, definition},
    ensure,
    random::{Key, Random},
    schema::{
        Role,
        space::{self, Affine, IDENTITY},
    },
    step::{Binding, Kernel, ResultType, StepDefinition},
    tensor::{DType, LazyTensor},
};

const NAME: &str = "randomAffine";

definition! {
    /// Turns, shifts, scales and shears a picture or a volume about its centre, and keeps its size. A volume has a draw of its
    /// own for each axis, and becomes `float32` where it is blended.
    pub struct RandomAffine as "randomAffine" () {
        /// The furthest that it turns either way, or `[least, most]`. A picture turns clockwise.
        degrees: OneOrMore<f64> = 0.0.into(),
        /// The furthest that it shifts either way, as a share of its size: one number, or one for each of x, y and a volume's z.
        translate: OneOrMore<f64> = 0.0.into(),
        /// The least and the most factor.
        scale: [f64; 2] = [1.0, 1.0],
        /// In degrees, as `degrees` is given. A picture is sheared along x, and with two more numbers along y too.
        shear: OneOrMore<f64> = 0.0.into(),
        /// Unset, it is `"nearest"` for a picture, as in torchvision, and `"bilinear"` for a volume, as in MONAI. A mask always
        /// goes by nearest neighbour.
        interpolation: Option<Sampling> = None,
        /// What comes in from outside: a level, or for a picture one for each channel. Unset, it is 0 for a picture, and a volume
        /// is mirrored at its faces.
        fill: Option<OneOrMore<f64>> = None,
        /// The same for a mask, wherever the others are not mirrored.
        mask_fill: f64 = 0.0,
        /// The chance that anything is done.
        p: f64 = 1.0,
    }
}

/// The options, as the ranges that are drawn from.
#[derive(Clone)]
struct Ranges {
    degrees: [f64; 2],
    translate: [f64; 3],
    scale: [f64; 2],
    shear: [[f64; 2]; 2],
    chance: f64,
}

impl RandomAffine {
    fn ranges(&self) -> Result<Ranges> {
        let (shares, shear) = (&self.translate.0, &self.shear.0);
        ranges::check_chance(NAME, self.p)?;
        ranges::check_positive(NAME, "scale", self.scale)?;
        ensure!(
            (1..=3).contains(&shares.len()) && shares.iter().all(|share| (0.0..=1.0).contains(share)),
            InvalidOption,
            "{NAME}'s translate: expected shares of the size from 0 to 1, got {shares:?}"
        );
        ensure!(shear.iter().all(|angle| angle.abs() < 90.0), InvalidOption, "{NAME}'s shear must be under 90 degrees");
        let (along_x, along_y) = if shear.len() == 4 { shear.split_at(2) } else { (&shear[..], &[0.0][..]) };
        Ok(Ranges {
            degrees: ranges::around_zero(NAME, "degrees", &self.degrees.0)?,
            translate: from_fn(|axis| shares[axis % shares.len()]),
            scale: self.scale,
            shear: [ranges::around_zero(NAME, "shear", along_x)?, ranges::around_zero(NAME, "shear", along_y)?],
            chance: self.p,
        })
    }
}

impl StepDefinition for RandomAffine {
    const IS_RANDOM: bool = true;
    const IS_HEAVY: bool = true;
    const HAS_LEADING_OPTION: bool = true;
    const RESULT_TYPE: ResultType = ResultType::SameOrFloat32;

    fn check(&self) -> Result<()> {
        self.ranges().map(drop)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        let (ranges, is_alone) = (self.ranges()?, binding.fields.len() == 1);
        geometry::tie_together(binding, &(Arc::new(ranges.clone()) as Arc<dyn Movement>))?;
        binding.each(&mut |field| {
            if are_coordinates(field.role) {
                return Ok(None);
            }
            let frame = (field.schema.shape.len() != 4).then(|| Frame::of(&field.schema, NAME)).transpose()?;
            let (axes, usual) = if frame.is_some() { (2, Sampling::Nearest) } else { (3, Sampling::Bilinear) };
            let mut fill = self.fill.clone().map(|fill| fill.0).or(frame.map(|_| Vec::from([0.0])));
            ensure!(
                [1, axes].contains(&self.translate.0.len()),
                InvalidOption,
                "{NAME}'s translate needs one number, or {axes}"
            );
            ensure!(
                frame.is_some() || (self.shear.0.len() < 4 && fill.as_ref().is_none_or(|fill| fill.len() == 1)),
                InvalidOption,
                "for a volume, {NAME} takes one range of shear, and one fill"
            );
            let is_mask = field.role == Role::Mask;
            let sampling = if is_mask { Sampling::Nearest } else { self.interpolation.unwrap_or(usual) };
            if is_mask {
                fill = fill.map(|_| Vec::from([self.mask_fill]));
            }
            if sampling == Sampling::Bilinear && !is_alone {
                let shape = &field.schema.shape;
                geometry::refuse_doubtful(field, frame.map_or(shape[0], |frame| frame.channels(shape)), NAME)?;
            }
            if sampling == Sampling::Bilinear && frame.is_none() {
                field.schema.dtype = DType::Float32;
            }
            Ok(Some(Arc::new(Moving { ranges: ranges.clone(), frame, sampling, fill })))
        })
    }
}

impl Ranges {
    /// `None` where this sample is left as it is.
    fn random(&self, key: Key) -> Option<Random> {
        let mut random = Random::new(key);
        (random.fraction() < self.chance).then_some(random)
    }

    fn draw_warp(&self, [height, width]: [usize; 2], key: Key) -> Option<Warp> {
        let mut random = self.random(key)?;
        let most = [self.translate[0] * width as f64, self.translate[1] * height as f64];
        Some(Warp {
            degrees: random.between(self.degrees),
            shift: most.map(|most| libm::rint(random.between([-most, most]))),
            scale: random.between(self.scale),
            shear: self.shear.map(|range| random.between(range)),
            ..Warp::NONE
        })
    }

    /// Where each voxel of a volume of `size` goes.
    fn draw_affine(&self, size: [usize; 3], key: Key) -> Option<Affine> {
        let (mut random, centre) = (self.random(key)?, size.map(|len| (len as f64 - 1.0) / 2.0));
        let shift = [0, 1, 2].map(|axis| random.between([-1.0, 1.0]) * self.translate[axis] * size[axis] as f64);
        let mut affine = space::translation(from_fn(|axis| centre[axis] + shift[axis]));
        let mut follow = |entries: &[(usize, f64)]| {
            let mut factor = IDENTITY;
            entries.iter().for_each(|&(at, value)| factor[at] = value);
            affine = space::product(&affine, &factor);
        };
        for (from, to) in [(1, 2), (2, 0), (0, 1)] {
            let (sine, cosine) = libm::sincos(random.between(self.degrees).to_radians());
            follow(&[(5 * from, cosine), (4 * from + to, -sine), (4 * to + from, sine), (5 * to, cosine)]);
        }
        for at in [1, 2, 4, 6, 8, 9] {
            follow(&[(at, libm::tan(random.between(self.shear[0]).to_radians()))]);
        }
        follow(&[0, 5, 10].map(|at| (at, random.between(self.scale))));
        Some(space::product(&affine, &space::translation(centre.map(|place| -place))))
    }
}

impl Movement for Ranges {
    fn plan(&self, whole: [usize; 2], key: Key) -> Result<Plan> {
        Ok(Plan { warps: self.draw_warp(whole, key).into_iter().collect(), ..Plan::crop([0, 0], whole) })
    }
}

struct Moving {
    ranges: Ranges,
    /// `None` for a volume.
    frame: Option<Frame>,
    sampling: Sampling,
    fill: Option<Vec<f64>>,
}

impl Kernel for Moving {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()> {
        if let Some(frame) = self.frame {
            let warp = self.ranges.draw_warp(frame.size(tensor.shape()), key).unwrap_or(Warp::NONE);
            return frame.with_channels_last(tensor, |tensor| warp.apply(tensor, self.sampling, self.fill.as_deref()));
        }
        let (size, outside) = (
            volume::size_of(tensor.shape()),
            self.fill.as_ref().map_or(Outside::Mirror, |fill| Outside::Fill(fill[0])),
        );
        match self.ranges.draw_affine(size, key) {
            Some(affine) => onto_grid(tensor, (size, space::inverse(&affine)?), (self.sampling, outside)),
            None if self.sampling == Sampling::Bilinear => to_float32(tensor),
            None => Ok(()),
        }
    }
}
