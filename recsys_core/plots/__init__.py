"""Charts: tables in, and a Vega-Lite or Altair chart out."""
