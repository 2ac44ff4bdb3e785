"""The contract, Heed's own models, and the ways in for anyone else's."""
