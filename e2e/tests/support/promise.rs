//! The plan is the truth: over random edits, the operator takes the steps that `plan` printed.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// A resource, and the values that some of its fields may take. Null leaves a field out.
pub struct Subject {
    pub kind: &'static str,
    pub name: &'static str,
    pub spec: Value,
    pub choices: Value,
    /// Whether it may come and go, since nothing refers to it.
    pub is_leaf: bool,
}

pub fn hold_plans_against_steps(scene: &Scene, subjects: &[Subject], seed: u64, rounds: usize) {
    let (mut random, mut before, mut compared) = (fastrand::Rng::with_seed(seed), BTreeMap::new(), 0);
    let mut after: BTreeMap<usize, Value> = subjects.iter().map(|it| it.spec.clone()).enumerate().collect();
    let text = |specs: &BTreeMap<usize, Value>| {
        let all =
            specs.iter().map(|(index, spec)| manifest(subjects[*index].kind, subjects[*index].name, spec.clone()));
        yaml(&all.collect::<Vec<_>>())
    };
    for round in 0..rounds {
        for _ in 0..if round == 0 { subjects.len() * 2 } else { subjects.len() } {
            let index = random.usize(..subjects.len());
            let Subject { spec, choices, is_leaf, .. } = &subjects[index];
            let (field, values) = random.choice(choices.as_object().unwrap()).unwrap();
            let value = random.choice(values.as_array().unwrap()).unwrap();
            let edited = after.entry(index).or_insert_with(|| spec.clone());
            *edited = merged(&merged(edited, &json!({field: null})), &json!({field: value}));
            if *is_leaf && random.u8(..8) == 0 {
                after.remove(&index);
            }
        }
        let base = scene.file("base.yaml", &text(&before));
        let plan = scene.fairlead(&format!("plan -f - --base {base} -o json"), &text(&after));
        assert_ne!(plan.code, 1, "{plan:#?}");

        let logged = scene.log().len();
        scene.apply_all(&text(&after));
        for gone in before.keys().filter(|index| !after.contains_key(index)).map(|index| &subjects[*index]) {
            scene.remove(&Handle::new(gone.kind, &scene.ns, gone.name));
        }
        let (planned, taken) = (planned(&plan.json()), taken(&scene.log()[logged..]));
        let (untaken, unplanned): (Vec<_>, Vec<_>) =
            (planned.difference(&taken).collect(), taken.difference(&planned).collect());
        assert!(planned == taken, "in round {round}, not taken: {untaken:#?}\nnot planned: {unplanned:#?}");
        compared += planned.len();
        before = after.clone();
    }
    scene.fairlead("plan -f -", &text(&after)).ends(0, &["No changes"]);
    assert!(compared > rounds, "only {compared} steps");
}

fn planned(plan: &Value) -> BTreeSet<String> {
    let steps = |it: &Value| it["steps"].as_array().unwrap().iter().map(|step| line(it, step)).collect::<Vec<_>>();
    plan["resources"].as_array().unwrap().iter().flat_map(steps).collect()
}

fn taken(log: &str) -> BTreeSet<String> {
    let step = |entry: &str| {
        // The span's own name comes last, under the same key as the resource's.
        let entry: Value = serde_json::from_str(&entry.replace(r#","name":"pass""#, "")).unwrap();
        line(&entry, &serde_json::from_str(entry["step"].as_str().unwrap()).unwrap())
    };
    log.lines().filter(|entry| entry.contains("step taken")).map(step).collect()
}

fn line(resource: &Value, step: &Value) -> String {
    let line = format!("{} {}: {step}", resource["kind"], resource["name"]).replace(['"', '\\'], "");
    // A plan cannot know the id of what is yet to be made.
    regex_lite::Regex::new("parentVolumeId,to:[^}]*").unwrap().replace(&line, "parentVolumeId").into()
}
