//! Where volumes lie: alike within a subject, and nearly alike in spacing and orientation within a queue.

use alloc::{format, string::String, vec::Vec};

use crate::{
    Result,
    definition::{Definition, Json, Kind, OptionValue, Path, definition},
    ensure, error,
    schema::space::{self, Affine},
    tensor::Shape,
};

/// Two spacings clearly differ if one is so many times the other.
const CLEAR_RATIO: f64 = 1.1;

/// The size and the affine of a subject's first volume.
#[derive(Default)]
pub(super) struct Space {
    first: Option<(String, [usize; 3])>,
    pub affine: Option<Affine>,
}

/// The lengths along x, y and z of the volume `name`.
pub(super) fn size_of(name: &str, shape: &Shape) -> Result<[usize; 3]> {
    let [(1..), x, y, z] = shape[..] else {
        return Err(error!(InvalidData, "\"{name}\" has the shape {shape:?}, but a volume has [channels, x, y, z]"));
    };
    Ok([x, y, z])
}

impl Space {
    /// Gives the size, if this volume lies where the others do.
    pub fn admit(&mut self, name: &str, shape: &Shape, affine: Option<Affine>) -> Result<[usize; 3]> {
        let own = size_of(name, shape)?;
        let (first, size) = self.first.get_or_insert_with(|| (name.into(), own));
        let advice = "give one of them the step resample, with the other as its like";
        ensure!(*size == own, InvalidData, "\"{name}\" has the size {own:?}, but \"{first}\" has {size:?}: {advice}");
        let agree = self.affine.zip(affine).is_none_or(|(a, b)| space::agree(&a, &b));
        ensure!(agree, InvalidData, "\"{name}\" and \"{first}\" have different affines: {advice}");
        self.affine = self.affine.or(affine);
        Ok(own)
    }
}

pub(super) fn check_fit(patch: [usize; 3], size: [usize; 3]) -> Result<()> {
    ensure!(
        (0..3).all(|axis| patch[axis] <= size[axis]),
        InvalidData,
        "a patch of {patch:?} does not fit in its volume of {size:?}"
    );
    Ok(())
}

definition! {
    /// How one subject comes out of its steps, which the others of its queue must be like.
    pub(crate) struct Standard as "standard" (
        /// What errors call that subject.
        subject: String,
        /// Along x, y and z.
        spacing: Vec<f64>,
        /// Such as `RAS`.
        orientation: String,
    ) {}
}

impl OptionValue for Standard {
    const KIND: Kind = Kind::Named("Standard");

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        Definition::read(json, path)
    }

    fn write(&self) -> Json {
        Definition::write(self)
    }
}

impl Standard {
    /// It is `None` for an affine that says nothing, since it is flat.
    pub(super) fn of(subject: String, affine: &Affine) -> Option<Self> {
        Some(Self::new(subject, space::spacing(affine), space::orientation(affine).ok()?))
    }

    /// Refuses a subject that comes out with `affine`, if that is clearly different.
    pub(super) fn admit(&self, affine: &Affine) -> Result<()> {
        let Some(Self { spacing, orientation, .. }) = Self::of(String::new(), affine) else { return Ok(()) };
        let first = &self.subject;
        ensure!(
            orientation == self.orientation,
            InvalidData,
            [allow_mixed_spaces],
            "its orientation is {orientation}, but that of {first} is {}: add the step reorient to transform, or set \
             {allow_mixed_spaces} if this is meant",
            self.orientation
        );
        let shown = |lens: &[f64]| format!("{:.3} × {:.3} × {:.3} mm", lens[0], lens[1], lens[2]);
        ensure!(
            spacing.iter().zip(&self.spacing).all(|(a, b)| a.max(*b) <= CLEAR_RATIO * a.min(*b)),
            InvalidData,
            [allow_mixed_spaces],
            "its spacing is {}, but that of {first} is {}: add the step resample to transform, or set {allow_mixed_spaces} if \
             this is meant",
            shown(&spacing),
            shown(&self.spacing)
        );
        Ok(())
    }
}
