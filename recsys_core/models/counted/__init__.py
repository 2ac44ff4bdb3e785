"""Stored runs of GATE and ARSE whose scores also have counted parts. Heed scores them, and makes no new ones."""
