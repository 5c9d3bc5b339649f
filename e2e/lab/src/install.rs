//! Installs the lab's programs into a cache folder, once.
//!
//! The folder is `$FAIRLEAD_CACHE`, or else `fairlead-lab` in the user's cache folder.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};

/// The versions of Keycloak that the lab can run, each with its SHA-256 and the features that tests need turned on.
const KEYCLOAKS: [(&str, &str, &str); 2] = [
    ("26.7.3", "77657f30b7e90d70f727712ce1c967f430fd6a5e9f458d32d8c6df0635345f47", "client-secret-rotation"),
    (
        "26.4.7",
        "aca60ab72ae4d67adc6b8fe7fca5e08d16a6bb5e4a4f2ebb54050e3f5503fd2b",
        "client-secret-rotation,client-auth-federated,kubernetes-service-accounts",
    ),
];

/// A JVM that ends within a minute never earns back what its best compiler costs.
const SHORT_LIVED: &str = "-XX:TieredStopAtLevel=1";

/// The version of Keycloak that the lab runs: the newest, or that in `$FAIRLEAD_KEYCLOAK`.
pub fn keycloak_version() -> String {
    env::var("FAIRLEAD_KEYCLOAK").unwrap_or_else(|_| KEYCLOAKS[0].0.into())
}

/// The database of the lab's Keycloak: its own in memory, or `postgres` if `$FAIRLEAD_POSTGRES` is set.
pub fn keycloak_database() -> &'static str {
    if env::var_os("FAIRLEAD_POSTGRES").is_some() { "postgres" } else { "dev-mem" }
}

/// Installs all that any test needs.
pub fn everything() -> Result<()> {
    kubernetes()?;
    moto()?;
    openldap()?;
    oauth2_proxy()?;
    python()?;
    tool("helm")?;
    promtool()?;
    keycloak(keycloak_database()).map(drop)
}

/// A command that runs `helm`, `lua`, `prometheus` or `actionlint`.
pub fn tool(program: &str) -> Result<Command> {
    let packages = ["kubernetes-helm=4", "lua", "prometheus", "actionlint"];
    Ok(Command::new(conda("tools", &packages)?.join("bin").join(program)))
}

/// A command that runs cargo-deny.
pub fn cargo_deny() -> Result<Command> {
    Ok(Command::new(conda("cargo-deny", &["cargo-deny"])?.join("bin/cargo-deny")))
}

/// A command that runs promtool, which conda-forge lacks; or nothing where there is no apt.
pub fn promtool() -> Result<Option<Command>> {
    Ok(debian("prometheus")?.map(|home| Command::new(home.join("usr/bin/promtool"))))
}

/// A folder with slapd, of which conda-forge has only the clients; or nothing where there is no apt.
pub fn openldap() -> Result<Option<PathBuf>> {
    debian("slapd")
}

/// A folder with a package and what it needs unpacked in it. This needs no root, and changes nothing outside the folder.
fn debian(package: &str) -> Result<Option<PathBuf>> {
    let unpack = |home: &Path| {
        for folder in ["lists/partial", "archives/partial"] {
            fs::create_dir_all(home.join(folder))?;
        }
        let places = [("State::lists", "lists"), ("Cache", ""), ("Cache::archives", "archives")];
        let options = places.map(|(option, folder)| format!("-oDir::{option}={}", home.join(folder).display()));
        for action in
            ["update", &format!("install --yes --download-only --reinstall --no-install-recommends {package}")]
        {
            run(Command::new("apt-get").arg("-oDebug::NoLocking=1").args(&options).args(action.split(' ')))?;
        }
        for package in fs::read_dir(home.join("archives"))? {
            let package = package?.path();
            if package.extension().is_some_and(|extension| extension == "deb") {
                run(Command::new("dpkg-deb").arg("--extract").arg(package).arg(home))?;
            }
        }
        Ok(())
    };
    is_installed("apt-get").then(|| cached(package, unpack)).transpose()
}

/// A command that runs oauth2-proxy.
pub fn oauth2_proxy() -> Result<Command> {
    Ok(Command::new(conda("oauth2-proxy", &["oauth2-proxy"])?.join("bin/oauth2-proxy")))
}

/// The folder with Python and what the examples import, its linters, and PostgreSQL.
pub fn python() -> Result<PathBuf> {
    Ok(conda("python-hooks", &["python=3.12", "pydantic=2", "psycopg=3", "postgresql", "ruff", "mypy"])?.join("bin"))
}

/// A folder with OpenTofu in `bin`, and its Keycloak provider in `plugins`.
pub fn opentofu() -> Result<PathBuf> {
    conda("opentofu", &["opentofu", "terraform-provider-keycloak=5.7.0"])
}

