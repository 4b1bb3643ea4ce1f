//! Decides from the cells how each column is read: as text, or as numbers with which decimal mark.
//!
//! Digits are joined across a mark only where the option `decimal` or a cell of the same column shows that it sets off
//! thousands. Other columns can show only that a mark begins a fraction, since their own marks may belong to lists.

use alloc::{format, vec::Vec};

use super::{
    ColumnType, Decimal,
    options::ModelColumn,
    scan::{Kind, Scan, Tally},
    uses::{Marks, Role, Use},
};
use crate::Result;

/// How one column is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Plan {
    /// The decimal mark of its numbers, or `None` for text.
    pub decimal: Option<Decimal>,
    /// Whether marks such as `NA` are text in it.
    pub keeps_marks: bool,
}

pub(super) fn model_column((used, plan): (&Use, &Plan)) -> ModelColumn {
    ModelColumn {
        name: used.name.clone(),
        role: used.role,
        typed: used.typed,
        column_type: if plan.decimal.is_some() { ColumnType::Number } else { ColumnType::String },
        marks: if plan.keeps_marks { Marks::Text } else { Marks::Missing },
    }
}

fn is_numeric(used: &Use, scan: &Scan) -> bool {
    match (used.column_type(), used.role) {
        (Some(column_type), _) => column_type == ColumnType::Number,
        // True and false are classes there.
        (None, Role::Label) if scan.numbers() == 0 && scan.count(&[Kind::Flag]) > 0 => false,
        // Prices must not become classes unasked.
        (None, Role::Label) => !scan.is_text() || scan.has_units(),
        (None, _) => !scan.is_text(),
    }
}

/// What the whole table shows about its decimal mark.
struct Convention {
    /// The option `decimal`.
    given: Option<Decimal>,
    /// Whether 1.234 has a fraction, and whether 1,234 has, in a column that shows nothing itself.
    point_is_decimal: bool,
    comma_is_decimal: bool,
    /// The table is separated by commas and has decimal points, so a quoted "1,2" is a list.
    commas_make_lists: bool,
}

impl Convention {
    fn new<'a>(numeric: impl Iterator<Item = &'a Scan> + Clone, delimiter: u8, given: Option<Decimal>) -> Self {
        let shows = |decimal: Decimal| numeric.clone().any(|scan| scan.decimal() == Some(decimal));
        let (points, commas) = (shows(Decimal::Point), shows(Decimal::Comma));
        let may_have_points = |scan: &Scan| scan.decimal().is_none() && scan.count(&[Kind::EitherWithPoint]) > 0;
        Self {
            given,
            // Those who write decimal commas separate by semicolons or tabs. Only they use semicolons, as a rule.
            point_is_decimal: !b";\t".contains(&delimiter) || (points && !commas),
            comma_is_decimal: delimiter == b';' && commas && !points,
            commas_make_lists: given.is_none() && delimiter == b',' && (points || numeric.clone().any(may_have_points)),
        }
    }

    fn holds_lists(&self, scan: &Scan) -> bool {
        self.commas_make_lists && scan.decimal() == Some(Decimal::Comma)
    }

    /// The decimal mark of a column, if anything shows it.
    fn decimal_of(&self, scan: &Scan) -> Option<Decimal> {
        let has = |kind: Kind| scan.count(&[kind]) > 0;
        let by_table = match (has(Kind::EitherWithPoint), has(Kind::EitherWithComma)) {
            (true, false) if self.point_is_decimal => Some(Decimal::Point),
            (false, true) if self.comma_is_decimal => Some(Decimal::Comma),
            _ => None,
        };
        self.given.or(scan.decimal().filter(|_| !self.holds_lists(scan))).or(by_table)
    }

    /// Refuses a column of numbers that has a cell which is none, or which could be read in two ways.
    fn check(&self, used: &Use, scan: &Scan) -> Result<()> {
        let shown = self.decimal_of(scan);
        let (foreign, fractions, thousands, mark) = match shown.unwrap_or(Decimal::Point) {
            Decimal::Point => (
                [Kind::OnlyComma, Kind::GroupedByPoints],
                Kind::EitherWithPoint,
                [Kind::EitherWithComma, Kind::GroupedByCommas],
                "point",
            ),
            Decimal::Comma => (
                [Kind::OnlyPoint, Kind::GroupedByCommas],
                Kind::EitherWithComma,
                [Kind::EitherWithPoint, Kind::GroupedByPoints],
                "comma",
            ),
        };
        if let Some(word) = scan.first(&[Kind::Word]) {
            return Err(used.not_a_number(word, ""));
        }
        if let Some(cell) = scan.first(&foreign).filter(|_| shown.is_some() || self.holds_lists(scan)) {
            let whose = if self.given.is_some() { "was given" } else { "the others have (see decimal)" };
            return Err(used.not_a_number(cell, &format!(" with the decimal {mark} that {whose}")));
        }
        let may_join = self.given.is_some() || scan.shows_thousands;
        let mut unclear = Vec::new();
        unclear.extend(thousands.into_iter().filter(|_| !may_join));
        unclear.extend([fractions, Kind::GroupedByPoints].into_iter().filter(|_| shown.is_none()));
        unclear.extend((!may_join && used.typed != Some(ColumnType::Number)).then_some(Kind::GroupedBySpaces));
        let Some(Tally { row, text, .. }) = scan.first(&unclear) else { return Ok(()) };
        let what = match text.matches(['.', ',']).count() {
            1 => "may have a fraction or thousands: give decimal as \".\" or \",\"".into(),
            _ => format!("may be one number or several: for one, give decimal as \".\" or \",\"; {}", used.if_text()),
        };
        Err(used.fault(*row, format!("\"{text}\" {what}")))
    }
}

/// How to read each column, and the first thing that speaks against that.
pub(super) fn decide(uses: &[Use], scans: &[Scan], delimiter: u8, given: Option<Decimal>) -> (Vec<Plan>, Result<()>) {
    let columns = || uses.iter().zip(scans);
    let numeric = columns().filter(|(used, scan)| is_numeric(used, scan)).map(|(_, scan)| scan);
    let (convention, mut verdict) = (Convention::new(numeric, delimiter, given), Ok(()));
    let plan = |(used, scan): (&Use, &Scan)| {
        let is_list = used.role == Role::Field && used.stated.is_none() && convention.holds_lists(scan);
        let is_numeric = is_numeric(used, scan) && !is_list;
        if is_numeric && verdict.is_ok() {
            verdict = convention.check(used, scan);
        }
        let is_only_numbers = scan.numbers() > 0 && scan.count(&[Kind::Word]) == 0;
        Plan {
            decimal: is_numeric.then(|| convention.decimal_of(scan).unwrap_or(Decimal::Point)),
            keeps_marks: used.marks == Marks::Text || (used.marks == Marks::TextAmongWords && !is_only_numbers),
        }
    };
    let plans = columns().map(plan).collect();
    (plans, verdict)
}
