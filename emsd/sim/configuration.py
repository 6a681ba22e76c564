"""Writes the configuration that reads the simulated devices."""

from contextlib import suppress
from pathlib import Path

import msgspec
import yaml
from msgspec import Struct, structs

from emsd.config import Config
from emsd.new_file import new_file


def hurried(config: Config, speed: float) -> Config:
    """`emsd run` keeps real time, so beside a faster ship its period and timers must be that much shorter."""

    def shorter(record: Struct) -> dict[str, float]:
        return {key: value / speed for key, value in structs.asdict(record).items() if key.endswith("_s")}

    return structs.replace(
        config,
        period_s=config.live_period_s / speed,
        costs=structs.replace(config.costs, start=config.costs.start / speed),
        pms=config.pms and structs.replace(config.pms, **shorter(config.pms)),
        gensets=tuple(structs.replace(genset, **shorter(genset)) for genset in config.gensets),
    )


def settings(value: object) -> object:
    """Plain data for YAML, without the keys that are at their defaults."""
    if isinstance(value, Struct):
        written = (field for field in structs.fields(value) if getattr(value, field.name) not in (field.default, {}))
        return {field.encode_name: settings(getattr(value, field.name)) for field in written}
    if isinstance(value, dict):
        return {key: settings(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [settings(item) for item in value]
    return msgspec.to_builtins(value, enc_hook=str)


def save_configuration(config: Config, path: Path) -> None:
    """The same command may be given again, but a file that says anything else is left as it is."""
    body = yaml.safe_dump(settings(config), sort_keys=False, default_flow_style=None, width=120, allow_unicode=True)
    text = f"# This configuration reads a simulated plant.\n{body}"
    with suppress(OSError):
        if path.is_file() and path.stat().st_size == len(text.encode()) and path.read_bytes() == text.encode():
            return
    with new_file(path) as file:
        file.write(text)
