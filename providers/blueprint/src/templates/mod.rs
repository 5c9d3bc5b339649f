//! Templates: checked and ordered once, and then expanded for each instance with no I/O.

mod doubts;
mod expansion;
mod tree;

use std::collections::BTreeSet;

use fairlead_core::{Error, ObjectType, Result, Served, spec::Document};
use serde_json::Value;

use self::tree::Tree;
pub use self::{doubts::doubts, expansion::Surroundings};
use crate::{
    spec::{Method, Resource},
    types::{Types, check_child},
};

const SELF: &str = "self";
const ITEM: &str = "item";
/// Has the data of each child's Secret under the child's id.
const SECRETS: &str = "secrets";
/// Words that CEL keeps for itself.
const RESERVED: &str = "as break const continue else false for function if import in let loop namespace null package return true \
    var void while base64 optional strings string int bool list map";

pub struct Templates {
    /// Each after all that it refers to.
    parts: Vec<Part>,
    status: Tree,
    /// For each part, the outputs that are taken from its child.
    outputs: Vec<BTreeSet<String>>,
}

/// One entry of `spec.resources`.
struct Part {
    id: String,
    field: String,
    served: Served,
    method: Method,
    template: Tree,
    when: Option<Tree>,
    for_each: Option<Tree>,
    ready_when: Option<Tree>,
    /// The ids that it refers to, and those among them whose secrets it uses.
    needs: BTreeSet<String>,
    secrets: BTreeSet<String>,
    /// It is made after all of a lower level, and deleted before them.
    level: usize,
}

impl Templates {
    pub async fn compile(
        resources: &[Resource],
        status: Option<&Document>,
        parent: Served,
        types: &mut Types<'_>,
    ) -> Result<Self> {
        let mut names = vec![SELF];
        for (index, Resource { id, .. }) in resources.iter().enumerate() {
            if names.iter().copied().chain([ITEM, SECRETS]).chain(RESERVED.split(' ')).any(|taken| taken == id) {
                return Err(Error::invalid(format!(
                    "spec.resources[{index}].id is {id:?}, which is taken. Choose another."
                )));
            }
            names.push(id);
        }
        let mut parts = Vec::new();
        for (index, resource) in resources.iter().enumerate() {
            parts.push(Part::compile(format!("spec.resources[{index}]"), resource, &names, parent, types).await?);
        }
        let status = status.map(|it| it.0.clone()).unwrap_or_default();
        if let Some(field) =
            ["observedGeneration", "revision", "behind"].into_iter().find(|it| status.contains_key(*it))
        {
            return Err(Error::invalid(format!("spec.status.{field} is written by Fairlead. Choose another name.")));
        }
        let mut templates = Self {
            parts: in_order(parts)?,
            status: Tree::parse("spec.status", &status.into(), &names)?,
            outputs: Vec::new(),
        };
        templates.outputs = templates.parts.iter().map(|part| templates.outputs_of(&part.id)).collect();
        Ok(templates)
    }

    /// The outputs that are taken from the resource with this id.
    fn outputs_of(&self, id: &str) -> BTreeSet<String> {
        let trees = self
            .parts
            .iter()
            .flat_map(|it| [&it.when, &it.for_each, &it.ready_when].into_iter().flatten().chain([&it.template]));
        let (uses, start) =
            (trees.chain([&self.status]).flat_map(|tree| tree.uses(&[])), format!("{id}.status.outputs."));
        roots(uses.filter_map(|used| used.strip_prefix(&start).map(String::from)))
    }

    pub fn types(&self) -> impl Iterator<Item = Served> {
        self.parts.iter().map(|part| part.served)
    }
}

impl Part {
    async fn compile(
        field: String,
        resource: &Resource,
        names: &[&str],
        parent: Served,
        types: &mut Types<'_>,
    ) -> Result<Self> {
        let Resource { id, template, when, for_each, ready_when, update_strategy } = resource;
        let template = Value::from(template.0.clone());
        let literal = |name: &str| {
            let text = template[name]
                .as_str()
                .filter(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_alphanumeric() || b"./-".contains(&it)));
            text.ok_or_else(|| {
                Error::invalid(format!("{field}.template.{name} is missing, or no plain name. Spell it out."))
            })
        };
        let served = types.find(&format!("{field}.template"), literal("apiVersion")?, literal("kind")?).await?;
        let method = check_child(&field, served, *update_strategy, parent)?.unwrap_or(Method::InPlace);

