"""Plays the arena behind routers, and measures iroh against plain UDP. `.ci/run nat` runs it.

Arguments select the checks whose names contain one of them.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from internet import public_address
from lab import RELAY, TOKEN, Home, Lab, Program, run_checks

OPEN, STRICT, NO_UDP = Home("preserving"), Home("random"), Home("no UDP")
PLAYER = ["--bot", "--json", "--relay-ca", "ca.crt"]
ON_RELAY = ["--relay", RELAY, "--relay-token", TOKEN]
FIRST_TICK = "tick 1: "


def host(lab: Lab, flags: str) -> tuple[Program, str]:
    program = lab.start("home1", "arena", "host", *ON_RELAY, *PLAYER, *flags.split())
    return program, program.line_with("invite: ")


def join(lab: Lab, site: int, invite: str, *flags: str) -> Program:
    return lab.start(f"home{site}", "arena", "join", invite, "--seed", str(site), *PLAYER, *flags)


def mesh(lab: Lab, ticks: int, slots: int = 3) -> tuple[list[Program], float]:
    """Three players in play, and the time from the guests' start to everybody's first tick."""
    first, invite = host(lab, f"--topology mesh --players {slots} --start-with 3 --ticks {ticks}")
    start = time.monotonic()
    players = [first, join(lab, 2, invite), join(lab, 3, f" {invite.upper()}\n")]
    for player in players:
        player.line_with(FIRST_TICK)
    return players, time.monotonic() - start


def agree(players: list[Program], ticks: int) -> list[dict[str, Any]]:
    summaries = [player.summary() for player in players]
    ends = {(it["ticks"], it["hash"], it["repairs"]) for it in summaries}
    assert ends == {(ticks, summaries[0]["hash"], 0)}, summaries
    return summaries


def frozen(summaries: list[dict[str, Any]]) -> str:
    return f"frozen for {max(it['stalled_ticks'] for it in summaries) / 60:.1f} s at most"


def play(homes: list[Home], relayed: list[int]) -> str:
    with Lab(*homes) as lab:
        players, wait = mesh(lab, 600)
        time.sleep(3)
        start, before = time.monotonic(), len(lab.packets())
        time.sleep(5)
        served = sum(size for site, _, size in lab.packets()[before:] if site == 0)
        rate = served / (time.monotonic() - start) / 3000
        summaries = agree(players, 600)
        assert [it["relayed_peers"] for it in summaries] == relayed, summaries
        assert wait < 2, f"the first tick took {wait:.2f} s"
        return f"first tick after {wait:.2f} s; the relay sends each player {rate:.1f} kB/s"


def changed_address(home: Home, site: int) -> str:
    with Lab(home, home, home) as lab:
        players, _ = mesh(lab, 600)
        time.sleep(3)
        lab.change_address(site)
        summaries = agree(players, 600)
        assert any(to == public_address(site, 2) for _, to, _ in lab.packets())
        return frozen(summaries)


def restarted_relay(homes: list[Home], outage: float) -> str:
    """A fourth player then joins, so the host must be back at the relay."""
    with Lab(*homes, OPEN) as lab:
        players, _ = mesh(lab, 1800, slots=4)
        time.sleep(3)
        lab.relay.kill()
        time.sleep(outage)
        lab.start_relay()
        players.append(join(lab, 4, players[0].line_with("invite: ")))
        return frozen(agree(players, 1800)[:3])


def outage(home: Home) -> str:
    """Longer than the time-outs of the match and of QUIC."""
    with Lab(home, home, home) as lab:
        players, _ = mesh(lab, 1800)
        time.sleep(3)
        lab.cut_off(2, 13)
        start = time.monotonic()
        players[0].line_with(" joined", 4)
        back = time.monotonic() - start
        agree(players, 1800)
        return f"back in the match after {back:.1f} s"


def killed_host(home: Home) -> str:
    with Lab(home, home, home, home, home) as lab:
        (first, *guests), _ = mesh(lab, 600, slots=4)
        time.sleep(3)
        first.kill()
        for guest in guests:
            guest.line_with("is the host now")
        time.sleep(0.2)
        (invite,) = [it.line_with("invite: ") for it in guests if "invite: " in it.text()]
        late = [join(lab, 4, invite), join(lab, 5, invite, "--spectate")]
        return frozen(agree(guests + late, 600)[:2])


def small_mtu() -> str:
    with Lab(Home(mtu=1280), Home(mtu=1280)) as lab:
        first, invite = host(lab, "--start-with 1 --monsters 5000 --ticks 420")
        summaries = agree([first, join(lab, 2, invite)], 420)
        assert summaries[1]["relayed_peers"] == 0
        return "a server's client loads 5,000 monsters"


def relay_errors() -> str:
    with Lab(OPEN, OPEN) as lab:
        _, invite = host(lab, "")
        nobody = f"https://{public_address(9)}"
        cases = [
            (["host", "--relay", nobody], f"the relay {nobody} did not answer"),
            (["host", "--relay", f"{RELAY}:444"], f"the relay {RELAY}:444 can't be reached"),
            (["host", *ON_RELAY], "UnknownIssuer"),
            (["join", invite], "has a bad certificate"),
            (["host", "--relay", RELAY, "--relay-ca", "ca.crt"], "has no token"),
        ]
        programs = [lab.start("home2", "arena", *words, "--bot") for words, _ in cases]
        for program, (_, expected) in zip(programs, cases, strict=True):
            error = program.line_with("error: ")
            assert expected in error and "the relay https://" in error, error
            assert program.process.wait() == 1 and "invite: " not in program.text()
        for damaged in [invite[:-1], invite[40:], invite.replace("rollstep", "rolstep")]:
            guest = join(lab, 2, damaged)
            assert "damaged" in guest.line_with("error: ") and guest.process.wait() == 2
        return "each names its cause"


def local_network() -> str:
    with Lab(OPEN, OPEN) as lab:
        flags = "--bot --json --players 3 --start-with 2 --ticks 120"
        plain = lab.start("home1", "arena", "host", "--listen", "0.0.0.0:7000", *flags.split())
        _, invite = host(lab, "--announce --name Relayed")
        host(lab, "--name Private")
        # The router is the other machine on that network.
        near, far = [lab.start(it, "arena", "find", "--json") for it in ["router1", "home2"]]
        assert far.summary() == {"matches": []}
        assert near.summary()["matches"] == [
            {"name": "Relayed", "free_slots": 1, "address": invite},
            {"name": "arena", "free_slots": 2, "address": "192.168.1.2:7000"},
        ], near.text()
        agree([plain, lab.start("router1", "arena", "join", "192.168.1.2:7000", *PLAYER)], 120)
        return "found, and joined"


def bench(lab: Lab, role: str, is_iroh: bool) -> tuple[Program, str]:
    program = lab.start("home1", "link-bench", role, RELAY if is_iroh else "0.0.0.0:7000")
    place = program.line_with("invite: " if is_iroh else "listening on ")
    time.sleep(1)
    return program, place if is_iroh else f"{public_address(1)}:7000"


def result(program: Program) -> list[float]:
    return [float(word) for word in program.line_with("result: ").split()]


def one_way(sender: Home, is_iroh: bool) -> list[float]:
    with Lab(Home("port 7000 forwarded"), sender) as lab:
        timer, place = bench(lab, "time-datagrams", is_iroh)
        lab.start("home2", "link-bench", "send-datagrams", place)
        return result(timer)


def relayed_delay() -> str:
    """What a browser gets."""
    middle, worst = one_way(Home("no UDP", loss=0.02), is_iroh=True)
    assert 50 <= middle < 60, f"{middle} ms is not the way through the relay"
    return f"one way, median and p99: {middle} and {worst} ms"


def delay() -> str:
    udp, iroh = [one_way(Home(loss=0.05), is_iroh) for is_iroh in [False, True]]
    line = f"one way, median and p99: UDP {udp[0]} and {udp[1]} ms, iroh {iroh[0]} and {iroh[1]} ms"
    assert iroh[1] <= udp[1] + 2, line
    return line


def large_join() -> str:
    figures = []
    for is_iroh in [False, True]:
        with Lab(Home("port 7000 forwarded"), Home(loss=0.05)) as lab:
            _, place = bench(lab, "host", is_iroh)
            runs = [result(lab.start("home2", "link-bench", "join", place)) for _ in range(21)]
            figures.append([median(it) for it in zip(*[(a, b, a + b) for a, b in runs], strict=True)])
    udp, iroh = figures
    line = f"connecting, loading and both, median ms: UDP {udp}, iroh {iroh}"
    assert iroh[2] <= 1.5 * udp[2], line
    return line


def narrow_link(home: Home) -> str:
    """The first guest's upload is narrow, and it sends to both others."""
    with Lab(home, Home(home.nat, upload_kbit=128), home) as lab:
        players, _ = mesh(lab, 1200)
        share = max(it["stalled_ticks"] for it in agree(players, 1200)) / 1200
        assert share < 0.05, f"{share:.1%} frozen"
        return f"{share:.1%} frozen"


