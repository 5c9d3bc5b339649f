//! FSx's operations, taking and giving JSON.

mod json;
mod shapes;

use aws_sdk_fsx::types::{Filter, FilterName};
use fairlead_core::{Error, Result, Strings};
use serde_json::{Value, json};

use self::json::{ToJson, fill};
use super::fields;
use crate::{
    client::Client,
    fault::{Fault, Whole},
    tags,
};

/// A sort of thing that FSx lists.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Collection {
    FileSystems,
    Volumes,
    Svms,
    Associations,
    Backups,
}

impl Collection {
    /// The field with a thing's id, which is also its label in a place.
    pub const fn id(self) -> &'static str {
        match self {
            Self::FileSystems => "fileSystemId",
            Self::Volumes => "volumeId",
            Self::Svms => "storageVirtualMachineId",
            Self::Associations => "associationId",
            Self::Backups => "backupId",
        }
    }

    /// Whether descriptions show tags. For the others AWS's model says so too, wrongly.
    pub fn shows_tags(self) -> bool {
        !matches!(self, Self::Volumes | Self::Svms)
    }

    /// One page of all things, or the one with this id. Also gives the token of the next page.
    pub async fn page(
        self,
        client: &Client,
        id: Option<&str>,
        token: Option<String>,
    ) -> Result<(Vec<Value>, Option<String>)> {
        let ids = id.map(|id| vec![id.to_owned()]);
        macro_rules! page {
            ($call:expr, $list:ident) => {
                client
                    .call($call.set_next_token(token).customize().interceptor(Whole).send())
                    .await
                    .map(|reply| (reply.$list().iter().map(ToJson::to_json).collect(), reply.next_token))
            };
        }
        let fsx = &client.fsx;
        let page = match self {
            Self::FileSystems => page!(fsx.describe_file_systems().set_file_system_ids(ids), file_systems),
            Self::Volumes => page!(fsx.describe_volumes().set_volume_ids(ids), volumes),
            Self::Svms => page!(
                fsx.describe_storage_virtual_machines().set_storage_virtual_machine_ids(ids),
                storage_virtual_machines
            ),
            Self::Associations => {
                page!(fsx.describe_data_repository_associations().set_association_ids(ids), associations)
            }
            Self::Backups => {
                // Automatic ones are many, and never made by a resource.
                let filter = Filter::builder().name(FilterName::BackupType).values("USER_INITIATED").build();
                page!(
                    fsx.describe_backups().set_filters(id.is_none().then(|| vec![filter])).set_backup_ids(ids),
                    backups
                )
            }
        };
        match page {
            Err(Fault { code, .. }) if id.is_some() && code.ends_with("NotFound") => Ok((Vec::new(), None)),
            page => Ok(page?),
        }
    }
}

/// The tags of a thing whose description has none.
pub async fn list_tags(client: &Client, arn: &str) -> Result<Strings> {
    let (mut tags, mut token) = (Strings::new(), None);
    loop {
        let request = client.fsx.list_tags_for_resource().resource_arn(arn).set_next_token(token);
        let page = match client.call(request.customize().interceptor(Whole).send()).await {
            // The thing has just gone, which the next description will show.
            Err(Fault { code, .. }) if code == "ResourceNotFound" => Err(Error::interrupted(code))?,
            page => page?,
        };
        tags.extend(tags_in(&page.tags.unwrap_or_default().to_json()));
        token = page.next_token;
        if token.is_none() {
            return Ok(tags);
        }
    }
}

pub fn tags_in(list: &Value) -> Strings {
    let entry = |tag: &Value| (fields::text(tag, "key").into(), fields::text(tag, "value").into());
    fields::list(list).iter().map(entry).collect()
}

pub fn tag_list(tags: &Strings) -> Value {
    tags.iter().map(|(key, value)| json!({"key": key, "value": value})).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    Create(Collection),
    Update(Collection),
    Delete(Collection),
    Restore,
    AddAliases,
    RemoveAliases,
    Tag,
    Untag,
}

/// One write, with its request. That may hold passwords.
pub struct Call(pub Write, pub Value);

