//! All that FSx has in a region, each thing with its tags.

use fairlead_core::{Mark, Result, Strings};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::{
    engine::Entity,
    kinds::{Association, Backup, FileSystem, Svm, Volume},
};
use crate::{
    region::{calls::Collection, inventory::Inventory},
    tags,
};

/// How many things have their tags read at once, where descriptions show none.
const AT_A_TIME: usize = 8;

pub struct Thing {
    pub id: String,
    pub description: Value,
    pub tags: Strings,
}

/// The things of one collection, in the order of their ids.
pub async fn list(inventory: &Inventory, collection: Collection) -> Result<Vec<Thing>> {
    let with_tags = |(id, description): (String, Value)| async move {
        let tags = inventory.tags(collection, &description).await?;
        Ok(Thing { id, description, tags })
    };
    let listed = inventory.listing(collection).await?.things.clone();
    stream::iter(listed).map(with_tags).buffered(AT_A_TIME).try_collect().await
}

/// Every thing that carries a mark.
pub async fn marked(inventory: &Inventory) -> Result<Vec<(String, Mark)>> {
    let kinds = [about::<FileSystem>(), about::<Svm>(), about::<Volume>(), about::<Association>(), about::<Backup>()];
    let mut found = Vec::new();
    for (collection, noun) in kinds {
        for thing in list(inventory, collection).await? {
            found.extend(tags::read_mark(&thing.tags).map(|mark| (format!("{noun} {}", thing.id), mark)));
        }
    }
    Ok(found)
}

const fn about<E: Entity>() -> (Collection, &'static str) {
    (E::TABLE.collection, E::INFO.noun)
}
