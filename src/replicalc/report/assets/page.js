// The page reads well without this script. It shrinks the few formulas that would otherwise scroll
// sideways, unfolds whatever a link leads to, and marks the reader's place in the contents.
const SMALLEST = 0.45;

function fitFormulas() {
  const equations = [...document.querySelectorAll(".equation")].filter((each) => !each.closest("details:not([open])"));
  for (const each of equations) each.style.fontSize = "";
  const sizes = equations.map((each) => each.scrollWidth > each.clientWidth
    ? parseFloat(getComputedStyle(each).fontSize) * Math.max(SMALLEST, 0.97 * each.clientWidth / each.scrollWidth)
    : 0);
  equations.forEach((each, index) => { if (sizes[index]) each.style.fontSize = `${sizes[index]}px`; });
}

function unfold(hash) {
  const target = document.getElementById(hash.slice(1));
  for (let each = target; each; each = each.parentElement) if (each instanceof HTMLDetailsElement) each.open = true;
  fitFormulas();  // now, or the target would move once the browser has scrolled to it
  return target;
}

// The contents stand beside the text if there is room, and else fold into a bar above it.
const contents = document.querySelector("nav details");
const links = [...contents.querySelectorAll("a")];
const beside = matchMedia("(min-width: 75rem)");

function markPlace() {
  const top = (link) => document.getElementById(link.hash.slice(1)).getBoundingClientRect().top;
  // The last folded chapters cannot be scrolled to the top, so the line to pass moves down as the page ends.
  const left = document.documentElement.scrollHeight - innerHeight - scrollY;
  const line = Math.max(90, innerHeight - 2 * left);
  const chosen = links.find((link) => link.hash === location.hash && top(link) >= 0 && top(link) <= line);
  const place = chosen ?? links.findLast((link) => top(link) <= line) ?? links[0];
  if (place.ariaCurrent) return;
  for (const link of links) link.ariaCurrent = link === place ? "location" : null;
  contents.querySelector(".here").innerHTML = (place.querySelector(".name") ?? place).innerHTML;
  if (beside.matches) contents.parentElement.scrollTop = place.offsetTop - innerHeight / 2;
}

let pending = 0, fittedWidth = innerWidth;
function fitSoon() {
  cancelAnimationFrame(pending);
  pending = requestAnimationFrame(fitFormulas);
}

addEventListener("load", () => document.fonts.ready.then(fitSoon));
addEventListener("toggle", fitSoon, true);
addEventListener("resize", () => { if (fittedWidth !== innerWidth) fitSoon(); fittedWidth = innerWidth; });
addEventListener("hashchange", () => { unfold(location.hash)?.scrollIntoView(); markPlace(); });
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!beside.matches && (link || !event.target.closest("nav"))) contents.open = false;
  if (link) unfold(link.hash);
});
addEventListener("scroll", markPlace, { passive: true });
addEventListener("beforeprint", () => document.querySelectorAll("main details").forEach((each) => { each.open = true; }));
beside.addEventListener("change", () => { contents.open = beside.matches; });
contents.open = beside.matches;
unfold(location.hash);
markPlace();
