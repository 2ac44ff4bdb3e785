// The map of the catalogue. It is drawn once and then updated, so that it keeps its zoom and its WebGL context.
function plotly() {
  window.heedPlotly ??= new Promise((loaded, failed) => {
    const src = new URL("plotly.min.js", location.href).href;
    document.head.append(Object.assign(document.createElement("script"), { src, onload: loaded, onerror: failed }));
  });
  return window.heedPlotly;
}

export default function ({ data, parentElement, setTriggerValue }) {
  const map = parentElement.querySelector(".map"), { color, fontFamily } = getComputedStyle(map);
  const layout = {
    ...data.layout,
    uirevision: data.of,
    selectionrevision: performance.now(), // the page marks what is selected, so Plotly drops its own box
    paper_bgcolor: "rgba(0,0,0,0)",
    font: { color, family: fontFamily },
    modebar: { bgcolor: "rgba(0,0,0,0)", color, activecolor: "#14a394" },
  };
  const modeBarButtons = [["pan2d", "select2d", "zoomIn2d", "zoomOut2d", "autoScale2d"]];
  const config = { modeBarButtons, displayModeBar: true, displaylogo: false, scrollZoom: true, responsive: true };
  map.send = (what) => setTriggerValue("clicked", what);
  if (map.points?.json !== data.points) map.points = { json: data.points, traces: JSON.parse(data.points) };
  // A remote desktop often has no WebGL. SVG then draws the same, only more slowly.
  window.heedScatter ??= document.createElement("canvas").getContext("webgl") ? "scattergl" : "scatter";
  const traces = [...map.points.traces, ...data.marks].map((trace) => ({ ...trace, type: window.heedScatter }));
  plotly().then(async () => {
    await Plotly.react(map, traces, layout, config);
    map.dataset.drawn = performance.now();
    if (map.listens) return;
    map.listens = true;
    map.on("plotly_click", ({ points }) => map.send(`item:${points[0].customdata}`));
    map.on("plotly_clickannotation", ({ index }) => map.send(`area:${index}`));
    map.on("plotly_selected", (box) => {
      const sides = (axis) => box.range[axis].map((side) => side.toFixed(2)).sort((a, b) => a - b);
      if (box?.range) map.send(`area:${[...sides("x"), ...sides("y")]}`);
    });
  });
}
