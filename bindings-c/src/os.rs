//! All that differs between Unix and Windows.

use std::{
    borrow::Cow,
    fs::{File, Metadata},
    io,
    path::{MAIN_SEPARATOR, Path},
};

/// `path` with `/` between its folders, as the core takes it. Windows opens such a path too.
pub fn slashed(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if MAIN_SEPARATOR == '/' { text } else { text.replace(MAIN_SEPARATOR, "/").into() }
}

/// The path that a C string names: any bytes on Unix, and UTF-8 on Windows.
#[cfg(feature = "c")]
pub fn path_of(bytes: &[u8]) -> Option<&Path> {
    #[cfg(unix)]
    return Some(Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes)));
    #[cfg(windows)]
    return str::from_utf8(bytes).ok().map(Path::new);
}

/// A number that changes when another file takes the place of this one, even with the same size and time of writing.
pub fn identity(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::ino(metadata);
    // Stable Rust does not give a file's index there.
    #[cfg(windows)]
    return std::os::windows::fs::MetadataExt::creation_time(metadata);
}

/// Fills `target` from `offset` on. No other thread may use this `file`, since on Windows its position moves.
pub fn read_at(file: &File, target: &mut [u8], offset: u64) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_exact_at(file, target, offset);
    #[cfg(windows)]
    return io::Seek::seek(&mut &*file, io::SeekFrom::Start(offset))
        .and_then(|_| io::Read::read_exact(&mut &*file, target));
}
