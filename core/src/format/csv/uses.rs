//! Which of a table's columns are read, and as what the options want each.

use alloc::{collections::BTreeMap, string::String, vec, vec::Vec};

use super::{
    ColumnType, CsvOptions,
    foreign::is_date,
    layout::{Layout, comparable},
    scan::Tally,
};
use crate::{Error, Result, ensure, error, message};

/// Where a column's values go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A field of its own.
    Field,
    Feature,
    Categorical,
    Label,
}

/// What marks such as `NA` mean in a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Marks {
    Missing,
    /// They are text like any other, as NA is Namibia or North America. Only an empty cell is missing.
    Text,
    /// They are text unless all the other cells are numbers, since classes that are numbers have the type string too.
    TextAmongWords,
}

/// A column that is read.
pub(super) struct Use {
    pub column: usize,
    /// As the options spell it, if they do.
    pub name: String,
    pub role: Role,
    /// The type that `types` gives it, or that it has in the table that this one is like.
    pub stated: Option<ColumnType>,
    pub marks: Marks,
    /// The type that the user gave it, here or in that table. Text then keeps the spaces around it, and digits that spaces
    /// set off are one number.
    pub typed: Option<ColumnType>,
}

impl Use {
    /// `None` leaves it to the cells.
    pub fn column_type(&self) -> Option<ColumnType> {
        match self.role {
            Role::Feature => Some(ColumnType::Number),
            Role::Categorical => Some(ColumnType::String),
            Role::Label | Role::Field => self.stated,
        }
    }

    pub fn fault(&self, row: u64, what: impl core::fmt::Display) -> Error {
        error!(Format, "row {row}, column \"{}\": {what}", self.name)
    }

    /// What to do about the column if it does not hold numbers.
    pub fn if_text(&self) -> &'static str {
        match self.role {
            Role::Feature => {
                "if the column holds categories, list it in categorical, or else leave it out with features"
            }
            _ => "if the column holds text, give it the type string in types",
        }
    }

    /// `detail` follows "is not a number".
    pub fn not_a_number(&self, Tally { row, text, .. }: &Tally, detail: &str) -> Error {
        let what = match (is_date(text), self.role) {
            (true, Role::Feature) => {
                "is a date or a time: leave the column out with features, or save it as numbers".into()
            }
            (true, _) => "is a date or a time, not a number: give the column the type string in types".into(),
            (false, _) => {
                message!(
                    [missing_values],
                    "is not a number{detail}: mend the cell, list it in {missing_values}, or {}",
                    self.if_text()
                )
            }
        };
        self.fault(*row, format_args!("\"{text}\" {what}"))
    }
}

/// The columns that the options ask for: features in their order, and the label last.
pub(super) fn find(layout: &Layout, options: &CsvOptions) -> Result<Vec<Use>> {
    let (find, width) = (layout.finder(), layout.names.len());
    let mut types = vec![options.all_types; width];
    for (name, stated) in &options.types {
        types[find("types", name)?] = Some(*stated);
    }
    let label = options.label.as_ref().or(options.model_label().filter(|name| find("label", name).is_ok()));
    let mut roles = vec![None; width];
    let categorical = options.categorical.iter().map(|name| ("categorical", name, Role::Categorical));
    for (option, name, role) in label.map(|name| ("label", name, Role::Label)).into_iter().chain(categorical) {
        let before = roles[find(option, name)?].replace((role, name));
        ensure!(before.is_none(), InvalidOption, "label and categorical name \"{name}\" twice");
    }
    let is_label = |column: usize| matches!(roles[column], Some((Role::Label, _)));

    let (mut order, mut listed) = (Vec::new(), vec![false; width]);
    let model_fields = options.model_columns().iter().filter(|_| !options.makes_x()).map(|column| &column.name);
    let option = if options.model.is_some() { "like or features" } else { "features" };
    for name in options.features.iter().flatten().chain(model_fields) {
        let column = find(option, name)?;
        ensure!(!is_label(column), InvalidOption, "\"{name}\" is both a feature and the label");
        ensure!(!core::mem::replace(&mut listed[column], true), InvalidOption, "features names \"{name}\" twice");
        order.push((column, name.clone()));
    }
    let takes_all = options.features.is_none() && order.is_empty();
    for column in (0..width).filter(|&column| !listed[column] && !is_label(column)) {
        let is_default_feature = options.makes_x() && roles[column].is_none();
        // Row numbers would leak the order of the file into `x`.
        if roles[column].is_some() || (takes_all && !(is_default_feature && layout.is_index(column))) {
            let is_nameless = is_default_feature && layout.names[column].is_none();
            ensure!(!is_nameless, InvalidOption, "column {column}, counted from 0, has no name: list the features");
            order.push((column, layout.name(column)));
        }
    }
    ensure!(!order.is_empty(), InvalidOption, "there is no column left to be a feature");
    order.extend((0..width).filter(|&column| is_label(column)).map(|column| (column, layout.name(column))));

    let mut model = BTreeMap::new();
    model.extend(options.model_columns().iter().map(|column| comparable(&column.name)).zip(0usize..));
    let describe = |(column, name): (usize, String)| {
        let other = if options.makes_x() { Role::Feature } else { Role::Field };
        let (role, name) = roles[column].map_or((other, name), |(role, name)| (role, name.clone()));
        let like = model.get(&comparable(&name)).map(|&at| &options.model_columns()[at]);
        let like = like.filter(|like| like.role == role && types[column].is_none());
        let marks = match (like, types[column], role) {
            _ if options.missing_values.is_some() => Marks::Missing,
            (Some(like), ..) => like.marks,
            (None, Some(ColumnType::String), Role::Field) => Marks::Text,
            (None, Some(ColumnType::String), Role::Categorical | Role::Label) => Marks::TextAmongWords,
            _ => Marks::Missing,
        };
        let stated = match role {
            Role::Label if !options.known.classes.is_empty() => Some(ColumnType::String),
            _ => like.map(|like| like.column_type).or(types[column]),
        };
        Use { column, name, role, stated, marks, typed: like.map_or(types[column], |like| like.typed) }
    };
    Ok(order.into_iter().map(describe).collect())
}
