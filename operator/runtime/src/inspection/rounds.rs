//! Previews resources again and again, until each has seen what the others will make.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use async_trait::async_trait;
use fairlead_core::{
    Action, Class, Depth, Error, Key, Object, Place, Preview,
    pass::{Listed, Managed, Surveyor},
    spec::{Common, Mode},
};
use futures::{StreamExt, stream};

use super::stage::{Stage, View};

/// For fewer resources than this, listing all that their parent holds may cost more than reading each.
const WORTH_A_SURVEY: usize = 20;

/// How to preview.
#[derive(Clone, Copy)]
pub struct Manner<'a> {
    pub depth: Depth,
    pub concurrency: usize,
    /// Is told how many resources have been looked at.
    pub progress: &'a (dyn Fn(usize) + Sync),
}

impl Manner<'_> {
    pub const CHECK: Self = Self { depth: Depth::Check, concurrency: 1, progress: &|_| () };
}

/// One preview, and what it rests on.
pub struct Trial {
    pub resource: Arc<Object>,
    pub preview: Preview,
    pub reads: Vec<Key>,
    pub guessed_labels: bool,
}

impl Trial {
    fn new(resource: Arc<Object>, preview: Preview, view: View<'_>) -> Self {
        Self { resource, preview, reads: view.reads.into_inner(), guessed_labels: view.guessed_labels.into_inner() }
    }

    pub fn mode(&self) -> Mode {
        self.resource.spec::<Common>().unwrap_or_default().mode
    }

    /// Whether what other resources make could change it.
    fn is_open(&self) -> bool {
        self.preview.hindrance.as_ref().is_some_and(|it| matches!(it.class, Class::Waiting(..) | Class::Refused(_)))
    }
}

pub type Trials = BTreeMap<Key, Trial>;

