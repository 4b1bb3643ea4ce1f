//! The fields of a subject: its volumes with their roles, and its plain values.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};

use crate::{
    Error, Result,
    dataset::plain::plain_fields,
    definition::Json,
    ensure, error,
    format::description_in,
    schema::{FieldSchema, Role, VARIES, space::Affine, with_words_apart},
    step::Computed,
    tensor::{DType, Shape},
};

/// A field whose name has only these words, and numbers, holds a scan. With any other it may not, as in `ct_liver`.
const SCAN_WORDS: [&str; 20] = [
    "adc", "cbct", "ct", "dwi", "flair", "image", "img", "mr", "mri", "pd", "pet", "scan", "t1", "t1c", "t1ce", "t1w",
    "t2", "t2w", "vol", "volume",
];

/// A field with one of these words in its name often holds labels, even as floats or alone, but need not.
const DOUBTFUL_WORDS: [&str; 6] = ["annotation", "atlas", "gt", "roi", "target", "truth"];

/// What a volume's header tells.
#[derive(Clone)]
pub(super) struct Outline {
    pub dtype: DType,
    pub shape: Shape,
    pub affine: Option<Affine>,
}

impl Outline {
    pub fn of(field: &FieldSchema) -> Self {
        Self { dtype: field.dtype, shape: field.shape.clone(), affine: field.affine.as_deref().copied() }
    }

    /// As a field that has `role`, whatever its name and its type suggest.
    pub fn schema(&self, name: &str, role: Role) -> FieldSchema {
        let affine = self.affine.map(Arc::new);
        FieldSchema { stated_role: Some(role), affine, ..FieldSchema::new(name, self.dtype, self.shape.clone()) }
    }
}

/// One volume of a subject, as it comes to its steps.
pub(super) enum Stored<'a> {
    /// A file's name and its content.
    File(&'a str, &'a [u8]),
    Array(Computed<'a>, Option<Box<Affine>>),
}

impl Stored<'_> {
    pub fn outline(&self) -> Result<Outline> {
        match self {
            Self::Array((_, view), affine) => {
                Ok(Outline { dtype: view.dtype(), shape: view.shape().clone(), affine: affine.as_deref().copied() })
            }
            Self::File(name, bytes) => {
                let header = description_in(bytes).map_err(|error| error.in_file(*name))?;
                Ok(Outline { dtype: header.dtype(), shape: header.shape, affine: header.affine })
            }
        }
    }
}

/// The role of the field `name`, which some `subjects` have. A NIfTI file may hold a scan or labels. So this goes by the name, by
/// whether it `holds_labels` for the sampler or `has_intensities` that a step changes, and by the type and whether it `is_alone`. It is
/// [`Role::Values`] where none of those tells.
pub(super) fn role_of<'a>(
    name: &str,
    (holds_labels, has_intensities, is_alone): (bool, bool, bool),
    subjects: impl Iterator<Item = &'a Outline> + Clone,
) -> Role {
    let spaced = with_words_apart(name);
    let words = || spaced.split(|letter: char| !letter.is_alphanumeric());
    let is_doubtful = words().any(|word| DOUBTFUL_WORDS.contains(&word.trim_end_matches('s')));
    let may_hold_labels =
        |own: &Outline| own.shape.first() == Some(&1) && (is_doubtful || !(is_alone || own.dtype.is_float()));
    let is_scan = |word: &str| {
        word.chars().all(char::is_numeric)
            || SCAN_WORDS.contains(&word)
            || SCAN_WORDS.contains(&word.trim_end_matches(|letter: char| letter.is_numeric() || letter == 's'))
    };
    match () {
        () if holds_labels || FieldSchema::new(name, DType::Float32, [1; 4]).role() == Role::Mask => Role::Mask,
        () if has_intensities || words().all(is_scan) => Role::Volume,
        () if subjects.clone().all(|own| own.dtype.suggests_labels()) => Role::Mask,
        () if subjects.into_iter().all(may_hold_labels) => Role::Values,
        () => Role::Volume,
    }
}

/// The field of a patch that is cut from a volume with `role`.
pub(super) fn patch_schema(name: &str, dtype: DType, [channels, x, y, z]: [usize; 4], role: Role) -> FieldSchema {
    let read_role = Some(if role == Role::Values && dtype.is_float() { Role::Volume } else { role });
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

pub(super) fn refuse_taken(name: &str, others: &[String]) -> Result<()> {
    let is_taken = others.iter().any(|other| other == name) || ["location", "subject"].contains(&name);
    ensure!(!is_taken, InvalidData, "a subject's field is called \"{name}\", which is the name of another field");
    Ok(())
}

/// Names a subject in an error that does not come through a loader, which would do so itself.
pub(super) fn in_subject(subject: usize) -> impl Fn(Error) -> Error {
    move |error| error.within(format_args!("subject {subject}"))
}
