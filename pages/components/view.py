"""What is on screen lives in the URL, so that a link, a reload or Back restores it.

A rerun's changes are gathered and written once. `assets/history.js` makes one step of all that follows one click.

The browser runs behind the server. A quick second click, or a page that polls a job, asks with the URL and the
controls as they were a moment ago. So a URL that was left behind stands for the latest one, and a control is set only
when it must be.
"""

import hashlib
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn
from urllib.parse import urlencode

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from pages.components.text import notice
from recsys_core.hosting import may_write

# These follow the visitor from page to page. Any other parameter belongs to one page.
SHARED = ("run", "user", "item", "whatif", "judged")
_MOST_BEHIND = 8  # reruns
_MOST_BYTES = 7000  # a proxy commonly refuses 8 KB
_MOST_KEPT = 64
_PREFIX = "~kept-"
_KEPT = dict[str, str]()
_LOCK = threading.Lock()


def arrive(page: str) -> bool:
    """Returns whether the visitor came by a link or by the menu, from another view."""
    state = st.session_state
    context = get_script_run_ctx()
    went_back = bool(context and context.is_history_navigation)
    moved = state.get("_page", page) != page or not st.query_params  # the menu clears the URL
    if moved or went_back:
        state.update(_changes={}, _behind=[], _drawn={})
    if not st.query_params:
        state["_changes"] = dict(state.get("_carried", {}))
    state["_page"] = page
    begin()
    lost = [name for name, value in st.query_params.items() if get(name) is None and _is_token(value)]
    if lost:
        notice("This link stood for a long text or what-if, which was kept only until the app restarted.", "warn")
    put(**dict.fromkeys(lost))
    return moved and not went_back


def begin() -> None:
    """Before anything is drawn. What an interrupted rerun drew may never have reached the browser."""
    state = st.session_state
    if not state.get("_published"):
        state["_drawn"] = {}
    state.update(_published=False, _named={})


def get(name: str) -> str | None:
    return _unpacked(_address().get(name)) or None


def put(**changes: str | None) -> None:
    st.session_state["_changes"] = st.session_state.get("_changes", {}) | changes
    st.session_state["_carried"] = carried()


def left(page: str) -> dict[str, str]:
    """The address of that page, as this visitor last saw it."""
    return st.session_state.get("_left", {}).get(page, {})


def _address() -> dict[str, str | None]:
    state = st.session_state
    asked = st.query_params.to_dict()
    return (left(state["_page"]) if asked in state.get("_behind", ()) else asked) | state.get("_changes", {})


def publish() -> None:
    state = st.session_state
    asked = st.query_params.to_dict()
    wanted = _packed(_address())
    if wanted != asked and not (state["_published"] and wanted == left(state["_page"])):
        if state.get("_watched"):
            st.query_params.from_dict(wanted)
        else:  # history.js may not be running yet, and filling in a link must not be a step
            script(f'history.replaceState(null, "", location.pathname + "?{urlencode(wanted)}");')
        state["_behind"] = [*state.get("_behind", ()), asked][-_MOST_BEHIND:]
    state.setdefault("_left", {})[state["_page"]] = wanted
    state.update(_published=True, _changes={}, _watched=True)


def script(code: str) -> None:
    st.html(f'<span class="heed-unseen"></span><script>{code}\n</script>', unsafe_allow_javascript=True)


def to_the_top(occasion: object) -> None:
    """The browser runs a script only when its text changes, so it scrolls once for each `occasion`."""
    script(f'document.querySelector("[data-testid=stMain]").scrollTo(0, 0); // {hash(occasion)}')


def stop() -> NoReturn:
    """End the page here. After `st.stop` itself, nothing more reaches the browser."""
    publish()
    st.stop()


def carried(**changes: str | None) -> dict[str, str]:
    return _packed({name: get(name) for name in SHARED} | changes)


def overflows() -> bool:
    return any(map(_is_token, _packed(_address()).values()))


def about(**labels: str) -> dict[str, str]:
    """Note the run, the user or the item that the charts from here on are about. Returns all that is noted."""
    st.session_state["_named"] |= labels
    return st.session_state["_named"]


def bound(name: str, value: Any, on_change: Callable[[Any], object] | None = None, shape: Any = None) -> dict[str, Any]:
    """Arguments that make a control show `value`, and write what is chosen to the URL.

    `shape` is anything else about the control whose change makes the browser forget its value, such as its bounds.
    """
    state = st.session_state
    key = f"url-{name}"
    if key not in state or state[key] != value or state["_drawn"].get(name) != [shape]:
        state[key] = value
        state["_drawn"][name] = [shape]
    return {"key": key, "on_change": lambda: (on_change or _writer(name))(state[key])}


