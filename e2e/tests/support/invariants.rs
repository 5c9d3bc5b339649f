//! What must hold for all that the operator writes, whatever a test was about.

use std::collections::{BTreeSet, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use fairlead_lab::Call;
use serde_json::Value;

const STALLING: [&str; 5] = ["InvalidSpec", "Forbidden", "Conflict", "Immutable", "Lost"];
const RESTING: [&str; 3] = ["Synced", "Drifted", "Paused"];

/// The operator's writes to Kubernetes, in order. `has_gaps` says that a status may not follow on the one before it.
pub fn check_writes(writes: &[Call], has_gaps: bool) {
    let mut latest = HashMap::new();
    for call in writes {
        let body: Value = serde_json::from_str(&call.body).unwrap();
        if call.path.contains("/status?") {
            let (resource, status) = (body[0]["value"].to_string(), &body[1]["value"]);
            check_status(status);
            let stored = call.status().is_some_and(|it| it.is_success()).then(|| status.clone());
            if let Some(earlier) = latest.insert(resource, stored).flatten().filter(|_| !has_gaps) {
                check_succession(&earlier, status);
            }
        } else if call.path.contains("fairlead.dev/") && !call.body.contains("fairlead.dev/instance") {
            assert!(body.get("spec").is_none(), "the operator wrote a spec: {body}");
        }
    }
}

/// `public` is all that anybody can read without the right to read Secrets.
pub fn check_secrecy(public: &str, secrets: &BTreeSet<String>) {
    let line_with = |text: &str| public.lines().find(|line| line.contains(text));
    for secret in secrets {
        for form in [secret, &BASE64_STANDARD.encode(secret)] {
            assert_eq!(line_with(form), None, "the secret {secret} has leaked");
        }
    }
    assert_eq!(line_with("eyJhbGci"), None, "a token has leaked");
}

pub fn check_status(status: &Value) {
    // A hook may add conditions of its own, with no reason.
    let conditions: Vec<&Value> =
        status["conditions"].as_array().unwrap().iter().filter(|it| it.get("reason").is_some()).collect();
    let types: Vec<&str> = conditions.iter().map(|condition| condition["type"].as_str().unwrap()).collect();
    let reason = conditions[0]["reason"].as_str().unwrap();
    let expected: &[&str] = match reason {
        _ if RESTING.contains(&reason) => &["Ready"],
        _ if STALLING.contains(&reason) => &["Ready", "Stalled"],
        _ => &["Ready", "Reconciling"],
    };
    assert_eq!(types, expected, "{status}");
    assert_eq!(conditions[0]["status"] == "True", reason == "Synced", "{status}");
    assert!(conditions[1..].iter().all(|condition| condition["status"] == "True"), "{status}");
    for condition in conditions {
        assert_eq!(condition["observedGeneration"], status["observedGeneration"], "{status}");
        assert!(condition["message"].as_str().is_some_and(|message| message.len() > 10), "{status}");
        assert!(condition["lastTransitionTime"].as_str().is_some_and(|time| time.ends_with('Z')), "{status}");
    }
}

/// From one status of a resource to its next.
fn check_succession(before: &Value, after: &Value) {
    let ready = |status: &Value, field: &str| status["conditions"][0][field].clone();
    assert!(before["observedGeneration"].as_i64() <= after["observedGeneration"].as_i64(), "{before} then {after}");
    if ready(before, "status") == ready(after, "status") {
        assert_eq!(ready(before, "lastTransitionTime"), ready(after, "lastTransitionTime"), "{before} then {after}");
    }
}
