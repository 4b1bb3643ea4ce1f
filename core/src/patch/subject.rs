//! What the volumes of one subject must have in common, and the steps that each goes through.

use alloc::{string::String, vec::Vec};

use crate::{
    Error, Result,
    dataset::plain::plain_fields,
    definition::{Definition, Json, OneOrMore},
    ensure, error,
    format::Affine,
    random::Key,
    schema::{FieldSchema, Role, VARIES},
    step::{Chain, Link, Program, Step},
    tensor::{DType, LazyTensor, Shape, View},
    transform::RandomFlip,
};

/// Steps for the whole volumes of some fields.
pub type VolumeSteps = Vec<(String, OneOrMore<Step>)>;

/// The field of a patch that is cut from a volume. A NIfTI file may hold a scan or labels, so the reader leaves it to the
/// field's name and to `is_mask`.
pub(super) fn patch_schema(name: &str, dtype: DType, [channels, x, y, z]: [usize; 4], is_mask: bool) -> FieldSchema {
    let read_role = Some(if is_mask { Role::Mask } else { Role::Volume });
    FieldSchema { read_role, ..FieldSchema::new(name, dtype, [channels, x, y, z]) }
}

/// The fields that the first of the subjects' plain `values` gives. The others must give the same, under names that none
/// of the `volumes` has.
pub(super) fn values_schema(values: &[Json], volumes: &[String]) -> Result<Vec<FieldSchema>> {
    let schema_of = |subject: usize| {
        let fields = plain_fields(&values[subject]).map_err(in_subject(subject))?;
        Ok::<Vec<_>, Error>(fields.iter().map(FieldSchema::of).collect())
    };
    let mut first = if values.is_empty() { Vec::new() } else { schema_of(0)? };
    for subject in 1..values.len() {
        let own = schema_of(subject)?;
        let is_like = |a: &FieldSchema, b: &FieldSchema| {
            (&a.name, a.dtype, a.shape.len(), a.is_text) == (&b.name, b.dtype, b.shape.len(), b.is_text)
        };
        let odd = [(&own, &first), (&first, &own)]
            .into_iter()
            .find_map(|(these, those)| these.iter().find(|a| !those.iter().any(|b| is_like(a, b))));
        if let Some(FieldSchema { name, .. }) = odd {
            return Err(in_subject(subject)(error!(
                InvalidData,
                "\"{name}\" is missing here or in subject 0, or is of another kind"
            )));
        }
        for field in first.iter_mut().filter(|field| !own.contains(field)) {
            field.shape = [VARIES].into();
        }
    }
    first.iter().try_for_each(|field| refuse_taken(&field.name, volumes)).map(|()| first)
}

fn refuse_taken(name: &str, others: &[String]) -> Result<()> {
    let is_taken = others.iter().any(|other| other == name) || ["location", "subject"].contains(&name);
    ensure!(!is_taken, InvalidData, "a subject's field is called \"{name}\", which is the name of another field");
    Ok(())
}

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
#[derive(Clone)]
pub(super) struct SubjectSteps {
    pub names: Vec<String>,
    pub steps: Vec<Vec<Step>>,
    pub flips: Vec<Step>,
}

