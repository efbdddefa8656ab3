//! Keeps what each model API is shown under version control, so that a change to a Rust type
//! cannot alter a prompt unnoticed.
//!
//! `cargo run --example schemas` writes the files in `exported/`, and `cargo test --example schemas`
//! fails while they are out of date.

use std::error::Error;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use toolwright::{Dialect, Export, ExportOptions, ToolSet, tool};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Unit {
    /// Water freezes at 0.
    Celsius,
    /// Water freezes at 32.
    Fahrenheit,
}

/// Give the mean of some temperatures, in degrees Celsius.
#[tool(effects(read))]
async fn mean_temperature(
    /// The readings.
    #[arg(length(min = 1, max = 24))]
    readings: Vec<f64>,
    /// The unit of the readings; Celsius if left out.
    unit: Option<Unit>,
) -> f64 {
    let mean = readings.iter().sum::<f64>() / readings.len() as f64;
    match unit {
        Some(Unit::Fahrenheit) => (mean - 32.0) / 1.8,
        Some(Unit::Celsius) | None => mean,
    }
}

fn export(dialect: Dialect) -> Result<Export, Box<dyn Error>> {
    let tools = ToolSet::from([mean_temperature_tool()]);
    Ok(Export::new(&tools, ExportOptions::new(dialect).strict(true))?)
}

fn file(dialect: Dialect) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schemas/exported/{dialect}.json"))
}

fn text(export: &Export) -> String {
    format!("{:#}\n", export.tools())
}

fn main() -> Result<(), Box<dyn Error>> {
    for &dialect in Dialect::ALL {
        let export = export(dialect)?;
        std::fs::write(file(dialect), text(&export))?;
        println!("wrote {}", file(dialect).display());
        for warning in export.warnings() {
            println!("  {warning}");
        }
    }
    Ok(())
}

#[test]
fn the_exported_files_are_up_to_date() -> Result<(), Box<dyn Error>> {
    for &dialect in Dialect::ALL {
        let saved = std::fs::read_to_string(file(dialect))?.replace("\r\n", "\n");
        assert!(
            saved == text(&export(dialect)?),
            "{} has drifted: run `cargo run --example schemas` and review the diff",
            file(dialect).display()
        );
    }
    Ok(())
}
