//! Whether a child is ready, by the conventions that most kinds follow.

use fairlead_core::{Class, Error, Key, ObjectType, Reason, json::text};
use serde::Deserialize;
use serde_json::Value;

use super::{is_going, plain};

/// Why a child is not ready, if it is not.
pub fn lag(key: &Key, child: Option<&Value>) -> Option<Error> {
    let Some(child) = child else { return Some(unready(key, "It does not exist yet.")) };
    let status = &child["status"];
    let condition = |kind: &str| status["conditions"].as_array()?.iter().find(|it| it["type"] == kind);
    // A new workload has no status at all, which for other kinds means that there is nothing to wait for.
    let is_workload = ObjectType::WORKLOADS.iter().any(|it| key.kind() == it.qualified());
    let seen = status["observedGeneration"].as_i64().or(is_workload.then_some(0));
    let is_behind = seen.zip(child["metadata"]["generation"].as_i64()).is_some_and(|(seen, is)| seen < is);
    match condition("Ready").or_else(|| condition("Available")) {
        _ if is_going(child) => Some(unready(key, "It is being deleted.")),
        _ if is_behind => Some(unready(key, "Its controller has not seen its latest spec.")),
        Some(ready) if ready["status"] != "True" && status["phase"] != "Succeeded" => {
            let lag = unready(
                key,
                format!("{}. {}", text(&ready["reason"]), text(&ready["message"])).trim_matches(['.', ' ']),
            );
            let stalled = condition("Stalled").filter(|it| it["status"] == "True");
            let reason = stalled.map(|it| Reason::deserialize(&it["reason"]).unwrap_or(Reason::InvalidSpec));
            // A change of the child wakes its instance, so there is nothing to poll for.
            Some(reason.map_or(lag.clone(), |reason| Error::new(Class::Waiting(reason, None), lag.message)))
        }
        _ => None,
    }
}

pub fn unready(key: &Key, why: &str) -> Error {
    waiting(format!("{} is not ready. {why}", plain(key)))
}

pub fn waiting(message: String) -> Error {
    Error::new(Class::Waiting(Reason::Creating, None), message)
}

pub fn is_stalled(lag: &Error) -> bool {
    !matches!(lag.class, Class::Waiting(Reason::Creating, _))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_workload_that_its_controller_has_not_seen_is_not_ready() {
        let lags = |kind, status: Value| {
            lag(&Key::new(kind, "a", "b"), Some(&json!({"metadata": {"generation": 1}, "status": status}))).is_some()
        };
        assert!(lags("Deployment.v1.apps", json!({})) && lags("StatefulSet.v1.apps", json!({"replicas": 0})));
        assert!(!lags("StatefulSet.v1.apps", json!({"observedGeneration": 1})));
        assert!(!lags("NetworkPolicy.v1.networking.k8s.io", json!({})));
    }
}