impl SubjectSteps {
    pub fn new(names: Vec<String>, transforms: &VolumeSteps) -> Result<Self> {
        ensure!(
            !names.is_empty(),
            InvalidData,
            "a subject needs at least one volume (a string names a file only if it has a slash or an extension)"
        );
        names.iter().enumerate().try_for_each(|(at, name)| refuse_taken(name, &names[..at]))?;
        let mut all = Self { steps: names.iter().map(|_| Vec::new()).collect(), names, flips: Vec::new() };
        let options =
            |flips: &[Step]| flips.iter().filter_map(Step::options_as).map(RandomFlip::write).collect::<Vec<_>>();
        for (name, OneOrMore(steps)) in transforms {
            let (at, steps) =
                (all.find("transform", name)?, steps.iter().cloned().map(Step::checked).collect::<Result<Vec<_>>>()?);
            let (flips, others): (Vec<_>, Vec<_>) =
                steps.into_iter().partition(|step| step.options_as::<RandomFlip>().is_some());
            ensure!(
                flips.is_empty() || all.flips.is_empty() || options(&flips) == options(&all.flips),
                InvalidOption,
                "\"{name}\" has other flips than another field, but a subject's volumes move together"
            );
            let spares_channels =
                flips.iter().filter_map(Step::options_as).all(|flip: &RandomFlip| !flip.axes.0.contains(&0));
            ensure!(spares_channels, InvalidOption, "a volume's axis 0 is its channels: x, y and z are 1, 2 and 3");
            if !flips.is_empty() {
                all.flips = flips;
            }
            all.steps[at].extend(others);
        }
        Ok(all)
    }

    /// What [`new`](Self::new) makes the same from, with an entry for every field.
    pub fn to_options(&self) -> VolumeSteps {
        self.names
            .iter()
            .zip(&self.steps)
            .map(|(name, steps)| (name.clone(), OneOrMore([&steps[..], &self.flips].concat())))
            .collect()
    }

    pub fn find(&self, option: &str, name: &str) -> Result<usize> {
        let found = self.names.iter().position(|other| other == name);
        found.ok_or_else(|| error!(InvalidOption, "{option} names \"{name}\", but a subject has {:?}", self.names))
    }

    /// Binds the first `count` steps of field `at`, and the flips.
    fn bind(&self, at: usize, count: usize, dtype: DType, shape: &Shape) -> Result<Program> {
        let input = FieldSchema::new(&*self.names[at], dtype, shape.clone());
        // The flips are a transform of their own, so that they count from 0 in every field and all draw alike.
        let link = |steps: &[Step]| Link::Transform {
            stage_index: 0,
            fields: Vec::from([input.name.clone()]),
            steps: steps.into(),
        };
        let program = Chain::from(Vec::from([link(&self.steps[at][..count]), link(&self.flips)]))
            .bind(Vec::from([input.clone()]))?;
        let keeps_shape = program.outputs[0].shape == *shape;
        ensure!(keeps_shape, InvalidOption, "a step changes the shape of \"{}\": apply it to the patches", input.name);
        Ok(program)
    }

    /// The type that field `at` comes out as, and the most bytes that its steps need for each value.
    pub fn outline(&self, at: usize, mut dtype: DType, shape: &Shape) -> Result<(DType, u64)> {
        let (stored, mut scratch) = (dtype, 0);
        for (number, step) in self.steps[at].iter().enumerate() {
            // Each change but the last is carried out on the whole volume.
            scratch += step.0.scratch_bytes() + if number > 0 { dtype.size() as u64 } else { 0 };
            dtype = self.bind(at, number + 1, stored, shape)?.outputs[0].dtype;
        }
        self.bind(at, 0, stored, shape).map(|_| (dtype, scratch))
    }

    /// Takes the volume of field `at` through its steps, and gives the result to `deliver`.
    pub fn apply(
        &self,
        at: usize,
        (values, view): (&[u8], &View),
        key: Key,
        deliver: &mut dyn FnMut(&mut LazyTensor<'_>) -> Result<()>,
    ) -> Result<()> {
        let program = self.bind(at, self.steps[at].len(), view.dtype(), view.shape())?;
        let load = |_| Ok((values, view.clone()));
        program
            .evaluate(|_| true, key, (&load, &[]), &mut Vec::new(), &mut |_, tensor| deliver(tensor))
            .map_err(|failed| failed.error)
    }
}

/// Names a subject in an error that does not come through a loader, which would do so itself.
pub(super) fn in_subject(subject: usize) -> impl Fn(Error) -> Error {
    move |error| error.within(format_args!("subject {subject}"))
}