impl Call {
    /// The calls that carry out an edit of a thing's tags.
    pub fn for_tags(arn: &str, edit: &tags::Edit) -> Vec<Self> {
        let removal = Self(Write::Untag, json!({"resourceARN": arn, "tagKeys": edit.remove}));
        let addition = Self(Write::Tag, json!({"resourceARN": arn, "tags": tag_list(&edit.set)}));
        let calls = [(!edit.remove.is_empty()).then_some(removal), (!edit.set.is_empty()).then_some(addition)];
        calls.into_iter().flatten().collect()
    }

    /// Gives the description of what was created, or else null.
    pub async fn make(self, client: &Client) -> Result<Value> {
        let passwords = fields::flatten(&self.1).into_iter().filter(|(path, _)| fields::is_password(path));
        let passwords: Vec<String> = passwords.filter_map(|(_, text)| text.as_str().map(String::from)).collect();
        Box::pin(self.send(client)).await.map_err(|error| error.redacting(passwords.iter().map(String::as_str)))
    }

    async fn send(self, client: &Client) -> Result<Value> {
        use Collection::{Associations, Backups, FileSystems, Svms, Volumes};
        use Write::{Create, Delete, Update};
        let Self(write, request) = self;
        macro_rules! send {
            ($operation:ident { $($field:ident)* }) => {
                send!(@ $operation $($field)*).map(|_| Value::Null)
            };
            ($operation:ident { $($field:ident)* } -> $made:ident) => {
                send!(@ $operation $($field)*).map(|reply| reply.$made.as_ref().map_or(Value::Null, ToJson::to_json))
            };
            (@ $operation:ident $($field:ident)*) => {
                client.call(fill!(client.fsx.$operation(), request, $($field)*).send()).await
            };
        }
        Ok(match write {
            Create(FileSystems) => send!(create_file_system {
                client_request_token tags file_system_type file_system_type_version storage_capacity storage_type
                subnet_ids security_group_ids kms_key_id network_type lustre_configuration open_zfs_configuration
                ontap_configuration windows_configuration
            } -> file_system),
            Write::Restore => send!(create_file_system_from_backup {
                client_request_token tags backup_id file_system_type_version storage_capacity storage_type subnet_ids
                security_group_ids kms_key_id network_type lustre_configuration open_zfs_configuration
                windows_configuration
            } -> file_system),
            Update(FileSystems) => send!(update_file_system {
                file_system_id file_system_type_version storage_capacity storage_type network_type lustre_configuration
                open_zfs_configuration ontap_configuration windows_configuration
            }),
            Delete(FileSystems) => send!(delete_file_system {
                file_system_id lustre_configuration open_zfs_configuration windows_configuration
            }),
            Write::AddAliases => send!(associate_file_system_aliases { file_system_id aliases }),
            Write::RemoveAliases => send!(disassociate_file_system_aliases { file_system_id aliases }),

            Create(Volumes) => send!(create_volume {
                client_request_token tags name volume_type open_zfs_configuration ontap_configuration
            } -> volume),
            Update(Volumes) => send!(update_volume { volume_id name open_zfs_configuration ontap_configuration }),
            Delete(Volumes) => send!(delete_volume { volume_id ontap_configuration }),

            Create(Svms) => send!(create_storage_virtual_machine {
                client_request_token tags file_system_id name svm_admin_password active_directory_configuration
                root_volume_security_style
            } -> storage_virtual_machine),
            Update(Svms) => send!(update_storage_virtual_machine {
                storage_virtual_machine_id svm_admin_password active_directory_configuration
            }),
            Delete(Svms) => send!(delete_storage_virtual_machine { storage_virtual_machine_id }),

            Create(Associations) => send!(create_data_repository_association {
                client_request_token tags file_system_id file_system_path data_repository_path
                batch_import_meta_data_on_create imported_file_chunk_size s3
            } -> association),
            Update(Associations) => {
                send!(update_data_repository_association { association_id imported_file_chunk_size s3 })
            }
            Delete(Associations) => {
                send!(delete_data_repository_association { association_id delete_data_in_file_system })
            }

            Create(Backups) => send!(create_backup { client_request_token tags file_system_id volume_id } -> backup),
            Update(Backups) => {
                return Err(Error::immutable("A backup cannot change. Put the spec back."));
            }
            Delete(Backups) => send!(delete_backup { backup_id }),

            Write::Tag => send!(tag_resource { resource_arn tags }),
            Write::Untag => send!(untag_resource { resource_arn tag_keys }),
        }?)
    }
}
