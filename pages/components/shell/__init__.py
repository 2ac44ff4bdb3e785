"""What surrounds every page: the menu, the sidebar, the address and the chosen run."""
