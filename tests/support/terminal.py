"""A real terminal to type into: tmux."""

import re
import shlex
import subprocess
import time

from support.program import SPRAT


class Terminal:
    def __init__(self, folder):
        self.folder = folder
        self.windows = 0

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.folder / "socket", *arguments]
        return subprocess.check_output(command, text=True, errors="replace")

    def start(self, *arguments):
        command = shlex.join(map(str, [SPRAT, "run", *arguments]))
        settings = f"-u NO_COLOR LANG=C XDG_STATE_HOME={shlex.quote(str(self.folder))}"
        script = f"trap : INT; env {settings} {command}; echo status $?; read line"
        self.windows += 1
        self.tmux("new-session", "-d", "-s", f"w{self.windows}", "-x", "200", "sh", "-c", script)
        self.wait_for(r">>>\Z")

    def press(self, *keys):
        self.tmux("send-keys", "-t", f"w{self.windows}", *keys)

    def screen(self, *options):
        return self.tmux("capture-pane", "-t", f"w{self.windows}", "-pJ", *options).rstrip()

    def wait_for(self, pattern):
        deadline = time.monotonic() + 60
        while not (match := re.search(pattern, self.screen())):
            assert time.monotonic() < deadline, self.screen()
            time.sleep(0.02)
        return match

    def enter(self, *keys):
        """Presses Enter after the keys, and returns what appears up to the next prompt."""
        self.press("C-l")
        self.wait_for(r"\A(>>>|\.\.\.)\Z")
        self.press(*keys, "Enter")
        return self.wait_for(r"(?s)\n(.*?)\s*(>>>|\.\.\.)\Z")[1]
