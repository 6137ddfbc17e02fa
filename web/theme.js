// A classic script, so that the chosen theme is in place before the first paint.
{
  const root = document.documentElement;
  try {
    root.dataset.theme = localStorage.getItem("theme") ?? "auto";
  } catch {
    root.dataset.theme = "auto"; // the browser forbids storage
  }
  addEventListener("DOMContentLoaded", () => {
    const choice = /** @type {HTMLSelectElement} */ (document.getElementById("theme"));
    choice.value = root.dataset.theme ?? "auto";
    choice.addEventListener("change", () => {
      root.dataset.theme = choice.value;
      localStorage.setItem("theme", choice.value);
    });
  });
}
