//! Conversions between the SDK's types, which have no serde, and JSON with the names that specs use.

use aws_sdk_fsx::primitives::DateTime;
use fairlead_core::{Error, Result};
use serde_json::{Map, Value};

pub trait FromJson: Sized {
    fn from_json(json: Value) -> Result<Self>;
}

pub trait ToJson {
    fn to_json(&self) -> Value;
}

/// The name in a spec of a field of the SDK: `size_gib` is `sizeGiB`.
pub fn key(field: &str) -> String {
    let mut words = field.trim_start_matches("r#").split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |key, word| match word {
        "gib" => key + "GiB",
        "kib" => key + "KiB",
        "arn" | "ha" | "zfs" => key + &word.to_uppercase(),
        _ => key + &word[..1].to_uppercase() + &word[1..],
    })
}

/// The fields of a request that have not been given to the SDK yet.
pub struct Unsent(Map<String, Value>);

impl Unsent {
    pub fn new(json: Value) -> Self {
        Self(if let Value::Object(fields) = json { fields } else { Map::new() })
    }

    pub fn take<T: FromJson>(&mut self, field: &str) -> Result<Option<T>> {
        self.0.remove(&key(field)).filter(|value| !value.is_null()).map(T::from_json).transpose()
    }

    /// A field that the call has no place for must not be dropped in silence.
    pub fn finish(self) -> Result<()> {
        match self.0.keys().next() {
            Some(name) => {
                Err(Error::invalid(format!("AWS does not take {name} in this call. Remove it, or put it back.")))
            }
            None => Ok(()),
        }
    }
}

/// Gives a builder of the SDK these fields of a JSON object, which must have no others.
macro_rules! fill {
    ($builder:expr, $json:expr, $($field:ident)*) => {pastey::paste! {{
        let mut unsent = $crate::region::calls::json::Unsent::new($json);
        let builder = $builder $(.[<set_ $field>](unsent.take(stringify!($field))?))*;
        unsent.finish()?;
        builder
    }}};
}

/// Declares the fields that are sent of each type.
macro_rules! sent {
    ($($name:ident { $($field:ident)* })*) => {$(
        impl FromJson for aws_sdk_fsx::types::$name {
            fn from_json(json: Value) -> Result<Self> {
                Ok(fill!(Self::builder(), json, $($field)*).build())
            }
        }
    )*};
}

/// Declares the fields that are read of each type.
macro_rules! read {
    ($($name:ident { $($field:ident)* })*) => {$(
        impl ToJson for aws_sdk_fsx::types::$name {
            fn to_json(&self) -> Value {
                [$(self.$field.as_ref().map(|it| (key(stringify!($field)), it.to_json())),)*].into_iter().flatten().collect()
            }
        }
    )*};
}

/// Declares types that are both sent and read.
macro_rules! both {
    ($($types:tt)*) => {
        sent!($($types)*);
        read!($($types)*);
    };
}

/// Declares enumerations. The SDK keeps values that it does not know, so AWS gets to judge them.
macro_rules! words {
    ($($name:ident)*) => {$(
        impl FromJson for aws_sdk_fsx::types::$name {
            fn from_json(json: Value) -> Result<Self> {
                Ok(String::from_json(json)?.as_str().into())
            }
        }

        impl ToJson for aws_sdk_fsx::types::$name {
            fn to_json(&self) -> Value {
                self.as_str().into()
            }
        }
    )*};
}

pub(super) use {both, fill, read, sent, words};

macro_rules! scalars {
    ($($type:ty)*) => {$(
        impl FromJson for $type {
            fn from_json(json: Value) -> Result<Self> {
                serde_json::from_value(json).map_err(|_| Error::invalid("A value is out of AWS's range. Lower it."))
            }
        }

        impl ToJson for $type {
            fn to_json(&self) -> Value {
                serde_json::json!(self)
            }
        }
    )*};
}
scalars!(String bool i32 i64);

impl<T: FromJson> FromJson for Vec<T> {
    fn from_json(json: Value) -> Result<Self> {
        if let Value::Array(items) = json { items.into_iter().map(T::from_json).collect() } else { Ok(Vec::new()) }
    }
}

impl<T: ToJson> ToJson for Vec<T> {
    fn to_json(&self) -> Value {
        self.iter().map(T::to_json).collect()
    }
}

impl ToJson for DateTime {
    fn to_json(&self) -> Value {
        self.secs().into()
    }
}
