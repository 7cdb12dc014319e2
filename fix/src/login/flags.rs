//! The flags that the vendors' clients have for connecting.

use super::option_files::{Files, Options};

#[derive(clap::Args)]
pub struct Flags {
    /// The server's host
    #[arg(short, long)]
    host: Option<String>,
    /// Its TCP port
    #[arg(short = 'P', long)]
    port: Option<u16>,
    /// Its socket
    #[arg(short = 'S', long, value_name = "PATH")]
    socket: Option<String>,
    /// TCP or SOCKET
    #[arg(long)]
    protocol: Option<String>,
    /// The account
    #[arg(short, long)]
    user: Option<String>,
    /// Its password. Without a value, ask for it
    #[arg(short, long, require_equals = true)]
    password: Option<Option<String>>,
    /// DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY
    #[arg(long, value_name = "MODE")]
    ssl_mode: Option<String>,
    /// Require TLS
    #[arg(long, require_equals = true, value_name = "ON|OFF")]
    ssl: Option<Option<String>>,
    /// Use no TLS
    #[arg(long, alias = "disable-ssl")]
    skip_ssl: bool,
    /// Check the server's certificate and name
    #[arg(long, require_equals = true, value_name = "ON|OFF")]
    ssl_verify_server_cert: Option<Option<String>>,
    #[arg(long, alias = "disable-ssl-verify-server-cert", hide = true)]
    skip_ssl_verify_server_cert: bool,
    /// The authority that signed the server's certificate
    #[arg(long, value_name = "FILE")]
    ssl_ca: Option<String>,
    /// The client's certificate
    #[arg(long, value_name = "FILE")]
    ssl_cert: Option<String>,
    /// The client's key
    #[arg(long, value_name = "FILE")]
    ssl_key: Option<String>,
    /// Let the server ask for the password itself, as PAM and LDAP do
    #[arg(long)]
    enable_cleartext_plugin: bool,
    #[command(flatten)]
    pub(super) files: Files,
}

impl Flags {
    pub fn asks_for_password(&self) -> bool {
        self.password == Some(None)
    }

    pub(super) fn override_in(&self, options: &mut Options) {
        // What is typed decides the kind of connection, whatever a file says of the other kind.
        let is_local = self.host.as_ref().is_none_or(|it| it == "localhost");
        let implied = match (&self.socket, self.port) {
            (Some(_), _) if is_local => Some("socket"),
            (_, Some(_)) => Some("tcp"),
            _ => (!is_local).then_some("tcp"),
        };
        let texts = [
            ("host", self.host.clone()),
            ("port", self.port.map(|it| it.to_string())),
            ("socket", self.socket.clone()),
            ("protocol", self.protocol.clone().or(implied.map(Into::into))),
            ("user", self.user.clone()),
            ("ssl-ca", self.ssl_ca.clone()),
            ("ssl-cert", self.ssl_cert.clone()),
            ("ssl-key", self.ssl_key.clone()),
        ];
        let others = [
            ("password", self.password.clone()),
            ("ssl", self.ssl.clone()),
            ("ssl-verify-server-cert", self.ssl_verify_server_cert.clone()),
            ("skip-ssl-verify-server-cert", self.skip_ssl_verify_server_cert.then_some(None)),
            ("skip-ssl", self.skip_ssl.then_some(None)),
            ("ssl-mode", self.ssl_mode.clone().map(Some)),
            ("enable-cleartext-plugin", self.enable_cleartext_plugin.then_some(None)),
        ];
        for (name, value) in texts.map(|(name, it)| (name, it.map(Some))).into_iter().chain(others)
        {
            if let Some(value) = value {
                options.set(name, value);
            }
        }
    }
}
