// The page reads well without this script. It shrinks the few formulas that would otherwise
// scroll sideways, and opens a row of the audit when a link leads to it.
const SMALLEST = 0.5;

function fitFormulas() {
  const equations = [...document.querySelectorAll(".equation")];
  for (const each of equations) each.style.fontSize = "";
  const sizes = equations.map((each) => each.scrollWidth > each.clientWidth
    ? parseFloat(getComputedStyle(each).fontSize) * Math.max(SMALLEST, 0.97 * each.clientWidth / each.scrollWidth)
    : 0);
  equations.forEach((each, index) => { if (sizes[index]) each.style.fontSize = `${sizes[index]}px`; });
}

function openTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

let pending = 0, fittedWidth = innerWidth;
function fitSoon() {
  cancelAnimationFrame(pending);
  pending = requestAnimationFrame(fitFormulas);
}

addEventListener("load", () => document.fonts.ready.then(fitSoon));
addEventListener("toggle", fitSoon, true);
addEventListener("resize", () => { if (fittedWidth !== innerWidth) fitSoon(); fittedWidth = innerWidth; });
addEventListener("hashchange", openTarget);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((row) => { row.open = true; }));
openTarget();
