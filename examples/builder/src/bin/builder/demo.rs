//! The course of the demo: editing, a late join, more editing, the end.

use std::thread;
use std::time::{Duration, Instant};

use builder::{Map, landscape};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use rollstep::transport::{Conditioned, Conditions, Udp};
use rollstep::{Options, Session, Settings, Status};

use crate::desk::Desk;
use crate::{Args, Failure};

const FRAME: Duration = Duration::from_millis(4);

/// Returns the server's map and the editors, with the latecomer last.
pub(crate) fn play(args: &Args) -> Result<(Map, Vec<Desk>), Failure> {
    let mut demo = Demo::new(args)?;
    eprintln!(
        "{} editors are loading a map of {} objects, at a round trip of {} ms and {}% loss.",
        args.editors - 1,
        args.objects,
        args.round_trip,
        args.loss
    );
    for _ in 1..args.editors {
        demo.add_editor()?;
    }
    demo.run_until(|demo| demo.desks.iter().all(Desk::is_playing))?;
    eprintln!("They are editing.");
    demo.is_editing = true;
    demo.run_for(Duration::from_secs(args.seconds))?;
    demo.join_late()?;
    demo.run_for(Duration::from_secs(args.seconds))?;

    demo.is_editing = false;
    demo.run_until(|demo| demo.desks.iter().all(|desk| desk.editor.is_settled()))?;
    demo.server.end()?;
    demo.run_until(|demo| demo.desks.iter().all(|desk| desk.session.status() == Status::Ended))?;
    Ok((demo.map, demo.desks))
}

struct Demo<'a> {
    args: &'a Args,
    server: Session<Map, Udp>,
    map: Map,
    desks: Vec<Desk>,
    is_editing: bool,
    epoch: Instant,
}

impl<'a> Demo<'a> {
    fn new(args: &'a Args) -> Result<Self, Failure> {
        let editors = usize::from(args.editors);
        let settings = Settings::server(editors).start_with(editors - 1);
        let socket = Udp::bind("127.0.0.1:0").map_err(Failure::Socket)?;
        Ok(Self {
            args,
            server: Session::host_with(socket, settings, Options::new().players(0))?,
            map: landscape(args.objects as usize, args.seed),
            desks: Vec::new(),
            is_editing: false,
            epoch: Instant::now(),
        })
    }

    fn add_editor(&mut self) -> Result<(), Failure> {
        let seed = self.args.seed.wrapping_add(self.desks.len() as u64 + 1);
        let conditions = Conditions::new()
            .delay(Duration::from_millis(self.args.round_trip) / 2)
            .loss(f64::from(self.args.loss) / 100.0)
            .both_directions(true)
            .seed(seed);
        let socket = Udp::bind("127.0.0.1:0").map_err(Failure::Socket)?;
        let server = self.server.transport().local_addr();
        let session = Session::join(Conditioned::new(socket, conditions), server)?;
        self.desks.push(Desk::new(session, seed));
        Ok(())
    }

    fn join_late(&mut self) -> Result<(), Failure> {
        let (started, mut size) = (Instant::now(), 0);
        let template = "Editor {prefix} joins {bar:40} {bytes}/{total_bytes} {msg}";
        let style = ProgressStyle::with_template(template).expect("the template is well-formed");
        self.add_editor()?;
        let number = self.desks.len();
        let bar = ProgressBar::no_length().with_style(style).with_prefix(number.to_string());
        self.run_until(|demo| {
            let latecomer = &demo.desks[number - 1];
            match latecomer.session.status() {
                Status::Loading { received, total, .. } => {
                    size = total;
                    bar.set_length(total);
                    bar.set_position(received);
                }
                Status::CatchingUp { behind, .. } => {
                    bar.set_message(format!("{behind} ticks behind"));
                }
                _ => {}
            }
            latecomer.is_playing()
        })?;
        bar.finish_with_message("");
        // A small map arrives between two frames.
        let size = if size > 0 { format!(" ({})", HumanBytes(size)) } else { String::new() };
        eprintln!("Editor {number} had the map{size} after {:.1?}.", started.elapsed());
        Ok(())
    }

    fn run_for(&mut self, duration: Duration) -> Result<(), Failure> {
        let end = Instant::now() + duration;
        self.run_until(|_| Instant::now() >= end)
    }

    fn run_until(&mut self, mut is_done: impl FnMut(&Self) -> bool) -> Result<(), Failure> {
        while !is_done(self) {
            self.server.update(&mut self.map)?;
            self.server.discard_effects();
            for desk in &mut self.desks {
                desk.frame(self.epoch.elapsed(), self.is_editing)?;
            }
            thread::sleep(FRAME);
        }
        Ok(())
    }
}
