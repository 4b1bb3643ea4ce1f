//! What the volumes of one subject must have in common, and the steps that each goes through.

use alloc::{format, string::String, sync::Arc, vec::Vec};

use serde::{Deserialize, Serialize};

use crate::{
    Result,
    dataset::{Kernel, Layout},
    ensure, error,
    format::Affine,
    tensor::Shape,
    transform::{Place, Step},
};

type Kernels = Vec<Arc<dyn Kernel>>;

/// The size and the affine of a subject's first volume.
#[derive(Default)]
pub(super) struct Space {
    first: Option<(String, [usize; 3])>,
    pub affine: Option<Affine>,
}

impl Space {
    /// Gives the size, if this volume lies where the others do.
    pub fn admit(&mut self, name: &str, shape: &Shape, affine: Option<Affine>) -> Result<[usize; 3]> {
        let [(1..), x, y, z] = shape[..] else {
            return Err(error!(
                InvalidData,
                "\"{name}\" has the shape {shape:?}, but a volume has [channels, x, y, z]"
            ));
        };
        let (first, size) = self.first.get_or_insert_with(|| (name.into(), [x, y, z]));
        ensure!(
            *size == [x, y, z],
            InvalidData,
            "\"{name}\" has the size {:?}, but \"{first}\" has {size:?}",
            [x, y, z]
        );
        // Files keep their affines in 32 bits, and programs round them differently.
        let is_near = |(a, b): (f64, f64)| (a - b).abs() <= 1e-3 + 1e-5 * a.abs();
        let agree = self.affine.zip(affine).is_none_or(|(a, b)| a.into_iter().zip(b).all(is_near));
        ensure!(agree, InvalidData, "\"{name}\" and \"{first}\" have different affines: resample one onto the other");
        self.affine = self.affine.or(affine);
        Ok(*size)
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

/// The fields of every subject, each with its steps. A flip that is given for one is done to all.
#[derive(Serialize, Deserialize)]
pub(super) struct Recipe {
    pub names: Vec<String>,
    pub steps: Vec<Vec<Step>>,
    pub flips: Vec<Step>,
}

impl Recipe {
    pub fn new(names: Vec<String>, transforms: Vec<(String, Vec<Step>)>) -> Result<Self> {
        ensure!(!names.is_empty(), InvalidData, "a subject needs at least one volume");
        for (at, name) in names.iter().enumerate() {
            let is_taken = names[..at].contains(name) || ["location", "subject"].contains(&&**name);
            ensure!(!is_taken, InvalidData, "a volume is called \"{name}\", which is the name of another field");
        }
        let mut recipe = Self { steps: names.iter().map(|_| Vec::new()).collect(), names, flips: Vec::new() };
        let as_flip =
            |step: &Step| if let Step::RandomFlip { axes, p } = step { Some((axes.clone(), *p)) } else { None };
        for (name, steps) in transforms {
            let (at, (flips, others)) = (
                recipe.find("transform", &name)?,
                steps.into_iter().partition::<Vec<_>, _>(|step| as_flip(step).is_some()),
            );
            let agree = flips.is_empty()
                || recipe.flips.is_empty()
                || flips.iter().map(as_flip).eq(recipe.flips.iter().map(as_flip));
            ensure!(
                agree,
                InvalidOption,
                "\"{name}\" has other flips than another field, but a subject's volumes move together"
            );
            let spares_channels = flips.iter().filter_map(as_flip).all(|(axes, _)| !axes.contains(&0));
            ensure!(spares_channels, InvalidOption, "a volume's axis 0 is its channels: x, y and z are 1, 2 and 3");
            if !flips.is_empty() {
                recipe.flips = flips;
            }
            recipe.steps[at].extend(others);
        }
        Ok(recipe)
    }

    pub fn find(&self, option: &str, name: &str) -> Result<usize> {
        let found = self.names.iter().position(|other| other == name);
        found.ok_or_else(|| error!(InvalidOption, "{option} names \"{name}\", but a subject has {:?}", self.names))
    }

    /// The kernels of field `at`, what they give, and the most bytes that they need for each value.
    pub fn bind(&self, at: usize, mut layout: Layout) -> Result<(Kernels, Layout, u64)> {
        let (mut kernels, mut scratch, shape) = (Vec::new(), 0, layout.shape.clone());
        // Flips count from 0 in every field, so that all draw alike.
        for (number, step) in (0..).zip(&self.steps[at]).chain((0..).zip(&self.flips)) {
            let (kernel, output) = step.bind(&layout, Place::alone(number))?;
            ensure!(
                output.shape == shape,
                InvalidOption,
                "a step changes the shape of \"{}\": apply it to the patches",
                output.name
            );
            // Each change but the last is carried out on the whole volume.
            scratch +=
                if number > 0 && !matches!(step, Step::RandomFlip { .. }) { layout.dtype.size() as u64 } else { 0 };
            scratch += if let Step::Intensity(intensity) = step { intensity.scratch_bytes() } else { 0 };
            kernels.push(kernel);
            layout = output;
        }
        Ok((kernels, layout, scratch))
    }
}

/// Names a subject in an error that does not come through a loader, which would do so itself.
pub(super) fn in_subject(subject: usize) -> impl Fn(crate::Error) -> crate::Error {
    move |error| error.reworded(|message| format!("subject {subject}: {message}"))
}
