//! Manifests as YAML that is pleasant to read.

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::Value;

/// The fields that tell a reader what something is.
const FIRST: &str = "apiVersion kind metadata connectionRef realmRef fileSystemRef realm clientId alias username path name \
                     namespace adopt";

pub fn documents(manifests: impl Iterator<Item = Value>) -> Result<String> {
    let texts = manifests.map(|manifest| serde_saphyr::to_string(&Readable(&manifest)));
    Ok(texts.collect::<Result<Vec<_>, _>>()?.join("---\n"))
}

/// Has names come first, then plain settings, and then all that is nested.
struct Readable<'a>(&'a Value);

impl Serialize for Readable<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Readable)),
            Value::Object(entries) => {
                let mut entries: Vec<_> = entries.iter().collect();
                entries.sort_by_cached_key(|(name, value)| {
                    (
                        FIRST.split(' ').position(|it| it == *name).unwrap_or(usize::MAX),
                        value.is_array() || value.is_object(),
                    )
                });
                serializer.collect_map(entries.into_iter().map(|(name, value)| (name, Readable(value))))
            }
            plain => plain.serialize(serializer),
        }
    }
}