impl Stage<'_> {
    /// Previews these resources, and leaves the stage as their passes would.
    pub async fn rehearse(&mut self, keys: impl IntoIterator<Item = &Key>, manner: Manner<'_>) -> Trials {
        let mut pending: Vec<Arc<Object>> = keys.into_iter().filter_map(|key| self.store.object(key)).collect();
        let (mut trials, mut manner, mut placed) = (Trials::new(), manner, 0);
        loop {
            for kind in &self.registry.managed {
                let name = kind.info().object_type.kind;
                let batch = pending.iter().filter(|it| it.key.kind() == name).cloned().collect();
                for trial in self.take_batch(kind.as_ref(), batch, manner).await {
                    trials.insert(trial.resource.key.clone(), trial);
                }
            }
            pending.retain(|resource| trials.get(&resource.key).is_some_and(Trial::is_open));
            let now_placed = trials.values().filter(|trial| trial.preview.place.is_some()).count();
            if pending.is_empty() || now_placed <= placed {
                return trials;
            }
            (placed, manner.progress) = (now_placed, &|_| ());
        }
    }

    async fn take_batch(&mut self, kind: &dyn Managed, mut batch: Vec<Arc<Object>>, manner: Manner<'_>) -> Vec<Trial> {
        let mut trials = Trials::new();
        if manner.depth == Depth::Plan && kind.info().surveyed {
            trials = self.survey(kind, &batch, manner).await;
        }
        batch.retain(|resource| !trials.contains_key(&resource.key));
        trials.extend(self.try_all(kind, batch, manner).await);

        // Those with one exclusion take turns, and each is previewed again once it can see what those before it make.
        let (mut waves, mut turns) = (BTreeMap::<usize, Vec<Trial>>::new(), HashMap::new());
        for trial in trials.into_values() {
            let turn =
                trial.preview.exclusion.clone().map(|name| *turns.entry(name).and_modify(|it| *it += 1).or_insert(1));
            waves.entry(turn.unwrap_or(0)).or_default().push(trial);
        }
        let mut settled = Vec::new();
        for (turn, mut wave) in waves {
            if turn > 0 {
                let resources = wave.into_iter().map(|trial| trial.resource).collect();
                wave =
                    self.try_all(kind, resources, Manner { progress: &|_| (), ..manner }).await.into_values().collect();
            }
            for mut trial in wave {
                if let Err(conflict) = self.settle(&trial, manner.depth) {
                    trial.preview = Preview { hindrance: Some(conflict), ..Preview::default() };
                }
                settled.push(trial);
            }
        }
        settled
    }

    async fn try_all(&self, kind: &dyn Managed, resources: Vec<Arc<Object>>, manner: Manner<'_>) -> Trials {
        let each = stream::iter(resources).map(|resource| self.try_one(kind, resource, manner.depth));
        let trials = each.buffer_unordered(manner.concurrency).inspect(|_| (manner.progress)(1));
        trials.map(|trial| (trial.resource.key.clone(), trial)).collect().await
    }

    pub async fn try_one(&self, kind: &dyn Managed, resource: Arc<Object>, depth: Depth) -> Trial {
        let view = self.view();
        Trial::new(resource.clone(), kind.preview(resource, &view, depth).await, view)
    }

    /// The trials of those resources that a listing shows to need no step.
    async fn survey(&self, kind: &dyn Managed, batch: &[Arc<Object>], manner: Manner<'_>) -> Trials {
        let mut families: BTreeMap<Place, HashMap<String, Arc<Object>>> = BTreeMap::new();
        for resource in batch.iter().filter(|resource| !resource.deleting) {
            if let Ok(place) = kind.locate(resource, &self.view()) {
                families.entry(place.parent()).or_default().insert(place.name().into(), resource.clone());
            }
        }
        let mut seen = Trials::new();
        for (parent, unseen) in families {
            if unseen.len() >= WORTH_A_SURVEY && !self.makers.contains_key(&parent) {
                // Whatever keeps the listing from working, the preview of each resource will tell.
                let mut round = Round { stage: self, unseen, seen: &mut seen, progress: manner.progress };
                kind.survey(&parent, &self.view(), &mut round).await.ok();
            }
        }
        seen
    }

    /// Has the stage show what the pass would leave, unless another resource was there first.
    fn settle(&mut self, trial: &Trial, depth: Depth) -> Result<(), Error> {
        let (Trial { resource, preview, .. }, is_managed) = (trial, trial.mode() != Mode::Observe);
        let Some(place) = preview.place.as_ref().filter(|_| is_managed || !preview.is_new || depth == Depth::Check)
        else {
            return Ok(());
        };
        let thing = (preview.is_named && is_managed).then(|| (place.to_string(), place.describe()));
        let objects = preview.objects.iter().filter(|it| it.action == Action::Create);
        let claims: Vec<_> =
            thing.into_iter().chain(objects.map(|it| (it.target.clone(), it.target.clone()))).collect();
        for (claim, what) in &claims {
            if let Some(other) = self.claims.get(claim).filter(|other| **other != resource.key) {
                return Err(Error::conflict(format!(
                    "{other} declares {what} too. Choose another name in one of them."
                )));
            }
        }
        self.claims.extend(claims.into_iter().map(|(claim, _)| (claim, resource.key.clone())));

        if preview.is_new && preview.is_named {
            self.makers.insert(place.clone(), resource.key.clone());
        }
        for brought in &preview.forecast.brings {
            self.makers.entry(brought.clone()).or_insert_with(|| resource.key.clone());
        }
        self.put(resource.after(place, &preview.forecast.outputs).into());
        Ok(())
    }
}

struct Round<'a> {
    stage: &'a Stage<'a>,
    /// By the name of their thing.
    unseen: HashMap<String, Arc<Object>>,
    seen: &'a mut Trials,
    progress: &'a (dyn Fn(usize) + Sync),
}

#[async_trait]
impl Surveyor for Round<'_> {
    fn unseen(&self) -> usize {
        self.unseen.len()
    }

    async fn visit(&mut self, name: &str, thing: &dyn Listed) {
        let (Some(resource), view) = (self.unseen.remove(name), self.stage.view()) else { return };
        if let Some(preview) = thing.preview(resource.clone(), &view).await {
            self.seen.insert(resource.key.clone(), Trial::new(resource, preview, view));
            (self.progress)(1);
        }
    }
}
