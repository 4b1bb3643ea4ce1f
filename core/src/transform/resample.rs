//! A volume on another grid in the same space, or a sound at another rate.

use alloc::{string::String, sync::Arc, vec::Vec};
use core::array::from_fn;

use super::{
    geometry,
    sampling::{Outside, Sampling, onto_grid, to_float32},
    sinc::{Lowpass, RateChange, SincWindow},
    sound, volume,
};
use crate::{
    Result,
    definition::{OneOrMore, definition},
    ensure,
    random::Key,
    schema::{
        Role, VARIES, no_such_field,
        space::{self, Affine, IDENTITY},
    },
    step::{Binding, JointKernel, Listed, ResultType, StepDefinition},
    tensor::{DType, LazyTensor},
};

/// MONAI takes spacings and affines for equal that differ by no more than this.
const TOLERANCE: f64 = 1e-3;

definition! {
    /// Puts a volume on another grid, which either `spacing` or `like` gives. What is blended becomes `float32`. There is no
    /// smoothing beforehand. With `rate`, it gives a sound that many samples a second, as torchaudio's `resample` does. Its
    /// filter is sharper by default, so that no tone folds down: torchaudio's is 6 wide, with a rolloff of 0.99 and `"hann"`.
    pub struct Resample as "resample" () {
        /// The millimetres from voxel to voxel: one number, or those along x, y and z. The grid is that of MONAI's `Spacing`.
        spacing: Option<OneOrMore<f64>> = None,
        /// Another field of the subject, whose size and affine this one takes.
        like: Option<String> = None,
        /// Unset, it is `"bilinear"`. A mask always goes by nearest neighbour.
        interpolation: Option<Sampling> = None,
        /// What lies outside the volume. Unset, that is its nearest voxel for `spacing`, and 0 for `like`.
        fill: Option<f64> = None,
        /// A sound's new samples a second.
        rate: Option<usize> = None,
        /// Its present ones. They are needed only where it does not come straight from a reader.
        from: Option<usize> = None,
        /// The zero crossings on each side of a sound's filter.
        lowpass_filter_width: usize = Lowpass::SHARP.width,
        /// That filter's cutoff, as a share of half the lower rate.
        rolloff: f64 = Lowpass::SHARP.rolloff,
        /// That filter's window.
        window: SincWindow = Lowpass::SHARP.window,
    }
}

impl StepDefinition for Resample {
    const IS_HEAVY: bool = true;
    const RESULT_TYPE: ResultType = ResultType::SameOrFloat32;

    fn check(&self) -> Result<()> {
        let goals = [self.spacing.is_some(), self.like.is_some(), self.rate.is_some()].map(u8::from);
        ensure!(
            goals.iter().sum::<u8>() == 1,
            InvalidOption,
            "resample needs either spacing or like, or for sound rate"
        );
        let is_foreign = match self.rate {
            Some(_) => self.interpolation.is_some() || self.fill.is_some(),
            None => self.from.is_some() || self.lowpass() != Lowpass::SHARP,
        };
        ensure!(!is_foreign, InvalidOption, "resample has options for both sound and volumes");
        sound::check_rate("resample's rate", self.rate).and(sound::check_rate("resample's from", self.from))?;
        ensure!(
            self.lowpass_filter_width > 0 && self.rolloff > 0.0 && self.rolloff <= 1.0,
            InvalidOption,
            [lowpass_filter_width],
            "resample needs a {lowpass_filter_width} of at least 1, and a rolloff above 0 and up to 1"
        );
        let spacing = self.spacing.as_ref().map_or(&[1.0][..], |spacing| &spacing.0);
        ensure!(
            matches!(spacing.len(), 1 | 3) && spacing.iter().all(|len| *len > 0.0 && len.is_finite()),
            InvalidOption,
            "resample's spacing: expected one number above 0, or three, got {spacing:?}"
        );
        Ok(())
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        if let Some(rate) = self.rate {
            return binding.each(&mut |field| {
                let rates = [sound::bind_waveform(field, ("from", self.from))?, rate];
                let (change, old) =
                    (RateChange { rates, lowpass: self.lowpass() }, sound::length_of(&field.schema.shape));
                sound::set_length(&mut field.schema, if old == VARIES { old } else { change.length(old) });
                field.schema.sample_rate = Some(rate);
                Ok(Some(Arc::new(change)))
            });
        }
        let names: Vec<_> = binding.fields.iter().map(|field| field.schema.name.clone()).collect();
        let find = |name: &String| {
            names.iter().position(|own| **own == **name).ok_or_else(|| no_such_field(name, names.iter()))
        };
        let model = self.like.as_ref().map(find).transpose()?;
        for at in (0..names.len()).filter(|&at| Some(at) != model) {
            let kernel = self
                .bind_one(binding.fields, at, model)
                .map_err(|error| error.within(format_args!("\"{}\"", names[at])))?;
            binding.joint(&[at], model.as_slice(), Arc::new(kernel));
        }
        Ok(())
    }
}

impl Resample {
    fn lowpass(&self) -> Lowpass {
        Lowpass { width: self.lowpass_filter_width, rolloff: self.rolloff, window: self.window }
    }

