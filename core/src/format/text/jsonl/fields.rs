//! Learns the names, types and shapes of the fields from records.

use alloc::vec::Vec;

use super::{
    FromJsonl, JsonType, Jsonl,
    parser::{Kind, Number, Parser},
};
use crate::{
    Error, Result, ensure, error,
    format::{
        Missing,
        rows::{self, is_within},
    },
    schema::{FieldSchema, VARIES},
    tensor::{DType, Shape},
};

/// What some records have shown of one column.
#[derive(Clone, Copy, Default)]
struct Seen {
    kind: Option<Kind>,
    depth: usize,
    /// The records that have it.
    count: usize,
    has_null_item: bool,
}

/// What the records so far have shown of all columns.
pub(super) struct FieldScan<'a> {
    options: &'a FromJsonl,
    pub parser: Parser<'a>,
    columns: Vec<Seen>,
    pub records: usize,
}

impl<'a> FieldScan<'a> {
    pub fn new(options: &'a FromJsonl) -> Self {
        Self {
            options,
            parser: Parser::new(options.columns.as_deref(), [].into_iter()),
            columns: Vec::new(),
            records: 0,
        }
    }

    fn stated(&self, name: &str) -> Option<JsonType> {
        self.options.types.iter().find(|(own, _)| own == name).map(|(_, stated)| *stated)
    }

    /// Takes in the record that has been parsed.
    pub fn add(&mut self) -> Result<()> {
        self.columns.resize(self.parser.values.len(), Seen::default());
        self.records += 1;
        for (at, value) in self.parser.values.iter().enumerate().filter(|(_, value)| !value.is_missing()) {
            let (name, seen) = (&self.parser.names[at], self.columns[at]);
            let kind = match (seen.kind, value.kind) {
                (_, Some(Kind::Unfit(what))) => return Err(unfit(name, what)),
                (Some(known), Some(own)) if self.stated(name).is_none() => Some(known.with(own).ok_or_else(|| {
                    let (own, known) = (own.name(), known.name());
                    error!(Format, "\"{name}\" holds {own} here, but {known} before: give its type in types, or leave it out with columns")
                })?),
                (known, own) => known.or(own),
            };
            let has_null = value.numbers.iter().any(|number| matches!(number, Number::Null(_)));
            let depth = if seen.kind.is_some() { seen.depth } else { seen.depth.max(value.depth) };
            self.columns[at] =
                Seen { kind, depth, count: seen.count + 1, has_null_item: seen.has_null_item || has_null };
        }
        Ok(())
    }

    pub fn into_format(mut self) -> Result<Jsonl> {
        ensure!(self.records > 0, Format, "there are no records");
        let (FromJsonl { columns, types, missing, streaming }, mut names) = (self.options, self.parser.names.clone());
        for (name, _) in types.iter().filter(|(name, _)| !self.parser.names.iter().any(|own| **own == **name)) {
            // A stream may meet it later.
            ensure!(
                streaming.stream,
                InvalidOption,
                "types names \"{name}\", which is none of the columns that are read"
            );
            names.push((**name).into());
        }
        self.columns.resize(names.len(), Seen::default());
        let places =
            columns.as_ref().map_or_else(|| Ok((0..names.len()).collect()), |chosen| rows::choose(&names, chosen))?;
        let mut fields = Vec::new();
        for (name, Seen { kind, depth, count, has_null_item }) in
            places.into_iter().map(|at| (&names[at], self.columns[at]))
        {
            let (records, is_object) =
                (self.records, names.iter().any(|other| other != name && is_within(other, name)));
            ensure!(
                *missing != Missing::Drop || columns.is_some() || 2 * count >= records || (is_object && kind.is_none()),
                Format,
                "only {count} of {records} records have \"{name}\", so most would be dropped: name the keys that are wanted with columns"
            );
            let needs_nan = *missing == Missing::Nan && (has_null_item || (depth == 0 && count < self.records));
            let dtype = match (self.stated(name), kind) {
                (Some(JsonType::String), _) | (None, Some(Kind::Text)) => {
                    fields.push(FieldSchema::text(name.clone()));
                    continue;
                }
                (Some(JsonType::Number(dtype)), _) => dtype,
                (None, Some(Kind::Whole)) if !needs_nan => DType::Int64,
                (None, Some(Kind::Flag)) if !needs_nan => DType::Bool,
                (None, Some(_)) => DType::Float64,
                // It is an object in other records.
                (None, None) if is_object => continue,
                (None, None) => {
                    return Err(error!(
                        Format,
                        "\"{name}\" shows no value: give its type in types, or leave it out with columns"
                    ));
                }
            };
            fields.push(FieldSchema::new(name.clone(), dtype, (0..depth).map(|_| VARIES).collect::<Shape>()));
        }
        Ok(Jsonl { fields, columns: columns.clone(), missing: *missing })
    }
}

fn unfit(name: &str, what: &str) -> Error {
    error!(Format, "\"{name}\" holds {what}, which no field can: leave it out with columns")
}
