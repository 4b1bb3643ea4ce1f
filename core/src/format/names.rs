//! Names as people's machines write them, and what operating systems and archivers leave among their files.

use alloc::borrow::Cow;

/// `name` in Unicode's form NFC. macOS, for one, spells an accent as a character of its own.
pub(super) fn composed(name: &str) -> Cow<'_, str> {
    if name.is_ascii() {
        return name.into();
    }
    #[cfg(all(feature = "js", target_arch = "wasm32"))]
    return alloc::string::String::from(js_sys::JsString::from(name).normalize("NFC")).into();
    #[cfg(not(all(feature = "js", target_arch = "wasm32")))]
    unicode_normalization::UnicodeNormalization::nfc(name).collect()
}

/// Whether `character` is a letter, as against a digit or punctuation. All beyond ASCII count as letters.
pub(super) fn is_letter(character: char) -> bool {
    character.is_ascii_alphabetic() || !character.is_ascii()
}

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

/// `path` up to the last dot of its last name.
pub(super) fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).map_or(path, |(stem, _)| stem)
}
