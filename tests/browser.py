"""Drives a headless Chromium through its DevTools pipe. CHROMIUM names another binary."""

import base64
import fcntl
import json
import os
import select
import shutil
import signal
import tempfile
from pathlib import Path
from typing import Any

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"]
KEY_CODES = {"Enter": 13, "Escape": 27, "Tab": 9}
CONTROL, SHIFT = 2, 8
PATIENCE_SECONDS = 120

# Resolves once the page has drawn itself, or has said why it cannot.
LOADED = """new Promise(function check(done) {
    const state = document.body && document.body.dataset.state;
    if (state === "failed" || performance.getEntriesByName("usable").length) done(state);
    else setTimeout(check, 20, done);
})"""
DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Browser:
    def __init__(self) -> None:
        self.profile = tempfile.mkdtemp(prefix="fluoro-browser-")
        commands, self.to_browser = os.pipe()
        self.from_browser, answers = os.pipe()
        # Chromium wants them as 3 and 4, which either may be now.
        theirs = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5) for fd in (commands, answers)]
        program = os.environ.get("CHROMIUM", "chromium")
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.pid = os.posix_spawnp(
            program, [program, *FLAGS, *sandbox, f"--user-data-dir={self.profile}"], os.environ,
            setpgroup=0, file_actions=[
                (os.POSIX_SPAWN_DUP2, theirs[0], 3), (os.POSIX_SPAWN_DUP2, theirs[1], 4),
                (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)])
        for fd in (commands, answers, *theirs):
            os.close(fd)
        self.unread = b""
        self.sent = 0
        self.session: dict[str, str] = {}
        self.events: list[Any] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1440, 900)

    def close(self) -> None:
        os.killpg(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.to_browser)
        os.close(self.from_browser)
        shutil.rmtree(self.profile, ignore_errors=True)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            if not select.select([self.from_browser], [], [], PATIENCE_SECONDS)[0]:
                raise TimeoutError("Chromium does not answer")
            piece = os.read(self.from_browser, 1 << 20)
            if not piece:
                raise ConnectionError("Chromium has exited")
            self.unread += piece
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "id" not in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: Any) -> Any:
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params, **self.session}
        os.write(self.to_browser, json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.sent:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True,
                           returnByValue=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{expression}: {answer['result']}")
        return answer["result"].get("value")

    def problems(self) -> list[Any]:
        """Exceptions and logged errors, among them any load that the page's policy refused."""
        return [event["params"] for event in self.events
                if event["method"] == "Runtime.exceptionThrown"
                or event["params"].get("entry", {}).get("level") == "error"]

    def open(self, path: Path) -> str:
        """Returns "ready" or "failed"."""
        self.events.clear()
        self.call("Page.navigate", url=path.resolve().as_uri())
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.receive()
        if self.problems():
            raise RuntimeError(f"{path}: {self.problems()}")
        return str(self.evaluate(LOADED))

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)

    def prefer(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.evaluate(DRAWN)

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"))

    def press(self, *keys: str) -> None:
        for key in keys:
            text = key if len(key) == 1 else "\r" if key == "Enter" else ""
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0),
                          modifiers=SHIFT if key.isupper() else 0)
        self.evaluate(DRAWN)

    def point(self, selector: str, across: float = 0.5, down: float = 8) -> dict[str, float]:
        """A point at a share of an element's width, some pixels below its top."""
        box = self.evaluate(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")
        return {"x": box["x"] + box["width"] * across, "y": box["y"] + down}

    def mouse(self, kind: str, point: dict[str, float], **details: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", **point, **details)
        self.evaluate(DRAWN)

    def click(self, selector: str, across: float = 0.5, down: float = 8, count: int = 1) -> None:
        point = self.point(selector, across, down)
        for number in range(1, count + 1):
            for kind in ("Pressed", "Released"):
                self.mouse(kind, point, button="left", clickCount=number)

    def drag(self, start: dict[str, float], end: dict[str, float]) -> None:
        self.mouse("Pressed", start, button="left", clickCount=1)
        self.mouse("Moved", end, button="left", buttons=1)
        self.mouse("Released", end, button="left", clickCount=1)

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
