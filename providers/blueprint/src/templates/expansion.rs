//! From an instance, and its children as they are, to its children as they should be.

use std::collections::BTreeSet;

use fairlead_core::{
    Error, Result, UNKNOWN,
    expression::{Scope, Template, Unresolved},
};
use serde_json::{Value, json};

use super::{ITEM, Part, SECRETS, SELF, Templates, roots, tree::Tree};
use crate::children::{Children, Expansion, Owner, Wanted, plain, readiness};

/// The most that the children of one instance may come to, as JSON.
const MOST_MEBIBYTES: usize = 16;

/// What an expansion may look at.
pub struct Surroundings<'a> {
    pub owner: &'a Owner,
    pub children: &'a Children,
    /// The data of the Secret that a child is, or that Fairlead generates for it.
    pub secrets_of: &'a dyn Fn(&Value) -> Value,
    /// Whether to take the children for written, and what only they could tell for unknown.
    pub is_rehearsal: bool,
}

/// Why a part gives no children this time.
enum Stop {
    /// It needs something that has yet to come.
    Wait(String),
    Fail(Error),
}

struct Expander<'a> {
    around: &'a Surroundings<'a>,
    scope: Scope,
    secrets: Value,
    /// The ids that may be referred to now, and those among them that stand for no child.
    usable: BTreeSet<&'a str>,
    unwanted: BTreeSet<&'a str>,
    /// In a rehearsal: the ids of children that are ready and need no write, and so promise no further field.
    settled: BTreeSet<&'a str>,
    expansion: Expansion,
    /// The bytes of the children so far.
    size: usize,
}

impl Templates {
    pub fn expand(&self, around: &Surroundings<'_>) -> Result<Expansion> {
        let (scope, usable, unwanted, settled, expansion) = Default::default();
        let mut expander =
            Expander { around, scope, secrets: json!({}), usable, unwanted, settled, expansion, size: 0 };
        expander.scope.set(SELF, &around.owner.instance);
        for (part, outputs) in self.parts.iter().zip(&self.outputs) {
            let has_secrets = self.parts.iter().any(|other| other.secrets.contains(&part.id));
            let before = expander.expansion.wanted.len();
            expander.take(part, has_secrets)?;
            let Expansion { wanted, awaits, .. } = &mut expander.expansion;
            let child = wanted.get(before).filter(|_| around.is_rehearsal);
            awaits.extend(outputs.iter().filter_map(|name| Some((plain(&child?.key), name.clone()))));
        }
        // A field that cannot be told yet is left out. One that never can is told of, and holds no child back.
        let fault = std::cell::Cell::new(None);
        let rescue = |template: &Template, unresolved: Unresolved| {
            let is_there = |id: &String| {
                id == SELF || expander.usable.contains(id.as_str()) && !expander.unwanted.contains(id.as_str())
            };
            if !unresolved.is_missing && roots(template.uses()).iter().all(is_there) {
                fault.set(Some(unresolved.error));
            }
            Ok(Value::Null)
        };
        let status = self.status.render(&expander.scope, &rescue).map_err(|it| it.error)?;
        expander.expansion.laggard =
            expander.expansion.laggard.take().or(fault.take().filter(|_| !around.is_rehearsal));
        Ok(Expansion { status: status.as_object().cloned().unwrap_or_default(), ..expander.expansion })
    }
}

impl<'a> Expander<'a> {
    fn take(&mut self, part: &'a Part, has_secrets: bool) -> Result<()> {
        let (mut seen, mut secrets, mut is_usable) = (Vec::new(), Vec::new(), true);
        let wanted = match self.render(part) {
            Ok(wanted) => wanted,
            Err(Stop::Fail(error)) => return Err(error),
            Err(Stop::Wait(why)) => {
                let why = format!("{} waits: {why}", part.id);
                self.expansion.undecided.entry(part.served.object_type.kind).or_insert_with(|| why.clone());
                self.expansion.lag(readiness::waiting(why));
                is_usable = false;
                Vec::new()
            }
        };
        let is_unwanted = wanted.is_empty() && is_usable && part.for_each.is_none();
        let is_settled = |(_, wanted): &(Value, Wanted)| {
            let child = self.around.children.get(&wanted.key);
            readiness::lag(&wanted.key, child).is_none() && child.is_some_and(|child| wanted.was_applied_to(child))
        };
        if self.around.is_rehearsal && part.ready_when.is_none() && wanted.iter().all(is_settled) {
            self.settled.insert(&part.id);
        }
        for (item, wanted) in wanted {
            let mut child = self.around.children.get(&wanted.key).cloned();
            if self.around.is_rehearsal {
                child = Some(wanted.over(child));
            }
            secrets.extend(child.iter().filter(|_| has_secrets).map(self.around.secrets_of));
            let child = child.map(without_secrets);
            let lag = match (&child, &part.ready_when) {
                (Some(child), Some(test)) if child["metadata"]["deletionTimestamp"].is_null() => {
                    self.scope.set(ITEM, &item);
                    self.scope.set(&part.id, child);
                    let unready = || {
                        readiness::lag(&wanted.key, Some(child))
                            .unwrap_or_else(|| readiness::unready(&wanted.key, "Its readyWhen is not true yet."))
                    };
                    let is_ready =
                        test.render(&self.scope, &|_, it| if it.is_missing { Ok(false.into()) } else { Err(it) });
                    (is_ready.map_err(|it| it.error)? != true).then(unready)
                }
                _ => readiness::lag(&wanted.key, child.as_ref()),
            };
            is_usable &= self.around.is_rehearsal || child.is_some() && (lag.is_none() || part.ready_when.is_none());
            if let Some(lag) = lag {
                self.expansion.lag(lag);
            }
            seen.extend(child);
            self.expansion.add(wanted)?;
        }

        let one_or_all =
            |mut all: Vec<Value>| if part.for_each.is_some() { all.into() } else { all.pop().unwrap_or_default() };
        self.scope.set(&part.id, &one_or_all(seen));
        if has_secrets {
            self.secrets[&part.id] = one_or_all(secrets);
            self.scope.set(SECRETS, &self.secrets);
        }
        self.usable.extend(is_usable.then_some(&*part.id));
        self.unwanted.extend(is_unwanted.then_some(&*part.id));
        Ok(())
    }

