//! The SDK's configuration: where calls go, and as whom.

use std::{env, time::Duration};

use aws_config::{BehaviorVersion, Region, SdkConfig, retry::RetryConfig, timeout::TimeoutConfig};
use aws_credential_types::{
    Credentials,
    credential_fn::provide_credentials_fn,
    provider::{SharedCredentialsProvider, error::CredentialsError},
};
use aws_sdk_sts::{Client, types};
use fairlead_core::{Error, Key, Lookup, Result, spec::SecretName};
use secrecy::ExposeSecret;

use crate::{
    fault::Fault,
    spec::{AssumeRole, Spec},
};

const DEADLINE: Duration = Duration::from_secs(30);
const SESSION: &str = "fairlead";

pub async fn configure(spec: &Spec, lookup: &dyn Lookup) -> Result<SdkConfig> {
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .region(Region::new(spec.region.clone()))
        // The scheduler retries. A retry by the SDK could also repeat a creation.
        .retry_config(RetryConfig::disabled())
        .timeout_config(TimeoutConfig::builder().operation_timeout(DEADLINE).build());
    if let Some(url) = &spec.endpoint_url {
        loader = loader.endpoint_url(url);
    }
    if let Some(secret) = &spec.credentials_secret_ref {
        loader = loader.credentials_provider(from_secret(secret, lookup).await?);
    }
    let mut config = Box::pin(loader.load()).await;

    // The default chain would send a web identity to the real STS, whatever the endpoint.
    let takes_web_identity = spec.credentials_secret_ref.is_none() && env::var_os("AWS_ACCESS_KEY_ID").is_none();
    if let (Ok(role), Ok(file)) = (env::var("AWS_ROLE_ARN"), env::var("AWS_WEB_IDENTITY_TOKEN_FILE"))
        && takes_web_identity
        && spec.endpoint_url.is_some()
    {
        config = config.to_builder().credentials_provider(web_identity(Client::new(&config), role, file)).build();
    }
    if let Some(role) = &spec.assume_role {
        config = config.to_builder().credentials_provider(assumed(Client::new(&config), role.clone())).build();
    }
    Ok(config)
}

async fn from_secret(secret: &SecretName, lookup: &dyn Lookup) -> Result<Credentials> {
    const TOKEN: &str = "AWS_SESSION_TOKEN";
    let read = async |key| {
        let value = secret.read("spec.credentialsSecretRef", key, lookup).await?;
        Ok::<_, Error>(value.text.expose_secret().to_owned())
    };
    let (id, key) = (read("AWS_ACCESS_KEY_ID").await?, read("AWS_SECRET_ACCESS_KEY").await?);
    let stored = lookup.secret(&Key::new("Secret", &secret.namespace, &secret.name)).await?;
    let token = if stored.is_some_and(|it| it.data().contains_key(TOKEN)) { Some(read(TOKEN).await?) } else { None };
    Ok(Credentials::new(id, key, token, None, SESSION))
}

fn assumed(sts: Client, role: AssumeRole) -> SharedCredentialsProvider {
    SharedCredentialsProvider::new(provide_credentials_fn(move || {
        let call = sts.assume_role().role_arn(&*role.role_arn).role_session_name(SESSION);
        let call = call.set_external_id(role.external_id.clone());
        async {
            let reply = call.send().await.map_err(|error| Fault::of(&error));
            session(reply.map(|reply| reply.credentials), "Check spec.assumeRole, and that role's trust policy.")
        }
    }))
}

fn web_identity(sts: Client, role: String, file: String) -> SharedCredentialsProvider {
    SharedCredentialsProvider::new(provide_credentials_fn(move || {
        let call = sts.assume_role_with_web_identity().role_arn(&role).role_session_name(SESSION);
        let token = std::fs::read_to_string(&file).map_err(CredentialsError::provider_error);
        async {
            let reply = call.web_identity_token(token?.trim()).send().await.map_err(|error| Fault::of(&error));
            session(reply.map(|reply| reply.credentials), "Check the trust policy of the role in AWS_ROLE_ARN.")
        }
    }))
}

fn session(reply: Result<Option<types::Credentials>, Fault>, advice: &str) -> Result<Credentials, CredentialsError> {
    let granted = reply.map_err(Error::from).and_then(|it| it.ok_or_else(|| Error::failed("STS gave no credentials")));
    let granted = granted.map_err(|error| CredentialsError::provider_error(error.advising(advice)))?;
    let expiry = granted.expiration.try_into().ok();
    Ok(Credentials::new(granted.access_key_id, granted.secret_access_key, Some(granted.session_token), expiry, SESSION))
}

#[cfg(test)]
mod tests {
    use aws_credential_types::provider::ProvideCredentials;
    use fairlead_lab::{Moto, Scratch};

    use super::*;

    #[test]
    fn a_web_identity_is_exchanged_at_the_connections_endpoint() {
        let (moto, scratch) = (Moto::start().unwrap(), Scratch::new().unwrap());
        let config = aws_sdk_sts::Config::builder()
            .behavior_version_latest()
            .region(Region::new("eu-west-1"))
            .credentials_provider(Credentials::new("fake", "fake", None, None, "test"))
            .endpoint_url(&moto.url);
        let (role, token) =
            ("arn:aws:iam::123456789012:role/irsa".into(), scratch.write("token", "a-token\n").unwrap());
        let provider = web_identity(Client::from_conf(config.build()), role, token);
        let session = tokio::runtime::Runtime::new().unwrap().block_on(provider.provide_credentials()).unwrap();
        assert!(session.session_token().is_some() && session.expiry().is_some());
    }
}
