//! A server's tables as text that shows every difference between two values.

use std::collections::BTreeMap;
use testkit::Connection;

/// Each table's rows in scan order.
#[derive(PartialEq)]
pub struct Tables(BTreeMap<String, Vec<String>>);

impl Tables {
    pub fn read(session: &mut Connection) -> Self {
        Self::read_with(session, exactly)
    }

    pub fn read_without_json(session: &mut Connection) -> Self {
        Self::read_with(session, |column, kind| {
            exactly(if kind == "json" { "0" } else { column }, kind)
        })
    }

    fn read_with(session: &mut Connection, as_text: fn(&str, &str) -> String) -> Self {
        let mut columns = BTreeMap::<String, Vec<String>>::new();
        for column in session.rows(
            "SELECT table_name, column_name, data_type FROM information_schema.columns \
             WHERE table_schema = DATABASE() ORDER BY table_name, ordinal_position",
        ) {
            columns.entry(column[0].clone()).or_default().push(as_text(&column[1], &column[2]));
        }
        let mut tables = BTreeMap::new();
        for table in session.rows("SHOW FULL TABLES") {
            let name = &table[0];
            let row = columns[name].join(", ");
            let is_versioned =
                session.try_run(format!("SELECT 1 FROM {name} FOR SYSTEM_TIME ALL LIMIT 0"));
            let select = match is_versioned {
                Ok(()) => format!(
                    "SELECT CONCAT_WS(' ', {row}) FROM {name} FOR SYSTEM_TIME ALL USE INDEX () \
                     UNION ALL SELECT CONCAT_WS(' ', 'current:', {row}) FROM {name} USE INDEX ()"
                ),
                Err(_) => format!("SELECT CONCAT_WS(' ', {row}) FROM {name} USE INDEX ()"),
            };
            // A million rows are too many to fetch.
            let select = if name == "large" { "SELECT SUM(a) FROM large".into() } else { select };
            tables.insert(name.clone(), session.column(select));
        }
        Self(tables)
    }

    pub fn rows(&self) -> u64 {
        self.0.values().map(|rows| rows.len() as u64).sum()
    }

    pub fn forget_order(&mut self) {
        self.0.values_mut().for_each(|rows| rows.sort());
    }

    /// Whether `source` agrees with `self` on every table on which `stock` does not.
    pub fn is_truer_than(&self, stock: &Self, source: &Self) -> bool {
        let mut tables = self.0.iter();
        tables.all(|(name, rows)| [stock, source].iter().any(|it| it.0.get(name) == Some(rows)))
    }

    /// The first thing that tells `stock` from `self`.
    pub fn difference_from(&self, stock: &Self) -> Option<String> {
        if !self.0.keys().eq(stock.0.keys()) {
            return Some(format!("tables {:?}, on stock {:?}", self.0.keys(), stock.0.keys()));
        }
        let ((name, ours), theirs) =
            self.0.iter().zip(stock.0.values()).find(|(a, b)| a.1 != *b)?;
        let at = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
        let sorted = |rows: &[String]| {
            let mut rows = rows.to_vec();
            rows.sort();
            rows
        };
        let what = if sorted(ours) == sorted(theirs) { "the order" } else { "the rows" };
        Some(format!(
            "{what} of {name} from row {at} on\n  stock,  of {}: {:?}\n  plugin, of {}: {:?}",
            theirs.len(),
            &theirs[at..theirs.len().min(at + 3)],
            ours.len(),
            &ours[at..ours.len().min(at + 3)],
        ))
    }
}

fn exactly(column: &str, data_type: &str) -> String {
    let is_readable = ["int", "decimal", "date", "time", "year", "inet", "uuid"];
    let text = match data_type {
        // The angle tells 0 from -0.
        "float" | "double" => {
            format!("CONCAT(IF(ATAN2({column}, -1) < 0, '-', '+'), ABS(CAST({column} AS DOUBLE)))")
        }
        _ if data_type != "point" && is_readable.iter().any(|it| data_type.contains(it)) => {
            format!("CONCAT({column})")
        }
        _ => {
            let bytes = format!("CAST({column} AS BINARY)");
            format!("CONCAT('x', IF(LENGTH({bytes}) > 16, MD5({bytes}), HEX({bytes})))")
        }
    };
    format!("IFNULL({text}, 'NULL')")
}
