//! Whether a child is ready, by the conventions that most kinds follow.

use fairlead_core::{Class, Error, Key, Reason, json::text};
use serde::Deserialize;
use serde_json::Value;

use super::{is_going, plain};

/// Why a child is not ready, if it is not.
pub fn lag(key: &Key, child: Option<&Value>) -> Option<Error> {
    let Some(child) = child else { return Some(unready(key, "It does not exist yet.")) };
    let status = &child["status"];
    let condition = |kind: &str| status["conditions"].as_array()?.iter().find(|it| it["type"] == kind);
    let is_behind = status["observedGeneration"]
        .as_i64()
        .zip(child["metadata"]["generation"].as_i64())
        .is_some_and(|(seen, is)| seen < is);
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
