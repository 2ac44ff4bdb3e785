"""Charts: tables in, and a Vega-Lite, Altair or Plotly chart out."""
