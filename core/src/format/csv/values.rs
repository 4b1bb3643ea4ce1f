//! Collects a table's values row by row, and makes a dataset of them.

use alloc::{format, vec, vec::Vec};

use super::{
    ColumnType, CsvOptions, ExpandCategories, Missing,
    dictionary::{Dictionary, MAX_CATEGORIES, with_decimal_point},
    layout,
    marks::{is_mark, is_usual_mark},
    plan::Plan,
    scan::{Kind, Scan},
    split::{BLANKS, Span},
    uses::{Marks, Role, Use},
};
use crate::{
    Result,
    dataset::{Column, Dataset, Table, Vocabulary, numbered},
    ensure, message,
    schema::FieldSchema,
    tensor::{Buffer, DType, Strings, Tensor},
};

#[derive(Default)]
struct Store {
    numbers: Buffer,
    strings: Strings,
    dictionary: Dictionary,
    /// The cells that were a lone question mark, and so missing. Checkpoints of version 1 took them for text.
    question_marks: u64,
}

pub(super) struct Values<'a> {
    uses: &'a [Use],
    plan: &'a [Plan],
    options: &'a CsvOptions,
    missing: Missing,
    /// Whether any column has [`Marks::TextAmongWords`].
    looks_for_words: bool,
    pub scans: Vec<Scan>,
    stores: Vec<Store>,
    /// One `float32` for each feature of each row. A category is its code, and becomes one-hot in the batch.
    x: Buffer,
    rows: usize,
}

impl<'a> Values<'a> {
    pub fn new(uses: &'a [Use], plan: &'a [Plan], options: &'a CsvOptions) -> Self {
        let store = |used: &Use| {
            let categories =
                options.known.categories.iter().find(|(name, _)| *name == used.name).map(|(_, names)| names);
            let known = if used.role == Role::Label { Some(&options.known.classes) } else { categories };
            Store { dictionary: known.map(|known| Dictionary::of(known)).unwrap_or_default(), ..Store::default() }
        };
        let missing = options.missing.unwrap_or(if options.makes_x() { Missing::Error } else { Missing::Nan });
        let (scans, stores) = (vec![Scan::default(); uses.len()], uses.iter().map(store).collect());
        let looks_for_words = uses.iter().any(|used| used.marks == Marks::TextAmongWords);
        Self { uses, plan, options, missing, looks_for_words, scans, stores, x: Buffer::default(), rows: 0 }
    }

