//! The DNS aliases of Windows file systems.

use serde_json::{Value, json};

use crate::api::Context;
use crate::api::constraints::is_made_of;
use crate::json::Json;
use crate::model::{ALIASES, Effect, Kind, Update};
use crate::refusal::Evidence::{Assumed, Documented};
use crate::refusal::{Outcome, refuse_if};

const MOST_ALIASES: usize = 50;

pub(in crate::api) fn associate_aliases(cx: &mut Context, request: &Value) -> Outcome<Value> {
    change_aliases(cx, request, Effect::AddAliases)
}

pub(in crate::api) fn disassociate_aliases(cx: &mut Context, request: &Value) -> Outcome<Value> {
    change_aliases(cx, request, Effect::RemoveAliases)
}

fn change_aliases(cx: &mut Context, request: &Value, effect: Effect) -> Outcome<Value> {
    let current = &cx.updatable(Kind::FileSystem, request)?.description;
    refuse_if(current["FileSystemType"] != "WINDOWS", Documented, "Only Windows file systems have aliases.")?;
    let adds = matches!(effect, Effect::AddAliases);
    let changed = describe_aliases(request, if adds { "CREATING" } else { "DELETING" })?;
    refuse_if(changed.is_empty(), Assumed, "Aliases must not be empty.")?;

    let mut aliases = current.list(ALIASES).to_vec();
    for alias in &changed {
        let name = alias.text("Name");
        let existing = aliases.extract_if(.., |other| other["Name"] == name).next();
        refuse_if(adds && existing.is_some(), Assumed, format!("The alias {name} is already associated."))?;
        refuse_if(!adds && existing.is_none(), Assumed, format!("The alias {name} is not associated."))?;
        aliases.push(alias.clone());
    }
    refuse_if(aliases.len() > MOST_ALIASES, Documented, "A file system can have at most 50 aliases.")?;

    let update = Update::new(cx.now, json!({"WindowsConfiguration": {"Aliases": changed}}), effect);
    let file_system = cx.find_mut(Kind::FileSystem, request.text("FileSystemId"))?;
    file_system.description.put(ALIASES, aliases);
    file_system.updates.push(update);
    Ok(json!({"Aliases": changed}))
}

/// The `Aliases` of a request as they come back, in lower case. Evidence: documented.
pub(super) fn describe_aliases(request: &Value, lifecycle: &str) -> Outcome<Vec<Value>> {
    let describe = |name: &str| {
        let is_valid = (4..=253).contains(&name.len()) && name.contains('.') && is_made_of(name, "._-");
        refuse_if(!is_valid, Documented, format!("The alias '{name}' is not a fully qualified domain name."))?;
        Ok(json!({"Name": name.to_ascii_lowercase(), "Lifecycle": lifecycle}))
    };
    request.texts("Aliases").into_iter().map(describe).collect()
}
