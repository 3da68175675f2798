"""Drives a headless browser with real key and mouse events: Chromium through its DevTools pipe, or
Firefox through Marionette. CHROMIUM and FIREFOX name other binaries."""

import base64
import fcntl
import json
import os
import select
import shutil
import signal
import socket
import tempfile
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

Point = dict[str, float]

PATIENCE_SECONDS = 120

# Resolves once the page has drawn itself, or has said why it cannot.
LOADED = """new Promise(function check(done) {
    const state = document.body && document.body.dataset.state;
    if (state === "failed" || performance.getEntriesByName("usable").length) done(state);
    else setTimeout(check, 20, done);
})"""
DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Browser(ABC):
    def __init__(self) -> None:
        self.profile = tempfile.mkdtemp(prefix="fluoro-browser-")
        self.pid = 0

    def start(self, command: list[str], *file_actions: tuple[Any, ...]) -> None:
        quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
        self.pid = os.posix_spawnp(command[0], command, {**os.environ, "HOME": self.profile},
                                   setpgroup=0, file_actions=[*file_actions, *quiet])

    def close(self) -> None:
        os.killpg(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        shutil.rmtree(self.profile, ignore_errors=True)

    @abstractmethod
    def evaluate(self, expression: str) -> Any:
        """Waits for it, if it is a promise."""

    @abstractmethod
    def load(self, url: str) -> None: ...

    @abstractmethod
    def problems(self) -> list[Any]:
        """The page's exceptions and errors, among them any load that its policy refused."""

    @abstractmethod
    def resize(self, width: int, height: int) -> None: ...

    @abstractmethod
    def type(self, keys: tuple[str, ...]) -> None: ...

    @abstractmethod
    def mouse(self, point: Point, clicks: int = 0, drag_to: Point | None = None) -> None:
        """Moves there, and then clicks or drags."""

    @abstractmethod
    def wheel_with_control(self, point: Point, delta: int) -> None: ...

    @abstractmethod
    def pinch(self, fixed: Point, start: Point, end: Point) -> None: ...

    def open(self, path: Path, fragment: str = "") -> str:
        """Returns "ready" or "failed"."""
        self.load("about:blank")  # or else a new fragment alone would not load the page again
        self.load(path.resolve().as_uri() + fragment)
        return str(self.evaluate(LOADED))

    def settle(self) -> None:
        self.evaluate(DRAWN)

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"))

    def press(self, *keys: str) -> None:
        self.type(keys)
        self.settle()

    def point(self, selector: str, across: float = 0.5, down: float = 8) -> Point:
        """A point at a share of an element's width, some pixels below its top."""
        box = self.evaluate(f"""(found => {{
            found.scrollIntoView({{block: "nearest"}});
            return found.getBoundingClientRect().toJSON();
        }})(document.querySelector({json.dumps(selector)}))""")
        return {"x": round(box["x"] + box["width"] * across), "y": round(box["y"] + down)}

    def click(self, selector: str, across: float = 0.5, down: float = 8, count: int = 1) -> None:
        self.mouse(self.point(selector, across, down), clicks=count)


class Chromium(Browser):
    FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
             "--disable-background-networking", "--disable-component-update",
             "--remote-debugging-pipe"]
    KEY_CODES = {"Enter": 13, "Escape": 27, "Tab": 9}
    CONTROL, SHIFT = 2, 8

    def __init__(self) -> None:
        super().__init__()
        commands, self.to_browser = os.pipe()
        self.from_browser, answers = os.pipe()
        # Chromium wants them as 3 and 4, which either may be now.
        theirs = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5) for fd in (commands, answers)]
        program = os.environ.get("CHROMIUM", "chromium")
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.start([program, *self.FLAGS, *sandbox, f"--user-data-dir={self.profile}"],
                   (os.POSIX_SPAWN_DUP2, theirs[0], 3), (os.POSIX_SPAWN_DUP2, theirs[1], 4))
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
        super().close()
        os.close(self.to_browser)
        os.close(self.from_browser)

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
        return [event["params"] for event in self.events
                if event["method"] == "Runtime.exceptionThrown"
                or event["params"].get("entry", {}).get("level") == "error"]

    def load(self, url: str) -> None:
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.receive()
        if self.problems():
            raise RuntimeError(f"{url}: {self.problems()}")

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)

    def prefer(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.settle()

    def type(self, keys: tuple[str, ...]) -> None:
        for key in keys:
            text = key if len(key) == 1 else "\r" if key == "Enter" else ""
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=self.KEY_CODES.get(key, 0),
                          modifiers=self.SHIFT if key.isupper() else 0)

    def mouse_event(self, kind: str, point: Point, **details: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", **point, **details)
        self.settle()

    def mouse(self, point: Point, clicks: int = 0, drag_to: Point | None = None) -> None:
        self.mouse_event("Moved", point)
        for number in range(1, (1 if drag_to else clicks) + 1):
            self.mouse_event("Pressed", point, button="left", clickCount=number)
            if drag_to:
                self.mouse_event("Moved", drag_to, button="left", buttons=1)
            self.mouse_event("Released", drag_to or point, button="left", clickCount=number)

    def wheel_with_control(self, point: Point, delta: int) -> None:
        self.mouse_event("Wheel", point, deltaX=0, deltaY=delta, modifiers=self.CONTROL)

    def pinch(self, fixed: Point, start: Point, end: Point) -> None:
        steps: dict[str, list[Point]] = {"Start": [fixed, start], "Move": [fixed, end], "End": []}
        for kind, points in steps.items():
            self.call("Input.dispatchTouchEvent", type=f"touch{kind}",
                      touchPoints=[{**point, "id": i} for i, point in enumerate(points)])
            self.settle()

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


class Firefox(Browser):
    PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "fission.autostart": False,
                   "dom.ipc.processPrelaunch.enabled": False, "browser.startup.page": 0}
    # WebDriver's codes for keys that are no characters.
    KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Control": "\ue009",
            "Escape": "\ue00c", "ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014",
            "ArrowDown": "\ue015"}
    WATCH = """(document.problems = [], ["error", "securitypolicyviolation"].forEach(type =>
        addEventListener(type, e => document.problems.push(e.message || e.blockedURI))))"""

    def __init__(self) -> None:
        super().__init__()
        Path(self.profile, "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in self.PREFERENCES.items()))
        self.start([os.environ.get("FIREFOX", "firefox-esr"), "--headless", "--marionette",
                    "--no-remote", "--profile", self.profile])
        port, deadline = Path(self.profile, "MarionetteActivePort"), time.time() + PATIENCE_SECONDS
        while not (port.exists() and port.read_text()):
            if time.time() > deadline:
                super().close()
                raise TimeoutError("Firefox does not start")
            time.sleep(0.05)
        self.connection = socket.create_connection(("127.0.0.1", int(port.read_text())),
                                                   PATIENCE_SECONDS)
        self.answers = self.connection.makefile("rb")
        self.receive()
        self.call("NewSession")
        self.resize(1440, 900)

    def close(self) -> None:
        super().close()
        self.answers.close()
        self.connection.close()

    def receive(self) -> Any:
        length = b""
        while (digit := self.answers.read(1)) != b":":
            if not digit:
                raise ConnectionError("Firefox has exited")
            length += digit
        return json.loads(self.answers.read(int(length)))

    def call(self, method: str, **params: Any) -> Any:
        request = json.dumps([0, 0, f"WebDriver:{method}", params]).encode()
        self.connection.sendall(b"%d:%s" % (len(request), request))
        _, _, error, result = self.receive()
        if error:
            raise RuntimeError(f"{method} {params}: {error['message']}")
        return result

    def evaluate(self, expression: str) -> Any:
        return self.call("ExecuteScript", script=f"return ({expression});", args=[])["value"]

    def problems(self) -> list[Any]:
        return list(self.evaluate("document.problems || []"))

    def load(self, url: str) -> None:
        self.call("Navigate", url=url)
        self.evaluate(self.WATCH)

    def resize(self, width: int, height: int) -> None:
        self.call("SetWindowRect", width=width, height=height)

    def perform(self, *sources: dict[str, Any]) -> None:
        self.call("PerformActions", actions=sources)
        self.settle()

    def keyboard(self, *steps: tuple[str, str]) -> dict[str, Any]:
        return {"type": "key", "id": "keys", "actions": [
            {"type": f"key{kind}", "value": self.KEYS.get(key, key)} for kind, key in steps]}

    @staticmethod
    def pointer(name: str, kind: str, *steps: str | Point) -> dict[str, Any]:
        return {"type": "pointer", "id": name, "parameters": {"pointerType": kind}, "actions": [
            {"type": f"pointer{step}", "button": 0} if isinstance(step, str)
            else {"type": "pointerMove", **step} for step in steps]}

    def type(self, keys: tuple[str, ...]) -> None:
        steps = []
        for key in keys:
            held = ["Shift", key] if key.isupper() else [key]
            steps += [("Down", each) for each in held] + [("Up", each) for each in held[::-1]]
        self.call("PerformActions", actions=[self.keyboard(*steps)])

    def mouse(self, point: Point, clicks: int = 0, drag_to: Point | None = None) -> None:
        steps: list[str | Point] = ["Down", drag_to, "Up"] if drag_to else ["Down", "Up"] * clicks
        self.call("ReleaseActions")  # so that this click is no second one
        self.perform(self.pointer("mouse", "mouse", point, *steps))

    def wheel_with_control(self, point: Point, delta: int) -> None:
        self.perform(self.keyboard(("Down", "Control")))
        self.perform({"type": "wheel", "id": "wheel",
                      "actions": [{"type": "scroll", **point, "deltaX": 0, "deltaY": delta}]})
        self.perform(self.keyboard(("Up", "Control")))

    def pinch(self, fixed: Point, start: Point, end: Point) -> None:
        self.perform(self.pointer("thumb", "touch", fixed, "Down", fixed, "Up"),
                     self.pointer("finger", "touch", start, "Down", end, "Up"))
