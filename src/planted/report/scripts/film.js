// Steps through a video's frames.

for (const film of document.querySelectorAll(".film")) {
  const frames = [...film.querySelectorAll("img")];
  const slider = film.querySelector("input");
  const show = () => {
    frames.forEach((frame, index) => (frame.hidden = index !== slider.valueAsNumber));
    film.querySelector("output").textContent = frames[slider.valueAsNumber].alt;
  };
  slider.addEventListener("input", show);
  for (const button of film.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      slider.valueAsNumber += Number(button.dataset.step);
      show();
    });
  }
}
