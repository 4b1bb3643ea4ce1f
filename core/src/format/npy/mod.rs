//! NumPy's NPY: a magic string, a version, a Python dictionary that describes the array, and the values.

mod streamed;

use alloc::{boxed::Box, string::String, vec::Vec};

use super::{
    Io, Reader, Reading, StreamOptions,
    dense::{Array, Header, array_in_each},
    impostors::glimpse,
    stream::Stream,
};
use crate::{
    Error, Result,
    dataset::Dataset,
    definition::definition,
    ensure, error,
    file::FileArgument,
    tensor::{DType, Strings},
};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: u32 = 1 << 20;

definition! {
    /// NumPy's `.npy` files, plain or in gzip or zstd. Each file becomes a field. A stream may have several for each field, and
    /// those of the same place make a shard.
    pub struct FromNpy as "fromNpy" () {
        /// Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most
        /// 128 MiB.
        preload: Option<bool> = None,
    } and streaming: StreamOptions
}

impl Reader for FromNpy {
    const FILES: FileArgument = FileArgument::ByField;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(async move {
            match self.streaming.mixing(self.preload)? {
                Some(mixing) => streamed::open(io, mixing).await,
                None => array_in_each(io, self.preload, array).await,
            }
        })
    }
}

/// The array that starts at the stream's place.
pub(super) async fn array(stream: &mut Stream<'_>, file: usize, hold: bool) -> Result<Array> {
    match opening(stream).await? {
        (header, false) => Array::open(header, stream, file, hold).await,
        (header, true) if header.shape.len() == 1 => {
            Err(error!(Format, "it holds a scalar, but the first axis of a dataset must count samples"))
        }
        (header, true) => strings(&header, &header.read(stream).await?).map(Array::Text),
    }
}

/// As [`header`], from the start of the file.
pub(super) async fn opening(stream: &mut Stream<'_>) -> Result<(Header, bool)> {
    let mut start = stream.take(MAGIC.len() as u64).await?;
    if !MAGIC.starts_with(&start) {
        ensure!(!start.starts_with(b"PK"), Format, "this is a zip archive, not an NPY file: read it as NPZ");
        ensure!(
            !matches!(*start, [0x80, ..=5, ..]),
            Format,
            "this is a pickle, which is never run: save the array with numpy.save"
        );
        stream.append(&mut start, 18).await?;
        return Err(error!(Format, "this is not an NPY file: it starts with {}", glimpse(&start)));
    }
    header(stream).await
}

/// What follows the magic string, and whether the last axis holds the characters of strings.
pub(super) async fn header(stream: &mut Stream<'_>) -> Result<(Header, bool)> {
    let cut_short = || error!(Format, "the file is cut short: it ends within its header");
    let length_bytes = match *stream.take(2).await? {
        [1, 0] => 2,
        [2 | 3, 0] => 4,
        [major, minor] => return Err(error!(Format, "it has NPY version {major}.{minor}, but 1.0 to 3.0 are known")),
        _ => return Err(cut_short()),
    };
    let mut length = [0; 4];
    let complete = stream.fill(&mut length[..length_bytes]).await? == length_bytes;
    let length = u32::from_le_bytes(length);
    ensure!(length <= MAX_HEADER_BYTES, Format, "its header has {length} bytes, which is over the limit of 1 MiB");
    let text = stream.take(length.into()).await?;
    if !complete || text.len() < length as usize {
        return Err(cut_short());
    }
    Dictionary(&text).parse()
}

fn strings(header: &Header, values: &[u8]) -> Result<Strings> {
    let [_, width @ (1..)] = header.shape[..] else {
        return Err(error!(
            Format,
            "it holds strings in the shape {:?}, but a sample takes one",
            &header.shape[..header.shape.len() - 1]
        ));
    };
    let (mut strings, mut text) = (Strings::default(), String::new());
    for (row, value) in
        values.chunks(usize::try_from(width).unwrap_or(usize::MAX).saturating_mul(header.dtype.size())).enumerate()
    {
        let invalid = || error!(Format, "string {row} is not valid Unicode");
        text.clear();
        if header.dtype == DType::Uint8 {
            text.push_str(str::from_utf8(value).map_err(|_| invalid())?);
        } else {
            for &unit in value.as_chunks().0 {
                let code = if header.big_endian { u32::from_be_bytes(unit) } else { u32::from_le_bytes(unit) };
                text.push(char::from_u32(code).ok_or_else(invalid)?);
            }
        }
        strings.push(text.trim_end_matches('\0'))?;
    }
    Ok(strings)
}

