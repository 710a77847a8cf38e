//! Prints the tables in Markdown.

/// Rollstep's figure, ggrs's and fortress's. Less is better.
pub(crate) type Figures = [f64; 3];

#[derive(Default)]
pub(crate) struct Report {
    has_run_late: bool,
}

impl Report {
    pub(crate) fn heading(&self, title: &str, method: &str) {
        self.own_heading(title, method, ["Rollstep", "ggrs", "fortress", "Ratio"]);
    }

    /// For a table with other columns than the libraries.
    pub(crate) fn own_heading<const N: usize>(&self, title: &str, method: &str, names: [&str; N]) {
        println!("\n### {title}\n\n{method}\n");
        print_cells("", names.map(str::to_owned));
        print_cells("---", names.map(|_| "---:".to_owned()));
    }

    pub(crate) fn row(&self, name: &str, figures: Figures) {
        let ratio = figures[0] / figures[1].min(figures[2]);
        let [ours, ggrs, fortress] = figures.map(rounded);
        let ratio = if ratio.is_nan() { String::new() } else { format!("{ratio:.2}×") };
        print_cells(name, [ours, ggrs, fortress, ratio]);
    }

    pub(crate) fn own_row<const N: usize>(&self, name: &str, figures: [f64; N]) {
        print_cells(name, figures.map(rounded));
    }

    pub(crate) fn note_late_frames(&mut self) {
        self.has_run_late = true;
    }

    pub(crate) fn summarise(&self) {
        if self.has_run_late {
            println!(
                "\nThe machine was too busy to keep real time, which makes the others send more."
            );
        }
    }
}

fn print_cells<const N: usize>(name: &str, cells: [String; N]) {
    println!("| {name:<48} | {} |", cells.map(|cell| format!("{cell:>8}")).join(" | "));
}

fn rounded(figure: f64) -> String {
    let decimals = match figure {
        _ if figure.fract() == 0.0 => 0,
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{figure:.decimals$}")
}
