// Appended to a page by test_page.py: uses every control, then replaces the page with what it saw.
(async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((node) => node.textContent);
  const tags = new Set();
  const seen = { title: document.title, text: "", regions: [] };
  function look() {
    all("body *").forEach((node) => tags.add(node.localName));
    seen.text += document.querySelector("main").textContent;
  }

  seen.lines = all(".listing tr:has(.text)").map((row) => ({
    share: row.cells[0].textContent,
    text: row.cells[3].textContent,
    colour: getComputedStyle(row).backgroundColor,
  }));
  seen.balance = texts("#balance h3");
  seen.callers = texts("#callers tr");
  seen.packages = texts("#packages tr");
  seen.notes = texts(".listing .note");
  seen.exits = texts("#exits tr");
  seen.invalidations = texts("#invalidations tr");
  for (const file of all("#source .choices button")) {
    file.click();
    all(".fold button").forEach((fold) => fold.click());
    look();
  }
  for (const choice of all("#regions .choices button")) {
    choice.click();
    const region = { listingsAtFirst: all("#regions pre").length };
    for (const details of all("#regions details:not([open])")) {
      const toggled = new Promise((resolve) => details.addEventListener("toggle", resolve));
      details.open = true;
      await toggled;
    }
    all("svg .block")[0]?.dispatchEvent(new Event("click"));
    seen.regions.push({
      ...region,
      heading: texts("#regions h3")[0],
      titles: texts("svg text.title"),
      guards: texts("svg text.guard"),
      edges: all("svg .edge path").filter((path) => path.getTotalLength() > 0).length,
      overflows: all("svg .block").filter((block) =>
        block.getBBox().width > block.querySelector("rect").getBBox().width + 1).length,
      inlining: texts("#regions tr:has(.good, .bad)"),
      hir: texts(".hir pre").join(),
      assembly: texts(".assembly pre").join(),
      chosenLines: all(".chosen").length,
    });
    look();
  }
  seen.tags = [...tags];
  seen.scripts = document.scripts.length;
  seen.requests = performance.getEntriesByType("resource").length;
  seen.errors = window.errors;
  document.documentElement.textContent = `SEEN ${encodeURIComponent(JSON.stringify(seen))} END`;
})();
