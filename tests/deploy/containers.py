"""What the Dockerfile, the Compose file and the chart say that a container runs."""

import re
import shlex
from dataclasses import dataclass
from json import loads
from pathlib import Path
from typing import Any

from tools.sandbox import ROOT

DEPLOY = ROOT / "deploy"

Json = Any


@dataclass
class Container:
    command: list[str]
    probe: list[str]
    # For each path inside, the file that is mounted there.
    files: dict[str, Path]


def instruction(name: str) -> str:
    """The rest of the Dockerfile's last such line."""
    text = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ")
    return str(re.findall(rf"^{name} (.*)", text, re.MULTILINE)[-1])


def image_environment() -> dict[str, str]:
    return dict(word.split("=", 1) for word in shlex.split(instruction("ENV")))


def from_compose(project: Json, name: str) -> Container:
    service = project["services"][name]
    command = service.get("entrypoint") or loads(instruction("ENTRYPOINT"))
    command = command + (service.get("command") or [])
    if "healthcheck" in service:
        kind, *probe = service["healthcheck"]["test"]
        probe = ["sh", "-c", *probe] if kind == "CMD-SHELL" else probe
    else:
        probe = loads(instruction("HEALTHCHECK").partition(" CMD ")[2])
    return Container(
        [word.replace("$$", "$") for word in command],
        [word.replace("$$", "$") for word in probe],
        {each["target"]: Path(project["secrets"][each["source"]]["file"])
         for each in service["secrets"]})


def from_deployment(deployment: Json, secrets: dict[str, Path]) -> Container:
    """`secrets` has the folder that each Secret is made from."""
    pod = deployment["spec"]["template"]["spec"]
    [container] = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    files = {}
    for mount in container["volumeMounts"]:
        if secret := volumes[mount["name"]].get("secret"):
            folder = secrets[secret["secretName"]]
            everything = [{"key": file.name, "path": file.name} for file in folder.iterdir()]
            for item in secret.get("items", everything):
                files[f"{mount['mountPath']}/{item['path']}"] = folder / item["key"]
    command = container.get("command") or loads(instruction("ENTRYPOINT"))
    return Container(command + container.get("args", []),
                     container["livenessProbe"].get("exec", {}).get("command", []), files)
