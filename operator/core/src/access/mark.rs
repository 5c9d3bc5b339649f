//! The mark that a thing carries, and whose the thing therefore is.

use sha2::{Digest, Sha256};

use crate::{Error, Key, Result, Strings};

/// The longest value that every provider can store.
const LONGEST_OWNER: usize = 255;

/// Says which resource a thing belongs to. It travels with the call that creates the thing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// `<kind>/<namespace>/<name>`, ending in a hash where that is too long.
    pub owner: String,
    /// The UID of the cluster's `kube-system` namespace.
    pub cluster: String,
    /// The UID of the resource's namespace.
    pub namespace: String,
    /// Whether the thing existed before any resource claimed it.
    pub adopted: bool,
}

impl Mark {
    /// Users cannot set keys that begin like this.
    pub const PREFIX: &str = "fairlead.dev/";
    /// Stands for the UID of a cluster that a preview cannot ask. Marks are then told apart by their owner alone.
    pub const NOWHERE: &str = "unknown";
    const OWNER: &str = "fairlead.dev/owner";
    const ORIGIN: &str = "fairlead.dev/origin";
    const ADOPTED: &str = "fairlead.dev/adopted";

    /// The mark of a thing that this resource creates.
    pub fn new(resource: &Key, cluster: &str, namespace: &str) -> Self {
        Self { owner: Self::owner_of(resource), cluster: cluster.into(), namespace: namespace.into(), adopted: false }
    }

    /// Reads a mark from a thing's attributes or tags.
    pub fn read<'a>(get: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        let origin = get(Self::ORIGIN).unwrap_or_default();
        let (cluster, namespace) = origin.split_once('/').unwrap_or((origin, ""));
        Some(Self {
            owner: get(Self::OWNER).filter(|owner| !owner.is_empty())?.into(),
            cluster: cluster.into(),
            namespace: namespace.into(),
            adopted: get(Self::ADOPTED).is_some(),
        })
    }

    /// The attributes or tags to store.
    pub fn entries(&self) -> Strings {
        let mut entries = Strings::from([
            (Self::OWNER.into(), self.owner.clone()),
            (Self::ORIGIN.into(), format!("{}/{}", self.cluster, self.namespace)),
        ]);
        entries.extend(self.adopted.then(|| (Self::ADOPTED.into(), "true".into())));
        entries
    }

    /// Refuses a user's attribute, tag, label or annotation that would pass for one of ours.
    pub fn reserve(field: &str, key: &str) -> Result<()> {
        if key.to_ascii_lowercase().starts_with(Self::PREFIX) {
            let prefix = Self::PREFIX;
            return Err(Error::invalid(format!("{field} has the key {key:?}, but {prefix} is reserved. Rename it.")));
        }
        Ok(())
    }

    /// Whether a thing that had the `former` mark stays with the same owner, on the same terms. What was declared of it
    /// then still counts; an adopter inherits none of that.
    pub fn continues(&self, former: Option<&Self>) -> bool {
        former.is_some_and(|former| former.owner == self.owner && former.adopted == self.adopted)
    }

    /// The namespace of the resource that an owner stands for.
    pub fn home_of(owner: &str) -> &str {
        owner.split('/').nth(1).unwrap_or_default()
    }

    /// What stands for a resource in the marks that it makes.
    pub fn owner_of(resource: &Key) -> String {
        let whole = resource.as_str();
        match whole.get(..LONGEST_OWNER - 33) {
            // No Kubernetes name has an underscore, so this is never another resource's whole name.
            Some(start) if whole.len() > LONGEST_OWNER => format!("{start}_{}", digest(whole)),
            _ => whole.into(),
        }
    }
}

/// 32 hexadecimal digits that stand for `text`, in places too small for it.
pub fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

/// One resource's claim to a thing that exists.
pub(crate) struct Claimant<'a> {
    pub mark: &'a Mark,
    pub adopt: bool,
    pub take_over_from: &'a [String],
    /// Whether the thing was found by its name, as opposed to by the owner in its mark.
    pub named: bool,
}