def among(
    name: str, labels: Mapping[Any, str], value: Any, on_change: Callable[[Any], object] | None = None
) -> dict[str, Any]:
    """As `bound`, for one of the keys of `labels` or a list of them. The browser answers by label, and may lag."""
    recent = st.session_state.setdefault(f"_labels-{name}", deque(maxlen=_MOST_BEHIND))
    if not recent or recent[-1] != labels:
        recent.append(dict(labels))

    def changed(chosen: Any) -> None:
        meant = {label: key for drawn in recent for key, label in drawn.items()} | {key: key for key in labels}
        if isinstance(chosen, list):
            chosen = [meant[one] for one in chosen if one in meant]
        elif chosen is not None:
            chosen = meant.get(chosen, value)
        if chosen != value:
            (on_change or _writer(name))(chosen)

    shape = [labels.get(one) for one in (value if isinstance(value, list) else [value])]
    return {"options": list(labels), "format_func": labels.__getitem__, **bound(name, value, changed, shape)}


def _writer(name: str) -> Callable[[Any], None]:
    return lambda chosen: put(**{name: None if chosen is None else str(chosen)})


def tabs(name: str, labels: dict[str, str], on_change: Callable[[str], None] | None = None) -> str:
    """Like `st.tabs`, but only the open one is computed, and it is in the URL."""
    current = one_of(name, list(labels))
    tied = among(name, labels, current, on_change)
    st.segmented_control(name, required=True, wrap=True, label_visibility="collapsed", **tied)
    return current


def one_of(name: str, allowed: Sequence[Any], default: Any = None) -> Any:
    """The allowed value that the URL names, or else the default, or else the first."""
    wanted = get(name)
    return next((value for value in allowed if str(value) == wanted), allowed[0] if default is None else default)


def whole(name: str, low: int, high: int, default: int | None) -> Any:
    """The whole number that the URL names, if it is within bounds."""
    typed = get(name) or ""
    return int(typed) if typed.isdecimal() and len(typed) < 20 and low <= int(typed) <= high else default


def switch(label: str, name: str, **look: Any) -> bool:
    return st.toggle(label, **bound(name, bool(get(name)), lambda on: put(**{name: "1" if on else None})), **look)


def slider(label: str, name: str, low: int, high: int, default: int) -> int:
    return int(st.slider(label, low, high, **bound(name, whole(name, low, high, default))))


def number(label: str, name: str, low: int, high: int, default: int, **look: Any) -> int:
    return int(st.number_input(label, low, high, **bound(name, whole(name, low, high, default)), **look))


def text(label: str, name: str, **look: Any) -> str:
    return st.text_input(label, **bound(name, (get(name) or "")[: look.get("max_chars")]), **look) or ""


def several(label: str, name: str, allowed: Mapping[str, str], default: Sequence[str], **look: Any) -> list[str]:
    """A choice of any number, with slashes between them in the URL. A lone slash is none."""
    asked = get(name)
    chosen = [one for one in dict.fromkeys(asked.split("/")) if one in allowed] if asked else []
    chosen = (chosen if chosen or asked == "/" else list(default))[: look.get("max_selections")]
    st.multiselect(label, **among(name, allowed, chosen, lambda now: put(**{name: "/".join(now) or "/"})), **look)
    return chosen


def _is_token(value: str) -> bool:
    return value.startswith(_PREFIX) and len(value) == len(_PREFIX) + 32


def _packed(values: Mapping[str, str | None]) -> dict[str, str]:
    """The server keeps the latest values that are too long for a URL in memory, and the URL names them by a digest."""
    query = {name: value for name, value in values.items() if value}
    for name in sorted(query, key=lambda name: -len(query[name])):
        if len(urlencode(query)) > _MOST_BYTES and not _is_token(query[name]):
            query[name] = _keep(query[name])
    return query


def _unpacked(value: str | None) -> str | None:
    """None for a value that is no longer kept."""
    return _KEPT.get(value) if value and _is_token(value) else value


def _keep(value: str) -> str:
    token = _PREFIX + hashlib.sha256(value.encode()).hexdigest()[:32]
    with _LOCK:
        _KEPT[token] = _KEPT.pop(token, value)  # at the end, with the newest
        for oldest in list(_KEPT)[:-_MOST_KEPT]:
            del _KEPT[oldest]
    return token


def writable() -> bool:
    """On an address that others can reach, or through a proxy, Heed is read-only."""
    return may_write(st.get_option("server.address"), st.context.headers)


def require_writable() -> None:
    if not writable():
        notice("This server is shared, so it is read-only. Its owner can start it with --allow-writes.")
        stop()
