"""What surrounds every page: the menu, the sidebar, the address, the chosen run, and how text is shown."""
