// Shows the report that page.cpp wrote. Its text enters the page only as text nodes.
"use strict";

const report = JSON.parse(document.getElementById("report").textContent);
const SVG = "http://www.w3.org/2000/svg";
// Lines shown around each one that has time or notes.
const CONTEXT = 3;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      node.addEventListener(name, value);
    } else {
      node.setAttribute(name, value);
    }
  }
  for (const child of children.flat(2)) {
    if (child || child === 0) {
      node.append(child);
    }
  }
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(SVG, tag), attributes, children);
const addTo = (id, ...children) => fill(document.getElementById(id), {}, children);

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), Number.MIN_VALUE);
const number = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 2 : 0 });
const percent = (share) => (share > 0 ? `${(100 * share).toFixed(share < 0.0095 ? 1 : 0)}%` : "");
const tint = (heat) => `color-mix(in srgb, var(--hot) ${(40 * heat).toFixed(1)}%, var(--paper))`;
const faint = (text) => html("p", { class: "faint" }, text);
const link = (text, action) => html("button", { class: "link", click: action }, text);

function labelOf([file, line]) {
  const { name, isBytecode } = report.files[file];
  return `${name}${isBytecode ? " at offset " : ":"}${line}`;
}
const textOf = ([file, line]) => report.files[file].lines[line - 1] ?? "";
const lineLink = (line) => link(labelOf(line), () => showLine(line));
const quote = (line) => [lineLink(line), html("br", {}), html("code", { class: "faint" }, textOf(line))];
const shareLinks = (lines) =>
  lines.map(([line, share]) => html("span", { class: "share" }, lineLink(line), ` (${percent(share)}) `));
const regionLinks = (requests) =>
  requests.map((request) => [link(`#${request}`, () => showRegion(request)), " "]);

// A heading that starts with a space is that of a column of figures.
function table(headings, rows) {
  const style = (column) => (headings[column].startsWith(" ") ? { class: "figure" } : {});
  return html("table", {},
    html("tr", {}, headings.map((text, column) => html("th", style(column), text))),
    rows.map((cells) => html("tr", {}, cells.map((cell, column) => html("td", style(column), cell)))));
}

function bar(shares, whole) {
  return html("div", { class: "bar" }, shares.map((share, activity) => share > 0 && html("div", {
    class: `activity${activity}`,
    style: `width: ${(100 * share) / whole}%`,
    title: `${percent(share)} ${report.isSampled ? report.activities[activity] : "of the work"}`,
  })));
}

// A list beside a view of the chosen item. Returns the function that chooses, by position.
function browser(id, items, describe, show) {
  const view = html("div", { class: "view" });
  const buttons = items.map((item, index) =>
    html("button", { click: () => choose(index) }, describe(item)));
  function choose(chosen, ...details) {
    buttons.forEach((button, index) => button.setAttribute("aria-current", index === chosen));
    view.replaceChildren();
    fill(view, {}, [show(items[chosen], ...details)]);
    view.scrollTop = 0;
    return view;
  }
  if (items.length === 0) {
    addTo(id, faint("None."));
  } else {
    addTo(id, html("div", { class: "browser" }, html("div", { class: "choices" }, buttons), view));
    choose(0);
  }
  return choose;
}

// ---- Source ----

const files = report.files.map((file, index) => ({ ...file, index, found: new Map(), share: 0 }));
for (const { line: [file, line], shares, notes, callers } of report.lines) {
  const calledFrom = callers.length > 0 ? [["called from", shareLinks(callers)]] : [];
  files[file].found.set(line, { shares, notes: [...calledFrom, ...notes] });
  files[file].share += sum(shares);
}
// A line of the user's may take no time itself.
for (const { line: [file, line], share, packages } of report.callers.filter(({ packages }) => packages)) {
  const { shares, notes } = files[file].found.get(line) ?? { shares: [], notes: [] };
  files[file].found.set(line, { shares, notes: [["calls", packages], ...notes] });
  files[file].share += share - sum(shares);
}
files.sort((a, b) => b.isOwn - a.isOwn || b.share - a.share);
const hottestLine = largest(report.lines.map(({ shares }) => sum(shares)));

function lineRows(file, line, isChosen) {
  const { shares, notes } = file.found.get(line) ?? { shares: [], notes: [] };
  const style = `background: ${tint(Math.sqrt(sum(shares) / hottestLine))}`;
  const text = textOf([file.index, line]);
  const indent = `padding-left: calc(0.5rem + ${Math.max(text.search(/\S/), 0) * 7.2}px)`;
  return [
    html("tr", { class: isChosen ? "chosen" : "", style },
      html("td", { class: "figure" }, percent(sum(shares))),
      html("td", { class: "figure" }, bar(shares, hottestLine)),
      html("td", { class: "figure faint" }, line),
      html("td", { class: "text" }, text)),
    ...notes.map(([kind, words]) => html("tr", { class: "note" },
      html("td", { colspan: 3 }),
      html("td", { style: indent }, html("span", { class: "tag" }, kind), words))),
  ];
}

