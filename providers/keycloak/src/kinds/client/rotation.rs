//! Rotation of a generated secret, on a schedule with an overlap, or at once.
//!
//! One update sets the new secret, keeps the old one for the overlap and notes the time, so a crash leaves either all
//! of that or none. Keycloak keeps an old secret only under a client policy, which is installed when first needed.

use std::time::Duration;

use async_trait::async_trait;
use fairlead_core::{Action, Change, Error, Notice, Reason, Result, Step, Wait, spec::Interval};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::SECRET;
use crate::{
    api::{Admin, Choice, Path},
    engine::{Draft, Op, POLL, Preparation},
    fields::{self, text},
    sets::{ClientPolicies, ROTATION_POLICY},
};

/// Rotates at once whenever its value changes.
pub const ANNOTATION: &str = "fairlead.dev/rotate";
pub const OLD: &str = "attributes.client.secret.rotated";
const OLD_SINCE: &str = "attributes.client.secret.rotated.creation.time";
const OLD_UNTIL: &str = "attributes.client.secret.rotated.expiration.time";
const EXPIRY: &str = "attributes.client.secret.expiration.time";
/// Puts a client under the policy.
const OVERLAPS: &str = "attributes.fairlead.dev/overlap";
const ROTATED_AT: &str = "attributes.fairlead.dev/rotated-at";
const LAST_REQUEST: &str = "attributes.fairlead.dev/rotate";
/// The policy makes a secret expire. A stopped operator must not lock clients out, so that is five years off.
const LIFETIME: i64 = 5 * 365 * 86_400;
/// A rotation that is further off is left for a survey to find.
const SOON: Duration = Duration::from_mins(15);

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct Schedule {
    /// How long a secret is used, such as 720h.
    every: Interval,
    /// How long the old secret goes on working. Without this it stops at once.
    overlap: Option<Interval>,
}

pub struct Rotation {
    schedule: Option<Schedule>,
    /// The value of the annotation.
    request: Option<String>,
    /// Whether the realm's resource may change the realm.
    realm_is_managed: bool,
}

impl Rotation {
    pub fn new(schedule: Option<Schedule>, request: Option<String>, realm_is_managed: bool) -> Result<Self> {
        if schedule.is_some_and(|it| it.overlap.is_some_and(|overlap| *overlap > *it.every)) {
            return Err(Error::invalid(
                "spec.secretRotation.overlap is longer than every, but Keycloak keeps only one old secret. Shorten it.",
            ));
        }
        Ok(Self { schedule, request, realm_is_managed })
    }

    pub fn is_declared(&self) -> bool {
        self.schedule.is_some() || self.request.is_some()
    }

    fn overlap(&self) -> Option<i64> {
        self.schedule?.overlap.map(seconds)
    }

    /// Whether an overlap can be had: true, false if the policy has yet to be installed, or else why not.
    pub async fn readiness(&self, api: &Admin, realm: &Path) -> Result<Value> {
        if self.overlap().is_none() {
            return Ok(Value::Null);
        }
        let mut is_installed = true;
        for (list, entry) in entries() {
            is_installed &=
                list.read(api, realm).await?.iter().any(|it| fields::essence(it) == fields::essence(&entry));
        }
        Ok(match api.check(&[Choice::new("", "secret-rotation", "client-policy-executor")]).await {
            Err(error) if error.is_invalid() => "Start Keycloak with the feature client-secret-rotation".into(),
            Err(error) => return Err(error),
            Ok(()) if !is_installed && !self.realm_is_managed => {
                "That needs a client policy, so the realm must be in Manage mode".into()
            }
            Ok(()) => is_installed.into(),
        })
    }

    pub fn preparation(readiness: &Value) -> Option<Step<Op>> {
        let change = Change::new("clientPolicies", &Value::Null, &ROTATION_POLICY.into());
        (*readiness == false).then(|| Step::new(Action::Create, "client policy", vec![change], Op::Prepare(&Install)))
    }

