"""A relay and some homes behind routers, each in a network namespace with no route out."""

import fcntl
import json
import os
import re
import signal
import struct
import subprocess
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Literal, Self

from internet import HOMES, PUBLIC, Line, carry, public_address

RELAY = f"https://{public_address(0)}"
TOKEN = "for-our-players"
PATIENCE = 90
TUNSETIFF, IFF_TUN_NO_PI = 0x400454CA, 0x1001

RULES = """
table ip home {{
    chain out {{ type nat hook postrouting priority 100; oifname wan masquerade {random}; }}
    chain forwarded {{ type nat hook prerouting priority -100; {forward} }}
    # Without this an early packet takes the port, and no hole can be punched.
    chain in {{ type filter hook input priority 0; iifname wan ct state new drop; }}
    chain through {{ type filter hook forward priority 0; {block} }}
}}
"""


@dataclass(frozen=True)
class Home:
    nat: Literal["preserving", "random", "no UDP", "port 7000 forwarded"] = "preserving"
    loss: float = 0.0
    upload_kbit: float | None = None
    mtu: int = 1500


def run(command: str, stdin: str | None = None) -> None:
    subprocess.run(command.split(), check=True, input=stdin, text=True)


class Program:
    """A process in a namespace, with both its outputs in one file."""

    def __init__(self, namespace: str, words: list[str], output: Path, folder: Path) -> None:
        self.output = output
        secrets = {"IROH_RELAY_ACCESS_TOKEN": TOKEN, "RELAY_TOKEN": TOKEN, "RELAY_CA": "ca.crt"}
        with output.open("w") as file:
            self.process = subprocess.Popen(
                ["ip", "netns", "exec", namespace, *words],
                stdout=file,
                stderr=file,
                cwd=folder,
                env=os.environ | secrets,
                start_new_session=True,
            )

    def text(self) -> str:
        return self.output.read_text()

    def line_with(self, mark: str, count: int = 1) -> str:
        """Waits for so many whole lines with this in them, and returns what follows it last."""
        deadline = time.monotonic() + PATIENCE
        while True:
            has_ended = self.process.poll() is not None
            rests = re.findall(f"{re.escape(mark)}(.*)\n", self.text())
            if len(rests) >= count:
                return str(rests[count - 1])
            assert not has_ended and time.monotonic() < deadline, f"no {mark!r} in:\n{self.text()}"
            time.sleep(0.005)

    def summary(self) -> dict[str, Any]:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(PATIENCE)
        assert self.process.returncode == 0, f"status {self.process.returncode} after:\n{self.text()}"
        summary: dict[str, Any] = json.loads(self.text().splitlines()[-1])
        return summary

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Lab:
    """Site 0 is the relay, which runs on `deploy/relay.toml`. The homes are sites 1 and up."""

    def __init__(self, *homes: Home) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.programs: list[Program] = []
        self.lines = [Line(self.connect("relay", 0, 1500), 0.0, None)]
        for site, home in enumerate(homes, 1):
            device = self.connect(f"router{site}", site, home.mtu)
            self.lines.append(Line(device, home.loss, home.upload_kbit))
            self.build(site, home)
        with (self.folder / "packets").open("w") as log:
            self.internet = get_context("fork").Process(
                target=carry, args=(self.lines, log.fileno()), daemon=True
            )
            self.internet.start()
        self.configure_relay()
        self.relay = self.start_relay()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        for program in self.programs:
            program.kill()
        self.internet.kill()
        self.internet.join()
        for line in self.lines:
            os.close(line.device)
        run("ip -all netns delete")
        # Players do try each other's private addresses.
        strays = {to for _, to, _ in self.packets() if to not in PUBLIC and to not in HOMES}
        self.scratch.cleanup()
        assert error or not strays, f"packets went to {strays}"

    def packets(self) -> list[tuple[int, IPv4Address, int]]:
        """The site, destination and size of each so far."""
        lines = (self.folder / "packets").read_text().split("\n")[:-1]
        return [(int(site), IPv4Address(to), int(size)) for site, to, size in map(str.split, lines)]

    def start(self, namespace: str, *words: str) -> Program:
        output = self.folder / f"output{len(self.programs)}"
        self.programs.append(Program(namespace, list(words), output, self.folder))
        return self.programs[-1]

    def configure_relay(self) -> None:
        """With a certificate of its own, made as the book says."""
        settings = Path("deploy/relay.toml").read_text().replace('"LetsEncrypt"', '"Manual"')
        assert 'cert_mode = "Manual"' in settings
        (self.folder / "relay.toml").write_text(settings)
        (self.folder / "certificates").mkdir()
        recipe = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=relay"
            f" -addext subjectAltName=IP:{public_address(0)} -addext basicConstraints=CA:FALSE"
            " -keyout certificates/default.key -out certificates/default.crt"
        )
        subprocess.run(recipe.split(), check=True, cwd=self.folder, capture_output=True)
        (self.folder / "ca.crt").symlink_to("certificates/default.crt")

    def start_relay(self) -> Program:
        relay = self.start("relay", "iroh-relay", "--config-path", "relay.toml")
        listeners = ["ip", "netns", "exec", "relay", "ss", "-Hlt", "sport = 443"]
        while not subprocess.check_output(listeners):
            assert relay.process.poll() is None, relay.text()
            time.sleep(0.01)
        return relay

    def change_address(self, site: int) -> None:
        """As a provider does. The player's own machine sees nothing of it."""
        run(f"ip -n router{site} address flush dev wan")
        self.address(f"router{site}", public_address(site, 2))

    def cut_off(self, site: int, seconds: float) -> None:
        """Again the player's own machine sees nothing of it."""
        nft = f"ip netns exec router{site} nft"
        run(f"{nft} add rule ip home through drop")
        time.sleep(seconds)
        run(f"{nft} flush chain ip home through")

    def connect(self, namespace: str, site: int, mtu: int) -> int:
        device = os.open("/dev/net/tun", os.O_RDWR)
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"wan", IFF_TUN_NO_PI))
        run(f"ip netns add {namespace}")
        run(f"ip link set wan netns {namespace} mtu {mtu} txqueuelen 4000 up")
        run(f"ip -n {namespace} link set lo up")
        self.address(namespace, public_address(site))
        return device

    @staticmethod
    def address(namespace: str, address: IPv4Address) -> None:
        run(f"ip -n {namespace} address add {address} dev wan")
        run(f"ip -n {namespace} route replace default dev wan")

    @staticmethod
    def build(site: int, home: Home) -> None:
        router, player, net = f"router{site}", f"home{site}", f"192.168.{site}"
        run(f"ip netns add {player}")
        run(f"ip -n {router} link add name lan type veth peer name lan netns {player}")
        for namespace, host in [(router, 1), (player, 2)]:
            run(f"ip -n {namespace} address add {net}.{host}/24 dev lan")
            run(f"ip -n {namespace} link set lan up")
        run(f"ip -n {player} link set lo up")
        run(f"ip -n {player} route add default via {net}.1")
        run(f"ip netns exec {router} dd of=/proc/sys/net/ipv4/ip_forward status=none", "1")
        rules = RULES.format(
            random="random" * (home.nat == "random"),
            forward=f"iifname wan udp dport 7000 dnat to {net}.2;" * home.nat.startswith("port"),
            block="ip protocol udp drop;" * (home.nat == "no UDP"),
        )
        run(f"ip netns exec {router} nft -f -", rules)


def run_checks(checks: dict[str, Callable[[], str]], words: list[str]) -> int:
    """Runs those whose names contain one of the words, or all. Returns the exit status."""
    names = [name for name in checks if not words or any(word in name for word in words)]
    failures = 0
    for name in names:
        try:
            print(f"{name}: {checks[name]()}", flush=True)
        except AssertionError:
            print(f"{name}: FAILED\n{traceback.format_exc()}", flush=True)
            failures += 1
    return 1 if failures or not names else 0
