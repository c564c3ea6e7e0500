// Finds a name in every list, and says why it is in none.

const box = document.getElementById("search");
const mostHits = 30;
let revealed;

// Exact matches come first, then names that start so, and then blocks before their groups.
function matches(lists, query) {
  const hits = [];
  for (const list of lists) {
    list.folded ??= list.names.map((name) => name.toLowerCase());
    list.folded.forEach((name, place) => {
      const at = name.indexOf(query);
      if (at >= 0) hits.push({ list, place, distance: name === query ? 0 : at ? 2 : 1 });
    });
  }
  const isOuter = ({ list }) => Boolean(list.card?.matches(".outer"));
  return hits.sort((a, b) => a.distance - b.distance || isOuter(a) - isOuter(b) || a.place - b.place);
}

function conceal() {
  if (!revealed) return;
  revealed.list.card.open = revealed.wasOpen;
  fill(revealed.list);
  revealed = undefined;
}

function reveal({ list, place }) {
  conceal();
  revealed = { list, wasOpen: list.card.open };
  list.card.open = true;
  for (const other of known.lists) if (other.card === list.card) fill(other, other === list ? place : -1);
  list.card.scrollIntoView();
  list.part.querySelector(".marked").scrollIntoView({ block: "nearest" });
}

function outcome(hits, others) {
  const typed = `“${box.value.trim()}”`;
  const said = ({ list, place }) => `“${list.names[place]}” ${list.title}.`;
  const sentences = others.filter((hit) => !hit.distance).slice(0, 2).map(said);
  if (!sentences.length && hits[0]?.distance !== 0) {
    const isPart = hits.length || others.length;
    if (!known.whole) sentences.push(`${typed} is not among the names that fit on this page. See the CSV tables.`);
    else sentences.push(isPart ? `No name is exactly ${typed}.` : `${typed} ${known.unknown}.`);
    if (!hits.length) sentences.push(...others.slice(0, 3).map(said));
  }
  if (hits.length) sentences.push(`${counted(hits.length, "match", "matches")}:`);
  if (hits.length > mostHits) sentences.push(`here are the best ${mostHits}.`);
  return sentences.join(" ");
}

function hitButton(hit) {
  const button = Object.assign(document.createElement("button"), { type: "button" });
  button.textContent = `${hit.list.names[hit.place]} · ${hit.list.owner}`;
  button.addEventListener("click", () => reveal(hit));
  return button;
}

box.addEventListener("input", () => {
  const query = box.value.trim().toLowerCase();
  const hits = query ? matches(known.lists, query) : [];
  document.getElementById("found").textContent = query && outcome(hits, matches(known.others, query));
  document.getElementById("hits").replaceChildren(...hits.slice(0, mostHits).map(hitButton));
  if (hits[0]?.distance === 0) reveal(hits[0]);
  else if (query) conceal();
  else revealed = undefined;
});
box.addEventListener("keydown", ({ key }) => key === "Enter" && document.querySelector("#hits button")?.click());
