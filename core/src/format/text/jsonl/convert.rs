//! Gives a record's values the types of their fields, and refuses those that would change.

use alloc::string::ToString;

use super::parser::{Kind, Number, Value};
use crate::{
    Result,
    definition::Json,
    error,
    format::rows::Cell,
    schema::FieldSchema,
    tensor::{DType, Element, with_element},
};

/// Puts `value` into `cell` as `field`.
pub(super) fn convert(value: &Value, field: &FieldSchema, cell: &mut Cell) -> Result<()> {
    let (dtype, depth) = (field.dtype, if field.is_text { 0 } else { field.shape.len() });
    let misfit = |what: &str| {
        let own = if field.is_text { "string" } else { dtype.name() };
        error!(Format, "it holds {what}, but its type is {own}: give one that fits in types")
    };
    match (value.kind, &value.numbers[..]) {
        _ if value.is_missing() => return cell.miss(field),
        (Some(Kind::Unfit(what)), _) => return Err(error!(Format, "it holds {what}, which no field can")),
        _ if value.depth > depth || (value.kind.is_some() && value.depth < depth) => {
            return Err(error!(
                Format,
                "its values lie within {} lists here, but within {depth} in other records", value.depth
            ));
        }
        (Some(Kind::Text), _) if field.is_text => return cell.bytes.extend(value.text.as_bytes()),
        (Some(Kind::Whole), [Number::Whole(number)]) if field.is_text => {
            return cell.bytes.extend(number.to_string().as_bytes());
        }
        (Some(kind), _) if field.is_text || kind == Kind::Text => return Err(misfit(kind.name())),
        _ => {}
    }
    for &number in &value.numbers {
        let is_kept: fn(Number) -> bool = with_element!(dtype, T => is_kept::<T>);
        match number {
            Number::Null(own) if own < depth => cell.miss_inner_list(),
            Number::Null(_) => cell.miss_number(dtype)?,
            Number::Whole(whole) if !is_kept(number) => return Err(misfit(&whole.to_string())),
            Number::Fraction(fraction) if !is_kept(number) => return Err(misfit(&Json::Number(fraction).shown())),
            Number::Whole(whole) if whole < 0 => cell.push(whole as i64, dtype)?,
            Number::Whole(whole) => cell.push(whole as u64, dtype)?,
            Number::Fraction(fraction) => cell.push(fraction, dtype)?,
        }
    }
    value.lists.iter().for_each(|&(axis, len)| cell.end_list(axis, len));
    Ok(())
}

/// Whether `T` holds `number`. Only a narrow float, which the user has asked for, may round it.
fn is_kept<T: Element>(number: Number) -> bool {
    const MOST_EXACT: u64 = 1 << 53;
    let is_in_range = |number: f64| T::from_f64(number).convert::<f64>().is_finite();
    match number {
        Number::Fraction(fraction) if T::DTYPE.is_float() => is_in_range(fraction),
        Number::Fraction(fraction) => {
            fraction.abs() < MOST_EXACT as f64 && T::from_f64(fraction).convert::<f64>() == fraction
        }
        Number::Whole(whole) if T::DTYPE == DType::Float64 => whole.unsigned_abs() <= MOST_EXACT.into(),
        Number::Whole(whole) if T::DTYPE.is_float() => is_in_range(whole as f64),
        Number::Whole(whole) if whole < 0 => T::from_i64(whole as i64).convert::<i64>() == whole as i64,
        Number::Whole(whole) => T::from_u64(whole as u64).convert::<u64>() == whole as u64,
        Number::Null(_) => true,
    }
}
