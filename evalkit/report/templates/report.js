"use strict";
// Users' text arrives escaped in the page's own markup, or goes in as text nodes.
const MOST_FOUND = 60;
const FEWEST_TO_FILTER = 21;
const FEWEST_TO_SORT = 3;

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function sortKey(text) {
  const found = /^[^\p{L}\d−]*(−?[\d,]*\.?\d+)/u.exec(text);
  return found ? Number(found[1].replace("−", "-").replaceAll(",", "")) : text;
}

// Numbers come before text in both directions, so that gaps stay last.
function compare(a, b, direction) {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return direction * (typeof a === "number" ? a - b : a.localeCompare(b, undefined, { numeric: true }));
}

// A heading sorts upwards, then downwards, then restores the order.
function onSort(table, sort) {
  const headings = [...table.tHead.lastElementChild.querySelectorAll("th")];
  for (const heading of headings) {
    const button = make("button", { type: "button" }, ...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const direction = { null: 1, ascending: -1, descending: 0 }[heading.ariaSort];
      for (const each of headings) each.ariaSort = null;
      if (direction) heading.ariaSort = direction > 0 ? "ascending" : "descending";
      sort(heading.cellIndex, direction);
    });
  }
}

function addSorting(table) {
  const blocks = [...table.tBodies].map((body) => [body, [...body.rows]]);
  if (blocks.every(([, rows]) => rows.length < FEWEST_TO_SORT)) return;
  onSort(table, (column, direction) => {
    const key = (row) => sortKey(row.cells[column].firstChild?.textContent ?? "");
    for (const [body, rows] of blocks) {
      body.append(...(direction ? rows.toSorted((a, b) => compare(key(a), key(b), direction)) : rows));
    }
  });
}

function addFilter(table) {
  const rows = [...table.querySelectorAll("tbody tr")];
  if (rows.length < FEWEST_TO_FILTER) return;
  const input = make("input", { type: "search" });
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const names = [...row.querySelectorAll(".text")].map((cell) => cell.textContent.toLowerCase()).join(" ");
      row.hidden = !words.every((word) => names.includes(word));
    }
  });
  table.parentElement.before(make("label", { className: "filter" }, "Filter rows ", input));
}

function addFinder(finder) {
  const { keys, header, rows } = JSON.parse(finder.querySelector("script").textContent);
  const [form, table, status] = ["form", "table", "[role=status]"].map((each) => finder.querySelector(each));
  const className = (column) => (column < keys ? "text" : "");
  const choices = header.slice(0, keys).map((name, column) => {
    const values = [...new Set(rows.map((row) => row[column]))];
    const select = make("select", { name }, ...["All", ...values].map((value) => new Option(value)));
    form.append(make("label", {}, name, select));
    return (row) => !select.selectedIndex || row[column] === values[select.selectedIndex - 1];
  });
  const headings = header.map((name, column) => make("th", { scope: "col", className: className(column) }, name));
  table.append(make("thead", {}, make("tr", {}, ...headings)), make("tbody"));
  let ordered = rows;
  const cell = (text, column) => {
    const element = make(column < keys ? "th" : "td", { className: className(column), dir: "auto" }, text);
    element.dataset.label = header[column];
    return element;
  };
  const show = (most) => {
    const found = ordered.filter((row) => choices.every((isChosen) => isChosen(row)));
    table.tBodies[0].replaceChildren(...found.slice(0, most).map((row) => make("tr", {}, ...row.map(cell))));
    status.textContent = `${Math.min(most, found.length)} of ${found.length.toLocaleString("en")} cells. Draws are pooled.`;
  };
  onSort(table, (column, direction) => {
    const key = (row) => sortKey(row[column]);
    ordered = direction ? rows.toSorted((a, b) => compare(key(a), key(b), direction)) : rows;
    show(MOST_FOUND);
  });
  form.addEventListener("change", () => show(MOST_FOUND));
  show(FEWEST_TO_SORT);
  finder.hidden = false;
}

const equipped = new WeakSet();

function unpack(packed) {
  packed.outerHTML = packed.textContent;
}

// What is folded is left alone until it is first opened.
function equip(within) {
  const shown = (selector) =>
    [...within.querySelectorAll(selector)].filter((each) => !each.closest("details:not([open])"));
  shown("noscript").forEach(unpack);
  for (const image of shown("figure img")) {
    image.parentElement.querySelector("a[download$='.png']").href = image.getAttribute("src");
  }
  for (const audio of shown("audio")) audio.preload = "metadata";
  for (const table of shown("table:not(#finder *)").filter((each) => !equipped.has(each))) {
    equipped.add(table);
    addSorting(table);
    addFilter(table);
  }
}

function unfoldTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

document.querySelectorAll("#finder").forEach(addFinder);
document.addEventListener("play", ({ target }) => {
  for (const other of document.querySelectorAll("audio")) if (other !== target) other.pause();
}, true);
document.addEventListener("toggle", ({ target }) => equip(target), true);
equip(document);
addEventListener("beforeprint", () => document.querySelectorAll(".card:not(.explanation) > noscript").forEach(unpack));
addEventListener("hashchange", unfoldTarget);
unfoldTarget();
