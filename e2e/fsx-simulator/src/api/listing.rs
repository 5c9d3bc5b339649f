//! The Describe operations: ids, filters and pages.

use serde_json::{Value, json};

use super::Context;
use crate::faults::Faults;
use crate::json::Json;
use crate::model::{Kind, Resource};
use crate::refusal::{Evidence::Documented, Outcome, Refusal};

const LONGEST_PAGE: usize = 100;

/// Reads from a resource the value that a filter compares.
type Reader = fn(&Resource) -> &str;

/// One missing id fails the whole batch. Evidence: assumed.
pub(super) fn describe(cx: &mut Context, kind: Kind, request: &Value) -> Outcome<Value> {
    let ids = request.texts(&format!("{}Ids", kind.noun()));
    for id in &ids {
        cx.visible(kind, id)?;
    }
    let filters = request.list("Filters").iter().map(|filter| Ok((reader(kind, filter)?, filter.texts("Values"))));
    let filters = filters.collect::<Outcome<Vec<_>>>()?;
    let pager = if ids.is_empty() { Pager::for_listing(request, cx.faults) } else { Pager::orderly(request) };

    let matches = cx
        .store
        .all(kind)
        .filter(|resource| resource.is_visible(cx.now, cx.faults.listing_lag))
        .filter(|resource| ids.is_empty() || ids.contains(&resource.id()))
        .filter(|resource| filters.iter().all(|(read, values)| values.contains(&read(resource))))
        .map(|resource| (resource.serial, resource));
    pager.reply(&format!("{}s", kind.noun()), matches, |resource| resource.describe(cx.now))
}

fn reader(kind: Kind, filter: &Value) -> Outcome<Reader> {
    Ok(match (kind, filter.text("Name")) {
        (Kind::Volume | Kind::Svm | Kind::Association | Kind::Backup, "file-system-id") => Resource::file_system_id,
        (Kind::Volume, "storage-virtual-machine-id") => {
            |volume| volume.description.text("OntapConfiguration.StorageVirtualMachineId")
        }
        (Kind::Association, "data-repository-type") => |_| "S3",
        (Kind::Backup, "backup-type") => |backup| backup.description.text("Type"),
        (Kind::Backup, "volume-id") => |backup| backup.description.text("Volume.VolumeId"),
        (Kind::Backup, "file-system-type") => |backup| {
            let volume_type = backup.description.at("Volume.VolumeType").as_str();
            volume_type.unwrap_or(backup.description.text("FileSystem.FileSystemType"))
        },
        (_, name) => return Err(Refusal::bad_request(Documented, format!("The filter '{name}' is not supported."))),
    })
}

/// Cuts one page out of a listing. Its token is the rank of the next item, so nothing is skipped or repeated when
/// other items come and go between pages.
pub(super) struct Pager<'a> {
    token: Option<&'a str>,
    length: usize,
    shuffled: bool,
}

impl<'a> Pager<'a> {
    fn orderly(request: &'a Value) -> Self {
        let asked = usize::try_from(request.number("MaxResults")).ok().filter(|asked| *asked > 0);
        let length = asked.unwrap_or(LONGEST_PAGE).min(LONGEST_PAGE);
        Self { token: request["NextToken"].as_str(), length, shuffled: false }
    }

    /// A listing has no order, and a page can be short and still have a token. Evidence: documented.
    pub fn for_listing(request: &'a Value, faults: &mut Faults) -> Self {
        let orderly = Self::orderly(request);
        let Some(longest) = faults.short_pages else {
            return orderly;
        };
        Self { length: faults.page_dice.usize(0..=longest.clamp(1, orderly.length)), shuffled: true, ..orderly }
    }

    /// The reply with this page of `items`, each of which comes with a serial number, under `field`.
    pub fn reply<T>(
        &self,
        field: &str,
        items: impl Iterator<Item = (u64, T)>,
        render: impl Fn(&T) -> Value,
    ) -> Outcome<Value> {
        let start = self.token.map_or(Ok(0), |token| u64::from_str_radix(token, 16));
        let start = start.map_err(|_| Refusal::bad_request(Documented, "The value of NextToken is not valid."))?;
        let rank = |serial| if self.shuffled { fastrand::Rng::with_seed(serial).u64(..) } else { serial };
        let mut rest: Vec<_> = items.map(|(serial, item)| (rank(serial), item)).collect();
        rest.retain(|(rank, _)| *rank >= start);
        rest.sort_by_key(|(rank, _)| *rank);

        let page: Vec<_> = rest.iter().take(self.length).map(|(_, item)| render(item)).collect();
        let mut reply = json!({field: page});
        reply.put("NextToken", rest.get(self.length).map(|(rank, _)| format!("{rank:016x}")));
        Ok(reply)
    }
}
