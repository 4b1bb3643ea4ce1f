//! What to take from a table, and what a second table takes over from the first.

use alloc::{string::String, sync::Arc, vec::Vec};

use super::{
    ColumnType, Decimal, Encoding, Header, Missing,
    layout::comparable,
    uses::{Marks, Role},
};
use crate::{
    Result,
    dataset::{Dataset, Vocabulary, numbered},
    ensure,
};

/// The options of [`FromCsv`](super::FromCsv), which says what each means, in the form that the reader goes by.
#[derive(Clone, Debug, Default)]
pub(super) struct CsvOptions {
    pub features: Option<Vec<String>>,
    pub label: Option<String>,
    pub categorical: Vec<String>,
    pub missing: Option<Missing>,
    pub missing_values: Option<Vec<String>>,
    pub delimiter: Option<u8>,
    pub quoted: Option<bool>,
    pub decimal: Option<Decimal>,
    pub header: Header,
    pub encoding: Option<Encoding>,
    /// The types of some columns.
    pub types: Vec<(String, ColumnType)>,
    /// The type of all the others. Unset, their cells decide.
    pub all_types: Option<ColumnType>,
    /// Classes and categories to number as another file's were. Any other value is then an error.
    pub known: Vocabulary,
    /// What [`like`](Self::like) has taken from another table.
    pub model: Option<Arc<Model>>,
}

/// How a table was read. Its dataset carries this, so that another table can be read in the same way.
#[derive(Debug)]
pub(super) struct Model {
    pub(super) options: CsvOptions,
    /// In the order of their fields, or of their places in `x`.
    pub(super) columns: Vec<ModelColumn>,
}

/// One column of a [`Model`], as its options and its cells settled it.
#[derive(Debug)]
pub(super) struct ModelColumn {
    pub name: String,
    pub role: Role,
    pub typed: Option<ColumnType>,
    pub column_type: ColumnType,
    pub marks: Marks,
}

impl CsvOptions {
    /// These options, with all that they leave unset taken from those of the table `other`: also its columns in their
    /// order, their types, and the numbers of its classes and categories. Of another dataset it takes only the classes.
    pub fn like(mut self, other: &Dataset) -> Self {
        let model = other.about::<Arc<Model>>();
        if let Some(Model { options, columns }) = model.map(|model| &**model) {
            let names = |roles: &[Role]| -> Vec<_> {
                columns.iter().filter(|column| roles.contains(&column.role)).map(|column| column.name.clone()).collect()
            };
            if options.makes_x() {
                let label = self.label.as_deref().map(comparable);
                let mut features = names(&[Role::Feature, Role::Categorical]);
                features.retain(|name| Some(comparable(name)) != label);
                let features = self.features.get_or_insert(features);
                if self.categorical.is_empty() {
                    self.categorical = names(&[Role::Categorical]);
                    self.categorical.retain(|name| features.iter().any(|other| comparable(other) == comparable(name)));
                }
            }
            self.missing = self.missing.or(options.missing);
            self.missing_values = self.missing_values.or_else(|| options.missing_values.clone());
            self.delimiter = self.delimiter.or(options.delimiter);
            self.quoted = self.quoted.or(options.quoted);
            self.decimal = self.decimal.or(options.decimal);
            self.encoding = self.encoding.or(options.encoding);
            self.header = if self.header == Header::Found { options.header } else { self.header };
            self.model = model.cloned();
        }
        let Vocabulary { classes, categories, .. } = other.vocabulary();
        if self.known.classes.is_empty() && (self.label.is_some() || self.model_label().is_some()) {
            self.known.classes.clone_from(classes);
        }
        for name in &self.categorical {
            let is_named = |(column, _): &&(String, _)| comparable(column) == comparable(name);
            if let (None, Some((_, names))) =
                (self.known.categories.iter().find(is_named), categories.iter().find(is_named))
            {
                self.known.categories.push((name.clone(), names.clone()));
            }
        }
        self
    }

    pub(super) fn model_columns(&self) -> &[ModelColumn] {
        self.model.as_ref().map_or(&[], |model| &model.columns)
    }

    /// The label of the table that this one is like. A test set may lack that column, and then has no `y`.
    pub(super) fn model_label(&self) -> Option<&String> {
        self.model_columns().iter().find(|column| column.role == Role::Label).map(|column| &column.name)
    }

    /// Whether the fields are `x` and `y`, as against one for each column.
    pub(super) fn makes_x(&self) -> bool {
        self.features.is_some() || self.label.is_some() || !self.categorical.is_empty()
    }

    /// The columns that the file must have.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let typed = self.types.iter().map(|(name, _)| name);
        self.features.iter().flatten().chain(&self.label).chain(&self.categorical).chain(typed).map(String::as_str)
    }

    pub(super) fn check(&self) -> Result<()> {
        let usable = |delimiter: u8| delimiter.is_ascii() && !b"\0\"\r\n".contains(&delimiter);
        ensure!(
            self.delimiter.is_none_or(usable),
            InvalidOption,
            "delimiter takes one ASCII character, but no quote or line end"
        );
        ensure!(
            self.header != Header::Row(0),
            InvalidOption,
            "header is 0, but rows count from 1, as in a spreadsheet"
        );
        let has_label = self.label.is_some() || self.model_label().is_some();
        ensure!(self.known.classes.is_empty() || has_label, InvalidOption, "classes needs a label");
        for (name, _) in &self.known.categories {
            ensure!(
                self.categorical.contains(name),
                InvalidOption,
                "categories has \"{name}\", which categorical does not name"
            );
        }
        for names in self.known.categories.iter().map(|(_, names)| names).chain([&self.known.classes]) {
            let distinct = numbered(names.iter().map(String::as_str)).len() == names.len();
            ensure!(distinct, InvalidOption, "classes or categories has a name twice");
        }
        Ok(())
    }
}
