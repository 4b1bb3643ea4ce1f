//! Members that are read when their batch is: each is one range of the archive, and a step unpacks it.

use alloc::{format, sync::Arc, vec::Vec};
use core::ops::Range;

use super::{Archive, DEFLATED, LOCAL_HEADER_BYTES, Member, data_range};
use crate::{
    Error, Result,
    dataset::{Column, Index},
    definition::definition,
    ensure,
    file::{Extent, Files},
    format::{
        compression::{self, Advance},
        inflation::MOST_INFLATION,
        stream::check_member,
    },
    random::Key,
    schema::FieldSchema,
    step::{Binding, JointKernel, StepDefinition},
    tensor::{DType, LazyTensor, Strings, Tensor, View},
};

/// Its name and its extra field have at most 65,535 bytes each.
const MOST_HEADER_BYTES: u64 = LOCAL_HEADER_BYTES + 2 * 0xffff;

struct Members {
    files: Arc<Files>,
    file: usize,
    /// For each row.
    ranges: Vec<Range<u64>>,
    paths: Strings,
}

impl Index for Members {
    fn files(&self) -> &Arc<Files> {
        &self.files
    }

    fn extent(&self, row: u64) -> Result<Extent<'_>> {
        Ok(Extent { files: &self.files, file: self.file, range: Some(self.ranges[row as usize].clone()) })
    }

    fn explain(&self, row: u64, error: Error) -> Error {
        error.within(format_args!("\"{}\"", self.paths.get(row as usize)))
    }
}

impl Archive {
    /// The contents of some members that have passed [`check`](Self::check), as the field `stored`.
    pub fn column(&self, stored: FieldSchema, members: &[&Member], files: &Arc<Files>) -> Result<Column> {
        // Only a member's own header says where its data begins, so that is read with it.
        let range = |Member { room, stored_bytes, .. }: &&Member| {
            room.start..room.end.min(room.start + MOST_HEADER_BYTES + stored_bytes)
        };
        let (ranges, paths) =
            (members.iter().map(range).collect(), Strings::collect(members.iter().map(|member| &member.path))?);
        let entry =
            |member: &&Member| [member.method.into(), member.checksum.into(), member.stored_bytes, member.bytes];
        let entries = Tensor::from_slice(&members.iter().flat_map(entry).collect::<Vec<u64>>(), &[members.len(), 4])?;
        let entries = Column::new(format!("the directory's entry for {}", stored.name), entries)?;
        let index = Members { files: files.clone(), file: self.file, ranges, paths };
        Ok(Column::in_files(stored, members.len() as u64, Arc::new(index)).unpacked_by(Unzip::new(), entries))
    }
}

definition! {
    /// Turns a member's header and data into its content. The second field has what the directory says of it: its method,
    /// its checksum, its stored size and its size.
    pub(crate) struct Unzip as "unzip" () {}
}

impl StepDefinition for Unzip {
    const IS_HEAVY: bool = true;

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.joint(&[0], &[1], Arc::new(Self::new()));
        Ok(())
    }
}

impl JointKernel for Unzip {
    fn apply<'a>(&'a self, tensors: &mut [&mut LazyTensor<'a>], _: Key) -> Result<()> {
        let [method, checksum, stored_bytes, bytes]: [u64; 4] = bytemuck::pod_read_unaligned(tensors[1].dense()?);
        let member = tensors[0].dense()?;
        let data = data_range(member, stored_bytes, member.len() as u64)?;
        tensors[0].along(0)?.narrow(0, data.start as usize, stored_bytes as usize);
        if method == u64::from(DEFLATED) {
            tensors[0].decode(|mut input, content| {
                // One byte more shows a content that is longer than stated. No claim gets more than its data could give.
                let room = bytes.min(stored_bytes.saturating_mul(MOST_INFLATION as u64)) + 1;
                content.resize(usize::try_from(room).unwrap_or(usize::MAX))?;
                let (mut decompressor, mut filled) = (compression::deflate(), 0);
                while filled < content.len() && !decompressor.is_complete() {
                    let Advance { read, written } = decompressor.decompress(input, &mut content[filled..])?;
                    ensure!(read + written > 0, Format, "its compressed data breaks off after {filled} bytes");
                    (input, filled) = (&input[read..], filled + written);
                }
                content.resize(filled).map(|()| (View::dense(DType::Uint8, [filled].into()), None))
            })?;
        }
        let content = tensors[0].dense()?;
        check_member((content.len() as u64, crc32fast::hash(content)), (bytes, checksum as u32))
    }
}
