// Sorts a table by any column, and lets a whole row lead to its card.

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isRising = heading.getAttribute("aria-sort") !== "ascending";
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const number = (row) => parseFloat(text(row).replace(/[,<]/g, "")) || 0;
  const compare = heading.matches(".number")
    ? (a, b) => number(a) - number(b)
    : (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
  body.append(...[...body.rows].sort((a, b) => (isRising ? compare(a, b) : compare(b, a))));
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isRising ? "ascending" : "descending");
}

for (const listing of document.querySelectorAll(".listing")) {
  const table = listing.querySelector("table");
  const rows = () => [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
  const lines = () => rows().map((row) => row.map(guarded).join("\t"));
  offerExport(listing, listing.parentNode.querySelector("h2").textContent, lines, rows);
  table.addEventListener("click", ({ target }) => {
    if (target.closest("th")) sortBy(target.closest("th"));
    else if (!target.closest("a") && getSelection().isCollapsed) {
      target.closest("tr")?.cells[0].querySelector("a")?.click();
    }
  });
}
