"""What is on screen lives in the URL, so that a link or a reload restores it.

Each write to the URL is a step in the browser's history, so a rerun's changes are gathered and written once.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import streamlit as st

# These follow the visitor from page to page. Any other parameter belongs to one page.
_SHARED = ("run", "user", "item", "whatif")


def arrive(page: str) -> None:
    """The menu clears the URL, so put back what the last page was showing."""
    if st.session_state.get("_page", page) != page:
        st.session_state["_changes"] = {} if st.query_params else st.session_state.get("_carried", {})
    st.session_state["_page"] = page
    put()


def get(name: str) -> str | None:
    return st.session_state.get("_changes", {}).get(name, st.query_params.get(name)) or None


def put(**changes: str | None) -> None:
    st.session_state["_changes"] = st.session_state.get("_changes", {}) | changes
    st.session_state["_carried"] = carried()


def publish() -> None:
    shown = st.query_params.to_dict()
    wanted = {
        name: value for name, value in (shown | st.session_state.get("_changes", {})).items() if value is not None
    }
    if wanted != shown:
        st.query_params.from_dict(wanted)
    st.session_state["_changes"] = {}


def stop() -> NoReturn:
    """End the page here. After `st.stop` itself, nothing more reaches the browser."""
    publish()
    st.stop()


def carried(**changes: str | None) -> dict[str, str]:
    kept = {name: get(name) for name in _SHARED} | changes
    return {name: value for name, value in kept.items() if value is not None}


def bound(name: str, value: Any, on_change: Callable[[Any], None] | None = None) -> dict[str, Any]:
    """Arguments that make a widget show `value`, and write what is chosen to the URL."""
    key = f"url-{name}"
    st.session_state[key] = value

    def changed() -> None:
        chosen = st.session_state[key]
        if on_change:
            on_change(chosen)
        else:
            put(**{name: None if chosen is None else str(chosen)})

    return {"key": key, "on_change": changed}


def tabs(name: str, labels: dict[str, str]) -> str:
    """Like `st.tabs`, but only the open one is computed, and it is in the URL."""
    current = one_of(name, list(labels))
    st.segmented_control(
        name,
        list(labels),
        format_func=labels.__getitem__,
        required=True,
        wrap=True,
        label_visibility="collapsed",
        **bound(name, current),
    )
    return current


def one_of(name: str, allowed: Sequence[Any], default: Any = None) -> Any:
    """The allowed value that the URL names, or else the default, or else the first."""
    return next((value for value in allowed if str(value) == get(name)), allowed[0] if default is None else default)


def slider(label: str, name: str, low: int, high: int, default: int) -> int:
    return int(st.slider(label, low, high, **bound(name, one_of(name, range(low, high + 1), default))))
