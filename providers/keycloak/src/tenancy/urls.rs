//! The guard on URLs.

use fairlead_core::Result;
use url::{Host, Url};

use super::{Tenancy, never};

/// Who goes to a URL.
#[derive(Clone, Copy, PartialEq)]
pub enum Visitor {
    Browser,
    /// Keycloak, for which loopback is its own machine.
    Server,
}

#[derive(Debug, PartialEq)]
enum Destination {
    Loopback,
    Https(String),
}

impl Tenancy {
    pub(super) fn check_url(&self, path: &str, url: &str, root: &str, visitor: Visitor) -> Result<()> {
        // Nothing, the redirect URIs, and none.
        if url.is_empty() || ["+", "-"].contains(&url) && (path == "webOrigins" || path.ends_with("redirect.uris")) {
            return Ok(());
        }
        let what = format!("spec.{path} has {url:?}");
        match destination(&if url.starts_with('/') { format!("{root}{url}") } else { url.into() }) {
            None => never(
                true,
                &format!("{what}, not a plain https URL with a host, and at most a * at the end of its path"),
            ),
            Some(Destination::Loopback) => {
                never(visitor == Visitor::Server, &format!("{what}, on Keycloak's own machine"))?;
                self.require(self.grant.allow_loopback_redirects, &what, "allowLoopbackRedirects")
            }
            Some(Destination::Https(host)) => {
                let is_listed = self.grant.hosts.iter().any(|pattern| matches(pattern, &host));
                self.require(is_listed, &format!("{what}, on the host {host}"), "hosts")
                    .map_err(|error| error.advising(&format!("It allows {:?}.", self.grant.hosts)))
            }
        }
    }
}

/// Where a URL leads, if every parser and Keycloak's matching of prefixes would agree on that.
fn destination(text: &str) -> Option<Destination> {
    let url = Url::parse(text).ok()?;
    let host = url.host_str()?;
    let rest = text.to_ascii_lowercase();
    let rest = rest.strip_prefix(&format!("{}://{host}", url.scheme()))?;
    let path = rest.strip_prefix(':').map_or(rest, |port| port.trim_start_matches(|it: char| it.is_ascii_digit()));
    let is_plain = |character: char| character.is_ascii_graphic() && !"\\*{}#".contains(character);
    let is_path =
        path.is_empty() || path.starts_with('/') && path.strip_suffix('*').unwrap_or(path).chars().all(is_plain);
    if !is_path || !host.chars().all(|it| it.is_ascii_alphanumeric() || "-.[]:".contains(it)) {
        return None;
    }
    let is_loopback = match url.host()? {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    };
    match url.scheme() {
        "http" | "https" if is_loopback => Some(Destination::Loopback),
        "https" => Some(Destination::Https(host.into())),
        _ => None,
    }
}

fn matches(pattern: &str, host: &str) -> bool {
    let pattern = pattern.to_ascii_lowercase();
    match pattern.strip_prefix('*').filter(|domain| domain.starts_with('.')) {
        Some(domain) => host.strip_suffix(domain).is_some_and(|labels| !labels.is_empty()),
        None => pattern == host,
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use proptest::prelude::*;

    use super::*;

    fn is_allowed(url: &str) -> bool {
        matches!(destination(url), Some(Destination::Https(host)) if matches("*.team.example.com", &host))
    }

    #[test]
    fn only_a_plain_url_on_a_listed_host_passes() {
        for url in
            ["https://a.team.example.com", "https://A.b.team.example.com:8443/cb?x=1", "https://a.team.example.com/*"]
        {
            assert!(is_allowed(url), "{url}");
        }
        for url in [
            "*",
            "/*",
            "http://a.team.example.com",
            "https://team.example.com",
            "https://evilteam.example.com",
            "https://*.team.example.com/",
            "https://a.team.example.com*",
            "https://a.team.example.com:*",
            "https://a.team.example.com.evil.com/",
            "https://a.team.example.com@evil.com/",
            "https://evil.com\\@a.team.example.com/",
            "https://evil.com#.team.example.com",
            "https://a.team.example.com:1@a.team.example.com/",
            "https://a%2eteam.example.com/",
            " https://a.team.example.com",
            "https://a.team.example.com/${authBaseUrl}",
        ] {
            assert!(!is_allowed(url), "{url}");
        }
    }

    proptest! {
        #![proptest_config(fairlead_fuzz::seeded(5000))]

        #[test]
        fn whatever_passes_stays_on_a_listed_host_however_its_wildcard_is_filled(
            url in r"(https://|https:/|http://|https://)(a\.team\.example\.com|evil\.com|[@:/\\#?*.%\t]|443){1,5}",
            filling in r"(@|\.|evil\.com|/|:){0,4}",
        ) {
            if is_allowed(&url) {
                let filled = Url::parse(&url.replace('*', &filling)).unwrap();
                prop_assert!(filled.scheme() == "https" && filled.username().is_empty(), "{}", url);
                prop_assert!(filled.host_str().unwrap().ends_with(".team.example.com"), "{}", url);
            }
        }

        #[test]
        fn every_ordinary_url_on_a_listed_host_passes(url in r"https://[a-w][a-z0-9]{0,8}\.team\.example\.com(:8443)?(/[a-z0-9._~-]{0,8}){0,3}(/\*)?") {
            prop_assert!(is_allowed(&url));
        }
    }

    proptest! {
        #![proptest_config(fairlead_fuzz::seeded(2000))]

        #[test]
        fn a_pattern_admits_only_hosts_with_its_labels_and_loopback_is_never_among_them(
            pattern in r"(\*\.|\*|\.|)(a|B|b\.a|localhost|1|\*)\.?",
            url in r"(https|HTTPS|http)://((a|b|A|ab|localhost|127\.0\.0\.1|0x7f|1|\[::1\]|%61|ａ|xn--a|\*)[.。@:]?){1,3}(/|/\*|\?a|)",
        ) {
            let Some(destination) = destination(&url) else { return Ok(()) };
            let (parsed, pattern) = (Url::parse(&url).unwrap(), pattern.to_lowercase());
            let host = parsed.host_str().unwrap();
            prop_assert!(parsed.username().is_empty() && parsed.password().is_none() && url.is_ascii());
            let is_loopback = ["localhost", "[::1]"].contains(&host) || host.parse().is_ok_and(|it: Ipv4Addr| it.is_loopback());
            prop_assert_eq!(destination, if is_loopback { Destination::Loopback } else { Destination::Https(host.into()) });
            let [labels, wanted] = [host, &pattern].map(|it| it.split('.').collect::<Vec<_>>());
            let is_below = wanted.len() > 1 && wanted[0] == "*" && labels[1..].ends_with(&wanted[1..]);
            prop_assert_eq!(matches(&pattern, host), labels == wanted || is_below);
        }
    }
}
