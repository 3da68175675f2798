"""What the tests of --args share."""

import json
import re

from support import TESTS, Case

SLOW_KEY = "</script>,=slow"
TOKEN = re.compile(r'\w+ = |"[^"]*"|[{}]|[^\s,{}]+')


def parse_members(tokens):
    members = []
    for token in tokens:
        if token == "}":
            break
        if token == "{":
            members.append(parse_members(tokens))
        elif token.startswith("0x") or token.isupper():
            members.append(token)
        elif not token.endswith(" = "):
            members.append(json.loads(token))
    return members


def unfold(value):
    """Turns the text of a struct or array into a list of its members' values."""
    if isinstance(value, str) and value.startswith("{"):
        return parse_members(iter(TOKEN.findall(value)))[0]
    return value


def leaves(truth, *others):
    """Yields each scalar of `truth` with what the others have in its place."""
    if not isinstance(truth, list):
        yield (truth, *others)
        return
    for i, member in enumerate(truth):
        yield from leaves(member, *(other and other[i] for other in others))


class ValuesCase(Case):
    def listed(self, *arguments):
        return json.loads(self.fluoro("calls", "--format", "json", *arguments).stdout)["calls"]

    def values(self, *arguments):
        """Maps each function, without its parameters, to its calls' arguments and results."""
        found = {}
        for call in self.listed(*arguments):
            if call["arguments"] is not None:
                found.setdefault(call["name"].split("(")[0], []).append(
                    (call["arguments"], call["result"]))
        return found

    def capture(self, modes, *specs, flags=(), program=None):
        """Returns the values by function, and keeps what `record` said."""
        flags = [*flags, *(word for spec in specs for word in ("--args", spec))]
        self.said = self.record(program or self.build("arguments.c"), *modes.split(),
                                flags=flags).stderr
        return self.values()

    def build_with_gcc(self, source, *flags):
        self.succeed("g++" if source.endswith(".cpp") else "gcc", "-g", *flags,
                     TESTS / "programs" / source, "-o", "prog")
        return "./prog"
