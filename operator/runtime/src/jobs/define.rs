//! The first part of the pass over a connection that defines a kind: that is watched from then on.

use std::sync::Arc;

use fairlead_core::{Class, Error, Key, Object, Result, definition::Definition, pass::Connection};

use super::world::JobWorld;
use crate::{
    source::Source,
    state::{Defined, State},
};

/// Has the operator attend to the kind that a connection defines, if it defines any.
pub async fn define(world: &JobWorld<'_>, kind: &dyn Connection, resource: &Object) -> Result<Option<Definition>> {
    let (operator, key, edition) = (world.operator, &resource.key, (resource.uid.clone(), resource.generation));
    let with_link = |change: &mut dyn FnMut(&mut Option<Defined>)| {
        operator.state.lock().links.get_mut(key).into_iter().for_each(|link| change(&mut link.defined));
    };
    let mut current = None;
    with_link(&mut |defined| {
        let is_current =
            |it: &&Defined| it.edition == edition && it.watch.is_some() && it.definition.objection.is_none();
        current = defined.as_ref().filter(is_current).map(|it| it.definition.clone());
    });
    // It is asked anew each time, so that a CRD which has been deleted comes back.
    let definition = match (kind.define(resource, world).await, current) {
        (Ok(Some(fresh)), Some(current)) if fresh.objection.is_none() => return Ok(Some(current)),
        (Err(Error { class: Class::Failed | Class::Interrupted, .. }), current @ Some(_)) => return Ok(current),
        (outcome, _) => outcome?,
    };
    let Some(definition) = definition else { return Ok(None) };

    let source = Arc::new(Source::of_instances(definition.kind.as_ref()));
    let is_watched = {
        let mut state = operator.state.lock();
        let rival = rival(&state, key, source.id).map(Key::to_string);
        if let Some(rival) = rival.or_else(|| operator.cluster.is_built_in(source.id).then(|| "Fairlead itself".into()))
        {
            let message = format!("The kind {} is already handled by {rival}. Choose another name.", source.id);
            return Err(Error::conflict(message));
        }
        let link = state.links.get_mut(key).ok_or_else(|| Error::interrupted("the connection is gone"))?;
        let watch =
            link.defined.take().and_then(|it| it.watch).filter(|it| it.source.object_type == source.object_type);
        link.defined.insert(Defined { definition: definition.clone(), edition, watch }).watch.is_some()
    };
    if !is_watched {
        operator.cluster.learn(source.clone());
        let mut watch = Some(operator.watch(source).await?);
        with_link(&mut |defined| defined.iter_mut().for_each(|defined| defined.watch = watch.take()));
    }
    Ok(Some(definition))
}

/// Another connection that serves this kind: here or, going by its status, in another shard.
fn rival<'a>(state: &'a State, own: &Key, kind: &str) -> Option<&'a Key> {
    let elsewhere = state.connections().map(|it| &it.object).filter(|it| !state.serves(Some(&it.key)));
    let mut serving = elsewhere.filter(|it| it.status().outputs.get(Definition::KIND).is_some_and(|it| it == kind));
    state.defined(kind).map(|it| it.0).filter(|other| *other != own).or_else(|| Some(&serving.next()?.key))
}