    pub fn push(&mut self, row: u64, cells: &[Span], text: &str) -> Result<()> {
        let marks = self.options.missing_values.as_deref();
        // A mark is also text where it has been given as a class or a category.
        let lacks = |plan: &Plan, store: &Store, cell: &str| {
            is_mark(cell, marks) && (!plan.keeps_marks || cell.is_empty()) && !store.dictionary.has(cell)
        };
        // What these cells show decides which rows are dropped, so they are looked at in every row.
        for (used, scan) in self.uses.iter().zip(&mut self.scans).filter(|_| self.looks_for_words) {
            let cell = cells[used.column].trimmed(text);
            if used.marks == Marks::TextAmongWords && scan.count(&[Kind::Word]) == 0 && !is_mark(cell, marks) {
                scan.note(cell, row);
            }
        }
        let mut columns = self.uses.iter().zip(self.plan).zip(&self.stores);
        if self.missing == Missing::Drop
            && columns.any(|((used, plan), store)| lacks(plan, store, cells[used.column].trimmed(text)))
        {
            return Ok(());
        }
        for (((used, plan), scan), store) in self.uses.iter().zip(self.plan).zip(&mut self.scans).zip(&mut self.stores)
        {
            let span = cells[used.column];
            let cell = span.trimmed(text);
            let absent = lacks(plan, store, cell);
            if absent && self.missing == Missing::Error {
                let shown = if cell.is_empty() {
                    "".into()
                } else {
                    message!([missing_values], " (\"{cell}\": see {missing_values})")
                };
                return Err(
                    used.fault(row, format_args!("the value is missing{shown}: give missing as \"drop\" or \"nan\""))
                );
            }
            store.question_marks += u64::from(absent && cell == "?");
            let is_string = used.column_type() == Some(ColumnType::String);
            let reading = (!absent && !is_string).then(|| scan.note(cell, row));
            let number = match (plan.decimal, used.role) {
                (Some(decimal), _) => reading.and_then(|reading| reading.with(decimal)).unwrap_or(f64::NAN),
                (None, Role::Field) => {
                    let verbatim = span.verbatim(text);
                    store.strings.push(match () {
                        () if absent && !plan.keeps_marks => "",
                        () if used.typed == Some(ColumnType::String) => &verbatim,
                        () => verbatim.trim(),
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
                (number.is_nan() && used.column_type().is_some()).then(|| scan.first(&[Kind::Word])).flatten()
            {
                return Err(used.not_a_number(word, ""));
            }
            if used.role == Role::Field {
                store.numbers.extend(&number.to_ne_bytes())?;
                continue;
            }
            let narrow: f32 = crate::tensor::Element::convert(number);
            if narrow.is_infinite() && number.is_finite() {
                return Err(used.fault(row, format!("{cell} is too large for float32")));
            }
            (if used.role == Role::Label { &mut store.numbers } else { &mut self.x }).extend(&narrow.to_ne_bytes())?;
        }
        self.rows += 1;
        Ok(())
    }

    /// The fields that the same rows had when checkpoints of version 1 were written. `?`, true and false were words then,
    /// a mark was never a category, each spelling of a category had a place, and an index with a name was a feature.
    fn fields_in_version_1(&self, layout: &layout::Layout) -> Vec<FieldSchema> {
        let (number, text) = (FieldSchema::new("", DType::Float64, []), FieldSchema::text(""));
        if layout.delimiter == BLANKS && self.options.delimiter.is_none() {
            return vec![text];
        }
        let is_left_out = |column: &usize| self.uses.iter().all(|used| used.column != *column);
        let indices = (0..layout.names.len()).filter(|&column| layout.is_index(column)).filter(is_left_out);
        let (mut fields, mut width) = (Vec::new(), indices.filter(|_| self.options.features.is_none()).count());
        for ((used, scan), Store { dictionary, question_marks, .. }) in
            self.uses.iter().zip(&self.scans).zip(&self.stores)
        {
            let words = scan.count(&[Kind::Word, Kind::Flag]) + question_marks;
            let was_text = used
                .stated
                .map_or(scan.has_identifiers() || words > scan.numbers(), |stated| stated == ColumnType::String);
            match used.role {
                Role::Field if was_text => fields.push(text.clone()),
                Role::Field | Role::Label => fields.push(number.clone()),
                Role::Feature => width += 1,
                Role::Categorical if dictionary.is_closed => width += dictionary.len(),
                Role::Categorical => {
                    let was_category = |spelling: &&str| *spelling == "?" || !is_usual_mark(spelling);
                    let places: Vec<_> = dictionary.spellings().filter(was_category).map(with_decimal_point).collect();
                    width += numbered(places.iter().map(|place| &**place)).len() + usize::from(*question_marks > 0);
                }
            }
        }
        fields.extend(self.options.makes_x().then(|| FieldSchema::new("x", DType::Float32, [width])));
        fields
    }

    pub fn finish(mut self, layout: &layout::Layout) -> Result<Dataset> {
        let fields_in_version_1 = self.fields_in_version_1(layout);
        let (mut columns, mut vocabulary, mut widths, rows) =
            (Vec::new(), Vocabulary::default(), Vec::new(), self.rows);
        let features = self.uses.iter().filter(|used| matches!(used.role, Role::Feature | Role::Categorical)).count();
        for (at, ((used, plan), mut store)) in self.uses.iter().zip(self.plan).zip(self.stores).enumerate() {
            let (name, (names, numbers)) = (&*used.name, store.dictionary.finish());
            store.numbers.shrink();
            match (used.role, plan.decimal) {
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
                    (vocabulary.classes, vocabulary.label_field) = (names, Some("y".into()));
                }
                (Role::Feature, _) => {
                    widths.push(-1);
                    vocabulary.features.push(name.into());
                }
                (Role::Categorical, _) => {
                    let codes = bytemuck::cast_slice_mut::<_, f32>(&mut self.x).iter_mut().skip(at).step_by(features);
                    codes.filter(|code| !code.is_nan()).for_each(|code| *code = numbers[*code as usize] as f32);
                    widths.push(names.len() as i64);
                    vocabulary.features.extend(names.iter().map(|category| format!("{name}={category}")));
                    vocabulary.categories.push((name.into(), names));
                }
            }
        }
        if features > 0 {
            vocabulary.has_no_header = self.options.header == super::Header::Absent;
            self.x.shrink();
            let mut x = Column::new("x", Tensor::new(DType::Float32, &[rows, features], self.x)?)?;
            if !vocabulary.categories.is_empty() {
                let width = vocabulary.features.len();
                ensure!(
                    width <= MAX_CATEGORIES,
                    Format,
                    "one-hot, x would have more than the limit of {MAX_CATEGORIES} columns"
                );
                x = x.decoded_by(ExpandCategories::new(widths));
            }
            columns.insert(0, x);
        }
        Ok(Dataset::from_table(Table::new(columns)?.as_read_by_version_1(&fields_in_version_1, None))?
            .named_by(vocabulary))
    }
}
