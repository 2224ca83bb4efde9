# %% [markdown]
r"""
# 8. Your own problem, step and manifold

A *manifold* says where the unknown lives, a *problem* what is minimized, and a *step* how to move.
`mk.solve` runs any that fit together. The built-in methods use nothing that you cannot.

**You will learn**

- to state a nonsmooth problem in two lines, and to check a subgradient;
- to write a step, and get the history, the stopping rule and the verdict for free;
- to define a manifold by two methods, and to test its axioms.
"""

# %%
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np
from student.coursekit import check, progress

import manifoldkit as mk
from manifoldkit import diagnostics, plotting

rng = np.random.default_rng(0)

# %% [markdown]
r"""
## A problem: align two point clouds

Two scans show one object, turned by an unknown rotation. A matcher has paired their points as
$(p_i, q_i)$, but 60% of its pairs are wrong. As in lesson 4, we add up distances, not squares:

$$\min_{R \in SO(3)} \ \sum_i \|R p_i - q_i\| .$$

Every right pair puts a kink at the true rotation, so we expect a sharp minimum. `mk.atoms.l21` is
the sum of the norms of a matrix's rows. The subgradient comes from automatic differentiation. Write
costs with `@`, `mk.atoms` and `autograd.numpy`. The atoms stay finite at their kinks, where an
ordinary norm's derivative is $0/0$, and they show `solve` where the kinks are. It then finds out
which of them meet at the solution: here those are the right pairs.
"""

# %%
rotations = mk.Rotations(3)
P, true_rotation = rng.standard_normal((100, 3)), rotations.random_point(rng)
Q = P @ true_rotation.T
Q[:60] = rng.standard_normal((60, 3))

problem = mk.Problem(rotations, lambda R: mk.atoms.l21(P @ R.T - Q))
least_squares = rotations.nearest(Q.T @ P)  # maximizes tr(RᵀQᵀP), as in lesson 1
record = {"error": lambda R: problem.distance(R, true_rotation)}
result = mk.solve(problem, x0=least_squares, record=record)
print(result)
print("Error: {:.1g} by least squares, {:.1g} now".format(*result.history["error"][[0, -1]]))
print("Pairs on their kinks:", np.flatnonzero(result.kinks[0]))

# %% [markdown]
r"""
A cost that autograd cannot follow needs a subgradient by hand. With the residual
$r_i = Rp_i - q_i$, the term $\|r_i\|$ has the gradient $r_i p_i^\top / \|r_i\|$. Give the Euclidean
one: the manifold projects it. A slip such as a transpose is easy to make, so check it against
finite differences.
"""


# %%
def by_hand(R):
    residuals = P @ R.T - Q
    lengths = np.linalg.norm(residuals, axis=1, keepdims=True)
    return (residuals / np.maximum(lengths, 1e-300)).T @ P


right = diagnostics.check_subgradient(mk.Problem(rotations, problem.cost, by_hand), rng=0)
slipped = diagnostics.check_subgradient(
    mk.Problem(rotations, problem.cost, lambda R: by_hand(R).T), rng=0
)
print(right, slipped, sep="\n\n")

# %% [markdown]
r"""
### Exercise 8.1

The rows of `points` are unit vectors, such as wind directions. Their *median* is the unit vector
$x$ that minimizes $\sum_i \|x - p_i\|$. Return that as an `mk.Problem`.
"""


# %%
def median_problem(points):
    # BEGIN SOLUTION
    return mk.Problem(mk.Sphere(points.shape[1]), lambda x: mk.atoms.l21(points - x))
    # END SOLUTION


check("8.1", median_problem)