/// A command that runs moto's server.
pub fn moto() -> Result<Command> {
    Ok(Command::new(conda("moto-5.1.22", &["moto=5.1.22"])?.join("bin/moto_server")))
}

/// The folder with etcd, kube-apiserver, kube-controller-manager and kubectl.
pub fn kubernetes() -> Result<PathBuf> {
    let packages = ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd"];
    Ok(conda("kubernetes-1.34.3", &packages)?.join("bin"))
}

/// A command that runs Keycloak's `kc.sh`, built for this database.
pub fn keycloak(database: &str) -> Result<Command> {
    let java = conda("openjdk-25", &["openjdk=25"])?.join("lib/jvm");
    let script = |home: &Path| {
        let mut command = Command::new(home.join("bin/kc.sh"));
        command.env("JAVA_HOME", &java);
        command
    };
    let known = KEYCLOAKS.into_iter().find(|known| known.0 == keycloak_version());
    let (version, sha256, features) =
        known.with_context(|| format!("FAIRLEAD_KEYCLOAK must be one of {:?}", KEYCLOAKS.map(|it| it.0)))?;
    let home = cached(&format!("keycloak-{version}-{database}"), |home| {
        fs::create_dir(home)?;
        let archive = download_keycloak(home, &java, version, sha256)?;
        run(Command::new("tar").arg("-xzf").arg(&archive).args(["--strip-components=1", "-C"]).arg(home))?;
        fs::remove_file(archive)?;
        run(script(home).env("JAVA_OPTS_APPEND", SHORT_LIVED).args([
            "build",
            &format!("--db={database}"),
            &format!("--features={features}"),
        ]))
    })?;
    Ok(script(&home))
}

fn download_keycloak(folder: &Path, java: &Path, version: &str, sha256: &str) -> Result<PathBuf> {
    // The machine's own Maven knows its proxies and authorities, so it is preferred.
    let mut maven = Command::new("mvn");
    if !is_installed("mvn") {
        maven = Command::new(conda("maven", &["maven"])?.join("bin/mvn"));
        maven.env("JAVA_HOME", java);
    }
    let artifact = format!("-Dartifact=org.keycloak:keycloak-quarkus-dist:{version}:tar.gz");
    let destination = format!("-DoutputDirectory={}", folder.display());
    run(maven.args(["--batch-mode", "--quiet", "dependency:copy", &artifact, &destination]).current_dir(folder))?;

    let archive = folder.join(format!("keycloak-quarkus-dist-{version}.tar.gz"));
    let digest = hex::encode(Sha256::digest(fs::read(&archive)?));
    ensure!(digest == sha256, "the Keycloak archive has the SHA-256 {digest}, not {sha256}");
    Ok(archive)
}

/// An environment with these packages from conda-forge.
pub fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    cached(name, |prefix| {
        let installer = ["micromamba", "mamba", "conda"].into_iter().find(|program| is_installed(program));
        let mut create = Command::new(installer.context("install micromamba (or mamba or conda), and try again")?);
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge", "--prefix"]);
        run(create.arg(prefix).args(packages))
    })
}

/// The cache's folder `name`, filled by `fill` unless that has been done to the end before.
fn cached(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let user_cache =
        || env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let cache = env::var_os("FAIRLEAD_CACHE").map(PathBuf::from).or_else(|| Some(user_cache()?.join("fairlead-lab")));
    let cache = std::path::absolute(cache.context("set FAIRLEAD_CACHE to a folder for the lab's programs")?)?;
    fs::create_dir_all(&cache)?;
    let lock = File::create(cache.join(format!("{name}.lock")))?;
    lock.lock()?;

    let folder = cache.join(name);
    let done = folder.join(".installed");
    if !done.exists() {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let doing = format!("Installing {name} into {}", cache.display());
        with_progress(&doing, || fill(&folder)).with_context(|| format!("cannot install {name}"))?;
        File::create(done)?;
    }
    Ok(folder)
}

/// Shows a spinner with the elapsed time while `work` runs, or one line where there is no terminal.
pub fn with_progress<T>(doing: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let spinner = ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{spinner} {msg} ({elapsed})")?);
    if spinner.is_hidden() {
        eprintln!("{doing}");
    }
    spinner.set_message(doing.to_owned());
    spinner.enable_steady_tick(Duration::from_millis(100));
    let outcome = work();
    spinner.finish_and_clear();
    outcome
}

fn is_installed(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok_and(|output| output.status.success())
}

/// Runs a command that must succeed, and gives what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let said = [&*output.stdout, &output.stderr].concat();
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&said));
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn run(command: &mut Command) -> Result<()> {
    output(command).map(drop)
}
