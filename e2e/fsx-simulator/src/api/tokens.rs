//! Client request tokens: replay, mismatch and expiry.

use serde_json::Value;

use super::{Context, Operation};
use crate::json::Json;
use crate::model::{Kind, Receipt};
use crate::refusal::{Evidence::Documented, Outcome, refuse_as};

/// Performs an operation, unless it has succeeded with the same token not long ago. Evidence: documented.
pub(super) fn at_most_once(cx: &mut Context, name: &str, operation: Operation, request: &Value) -> Outcome<Value> {
    let Some(token) = request["ClientRequestToken"].as_str() else {
        return operation(cx, request);
    };
    let key = (name.to_owned(), token.to_owned());
    if let Some(receipt) = cx.store.receipts.get(&key)
        && cx.now.since(receipt.issued) < cx.faults.token_lifetime
        && let Some(reply) = replay(cx, receipt)
    {
        let message = format!("The token {token} was already used with different parameters.");
        refuse_as("IncompatibleParameterError", receipt.request != *request, Documented, message)?;
        return Ok(reply);
    }
    let reply = operation(cx, request)?;
    cx.store.receipts.insert(key, Receipt { issued: cx.now, request: request.clone(), reply: reply.clone() });
    Ok(reply)
}

/// The reply to a repeated call, with its resource as that is now, or none if the token is free again.
/// Nobody knows what AWS does once the resource is gone, so the test chooses. Evidence: assumed.
fn replay(cx: &Context, receipt: &Receipt) -> Option<Value> {
    let Some(kind) = Kind::ALL.into_iter().find(|kind| receipt.reply.has(kind.noun())) else {
        return Some(receipt.reply.clone());
    };
    match cx.named(kind, &receipt.reply[kind.noun()]) {
        Ok(resource) => Some(cx.reply(resource)),
        Err(_) if cx.faults.token_reuse_after_delete => None,
        Err(_) => Some(receipt.reply.clone()),
    }
}
