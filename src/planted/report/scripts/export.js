// The Copy and Download buttons of a list or a table.

function guarded(cell) {
  // An apostrophe stops a spreadsheet from running a name, as in the saved tables.
  return /^'*\s*[=+\-@]/.test(cell) && !Number.isFinite(Number(cell)) ? `'${cell}` : cell;
}

function offerExport(part, title, copiedLines, savedRows) {
  const status = part.querySelector("[role=status]");
  part.querySelector(".copy").addEventListener("click", () => {
    const lines = copiedLines();
    navigator.clipboard.writeText(lines.join("\n")).then(
      () => (status.textContent = `Copied ${counted(lines.length, "line", "lines")}.`),
      () => (status.textContent = "The browser did not allow copying. Use Download."),
    );
  });
  part.querySelector(".download").addEventListener("click", () => {
    const quoted = (cell) => `"${guarded(cell).replaceAll('"', '""')}"`;
    const text = savedRows().map((row) => `${row.map(quoted).join(",")}\n`).join("");
    const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : ""; // Excel needs it to see UTF-8.
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
    link.download = `${title.toLowerCase().replace(/\W+/g, "-")}.csv`;
    link.click();
  });
}

function counted(count, one, many) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}
