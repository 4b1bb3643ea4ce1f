//! Members that hold a whole number.

use alloc::{format, string::String, sync::Arc};

use super::{Member, Samples};
use crate::{
    Result,
    dataset::Column,
    definition::definition,
    ensure, error,
    file::Files,
    random::Key,
    schema::FieldSchema,
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::{Buffer, DType, LazyTensor, Strings},
};

/// So much of a member is looked at.
pub(super) const MOST_BYTES: u64 = 64;

/// The field `name`, from the `members` with this `extension`. A sample with no such number fails when its batch comes.
pub(super) fn column(
    name: &str,
    extension: &str,
    members: &[Member<'_>],
    samples: &Samples,
    files: &Files,
) -> Result<Column> {
    let (mut texts, mut members) = (Strings::default(), members.iter().peekable());
    for (row, key) in (0..).zip(samples.keys.iter()) {
        let text =
            members.next_if(|member| member.row == row).map(|member| String::from_utf8_lossy(&member.stored.start));
        let shard = || files.name(samples.shard_of(row));
        match text.as_deref().map(str::trim) {
            Some(text) if text.parse::<i32>().is_ok() => texts.push(text),
            Some(text) => {
                texts.push(&format!("\"{key}.{extension}\" in {} holds {text:?}, not a whole number", shard()))
            }
            None => texts.push(&format!("\"{key}\" in {} has no .{extension} member", shard())),
        }?;
    }
    Ok(Column::bytes(name, texts))
}

/// The text of a member with this `extension`, fit for [`ParseLabel`].
pub(super) fn checked(extension: &str, content: &[u8]) -> Result<Buffer> {
    let text = String::from_utf8_lossy(&content[..content.len().min(MOST_BYTES as usize)]);
    ensure!(
        text.trim().parse::<i32>().is_ok(),
        Format,
        "its .{extension} member holds {:?}, not a whole number",
        text.trim()
    );
    Buffer::copied(text.trim().as_bytes())
}

definition! {
    /// Reads a label's text, which is a whole number, or else says why there is none.
    pub(crate) struct ParseLabel as "parseLabel" () {}
}

impl StepDefinition for ParseLabel {
    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |Listed { schema, .. }| {
            *schema = FieldSchema::new(schema.name.clone(), DType::Int32, []);
            Ok(Some(Arc::new(Self::new())))
        })
    }
}

impl Kernel for ParseLabel {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        tensor.remake(DType::Int32, [].into(), |text, target| {
            let text = String::from_utf8_lossy(text);
            target.copy_from_slice(&text.parse::<i32>().map_err(|_| error!(Format, "{text}"))?.to_ne_bytes());
            Ok(())
        })
    }
}
