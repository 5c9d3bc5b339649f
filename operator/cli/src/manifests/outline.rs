//! Where each field of a document is in its file.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_saphyr::{Location, Spanned};

/// A line and a column, both from 1. Line 0 stands for the whole file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub line: usize,
    pub column: usize,
}

impl From<Location> for Spot {
    fn from(location: Location) -> Self {
        let [line, column] = [location.line(), location.column()].map(|it| usize::try_from(it).unwrap_or(0));
        Self { line, column }
    }
}

/// The text of a value, or its parts. Each part has its step in a path, such as `.name` or `[0]`.
#[derive(Default)]
pub struct Outline {
    text: Option<String>,
    parts: Vec<(String, Spot, Outline)>,
}

impl Outline {
    /// Follows a path such as `spec.roles[0].name` as far as it leads, and then looks for `value` below that.
    pub fn find(&self, path: &str, value: Option<&str>) -> Spot {
        let path = format!(".{path}");
        let (mut here, mut rest, mut spot) =
            (self, path.as_str(), self.parts.first().map(|it| it.1).unwrap_or_default());
        // Keys may have dots in them, so the longest that fits is the one.
        let fits = |step: &str, rest: &str| {
            rest.strip_prefix(step).is_some_and(|it| it.is_empty() || it.starts_with(['.', '[']))
        };
        while let Some((step, at, below)) = here.parts.iter().filter(|it| fits(&it.0, rest)).max_by_key(|it| it.0.len())
        {
            (here, rest, spot) = (below, &rest[step.len()..], *at);
        }
        value.and_then(|value| here.search(value)).unwrap_or(spot)
    }

    fn search(&self, value: &str) -> Option<Spot> {
        let holds =
            |step: &str, part: &Self| part.text.as_deref() == Some(value) || step.strip_prefix('.') == Some(value);
        self.parts
            .iter()
            .find_map(|(step, spot, part)| holds(step, part).then_some(*spot).or_else(|| part.search(value)))
    }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! pass_over {
    ($($method:ident($($sort:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $sort)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any value")
    }

    pass_over!(visit_unit(), visit_none(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self { text: Some(text.into()), ..self })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.parts.push((format!("[{}]", self.parts.len()), item.defined.into(), item.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<Spanned<String>, Self>()? {
            self.parts.push((format!(".{}", key.value), key.defined.into(), value));
        }
        Ok(self)
    }
}
