// Makes the chart beside it clickable. Streamlit's own selection hears no click on a label, nor a second on one mark.
export default function ({ data, parentElement, setTriggerValue }) {
  parentElement.host.closest("[class*=st-key-pick]").onclick = ({ target }) => {
    const datum = target.__data__?.datum; // Vega's row for a mark, or its tick for a label
    const pick = datum?.pick ?? data.labels.find(([label]) => label === datum?.value)?.[1];
    if (pick) setTriggerValue("clicked", pick);
  };
}
