//! Slips in templates that no instance would ever be refused for.

use fairlead_core::{definition::Defines, expression::Template};
use serde_json::{Value, json};

use super::{SELF, tree::bracketed};
use crate::spec::{Resource, Spec};

pub fn doubts(spec: &Spec) -> Vec<String> {
    let (resources, mut texts) = (spec.logic.resources.as_deref().unwrap_or_default(), Vec::new());
    for (index, Resource { template, when, for_each, ready_when, .. }) in resources.iter().enumerate() {
        let field = format!("spec.resources[{index}]");
        gather(format!("{field}.template"), &json!(template), &mut texts);
        for (name, text) in [("when", when), ("forEach", for_each), ("readyWhen", ready_when)] {
            texts.extend(text.iter().map(|text| (format!("{field}.{name}"), bracketed(text))));
        }
    }
    gather("spec.status".into(), &json!(spec.logic.status), &mut texts);

    let objects: Vec<&str> = [SELF].into_iter().chain(resources.iter().map(|it| &*it.id)).collect();
    let schema = spec.defines.as_ref().map(Defines::spec_schema).unwrap_or_default();
    let of_text = |(field, text): &(String, String)| {
        let problems = wrong_brackets(text, &objects).into_iter().chain(unknown_fields(text, &schema));
        problems.map(|problem| format!("{field} {problem}.")).collect::<Vec<_>>()
    };
    texts.iter().flat_map(of_text).collect()
}

/// Adds each text in a value, with its field.
fn gather(field: String, value: &Value, texts: &mut Vec<(String, String)>) {
    match value {
        Value::String(text) => texts.push((field, text.clone())),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, it)| gather(format!("{field}[{index}]"), it, texts));
        }
        Value::Object(entries) => entries.iter().for_each(|(key, it)| gather(format!("{field}.{key}"), it, texts)),
        _ => {}
    }
}

/// Other tools write `${...}`. So do shells and many files of settings, but not around the parts of an object.
fn wrong_brackets(text: &str, objects: &[&str]) -> Option<String> {
    let is_ours = |rest: &&str| {
        let mut names = rest.split(|it: char| !it.is_alphanumeric() && it != '_');
        names.next().is_some_and(|it| objects.contains(&it))
            && matches!(names.next(), Some("metadata" | "spec" | "status"))
    };
    let name = text.split("${").skip(1).find(is_ours)?.split('.').next()?;
    Some(format!("has ${{{name}...}}, which stays as it is. For an expression, write $({name}...)"))
}

/// The fields of the instance's spec that a text uses, and that Kubernetes would never store.
fn unknown_fields(text: &str, schema: &Value) -> Vec<String> {
    let unknown = |path: &str| {
        let mut node = schema;
        for name in path.strip_prefix("self.spec.")?.split('.') {
            let is_open =
                node["x-kubernetes-preserve-unknown-fields"] == true || node.get("additionalProperties").is_some();
            let fields = node["properties"].as_object()?;
            let Some(below) = fields.get(name) else {
                let names = fields.keys().cloned().collect::<Vec<_>>().join(", ");
                return (!is_open)
                    .then(|| format!("uses {path}, but the schema has no {name} there. Use one of {names}"));
            };
            node = below;
        }
        None
    };
    let uses = Template::parse_trusted("", text, &[Template::ANY]).map(|it| it.uses()).unwrap_or_default();
    uses.iter().filter_map(|path| unknown(path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_field_that_the_schema_rules_out_is_doubted() {
        let size = json!({"properties": {"cpu": {}}});
        let open = json!({"properties": {}, "x-kubernetes-preserve-unknown-fields": true});
        let schema = json!({"properties": {"host": {"type": "string"}, "size": size, "extra": open, "tags": {}}});
        let fine = "$(self.spec.host.size()) $(self.spec.?size.cpu) $(self.spec.extra.any) $(self.spec.tags.team) $(self.metadata.x)";
        assert_eq!(unknown_fields(fine, &schema), [""; 0]);
        for slip in
            ["self.spec.hots", "has(self.spec.hots)", "self.spec.?hots.orValue('')", "[1].map(it, self.spec.size.hots)"]
        {
            assert!(unknown_fields(&format!("$({slip})"), &schema)[0].contains("has no hots there"), "{slip}");
        }
    }

    #[test]
    fn the_variables_of_other_tools_are_not_taken_for_expressions() {
        assert_eq!(wrong_brackets("cp ${self} ${db.host} ${{ secrets.TOKEN }}", &[SELF, "db"]), None);
        assert!(wrong_brackets("https://${self.spec.host}", &[SELF]).is_some());
    }
}
