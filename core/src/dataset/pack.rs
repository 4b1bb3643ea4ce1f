//! Documents of any length, as rows of one length.

use alloc::{string::String, sync::Arc, vec, vec::Vec};
use core::ops::Range;

use super::{
    Branch, Dataset, IndexMap, Source, Vocabulary,
    preview::{Aim, Preview},
};
use crate::{
    Result,
    definition::{choice, definition},
    ensure, error,
    error::try_collect,
    schema::FieldSchema,
    tensor::{DType, Element, Field, Sample, Tensor, with_element},
};

/// The longest packed row.
pub const MAX_PACKED_LENGTH: usize = 1 << 26;
/// The target that is not trained on, as PyTorch's losses have it.
const IGNORED: i32 = -100;
const FIELDS: [&str; 4] = ["x", "y", "segments", "positions"];

/// How documents are fitted into rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Every row is full, and a document may run over into the next.
    Split,
    /// Only a document that is longer than a row is cut, and what is left of a row is padded.
    BestFit,
}

choice!(Strategy { Split: "split", BestFit: "bestFit" });

definition! {
    /// How documents are packed.
    pub struct PackOptions as "pack" (
        /// The field that has the tokens.
        field: String,
        /// The tokens in a row.
        length: usize,
    ) {
        /// `"split"` fills every row, and lets a document run over into the next. `"bestFit"` cuts only documents that are
        /// longer than a row, and pads.
        strategy: Strategy = Strategy::Split,
        /// The token that `x` is padded with.
        pad: i64 = 0,
        /// A field with a flag for each token. A token whose flag is false is no target.
        loss_mask: Option<String> = None,
    }
}

/// The tokens of one sample.
pub struct Document {
    tokens: Vec<i32>,
    /// Whether each is a target. Unset, all are.
    flags: Option<Vec<bool>>,
}

/// Some consecutive tokens of a document.
#[derive(Clone)]
pub(crate) struct Piece {
    pub document: Arc<Document>,
    pub range: Range<usize>,
}

fn check_field(FieldSchema { name, shape, is_text, .. }: &FieldSchema) -> Result<()> {
    ensure!(!is_text, InvalidOption, "pack needs tokens, but \"{name}\" holds text: tokenize it first");
    let axes = shape.len();
    ensure!(axes == 1, InvalidOption, "pack needs one run of tokens in each sample, but \"{name}\" has {axes} axes");
    Ok(())
}

/// Floats are taken too, since JavaScript's plain arrays of numbers come as those.
fn whole_numbers(field: &Field) -> Result<Vec<i32>> {
    let tensor = field.tensor().filter(|tensor| tensor.shape().len() == 1);
    let Some(tensor) = tensor else { return check_field(&FieldSchema::of(field)).map(|()| Vec::new()) };
    if let Some(tokens) = tensor.values::<i32>() {
        return try_collect(tokens.iter().copied());
    }
    let most_exact = if tensor.dtype() == DType::Float32 { f64::from(1 << 24) } else { f64::from(i32::MAX) };
    let mut misfit = None;
    let mut narrow = |number: f64| {
        misfit = misfit.or((f64::from(number as i32) != number || number.abs() > most_exact).then_some(number));
        number as i32
    };
    let numbers = with_element!(tensor.dtype(), T => {
        try_collect(bytemuck::cast_slice::<u8, T>(tensor.bytes()).iter().map(|value| narrow(value.convert())))
    });
    misfit.map_or(numbers, |number| Err(error!(InvalidData, "\"{}\" holds {number}, which is no token", field.name)))
}

