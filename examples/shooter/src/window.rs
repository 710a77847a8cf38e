//! A match against bots, over real sockets on loopback. Every client's link is as bad as the player's.

use std::cell::Cell;
use std::error::Error;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::time::{Duration, Instant};

use macroquad::prelude::*;
use rollstep::determinism::Rng;
use rollstep::smoothing::EffectDelay;
use rollstep::transport::{Conditioned, Conditions, Udp};
use rollstep::{EffectEvent, Options, Session};

use crate::bot::Bot;
use crate::rules::{Input, Point, RADIUS, SIGHT, Verdict, World, YARD, settings};
use crate::screen::{Screen, Style, new_screen};

const BOTS: usize = 5;
const LOOPBACK: &str = "127.0.0.1:0";
const STYLE_KEYS: [KeyCode; 4] = [KeyCode::Key1, KeyCode::Key2, KeyCode::Key3, KeyCode::Key4];
const FOG: Color = Color::from_hex(0x07090c);
const TRACER_TIME: Duration = Duration::from_millis(120);
const VERDICT_TIME: Duration = Duration::from_millis(1500);
/// Caps the frame rate where the display does not.
const SHORTEST_FRAME: Duration = Duration::from_millis(6);

struct Client {
    session: Session<World, Conditioned<Udp>>,
    world: World,
    screen: Screen,
}

impl Client {
    fn update(&mut self, style: Style, elapsed: Duration) -> Result<(), rollstep::Error> {
        self.session.update_with(&mut self.world, &mut self.screen)?;
        style.advance(&mut self.screen, &self.session, elapsed);
        Ok(())
    }
}

pub(crate) fn play(link: Conditions, has_views: bool) -> Result<(), Box<dyn Error>> {
    let conf = Conf {
        window_title: "Rollstep shooter".to_owned(),
        window_width: 1280,
        window_height: 720,
        ..Conf::default()
    };
    let outcome = Rc::new(Cell::new(Ok(())));
    let result = outcome.clone();
    let frames = async move { result.set(run(link, has_views).await) };
    // Macroquad reports a missing display by a panic, which needs no backtrace.
    panic::set_hook(Box::new(|it| eprintln!("{}", it.payload_as_str().unwrap_or_default())));
    panic::catch_unwind(AssertUnwindSafe(|| macroquad::Window::from_config(conf, frames)))
        .map_err(|_| "the window failed; it needs a display with OpenGL")?;
    outcome.replace(Ok(()))
}

async fn run(link: Conditions, has_views: bool) -> Result<(), Box<dyn Error>> {
    let socket = Udp::bind(LOOPBACK)?;
    let address = socket.local_addr();
    let mut server =
        Session::host_with(socket, settings(BOTS + 1, has_views), Options::new().players(0))?;
    let mut truth = World::new();
    let join = |seed| -> Result<_, Box<dyn Error>> {
        let socket = Conditioned::new(Udp::bind(LOOPBACK)?, link.both_directions(true).seed(seed));
        let session = Session::join(socket, address)?;
        Ok(Client { session, world: World::new(), screen: new_screen() })
    };
    let mut own = join(0)?;
    let bots = (1..=BOTS as u64).map(|seed| Ok((Bot::new(Rng::new(seed)), join(seed)?)));
    let mut bots = bots.collect::<Result<Vec<_>, Box<dyn Error>>>()?;

    let mut style = if has_views { Style::Viewed } else { Style::Compensated };
    let mut delay = EffectDelay::default();
    let (mut tracers, mut verdicts) = (Vec::new(), Vec::new());
    let (start, mut now) = (Instant::now(), Duration::ZERO);
    while !is_key_pressed(KeyCode::Escape) {
        std::thread::sleep((now + SHORTEST_FRAME).saturating_sub(start.elapsed()));
        let elapsed = start.elapsed() - now;
        now += elapsed;
        for (bot, client) in &mut bots {
            let input = bot.input(now, &client.session, &client.screen, Style::Compensated);
            input.map(|(player, input)| client.session.set_input(player, input)).transpose()?;
            client.update(Style::Compensated, elapsed)?;
            client.session.discard_effects();
        }
        server.update(&mut truth)?;
        server.discard_effects();

        // A click answers the frame that was drawn last, so input is read before the picture moves on.
        let me = own.session.local_players().first();
        me.map(|me| own.session.set_input(me, read_input(&own, style))).transpose()?;
        let chosen = STYLE_KEYS.into_iter().position(is_key_pressed).filter(|_| !has_views);
        style = chosen.map_or(style, |it| Style::ALL[it]);
        own.update(style, elapsed)?;

        let is_past = |verdict: &Verdict| style.is_past() && Some(verdict.by) != me;
        for event in delay.pass(own.session.effects(), own.screen.moment(), is_past) {
            match event {
                EffectEvent::Show(it) => tracers.push((now + TRACER_TIME, it.value)),
                EffectEvent::Confirm(it) if Some(it.value.by) == me => {
                    verdicts.push((now + VERDICT_TIME, it.value));
                }
                _ => {}
            }
        }
        tracers.retain(|(until, _)| now < *until);
        verdicts.retain(|(until, _)| now < *until);
        draw_yard(&own, style);
        tracers.iter().for_each(|(_, tracer)| draw_shot(tracer.line, GRAY));
        verdicts.iter().for_each(|(_, verdict)| draw_verdict(verdict));
        next_frame().await;
    }
    Ok(())
}

