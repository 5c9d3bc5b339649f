//! What a real login takes: a directory with people in it, a proxy before an application, and a browser.

use std::{collections::BTreeMap, process::Command};

use anyhow::{Context, Result, bail};
use reqwest::{blocking::Client, header, redirect::Policy};
use url::Url;

use crate::{PATIENCE, Process, Scratch, free_port, install, process::random_word};

/// A running OpenLDAP for `dc=example,dc=com`, with one person below `ou=people`.
pub struct Directory {
    /// Its address.
    pub url: String,
    /// The password of `cn=admin`.
    pub password: String,
    _process: Process,
    _scratch: Scratch,
}

impl Directory {
    /// Starts it, with a person of this name and password.
    pub fn start(person: &str, password: &str) -> Result<Self> {
        let (home, scratch, port, secret) =
            (install::openldap()?.context("slapd needs apt")?, Scratch::new()?, free_port()?, random_word());
        let schemas = ["core", "cosine", "inetorgperson"]
            .map(|it| format!("include {}/etc/ldap/schema/{it}.schema\n", home.display()));
        let database = format!(
            "modulepath {}/usr/lib/ldap\nmoduleload back_mdb\ndatabase mdb\nsuffix dc=example,dc=com\nrootdn cn=admin,dc=example,dc=com\nrootpw {secret}\ndirectory .\n",
            home.display()
        );
        let config = scratch.write("slapd.conf", &(schemas.concat() + &database))?;
        let entries = format!(
            "dn: dc=example,dc=com\nobjectClass: domain\n\n\
             dn: ou=people,dc=example,dc=com\nobjectClass: organizationalUnit\n\n\
             dn: uid={person},ou=people,dc=example,dc=com\nobjectClass: inetOrgPerson\ncn: Dora\nsn: Directory\n\
             mail: {person}@example.com\ntitle: Captain\nuserPassword: {password}\n"
        );
        let slapd = |arguments: &[&str]| {
            let mut command = Command::new(home.join("usr/sbin/slapd"));
            command.env("LD_LIBRARY_PATH", home.join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH)));
            command.args(arguments).args(["-f", &config]).current_dir(scratch.path());
            command
        };
        let loaded = slapd(&["-T", "add", "-l", &scratch.write("people.ldif", &entries)?]).output()?;
        anyhow::ensure!(loaded.status.success(), "slapadd failed: {}", String::from_utf8_lossy(&loaded.stderr));

        let url = format!("ldap://127.0.0.1:{port}");
        let mut process = Process::spawn(&mut slapd(&["-d", "0", "-h", &url]), scratch.path().join("slapd.log"))?;
        process.await_port(port)?;
        Ok(Self { url, password: secret, _process: process, _scratch: scratch })
    }
}

/// A running oauth2-proxy.
pub struct Proxy {
    _process: Process,
    _scratch: Scratch,
}

impl Proxy {
    /// Starts it at `http://127.0.0.1:port`, knowing nothing of Keycloak but the variables in `environment`.
    pub fn start(port: u16, environment: &BTreeMap<String, String>) -> Result<Self> {
        let (scratch, mut command) = (Scratch::new()?, install::oauth2_proxy()?);
        let flags = format!(
            "--provider=oidc --http-address=127.0.0.1:{port} --redirect-url=http://127.0.0.1:{port}/oauth2/callback \
             --cookie-secret={:x<32} --cookie-secure=false --email-domain=* --skip-provider-button --upstream=static://200 \
             --code-challenge-method=S256 --set-xauthrequest --pass-access-token",
            random_word()
        );
        command.args(flags.split(' ')).env_clear().envs(environment);
        let mut process = Process::spawn(&mut command, scratch.path().join("proxy.log"))?;
        process.await_port(port)?;
        Ok(Self { _process: process, _scratch: scratch })
    }
}

/// Follows redirects on loopback, and keeps cookies. Keycloak's are `Secure` even over HTTP, which real jars refuse.
pub struct Browser {
    http: Client,
    cookies: BTreeMap<String, String>,
}

/// Where a browser ended up.
pub struct Page {
    /// The last address.
    pub url: Url,
    /// The last reply's headers.
    pub headers: header::HeaderMap,
    /// Its body.
    pub text: String,
}

impl Browser {
    /// One with no cookies.
    pub fn new() -> Result<Self> {
        Ok(Self {
            http: Client::builder().redirect(Policy::none()).timeout(PATIENCE).build()?,
            cookies: BTreeMap::new(),
        })
    }

    /// Opens an address, and fills in the login form that it leads to.
    pub fn log_in(&mut self, url: &str, username: &str, password: &str) -> Result<Page> {
        let page = self.open(url, &[])?;
        let action = page.text.split("action=\"").nth(1).and_then(|rest| rest.split('"').next());
        let action = action.with_context(|| format!("no form at {}: {}", page.url, page.text))?.replace("&amp;", "&");
        self.open(&action, &[("username", username), ("password", password)])
    }

    /// Opens an address, posting the form if it has fields.
    pub fn open(&mut self, url: &str, mut form: &[(&str, &str)]) -> Result<Page> {
        let mut url = Url::parse(url)?;
        for _ in 0..10 {
            anyhow::ensure!(url.host_str() == Some("127.0.0.1"), "{url} is not on loopback");
            let request =
                if form.is_empty() { self.http.get(url.clone()) } else { self.http.post(url.clone()).form(form) };
            let cookies: Vec<&str> = self.cookies.values().map(String::as_str).collect();
            let reply = request.header(header::COOKIE, cookies.join("; ")).send()?;
            for cookie in reply.headers().get_all(header::SET_COOKIE) {
                let pair = cookie.to_str()?.split(';').next().unwrap_or_default();
                self.cookies.insert(pair.split('=').next().unwrap_or_default().into(), pair.into());
            }
            match reply.headers().get(header::LOCATION) {
                Some(next) => (url, form) = (url.join(next.to_str()?)?, &[]),
                None => return Ok(Page { url, headers: reply.headers().clone(), text: reply.text()? }),
            }
        }
        bail!("too many redirects")
    }
}