# %% [markdown]
r"""
## A step: reweighted alignment

Our problem has more structure than a subgradient shows. By the bound of exercise 4.2, the cost
cannot rise if we minimize $\sum_i w_i \|Rp_i - q_i\|^2$ with $w_i = 1/\|r_i\|$. Expanding the
squares leaves $-2\,\mathrm{tr}(R^\top M)$ and a constant, with $M = \sum_i w_i\, q_i p_i^\top$. So
the next point is the rotation nearest to $M$.

A step is a subclass of `mk.Step` with two methods, `init` and `update`. Both return an
`mk.Iterate`:

| Field | Meaning |
|---|---|
| `point`, `cost` | the answer so far |
| `change` | how far the step moved; `solve` stops when that is tiny |
| `state` | whatever the next `update` needs |

The step itself remembers nothing, so it can be used again.
"""


# %%
@dataclass(frozen=True)
class ReweightedAlignment(mk.Step):
    P: np.ndarray
    Q: np.ndarray

    def init(self, problem, R):
        return self.arrive(R, change=np.nan)

    def update(self, problem, current, k):
        weights = 1 / np.maximum(current.state, 1e-15)
        R = problem.manifold.nearest((self.Q.T * weights) @ self.P)
        return self.arrive(R, change=problem.distance(R, current.point))

    def arrive(self, R, change):
        lengths = np.linalg.norm(self.P @ R.T - self.Q, axis=1)
        return mk.Iterate(point=R, cost=lengths.sum(), change=change, state=lengths)


steps = {
    "reweighted alignment": ReweightedAlignment(P, Q),
    "the default": None,
    "space dilation": mk.SpaceDilation(),
    "RSGM with halving": mk.RSGM(),
}
runs = {name: mk.solve(problem, step, least_squares, record=record) for name, step in steps.items()}
plotting.convergence(runs)
plt.show()
print(runs["reweighted alignment"])

# %% [markdown]
r"""
Our step keeps up with the default, and is far ahead of the two that see only subgradients. It never
said that it had converged: `solve` checked that, against the problem.

### Exercise 8.2

If the least cost $f^*$ is known, no schedule is needed. In lesson 2 the squared distance fell by at
least $2\mu(f - f^*) - \mu^2\|G\|^2$. *Polyak's step* is the $\mu$ that makes this largest. Work it
out, and finish `update`. `problem.evaluate(point)` gives the cost and $G$.
"""


# %%
@dataclass(frozen=True)
class PolyakStep(mk.Step):
    optimum: float

    def init(self, problem, point):
        cost, G = problem.evaluate(point)
        return mk.Iterate(point, cost, change=np.nan, state=G)

    def update(self, problem, current, k):
        # BEGIN SOLUTION
        size = problem.manifold.norm(current.point, current.state)
        mu = max(current.cost - self.optimum, 0) / size**2 if size else 0.0
        point = problem.manifold.retraction(current.point, -mu * current.state)
        cost, G = problem.evaluate(point)
        return mk.Iterate(point, cost, change=mu * size, state=G)
        # END SOLUTION


check("8.2", PolyakStep)

# %% [markdown]
r"""
## A manifold: many unit vectors

How can $n$ lines through the origin of $\mathbb{R}^d$ be spread as far apart as possible? Store
their directions as the unit rows of $X$, and minimize the *coherence*
$c = \max_{i \ne j} |x_i^\top x_j|$. The maximum has kinks wherever two pairs tie.

There is a bound to test against. The matrix $XX^\top$ has the trace $n$ and at most $d$ nonzero
eigenvalues, so by Cauchy–Schwarz $\|XX^\top\|_F^2 \ge n^2/d$. It is also at most $n + n(n-1)c^2$.
That gives Welch's bound

$$c \ge \sqrt{\frac{n - d}{d\,(n - 1)}} .$$

Matrices with unit rows form the *oblique manifold*. The toolkit has it as
`mk.Power(mk.Sphere(d), n)`, but we build it ourselves. A subclass of `mk.Manifold` needs `nearest`
and `projection`. Here both are those of the sphere, row by row. The retraction, the random points
and the checks of a start follow from them.
"""


