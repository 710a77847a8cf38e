//! Builds the arena's page, and serves it.

use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use clap::Parser;
use tiny_http::{Header, Response, Server};
use wasm_bindgen_cli_support::Bindgen;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const TARGET: &str = "wasm32-unknown-unknown";
/// All that is served.
const FILES: [(&str, &str); 3] = [
    ("index.html", "text/html; charset=utf-8"),
    ("arena_web.js", "text/javascript"),
    ("arena_web_bg.wasm", "application/wasm"),
];

/// Builds the arena's page, and serves it.
#[derive(Parser)]
struct Cli {
    /// Where to serve it; 0.0.0.0:8080 lets other machines in
    #[arg(long, value_name = "ADDR", default_value = "localhost:8080")]
    listen: String,
    /// Only write the files, for a web server of your own
    #[arg(long)]
    build_only: bool,
}

fn main() -> ExitCode {
    let outcome = run(&Cli::parse()).inspect_err(|error| eprintln!("error: {error}"));
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(cli: &Cli) -> Result {
    let program = env::current_exe()?;
    let target_dir = program.ancestors().nth(2).ok_or("run this through `cargo run`")?;
    let site = target_dir.join("arena-web");
    build(target_dir, &site)?;
    println!("the page is in {}", site.display());
    if cli.build_only { Ok(()) } else { serve(&site, &cli.listen) }
}

fn build(target_dir: &Path, site: &Path) -> Result {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args(["build", "--lib", "--profile", "web", "--target", TARGET, "--target-dir"]);
    if !cargo.arg(target_dir).status()?.success() {
        return Err(
            format!("the build failed. It needs clang, and `rustup target add {TARGET}`").into()
        );
    }
    let module = target_dir.join(TARGET).join("web/arena_web.wasm");
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).web(true)?.omit_default_module_path(false).remove_name_section(true);
    bindgen.generate(site)?;
    Ok(fs::write(site.join("index.html"), include_str!("index.html"))?)
}

fn serve(site: &Path, listen: &str) -> Result {
    let server = Server::http(listen).map_err(|why| format!("cannot listen on {listen}: {why}"))?;
    println!("open http://{listen}");
    for request in server.incoming_requests() {
        let path = request.url().split('?').next().unwrap_or_default().trim_start_matches('/');
        let wanted = if path.is_empty() { "index.html" } else { path };
        let response = match FILES.iter().find(|(name, _)| *name == wanted) {
            Some(&(name, kind)) => Response::from_data(fs::read(site.join(name))?).with_header(
                Header::from_bytes("Content-Type", kind).map_err(|()| "a bad header")?,
            ),
            None => Response::from_string("not found").with_status_code(404),
        };
        // A browser that has gone away is no reason to stop.
        _ = request.respond(response);
    }
    Ok(())
}
