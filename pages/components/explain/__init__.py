"""Receipts, evidence and what-ifs."""