        let per_item: Vec<&str> = names.iter().copied().chain(for_each.as_ref().map(|_| ITEM)).collect();
        let optional = |name: &str, text: &Option<String>, names: &[&str]| {
            text.as_ref().map(|text| Tree::expression(&format!("{field}.{name}"), text, names)).transpose()
        };
        let (when, ready_when) = (optional("when", when, &per_item)?, optional("readyWhen", ready_when, &per_item)?);
        let for_each = optional("forEach", for_each, names)?;
        let template = Tree::parse(&format!("{field}.template"), &template, &[&per_item[..], &[SECRETS]].concat())?;

        let is_secret = served.object_type == ObjectType::SECRET;
        if roots(template.uses(if is_secret { &["data", "stringData"] } else { &[] })).contains(SECRETS) {
            return Err(Error::invalid(format!(
                "{field}.template uses {SECRETS} outside the data of a Secret. Refer to a Secret there."
            )));
        }
        let mut uses: BTreeSet<String> =
            [&when, &for_each].into_iter().flatten().chain([&template]).flat_map(|it| it.uses(&[])).collect();
        uses.extend(roots(ready_when.iter().flat_map(|it| it.uses(&[]))).into_iter().filter(|name| name != id));
        let secrets: BTreeSet<String> =
            roots(uses.iter().filter_map(|it| it.strip_prefix(SECRETS)?.strip_prefix('.')).map(String::from));
        if uses.contains(SECRETS) || secrets.iter().any(|id| id == SELF || !names.contains(&id.as_str())) {
            return Err(Error::invalid(format!(
                "{field}.template uses {SECRETS} without a resource's id. Write {SECRETS}.ID.KEY."
            )));
        }
        let mut needs: BTreeSet<String> = roots(uses).into_iter().chain(secrets.clone()).collect();
        needs.retain(|name| name != SELF && names.contains(&name.as_str()));
        Ok(Self {
            id: id.clone(),
            field,
            served,
            method,
            template,
            when,
            for_each,
            ready_when,
            needs,
            secrets,
            level: 0,
        })
    }
}

/// The variables among some uses.
fn roots(uses: impl IntoIterator<Item = String>) -> BTreeSet<String> {
    uses.into_iter().filter_map(|used| used.split('.').next().map(String::from)).collect()
}

fn in_order(mut open: Vec<Part>) -> Result<Vec<Part>> {
    let mut ordered: Vec<Part> = Vec::new();
    while let Some(stuck) = open.first().map(|part| part.id.clone()) {
        let placed = |id: &String| ordered.iter().find(|part| part.id == *id);
        let Some(index) = open.iter().position(|part| part.needs.iter().all(|id| placed(id).is_some())) else {
            return Err(cycle(&open, &stuck));
        };
        let mut part = open.remove(index);
        // Namespaces come first, whether or not what goes into them refers to them.
        let lowest = usize::from(part.served.object_type != ObjectType::NAMESPACE);
        part.level = part.needs.iter().filter_map(placed).map(|need| need.level + 1).fold(lowest, usize::max);
        ordered.push(part);
    }
    ordered.sort_by_key(|part| part.level);
    Ok(ordered)
}

/// Each of the `open` parts needs another of them, so a walk from any comes round.
fn cycle(open: &[Part], start: &str) -> Error {
    let find = |id: &str| open.iter().find(|part| part.id == id);
    let walk = std::iter::successors(find(start), |part| part.needs.iter().find_map(|id| find(id)));
    let mut walk = walk.skip(open.len()).peekable();
    let (field, first) = walk.peek().map(|part| (part.field.as_str(), part.id.as_str())).unwrap_or_default();
    let others: Vec<&str> = walk.skip(1).map(|part| part.id.as_str()).take_while(|id| *id != first).collect();
    let path = [&[first], &others[..], &[first]].concat().join(" -> ");
    Error::invalid(format!("{field} is part of a cycle: {path}. Remove one of these references."))
}
