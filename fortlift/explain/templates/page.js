// Shows one view at a time, the overview or a loop, and hands each key to it.

const views = all(document, "main > *");
const chooser = document.querySelector("nav select");
const linkTo = (view) => overview.querySelector(`tbody a[href="#${view.id}"]`);
let current = null;

function show(view) {
  if (view === current) return;
  const last = current;
  current = view;
  for (const each of views) each.hidden = each !== view;
  chooser.value = view.id;
  const home = document.querySelector("nav a");
  if (view === overview) home.setAttribute("aria-current", "page");
  else home.removeAttribute("aria-current");
  scrollTo(0, 0);
  if (view !== overview) prepare(view);
  else if (last && document.activeElement !== chooser) linkTo(last).focus();
}

// The address names the view, so that Back works. A frame in a notebook has no address of its own to change.
function go(id) {
  if (id === current.id) return;
  show(document.getElementById(id));
  if (location.protocol !== "about:") history.pushState(null, "", `#${id}`);
}

// A lone loop needs no overview, unless there are chains to show.
function showViewInAddress() {
  const first = rows.length === 1 && !overview.querySelector(".chain") ? views[1] : overview;
  show(views.find((view) => `#${view.id}` === location.hash) ?? first);
}

// The loops follow each other as the overview lists them.
function moveToLoop(step) {
  const link = neighbour(listedLinks(), linkTo(current), step);
  if (link) go(link.getAttribute("href").slice(1));
}

function changeTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

const move = (step, from) => (current === overview ? moveInTable(step) : moveSelection(current, step, from));
const keys = {
  o: () => go("overview"),
  "/": () => (go("overview"), search?.select()),
  "[": () => moveToLoop(-1),
  "]": () => moveToLoop(1),
  j: () => move(1),
  k: () => move(-1),
  s: () => nextStrategy(current),
  t: changeTheme,
  Escape: () => (current === overview ? clearFilter() : select(current, null)),
};

function actionFor({ key, target }) {
  if (target === search) {
    return { ArrowDown: () => move(1), Enter: () => listedLinks()[0]?.click(), Escape: clearFilter }[key];
  }
  const step = target.matches("button.line, tbody a") && { ArrowDown: 1, ArrowUp: -1 }[key];
  return step ? () => move(step, target) : keys[key];
}

document.addEventListener("keydown", (event) => {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const action = !isShortcut && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href").slice(1));
});
for (const button of all(document, "nav button")) {
  button.addEventListener("click", () => moveToLoop(Number(button.dataset.step)));
}
document.querySelector(".theme").addEventListener("click", changeTheme);
chooser.addEventListener("change", () => go(chooser.value));
addEventListener("hashchange", showViewInAddress);
showViewInAddress();
