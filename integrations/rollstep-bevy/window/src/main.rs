//! Arrow keys steer your square. Whoever reaches a coin first gets it, and grows.

use bevy::prelude::*;
use rollstep::{EffectEvent, Mode, Player, Session, Settings, Tick};
use rollstep::{determinism::Rng, smoothing::Policy, transport::Udp};
use rollstep_bevy::{EffectMessage, Match, RollstepPlugin, SessionEvent, SimId};
use rollstep_bevy::{Registry, Rules, Simulate, Step};
use serde::{Deserialize, Serialize};

struct Coins;

#[derive(Component, Clone, Serialize, Deserialize)]
struct Hero(Player);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Coin;

#[derive(Resource, Clone, Serialize, Deserialize)]
struct Dice(Rng);

impl Rules for Coins {
    type Input = [i8; 2];
    type Command = ();
    type Effect = Player; // who has got a coin
    type Profile = ();
    type Message = ();

    fn register(state: &mut impl Registry) {
        state.component::<Transform>();
        state.component::<Hero>();
        state.component::<Coin>();
        state.resource::<Dice>();
    }

    fn build(&self, simulation: &mut App) {
        simulation.insert_resource(Dice(Rng::new(7)));
        simulation.add_systems(Simulate, (steer, spawn, collect).chain());
    }
}

const EDGE: Vec3 = vec3(220.0, 160.0, 1.0);

fn steer(
    step: Res<Step<Coins>>,
    mut all: Query<(Entity, &Hero, &mut Transform)>,
    mut commands: Commands,
) {
    for (entity, hero, mut at) in &mut all {
        if step.left().contains(hero.0) {
            commands.entity(entity).despawn();
        } else if let Some(stick) = step.input(hero.0) {
            let [x, y] = stick.map(|axis| f32::from(axis.signum()) * 150.0 * step.dt());
            at.translation = (at.translation + vec3(x, y, 0.0)).clamp(-EDGE, EDGE);
        }
    }
}

fn spawn(
    step: Res<Step<Coins>>,
    coins: Query<&Coin>,
    mut dice: ResMut<Dice>,
    mut commands: Commands,
) {
    for player in step.joined() {
        commands.spawn((Hero(player), Transform::from_xyz(player.index() as f32 * 60.0, 0.0, 1.0)));
    }
    if coins.count() < 30 {
        let [x, y] = [220, 160].map(|edge| dice.0.range(-edge..edge) as f32);
        commands.spawn((Coin, Transform::from_xyz(x, y, 0.0)));
    }
}

fn collect(
    mut step: ResMut<Step<Coins>>,
    mut heroes: Query<(&Hero, &mut Transform)>,
    coins: Query<(Entity, &Coin, &Transform), Without<Hero>>,
    mut commands: Commands,
) {
    for (coin, _, place) in &coins {
        // Two heroes may touch one coin, so their order matters.
        let mut heroes = heroes.iter_mut().sort_by_key::<&Hero, _>(|hero| hero.0);
        let touches =
            |at: &Transform| (at.translation - place.translation).abs().max_element() < 20.0;
        if let Some((hero, mut at)) = heroes.find(|(_, at)| touches(at)) {
            at.scale += 0.02;
            commands.entity(coin).despawn();
            step.emit(hero.0);
        }
    }
}

// The rest is the app, which no rollback touches.

fn read_keys(_: In<Player>, keys: Res<ButtonInput<KeyCode>>) -> [i8; 2] {
    use KeyCode::{ArrowDown, ArrowLeft, ArrowRight, ArrowUp};
    let axis = |less, more| i8::from(keys.pressed(more)) - i8::from(keys.pressed(less));
    [axis(ArrowLeft, ArrowRight), axis(ArrowDown, ArrowUp)]
}

fn dress(new: On<Add, SimId>, heroes: Query<&Hero>, mut commands: Commands) {
    let (hue, size) = match heroes.get(new.entity) {
        Ok(hero) => (200.0 + 110.0 * hero.0.index() as f32, 28.0),
        Err(_) => (50.0, 10.0),
    };
    let sprite = Sprite::from_color(Color::hsl(hue % 360.0, 0.9, 0.6), Vec2::splat(size));
    commands.entity(new.entity).insert(sprite);
}

fn report(mut events: MessageReader<SessionEvent>, mut coins: MessageReader<EffectMessage<Coins>>) {
    events.read().for_each(|event| info!("{:?}", event.0));
    for EffectMessage(event) in coins.read() {
        if let EffectEvent::Show(effect) = event {
            info!("{} has got a coin", effect.value);
        }
    }
}

fn main() -> Result {
    let args = Vec::from_iter(std::env::args().skip(1));
    let session = match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["host", address, topology @ ("mesh" | "server"), mode @ ("predict" | "lockstep")] => {
            let settings = if topology == "mesh" { Settings::mesh(4) } else { Settings::server(4) };
            let mode = if mode == "predict" { Mode::Predict } else { Mode::Lockstep };
            let settings = settings.mode(mode).start_with(2).last_tick(Tick::new(1800));
            Session::host(Udp::bind(address)?, settings)?
        }
        ["join", address] => Session::join(Udp::any()?, address)?,
        _ => Err("usage: coins host ADDRESS mesh|server predict|lockstep, or coins join ADDRESS")?,
    };
    let window = Window { title: args.join(" "), resolution: (480, 360).into(), ..default() };
    App::new()
        .add_plugins(DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }))
        .add_plugins(RollstepPlugin::<Coins>::new().input(read_keys))
        .insert_resource(Match::new(Coins, session).smoothing(Policy::new(60.0)))
        .add_systems(Startup, |mut commands: Commands| _ = commands.spawn(Camera2d))
        .add_systems(Update, report)
        .add_observer(dress)
        .run();
    Ok(())
}
