//! "Did you mean ...?"

/// Longer words are nobody's slip, and comparing them takes long.
const LONGEST: usize = 256;

/// The known word that `word` is most likely a slip for, if there is any.
pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |word: &str| word.to_lowercase().replace(['-', '_'], "");
    let typed = Some(plain(word)).filter(|typed| typed.len() <= LONGEST)?;
    let tolerance = (typed.len() / 4).clamp(1, 3);
    let distance = |other: &str| match plain(other) {
        other if other.strip_prefix(&typed) == Some("ref") => Some(1),
        other if other.len().abs_diff(typed.len()) > tolerance => None,
        other => Some(strsim::osa_distance(&typed, &other)).filter(|distance| *distance <= tolerance),
    };
    let near = known.into_iter().filter(|other| *other != word).filter_map(|other| Some((distance(other)?, other)));
    near.min().map(|(_, other)| other)
}

/// A suggestion as a sentence, or `otherwise`.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>, otherwise: &str) -> String {
    closest(word, known).map_or_else(|| otherwise.into(), |other| format!("Did you mean {other}?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_finds_its_word_and_another_word_finds_none() {
        let known = ["redirectUris", "secretRef", "corp", "name"];
        for (typed, meant) in [
            ("redirect_URIs", Some("redirectUris")),
            ("redirectUrls", Some("redirectUris")),
            ("secret", Some("secretRef")),
            ("crop", Some("corp")),
            ("shop", None),
        ] {
            assert_eq!(closest(typed, known), meant, "{typed}");
        }
    }
}
