"""Write docs/settings.md from the models' configs: `python -m scripts.settings_page`."""

from collections import Counter

from recsys_core.data.dataset import Dataset
from recsys_core.ingest.load import load_data
from recsys_core.models.base.config import Setting, typed
from recsys_core.models.registry import BUILT_IN, ModelType
from recsys_core.paths import APP_ROOT

PAGE = APP_ROOT / "docs" / "settings.md"
_OPENING = """# Settings

Change a setting with `--set KEY=VALUE`, or with its slider. A default marked † is scaled to the data, and a value in
brackets is that of `--preset paper`. A search varies those in bold. `python -m scripts.settings_page` writes this page.
"""


def page() -> str:
    data = load_data("sample")
    settings = {model: model.config_type.settings() for model in BUILT_IN}
    neural = [model for model in BUILT_IN if not model.baseline]
    every = [setting for model in neural for setting in settings[model].values()]
    uses = Counter((one.help, one.allowed) for one in every)
    shared = {one.name: one for one in every if uses[one.help, one.allowed] > 1}
    rows = [
        [name, *(_default(model, name, data) for model in neural), _allowed(setting), setting.help]
        for name, setting in shared.items()
    ]
    tables = [_table("Shared", [model.title for model in neural], rows)]
    for model in BUILT_IN:
        own = (one for one in settings[model].values() if model.baseline or one.name not in shared)
        if rows := [[one.name, _default(model, one.name, data), _allowed(one), one.help] for one in own]:
            tables.append(_table(model.title, ["Default"], rows))
    return "\n".join([_OPENING, *tables])


def _default(model: ModelType, name: str, data: Dataset) -> str:
    config = model.config_type
    if name not in config.model_fields:
        return ""
    default = config.model_fields[name].default
    paper = config.presets.get("paper", {}).get(name, default)
    cell = f"**{typed(default)}**" if name in config.searched else typed(default)
    scaled = name in config.scaled_to(data)
    cell = f"{cell}†" if scaled else cell
    return f"{cell} ({typed(paper)})" if config.presets and (scaled or paper != default) else cell


def _allowed(setting: Setting) -> str:
    return f"{typed(setting.low)} to {typed(setting.high)}" if setting.bounded else ", ".join(setting.choices)


def _table(title: str, defaults: list[str], rows: list[list[str]]) -> str:
    header = ["Setting", *defaults, "Allowed", "Meaning"]
    body = "".join(f"| `{name}` | {' | '.join(rest)} |\n" for name, *rest in rows)
    return f"## {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|\n{body}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
