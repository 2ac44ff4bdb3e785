"""What a visitor may do. On an address that others can reach, or through a proxy, Heed is read-only."""

import streamlit as st

from pages.components.shell import view
from pages.components.shell.text import notice
from recsys_core.hosting import may_write


def writable() -> bool:
    return may_write(st.get_option("server.address"), st.context.headers)


def require_writable() -> None:
    if not writable():
        notice("This server is shared, so it is read-only. Its owner can start it with --allow-writes.")
        view.stop()
