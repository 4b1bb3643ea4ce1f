//! Decides what becomes of each column of a table.

use alloc::{format, string::String, vec, vec::Vec};

use super::{
    ColumnType, CsvOptions, Decimal,
    layout::Layout,
    numbers::{Kind, Survey, Tally},
};
use crate::{Error, Result, ensure, error};

/// Where a column's values go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A field of its own.
    Field,
    Feature,
    Categorical,
    Label,
}

/// A column that is read.
pub(super) struct Use {
    pub column: usize,
    /// As the options spell it, if they do.
    pub name: String,
    pub role: Role,
    /// `None` leaves it to the cells.
    pub stated: Option<ColumnType>,
}

impl Use {
    pub fn fault(&self, row: u64, what: &str) -> Error {
        error!(Format, "row {row}, column \"{}\": {what}", self.name)
    }

    pub fn not_a_number(&self, Tally { row, text, .. }: &Tally, remedy: &str) -> Error {
        let retype = match self.role {
            Role::Feature => "if the column holds categories, list it in categorical",
            _ => "if the column holds text, give it the type string in types",
        };
        self.fault(*row, &format!("\"{text}\" is not a number{remedy}: mend the cell, or {retype}"))
    }
}

/// The columns that the options ask for: features in their order, and the label last.
pub(super) fn uses(layout: &Layout, options: &CsvOptions) -> Result<Vec<Use>> {
    let (find, width) = (layout.finder(), layout.names.len());
    let mut types = vec![options.all_types; width];
    for (name, stated) in &options.types {
        types[find("types", name)?] = Some(*stated);
    }
    let mut roles = vec![None; width];
    for (option, names, role) in
        [("label", options.label.as_slice(), Role::Label), ("categorical", &options.categorical, Role::Categorical)]
    {
        for name in names {
            let before = roles[find(option, name)?].replace((role, name));
            ensure!(before.is_none(), InvalidOption, "label and categorical name \"{name}\" twice");
        }
    }
    let is_label = |column: usize| matches!(roles[column], Some((Role::Label, _)));
    let (mut order, mut listed) = (Vec::new(), vec![false; width]);
    for name in options.features.iter().flatten() {
        let column = find("features", name)?;
        ensure!(!is_label(column), InvalidOption, "\"{name}\" is both a feature and the label");
        ensure!(!core::mem::replace(&mut listed[column], true), InvalidOption, "features names \"{name}\" twice");
        order.push((column, name.clone()));
    }
    for column in (0..width).filter(|&column| !listed[column] && !is_label(column)) {
        if roles[column].is_some() || options.features.is_none() {
            // Such a column is usually the row numbers that pandas or R wrote, and would leak the order into `x`.
            let named = layout.names[column].is_some() || roles[column].is_some() || !options.makes_x();
            ensure!(named, InvalidOption, "column {column}, counted from 0, has no name: list the features");
            order.push((column, layout.name(column)));
        }
    }
    ensure!(!order.is_empty(), InvalidOption, "there is no column left to be a feature");
    order.extend((0..width).filter(|&column| is_label(column)).map(|column| (column, layout.name(column))));
    let describe = |(column, name): (usize, String)| {
        let other = if options.makes_x() { Role::Feature } else { Role::Field };
        let (role, name) = roles[column].map_or((other, name), |(role, name)| (role, name.clone()));
        let stated = match role {
            Role::Feature => Some(ColumnType::Number),
            Role::Categorical => Some(ColumnType::String),
            Role::Label if !options.known.classes.is_empty() => Some(ColumnType::String),
            Role::Label | Role::Field => types[column],
        };
        Use { column, name, role, stated }
    };
    Ok(order.into_iter().map(describe).collect())
}

/// For each use, the decimal mark of its numbers or `None` for text; and the first thing that speaks against that.
pub(super) fn decide(
    uses: &[Use],
    surveys: &[Survey],
    delimiter: u8,
    given: Option<Decimal>,
) -> (Vec<Option<Decimal>>, Result<()>) {
    let is_numeric = |(used, survey): &(&Use, &Survey)| match used.stated {
        Some(stated) => stated == ColumnType::Number,
        // Prices must not become classes unasked.
        None => !survey.is_text() || (used.role == Role::Label && survey.has_units()),
    };
    // Those who write decimal commas separate by semicolons or tabs.
    let may_use_commas = b";\t".contains(&delimiter);
    let has_points = !may_use_commas && surveys.iter().any(|survey| survey.count(Kind::EitherWithPoint) > 0);
    let mut marks = uses.iter().zip(surveys).filter(is_numeric).filter_map(|(_, survey)| survey.decimal());
    let of_table =
        marks.next().filter(|first| marks.all(|mark| mark == *first)).or(has_points.then_some(Decimal::Point));
    let mut verdict = Ok(());
    let mut choose = |(used, survey): (&Use, &Survey)| {
        let settled = given.or(survey.decimal()).or(of_table);
        let decimal = settled.unwrap_or(Decimal::Point);
        let (foreign, remedy) = match decimal {
            Decimal::Point => (Kind::OnlyComma, " with the decimal point that the others have (see decimal)"),
            Decimal::Comma => (Kind::OnlyPoint, " with the decimal comma that the others have (see decimal)"),
        };
        let unclear = &[Kind::EitherWithComma, Kind::EitherWithPoint];
        let fault = if let Some(word) = survey.first(&[Kind::Word]) {
            Some(used.not_a_number(word, ""))
        } else if let Some(cell) = survey.first(&[foreign]) {
            Some(used.not_a_number(cell, if given.is_some() { " with the decimal that was given" } else { remedy }))
        } else {
            survey.first(unclear).filter(|_| settled.is_none()).map(|Tally { row, text, .. }| {
                used.fault(
                    *row,
                    &format!("\"{text}\" may have a fraction or thousands: give decimal as \".\" or \",\""),
                )
            })
        };
        if let (Some(fault), Ok(())) = (fault, &verdict) {
            verdict = Err(fault);
        }
        decimal
    };
    let plan = uses.iter().zip(surveys).map(|each| is_numeric(&each).then(|| choose(each))).collect();
    (plan, verdict)
}
