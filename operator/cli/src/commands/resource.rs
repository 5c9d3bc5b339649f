//! One resource, as it is named on the command line.

use anyhow::{Context, Result, ensure};
use fairlead_core::{Key, pass::Registry};

use crate::{schema, spelling};

/// The resource that KIND/NAME or KIND NAME means.
pub fn parse(registry: &Registry, words: &[String], namespace: &str) -> Result<Key> {
    let text = words.join("/");
    let (kind, name) = text.split_once('/').with_context(|| format!("{text:?} has no name. Write KIND/NAME"))?;
    ensure!(schema::matches("^[a-z0-9][-a-z0-9.]*$", name), "{name:?} is not the name of a resource. Correct it");
    let word = kind.split('.').next().unwrap_or(kind);
    let found = registry.types().find(|it| [it.kind, it.plural].iter().any(|known| known.eq_ignore_ascii_case(word)));
    let kinds: Vec<&str> = registry.types().map(|it| it.kind).collect();
    let advice = || spelling::suggest(word, kinds.iter().copied(), &format!("Use one of {}", kinds.join(", ")));
    let kind = found.with_context(|| format!("{kind:?} is not one of Fairlead's kinds. {}", advice()))?.kind;
    Ok(Key::new(kind, if registry.is_global(kind) { "" } else { namespace }, name))
}
