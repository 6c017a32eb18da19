// The table of all loops. A row holds what it is sorted and filtered by in its `data-` attributes.

const overview = document.getElementById("overview");
const search = overview.querySelector('[type="search"]');
const rows = all(overview, "tbody tr");
const listedLinks = () => all(overview, "tbody tr:not([hidden]) a");

function filterRows() {
  const words = search.value.toLowerCase().split(/\s+/);
  const kind = overview.querySelector(":checked").value;
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    row.hidden = !row.dataset.kinds.split(",").includes(kind) || !words.every((word) => text.includes(word));
  }
  const count = listedLinks().length;
  overview.querySelector('[role="status"]').textContent = count < rows.length ? `${count} of ${rows.length} loops match.` : "";
}

function clearFilter() {
  search?.form.reset();
  if (search) filterRows();
}

// A second click turns the order round. Rows without a value come last either way.
function sortRows(button) {
  const { key, first } = button.dataset;
  const was = button.parentElement.getAttribute("aria-sort");
  const order = { ascending: "descending", descending: "ascending" }[was] ?? first;
  for (const heading of all(overview, "[aria-sort]")) heading.removeAttribute("aria-sort");
  button.parentElement.setAttribute("aria-sort", order);
  const compare = (a, b) => (isNaN(a - b) ? a.localeCompare(b) : a - b) * (order === "ascending" ? 1 : -1);
  const sorted = rows.toSorted(({ dataset: a }, { dataset: b }) => !a[key] - !b[key] || compare(a[key], b[key]));
  overview.querySelector("tbody").append(...sorted);
}

function moveInTable(step) {
  neighbour(listedLinks(), document.activeElement, step)?.focus();
}

if (search) {
  search.form.addEventListener("input", filterRows);
  search.form.addEventListener("submit", (event) => event.preventDefault());
  for (const button of all(overview, "th button")) button.addEventListener("click", () => sortRows(button));
  for (const row of rows) {
    row.addEventListener("click", ({ target }) => {
      if (!target.closest("a") && getSelection().isCollapsed) row.querySelector("a").click();
    });
  }
  sortRows(overview.querySelector(`[data-key="${overview.querySelector("table").dataset.sort ?? "place"}"]`));
}
