// Sphinx ranks a section that is titled with the query no higher than a page that has its words.
addEventListener("DOMContentLoaded", () => {
  if (typeof Scorer !== "undefined") {
    Scorer.score = ([, , , , score, , kind]) => (kind === "title" ? 2 * score : score);
  }
}, { capture: true }); // before the search starts
