//! What a pass would do, found out without a write.

use crate::{Error, Key, Notice, Offers, Place, Strings, Summary, expression::Template};

/// Stands for a value that exists only once a step has been taken.
pub const UNKNOWN: &str = "(known after apply)";

/// Ends a preview's refusal of a resource for which others in the same preview have left no room in a quota.
pub const RIVALRY: &str = "If these are applied together, another of them may be the one that is refused.";

/// What is known of a thing before it exists, so that what depends on it can be previewed too.
#[derive(Clone, Default)]
pub struct Forecast {
    /// Its outputs and details.
    pub outputs: Strings,
    /// The places of what comes to exist with it, besides the thing itself.
    pub brings: Vec<Place>,
    /// The places of the things that its spec names, each with the field that does.
    pub needs: Vec<(String, Place)>,
    /// The objects that its resource owns, besides the generated Secret.
    pub objects: Vec<Key>,
}

impl Forecast {
    /// A thing with these outputs, and nothing else to it.
    pub fn of(offers: Offers) -> Self {
        let output = |(name, value): (&str, Option<String>)| (name.into(), value.unwrap_or_else(|| UNKNOWN.into()));
        Self { outputs: offers.into_iter().filter(|it| it.0 != Template::ANY).map(output).collect(), ..Self::default() }
    }
}

/// How far a preview goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Up to the first call. The thing is taken to be new.
    Check,
    /// Up to the first write.
    Plan,
}

/// What a pass over one resource would do.
#[derive(Clone, Default)]
pub struct Preview {
    /// Where the thing is or will be, if the pass gets that far.
    pub place: Option<Place>,
    /// Whether that place is the thing's own, and not only its parent's.
    pub is_named: bool,
    /// Whether the thing has yet to be made.
    pub is_new: bool,
    /// The writes to the provider.
    pub steps: Vec<Summary>,
    /// The writes to the objects that the resource owns.
    pub objects: Vec<Summary>,
    /// The manifests that the resource expands into, as far as they would be written.
    pub children: Vec<serde_json::Value>,
    /// Its children that would be deleted.
    pub pruned: Vec<Key>,
    /// The outputs that it takes from those children, each with its child.
    pub awaits: Vec<(Key, String)>,
    /// See [`Kind::doubts`](crate::Kind::doubts).
    pub doubts: Vec<String>,
    /// What else there is to know.
    pub remark: Option<String>,
    /// For a deletion: why the thing stays.
    pub fate: Option<Notice>,
    /// What keeps the resource from being Ready, or from going, even after those writes.
    pub hindrance: Option<Error>,
    /// What other resources can count on.
    pub forecast: Forecast,
    /// What it shares with the passes that its outcome depends on, as under a quota.
    pub exclusion: Option<String>,
}
