//! Which field each of a file's columns gives.

use alloc::{format, string::String, sync::Arc, vec::Vec};

use parquet::{
    basic::{ConvertedType, LogicalType, Repetition, Type as Physical},
    file::metadata::ParquetMetaData,
    schema::types::Type,
};

use crate::{
    Result,
    definition::{Json, OptionValue, Path},
    ensure, error,
    schema::{FieldSchema, VARIES},
    tensor::{DType, Shape},
};

const MAX_LIST_DEPTH: usize = 4;

/// What a column's stored values stand for.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Stored {
    Plain,
    Unsigned,
    /// The files of pictures.
    Picture,
    /// The files of sound, with the rate that `datasets` would resample them to.
    Sound(Option<usize>),
    /// The labels of these classes.
    Label(Vec<String>),
}

impl Stored {
    /// What each row's bytes are a file of, if they are one.
    pub fn medium(&self) -> Option<&'static str> {
        match self {
            Self::Picture => Some("picture"),
            Self::Sound(_) => Some("sound"),
            _ => None,
        }
    }
}

/// A column that can be a field.
#[derive(Clone)]
pub(super) struct Leaf {
    /// Its number in the file.
    pub column: usize,
    pub field: FieldSchema,
    pub stored: Stored,
    /// For each list that it lies within, the definition level from which that list has an item.
    pub list_levels: Vec<i16>,
    /// The definition level of a value.
    pub value_level: i16,
}

/// The way from the root of the schema to one of its nodes.
#[derive(Clone, Default)]
struct Way<'a> {
    /// Without the nodes that only wrap a list's items.
    names: Vec<&'a str>,
    level: i16,
    list_levels: Vec<i16>,
    is_in_map: bool,
    /// What `datasets` says of it.
    feature: Option<&'a Json>,
}

/// Each column's name, and its leaf or what it holds that no field can.
pub(super) type Columns = Vec<(Arc<str>, Result<Leaf, String>)>;

fn kind_of(feature: &Json) -> Option<&str> {
    if let Some(Json::String(kind)) = feature.get("_type") { Some(kind) } else { None }
}

/// The feature of the items, if `feature` is a list in one of the spellings of `datasets`.
fn items_of(feature: &Json) -> &Json {
    match (feature, kind_of(feature).and(feature.get("feature"))) {
        (Json::List(items), _) if items.len() == 1 => items_of(&items[0]),
        (_, Some(items)) => items_of(items),
        _ => feature,
    }
}

pub(super) fn columns_of(metadata: &ParquetMetaData) -> Columns {
    let file = metadata.file_metadata();
    let hub = file.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "huggingface");
    let hub = hub.and_then(|entry| Json::parse(entry.value.as_deref()?, "the metadata").ok());
    let root = Way { feature: hub.as_ref().and_then(|hub| hub.get("info")?.get("features")), ..Way::default() };
    let (mut columns, mut count) = (Vec::new(), 0);
    let mut left: Vec<_> = file.schema().get_fields().iter().rev().map(|node| (&**node, root.clone(), true)).collect();
    while let Some((node, mut way, is_named)) = left.pop() {
        // A picture or a sound is a struct of its file's bytes and its path.
        let (info, is_file) = (node.get_basic_info(), matches!(way.feature.and_then(kind_of), Some("Image" | "Audio")));
        let repetition = if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED };
        way.level = way.level.saturating_add(i16::from(repetition != Repetition::REQUIRED));
        way.list_levels.extend((repetition == Repetition::REPEATED).then_some(way.level));
        way.is_in_map |= matches!(info.converted_type(), ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE);
        if is_named && !is_file {
            way.names.push(node.name());
            way.feature = way.feature.and_then(|feature| feature.get(node.name())).map(items_of);
        }
        if node.is_primitive() {
            count += 1;
            if !is_file || node.name() == "bytes" {
                let name: Arc<str> = way.names.join(".").into();
                columns.push((name.clone(), leaf_of(node, &way, name, count - 1)));
            }
            continue;
        }
        // The format's rules for lists: the repeated node is the item itself, unless it only wraps one.
        let (children, is_list) = (node.get_fields(), info.converted_type() == ConvertedType::LIST);
        let wraps_item = !is_named
            && repetition == Repetition::REPEATED
            && children.len() == 1
            && node.name() != "array"
            && !node.name().ends_with("_tuple");
        left.extend(children.iter().rev().map(|child| (&**child, way.clone(), !is_list && !wraps_item)));
    }
    columns
}

