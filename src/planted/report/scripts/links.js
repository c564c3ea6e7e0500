// Opens the card that a link or the address leads to.

function openCard(anchor) {
  const card = document.getElementById(anchor);
  if (!card?.matches(".card")) return;
  card.open = true;
  card.querySelector("summary").focus({ preventScroll: true });
  card.scrollIntoView();
}

document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  // After the browser's own jump, which would take the focus back.
  if (link) setTimeout(openCard, 0, link.hash.slice(1));
});
openCard(location.hash.slice(1));