impl Claimant<'_> {
    /// The mark that the thing should carry from now on, if it is already ours.
    pub fn recognise(&self, found: Option<&Mark>) -> Option<Mark> {
        let found = found.filter(|found| found.owner == self.mark.owner)?;
        if self.mark.cluster == Mark::NOWHERE {
            return Some(found.clone());
        }
        let same_origin = found.cluster == self.mark.cluster && found.namespace == self.mark.namespace;
        (same_origin || self.succeeds(&found.cluster) || (self.is_local(found) && self.succeeds(&found.namespace)))
            .then(|| Mark { adopted: found.adopted, ..self.mark.clone() })
    }

    /// The mark that `what` should carry from now on, or why we cannot have it.
    pub fn claim(&self, what: &str, found: Option<&Mark>, is_live: impl Fn(&str) -> bool) -> Result<Mark> {
        if let Some(mark) = self.recognise(found) {
            return Ok(mark);
        }
        let situation = match found {
            None => "already exists and has no owner. Set spec.adopt: true to take it over".into(),
            Some(found @ Mark { cluster, owner, .. }) if !self.is_local(found) && !self.succeeds(cluster) => {
                let otherwise =
                    if self.named { "otherwise choose another name" } else { "if not, list it in spec.coexistWith" };
                return Err(Error::conflict(format!(
                    "{what} belongs to {owner} in the cluster {cluster}. If this cluster replaces that one, list \
                     that id in the connection's spec.takeOverFrom; {otherwise}."
                )));
            }
            Some(Mark { owner, namespace, .. }) if *owner == self.mark.owner => format!(
                "was made in an earlier namespace of this name. Set spec.adopt: true, or list {namespace} in the \
                 connection's spec.takeOverFrom, to take it over"
            ),
            Some(Mark { owner, .. }) if is_live(owner) => {
                return Err(Error::conflict(format!(
                    "{what} belongs to {owner}. Choose another name, or delete that resource first."
                )));
            }
            Some(Mark { owner, .. }) => format!("was left behind by {owner}. Set spec.adopt: true to take it over"),
        };
        if self.adopt {
            return Ok(Mark { adopted: true, ..self.mark.clone() });
        }
        Err(Error::conflict(format!("{what} {situation}, or choose another name.")))
    }

    fn is_local(&self, found: &Mark) -> bool {
        [&found.cluster, Mark::NOWHERE].contains(&&*self.mark.cluster)
    }

    fn succeeds(&self, uid: &str) -> bool {
        self.take_over_from.iter().any(|listed| listed == uid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mark(name: &str, cluster: &str, namespace: &str) -> Mark {
        Mark::new(&Key::new("Client", "team", name), cluster, namespace)
    }

    /// Whether the claim of `shop` in cluster `c` and namespace `n` ends in adoption, or else its refusal.
    fn claim(found: Option<&Mark>, adopt: bool, listed: &str) -> Result<bool, String> {
        let claimant = Claimant { mark: &mark("shop", "c", "n"), adopt, take_over_from: &[listed.into()], named: true };
        let claimed = claimant.claim("It", found, |owner| owner.ends_with("/live"));
        claimed.map(|mark| mark.adopted).map_err(|error| error.message)
    }

    #[test]
    fn our_own_mark_is_ours_and_remembers_an_adoption() {
        let ours = mark("shop", "c", "n");
        assert_eq!(claim(Some(&ours), true, ""), Ok(false));
        assert_eq!(claim(Some(&Mark { adopted: true, ..ours }), false, ""), Ok(true));
    }

    #[test]
    fn what_has_no_live_owner_needs_adoption() {
        for found in [None, Some(mark("gone", "c", "n")), Some(mark("shop", "c", "earlier"))] {
            assert!(claim(found.as_ref(), false, "").unwrap_err().contains("spec.adopt"));
            assert_eq!(claim(found.as_ref(), true, ""), Ok(true));
        }
    }

    #[test]
    fn adoption_takes_nothing_from_a_live_resource_or_another_cluster() {
        assert!(claim(Some(&mark("live", "c", "n")), true, "").unwrap_err().contains("Client/team/live"));
        assert!(claim(Some(&mark("live", "old", "x")), true, "old").unwrap_err().contains("Client/team/live"));
        assert!(claim(Some(&mark("shop", "other", "x")), true, "x").unwrap_err().contains("cluster other"));
    }

    #[test]
    fn a_listed_cluster_or_namespace_is_succeeded_without_adoption() {
        assert_eq!(claim(Some(&mark("shop", "old", "x")), false, "old"), Ok(false));
        assert_eq!(claim(Some(&mark("shop", "c", "earlier")), false, "earlier"), Ok(false));
    }

    proptest::proptest! {
        #![proptest_config(fairlead_fuzz::seeded(256))]

        #[test]
        fn any_name_gives_a_short_distinct_mark_that_reads_back(name in "[a-z.-]{1,252}", adopted: bool) {
            let ours = Mark { adopted, ..mark(&name, "c", "n") };
            let entries = ours.entries();
            assert!(ours.owner.len() <= LONGEST_OWNER);
            assert_ne!(ours.owner, mark(&format!("{name}x"), "c", "n").owner);
            assert_eq!(Mark::read(|key| entries.get(key).map(String::as_str)), Some(ours));
        }
    }
}
