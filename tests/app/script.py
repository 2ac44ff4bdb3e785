"""What AppTest runs: it renders nothing for a file that only builds `st.App`."""

import streamlit as st

import app
from pages.components.shell import navigation

if st.session_state.pop("only_register", False):  # AppTest can switch only to a page that it has seen
    navigation.current()
else:
    app.main()
