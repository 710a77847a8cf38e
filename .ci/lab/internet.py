"""Carries IP packets between TUN devices, with each site's delay, loss and upload rate.

Not every kernel has netem, so this does its work.
"""

import heapq
import os
import random
import select
import time
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network

# Reserved for documentation. Each site has 16 of these addresses.
PUBLIC = IPv4Network("198.51.100.0/24")
HOMES = IPv4Network("192.168.0.0/16")
# Between any two sites, and so a round trip of 50 ms.
DELAY = 0.025
LONGEST_QUEUE = 0.5


@dataclass
class Line:
    """A site's way to the internet."""

    device: int
    loss: float
    upload_kbit: float | None
    busy_until: float = 0.0

    def departure(self, now: float, size: int) -> float | None:
        if self.upload_kbit is None:
            return now
        if self.busy_until > now + LONGEST_QUEUE:
            return None
        self.busy_until = max(self.busy_until, now) + size / (self.upload_kbit * 125)
        return self.busy_until


def public_address(site: int, number: int = 1) -> IPv4Address:
    return PUBLIC[16 * site + number]


def carry(lines: list[Line], log: int) -> None:
    """Runs for ever. Writes a line to `log` for each packet: its site, destination and size."""
    dice = random.Random()
    sites = {line.device: site for site, line in enumerate(lines)}
    under_way: list[tuple[float, int, bytes]] = []
    while True:
        wait = max(under_way[0][0] - time.monotonic(), 0) if under_way else None
        for device in select.select(list(sites), [], [], wait)[0]:
            packet, source = os.read(device, 2048), lines[sites[device]]
            if packet[0] >> 4 != 4:
                continue
            to = IPv4Address(packet[16:20])
            os.write(log, f"{sites[device]} {to} {len(packet)}\n".encode())
            departure = source.departure(time.monotonic(), len(packet))
            if departure is None or to not in PUBLIC or packet[19] // 16 >= len(lines):
                continue
            target = lines[packet[19] // 16]
            if dice.random() >= max(source.loss, target.loss):
                heapq.heappush(under_way, (departure + DELAY, target.device, packet))
        while under_way and under_way[0][0] <= time.monotonic():
            _, device, packet = heapq.heappop(under_way)
            os.write(device, packet)