    /// For the field `at`. `model` is the one that `like` names.
    fn bind_one(&self, fields: &mut [Listed], at: usize, model: Option<usize>) -> Result<Resampling> {
        let affine = volume::affine_of(&fields[at].schema, "resample")?;
        let (goal, (size, new_affine)) = match (model, &self.spacing) {
            (Some(model), _) => {
                let affine = volume::affine_of(&fields[model].schema, "resample")?;
                (Goal::Like(affine), (volume::size_of(&fields[model].schema.shape), affine))
            }
            (None, given) => {
                let spacing = from_fn(|axis| given.as_ref().map_or(1.0, |OneOrMore(lens)| lens[axis % lens.len()]));
                let known = volume::known_size(&fields[at].schema);
                let (size, affine) = spaced(known.unwrap_or([1; 3]), &affine, spacing)?;
                (Goal::Spacing(spacing), (known.map_or([VARIES; 3], |_| size), affine))
            }
        };
        let field = &mut fields[at];
        if self.interpolation.is_none() {
            geometry::refuse_doubtful(field, field.schema.shape[0], "resample")?;
        }
        let is_mask = field.role == Role::Mask;
        let sampling = if is_mask { Sampling::Nearest } else { self.interpolation.unwrap_or(Sampling::Bilinear) };
        if sampling == Sampling::Bilinear {
            field.schema.dtype = DType::Float32;
        }
        volume::set_grid(&mut field.schema, size, Some(new_affine));
        let fill = self.fill.map(|fill| if is_mask { 0.0 } else { fill }).or(model.map(|_| 0.0));
        Ok(Resampling {
            name: field.schema.name.clone(),
            goal,
            affine,
            how: (sampling, fill.map_or(Outside::Edge, Outside::Fill)),
        })
    }
}

/// The eight corners of a volume of `size`, and then where `affine` takes them.
fn corners(size: [usize; 3], affine: &Affine) -> [([f64; 3], [f64; 3]); 8] {
    let corner = |number: usize| from_fn(|axis| (number >> (2 - axis) & 1) as f64 * (size[axis] as f64 - 1.0));
    from_fn(|number| (corner(number), space::moved(affine, corner(number))))
}

/// Along each axis, the least and the most place that `affine` takes a volume of `size` to.
fn extent(size: [usize; 3], affine: &Affine) -> [[f64; 3]; 2] {
    let corners = corners(size, affine);
    [f64::min, f64::max].map(|pick| from_fn(|axis| corners.iter().map(|(_, moved)| moved[axis]).fold(f64::NAN, pick)))
}

/// The size and the affine that MONAI's `Spacing` gives. The axes keep their directions, but lose any shear.
fn spaced(size: [usize; 3], affine: &Affine, spacing: [f64; 3]) -> Result<([usize; 3], Affine)> {
    space::inverse(affine)?;
    let (present, mut new) = (space::spacing(affine), IDENTITY);
    let mut units = [[0.0; 3]; 3];
    for axis in 0..3 {
        let dot = |a: [f64; 3], b: [f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
        let square_to = |rest: [f64; 3], &unit: &[f64; 3]| from_fn(|row| rest[row] - dot(rest, unit) * unit[row]);
        let column = units[..axis].iter().fold(from_fn(|row| affine[4 * row + axis]), square_to);
        units[axis] = column.map(|part| part / libm::sqrt(dot(column, column)));
        let len = if (present[axis] - spacing[axis]).abs() <= TOLERANCE { present[axis] } else { spacing[axis] };
        (0..3).for_each(|row| new[4 * row + axis] = units[axis][row] * len);
    }
    let to_new = space::product(&space::inverse(&new)?, affine);
    let [least, most] = extent(size, &to_new);
    let new_size = from_fn(|axis| libm::rint(most[axis] - least[axis] + 1.0) as usize);
    volume::check_size(new_size, "resample")?;
    // The grid starts at a corner that is least along every axis. With any shear there may be none, and then it is centred.
    let first =
        corners(size, &to_new).into_iter().find(|(_, moved)| (0..3).all(|axis| moved[axis] - least[axis] <= 1e-8));
    let [old_place, new_place] =
        first.map_or([size, new_size].map(|own| own.map(|len| len as f64 / 2.0)), |(corner, _)| [corner, [0.0; 3]]);
    let (there, offset) = (space::moved(affine, old_place), space::moved(&new, new_place));
    Ok((new_size, space::product(&space::translation(from_fn(|axis| there[axis] - offset[axis])), &new)))
}

enum Goal {
    Spacing([f64; 3]),
    /// It has the affine of the other field's schema.
    Like(Affine),
}

struct Resampling {
    name: Arc<str>,
    goal: Goal,
    /// That of the field's schema.
    affine: Affine,
    how: (Sampling, Outside),
}

impl JointKernel for Resampling {
    fn apply<'a>(&'a self, tensors: &mut [&mut LazyTensor<'a>], _: Key) -> Result<()> {
        let (size, affine) = (volume::size_of(tensors[0].shape()), tensors[0].affine.unwrap_or(self.affine));
        let (new_size, new_affine) = match self.goal {
            Goal::Spacing(spacing) => spaced(size, &affine, spacing)?,
            Goal::Like(bound) => (volume::size_of(tensors[1].shape()), tensors[1].affine.unwrap_or(bound)),
        };
        let (tensor, to_source) = (&mut *tensors[0], space::product(&space::inverse(&affine)?, &new_affine));
        tensor.affine = Some(new_affine);
        if size == new_size && space::agree(&affine, &new_affine) {
            return if self.how.0 == Sampling::Bilinear { to_float32(tensor) } else { Ok(()) };
        }
        let [least, most] = extent(new_size, &to_source);
        ensure!(
            (0..3).all(|axis| most[axis] >= -0.5 && least[axis] <= size[axis] as f64 - 0.5),
            InvalidData,
            "by their affines, \"{}\" lies wholly outside the volume that it is to be like",
            self.name
        );
        onto_grid(tensor, (new_size, to_source), self.how)
    }
}
