"""Drives a headless Chromium through its DevTools pipe.

The usual drivers make every tab believe that it is visible, which is what a check must not assume.
"""

import base64
import hashlib
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

from lab import PATIENCE, Lab

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --no-proxy-server --window-size=1000,900"
    # The namespace's user is root, for whom the sandbox does not start.
    " --no-sandbox --remote-debugging-pipe"
)
NO_NAMES = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 198.51.100.*"


class Browser:
    def __init__(self, lab: Lab, namespace: str, trusts_relay: bool = True) -> None:
        pipes = [lab.folder / f"{namespace}-{len(lab.programs)}.{it}" for it in ["in", "out"]]
        for pipe in pipes:
            os.mkfifo(pipe)
        flags = [*FLAGS.split(), NO_NAMES, f"--user-data-dir={pipes[0]}.profile"]
        if trusts_relay:
            flags.append(f"--ignore-certificate-errors-spki-list={key_hash(lab.folder / 'ca.crt')}")
        lab.start(namespace, "sh", "-c", f'exec chromium "$@" 3<{pipes[0]} 4>{pipes[1]}', "sh", *flags)
        self.requests, self.answers = pipes[0].open("wb", 0), pipes[1].open("rb")
        self.calls = 0

    def call(self, method: str, session: str | None = None, **params: object) -> Any:
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params}
        self.requests.write(json.dumps(request | ({"sessionId": session} if session else {})).encode() + b"\0")
        while True:
            answer = json.loads(b"".join(iter(self.next_byte, b"\0")))
            if answer.get("id") == self.calls:
                assert "result" in answer, answer
                return answer["result"]

    def next_byte(self) -> bytes:
        byte = self.answers.read(1)
        assert byte, "Chromium has ended"
        return byte


class Tab:
    """A new one hides the browser's others."""

    def __init__(self, browser: Browser, url: str) -> None:
        self.browser = browser
        target = browser.call("Target.createTarget", url=url)["targetId"]
        self.session = browser.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]

    def call(self, method: str, **params: object) -> Any:
        return self.browser.call(method, self.session, **params)

    def evaluate(self, expression: str) -> Any:
        return self.call("Runtime.evaluate", expression=expression)["result"].get("value")

    def text(self, name: str) -> str:
        element = f"document.getElementById('{name}')"
        return str(self.evaluate(f"{element}?.value ?? {element}?.textContent ?? ''"))

    def wait_for(self, name: str, part: str) -> str:
        deadline = time.monotonic() + PATIENCE
        while part not in (text := self.text(name)):
            error = self.text("error")
            assert not error or name == "error", error
            assert time.monotonic() < deadline, f"no {part!r} in {text!r}"
            time.sleep(0.05)
        return text

    def fill(self, name: str, text: str) -> None:
        self.evaluate(f"field = document.getElementById('{name}'); field.focus(); field.select()")
        self.call("Input.insertText", text=text)

    def press(self, code: str, seconds: float = 0.0) -> None:
        text = {"text": "\r"} if code == "Enter" else {}
        self.call("Input.dispatchKeyEvent", type="keyDown", code=code, **text)
        time.sleep(seconds)
        self.call("Input.dispatchKeyEvent", type="keyUp", code=code)

    def photograph(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


def key_hash(certificate: Path) -> str:
    pem = subprocess.check_output(["openssl", "x509", "-pubkey", "-noout", "-in", certificate])
    key = base64.b64decode(b"".join(pem.splitlines()[1:-1]))
    return base64.b64encode(hashlib.sha256(key).digest()).decode()
