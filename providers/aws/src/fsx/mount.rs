//! How each type of storage is mounted: by hand, and by its CSI driver.

use serde_json::{Value, json};

const NFS_OPTIONS: &[&str] = &["nfsvers=4.1", "rsize=1048576", "wsize=1048576", "timeo=600"];
/// Without noserverino, the SMB client can corrupt data.
const SMB_OPTIONS: &[&str] =
    &["dir_mode=0777", "file_mode=0777", "noperm", "mfsymlinks", "cache=strict", "noserverino"];

/// How a thing is mounted.
pub enum Mount<'a> {
    Lustre {
        id: &'a str,
        host: &'a str,
        name: &'a str,
    },
    /// The root volume has no path.
    OpenZfs {
        id: &'a str,
        host: &'a str,
        path: Option<&'a str>,
    },
    Nfs {
        id: &'a str,
        host: &'a str,
        path: &'a str,
    },
    Smb {
        id: &'a str,
        host: &'a str,
    },
}

impl Mount<'_> {
    /// What mounts it outside Kubernetes.
    pub fn command(&self) -> String {
        let nfs = |host, path| format!("mount -t nfs -o nfsvers=4.1 {} /mnt/fsx", quote(&format!("{host}:{path}")));
        match *self {
            Self::Lustre { host, name, .. } => format!("mount -t lustre -o relatime,flock {host}@tcp:/{name} /mnt/fsx"),
            Self::OpenZfs { host, path, .. } => nfs(host, path.unwrap_or("/fsx")),
            Self::Nfs { host, path, .. } => nfs(host, path),
            Self::Smb { host, .. } => format!(r"net use Z: \\{host}\share"),
        }
    }

    /// The volume's `csi`, and the usual mount options.
    pub fn source(&self) -> (Value, &'static [&'static str]) {
        const OPENZFS: &str = "fsx.openzfs.csi.aws.com";
        let (driver, handle, attributes, options): (_, String, _, &[&str]) = match *self {
            Self::Lustre { id, host, name } => {
                ("fsx.csi.aws.com", id.into(), json!({"dnsname": host, "mountname": name}), &["flock"])
            }
            Self::OpenZfs { id, host, path: None } => {
                (OPENZFS, id.into(), json!({"DNSName": host, "ResourceType": "filesystem"}), NFS_OPTIONS)
            }
            Self::OpenZfs { id, host, path } => (
                OPENZFS,
                id.into(),
                json!({"DNSName": host, "ResourceType": "volume", "VolumePath": path}),
                NFS_OPTIONS,
            ),
            Self::Nfs { id, host, path } => (
                "nfs.csi.k8s.io",
                format!("{host}#{path}##{id}"),
                json!({"server": host, "share": path}),
                &NFS_OPTIONS[..1],
            ),
            Self::Smb { id, host } => {
                ("smb.csi.k8s.io", id.into(), json!({"source": format!("//{host}/share")}), SMB_OPTIONS)
            }
        };
        (json!({"driver": driver, "volumeHandle": handle, "volumeAttributes": attributes}), options)
    }
}

/// A junction path is the user's text, and must stay one word to a shell.
fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into()
}
