// A text with each word that the model reads as a button. Every string is written as text, never as markup.
export default function ({ data, parentElement, setTriggerValue }) {
  const text = parentElement.querySelector(".heatmap");
  const focused = [...text.children].indexOf(text.getRootNode().activeElement);
  text.replaceChildren(...data.spans.map((span) => {
    if (span.term === undefined) return span.text;
    const word = document.createElement(data.clickable ? "button" : "span");
    Object.assign(word, { className: `word ${span.state}`, textContent: span.text, title: span.tip });
    word.style.background = span.colour;
    if (data.clickable) {
      word.setAttribute("aria-pressed", word.classList.contains("removed"));
      word.onclick = () => setTriggerValue("clicked", span.term);
    }
    return word;
  }));
  text.children[focused]?.focus({ preventScroll: true });
}