fn leaf_of(node: &Type, way: &Way<'_>, name: Arc<str>, column: usize) -> Result<Leaf, String> {
    use ConvertedType as Converted;
    let (info, depth) = (node.get_basic_info(), way.list_levels.len());
    let numbers = |dtype| FieldSchema::new(name.clone(), dtype, (0..depth).map(|_| VARIES).collect::<Shape>());
    let (kind, logical) = (way.feature.and_then(kind_of), info.logical_type_ref());
    let (field, stored) = match (node.get_physical_type(), info.converted_type()) {
        _ if way.is_in_map => return Err("a map".into()),
        _ if depth > MAX_LIST_DEPTH => return Err(format!("lists that are nested more than {MAX_LIST_DEPTH} deep")),
        _ if matches!(logical, Some(LogicalType::Unknown)) => return Err("nothing but nulls".into()),
        (_, Converted::DECIMAL) => return Err("decimals".into()),
        (_, Converted::DATE) => return Err("dates".into()),
        (Physical::INT96, _) | (_, Converted::TIMESTAMP_MILLIS | Converted::TIMESTAMP_MICROS) => {
            return Err("timestamps".into());
        }
        (_, Converted::TIME_MILLIS | Converted::TIME_MICROS | Converted::INTERVAL) => return Err("times".into()),
        _ if matches!(logical, Some(LogicalType::Timestamp(_) | LogicalType::Time(_))) => return Err("times".into()),
        (Physical::INT32 | Physical::INT64, _) if kind == Some("ClassLabel") => {
            let names = way.feature.and_then(|feature| Vec::read(feature.get("names")?, Path::Root("names")).ok());
            (numbers(DType::Int32), Stored::Label(names.unwrap_or_default()))
        }
        (Physical::BOOLEAN, _) => (numbers(DType::Bool), Stored::Plain),
        (Physical::INT32, Converted::INT_8) => (numbers(DType::Int8), Stored::Plain),
        (Physical::INT32, Converted::INT_16) => (numbers(DType::Int16), Stored::Plain),
        (Physical::INT32, Converted::UINT_8) => (numbers(DType::Uint8), Stored::Unsigned),
        (Physical::INT32, Converted::UINT_16) => (numbers(DType::Uint16), Stored::Unsigned),
        (Physical::INT32, Converted::UINT_32) => (numbers(DType::Uint32), Stored::Unsigned),
        (Physical::INT32, _) => (numbers(DType::Int32), Stored::Plain),
        (Physical::INT64, Converted::UINT_64) => (numbers(DType::Uint64), Stored::Unsigned),
        (Physical::INT64, _) => (numbers(DType::Int64), Stored::Plain),
        (Physical::FLOAT, _) => (numbers(DType::Float32), Stored::Plain),
        (Physical::DOUBLE, _) => (numbers(DType::Float64), Stored::Plain),
        _ if matches!(logical, Some(LogicalType::Float16)) => (numbers(DType::Float16), Stored::Plain),
        _ if depth > 0 => return Err("lists of strings, bytes, pictures or sounds".into()),
        (Physical::BYTE_ARRAY, _) if kind == Some("Image") => (FieldSchema::raw(name), Stored::Picture),
        (Physical::BYTE_ARRAY, _) if kind == Some("Audio") => {
            let rate = way.feature.and_then(|feature| usize::read(feature.get("sampling_rate")?, Path::Root("")).ok());
            (FieldSchema::raw(name), Stored::Sound(rate))
        }
        (Physical::BYTE_ARRAY, Converted::UTF8 | Converted::ENUM | Converted::JSON) => {
            (FieldSchema::text(name), Stored::Plain)
        }
        _ => (FieldSchema::raw(name), Stored::Plain),
    };
    Ok(Leaf { column, field, stored, list_levels: way.list_levels.clone(), value_level: way.level })
}

/// pandas saves an index that has no name under such a one.
fn is_pandas_index(name: &str) -> bool {
    name.starts_with("__index_level_")
}

/// The leaves that the option `chosen` asks for.
pub(super) fn choose(columns: &Columns, chosen: Option<&[String]>) -> Result<Vec<Leaf>> {
    let names: Vec<_> = columns.iter().map(|(name, _)| name.clone()).collect();
    let places = match chosen {
        Some(chosen) => crate::format::rows::choose(&names, chosen)?,
        None => (0..names.len()).filter(|&at| !is_pandas_index(&names[at])).collect(),
    };
    ensure!(!places.is_empty(), Format, "it has no columns");
    let leaf = |at: usize| {
        let (name, leaf) = &columns[at];
        leaf.clone().map_err(|what| {
            error!(Format, "the column \"{name}\" holds {what}, which no field can: leave it out with columns")
        })
    };
    places.into_iter().map(leaf).collect()
}
