//! Both vendors' ways to ask for TLS.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use mysql::{ClientIdentity, Conn, Error, OptsBuilder, SslOpts};

use super::option_files::Options;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

#[derive(Clone)]
pub struct Tls {
    mode: Mode,
    options: SslOpts,
}

impl Tls {
    pub fn of(options: &Options) -> Result<Self> {
        let mode = Mode::of(options)?;
        let file = |name| {
            let path = options.text(name).filter(|_| mode != Mode::Disabled).map(PathBuf::from);
            let opened = path.map(|path| std::fs::File::open(&path).map(|_| path));
            opened.transpose().with_context(|| format!("cannot read the file of {name}"))
        };
        let (certificate, key) = (file("ssl-cert")?, file("ssl-key")?);
        let identity = certificate.map(|it| ClientIdentity::new(it.clone(), key.unwrap_or(it)));
        let options = SslOpts::default()
            .with_root_cert_path(file("ssl-ca")?)
            .with_client_identity(identity)
            .with_danger_accept_invalid_certs(mode < Mode::VerifyCa)
            .with_danger_skip_domain_validation(mode < Mode::VerifyIdentity);
        Ok(Self { mode, options })
    }

    pub fn connect(&self, plain: OptsBuilder) -> Result<Conn, Error> {
        if self.mode == Mode::Disabled {
            return Conn::new(plain);
        }
        match Conn::new(plain.clone().ssl_opts(self.options.clone())) {
            Err(Error::DriverError(mysql::DriverError::TlsNotSupported))
                if self.mode == Mode::Preferred =>
            {
                Conn::new(plain)
            }
            outcome => outcome,
        }
    }
}

impl Mode {
    fn of(options: &Options) -> Result<Self> {
        let verifies = options.switch("ssl-verify-server-cert");
        let named = options.text("ssl-mode").filter(|_| {
            ["ssl", "ssl-verify-server-cert"].iter().all(|it| options.is_later("ssl-mode", it))
        });
        Ok(match named.map(|it| it.to_uppercase().replace('-', "_")).as_deref() {
            Some("DISABLED") => Self::Disabled,
            Some("PREFERRED") => Self::Preferred,
            Some("REQUIRED") => Self::Required,
            Some("VERIFY_CA") => Self::VerifyCa,
            Some("VERIFY_IDENTITY") => Self::VerifyIdentity,
            Some(_) => {
                bail!(
                    "ssl-mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY"
                )
            }
            None if options.switch("ssl") == Some(false) => Self::Disabled,
            None if verifies == Some(true) => Self::VerifyIdentity,
            None if options.has("ssl-ca") && verifies.is_none() => Self::VerifyCa,
            None if ["ssl", "ssl-ca", "ssl-cert", "ssl-mode"].iter().any(|it| options.has(it)) => {
                Self::Required
            }
            None => Self::Preferred,
        })
    }
}
