//! What a field stands for, which decides what steps do to it.

use alloc::string::String;

use super::{FieldSchema, VARIES};
use crate::definition::choice;

/// What a field stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Role {
    /// A picture, whose pixels may be blended.
    Image,
    /// A label for each pixel or voxel. Labels are moved, but never blended or changed.
    Mask,
    /// The shape [count, 4]: left, top, right and bottom, in pixels.
    Boxes,
    /// The shape [count, 2]: x and y, in pixels.
    Points,
    /// The shape [channels, x, y, z].
    Volume,
    /// Sound, as a waveform or a spectrogram. Its last axis is time.
    Audio,
    /// A string.
    Text,
    /// Anything else.
    Values,
}

choice!(Role {
    Image: "image",
    Mask: "mask",
    Boxes: "boxes",
    Points: "points",
    Volume: "volume",
    Audio: "audio",
    Text: "text",
    Values: "values",
});

/// The words that give a field its role. Each also counts with an s at its end.
const WORDS: [(Role, &[&str]); 3] = [
    (Role::Mask, &["mask", "label", "labelmap", "seg", "segmentation"]),
    (Role::Boxes, &["box", "boxe", "bbox", "bboxe"]),
    (Role::Points, &["point", "keypoint"]),
];

impl Role {
    /// What a field must be like to have this role, unless `field` is.
    pub(crate) fn misfit(self, field: &FieldSchema) -> Option<&'static str> {
        let (rank, last) = (field.shape.len(), field.shape.last().copied());
        // A list of lists states no lengths, and an empty list has nothing to show its rows' length by.
        let has_rows_of =
            |len: usize| last == Some(len) || last == Some(VARIES) || matches!(field.shape[..], [0] | [0, 0]);
        let (fits, needs) = match self {
            Self::Text => (field.is_text, "a string"),
            _ if field.is_text => (false, "numbers"),
            Self::Image => (matches!(rank, 2 | 3), "2 or 3 axes"),
            Self::Mask | Self::Audio => (rank > 0, "at least one axis"),
            Self::Boxes => (rank <= 2 && has_rows_of(4), "the shape [count, 4]"),
            Self::Points => (rank <= 3 && has_rows_of(2), "the shape [count, 2]"),
            Self::Volume => (rank == 4, "the shape [channels, x, y, z]"),
            Self::Values => (true, ""),
        };
        (!fits).then_some(needs)
    }
}

impl FieldSchema {
    /// Its role. This is the one function that decides: by what the user has stated, then by its name, then by its
    /// reader, and last by its type. A role counts only if the field's shape fits it.
    pub fn role(&self) -> Role {
        let name = with_words_apart(&self.name);
        let role_of = |word: &str| WORDS.into_iter().find(|(_, words)| words.contains(&word.trim_end_matches('s')));
        // The last word says what a thing is: `label_boxes` are boxes.
        let by_words = name.rsplit(|letter: char| !letter.is_alphabetic()).filter_map(role_of).map(|(role, _)| role);
        // In a shard, `png` is what lies beside a JPEG, where that is nearly always its mask.
        let by_whole_name =
            [("png", Role::Mask), ("image", Role::Image)].into_iter().filter(|(whole, _)| *whole == name);
        let evidence = (self.stated_role.into_iter().chain(by_words).chain(by_whole_name.map(|(_, role)| role)))
            .chain(self.read_role)
            .chain((self.dtype.suggests_labels() && self.shape.len() > 1).then_some(Role::Mask))
            .chain([Role::Text]);
        evidence.into_iter().find(|role| role.misfit(self).is_none()).unwrap_or(Role::Values)
    }
}

/// `name` in lower case, with a space where `camelCase` begins a word.
pub(crate) fn with_words_apart(name: &str) -> String {
    let (mut words, mut follows_lower_case) = (String::new(), false);
    for letter in name.chars() {
        words.extend((follows_lower_case && letter.is_ascii_uppercase()).then_some(' '));
        words.push(letter.to_ascii_lowercase());
        follows_lower_case = letter.is_ascii_lowercase();
    }
    words
}