    /// Rotates the secret in a draft if that is due. `held` is the secret that pods have.
    pub fn amend(&self, draft: &mut Draft, held: Option<&SecretString>) {
        let (current, now) = (draft.current, draft.now.as_second());
        let attribute = |path| text(fields::get(current, path));
        let obstacle = draft.surroundings["overlap"].as_str().map(String::from);
        draft.set(OVERLAPS, &json!(self.overlap().map(|_| "true")));

        let is_requested = self.request.as_ref().is_some_and(|request| request != attribute(LAST_REQUEST));
        if is_requested {
            draft.set(LAST_REQUEST, &json!(self.request));
        }
        let since = attribute(ROTATED_AT).parse::<i64>().ok();
        let due = self.schedule.map(|schedule| since.unwrap_or(now).saturating_add(seconds(schedule.every)));
        let pods_have = |secret: &str| held.is_some_and(|held| held.expose_secret() == secret);
        match (current[SECRET].as_str(), self.overlap()) {
            (Some(_), _) if is_requested => self.rotate(draft, None, &format!("as the annotation {ANNOTATION} asked")),
            _ if obstacle.is_some() => {}
            // The last rotation never reached the Secret, so its overlap starts again.
            (Some(_), Some(overlap))
                if pods_have(attribute(OLD)) && since.is_some_and(|since| now - since > overlap / 2) =>
            {
                draft.set(OLD_UNTIL, &(now + overlap + 1).to_string().into());
                draft.set(ROTATED_AT, &now.to_string().into());
                draft.notice = Some(Notice::new(
                    "SecretRotated",
                    "The overlap starts again, since the Secret had the old secret.",
                ));
            }
            // A second rotation would end the secret that pods still have.
            (Some(secret), overlap) if due.is_some_and(|due| due <= now) && pods_have(secret) => {
                self.rotate(draft, overlap.map(|overlap| (secret, overlap)), "on schedule");
            }
            _ => {}
        }
        if since.is_some() != self.schedule.is_some() && draft.notice.is_none() {
            draft.set(ROTATED_AT, &json!(self.schedule.map(|_| now.to_string())));
        }

        let wait = due.map(|due| Duration::from_secs(u64::try_from(due - now).unwrap_or(0).max(1)));
        draft.wait = match obstacle {
            Some(way_out) => {
                let message = format!(
                    "The secret is not rotated, since spec.secretRotation.overlap cannot be had. {way_out}, or remove the overlap."
                );
                Some(Wait::Blocked(Error::settling(Reason::InvalidSpec, POLL * 6, message)))
            }
            None => wait
                .filter(|wait| *wait < SOON)
                .map(|after| Wait::InBackground { message: "The client is as declared.".into(), after }),
        };
    }

    /// Gives the draft a new secret. The `old` one stays valid for its seconds.
    fn rotate(&self, draft: &mut Draft, old: Option<(&str, i64)>, why: &str) {
        let now = draft.now.as_second();
        let time = |seconds: i64| Value::from(seconds.min(i32::MAX.into()).to_string());
        draft.generate(SECRET, "/secret".into());
        draft.set(OLD, &json!(old.map(|old| old.0)));
        draft.set(OLD_SINCE, &json!(old.map(|_| time(now))));
        draft.set(OLD_UNTIL, &json!(old.map(|old| time(now + old.1))));
        draft.set(ROTATED_AT, &json!(self.schedule.map(|_| time(now))));
        if self.overlap().is_some() {
            draft.set(EXPIRY, &time(now + LIFETIME));
        }
        let fate = old.map_or("has stopped working".into(), |old| format!("works for another {} s", old.1));
        draft.notice =
            Some(Notice::new("SecretRotated", &format!("The secret was rotated, {why}. The old one {fate}.")));
    }
}

fn seconds(interval: Interval) -> i64 {
    i64::try_from(interval.as_secs()).unwrap_or(i64::MAX)
}

/// The profile and the policy. Keycloak's own regeneration gets no overlap, since it is for a secret that has leaked.
fn entries() -> [(ClientPolicies, Value); 2] {
    let periods =
        json!({"expiration-period": LIFETIME, "rotated-expiration-period": 0, "remaining-rotation-period": 0});
    let profile =
        json!({"name": ROTATION_POLICY, "executors": [{"executor": "secret-rotation", "configuration": periods}]});
    let selector = json!([{"key": OVERLAPS.trim_start_matches("attributes."), "value": "true"}]).to_string();
    let conditions = json!([{"condition": "client-attributes", "configuration": {"attributes": selector}}]);
    let policy =
        json!({"name": ROTATION_POLICY, "enabled": true, "conditions": conditions, "profiles": [ROTATION_POLICY]});
    [(ClientPolicies("profiles"), profile), (ClientPolicies("policies"), policy)]
}

struct Install;

#[async_trait]
impl Preparation for Install {
    async fn make(&self, api: &Admin, realm: &Path) -> Result<()> {
        for (list, entry) in entries() {
            list.replace(api, realm, ROTATION_POLICY, entry).await?;
        }
        Ok(())
    }
}
