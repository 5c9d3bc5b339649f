//! Where each kind of object keeps its mark and its record.
//!
//! The engine always finds them as text in `attributes`. They are moved there when an object is read, and back when
//! it is written.

use fairlead_core::{Mark, Place, Result, digest};
use serde_json::{Map, Value, json};

use super::{Found, Table, realm_path};
use crate::{
    api::Admin,
    fields::{self, text},
};

/// What fits into one value of a list, with its number before it.
const PIECE: usize = 250;

#[derive(Clone, Copy, PartialEq)]
pub enum Marks {
    Attributes,
    /// In `attributes` that hold lists of short values, under names with this beginning.
    Lists(&'static str),
    Config,
    /// The object has no room, so an attribute of its realm holds them. It is saved before the object is created.
    InRealm,
}

impl Marks {
    /// Gives an object that was read the engine's form.
    pub fn gather(self, body: &mut Value) {
        let (map, prefix) = match self {
            Self::Lists(prefix) => ("attributes", prefix),
            Self::Config => ("config", Mark::PREFIX),
            Self::Attributes | Self::InRealm => return,
        };
        for (name, value) in take_entries(body, map, prefix) {
            // Keycloak returns the values of a list in any order.
            let mut pieces: Vec<&str> = fields::list(&value).iter().map(text).collect();
            pieces.sort_unstable();
            let whole: String = match pieces[..] {
                [] => text(&value).into(),
                [only] => only.into(),
                _ => pieces.iter().filter_map(|piece| piece.get(4..)).collect(),
            };
            *fields::slot(body, &format!("attributes.{}{name}", Mark::PREFIX)) = whole.into();
        }
    }

    /// Gives an object that is to be written Keycloak's form.
    pub fn scatter(self, body: &mut Value) {
        if self == Self::Attributes {
            return;
        }
        for (name, value) in take_entries(body, "attributes", Mark::PREFIX) {
            match self {
                Self::Lists(prefix) => *fields::slot(body, &format!("attributes.{prefix}{name}")) = cut(text(&value)),
                Self::Config => *fields::slot(body, &format!("config.{}{name}", Mark::PREFIX)) = value,
                Self::Attributes | Self::InRealm => {}
            }
        }
        if !matches!(self, Self::Lists(_)) {
            fields::remove(body, "attributes");
        }
    }
}

/// Takes out the entries of a map whose names have this beginning, and gives them without it.
fn take_entries(body: &mut Value, map: &str, prefix: &str) -> Vec<(String, Value)> {
    let Some(entries) = body.get_mut(map).and_then(Value::as_object_mut) else { return Vec::new() };
    let names: Vec<String> = entries.keys().filter_map(|name| name.strip_prefix(prefix)).map(String::from).collect();
    names.into_iter().filter_map(|name| Some((name.clone(), entries.remove(&format!("{prefix}{name}"))?))).collect()
}

fn cut(whole: &str) -> Value {
    let characters: Vec<char> = whole.chars().collect();
    if characters.len() <= PIECE {
        return json!([whole]);
    }
    let piece = |(number, piece): (usize, &[char])| format!("{number:04}{}", piece.iter().collect::<String>());
    characters.chunks(PIECE).enumerate().map(piece).collect()
}

/// The attribute of a realm that stands in for those of an object in it.
fn attribute(kind: &str, place: &Place) -> String {
    format!("{}{kind}.{}", Mark::PREFIX, digest(place.name()))
}

/// The attributes of an object that are kept [`Marks::InRealm`].
fn kept_in(realm: &Value, kind: &str, place: &Place) -> Option<Map<String, Value>> {
    serde_json::from_str(realm["attributes"][attribute(kind, place)].as_str()?).ok()
}

/// Gives such an object its attributes, or what is left of it if it is gone.
pub fn restore(realm: &Value, kind: &str, place: &Place, object: Option<Value>) -> Found {
    match (object, kept_in(realm, kind, place)) {
        (Some(mut object), attributes) => {
            *fields::slot(&mut object, "attributes") = attributes.unwrap_or_default().into();
            Found::It(object)
        }
        (None, attributes) => attributes.map_or(Found::Nothing, |it| Found::Traces(it.into())),
    }
}

/// Saves those attributes, or with null removes them. The caller holds the realm's exclusion.
pub async fn keep_in_realm(api: &Admin, kind: &str, place: &Place, attributes: &Value) -> Result<()> {
    let path = realm_path(place)?;
    let Some(mut realm) = api.find_realm(&path).await? else { return Ok(()) };
    if json!(kept_in(&realm, kind, place)) == *attributes {
        return Ok(());
    }
    let name = format!("attributes.{}", attribute(kind, place));
    match attributes {
        Value::Null => fields::remove(&mut realm, &name),
        _ => *fields::slot(&mut realm, &name) = attributes.to_string().into(),
    }
    api.put(&path, &Table::OF_REALMS.sendable(realm)).await
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(fairlead_fuzz::seeded(64))]

        #[test]
        fn a_record_of_any_length_comes_back_from_short_values_in_any_order(record in "[a-cé0-9]{1,900}") {
            let (marks, body) = (Marks::Lists("ours."), json!({"attributes": {"fairlead.dev/declared": record, "theirs": ["a"]}}));
            let mut stored = body.clone();
            marks.scatter(&mut stored);
            let pieces = stored["attributes"]["ours.declared"].as_array_mut().unwrap();
            assert!(pieces.iter().all(|piece| text(piece).chars().count() <= 255));
            pieces.reverse();
            marks.gather(&mut stored);
            assert_eq!(stored, body);
        }
    }
}