/// The rest of a header. It is read as text, and never evaluated.
struct Dictionary<'a>(&'a [u8]);

impl<'a> Dictionary<'a> {
    fn damaged(&self) -> Error {
        error!(Format, "its header is damaged at {}", glimpse(self.0))
    }

    fn skips(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.strip_prefix(token.as_bytes()).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.skips(token) { Ok(()) } else { Err(self.damaged()) }
    }

    fn run(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a str {
        let (run, rest) = self.0.split_at(self.0.iter().take_while(|byte| belongs(byte)).count());
        self.0 = rest;
        str::from_utf8(run).unwrap_or_default()
    }

    fn string(&mut self) -> Result<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.skips(quote)).ok_or_else(|| self.damaged())?;
        let text = self.run(|&byte| [byte] != quote.as_bytes());
        self.expect(quote).map(|()| text)
    }

    /// Calls `item` for each item of a list that ends with `close`.
    fn items(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.skips(close) {
            item(self)?;
            if !self.skips(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn shape(&mut self) -> Result<Vec<u64>> {
        let mut shape = Vec::new();
        self.expect("(")?;
        self.items(")", |this| {
            shape.push(this.run(u8::is_ascii_digit).parse().map_err(|_| this.damaged())?);
            ensure!(shape.len() <= 64, Format, "its header states more axes than NumPy has");
            // Python 2 marked long integers.
            this.skips("L");
            Ok(())
        })?;
        Ok(shape)
    }

    fn parse(mut self) -> Result<(Header, bool)> {
        let (mut descr, mut column_major, mut shape) = (None, None, None);
        self.expect("{")?;
        self.items("}", |this| {
            let key = this.string()?;
            this.expect(":")?;
            match key {
                "descr" if this.skips("[") => {
                    return Err(error!(Format, "it holds a structured array: save each of its fields as an array"));
                }
                "descr" => descr = Some(this.string()?),
                "fortran_order" => column_major = Some(this.skips("True") || this.expect("False").map(|()| false)?),
                "shape" => shape = Some(this.shape()?),
                _ => return Err(this.damaged()),
            }
            Ok(())
        })?;
        let (Some(descr), Some(column_major), Some(mut shape)) = (descr, column_major, shape) else {
            return Err(error!(Format, "its header lacks descr, fortran_order or shape"));
        };
        let (dtype, characters) = dtype_of(descr.trim_start_matches(['<', '>', '|', '=']))?;
        shape.extend(characters);
        Ok((Header { dtype, shape, big_endian: descr.starts_with('>'), column_major }, characters.is_some()))
    }
}

/// For strings: the type of a character, and how many each has.
fn dtype_of(code: &str) -> Result<(DType, Option<u64>)> {
    const CODES: [&str; 12] = ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"];
    if let Some(at) = CODES.iter().position(|&known| known == code) {
        return Ok((DType::ALL[at], None));
    }
    let what = match (code.bytes().next(), code.get(1..).and_then(|width| width.parse().ok())) {
        (Some(b'U'), width @ Some(_)) => return Ok((DType::Uint32, width)),
        (Some(b'S'), width @ Some(_)) => return Ok((DType::Uint8, width)),
        (Some(b'O'), _) => "pickled objects, and a pickle is never run: save numbers or strings",
        (Some(b'c'), _) => "complex numbers: save the real and imaginary parts as floats",
        (Some(b'M' | b'm'), _) => "dates or durations: save them as int64",
        (Some(b'f'), _) => "long doubles: save them as float64",
        _ => "a type that is not known",
    };
    Err(error!(Format, "it holds {what} (its type is {})", glimpse(code.as_bytes())))
}