# %%
class Oblique(mk.Manifold):
    max_step = 0.5  # longer steps gain little on a manifold that curves back on itself

    def __init__(self, n, d):
        super().__init__(f"Oblique({n}, {d})", dim=n * (d - 1), shape=(n, d))

    def nearest(self, ambient):
        return ambient / np.linalg.norm(ambient, axis=1, keepdims=True)

    def projection(self, point, vector):
        return vector - np.sum(point * vector, axis=1, keepdims=True) * point


axioms = diagnostics.check_manifold(Oblique(6, 3), rng=0)
print(axioms)


# %%
def pack_lines(n):
    coherence = mk.Problem(Oblique(n, 3), lambda X: mk.atoms.max_norm(X @ X.T - np.eye(n)))
    return mk.solve(coherence, rng=0, n_starts=3)


packings = {n: pack_lines(n) for n in range(4, 9)}
counts = np.array(list(packings))
welch = np.sqrt((counts - 3) / (3 * (counts - 1)))

figure = plt.figure(figsize=(11, 4.6), layout="constrained")
ax = figure.add_subplot(1, 2, 1)
ax.plot(counts, [each.cost for each in packings.values()], "o", ms=10, label="found")
ax.plot(counts, welch, "k:", lw=2.2, label="Welch's bound")
ax.set_xticks(counts)
ax.set_xlabel("lines in R³", fontsize=13)
ax.set_ylabel("coherence", fontsize=13)
ax.legend(fontsize=11)

ax = figure.add_subplot(1, 2, 2, projection="3d")
lines = packings[6].point @ np.linalg.qr(packings[6].point.T)[0]  # turn the first onto an axis
ends = np.vstack([lines, -lines])
for i, j in zip(*np.nonzero(np.triu(ends @ ends.T > 0.4, 1))):
    ax.plot(*ends[[i, j]].T, color="grey", lw=1)
for i in range(6):
    ax.plot(*ends[[i, i + 6]].T, "o-", color=plotting.COLORS[0], lw=2.2)
ax.set_box_aspect(np.ptp(ends, axis=0), zoom=1.3)
ax.view_init(10, -70)
ax.set_axis_off()
ax.set_title("Six lines, with neighbouring ends joined", fontsize=13)
plt.show()
print(f"Six lines: {packings[6].cost:.12f}, and 1/√5 = {5**-0.5:.12f}")

# %% [markdown]
r"""
Four lines and six lines meet the bound, which proves those two packings optimal. The six are the
diagonals of an icosahedron. For the other counts we know only that the result is stationary, and
the best of three starts.

### Exercise 8.3

Unit vectors whose entries add up to zero appear when a graph is cut in two. Finish their manifold.
Each of the two constraints gives a normal direction.
"""


# %%
class CentredSphere(mk.Manifold):
    def __init__(self, n):
        super().__init__(f"CentredSphere({n})", dim=n - 2, shape=(n,))

    def nearest(self, ambient):
        # BEGIN SOLUTION
        centred = ambient - ambient.mean()
        return centred / np.linalg.norm(centred)
        # END SOLUTION

    def projection(self, point, vector):
        # BEGIN SOLUTION
        return vector - vector.mean() - (point @ vector) * point
        # END SOLUTION


check("8.3", CentredSphere)

# %% [markdown]
r"""
## A project

Take a problem from your own field, or one of these:

- cut a graph in two by minimizing $\sum_{i \sim j} |x_i - x_j|$ on your `CentredSphere`;
- average rotations, some of them wrong, by minimizing $\sum_i \|R - R_i\|$;
- recover $x$ from corrupted magnitudes by minimizing $\sum_i |(a_i^\top x)^2 - y_i|$;
- after lesson 9, find a sparse direction of large variance whose entries are not negative;
- after lesson 10, denoise the colours of a photograph on `mk.Power(mk.Sphere(3), rows, columns)`.

Plant a solution, and check the subgradient. Estimate the RRC as in lesson 3, and compare the
predicted rate with a run. Then draw a phase diagram as in lesson 4, and explain where it fails.
"""

# %%
progress(8)
