"""Write docs/settings.md from the models' configs: `python -m scripts.settings_page`."""

from recsys_core.ingest.load import load_data
from recsys_core.models.base.config import spelled
from recsys_core.models.registry import MODELS
from recsys_core.paths import APP_ROOT

PAGE = APP_ROOT / "docs" / "settings.md"
_OPENING = """# Settings

Change one with `--set KEY=VALUE`, or with its slider. A default marked * is scaled by rule to the data. A search varies
the settings in bold, unless it is told otherwise. `python -m scripts.settings_page` writes this page.
"""


def page() -> str:
    lines, data, first_with = [_OPENING], load_data("sample"), dict[str, str]()
    for model_type in (model_type for model_type in MODELS.values() if model_type.config_type.model_fields):
        config = model_type.config_type
        scaled, paper = config.scaled_to(data), config.presets.get("paper", {})
        lines += [
            f"## {model_type.title}\n",
            "| Setting | Default | `paper` | Allowed | Meaning |",
            "|---|---|---|---|---|",
        ]
        for name, setting in config.settings().items():
            default, published = (
                spelled({"": value})[0].removeprefix("=") for value in (setting.default, paper.get(name, ""))
            )
            label = f"**`{name}`**" if name in config.searched else f"`{name}`"
            allowed = setting.allowed.removeprefix("a number from ").removeprefix("a whole number from ")
            first = first_with.setdefault(setting.help, model_type.title)
            meaning = setting.help if first == model_type.title else f"As for {first}."
            cells = label, f"{default} *" if name in scaled else default, published, allowed, meaning
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
