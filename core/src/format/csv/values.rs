//! Collects a table's values row by row, and makes a dataset of them.

use alloc::{collections::BTreeMap, format, string::String, sync::Arc, vec, vec::Vec};

use super::{
    ColumnType, CsvOptions, Decimal, Missing,
    numbers::{Kind, Reading, Survey, is_missing},
    plan::{Role, Use},
    split::Span,
};
use crate::{
    Result,
    dataset::{Cell, Column, Dataset, Kernel, Layout, Table, Vocabulary},
    ensure,
    random::Key,
    tensor::{Buffer, DType, Strings, Tensor},
};

/// The most classes, and the most categories of one column. `float32` holds each of their numbers exactly.
pub const MAX_CATEGORIES: usize = 1 << 20;

/// Numbers names in the order in which they are met, unless they are known beforehand.
#[derive(Default)]
struct Dictionary {
    codes: BTreeMap<String, u32>,
    is_closed: bool,
}

/// Spells a name that is a number with a decimal comma as it would be with a point.
fn respelt(name: &str) -> alloc::borrow::Cow<'_, str> {
    let reading = name.contains(',').then(|| Reading::of(name));
    let has_decimal_comma =
        reading.is_some_and(|it| it.with(Decimal::Point).is_none() && it.with(Decimal::Comma).is_some());
    if has_decimal_comma && !name.contains('.') { name.replace(',', ".").into() } else { name.into() }
}

impl Dictionary {
    fn of(known: &[String]) -> Self {
        Self { codes: known.iter().cloned().zip(0..).collect(), is_closed: !known.is_empty() }
    }

    fn code(&mut self, name: &str) -> Result<u32, String> {
        let name = if self.codes.contains_key(name) { name.into() } else { respelt(name) };
        match self.codes.get(&*name) {
            Some(&code) => Ok(code),
            None if self.is_closed => Err(format!("\"{name}\" is not among the classes or categories that were given")),
            None if self.codes.len() == MAX_CATEGORIES => {
                Err(format!("it has more than the limit of {MAX_CATEGORIES} different values"))
            }
            None => {
                let code = self.codes.len() as u32;
                self.codes.insert(name.into(), code);
                Ok(code)
            }
        }
    }

    /// The names in their final order, and the final number for each code. Numbers sort by value, and text by its bytes.
    fn finish(self) -> (Vec<String>, Vec<u32>) {
        let mut entries: Vec<_> = self.codes.into_iter().collect();
        let value = |name: &str| name.parse::<f64>().ok();
        if self.is_closed || entries.iter().all(|(name, _)| value(name).is_some()) {
            let rank = |(name, code): &(String, u32)| {
                if self.is_closed { f64::from(*code) } else { value(name).unwrap_or(0.0) }
            };
            entries.sort_unstable_by(|a, b| rank(a).total_cmp(&rank(b)).then_with(|| a.cmp(b)));
        }
        let mut numbers = vec![0; entries.len()];
        entries.iter().zip(0..).for_each(|((_, code), number)| numbers[*code as usize] = number);
        (entries.into_iter().map(|(name, _)| name).collect(), numbers)
    }
}

#[derive(Default)]
struct Store {
    numbers: Buffer,
    strings: Strings,
    dictionary: Dictionary,
}

pub(super) struct Values<'a> {
    uses: &'a [Use],
    plan: &'a [Option<Decimal>],
    missing: Missing,
    pub surveys: Vec<Survey>,
    stores: Vec<Store>,
    /// One `float32` for each feature of each row. A category is its code, and becomes one-hot in the batch.
    x: Buffer,
    rows: usize,
}

impl<'a> Values<'a> {
    pub fn new(uses: &'a [Use], plan: &'a [Option<Decimal>], options: &CsvOptions) -> Self {
        let store = |used: &Use| {
            let categories =
                options.known.categories.iter().find(|(name, _)| *name == used.name).map(|(_, names)| names);
            let known = if used.role == Role::Label { Some(&options.known.classes) } else { categories };
            Store { dictionary: known.map(|known| Dictionary::of(known)).unwrap_or_default(), ..Store::default() }
        };
        let missing = options.missing.unwrap_or(if options.makes_x() { Missing::Error } else { Missing::Nan });
        let (surveys, stores) = (vec![Survey::default(); uses.len()], uses.iter().map(store).collect());
        Self { uses, plan, missing, surveys, stores, x: Buffer::default(), rows: 0 }
    }

