//! The option `missing`, which all readers of tables have.

use crate::definition::choice;

/// What becomes of a row with a missing value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Missing {
    Error,
    Drop,
    Nan,
}

choice!(Missing { Error: "error", Drop: "drop", Nan: "nan" });