function foldedRows(file, first, end) {
  const unfold = () => {
    for (let line = first; line < end; ++line) {
      row.before(...lineRows(file, line, false));
    }
    row.remove();
  };
  const row = html("tr", { class: "fold" }, html("td", { colspan: 3 }),
    html("td", {}, link(`Show lines ${first} to ${end - 1}`, unfold)));
  return end - first > 1 ? [row] : end > first ? lineRows(file, first, false) : [];
}

function listing(file, chosen) {
  const shown = new Set();
  for (const line of [...file.found.keys(), ...(chosen === undefined ? [] : [chosen])]) {
    shown.add(line);
    for (let near = Math.max(line - CONTEXT, 1); near <= Math.min(line + CONTEXT, file.lines.length); ++near) {
      shown.add(near);
    }
  }
  const rows = [];
  const end = file.lines.length + 1;
  let next = 1;
  for (const line of [...shown].sort((a, b) => a - b)) {
    rows.push(foldedRows(file, next, Math.min(line, end)), lineRows(file, line, line === chosen));
    next = line + 1;
  }
  return html("table", { class: "listing" },
    html("tr", { class: "fold" }, html("td", { colspan: 4, class: "faint" }, file.path,
      file.lines.length === 0 && " (its text is not in the recording)")),
    ...rows, foldedRows(file, next, end));
}

function showLine([file, line]) {
  const view = chooseFile(files.findIndex(({ index }) => index === file), line);
  view.scrollTop = view.querySelector(".chosen").offsetTop - view.clientHeight / 3;
  document.getElementById("source").scrollIntoView();
}

// ---- Regions ----

// Graphviz's y axis points up.
function pointOf(text, height) {
  const [x, y] = text.split(",").slice(-2).map(Number);
  return [x, height - y];
}

// A spline is "e,TIP", then the points of cubic Bézier curves.
function drawEdge({ spline, kind, label, weight }, height, heaviest) {
  if (!spline) {
    return null;
  }
  const [tip, ...points] = spline.split(" ").map((point) => pointOf(point, height));
  const [x, y] = points.at(-1);
  const [dx, dy] = [(tip[0] - x) / 2, (tip[1] - y) / 2];
  const middle = [0, 1].map((axis) =>
    (points[(points.length - 1) >> 1][axis] + points[points.length >> 1][axis]) / 2);
  return svg("g", { class: `edge ${kind}` },
    svg("path", {
      d: `M${points[0]} C${points.slice(1).join(" ")}`,
      "stroke-width": 1 + (2 * weight) / heaviest,
    }),
    svg("polygon", { points: `${tip} ${x - dy},${y + dx} ${x + dy},${y - dx}` }),
    svg("text", { x: middle[0], y: middle[1] + 6 }, label));
}

function drawBlock({ position, size: [width, height], rows, weight, isInlined, line }, top, heaviest) {
  const [x, y] = pointOf(position, top);
  return svg("g", {
    class: isInlined ? "block inlined" : "block",
    transform: `translate(${x - width / 2} ${y - height / 2})`,
    click: () => showLine(line),
  },
  svg("title", {}, rows.map(([, , whole]) => whole).join("\n")),
  svg("rect", { width, height, rx: 4, style: `fill: ${tint((0.6 * weight) / heaviest)}` }),
  rows.map(([kind, text], row) => svg("text", { class: kind, x: 6, y: 17 + 15 * row }, text)));
}

function picture({ box, nodes, edges }) {
  const MARGIN = 20;
  const [width, height] = box.split(",").slice(2).map(Number);
  const heaviest = largest([...nodes, ...edges].map(({ weight }) => weight));
  const size = { width: width + 2 * MARGIN, height: height + 2 * MARGIN };
  const frame = html("div", { class: "picture", tabindex: 0 },
    svg("svg", { ...size, viewBox: `${-MARGIN} ${-MARGIN} ${size.width} ${size.height}`, role: "img" },
      edges.map((edge) => drawEdge(edge, height, heaviest)),
      nodes.map((node) => drawBlock(node, height, heaviest))));
  // The entry may be anywhere along the top of a wide picture.
  requestAnimationFrame(() => {
    frame.scrollLeft = pointOf(nodes[0].position, height)[0] - frame.clientWidth / 2;
  });
  return [
    html("p", { class: "faint" },
      "Weights are profiled runs. Blue blocks are inlined; a failed guard follows “else”, or exits. ",
      link("Fit or enlarge", () => frame.classList.toggle("fitted"))),
    frame,
  ];
}