    pub fn push(&mut self, row: u64, cells: &[Span], text: &str) -> Result<()> {
        // NA is also Namibia, where the user has said that the column is text or has named it as a class.
        let lacks = |used: &Use, store: &Store, cell: &str| {
            let is_verbatim = used.role == Role::Field && used.stated == Some(ColumnType::String);
            is_missing(cell) && (!is_verbatim || cell.is_empty()) && !store.dictionary.codes.contains_key(cell)
        };
        let mut columns = self.uses.iter().zip(&self.stores);
        if self.missing == Missing::Drop
            && columns.any(|(used, store)| lacks(used, store, cells[used.column].trimmed(text)))
        {
            return Ok(());
        }
        for (((used, decimal), survey), store) in
            self.uses.iter().zip(self.plan).zip(&mut self.surveys).zip(&mut self.stores)
        {
            let span = cells[used.column];
            let cell = span.trimmed(text);
            let absent = lacks(used, store, cell);
            if absent && self.missing == Missing::Error {
                return Err(used.fault(row, "the value is missing: give missing as \"drop\" or \"nan\""));
            }
            let is_string = used.stated == Some(ColumnType::String);
            let reading = (!absent && !is_string).then(|| survey.note(cell, row));
            let number = match (decimal, used.role) {
                (Some(decimal), _) => reading.and_then(|reading| reading.with(*decimal)).unwrap_or(f64::NAN),
                (None, Role::Field) => {
                    let verbatim = span.verbatim(text);
                    store.strings.push(if is_string {
                        &verbatim
                    } else if absent {
                        ""
                    } else {
                        verbatim.trim()
                    })?;
                    continue;
                }
                (None, Role::Label) if absent => {
                    return Err(used.fault(row, "the class is missing, and int32 has no NaN: give missing as \"drop\""));
                }
                (None, _) if absent => f64::NAN,
                (None, _) => {
                    store.dictionary.code(span.verbatim(text).trim()).map_err(|what| used.fault(row, &what))?.into()
                }
            };
            if let Some(word) =
                (number.is_nan() && used.stated.is_some()).then(|| survey.first(&[Kind::Word])).flatten()
            {
                return Err(used.not_a_number(word, ""));
            }
            if used.role == Role::Field {
                store.numbers.extend(&number.to_ne_bytes())?;
                continue;
            }
            let narrow: f32 = crate::tensor::Element::convert(number);
            if narrow.is_infinite() && number.is_finite() {
                return Err(used.fault(row, &format!("{cell} is too large for float32")));
            }
            (if used.role == Role::Label { &mut store.numbers } else { &mut self.x }).extend(&narrow.to_ne_bytes())?;
        }
        self.rows += 1;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Dataset> {
        let (mut columns, mut vocabulary, mut widths, rows) =
            (Vec::new(), Vocabulary::default(), Vec::new(), self.rows);
        let features = self.uses.iter().filter(|used| matches!(used.role, Role::Feature | Role::Categorical)).count();
        for (at, ((used, decimal), mut store)) in self.uses.iter().zip(self.plan).zip(self.stores).enumerate() {
            let (name, (names, numbers)) = (&*used.name, store.dictionary.finish());
            store.numbers.shrink();
            match (used.role, decimal) {
                (Role::Field, Some(_)) => {
                    columns.push(Column::new(name, Tensor::new(DType::Float64, &[rows], store.numbers)?)?)
                }
                (Role::Field, None) => columns.push(Column::strings(name, store.strings)),
                (Role::Label, Some(_)) => {
                    columns.push(Column::new("y", Tensor::new(DType::Float32, &[rows], store.numbers)?)?)
                }
                (Role::Label, None) => {
                    let labels = bytemuck::cast_slice_mut::<_, u32>(&mut store.numbers);
                    labels.iter_mut().for_each(|label| *label = numbers[f32::from_bits(*label) as usize]);
                    columns.push(Column::new("y", Tensor::new(DType::Int32, &[rows], store.numbers)?)?);
                    vocabulary.classes = names;
                }
                (Role::Feature, _) => {
                    widths.push(None);
                    vocabulary.features.push(name.into());
                }
                (Role::Categorical, _) => {
                    let codes = bytemuck::cast_slice_mut::<_, f32>(&mut self.x).iter_mut().skip(at).step_by(features);
                    codes.filter(|code| !code.is_nan()).for_each(|code| *code = numbers[*code as usize] as f32);
                    widths.push(Some(names.len()));
                    vocabulary.features.extend(names.iter().map(|category| format!("{name}={category}")));
                    vocabulary.categories.push((name.into(), names));
                }
            }
        }
        if features > 0 {
            self.x.shrink();
            let mut x = Column::new("x", Tensor::new(DType::Float32, &[rows, features], self.x)?)?;
            if !vocabulary.categories.is_empty() {
                let width = vocabulary.features.len();
                ensure!(
                    width <= MAX_CATEGORIES,
                    Format,
                    "one-hot, x would have more than the limit of {MAX_CATEGORIES} columns"
                );
                x.push(0, Arc::new(Expand { widths, width }), Layout::new("x", DType::Float32, [width]));
            }
            columns.insert(0, x);
        }
        Ok(Dataset::from_table(Table::new(columns)?)?.named_by(vocabulary))
    }
}

/// Makes each category of a row one-hot. A missing one is NaN in all its places.
struct Expand {
    /// `None` for a number.
    widths: Vec<Option<usize>>,
    width: usize,
}

impl Kernel for Expand {
    fn apply<'a>(&'a self, cell: &mut Cell<'a>, _: Key) -> Result<()> {
        cell.remake(DType::Float32, [self.width].into(), |source, target| {
            let mut rest = bytemuck::cast_slice_mut::<_, f32>(target);
            for (&value, width) in bytemuck::cast_slice::<_, f32>(source).iter().zip(&self.widths) {
                let (places, after) = rest.split_at_mut(width.unwrap_or(1));
                if width.is_none() || value.is_nan() {
                    places.fill(value);
                } else {
                    places.fill(0.0);
                    places[value as usize] = 1.0;
                }
                rest = after;
            }
            Ok(())
        })
    }
}
