//! Lists the pages, so that a new chapter is tested without being registered anywhere.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src");
    let book = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut pages = vec![book.join("../README.md")];
    for entry in fs::read_dir(book.join("src"))? {
        pages.push(entry?.path());
    }
    pages.retain(|page| page.extension().is_some_and(|kind| kind == "md"));
    pages.sort();

    let mut modules = String::new();
    for page in pages {
        let stem = page.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.to_lowercase().replace('-', "_");
        let text = fs::read_to_string(&page)?;
        for feature in ["ggrs", "iroh", "server"] {
            if text.contains(&format!("rollstep_{feature}")) {
                writeln!(modules, "#[cfg(feature = {feature:?})]")?;
            }
        }
        writeln!(modules, "#[doc = include_str!({page:?})] mod r#{name} {{}}")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("pages.rs"), modules)?)
}
