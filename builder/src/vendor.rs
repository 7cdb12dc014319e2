//! What differs between the two vendors, whatever the version.

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "command", derive(serde::Serialize, serde::Deserialize))]
pub enum Vendor {
    MariaDb,
    MySql,
}

impl Vendor {
    pub const ALL: [Self; 2] = [Self::MariaDb, Self::MySql];

    /// From a version as the server prints it.
    pub fn of_version(version: &str) -> Self {
        if version.contains("-MariaDB") { Self::MariaDb } else { Self::MySql }
    }

    pub fn either<T>(self, mariadb: T, mysql: T) -> T {
        if self == Self::MariaDb { mariadb } else { mysql }
    }

    /// As in the names of packages, and of the folder under shim/.
    pub fn name(self) -> &'static str {
        self.either("mariadb", "mysql")
    }

    pub fn package(self) -> String {
        format!("{}-plugin-pk-guard", self.name())
    }

    /// The package that brings the compiler.
    pub fn builder_package(self) -> String {
        format!("{}-builder", self.package())
    }

    pub fn daemon(self) -> &'static str {
        self.either("mariadbd", "mysqld")
    }

    pub fn install_statement(self) -> &'static str {
        self.either("INSTALL SONAME 'pk_guard'", "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'")
    }
}
