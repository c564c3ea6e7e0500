"use strict";
// Searches the ranked lists. Names only ever enter the page as text nodes.
const source = document.getElementById("lists");
const box = document.getElementById("search");
const rankings = [...document.querySelectorAll(".ranking")];
const firstCount = Number(source.dataset.first);
const moreCount = 100;
let lists; // Parsed on first use, so that a large report opens at once.

function matches(index) {
  lists ??= JSON.parse(source.textContent);
  const list = lists[index];
  const query = box.value.trim().toLowerCase();
  list.folded ??= list.names.map((name) => name.toLowerCase());
  const places = [...list.folded.keys()].filter((place) => list.folded[place].includes(query));
  const isExact = (place) => list.folded[place] === query;
  return query ? [...places.filter(isExact), ...places.filter((place) => !isExact(place))] : places;
}

function show(index, count) {
  const places = matches(index);
  const items = places.slice(0, count).map((place) => {
    const item = document.createElement("li");
    for (const text of [lists[index].names[place], lists[index].weights[place]]) {
      item.appendChild(document.createElement("span")).textContent = text;
    }
    return item;
  });
  rankings[index].querySelector("ol").replaceChildren(...items);
  rankings[index].querySelector("button").hidden = places.length <= count;
  return places.length;
}

box.addEventListener("input", () => {
  const total = rankings.reduce((sum, _, index) => sum + show(index, firstCount), 0);
  for (const group of document.querySelectorAll(".group")) {
    group.hidden = !group.querySelector("li");
  }
  const outcome = total === 1 ? "1 match" : `${total.toLocaleString("en")} matches`;
  document.getElementById("found").textContent = box.value.trim() ? outcome : "";
});

rankings.forEach((ranking, index) => {
  ranking.querySelector("button").addEventListener("click", () => {
    show(index, ranking.querySelectorAll("li").length + moreCount);
  });
});
