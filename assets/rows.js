// A list of buttons. Every string is written with textContent, so users' text stays text.
export default function ({ data, parentElement, setTriggerValue }) {
  const list = parentElement.querySelector(".rows");
  const focused = list.getRootNode().activeElement?.dataset.id;
  list.style.maxHeight = data.height ? `${data.height}px` : "none";
  list.setAttribute("aria-label", data.label);

  const span = (className, text) => Object.assign(document.createElement("span"), { className, textContent: text });
  list.replaceChildren(...data.rows.map((row) => {
    const button = Object.assign(document.createElement("button"), { className: `row ${row.state}` });
    button.dataset.id = row.id;
    button.setAttribute("aria-pressed", row.state !== "");
    button.onclick = (event) => {
      if (event.detail > 1) return;  // the first click of a double click may have scrolled another row under the pointer
      setTriggerValue("clicked", row.id);
      // What a row opens stands beside the list on a wide screen, and below it on a narrow one.
      const opened = data.opens && document.querySelector(`.st-key-${data.opens}`);
      if (opened && opened.getBoundingClientRect().top >= list.getBoundingClientRect().bottom) opened.scrollIntoView();
    };
    const body = span("body", "");
    body.append(Object.assign(span("title", row.title), { dir: "auto" }));
    if (row.badge) body.append(span("badge", row.badge));
    if (row.detail) body.append(span("detail", row.detail));
    if (row.lead) button.append(span("lead", row.lead));
    button.append(body, span(`tail ${row.trend}`, row.tail));
    return button;
  }));
  [...list.children].find((button) => button.dataset.id === focused)?.focus({ preventScroll: true });
}
