//! What must hold for every status that the operator writes, whatever a test was about.

use serde_json::Value;

const STALLING: [&str; 5] = ["InvalidSpec", "Forbidden", "Conflict", "Immutable", "Lost"];
const RESTING: [&str; 3] = ["Synced", "Drifted", "Paused"];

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
pub fn check_succession(before: &Value, after: &Value) {
    let ready = |status: &Value, field: &str| status["conditions"][0][field].clone();
    assert!(before["observedGeneration"].as_i64() <= after["observedGeneration"].as_i64(), "{before} then {after}");
    if ready(before, "status") == ready(after, "status") {
        assert_eq!(ready(before, "lastTransitionTime"), ready(after, "lastTransitionTime"), "{before} then {after}");
    }
}
