//! Exchanges and reverses a volume's axes. It moves no byte.

use alloc::{string::String, sync::Arc, vec::Vec};

use super::volume;
use crate::{
    Result,
    definition::definition,
    error,
    random::Key,
    schema::space::{self, Affine, Direction, LETTERS},
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::LazyTensor,
};

definition! {
    /// Exchanges and reverses a volume's axes, so that each runs as nearly as it can in a given direction, as MONAI's
    /// `Orientation` does.
    pub struct Reorient as "reorient" (
        /// For x, y and z, the side that the axis runs towards: one of L and R, one of P and A, and one of I and S, such as `"RAS"`.
        orientation: String,
    ) {}
}

impl Reorient {
    fn directions(&self) -> Result<[Direction; 3]> {
        let direction = |letter: char| {
            let at = LETTERS.as_flattened().iter().position(|own| *own == letter)?;
            Some(Direction { axis: at / 2, rises: at % 2 == 1 })
        };
        let all =
            self.orientation.chars().map(direction).collect::<Option<Vec<_>>>().and_then(|all| all.try_into().ok());
        all.filter(|[x, y, z]: &[Direction; 3]| x.axis != y.axis && y.axis != z.axis && z.axis != x.axis).ok_or_else(|| {
            let given = &self.orientation;
            error!(InvalidOption, "reorient takes one of L and R, one of P and A, and one of I and S, such as \"RAS\", not \"{given}\"")
        })
    }
}

impl StepDefinition for Reorient {
    fn check(&self) -> Result<()> {
        self.directions().map(drop)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        let wanted = self.directions()?;
        binding.each(&mut |Listed { schema, .. }| {
            let affine = volume::affine_of(schema, "reorient")?;
            let present = space::directions(&affine)?;
            let sources = wanted.map(|new| present.iter().position(|old| old.axis == new.axis).unwrap_or(0));
            let flips = [0, 1, 2].map(|axis| present[sources[axis]].rises != wanted[axis].rises);
            let (turning, size) = (Turning { sources, flips, affine }, volume::size_of(&schema.shape));
            let turned = turning.turned(&affine, volume::known_size(schema).unwrap_or([1; 3]));
            volume::set_grid(schema, sources.map(|axis| size[axis]), Some(turned));
            Ok(Some(Arc::new(turning)))
        })
    }
}

struct Turning {
    /// For each new axis, the old one that it is, and whether that is reversed.
    sources: [usize; 3],
    flips: [bool; 3],
    affine: Affine,
}

impl Turning {
    /// What becomes of the `affine` of a volume of `size`.
    fn turned(&self, affine: &Affine, size: [usize; 3]) -> Affine {
        let mut to_old = [0.0; 16];
        to_old[15] = 1.0;
        for (new, (old, is_flipped)) in self.sources.into_iter().zip(self.flips).enumerate() {
            [to_old[4 * old + new], to_old[4 * old + 3]] =
                if is_flipped { [-1.0, size[old] as f64 - 1.0] } else { [1.0, 0.0] };
        }
        space::product(affine, &to_old)
    }
}

impl Kernel for Turning {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        tensor.affine = Some(self.turned(&tensor.affine.unwrap_or(self.affine), volume::size_of(tensor.shape())));
        let mut present = [0, 1, 2];
        for (new, (old, is_flipped)) in self.sources.into_iter().zip(self.flips).enumerate() {
            let at = present.iter().position(|&axis| axis == old).unwrap_or(new);
            present.swap(new, at);
            tensor.along(1 + at)?;
            tensor.along(1 + new)?.swap(1 + new, 1 + at);
            if is_flipped {
                tensor.along(1 + new)?.flip(1 + new);
            }
        }
        Ok(())
    }
}