CHECKS: dict[str, Callable[[], str]] = {
    "port-preserving NATs": partial(play, [OPEN] * 3, [0, 0, 0]),
    "random NATs": partial(play, [STRICT] * 3, [2, 2, 2]),
    "mixed NATs": partial(play, [OPEN, OPEN, STRICT], [1, 1, 2]),
    "UDP blocked": partial(play, [NO_UDP] * 3, [2, 2, 2]),
    "changed address of a direct guest": partial(changed_address, OPEN, 2),
    "changed address of a direct host": partial(changed_address, OPEN, 1),
    "changed address of a relayed guest": partial(changed_address, STRICT, 2),
    "restarted relay, direct": partial(restarted_relay, [OPEN] * 3, 1),
    "restarted relay, relayed": partial(restarted_relay, [STRICT] * 3, 1),
    "relay down for 20 s, UDP blocked": partial(restarted_relay, [NO_UDP] * 3, 20),
    "relay down for 15 s, mixed": partial(restarted_relay, [OPEN, OPEN, STRICT], 15),
    "outage of 13 s, direct": partial(outage, OPEN),
    "outage of 13 s, relayed": partial(outage, STRICT),
    "killed host, direct": partial(killed_host, OPEN),
    "killed host, relayed": partial(killed_host, STRICT),
    "MTU of 1,280": small_mtu,
    "errors": relay_errors,
    "local network": local_network,
    "delay at 5% loss": delay,
    "relayed delay at 2% loss": relayed_delay,
    "1 MB join at 5% loss": large_join,
    "128 kbit/s upload, direct": partial(narrow_link, OPEN),
    "128 kbit/s upload, relayed": partial(narrow_link, STRICT),
}


if __name__ == "__main__":
    sys.exit(run_checks(CHECKS, sys.argv[1:]))