function onDemand(heading, text) {
  const details = html("details", { class: heading.toLowerCase() }, html("summary", {}, heading));
  details.addEventListener("toggle", () => details.append(html("pre", {}, text)), { once: true });
  return details;
}

const exitTable = (exits) => table([" Count", "Where", "Why", "Regions"], exits.map((exit) => [
  number(exit.count),
  quote(exit.line),
  [exit.cause, exit.callers.map((line) => html("p", {}, "Reached from ", lineLink(line)))],
  regionLinks(exit.regions),
]));

function regionView(region) {
  const exits = report.exits.filter(({ regions }) => regions.includes(region.request));
  const open = (heading, content) =>
    html("details", { open: "" }, html("summary", {}, heading), content);
  return [
    html("h3", {}, `#${region.request} `, region.function),
    html("p", {}, "Entered at ", lineLink(region.line), `; ${region.fate}. `,
      `Size ${number(region.size)}`, region.isTruncated && ", cut short by the budget",
      region.bytes > 0 && `, ${number(region.bytes)} bytes of code, ${number(region.exits)} exits taken`, "."),
    region.picture ? picture(region.picture)
      : faint("Raise --regions to get this region's picture, HIR and assembly."),
    region.calls.length > 0 && open("Inlining",
      table(["Where", "Callee", "Decision", " Weight", " Size"], region.calls.map((call) => [
        lineLink(call.line),
        call.callee,
        html("span", { class: call.isInlined ? "good" : "bad" }, call.verdict),
        number(call.weight),
        call.size > 0 && number(call.size),
      ]))),
    exits.length > 0 && open("Exits, counted with those of the other regions named", exitTable(exits)),
    region.picture && [onDemand("HIR", region.hir), onDemand("Assembly", region.assembly)],
  ];
}

function showRegion(wanted) {
  chooseRegion(report.regions.findIndex(({ request }) => request === wanted));
  document.getElementById("regions").scrollIntoView();
}

// ---- The page ----

document.title = `${report.title} - Tierup`;
addTo("summary", html("h1", {}, report.title), report.summary.map(faint), report.isSampled && [
  bar(report.shares, 1),
  html("div", { class: "legend" }, report.shares.map((share, activity) => share > 0 && html("span", {},
    html("i", { class: `activity${activity}` }), `${percent(share)} ${report.activities[activity]}`))),
]);

const finding = ({ share, headline, line, details }) =>
  html("div", { class: "finding" }, html("b", {}, percent(share)), html("div", {},
    html("h3", {}, headline),
    line && html("p", {}, lineLink(line), textOf(line) && html("code", {}, textOf(line).trim())),
    details.map((text) => html("p", {}, text))));

// A long table starts with its first rows.
function foldedTable(headings, items, cellsOf) {
  const FIRST = 12;
  const start = html("div", {}, table(headings, items.slice(0, FIRST).map(cellsOf)),
    items.length > FIRST && html("p", { class: "fold" },
      link(`Show all ${items.length}`, () => start.replaceWith(table(headings, items.map(cellsOf))))));
  return start;
}

function addSection(id, content) {
  if (content) {
    addTo(id, content);
  } else {
    document.querySelectorAll(`#${id}, nav [href="#${id}"]`).forEach((node) => node.remove());
  }
}

addTo("findings", report.findings.map(finding));

addSection("balance", report.balance && finding(report.balance));

addSection("callers", report.callers.length > 0 && foldedTable(
  [" Share", "Line", "In", "Most is at"], report.callers,
  ({ share, line, packages, lines }) => [percent(share), quote(line), packages, shareLinks(lines)]));

addSection("packages", report.packages.length > 0 && foldedTable(
  [" Share", " Time", "Package", "Most is at", "Called from"], report.packages,
  ({ name, shares, lines, callers }) => [
    percent(sum(shares)), bar(shares, sum(report.packages[0].shares)), name, shareLinks(lines),
    shareLinks(callers),
  ]));

const chooseFile = browser("source", files,
  (file) => [html("b", {}, percent(file.share)), html("span", {}, file.name)], listing);

const chooseRegion = browser("regions", report.regions, (region) => [
  html("b", {}, percent(region.share)),
  html("span", {}, `#${region.request} ${labelOf(region.line)}`),
  html("small", {}, region.fate),
], regionView);

addTo("exits", report.exits.length > 0 ? exitTable(report.exits) : faint("None."));

addTo("invalidations", report.invalidations.length === 0 ? faint("None.") : table(
  [" Count", "Why", "Assumed at", "Regions"],
  report.invalidations.map(({ cause, lines, regions }) => [
    number(regions.length), cause, lines.map((line) => [lineLink(line), " "]), regionLinks(regions),
  ])));
