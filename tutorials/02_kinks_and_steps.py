# %% [markdown]
r"""
# 2. Kinks and step sizes

Robust costs add up absolute values instead of squares. That gives them kinks, and the solution
lies right on the kinks. Methods made for smooth costs then fail in a way that looks like success.

**You will learn**

- what a subgradient is, and why a line search stalls at a kink;
- why constant steps end on an error floor;
- how geometrically shrinking steps converge linearly, and how they too can stall;
- how to tell a solution from a stall.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from student.coursekit import Slider, check, explore, progress

import manifoldkit as mk
from manifoldkit import diagnostics, plotting

# %% [markdown]
r"""
## Subgradients

At $x = 0$ the function $|x|$ has no derivative, but every slope in $[-1, 1]$ gives a line that
stays below it. In general the *subdifferential* $\partial f(x)$ is the convex hull of the limits
of gradients at points near $x$, and its members are *subgradients*. Where $f$ is smooth, the
gradient is the only one. For our costs, a *Riemannian* subgradient $G$ is the tangent part of an
ordinary one. A point is *stationary* if $0$ is among its Riemannian subgradients.

Our example on the sphere in $\mathbb{R}^3$ is

$$f(b) = |b_2| + 4\,|b_3| ,$$

with the minimizers $\pm e_1$ and the subgradient $(0, \mathrm{sign}\, b_2, 4\,\mathrm{sign}\,
b_3)$. It has a steep valley along $b_3 = 0$, whose bottom slopes gently toward $e_1$.
"""

# %%
sphere, weights = mk.Sphere(3), np.array([0.0, 1.0, 4.0])
problem = mk.Problem(
    sphere,
    cost=lambda b: weights @ np.abs(b),
    subgradient=lambda b: weights * np.sign(b),
    symmetry=mk.symmetries.sign,  # b and −b count as the same answer
)
minimizer, start = np.array([1.0, 0.0, 0.0]), sphere.nearest(np.array([1.0, 1.0, 0.5]))
record = {"point": lambda b: b, "error": lambda b: problem.distance(b, minimizer)}

# %% [markdown]
r"""
### Exercise 2.1

Return a Riemannian subgradient of $f(b) = \sum_i |x_i^\top b|$ on the sphere. The $x_i$ are the
rows of `X`.
"""


# %%
def subgradient(X, b):
    # BEGIN SOLUTION
    g = X.T @ np.sign(X @ b)
    return g - (b @ g) * b
    # END SOLUTION


check("2.1", subgradient)

# %% [markdown]
r"""
## Why a line search stalls

The standard smooth method halves its step $t$ until the cost falls by a fair share of what the
gradient promises: $f(R_b(-tG)) \le f(b) - \tfrac12 t \|G\|^2$. This is Armijo's rule.
"""

# %%
searched = [start]
for _ in range(40):
    b, t = searched[-1], 1.0
    cost, G = problem.evaluate(b)
    while t > 1e-20 and problem.cost(sphere.retraction(b, -t * G)) > cost - t * (G @ G) / 2:
        t /= 2
    searched.append(sphere.retraction(b, -t * G))
moves = np.linalg.norm(np.diff(searched, axis=0), axis=1)
errors = [problem.distance(b, minimizer) for b in searched]

_, (left, right) = plotting.subplots(1, 2)
plotting.sphere_path(problem, searched, angle=1.0, ax=left)
left.set_title("The path ends short of the minimum")
right.semilogy(errors, lw=2, label="error")
right.semilogy(moves, "--", lw=2, label="length of the step")
right.set(xlabel="iteration", title="The steps vanish, the error does not")
right.legend(fontsize=11)
plt.show()
print(f"The error at the end: {errors[-1]:.2f}")

# %% [markdown]
r"""
The map is centred on the end of the path. The minimizer is the darkest point, further down the
valley.

Look at the coordinates $(b_2, b_3)$ just above the valley, and ignore the curvature. The step goes
along $-(1, 4)$. Until it reaches the valley, $f$ falls at the rate $1 + 16$. Beyond it, $f$ *rises*
at the rate $16 - 1$. So a step that lowers $f$ can be only about as long as $|b_3|$, which shrinks
geometrically. The steps add up to too little, and the run ends at a point that is not stationary.
A solver that stops when its steps are small would report success.

At a kink, **minus a subgradient need not point downhill**.

## The subgradient method

Yet it does point *toward the minimizer*. For a convex $f$ in flat space,
$f(x^*) \ge f(x) + \langle g, x^* - x \rangle$, and so

$$\|x - \mu g - x^*\|^2 \le \|x - x^*\|^2 - 2\mu\,(f(x) - f(x^*)) + \mu^2 \|g\|^2 .$$

For a small $\mu$ the distance falls, even if the cost rises. So we stop looking at the cost, and
fix the step sizes in advance. This is the Riemannian subgradient method (RSGM):

$$b_{k+1} = R_{b_k}\!\left(-\mu_k \frac{G_k}{\|G_k\|}\right).$$

Dividing by $\|G_k\|$ makes $\mu_k$ the length of the step, whatever the units of the cost.

## Constant steps have a floor

