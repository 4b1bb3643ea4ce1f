//! Reverses axes at random. It moves no byte.

use alloc::{sync::Arc, vec::Vec};

use super::{
    geometry::{self, Movement, Plan, are_coordinates, spatial_axes},
    ranges,
};
use crate::{
    Result,
    definition::{OneOrMore, definition},
    ensure,
    random::{Key, Random},
    schema::FieldSchema,
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::LazyTensor,
};

definition! {
    /// Reverses each of some axes, by a draw of its own.
    pub struct RandomFlip as "randomFlip" () {
        /// The axes of a sample. With none, that is a picture's width, or a volume's x.
        axes: OneOrMore<usize> = OneOrMore(Vec::new()),
        /// The chance.
        p: f64 = 0.5,
    }
}

impl RandomFlip {
    fn axes_of(&self, field: &FieldSchema) -> Vec<usize> {
        let usual = match field.shape.len() {
            2 | 3 => spatial_axes(field).end - 1,
            rank => usize::from(rank > 1),
        };
        if self.axes.0.is_empty() { Vec::from([usual]) } else { self.axes.0.clone() }
    }

    /// For each of the axes, which of the field's spatial ones it is. It is `None` for the channels.
    fn directions(&self, field: &FieldSchema) -> Vec<Option<usize>> {
        self.axes_of(field).into_iter().map(|axis| spatial_axes(field).position(|other| other == axis)).collect()
    }
}

impl StepDefinition for RandomFlip {
    const IS_RANDOM: bool = true;

    fn check(&self) -> Result<()> {
        ranges::check_chance("randomFlip", self.p)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        let first = binding.fields.iter().find(|field| !are_coordinates(field.role)).map(|field| field.schema.clone());
        let directions = first.as_ref().map_or(Vec::new(), |first| self.directions(first));
        let movement: Arc<dyn Movement> = Arc::new(Mirror { directions: directions.clone(), chance: self.p });
        geometry::tie_together(binding, &movement)?;
        binding.each(&mut |Listed { schema, role, .. }| {
            let Some(first) = first.as_ref().filter(|_| !are_coordinates(*role)) else { return Ok(None) };
            let axes = self.axes_of(schema);
            let is_valid = |(at, axis): (usize, &usize)| *axis < schema.shape.len() && !axes[..at].contains(axis);
            ensure!(
                axes.iter().enumerate().all(is_valid),
                InvalidOption,
                "randomFlip takes different axes of {}, not {axes:?}",
                schema.shown_shape()
            );
            ensure!(
                self.directions(schema) == directions,
                InvalidOption,
                "the axes {axes:?} run another way here than in \"{}\": flip before the channels are moved",
                first.name
            );
            Ok(Some(Arc::new(Flip { axes, chance: self.p })))
        })
    }
}

/// Those of `axes` that this sample is reversed along.
fn drawn<T>(axes: &[T], chance: f64, key: Key) -> impl Iterator<Item = &T> {
    let mut random = Random::new(key);
    axes.iter().filter(move |_| random.fraction() < chance)
}

struct Flip {
    axes: Vec<usize>,
    chance: f64,
}

impl Kernel for Flip {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()> {
        drawn(&self.axes, self.chance, key).try_for_each(|&axis| tensor.along(axis).map(|view| view.flip(axis)))
    }
}

/// The same flips, for coordinates.
struct Mirror {
    directions: Vec<Option<usize>>,
    chance: f64,
}

impl Movement for Mirror {
    fn plan(&self, whole: [usize; 2], key: Key) -> Result<Plan> {
        let flips =
            [0, 1].map(|own| drawn(&self.directions, self.chance, key).any(|&direction| direction == Some(own)));
        Ok(Plan { flips, ..Plan::crop([0, 0], whole) })
    }
}
