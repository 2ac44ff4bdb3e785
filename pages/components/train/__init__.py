"""The Train page's forms and live panels."""
