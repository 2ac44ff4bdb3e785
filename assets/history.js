// What a browser does for plain pages, and cannot do for one that is drawn again and again.
if (!window.heedHistory) {
  window.heedHistory = true;
  const main = () => document.querySelector("[data-testid=stMain]");
  const positions = new Map();
  let acted = false, step = null;

  // Calls `frame` before each paint, until it returns false, the visitor acts or ten seconds have passed.
  function follow(frame) {
    const end = performance.now() + 10000, mine = step = () => {
      if (step === mine && performance.now() < end && frame()) requestAnimationFrame(mine);
    };
    requestAnimationFrame(mine);
  }
  for (const type of ["wheel", "touchmove", "pointerdown", "keydown"]) {
    addEventListener(type, () => { step = null; }, { capture: true, passive: true });
  }

  // One click is one step of Back. Streamlit makes a step of every write to the URL, and a click can lead to several:
  // the page, and then the user and the item that the page settles on.
  for (const type of ["click", "pointerup", "keydown", "input", "drop"]) {
    addEventListener(type, () => {
      acted = true;
      positions.set(location.href, main().scrollTop);
    }, true);
  }
  const push = history.pushState;
  history.pushState = (...entry) => {
    (acted ? push : history.replaceState).apply(history, entry);
    acted = false;
  };

  // Back returns to where the visitor was on that page, as soon as enough of it is drawn.
  addEventListener("popstate", () => {
    const top = positions.get(location.href);
    if (top !== undefined) follow(() => { main().scrollTop = top; return true; });
  });

  // A clicked word or row stays under the pointer, whatever the click adds above it.
  addEventListener("click", (event) => {
    if (!event.composedPath().some((node) => node.matches?.("button.word, button.row"))) return;
    const box = event.target.closest("[data-testid=stElementContainer]"), top = box.getBoundingClientRect().top;
    const content = main().querySelector("[data-testid=stMainBlockContainer]");
    let scrolled = main().scrollTop;
    follow(() => {
      if (!box.isConnected || Math.abs(main().scrollTop - scrolled) > 1) return false;  // the page has moved on
      const wanted = scrolled + box.getBoundingClientRect().top - top;
      if (wanted > scrolled) content.style.minHeight = `${wanted + main().clientHeight}px`;
      main().scrollTop = wanted;
      scrolled = main().scrollTop;
      return true;
    });
  }, true);
}