Near a smooth minimum the gradient fades, and that is the brake of gradient descent. At a kink it
does not. On $|x|$, the iteration $x \leftarrow x - \mu\,\mathrm{sign}\,x$ walks to zero at the
speed $\mu$, and then hops across it for ever, at distances up to $\mu$.
"""

# %%
constant = {
    f"μ = {mu}": mk.solve(
        problem, mk.RSGM(mk.Constant(mu)), start, max_iter=1500, record=record, warn=False
    )
    for mu in (0.3, 0.03, 0.003)
}
plotting.convergence(constant)
plt.show()
for name, result in constant.items():
    print(f"{name:<10} floor {result.history['error'][-100:].max():.4f}")

# %% [markdown]
r"""
The pale bands are the hops, and the lines their upper edges. A step ten times shorter has a
floor about ten times lower, and takes about ten times as long to get there.

## Geometric steps

The floor is proportional to $\mu$, and so is the distance covered in a fixed number of steps. So
keep $\mu$ proportional to the error: let both shrink by a constant factor,

$$\mu_k = \mu_0 \beta^k, \qquad 0 < \beta < 1 .$$

We compare that with the textbook rule $\mu_k = \mu_0/\sqrt{k + 1}$.
"""

# %%
schedules = {
    "constant": mk.Constant(0.03),
    "diminishing": mk.Diminishing(0.3),
    "geometric": mk.Geometric(0.3, 0.95),
}
runs = {
    name: mk.solve(problem, mk.RSGM(schedule), start, max_iter=600, record=record, warn=False)
    for name, schedule in schedules.items()
}
plotting.convergence(runs)
plt.show()

# %% [markdown]
r"""
A straight line on a log scale is *linear convergence*: each further digit costs the same number
of steps, here $\log 0.1 / \log 0.95 \approx 45$.

### Exercise 2.2

Write the method yourself. Take `n_steps` steps from `b`, and return the last point.
`problem.subgradient(b)` gives $G$. Any retraction will do.
"""


# %%
def geometric_rsgm(problem, b, mu0, beta, n_steps):
    # BEGIN SOLUTION
    for k in range(n_steps):
        G = problem.subgradient(b)
        b = b - mu0 * beta**k * G / np.linalg.norm(G)
        b = b / np.linalg.norm(b)
    return b
    # END SOLUTION


check("2.2", geometric_rsgm)

# %% [markdown]
r"""
A smaller $\beta$ is faster, until it is too small. All the steps together have a finite length,
and if that runs out on the way, the run freezes. Lower $\beta$ until it does. Can a larger $\mu_0$
rescue it?
"""


# %%
def draw_run(mu0, beta):
    step = mk.RSGM(mk.Geometric(mu0, beta))
    result = mk.solve(problem, step, start, record=record, warn=False)
    _, (left, right) = plotting.subplots(1, 2)
    plotting.sphere_path(problem, result, angle=1.3, ax=left)
    plotting.convergence(result, ax=right)
    right.set(ylim=(1e-14, 3), title=f"μ₀ = {mu0:g}, β = {beta:g}: {result.status.value}")


explore(
    draw_run,
    mu0=Slider("μ₀", [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0], start=0.3),
    beta=Slider("β", [0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.99], start=0.95),
)

# %% [markdown]
r"""
### Exercise 2.3

Return the $\beta$ at which the lengths of all steps add up to exactly `distance`. With any smaller
one, a minimizer that far away is out of reach.
"""


# %%
def least_beta(mu0, distance):
    # BEGIN SOLUTION
    return 1 - mu0 / distance
    # END SOLUTION


check("2.3", least_beta)

# %% [markdown]
r"""
## Converged or stalled?

Small steps prove nothing, since geometric steps always vanish. Nor can we wait for a small
subgradient: next to our minimizer $\|G\| \approx \sqrt{17}$. We must use the definition, and ask
whether some average of the subgradients *around* the point is zero. `mk.solve` checks that before
it says "converged".
"""

# %%
hasty = mk.solve(problem, mk.RSGM(mk.Geometric(0.3, 0.7)), start, warn=False)
print(hasty, runs["geometric"], sep="\n\n")
print("\nThe end of the line search:", diagnostics.check_stationarity(problem, searched[-1]))

# %% [markdown]
r"""
In practice you need not choose $\mu_0$ and $\beta$. `mk.RSGM()` halves its step when progress
stops. Shor's space dilation learns the direction of the valley, and stretches its steps along it.
With no step given, `mk.solve` chooses by what the cost shows. A subgradient written by hand hides
the kinks, so it tries cheap steps first, and space dilation if they stall. But write the same cost
with an *atom* such as `mk.atoms.l1`, and `solve` sees where the kinks are. It then needs no
subgradient from you, and uses the method of lesson 9.
"""

# %%
with_atom = mk.Problem(sphere, lambda b: mk.atoms.l1(weights * b))
untuned = {
    "RSGM with halving": mk.solve(problem, mk.RSGM(), start, record=record),
    "space dilation": mk.solve(problem, mk.SpaceDilation(), start, record=record),
    "the default": mk.solve(problem, x0=start, record=record),
    "the default, with an atom": mk.solve(with_atom, x0=start, record=record),
}
plotting.convergence(untuned, x="evaluations").set_ylim(1e-14, 3)
plt.show()
for name, result in untuned.items():
    print(f"{name}: {result.status.value} after {result.n_evals} evaluations")

# %% [markdown]
r"""
**To discuss.** With $\mu_0 = 0.3$ and $\beta = 0.7$ the steps add up to 1, and the start is only
0.82 from the minimizer. Why did that run stall?
"""

# %% [markdown] tags=["solution"]
r"""
**Answer.** The path zigzags across the valley, and only about $1/\sqrt{17}$ of each step goes along
it. Exercise 2.3 gives a necessary condition. Lesson 3 finds a sufficient one, in terms of just this
ratio.
"""

# %%
progress(2)