    /// The children of one part, each with its item.
    fn render(&mut self, part: &Part) -> Result<Vec<(Value, Wanted)>, Stop> {
        if let Some(id) = part.needs.iter().find(|id| !self.usable.contains(id.as_str())) {
            return Err(Stop::Wait(format!("it refers to {id}, which is not there yet.")));
        }
        let invalid = |name: &str, what: &str| {
            Stop::Fail(Error::invalid(format!("{}.{name} does not give {what}. Correct it.", part.field)))
        };
        let items = match part.for_each.as_ref().map(|list| self.evaluate(list)).transpose()? {
            None => vec![Value::Null],
            Some(Value::Array(items)) => items,
            Some(Value::Null) => Vec::new(),
            Some(unknown) if unknown == UNKNOWN => return Err(Stop::Wait("its list is not known yet.".into())),
            Some(_) => return Err(invalid("forEach", "a list")),
        };
        let mut all = Vec::new();
        for item in items {
            // One too many is enough to have the expansion refused.
            if all.len() > Expansion::MOST_CHILDREN {
                break;
            }
            self.scope.set(ITEM, &item);
            match part.when.as_ref().map(|test| self.evaluate(test)).transpose()? {
                Some(Value::Bool(false)) => continue,
                Some(other) if other != true && other != UNKNOWN => return Err(invalid("when", "true or false")),
                _ => {}
            }
            let manifest = self.evaluate(&part.template)?;
            self.size += manifest.to_string().len();
            if self.size > MOST_MEBIBYTES << 20 {
                return Err(Stop::Fail(Error::invalid(format!(
                    "It expands into more than {MOST_MEBIBYTES} MiB. Split it."
                ))));
            }
            let wanted = self.around.owner.want(manifest, part.served, part.method, part.level);
            all.push((
                item,
                wanted.map_err(|error| Stop::Fail(Error::invalid(format!("In {}.template, {error}", part.field))))?,
            ));
        }
        Ok(all)
    }

    fn evaluate(&self, tree: &Tree) -> Result<Value, Stop> {
        let verdict = std::cell::Cell::new(None);
        let rescue = |template: &Template, unresolved: Unresolved| {
            let uses = template.uses();
            let ids = roots(uses.iter().map(|used| used.trim_start_matches("secrets.").into()));
            if let Some(id) = ids.iter().find(|id| self.unwanted.contains(id.as_str())) {
                let advice =
                    format!("There is no {id} for this instance: give both the same `when`, or test for null.");
                return Err(unresolved.error.advising(&advice).into());
            } else if unresolved.is_missing && ids.iter().any(|id| self.usable.contains(id.as_str())) {
                // A plan may lack the right to read a Secret.
                let may_come = |id: &String| self.usable.contains(id.as_str()) && !self.settled.contains(id.as_str());
                if self.around.is_rehearsal && (ids.iter().any(may_come) || roots(uses).contains(SECRETS)) {
                    return Ok(UNKNOWN.into());
                }
                let what = unresolved.error.message.split(", which is not there").next().unwrap_or_default();
                verdict.set(Some(Stop::Wait(format!("{what}, which is not there yet."))));
            }
            Err(unresolved)
        };
        tree.render(&self.scope, &rescue).map_err(|unresolved| verdict.take().unwrap_or(Stop::Fail(unresolved.error)))
    }
}

/// The data of a Secret is only to be had through `secrets`, whose uses are checked.
fn without_secrets(mut child: Value) -> Value {
    if crate::children::is_secret(&child) {
        child.as_object_mut().map(|fields| fields.remove("data"));
    }
    child
}
