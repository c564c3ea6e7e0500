// Fills the cards' ranked lists when they open. Names only ever enter the page as text nodes.

const known = JSON.parse(document.getElementById("names").textContent);
const firstCount = 10;
const moreCount = 100;

// Shows a list's first `shown` names, and the one at the place `marked` wherever it is.
function fill(list, marked = -1) {
  const places = [...Array(Math.min(list.shown, list.names.length)).keys()];
  if (marked >= places.length) places.push(marked);
  const items = places.map((place) => {
    const item = document.createElement("li");
    item.textContent = list.names[place];
    item.value = place + 1;
    // The style sheet draws the weight, so selecting the list selects only names.
    item.dataset.weight = list.weights[place] ?? "";
    item.classList.toggle("marked", place === marked);
    return item;
  });
  list.part.querySelector("ol").replaceChildren(...items);
  list.part.querySelector(".more").hidden = list.shown >= list.names.length;
}

document.querySelectorAll(".ranking").forEach((part, index) => {
  const card = part.closest(".card");
  const owner = card.querySelector("strong").textContent;
  const list = Object.assign(known.lists[index], { part, card, owner, shown: firstCount });
  const fillOnce = () => card.open && !part.querySelector("li") && fill(list);
  card.addEventListener("toggle", fillOnce);
  fillOnce();
  if (list.names.length < list.total) {
    const held = counted(list.names.length, "name", "names");
    part.querySelector(".cut").textContent =
      `To stay small, this page holds only the first ${held}. The CSV tables go further.`;
  }
  const rows = () =>
    list.weights.length
      ? [["name", list.measure], ...list.names.map((name, place) => [name, list.weights[place]])]
      : [["name"], ...list.names.map((name) => [name])];
  offerExport(part, `${owner} ${list.title}`, () => list.names, rows);
  part.querySelector(".more").addEventListener("click", () => {
    const firstNew = list.shown;
    list.shown += moreCount;
    fill(list);
    // The button may be gone now, so reading goes on from the first new name.
    Object.assign(part.querySelectorAll("li")[firstNew], { tabIndex: -1 }).focus();
  });
});
