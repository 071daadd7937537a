"""Checks that a client's includes run one way, from its entry points down to the VM's layout."""

import re
from collections.abc import Iterator
from pathlib import Path

# Each client's folders, lowest layer first. A file may include its own layer and those before it.
LAYERS = {
    "clients/lua": [
        ["vm", "memory", "library"], ["runtime"], ["profile"], ["translate"], ["entry"]],
    "clients/python": [["vm"], ["runtime"], ["profile"], ["translate"], ["entry", "launch"]],
}
INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')


def layer_of(client: str, file: Path) -> int | None:
    for number, folders in enumerate(LAYERS[client]):
        if any(file.is_relative_to(Path(client, folder)) for folder in folders):
            return number
    return None


def violations(root: Path, file: Path) -> Iterator[str]:
    """`file` is relative to `root`."""
    client = next(filter(file.is_relative_to, LAYERS), None)
    if client is None:
        return
    own = layer_of(client, file)
    if own is None:
        yield f"{file}: it is in none of the layers of tools/layers.py"
        return
    for number, line in enumerate((root / file).read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            # The compiler looks beside the file first.
            beside = (root / file.parent / match[1]).resolve()
            included = beside.relative_to(root) if beside.is_file() else Path(match[1])
            if (layer_of(client, included) or 0) > own:
                yield f"{file}:{number}: it includes {included}, of a higher layer"
