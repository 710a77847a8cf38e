//! The menu, the status, and the two clocks that drive a match.

use std::cell::RefCell;
use std::time::Duration;

use arena_rules::{MAX_NAME, printable};
use rollstep::{Game, Options, Player, Status};
use rollstep_iroh::Relay;
use wasm_bindgen::prelude::*;
use web_sys::{Event, HtmlElement, KeyboardEvent, Worker};
use web_time::Instant;

use crate::dom::{self, element, input, listen, set_text, show, window};
use crate::draw::View;
use crate::keys::Keys;
use crate::play::{Play, Result};

/// A hidden tab gets no frames and one timer a second, but a worker's timers keep their pace.
const METRONOME: &str = "data:text/javascript,setInterval(() => postMessage(0), 8)";
const LONGEST_FRAME: Duration = Duration::from_millis(15);

struct Page {
    play: Play,
    view: View,
    keys: Keys,
    last_update: Instant,
}

thread_local! {
    static PAGE: RefCell<Option<Page>> = const { RefCell::new(None) };
}

fn with_page(action: impl FnOnce(&mut Page)) {
    PAGE.with_borrow_mut(|page| page.as_mut().map(action));
}

pub(crate) fn start() {
    for (form, open) in [("host", host as fn() -> Result<Play>), ("join", join)] {
        listen(&element(form), "submit", move |event| {
            event.prevent_default();
            begin(open);
        });
    }
    listen(&element("copy"), "click", |_| copy_link());
    let field: HtmlElement = element("field");
    listen(&field, "keydown", |event| with_page(|page| page.on_key_down(&event)));
    listen(&field, "keyup", |event| {
        with_page(|page| page.keys.release(&event.unchecked_ref::<KeyboardEvent>().code()));
    });
    listen(&field, "blur", |_| with_page(|page| page.keys = Keys::default()));
    listen(&window(), "hashchange", |_| follow_link());

    dom::each_frame(|| {
        update(Duration::ZERO);
        with_page(|page| page.view.draw(&page.play, |player| name(&page.play, player)));
    });
    listen(&Worker::new(METRONOME).unwrap_throw(), "message", |_| update(LONGEST_FRAME));
    show_menu("");
    follow_link();
}

fn host() -> Result<Play> {
    let (relay, token) = (Relay::new(&input("relay").value())?, input("token").value());
    let relay = if token.trim().is_empty() { relay } else { relay.token(&token)? };
    Play::host(&relay, input("seconds").value_as_number() as u32, Options::new())
}

/// With the identity that this tab had before, a reload gets its slot back.
fn join() -> Result<Play> {
    let stored = dom::tab_storage().and_then(|it| it.get_item("identity").ok()?);
    let identity = stored.and_then(|text| text.parse().ok());
    let options = identity.into_iter().fold(Options::new(), Options::identity);
    let play = Play::join(&input("invite").value().parse()?, options)?;
    _ = dom::tab_storage().map(|it| it.set_item("identity", &play.session.identity().to_hex()));
    Ok(play)
}

/// The invite follows a `#`, so no web server ever sees it.
fn follow_link() {
    if let Some(invite) = window().location().hash().unwrap_or_default().strip_prefix('#') {
        input("invite").set_value(invite);
        begin(join);
    }
}

fn copy_link() {
    input("link").select();
    // Elsewhere there is no clipboard, and the link is left selected.
    if window().is_secure_context() {
        _ = window().navigator().clipboard().write_text(&input("link").value());
        _ = element::<HtmlElement>("field").focus();
    }
}

fn begin(open: fn() -> Result<Play>) {
    PAGE.take();
    match open().and_then(Page::new) {
        Ok(page) => {
            set_text("error", "");
            show("menu", false);
            show("game", true);
            _ = element::<HtmlElement>("field").focus();
            PAGE.set(Some(page));
        }
        Err(error) => show_menu(&error.to_string()),
    }
}

fn show_menu(error: &str) {
    PAGE.take();
    set_text("status", "Host a match, or join one.");
    set_text("error", error);
    show("menu", true);
    show("game", false);
}

/// Does nothing if the last update is younger than `age`.
fn update(age: Duration) {
    let mut result = Ok(());
    with_page(|page| {
        if page.last_update.elapsed() >= age {
            result = page.update();
        }
    });
    if let Err(error) = result {
        show_menu(&error.to_string());
    }
}

impl Page {
    fn new(mut play: Play) -> Result<Self> {
        let session = &mut play.session;
        session.propose_profile(session.id(), &printable(&input("name").value(), MAX_NAME))?;
        let address = window().location().href().unwrap_or_default();
        let page = address.split('#').next().unwrap_or_default();
        input("link").set_value(&format!("{page}#{}", session.transport().invite(session)?));
        Ok(Self { play, view: View::new(), keys: Keys::default(), last_update: Instant::now() })
    }

    fn on_key_down(&mut self, event: &Event) {
        let key: &KeyboardEvent = event.unchecked_ref();
        if !(key.ctrl_key() || key.meta_key() || key.alt_key()) && self.keys.press(key.code()) {
            event.prevent_default();
        }
    }

    fn update(&mut self) -> Result<()> {
        let Self { play, view, keys, last_update } = self;
        play.update(keys, &mut view.smoother)?;
        view.smoother.advance(last_update.elapsed(), play.session.blend());
        *last_update = Instant::now();

        let heroes = play.arena.world.heroes.iter().map(|hero| {
            let (x, y) = (hero.position.x, hero.position.y);
            let name = name(play, hero.player);
            format!("{name}: {} gold, {} attacks, at {x:.0}, {y:.0}", hero.gold, hero.attacks)
        });
        set_text("players", &heroes.collect::<Vec<_>>().join(" · "));
        set_text("status", &describe(play));
        show("menu", play.session.status() == Status::Ended);
        Ok(())
    }
}

fn describe(Play { session, arena, .. }: &Play) -> String {
    let round_trip = session.peers().map(|peer| peer.round_trip.as_millis()).max();
    match session.status() {
        Status::Ended | Status::Closed => format!(
            "The match is over: {} ticks, hash {:016x}, {} repairs.",
            session.confirmed_tick(),
            arena.hash(&arena.world),
            session.stats().repairs
        ),
        _ if !session.transport().is_online() => "Connecting to the relay…".to_owned(),
        Status::Connecting => "Connecting to the host…".to_owned(),
        Status::Lobby { present, needed, .. } => {
            format!("In the lobby: {present} of {needed} are in.")
        }
        Status::Paused => "Paused by the host.".to_owned(),
        Status::Reconnecting => "Reconnecting…".to_owned(),
        Status::Playing if session.waiting().is_some_and(|it| it.duration.as_secs() > 0) => {
            "Waiting for another player…".to_owned()
        }
        Status::Playing => {
            round_trip.map_or("Playing alone, until a friend opens the link.".to_owned(), |ms| {
                format!(
                    "Playing through the relay, with a round trip of about {} ms.",
                    ms.next_multiple_of(20)
                )
            })
        }
        _ => "Loading the match…".to_owned(),
    }
}

fn name(play: &Play, player: Player) -> String {
    let given = play.session.profile(player).map(|name| printable(&name, MAX_NAME));
    let name = given.filter(|name| !name.is_empty()).unwrap_or_else(|| player.to_string());
    if play.session.local_players().contains(player) { format!("{name} (you)") } else { name }
}
