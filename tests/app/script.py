"""What AppTest runs: it renders nothing for a file that only builds `st.App`."""

import streamlit as st

import app
from pages.components import navigation

if st.session_state.pop("only_register", False):  # AppTest can switch only to a page that it has seen
    navigation.current()
else:
    mounted, st.session_state["mounted"] = st.session_state.get("mounted"), {}
    for key, picked in st.session_state.pop("clicked", {}).items():  # before the script, where Streamlit runs handlers
        mounted[key][1](picked)
    app.main()
