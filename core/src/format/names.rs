//! What operating systems and archivers leave among people's files.

/// Whether a relative path is hidden, or is such a leftover.
pub(super) fn is_litter(path: &str) -> bool {
    const NAMES: [&str; 9] =
        ["__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini", "Icon\r", "README", "LICENSE", "LICENCE", "Makefile"];
    let is_hidden = |name: &str| name.starts_with('.') && !matches!(name, "." | "..");
    path.split('/').any(|name| {
        is_hidden(name)
            || name.ends_with(":Zone.Identifier")
            || NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
    })
}
