//! The SDK's clients for one account and region, which call at the connection's pace.

use aws_config::SdkConfig;
use aws_sdk_sts::error::{ProvideErrorMetadata, SdkError};
use fairlead_core::{Error, Pace, Place, Result};
use parking_lot::Mutex;

use crate::{
    fault::{Fault, NOT_AWS, Whole},
    places::{ACCOUNT, REGION},
};

pub struct Client {
    pub fsx: aws_sdk_fsx::Client,
    pub iam: aws_sdk_iam::Client,
    pub region: String,
    sts: aws_sdk_sts::Client,
    /// The account that the credentials last turned out to be for.
    account: Mutex<Option<String>>,
    pace: Pace,
}

impl Client {
    pub fn new(config: &SdkConfig, region: String, pace: Pace) -> Self {
        let iam = aws_sdk_iam::config::Builder::from(config).interceptor(Whole).build();
        Self {
            fsx: aws_sdk_fsx::Client::new(config),
            iam: aws_sdk_iam::Client::from_conf(iam),
            sts: aws_sdk_sts::Client::new(config),
            region,
            account: Mutex::default(),
            pace,
        }
    }

    /// Makes a call of the SDK, in its turn.
    pub fn call<T, E: ProvideErrorMetadata + std::error::Error + 'static>(
        &self,
        call: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> impl Future<Output = Result<T, Fault>> {
        // The SDK's futures take tens of kilobytes, which would add up in every pass.
        let call = Box::pin(call);
        async {
            let _call = self.pace.wait().await;
            call.await.map_err(|error| Fault::of(&error))
        }
    }

    /// Asks which account the credentials are for.
    pub async fn identify(&self) -> Result<String> {
        let account = self.call(self.sts.get_caller_identity().send()).await?.account;
        let account = account.ok_or_else(|| Error::unavailable(NOT_AWS))?;
        *self.account.lock() = Some(account.clone());
        Ok(account)
    }

    /// Refuses a place in another account or region, where everything would seem to have been deleted.
    pub async fn check_reach(&self, place: &Place) -> Result<()> {
        let known = self.account.lock().clone();
        let account = if let Some(account) = known { account } else { self.identify().await? };
        for (label, what, reached) in [(ACCOUNT, "account", &account), (REGION, "region", &self.region)] {
            if let Some(pinned) = place.get(label).filter(|pinned| pinned != reached) {
                return Err(Error::immutable(format!(
                    "This lives in the {what} {pinned}, but its connection now leads to {reached}. Put the \
                     connection's spec.region and credentials back."
                )));
            }
        }
        Ok(())
    }
}
