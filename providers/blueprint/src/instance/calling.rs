//! The part of a pass that calls hooks. An input that has been answered is not sent again.

use std::time::{Duration, Instant};

use fairlead_core::{Api, Error, Key, Mark, Memo, Next, Result, Served, Status, Target, digest, json::text, typed};
use serde_json::{Value, json};

use super::{
    Notes,
    pass::{Pass, Standing},
};
use crate::{
    children::is_going,
    hooks::{Hooked, Rule, Services, by_type},
    spec::{Upgrade, Version},
    types::Types,
};

/// A hook that still has news after this many calls is called again later, and ever later.
const MOST_CALLS: usize = 4;

/// What the hooks last said of an instance, each with a digest of what they had been asked.
#[derive(Default)]
pub struct Answers {
    rules: Option<(String, Vec<(Rule, Served)>)>,
    standing: Option<(String, Standing, Option<Instant>)>,
}

impl Answers {
    pub fn is_empty(&self) -> bool {
        self.rules.is_none() && self.standing.is_none()
    }
}

impl Pass<'_> {
    pub(super) async fn follow_hook(&mut self, logic: &Hooked, api: &Api, finalizing: bool) -> Result<Standing> {
        let services: &Services = typed(api)?;
        let endpoint = if finalizing { &services.finalize } else { &services.sync };
        let endpoint =
            endpoint.as_ref().ok_or_else(|| Error::missing("Its Blueprint has no hook any more. Mend that."))?;
        self.owner.select(logic.generates_selector);
        let related = self.related(services, endpoint.version).await?;
        let notes = Notes { revision: None, input: digest(&json!([self.spec_digest(), steady(&related)]).to_string()) };
        let is_frozen = self.take_stock(logic, &notes, finalizing).await?;

        let related_digest = digest(&related.to_string());
        let (mut standing, mut asked, mut due) = (Standing::default(), String::new(), None);
        if let Some(known) =
            self.memory.answers.standing.take().filter(|it| it.2.is_none_or(|due| due > Instant::now()))
        {
            (asked, standing, due) = known;
        }
        for calls in 0.. {
            let parent = self.parent();
            let versions = self.children.values().map(|child| &child["metadata"]["resourceVersion"]);
            let input = self.gist(&parent, &json!([versions.collect::<Vec<_>>(), related_digest, finalizing]));
            if input == asked {
                break;
            } else if calls == MOST_CALLS {
                return Ok(Standing { next: Some(Next::Again), ..standing });
            }
            let children =
                by_type(logic.children.iter().map(|it| it.0), self.children.values(), &self.owner, endpoint.version);
            let mut request = self.request(parent);
            (request["children"], request["related"], request["finalizing"]) =
                (children, related.clone(), finalizing.into());
            let mut expansion = services.expand(endpoint, &request, logic, &self.owner, &self.children).await?;
            expansion.is_finalized &= finalizing;
            if expansion.wanted.is_empty() && !self.children.is_empty() && !self.kind.allow_empty && !finalizing {
                return Err(Error::failed(
                    "The hook's reply has no children, and none is deleted for that. If it is meant, set the Blueprint's spec.allowEmpty.",
                ));
            }
            self.status.clone_from(&expansion.status);
            let going = self.children.values().filter(|child| is_going(child)).count();
            let (_, is_behind) = self.take_steps(&expansion, is_frozen, self.kind.allow_empty || finalizing).await?;
            standing =
                Standing { laggard: expansion.laggard, is_behind, is_finalized: expansion.is_finalized, next: None };
            (asked, due) = (input, expansion.resync.and_then(|wait| Instant::now().checked_add(wait)));
            // The watch tells what has really become of a deleted child.
            if self.preview.is_some()
                || standing.is_finalized
                || self.children.values().filter(|child| is_going(child)).count() > going
            {
                break;
            }
        }
        if !finalizing && !self.children.values().any(is_going) {
            self.remember(&notes).await?;
        }
        self.memory.answers.standing = Some((asked, standing.clone(), due));
        let wait = due.map(|due| due.saturating_duration_since(Instant::now()) + Duration::from_millis(1));
        Ok(Standing { next: wait.map(Next::After), ..standing })
    }

    /// Gathers the children and holds the instance. Tells whether the children that exist are to stay as they are.
    async fn take_stock(&mut self, logic: &Hooked, notes: &Notes, finalizing: bool) -> Result<bool> {
        let is_orphaning = self.resource.finalizers.iter().any(|it| it == "orphan");
        if !is_orphaning
            && (!self.resource.is_held() || !finalizing && self.notes.input != notes.input && !logic.generates_selector)
        {
            self.adopt_selected(logic).await?;
        }
        self.keep_references().await?;
        let is_first = self.notes.input.is_empty();
        self.remember(&if is_first { notes.clone() } else { self.notes.clone() }).await?;
        Ok(match self.kind.upgrade {
            _ if finalizing || is_first && self.children.is_empty() => false,
            Upgrade::OnEdit => self.notes.input == notes.input,
            other => other == Upgrade::Never,
        })
    }

    /// What every hook is sent.
    fn request(&self, parent: Value) -> Value {
        Value::from_iter([("controller", self.kind.controller.clone()), ("parent", parent)])
    }

    /// The instance as a hook is shown it: with the status that it gave, and nothing of ours in that.
    fn parent(&self) -> Value {
        let (mut parent, mut status) = (self.owner.instance.clone(), self.status.clone());
        if self.kind.existing.is_none() {
            status.retain(|field, _| !["revision", "behind"].contains(&field.as_str()));
        }
        if let Some(seen) = parent["status"].get("observedGeneration").filter(|seen| **seen != -1) {
            status.insert("observedGeneration".into(), seen.clone());
        }
        parent["status"] = status.into();
        parent
    }

    /// Stands for a request: for all in the instance that is not the doing of our own writes, and for the `rest`.
    fn gist(&self, parent: &Value, rest: &Value) -> String {
        let metadata = &parent["metadata"];
        let annotations =
            metadata["annotations"].as_object().into_iter().flatten().filter(|it| it.0 != Memo::ANNOTATION);
        let fields =
            parent.as_object().into_iter().flatten().filter(|it| !["metadata", "status"].contains(&it.0.as_str()));
        let heeds_status = self.kind.existing.as_ref().is_none_or(|it| !it.ignore_status_changes);
        let status = heeds_status.then(|| Status::others(&parent["status"]));
        let own = json!([
            metadata["uid"],
            metadata["labels"],
            annotations.collect::<Vec<_>>(),
            fields.collect::<Vec<_>>(),
            status
        ]);
        digest(&format!("{own}{rest}"))
    }

    async fn related(&mut self, services: &Services, version: Version) -> Result<Value> {
        let Some(customize) = &services.customize else { return Ok(json!({})) };
        let mut without_status = self.parent();
        without_status["status"].take();
        let input = self.gist(&without_status, &Value::Null);
        let rules = if let Some((_, rules)) = self.memory.answers.rules.take().filter(|it| it.0 == input) {
            rules
        } else {
            let (mut types, mut rules) = (Types::new(self.kubernetes), Vec::new());
            for rule in services.rules(&self.request(self.parent())).await? {
                rules.push((rule.clone(), rule.served(&mut types).await?));
            }
            rules
        };
        self.memory.answers.rules = Some((input, rules.clone()));

        let mut found = Vec::new();
        for (rule, served) in &rules {
            found.extend(
                rule.read(*served, self.kubernetes, &self.kind.user, self.owner.key.namespace(), customize.version)
                    .await?,
            );
        }
        Ok(by_type(rules.iter().map(|it| it.1), found.iter(), &self.owner, version))
    }

    /// Takes over what Metacontroller has left, and the orphans that the instance selects.
    async fn adopt_selected(&mut self, logic: &Hooked) -> Result<()> {
        // No object can have the UID of an instance that no controller has seen.
        let is_unseen = self.status.is_empty()
            && self.resource.status().observed_generation < 1
            && self.resource.finalizers.is_empty();
        let Some(selector) = self.owner.selector.as_ref().map(fairlead_core::Selector::query) else { return Ok(()) };
        for (served, _) in logic.children.iter().filter(|_| !(is_unseen && logic.generates_selector)) {
            let (object_type, namespace) = (served.object_type, self.owner.key.namespace());
            let all = Target { user: Some(&self.kind.user), object_type, namespace, name: "" };
            for object in self.kubernetes.list(all, &selector).await? {
                let [namespace, name] = ["namespace", "name"].map(|field| text(&object["metadata"][field]));
                let key = Key::new(&object_type.qualified(), namespace, name);
                if !self.children.contains_key(&key) && self.owner.may_adopt(&object) {
                    self.adopt(&key, &object).await?;
                }
            }
        }
        Ok(())
    }
}

/// Related objects without what a restore changes, so that only a real change counts as one.
fn steady(related: &Value) -> Vec<Value> {
    let objects = related.as_object().into_iter().flatten().filter_map(|it| it.1.as_object()).flatten();
    let without_versions = |(name, object): (&String, &Value)| {
        let mut object = object.clone();
        let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
        let annotations: Value =
            annotations.filter(|it| !it.0.starts_with(Mark::PREFIX)).map(|it| (it.0, it.1.clone())).collect();
        object["metadata"] = json!([name, object["metadata"]["labels"], annotations]);
        object
    };
    objects.map(without_versions).collect()
}
