//! Which namespaces a grant is for.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{ConnectionSettings, Error, Lookup, Object, Result, Strings, spec::Name};

/// Namespaces, by name, by label or both. With neither, there are none.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Namespaces {
    /// Namespaces by name.
    namespaces: Vec<Name>,
    /// Further namespaces, by label. An empty selector matches all.
    namespace_selector: Option<Selector>,
}

impl Namespaces {
    /// Whether `namespace` is one of them.
    pub fn include(&self, namespace: &str, lookup: &dyn Lookup) -> bool {
        let selects = |selector: &Selector| lookup.labels_of(namespace).is_some_and(|it| selector.matches(&it));
        self.namespaces.iter().any(|name| &**name == namespace) || self.namespace_selector.as_ref().is_some_and(selects)
    }

    /// For a connection that defines a kind, and whose `tenants` are nothing but namespaces: whether `namespace` is one
    /// of its admins. One that is no tenant either is refused.
    pub fn standing(connection: &Object, namespace: &str, lookup: &dyn Lookup) -> Result<bool> {
        #[derive(Deserialize)]
        struct Grants {
            #[serde(default)]
            tenants: Vec<Namespaces>,
        }
        let is_admin = connection.shared_spec::<ConnectionSettings>()?.admins.include(namespace, lookup);
        if is_admin || connection.shared_spec::<Grants>()?.tenants.iter().any(|grant| grant.include(namespace, lookup))
        {
            return Ok(is_admin);
        }
        Err(Error::forbidden(format!(
            "The namespace {namespace} may not declare this kind. Have it added to spec.tenants of {}.",
            connection.key
        )))
    }
}

/// Selects objects by their labels.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    /// Labels that must all be there, with these values.
    match_labels: Strings,
    /// Requirements that must all hold.
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Deserialize, JsonSchema)]
struct Requirement {
    /// The label.
    key: String,
    /// How it is tested.
    operator: Operator,
    /// The values for In and NotIn.
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    /// The same in the form that a listing takes. It is empty if all are selected.
    pub fn query(&self) -> String {
        let requirement = |Requirement { key, operator, values }: &Requirement| match operator {
            Operator::In => format!("{key} in ({})", values.join(",")),
            Operator::NotIn => format!("{key} notin ({})", values.join(",")),
            Operator::Exists => key.clone(),
            Operator::DoesNotExist => format!("!{key}"),
        };
        let labels = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        labels.chain(self.match_expressions.iter().map(requirement)).collect::<Vec<_>>().join(",")
    }

    /// Whether an object with these labels is selected.
    pub fn matches(&self, labels: &Strings) -> bool {
        let holds = |requirement: &Requirement| {
            let value = labels.get(&requirement.key);
            let listed = value.is_some_and(|value| requirement.values.contains(value));
            match requirement.operator {
                Operator::In => listed,
                // Kubernetes refuses NotIn without values; here it must not grant to everybody.
                Operator::NotIn => !listed && !requirement.values.is_empty(),
                Operator::Exists => value.is_some(),
                Operator::DoesNotExist => value.is_none(),
            }
        };
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(holds)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn selectors_mean_what_they_mean_to_kubernetes() {
        let labels = Strings::from([("tier".into(), "gold".into())]);
        let requiring =
            |key, operator, values| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
        for (selector, expected) in [
            (json!({}), true),
            (json!({"matchLabels": {"tier": "gold"}}), true),
            (json!({"matchLabels": {"tier": "gold", "sso": "yes"}}), false),
            (requiring("tier", "In", vec!["gold", "tin"]), true),
            (requiring("tier", "NotIn", vec!["gold"]), false),
            (requiring("tier", "NotIn", vec![]), false),
            (requiring("sso", "NotIn", vec!["no"]), true),
            (requiring("sso", "Exists", vec![]), false),
            (requiring("sso", "DoesNotExist", vec![]), true),
        ] {
            assert_eq!(Selector::deserialize(&selector).unwrap().matches(&labels), expected, "{selector}");
        }
    }
}
