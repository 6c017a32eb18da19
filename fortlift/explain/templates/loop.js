// One loop's view: it shows one strategy at a time, and lights up all that comes from the selected statement.
// Whatever can light up lists its statements in `data-at`.

const all = (root, selector) => [...root.querySelectorAll(selector)];

// The item `step` places from `item`, going round. From nothing, it is the first or the last.
function neighbour(items, item, step) {
  const place = items.includes(item) ? items.indexOf(item) + step : Math.min(step, 0);
  return items.at(place % items.length);
}

// A statement of several lines has a button for each, and only the first takes the focus.
const statementsOf = (loop) => all(loop, "button.line:not([tabindex])");
const selectedIn = (loop) => loop.querySelector('[aria-pressed="true"]');

// Readies a loop when it is first shown.
async function prepare(loop) {
  if (loop.dataset.ready) return;
  loop.dataset.ready = true;
  if (loop.dataset.packed) {
    loop.setAttribute("aria-busy", true);
    const bytes = Uint8Array.from(atob(loop.dataset.packed), (letter) => letter.charCodeAt(0));
    loop.innerHTML = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).text();
    loop.removeAttribute("aria-busy");
  }
  for (const picture of all(loop, ".figures svg")) {
    picture.style.setProperty("--width", picture.viewBox.baseVal.width / 15);
    picture.style.setProperty("--height", picture.viewBox.baseVal.height / 15);
  }
  const status = loop.querySelector(".status");
  if (status) status.dataset.invitation = status.textContent;
  reveal(loop);
}

// `clicked` is what the user chose the statement by, which stays where it is.
function select(loop, button, clicked = null) {
  const covered = new Set(button?.dataset.covers.split(" "));
  for (const each of all(loop, "button.line")) {
    each.setAttribute("aria-pressed", each.dataset.statement === button?.dataset.statement);
  }
  for (const each of all(loop, "[data-at]")) {
    each.classList.toggle("lit", each.dataset.at.split(" ").some((statement) => covered.has(statement)));
  }
  loop.classList.toggle("following", Boolean(button));
  const status = loop.querySelector(".status");
  if (status) status.textContent = button ? `Line ${button.dataset.line}: ${tally(loop)}` : status.dataset.invitation;
  if (button) reveal(loop, clicked);
}

// Each box that scrolls goes to what is lit in it, or else past its preamble.
function reveal(loop, clicked = null) {
  for (const box of all(loop, ".figures, .code")) {
    if (!box.offsetParent || box.contains(clicked)) continue;
    const lit = box.querySelector('.op.lit, [aria-pressed="true"]') ?? box.querySelector(".lit");
    if (lit) bringInto(box, lit);
    else if (!box.scrollTop && !box.scrollLeft) bringInto(box, box.querySelector(".op, div[data-at]"));
  }
  const side = loop.querySelector(".side");
  if (clicked && !side.contains(clicked)) side.scrollTop = 0;
}

// Scrolls only the box, where scrollIntoView would also move the window.
function bringInto(box, target) {
  if (!target) return;
  const [outer, inner] = [box, target].map((each) => each.getBoundingClientRect());
  const [left, top] = [inner.left - outer.left, inner.top - outer.top];
  if (top < 0 || top + inner.height > 0.75 * box.clientHeight) box.scrollTop += top - box.clientHeight / 3;
  if (box.matches(".code")) return;
  if (left < 0 || left + inner.width > box.clientWidth) box.scrollLeft += left - (box.clientWidth - inner.width) / 2;
}

function tally(loop) {
  const panel = loop.querySelector(".panel:not([hidden])");
  const counts = [
    [all(loop, ".after .op.lit").length, "op"],
    [new Set(all(panel, ".core.lit > rect").map((tile) => `${tile.x.baseVal.value} ${tile.y.baseVal.value}`)).size, "core"],
    [all(panel, ".kernel .lit").length, "kernel line"],
  ];
  const parts = counts.filter(([count]) => count).map(([count, noun]) => `${count} ${noun}${count > 1 ? "s" : ""}`);
  return parts.join(", ") || "unused, folded, or the host's work";
}

function showStrategy(loop, radio) {
  radio.checked = true;
  for (const panel of all(loop, "[data-panel]")) panel.hidden = panel.dataset.panel !== radio.dataset.shows;
  for (const facts of all(loop, "[data-choice]")) facts.hidden = facts.dataset.choice !== radio.value;
  select(loop, selectedIn(loop));
  reveal(loop);
}

function nextStrategy(loop) {
  const radios = all(loop, ".strategies input:enabled");
  if (radios.length) showStrategy(loop, neighbour(radios, loop.querySelector(".strategies :checked"), 1));
}

function moveSelection(loop, step, from = selectedIn(loop)) {
  const button = neighbour(statementsOf(loop), from, step);
  if (!button) return;
  select(loop, button);
  button.focus();
}

function followClick(loop, target) {
  const button = target.closest("button.line");
  const part = target.closest(".graph [data-at], .code [data-at]");
  if (button) {
    select(loop, button.getAttribute("aria-pressed") === "true" ? null : button, button);
  } else if (part && getSelection().isCollapsed) {
    const origins = part.dataset.at.split(" ");
    const statements = statementsOf(loop).filter((each) => origins.includes(each.dataset.statement));
    // A line that serves several statements gives the result of the last. A call says more than the callee's line.
    select(loop, statements.findLast((each) => !each.matches(".from ~ *")) ?? statements[0], part);
  }
}

for (const loop of all(document, "article")) {
  loop.addEventListener("click", ({ target }) => followClick(loop, target));
  loop.addEventListener("change", ({ target }) => (target.type === "radio" ? showStrategy(loop, target) : reveal(loop)));
}
