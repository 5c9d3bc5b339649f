//! Tags: their limits, their inheritance and their three operations.

use serde_json::{Value, json};

use super::Context;
use super::listing::Pager;
use crate::json::Json;
use crate::model::Resource;
use crate::refusal::Evidence::{Assumed, Documented};
use crate::refusal::{Outcome, Refusal, refuse_if};

const MOST_TAGS: usize = 50;

pub(super) fn add(cx: &mut Context, request: &Value) -> Outcome<Value> {
    request.require(&["Tags"])?;
    let description = &mut tagged(cx, request)?.description;
    let mut tags = description.list("Tags").to_vec();
    for tag in request.list("Tags") {
        match tags.iter_mut().find(|old| old["Key"] == tag["Key"]) {
            Some(old) => old.clone_from(tag),
            None => tags.push(tag.clone()),
        }
    }
    let counted = tags.iter().filter(|tag| !is_reserved(tag.text("Key"))).count();
    refuse_if(counted > MOST_TAGS, Documented, "A resource can have at most 50 tags.")?;
    description.put("Tags", tags);
    Ok(json!({}))
}

pub(super) fn remove(cx: &mut Context, request: &Value) -> Outcome<Value> {
    request.require(&["TagKeys"])?;
    let keys = request.texts("TagKeys");
    keys.iter().try_for_each(|key| check_key(key))?;
    if let Some(Value::Array(tags)) = tagged(cx, request)?.description.get_mut("Tags") {
        tags.retain(|tag| !keys.contains(&tag.text("Key")));
    }
    Ok(json!({}))
}

pub(super) fn list(cx: &mut Context, request: &Value) -> Outcome<Value> {
    let pager = Pager::for_listing(request, cx.faults);
    let tags = tagged(cx, request)?.description.list("Tags");
    pager.reply("Tags", (0..).zip(tags), |tag| (*tag).clone())
}

fn tagged<'a>(cx: &'a mut Context, request: &Value) -> Outcome<&'a mut Resource> {
    request.require(&["ResourceARN"])?;
    let arn = request.text("ResourceARN");
    let found = cx.store.iter_mut().find(|resource| resource.description["ResourceARN"] == arn);
    found.ok_or_else(|| Refusal::new("ResourceNotFound", Documented, format!("Resource '{arn}' does not exist.")))
}

/// The tags of a new backup or volume: those `given`, or else those of a `source` that `copies` them.
/// Evidence: documented.
pub(super) fn given_or_copied(given: &Value, source: &Value, copies: bool) -> Value {
    if !given.is_null() {
        return given.clone();
    }
    source.list("Tags").iter().filter(|tag| copies && !is_reserved(tag.text("Key"))).cloned().collect()
}

/// Checks a list of tags in a request.
pub(super) fn check(tags: &Value) -> Outcome {
    let tags = tags.as_array().map_or(&[][..], Vec::as_slice);
    refuse_if(tags.is_empty() || tags.len() > MOST_TAGS, Documented, "A list of tags must have 1 to 50 items.")?;
    for (index, tag) in tags.iter().enumerate() {
        let key = tag.text("Key");
        check_key(key)?;
        let is_valid = tag["Value"].as_str().is_some_and(|value| is_tag_text(value, 256));
        refuse_if(!is_valid, Documented, format!("The value of the tag '{key}' is not valid."))?;
        let is_repeated = tags.iter().take(index).any(|earlier| earlier["Key"] == key);
        refuse_if(is_repeated, Assumed, format!("The tag key '{key}' is given twice."))?;
    }
    Ok(())
}

fn check_key(key: &str) -> Outcome {
    refuse_if(key.is_empty() || !is_tag_text(key, 128), Documented, format!("The tag key '{key}' is not valid."))?;
    refuse_if(is_reserved(key), Assumed, "Tag keys that begin with 'aws:' are reserved.")
}

fn is_reserved(key: &str) -> bool {
    key.to_ascii_lowercase().starts_with("aws:")
}

fn is_tag_text(text: &str, longest: usize) -> bool {
    let is_allowed = |character: char| character.is_alphanumeric() || " _.:/=+-@".contains(character);
    text.chars().count() <= longest && text.chars().all(is_allowed)
}
