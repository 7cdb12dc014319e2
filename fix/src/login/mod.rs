//! Where to connect and as whom, from the environment, option files and flags, in rising order.

mod flags;
mod option_files;
mod resolver;
mod tls;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use mysql::{Conn, OptsBuilder};

pub use flags::Flags;
use option_files::Options;
use tls::Tls;

const SOCKETS: [&str; 3] =
    ["/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"];
const PORT: u16 = 3306;
const VARIABLES: [(&str, &str); 4] = [
    ("MYSQL_HOST", "host"),
    ("MYSQL_TCP_PORT", "port"),
    ("MYSQL_UNIX_PORT", "socket"),
    ("MYSQL_PWD", "password"),
];

#[derive(Clone, Debug, PartialEq)]
enum Address {
    Socket(String),
    Tcp(String, u16),
}

/// It has no `Debug`, so that nothing can print the password.
#[derive(Clone)]
pub struct Login {
    address: Address,
    user: String,
    password: Option<String>,
    allows_cleartext: bool,
    tls: Tls,
}

impl Login {
    pub fn gather(flags: &Flags) -> Result<Self> {
        resolver::use_built_in_sources();
        let mut options = Options::default();
        for (variable, option) in VARIABLES {
            if let Ok(value) = std::env::var(variable) {
                options.set(option, Some(value));
            }
        }
        option_files::read_all(&flags.files, &mut options)?;
        flags.override_in(&mut options);

        let system_user = || std::env::var("USER").or_else(|_| std::env::var("LOGNAME")).ok();
        let user = options.text("user").or_else(system_user).unwrap_or_else(|| "root".into());
        let password = match options.has("password") && options.text("password").is_none() {
            true => Some(
                rpassword::prompt_password("Enter password: ")
                    .context("cannot ask for the password without a terminal")?,
            ),
            false => options.text("password"),
        };
        Ok(Self {
            address: Address::of(&options)?,
            user,
            password,
            allows_cleartext: options.switch("enable-cleartext-plugin") == Some(true),
            tls: Tls::of(&options)?,
        })
    }

    /// The same account on another server.
    pub fn at(&self, address: &str) -> Result<Self> {
        Ok(Self { address: Address::parse(address)?, ..self.clone() })
    }

    pub fn place(&self) -> String {
        match &self.address {
            Address::Socket(path) => path.clone(),
            Address::Tcp(host, port) => format!("{host}:{port}"),
        }
    }

    pub fn connect(&self) -> Result<Conn> {
        let options = OptsBuilder::new()
            .user(Some(&self.user))
            .pass(self.password.as_ref())
            .enable_cleartext_plugin(self.allows_cleartext)
            // Otherwise the driver would go on to whatever socket the server names.
            .prefer_socket(false)
            .tcp_connect_timeout(Some(Duration::from_secs(30)))
            .tcp_keepalive_time_ms(Some(30_000));
        let connection = match &self.address {
            Address::Socket(path) => Conn::new(options.socket(Some(path))),
            Address::Tcp(host, port) => {
                self.tls.connect(options.ip_or_hostname(Some(host)).tcp_port(*port))
            }
        };
        let connection = connection.map_err(crate::session::plain_error);
        connection.with_context(|| format!("cannot connect to {}", self.place()))
    }
}

impl Address {
    fn of(options: &Options) -> Result<Self> {
        let host = options.text("host").filter(|it| !it.is_empty()).unwrap_or("localhost".into());
        let is_tcp = match options.text("protocol").map(|it| it.to_lowercase()).as_deref() {
            Some("tcp") => true,
            Some("socket") => false,
            None => host != "localhost",
            Some(_) => bail!("the protocol must be TCP or SOCKET"),
        };
        if is_tcp {
            let port = options.text("port").map_or(Ok(0), |it| it.parse());
            let port = port.ok().context("the port must be a number up to 65535")?;
            return Ok(Self::Tcp(host, if port == 0 { PORT } else { port }));
        }
        let usual = || SOCKETS.into_iter().find(|it| Path::new(it).exists()).unwrap_or(SOCKETS[0]);
        Ok(Self::Socket(options.text("socket").unwrap_or_else(|| usual().into())))
    }

    fn parse(text: &str) -> Result<Self> {
        const FORM: &str = "a replica is HOST, HOST:PORT or the path of a socket";
        ensure!(!text.is_empty() && (text.starts_with('/') || !text.contains(['@', '='])), FORM);
        if text.contains('/') {
            return Ok(Self::Socket(text.into()));
        }
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if host.ends_with(']') || !host.contains(':') => {
                (host, port.parse().ok().context(FORM)?)
            }
            _ => (text, PORT),
        };
        Ok(Self::Tcp(host.trim_matches(['[', ']']).into(), port))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_has_a_host_or_a_socket() {
        let tcp = |host: &str, port| Some(Address::Tcp(host.into(), port));
        assert_eq!(Address::parse("db2").ok(), tcp("db2", 3306));
        assert_eq!(Address::parse("db2:7").ok(), tcp("db2", 7));
        assert_eq!(Address::parse("[::1]:7").ok(), tcp("::1", 7));
        assert_eq!(Address::parse("::1").ok(), tcp("::1", 3306));
        assert_eq!(Address::parse("./s").ok(), Some(Address::Socket("./s".into())));
        assert_eq!(Address::parse("me:secret@db2").ok(), None);
    }
}
