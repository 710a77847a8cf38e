//! Prints the tables in Markdown, and keeps count of the targets.

/// Rollstep's figure, ggrs's and fortress's. Less is better.
pub(crate) type Figures = [f64; 3];

#[derive(Clone, Copy)]
pub(crate) enum Target {
    None,
    /// A bound on Rollstep's figure.
    AtMost(f64),
    /// A bound on the ratio.
    Ratio(f64),
}

#[derive(Default)]
pub(crate) struct Report {
    targets: usize,
    missed: Vec<String>,
    has_run_late: bool,
}

impl Report {
    pub(crate) fn heading(&self, title: &str, method: &str) {
        println!("\n### {title}\n\n{method}\n");
        print_cells("", ["Rollstep", "ggrs", "fortress", "Ratio"], "Target");
        print_cells("---", ["---:"; 4], "---");
    }

    pub(crate) fn row(&mut self, name: &str, figures: Figures, target: Target) {
        let ratio = figures[0] / figures[1].min(figures[2]);
        let verdict = match target {
            Target::None => String::new(),
            Target::AtMost(most) => self.judge(name, figures[0] <= most, format!("{most}")),
            Target::Ratio(most) => self.judge(name, ratio <= most, format!("{most}×")),
        };
        let [ours, ggrs, fortress] = figures.map(rounded);
        let ratio = if ratio.is_nan() { String::new() } else { format!("{ratio:.2}×") };
        print_cells(name, [&ours, &ggrs, &fortress, &ratio], &verdict);
    }

    fn judge(&mut self, name: &str, holds: bool, most: String) -> String {
        self.targets += 1;
        if !holds {
            self.missed.push(name.to_owned());
        }
        format!("at most {most}: {}", if holds { "holds" } else { "MISSED" })
    }

    pub(crate) fn note_late_frames(&mut self) {
        self.has_run_late = true;
    }

    pub(crate) fn summarise(&self) {
        println!("\n{} of {} targets hold.", self.targets - self.missed.len(), self.targets);
        self.missed.iter().for_each(|name| println!("- Missed: {name}"));
        if self.has_run_late {
            println!(
                "\nThe machine was too busy to keep real time, which makes the others send more."
            );
        }
    }
}

fn print_cells(name: &str, figures: [&str; 4], target: &str) {
    let figures = figures.map(|figure| format!("{figure:>8}")).join(" | ");
    println!("| {name:<48} | {figures} | {target} |");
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
