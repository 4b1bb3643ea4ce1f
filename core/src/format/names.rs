//! What operating systems and archivers leave among people's files.

/// Whether a relative path is hidden, or is such a leftover, or a note that came with the data.
pub(super) fn is_litter(path: &str) -> bool {
    const LEFTOVERS: [&str; 5] = ["__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini", "Icon\r"];
    const NOTES: [&str; 4] = ["README", "LICENSE", "LICENCE", "Makefile"];
    let is_hidden = |name: &str| name.starts_with('.') && !matches!(name, "." | "..");
    let is_leftover = |name: &str| {
        name.ends_with(":Zone.Identifier") || LEFTOVERS.iter().any(|known| known.eq_ignore_ascii_case(name))
    };
    let file = path.rsplit('/').next().unwrap_or(path);
    path.split('/').any(|name| is_hidden(name) || is_leftover(name))
        || NOTES.contains(&file.trim_end_matches(".md").trim_end_matches(".txt"))
}
