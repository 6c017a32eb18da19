// Shows one loop and one strategy at a time, and lights up all that comes from the selected statement.
// Whatever can light up lists its statements in `data-at`.
"use strict";

const all = (root, selector) => [...root.querySelectorAll(selector)];
const loops = all(document, "article");
const links = all(document, "nav a");
const invitation = document.querySelector(".status")?.textContent;
let current = null;

function showLoop(loop) {
  current = loop;
  loops.forEach((each, number) => {
    each.hidden = each !== loop;
    if (each.hidden) links[number].removeAttribute("aria-current");
    else links[number].setAttribute("aria-current", "page");
  });
  if (!loop) return;
  const link = links[loops.indexOf(loop)];
  link.parentElement.scrollTop = link.offsetTop - link.offsetHeight / 2;
  scrollWithin(loop);
}

function showLoopInAddress() {
  showLoop(loops.find((loop) => `#${loop.id}` === location.hash) ?? loops[0]);
}

// A statement of several lines has a button for each, and only the first takes the focus.
const statementsOf = (loop) => all(loop, "button.line:not([tabindex])");
const selectedIn = (loop) => loop.querySelector('[aria-pressed="true"]');

function select(loop, button) {
  const covered = new Set(button?.dataset.covers.split(" "));
  for (const each of all(loop, "button.line")) {
    each.setAttribute("aria-pressed", each.dataset.statement === button?.dataset.statement);
  }
  for (const each of all(loop, "[data-at]")) {
    each.classList.toggle("lit", each.dataset.at.split(" ").some((statement) => covered.has(statement)));
  }
  loop.classList.toggle("following", Boolean(button));
  const status = loop.querySelector(".status");
  if (status) status.textContent = button ? `Line ${button.dataset.line}: ${tally(loop)}` : invitation;
  scrollWithin(loop);
}

// Each box that scrolls goes to what is lit in it; code otherwise goes past its preamble.
function scrollWithin(loop) {
  for (const figures of all(loop, ".figures")) {
    const last = all(figures, ".op.lit").at(-1)?.getBoundingClientRect();
    const frame = figures.getBoundingClientRect();
    if (last) figures.scrollBy(last.right - frame.right + frame.width / 3, last.top - frame.top - frame.height / 2);
  }
  for (const code of all(loop, ".panel:not([hidden]) .code")) {
    const first = code.querySelector(".lit") ?? code.querySelector("[data-at]");
    if (first) code.scrollTop = first.offsetTop - code.clientHeight * (first.matches(".lit") ? 0.3 : 0.5);
  }
}

function tally(loop) {
  const panel = loop.querySelector(".panel:not([hidden])");
  const counts = [
    [all(all(loop, ".graph").at(-1), ".op.lit").length, "op"],
    [new Set(all(panel, ".core.lit > rect").map((tile) => `${tile.x.baseVal.value} ${tile.y.baseVal.value}`)).size, "core"],
    [all(panel, ".kernel .lit").length, "kernel line"],
  ];
  const parts = counts.filter(([count]) => count).map(([count, noun]) => `${count} ${noun}${count > 1 ? "s" : ""}`);
  return parts.join(", ") || "no op of its own; it was inlined or folded away, or is the host's work";
}

function showStrategy(loop, radio) {
  radio.checked = true;
  for (const panel of all(loop, "[data-panel]")) panel.hidden = panel.dataset.panel !== radio.value;
  select(loop, selectedIn(loop));
}

// The item `step` places from `item`, going round. From nothing, it is the first or the last.
function neighbour(items, item, step) {
  const place = items.includes(item) ? items.indexOf(item) + step : Math.min(step, 0);
  return items.at(place % items.length);
}

function moveSelection(step, from = selectedIn(current)) {
  const button = neighbour(statementsOf(current), from, step);
  if (!button) return;
  select(current, button);
  button.focus();
}

function moveToLoop(step) {
  const listed = links.filter((link) => link.offsetParent);
  const link = neighbour(listed, links[loops.indexOf(current)], step);
  link.focus();
  link.click();
}

function nextStrategy() {
  const radios = all(current, "input:enabled");
  if (radios.length) showStrategy(current, neighbour(radios, current.querySelector("input:checked"), 1));
}

const keys = {
  "[": () => moveToLoop(-1),
  "]": () => moveToLoop(1),
  j: () => moveSelection(1),
  k: () => moveSelection(-1),
  s: nextStrategy,
  Escape: () => select(current, null),
};

document.addEventListener("keydown", (event) => {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const step = event.target.matches("button.line") && { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!current || isShortcut || !(step || Object.hasOwn(keys, event.key))) return;
  event.preventDefault();
  if (step) moveSelection(step, event.target);
  else keys[event.key]();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button.line");
  const part = event.target.closest(".graph [data-at], .kernel [data-at]");
  if (button) {
    select(current, button.getAttribute("aria-pressed") === "true" ? null : button);
  } else if (part && getSelection().isCollapsed) {
    const origins = part.dataset.at.split(" ");
    select(current, statementsOf(current).find((each) => origins.includes(each.dataset.statement)));
  }
});

// A frame in a notebook has no address of its own to change.
for (const link of all(document, "a")) {
  link.addEventListener("click", (event) => {
    showLoop(document.querySelector(link.getAttribute("href")));
    if (location.protocol === "about:") event.preventDefault();
  });
}
document.querySelector("main").addEventListener("change", (event) => showStrategy(current, event.target));
addEventListener("hashchange", showLoopInAddress);
showLoopInAddress();

// Graphs are drawn at their natural size, which should grow with the text. They shrink only so far as stays legible.
for (const picture of all(document, ".figures svg")) {
  const width = picture.viewBox.baseVal.width / 16;
  picture.style.width = `clamp(${0.6 * width}rem, 100%, ${width}rem)`;
  if (0.6 * width > 26) picture.closest("section").classList.add("wide");
}