fn read_input(own: &Client, style: Style) -> Input {
    let axis = |less, more| i8::from(is_key_down(more)) - i8::from(is_key_down(less));
    let aim = (Vec2::from(mouse_position()) / scale()).into();
    let fires = is_mouse_button_pressed(MouseButton::Left);
    Input {
        run: [axis(KeyCode::A, KeyCode::D), axis(KeyCode::W, KeyCode::S)],
        shot: fires.then(|| style.shot(&own.screen, &own.session, aim)),
    }
}

fn draw_yard(own: &Client, style: Style) {
    let corner = pixel(YARD);
    draw_rectangle(0.0, 0.0, corner.x, corner.y, Color::from_hex(0x1c2128));
    for (&player, pose) in own.screen.poses() {
        let at = pixel(pose.position);
        let colour = if own.session.local_players().contains(player) { SKYBLUE } else { ORANGE };
        draw_circle(at.x, at.y, RADIUS * scale(), colour.with_alpha(pose.opacity));
        let hits = own.session.entity(&player).map_or(own.world.hits(player), |it| it.hits);
        draw_text(hits.to_string(), at.x + RADIUS * scale(), at.y - RADIUS * scale(), 20.0, GRAY);
    }
    let eye = own.session.local_players().first().and_then(|me| own.screen.pose(&me));
    if let Some(at) = eye.filter(|_| style == Style::Viewed).map(|eye| pixel(eye.position)) {
        draw_arc(at.x, at.y, 96, SIGHT * scale(), 0.0, 2.0 * corner.x, 360.0, FOG);
    }
    let keys = if style == Style::Viewed { "" } else { " (keys 1 to 4)" };
    draw_text(format!("Others are drawn {}{keys}", style.name()), 12.0, 26.0, 26.0, WHITE);
    let help = "WASD runs, a click shoots, Esc quits. A ring is where the server had your target.";
    draw_text(help, 12.0, 50.0, 20.0, LIGHTGRAY);
}

fn draw_verdict(verdict: &Verdict) {
    let (colour, word) = if verdict.victim.is_some() { (GREEN, "hit") } else { (RED, "miss") };
    draw_shot(verdict.line, colour.with_alpha(0.4));
    let aim = pixel(verdict.shot.aim);
    draw_circle(aim.x, aim.y, 3.0, WHITE);
    if let Some(at) = verdict.target.map(pixel) {
        draw_circle_lines(at.x, at.y, RADIUS * scale(), 2.0, colour);
    }
    let text = format!("{word}, {:.1} ticks back", verdict.rewound);
    draw_text(text, (aim.x + 24.0).min(screen_width() - 200.0), aim.y + 24.0, 20.0, colour);
}

fn draw_shot(line: [Point; 2], colour: Color) {
    let [from, to] = line.map(pixel);
    draw_line(from.x, from.y, to.x, to.y, 2.0, colour);
}

/// Pixels to a metre.
fn scale() -> f32 {
    (screen_width() / YARD[0]).min(screen_height() / YARD[1])
}

fn pixel(point: Point) -> Vec2 {
    Vec2::from(point) * scale()
}
