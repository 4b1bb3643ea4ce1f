//! The fields by which checkpoints know shards. They are those of the first release, whatever is decoded now.

use alloc::{collections::BTreeSet, string::String, vec::Vec};

use super::{
    IMAGES, LABEL, last_ending,
    members::{Shard, group},
    stems,
};
use crate::{
    dataset::Table,
    schema::{FieldSchema, VARIES},
    tensor::DType,
};

/// The schemas for fields of these `names`, in which a label still has its member's extension.
pub(super) fn schemas<'a>(names: impl Iterator<Item = &'a String>) -> Vec<FieldSchema> {
    let schema = |name: &String| match &**name {
        LABEL => FieldSchema::new("label", DType::Int32, []),
        name if name == "image" || IMAGES.contains(&last_ending(name)) => {
            FieldSchema::new(name, DType::Uint8, [VARIES, VARIES, 3])
        }
        name => FieldSchema::raw(name),
    };
    names.map(schema).collect()
}

/// The reader that wrote checkpoints of version 1 ended every stem at its first dot. Where that gave as many samples,
/// they were the same ones under other names and with other fields.
pub(super) fn with_first_dot_stems(table: Table, shards: &[Shard]) -> Table {
    let (mut keys, mut fields) = (Vec::new(), BTreeSet::<String>::new());
    for shard in shards {
        let stems = shard.paths.iter().map(stems::up_to_first_dot).collect();
        for (key, mut members) in group(shard, stems).unwrap_or_default() {
            keys.push(key);
            let image = IMAGES.iter().find_map(|extension| members.remove(*extension)).map(|_| "image".into());
            fields.extend(image.into_iter().chain(members.into_keys()));
        }
    }
    if keys.len() as u64 == table.len() {
        table.as_read_by_version_1(&schemas(fields.iter()), Some(&keys))
    } else {
        table
    }
}