impl Document {
    /// `fields` are the tokens, and then any flags.
    pub(crate) fn new(fields: &[Field]) -> Result<Self> {
        let (tokens, flags) = (whole_numbers(&fields[0])?, fields.get(1).map(whole_numbers).transpose()?);
        if let Some(flags) = flags.as_ref().filter(|flags| flags.len() != tokens.len()) {
            let (name, mask) = (&fields[0].name, &fields[1].name);
            return Err(error!(
                InvalidData,
                "\"{name}\" has {} tokens, but \"{mask}\" {} flags",
                tokens.len(),
                flags.len()
            ));
        }
        if let Some(other) = flags.iter().flatten().find(|flag| !matches!(flag, 0 | 1)) {
            return Err(error!(InvalidData, "\"{}\" holds {other}, but a loss mask has only 0 and 1", fields[1].name));
        }
        Ok(Self { tokens, flags: flags.map(|flags| flags.iter().map(|&flag| flag != 0).collect()) })
    }

    /// The number of its tokens.
    pub fn len(&self) -> usize {
        self.tokens.len()
    }
}

impl PackOptions {
    /// The row that has `pieces`, and then padding.
    pub(crate) fn row(&self, pieces: &[Piece]) -> Result<Sample> {
        let zeros = || Tensor::zeroed(DType::Int32, &[self.length]);
        let mut tensors = [zeros()?, zeros()?, zeros()?, zeros()?];
        let [x, y, segments, positions] =
            tensors.each_mut().map(|own| bytemuck::cast_slice_mut::<u8, i32>(own.bytes_mut()));
        let mut start = 0;
        y.fill(IGNORED);
        for (Piece { document, range }, segment) in pieces.iter().zip(1..) {
            let (places, targets) = (start..start + range.len(), range.start + 1..document.len().min(range.end + 1));
            x[places.clone()].copy_from_slice(&document.tokens[range.clone()]);
            y[start..][..targets.len()].copy_from_slice(&document.tokens[targets.clone()]);
            let flags = document.flags.as_ref().map_or(&[][..], |flags| &flags[targets]);
            y[start..].iter_mut().zip(flags).filter(|(_, flag)| !**flag).for_each(|(target, _)| *target = IGNORED);
            segments[places.clone()].fill(segment);
            positions[places.clone()].iter_mut().zip(0..).for_each(|(position, number)| *position = number);
            start = places.end;
        }
        x[start..].fill(self.pad as i32);
        Ok(FIELDS.into_iter().zip(tensors).map(|(name, tensor)| Field::new(name, tensor)).collect::<Vec<_>>().into())
    }
}

impl Dataset {
    /// A stream of rows that hold the tokens of each sample in turn.
    ///
    /// A row has the `int32` fields `x`, `y`, `segments` and `positions`. `y` is the next token of the same document.
    pub fn pack(&self, options: &PackOptions) -> Result<Self> {
        let &PackOptions { length, strategy, pad, .. } = options;
        ensure!(
            (1..=MAX_PACKED_LENGTH).contains(&length),
            InvalidOption,
            "pack's length: expected a whole number from 1 to {MAX_PACKED_LENGTH}, got {length}"
        );
        ensure!(i32::try_from(pad).is_ok(), InvalidOption, "pack's pad is {pad}, which does not fit int32");
        self.refuse_batch_steps("pack")?;
        let mut streams = self.as_one_stream("pack")?;
        let only = self.select(&Vec::from_iter([&*options.field].into_iter().chain(options.loss_mask.as_deref())))?;
        only.schema().iter().flatten().try_for_each(check_field)?;
        streams.previews.push(Preview::new(only, Aim::Pack));
        (streams.sources[0].packing, streams.index_map) = (Some(Arc::new(options.clone())), Arc::new(IndexMap::Direct));
        let fingerprint = self.fingerprint.extended(|key| key.with_all([12, length as u64, strategy as u64]));
        let source_schema = Some(FIELDS.map(|name| FieldSchema::new(name, DType::Int32, [length])).into());
        let branch = Branch { source_schema, has_user_source: false, ..Branch::new(Source::Packed) };
        Ok(Self { branches: vec![branch], ..self.with_streams(streams, fingerprint) }.named_by(Vocabulary::default()))
    }
}
