//! Why the operator cannot start. All later errors belong to one resource, and go into its status.

use fairlead_core::Rights;

/// Why the operator cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The kubeconfig cannot be turned into a client.
    #[error("cannot use the Kubernetes configuration: {0}")]
    Configuration(#[from] kube::Error),
    /// The first call to the API server failed.
    #[error("cannot use the API server. {0}")]
    Unidentified(String),
    /// A CustomResourceDefinition is not installed.
    #[error(
        "the cluster does not know {0}. Install the CRDs: fairlead crds | kubectl apply --server-side -f -, or leave its provider out of --providers"
    )]
    MissingDefinition(&'static str),
    /// The operator's account is not allowed all that its kinds need.
    #[error("this account lacks rights. Give it these rules in a ClusterRole, or name fewer --providers: [{0}]")]
    Unauthorized(Rights),
    /// The API server refused a listing all the same.
    #[error("the API server refused a listing: {0}. Check the operator's account")]
    Refused(String),
    /// The Lease cannot be had.
    #[error(
        "cannot hold a Lease in the namespace {namespace}: {cause}. Create that namespace and allow get, list, watch, \
         create and update on its leases, or pass another with --namespace"
    )]
    NoLease {
        /// Where it was tried.
        namespace: String,
        /// What the API server said.
        cause: String,
    },
}
