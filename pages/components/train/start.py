"""What the Train page's sliders begin from, and where they stand. The URL holds every one that was moved."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import streamlit as st

from pages.components.shell import runs, view
from pages.components.train.once import once
from recsys_core import HeedError
from recsys_core.data.dataset import Dataset
from recsys_core.jobs import queue
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model
from recsys_core.store.sweeps import Plan, Settings, list_sweeps
from recsys_core.training.sweeps.results import Tried, tried_on


@dataclass(frozen=True)
class Start:
    model_type: type[Model[Any]]
    data: Dataset
    source: str  # what `--data` would call the data
    config: Config
    seed: int
    origin: str | None  # the key of the run that these came from

    @property
    def changes(self) -> Settings:
        """Those in the URL that are allowed, each taken alone."""
        found: Settings = {}
        with suppress(ValueError, AttributeError, RecursionError):
            for name, value in json.loads(view.get("set") or "{}").items():
                with suppress(HeedError, KeyError):
                    found[name] = self.config.value_of(name, value)
        return {name: value for name, value in found.items() if value != getattr(self.config, name)}

    @property
    def settings(self) -> Settings:
        """They may clash, as a visitor passes from one good choice to another."""
        return self.config.model_dump() | self.changes

    def move(self, name: str, value: Any) -> None:
        view.put(set=json.dumps(self.changes | {name: value}, separators=(",", ":")), model=self.model_type.name)

    @cached_property
    def tried(self) -> list[Tried]:
        return tried_on(self.data.fingerprint, self.model_type, runs.records().values(), list_sweeps()[0].values())

    def sweep(self, plan: Plan, what: str) -> None:
        name = f"{what}: {self.model_type.title} on {self.data.name}"
        view.put(sweep=once(queue.submit_sweep, plan, self.data, name), job=None)
        st.rerun()


def pressed(label: str, **look: Any) -> bool:
    """A button that starts work."""
    return st.button(label, **{"icon": ":material/play_arrow:", **look})
