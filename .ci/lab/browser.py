"""Plays the arena's page in Chromium, behind routers. `.ci/run browser` runs it.

The first argument is a folder for pictures of the page. Any others select checks by their names.
"""

import re
import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

from chromium import Browser, Tab
from lab import RELAY, TOKEN, Home, Lab, run_checks
from nat import host, join

PAGE = "http://localhost:8080/"
PICTURES = Path(sys.argv[1])


def browser_in(lab: Lab, site: int, trusts_relay: bool = True) -> Browser:
    lab.start(f"home{site}", "serve-arena").line_with("open http")
    return Browser(lab, f"home{site}", trusts_relay)


def host_in(browser: Browser, seconds: int, token: str = TOKEN) -> Tab:
    tab = Tab(browser, PAGE)
    tab.wait_for("status", "Host a match")
    for name, text in [("name", "<b>Host</b>"), ("relay", RELAY), ("token", token)]:
        tab.fill(name, text)
    tab.fill("seconds", str(seconds))
    tab.press("Enter")
    return tab


def ending(tab: Tab) -> tuple[int, str, int]:
    """Its ticks, hash and repairs."""
    text = tab.wait_for("status", "The match is over")
    found = re.search(r"(\d+) ticks, hash (\w+), (\d+) repairs", text)
    assert found, text
    return int(found[1]), found[2], int(found[3])


def hero(tab: Tab, name: str) -> list[int]:
    """Its attacks, and where it is."""
    found = re.search(re.escape(name) + r": \d+ gold, (\d+) attacks, at (\d+), (\d+)", tab.text("players"))
    assert found, tab.text("players")
    return [int(it) for it in found.groups()]


def drive(player: Tab, watcher: Tab, *moves: tuple[list[str], Callable[[list[int]], bool]]) -> None:
    """Presses a move's keys, until its test accepts the change in `hero`.

    The world is random, and a hero may be stunned, fallen or hemmed in, so it tries the moves in turn.
    """
    seen = []
    for keys, has_worked in islice(cycle(moves), 8):
        before = hero(watcher, "<b>Host</b>")
        for key in keys:
            player.press(key, 0.5)
        seen.append(hero(watcher, "<b>Host</b>"))
        if has_worked([new - old for old, new in zip(before, seen[-1])]):
            return
    raise AssertionError(f"{keys} did nothing: {seen}. {watcher.text('status')}")


def page_hosts() -> str:
    with Lab(Home(), Home(), Home()) as lab:
        browsers = [browser_in(lab, site) for site in [1, 2]]
        first = host_in(browsers[0], 20)
        first.wait_for("status", "Playing alone")
        second = Tab(browsers[1], first.text("link"))
        native = join(lab, 3, first.text("link"))
        second.wait_for("players", "player 2")
        status = second.wait_for("status", "Playing through the relay")

        drive(
            first,
            second,
            (["KeyD", "ArrowDown"], lambda change: sum(change[1:]) > 0),
            (["ArrowLeft", "KeyW"], lambda change: sum(change[1:]) < 0),
        )
        drive(first, second, (["KeyF"], lambda change: change[0] == 1))
        drive(first, second, (["Space"], lambda change: change[0] == 1))
        second.photograph(PICTURES / "playing.png")

        summary = native.summary()
        assert summary["relayed_peers"] == 2 and summary["repairs"] == 0, summary
        assert ending(first) == ending(second) == (1200, summary["hash"], 0)
        first.photograph(PICTURES / "over.png")
        return status


def native_hosts() -> str:
    with Lab(Home(), Home()) as lab:
        browser = browser_in(lab, 2)
        native, invite = host(lab, "--ticks 600")
        tab = Tab(browser, PAGE)
        tab.wait_for("status", "Host a match")
        tab.fill("invite", f"invite: {invite.upper()} ")
        tab.press("Enter")
        tab.wait_for("status", "Playing")
        tab.press("KeyW", 1.0)
        tab.press("Space")
        assert ending(tab) == (600, native.summary()["hash"], 0)
        return "one hash"


def hidden_host() -> str:
    with Lab(Home(), Home()) as lab:
        browser = browser_in(lab, 1)
        tab = host_in(browser, 25)
        tab.wait_for("status", "Playing alone")
        link = tab.text("link")
        Tab(browser, "about:blank")
        time.sleep(1)
        native = join(lab, 2, link)
        time.sleep(15)
        assert tab.evaluate("document.hidden")
        tab.call("Page.bringToFront")
        summary = native.summary()
        assert ending(tab) == (1500, summary["hash"], 0)
        assert "cut off" not in native.text(), native.text()
        return f"its guest was frozen for {summary['stalled_ticks'] / 60:.1f} s"


def stopped_guest() -> str:
    with Lab(Home(), Home()) as lab:
        browser = browser_in(lab, 2)
        native, invite = host(lab, "--topology mesh --ticks 2100")
        tab = Tab(browser, f"{PAGE}#{invite}")
        tab.wait_for("players", "player 1 (you)")
        tab.call("Page.setWebLifecycleState", state="frozen")
        native.line_with("player 1 timed out")
        # Longer than a QUIC connection lasts.
        time.sleep(12)
        tab.call("Page.setWebLifecycleState", state="active")
        start = time.monotonic()
        native.line_with("player 1 joined", 2)
        back = time.monotonic() - start
        tab.call("Page.reload")
        native.line_with("player 1 joined", 3)
        assert ending(tab) == (2100, native.summary()["hash"], 0)
        return f"back in its slot after {back:.1f} s, and again after a reload"


def errors() -> str:
    with Lab(Home(), Home()) as lab:
        browser = browser_in(lab, 1)
        _, invite = host(lab, "")
        Tab(browser, f"{PAGE}#{invite[:-5]}").wait_for("error", "the invite is damaged")
        host_in(browser, 10, "guessed").wait_for("error", f"the relay {RELAY} refused the token")
        tab = Tab(browser_in(lab, 2, trusts_relay=False), f"{PAGE}#{invite}")
        error = tab.wait_for("error", f"the relay {RELAY} ")
        assert "certificate" in error, error
        tab.photograph(PICTURES / "error.png")
        return "shown on the page"


CHECKS = {
    "a page hosts another page and a native build": page_hosts,
    "a page joins a native server": native_hosts,
    "a hidden tab goes on hosting": hidden_host,
    "a stopped tab comes back": stopped_guest,
    "errors": errors,
}

if __name__ == "__main__":
    sys.exit(run_checks(CHECKS, sys.argv[2:]))
