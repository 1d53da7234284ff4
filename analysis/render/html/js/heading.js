// The top of the page, its foot, and its theme.
/* global element, fill, identityLine, withCode */
/* exported showHeading, connectTheme */

function showHeading(overview) {
  const { title, origin, servers, banners, tracer, left_out: leftOut, version, licence } = overview;
  fill("title", title);
  document.title = `${document.getElementById("title").textContent} · ckscope`;
  fill("origin", origin.join(" · "));
  fill("servers", servers.map(identityLine));
  fill("banners", banners.map(([severity, heading, text]) =>
    element(`p.banner.${severity}`, element("strong", heading), " ", text)));
  fill("tracer", tracer);
  fill("left-out", withCode(leftOut.join(" ")));
  fill("version", version);
  document.getElementById("licence").textContent = licence;
}

// Follows the system until the button is pressed.
function connectTheme(changed) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { classList } = document.documentElement;
  const apply = (dark) => {
    classList.toggle("dark", dark);
    fill("theme", dark ? "Light" : "Dark");
    changed();
  };
  system.addEventListener("change", () => apply(system.matches));
  d3.select("#theme").on("click", () => apply(!classList.contains("dark")));
  apply(system.matches);
}
