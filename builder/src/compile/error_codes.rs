//! MySQL's `mysqld_error.h`, which its own build makes with a program that needs half the tree compiled.

use anyhow::Result;
use std::fs;
use std::path::Path;

pub fn header(source: &Path) -> Result<String> {
    let mut header = String::from("#pragma once\n");
    for (list, first) in [("messages_to_clients.txt", 1000), ("messages_to_error_log.txt", 10000)] {
        let messages = fs::read(source.join("share").join(list))?;
        header += &define_error_codes(&String::from_utf8_lossy(&messages), first)?;
    }
    Ok(header)
}

/// Each name takes the next number, obsolete ones too.
fn define_error_codes(messages: &str, mut code: u32) -> Result<String> {
    let mut definitions = String::new();
    for line in messages.lines() {
        if let Some(start) = line.strip_prefix("start-error-number") {
            code = start.trim().parse()?;
        } else if ["ER_", "WARN_", "OBSOLETE_"].iter().any(|prefix| line.starts_with(prefix)) {
            let name = line.split_whitespace().next().unwrap_or_default();
            definitions += &format!("#define {name} {code}\n");
            code += 1;
        }
    }
    Ok(definitions)
}

#[cfg(test)]
mod tests {
    #[test]
    fn codes_count_on_from_each_section() {
        let messages = "start-error-number 1000\nOBSOLETE_ER_A\n  eng \"ER_ a\"\n# ER_NOT\n\
                        ER_B 42000\nstart-error-number 3000\nWARN_C\n";
        assert_eq!(
            super::define_error_codes(messages, 1).unwrap(),
            "#define OBSOLETE_ER_A 1000\n#define ER_B 1001\n#define WARN_C 3000\n"
        );
    }
}
