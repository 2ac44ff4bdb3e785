"""What a visitor may do. On an address that others can reach, Heed is read-only unless told otherwise."""

import streamlit as st

from pages.components.shell import view
from pages.components.widgets.text import notice
from recsys_core.hosting import may_write


def writable() -> bool:
    return may_write(st.get_option("server.address"))


def require_writable() -> None:
    if not writable():
        notice("Others can reach this server, so it is read-only. Its owner can start it with --allow-writes.")
        view.stop()
