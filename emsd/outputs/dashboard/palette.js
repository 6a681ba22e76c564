// A blocking script, so that a dark bridge never sees a flash of the day palette.
{
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  let chosen = new URLSearchParams(location.search).get("palette");

  const apply = () => {
    const night = chosen ? chosen === "night" : systemIsDark.matches;
    root.dataset.palette = night ? "night" : "day";
    dispatchEvent(new Event("palettechange"));
  };

  try {
    chosen ??= localStorage.getItem("palette");
  } catch {
    // A kiosk may forbid storage. The choice then lasts until the page is reloaded.
  }
  apply();
  systemIsDark.addEventListener("change", apply);
  addEventListener("click", (event) => {
    if (event.target.id !== "palette") return;
    chosen = root.dataset.palette === "night" ? "day" : "night";
    apply();
    localStorage.setItem("palette", chosen);
  });
}
