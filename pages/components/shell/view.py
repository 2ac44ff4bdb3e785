"""What is on screen lives in the URL, so that a link, a reload or Back restores it.

A rerun's changes are gathered and written once. `assets/history.js` makes one step of all that follows one click.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn
from urllib.parse import urlencode

import streamlit as st

from pages.components.shell import overflow
from pages.components.widgets.text import notice

# These follow the visitor from page to page. Any other parameter belongs to one page.
SHARED = ("run", "user", "item", "whatif", "judged")


def arrive(page: str) -> None:
    state = st.session_state
    begin()
    if state.get("_page", page) != page:
        state["_changes"] = {}
    if not st.query_params:  # the menu clears the URL
        state["_changes"] = state.get("_carried", {}) | _changes()
    state["_page"] = page
    if lost := [name for name, value in st.query_params.items() if get(name) is None and overflow.is_token(value)]:
        notice("This link stood for a long text or what-if, which was kept only until the app restarted.", "warn")
    put(**dict.fromkeys(lost))


def begin() -> None:
    """Before anything is drawn. The click handlers have run by now."""
    st.session_state.pop("_published", None)


def get(name: str) -> str | None:
    return overflow.unpacked(_changes().get(name, st.query_params.get(name))) or None


def put(**changes: str | None) -> None:
    st.session_state["_changes"] = _changes() | changes
    st.session_state["_carried"] = carried()


def _changes() -> dict[str, str | None]:
    """A quick second click comes with the URL from before the first, so a handler also sees the last changes."""
    before, last = st.session_state.get("_published", (None, {}))
    return (last if before == st.query_params.to_dict() else {}) | st.session_state.get("_changes", {})


def publish() -> None:
    state, shown = st.session_state, st.query_params.to_dict()
    if "_published" in state:
        return
    changes = _changes()
    if (wanted := _packed(shown | changes)) != shown:
        if state.get("_watched"):
            st.query_params.from_dict(wanted)
        else:  # history.js may not be running yet, and filling in a link must not be a step
            script(f'history.replaceState(null, "", location.pathname + "?{urlencode(wanted)}");')
    state.update(_published=(shown, changes), _changes={}, _watched=True)


def script(code: str) -> None:
    st.html(f'<span class="heed-unseen"></span><script>{code}\n</script>', unsafe_allow_javascript=True)


def stop() -> NoReturn:
    """End the page here. After `st.stop` itself, nothing more reaches the browser."""
    publish()
    st.stop()


def carried(**changes: str | None) -> dict[str, str]:
    return _packed({name: get(name) for name in SHARED} | changes)


def overflows() -> bool:
    return any(map(overflow.is_token, _packed(st.query_params.to_dict() | _changes()).values()))


def _packed(values: Mapping[str, str | None]) -> dict[str, str]:
    return overflow.packed({name: value for name, value in values.items() if value})


def bound(name: str, value: Any, on_change: Callable[[Any], None] | None = None) -> dict[str, Any]:
    """Arguments that make a widget show `value`, and write what is chosen to the URL."""
    st.session_state[f"url-{name}"] = value
    return _writing(name, on_change)


def typed(name: str, value: str, on_change: Callable[[str], None] | None = None) -> dict[str, Any]:
    """As `bound`, for a text box. It is set only when it must change, since that wipes what is being typed."""
    same = st.session_state.get(f"url-{name}") == value
    return _writing(name, on_change) if same else bound(name, value, on_change)


def _writing(name: str, on_change: Callable[[Any], None] | None) -> dict[str, Any]:
    def changed() -> None:
        chosen = st.session_state[f"url-{name}"]
        if on_change:
            on_change(chosen)
        else:
            put(**{name: None if chosen is None else str(chosen)})

    return {"key": f"url-{name}", "on_change": changed}


def tabs(name: str, labels: dict[str, str], on_change: Callable[[str], None] | None = None) -> str:
    """Like `st.tabs`, but only the open one is computed, and it is in the URL."""
    current = one_of(name, list(labels))
    st.segmented_control(
        name,
        list(labels),
        format_func=labels.__getitem__,
        required=True,
        wrap=True,
        label_visibility="collapsed",
        **bound(name, current, on_change),
    )
    return current


def one_of(name: str, allowed: Sequence[Any], default: Any = None) -> Any:
    """The allowed value that the URL names, or else the default, or else the first."""
    wanted = get(name)
    return next((value for value in allowed if str(value) == wanted), allowed[0] if default is None else default)


def whole(name: str, low: int, high: int, default: int | None) -> Any:
    """The whole number that the URL names, if it is within bounds."""
    text = get(name) or ""
    return int(text) if text.isdecimal() and len(text) < 20 and low <= int(text) <= high else default


def switch(label: str, name: str, **look: Any) -> None:
    st.toggle(label, **bound(name, bool(get(name)), lambda on: put(**{name: "1" if on else None})), **look)


def slider(label: str, name: str, low: int, high: int, default: int) -> int:
    return int(st.slider(label, low, high, **bound(name, whole(name, low, high, default))))


def number(label: str, name: str, low: int, high: int, default: int, **look: Any) -> int:
    return int(st.number_input(label, low, high, **bound(name, whole(name, low, high, default)), **look))


def several(label: str, name: str, allowed: Sequence[str], default: Sequence[str], **look: Any) -> list[str]:
    """A choice of any number, with slashes between them in the URL. A lone slash is none."""
    asked = get(name)
    chosen = [one for one in dict.fromkeys(asked.split("/")) if one in allowed] if asked else []
    chosen = (chosen if chosen or asked == "/" else list(default))[: look.get("max_selections")]
    st.multiselect(label, allowed, **bound(name, chosen, lambda now: put(**{name: "/".join(now) or "/"})), **look)
    return chosen
