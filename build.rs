//! Generates the bindings to `include/pk_guard.h`, and names the vendor that the features choose.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let vendor = if env::var_os("CARGO_FEATURE_MYSQL").is_some() { "mysql" } else { "mariadb" };
    println!(r#"cargo::rustc-check-cfg=cfg(vendor, values("mariadb", "mysql"))"#);
    println!(r#"cargo::rustc-cfg=vendor="{vendor}""#);

    println!("cargo::rerun-if-changed=include");
    let bindings = bindgen::builder()
        .header("include/pk_guard.h")
        .allowlist_item("(pkg|PKG)_.*")
        .prepend_enum_name(false)
        .derive_default(true)
        .generate_comments(false)
        .generate()?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("bindings.rs"), bindings.to_string())?;
    Ok(())
}
