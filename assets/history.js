// One click is one step of Back. Streamlit makes a step of every write to the URL, and a click can lead to several:
// the page, and then the user and the item that the page settles on.
if (!window.heedHistory) {
  window.heedHistory = true;
  let acted = false;
  for (const type of ["click", "pointerup", "keydown", "input", "drop"]) {
    addEventListener(type, () => { acted = true; }, true);
  }
  const push = history.pushState;
  history.pushState = (...entry) => {
    (acted ? push : history.replaceState).apply(history, entry);
    acted = false;
  };
}
