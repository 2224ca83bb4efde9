# %% [markdown]
r"""
# 9. Smoothing, multipliers and constraints

The subgradient method is fast at a sharp minimum, but noise makes a minimum blunt. Here we round
the kinks off, so that methods for smooth costs work, and then undo the harm of the rounding. The
result is the *augmented Lagrangian* method. It handles constraints too, with no new idea.

**You will learn**

- why a little noise stalls the subgradient method;
- to smooth a kink, and what that costs in accuracy;
- how a multiplier removes that error, and proves that a point is stationary;
- to state constraints, and to read their multipliers.

You need lessons 1 to 3.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from student.coursekit import Slider, check, explore, progress, solved

import manifoldkit as mk
from manifoldkit import diagnostics, plotting

# %% [markdown]
r"""
## Noise blunts the minimum

We seek the normal of a hyperplane in $\mathbb{R}^{10}$ by minimizing $f(b) = \sum_i |x_i^\top b|$.
Of the 100 points, 66 lie in the hyperplane, up to noise. The start is the least-squares normal.
The *error* is the distance from the minimizer of $f$, which space dilation finds for us.
"""

# %%
sphere = mk.Sphere(10)


def noisy_plane(noise):
    X = np.random.default_rng(0).standard_normal((100, 10))
    X[:66, 0] *= noise
    problem = mk.Problem(sphere, lambda b: mk.atoms.l1(X @ b), symmetry=mk.symmetries.sign)
    start = np.linalg.svd(X)[2][-1]
    return X, problem, start, mk.solve(problem, mk.SpaceDilation(), start).point


sharpness = {}
for noise in (0.0, 0.05):
    X, problem, start, minimizer = noisy_plane(noise)
    rrc = diagnostics.estimate_rrc(problem, minimizer, radius=0.01, rng=0)
    sharpness[noise] = rrc.alpha / rrc.xi
    n_kinks = np.sum(np.abs(X @ minimizer) < 1e-8)
    print(
        f"noise {noise:<4}: {n_kinks:2} kinks meet at the minimizer, α/ξ = {sharpness[noise]:.1g}"
    )

# %% [markdown]
r"""
Without noise all 66 kinks meet in one point, and every way out of it climbs steeply. Noise pulls
them apart. Only 9 still meet, as many as the sphere has dimensions. Along an edge, where 8 of those
stay at zero, the slope is tiny.

By lesson 3 the best rate is $\beta = \sqrt{1 - 3\alpha^2/4\xi^2}$. So if $\alpha/\xi$ is 100 times
smaller, we need 10,000 times as many steps. Measured data always has noise.

## Smoothing

Write the absolute value as a maximum, and subtract a small square inside it:

$$|z| = \max_{|u| \le 1} uz, \qquad h_\mu(z) = \max_{|u| \le 1} (uz - \tfrac{\mu}{2} u^2).$$

The best $u$ used to jump from $-1$ to $1$. Now it is $z/\mu$, clipped to $[-1, 1]$, and it is the
derivative of $h_\mu$. This is Huber's function: a parabola of width $\mu$ between two lines.

A smooth cost can be minimized by gradient descent, or much faster by L-BFGS, which estimates the
curvature from the last few gradients. But it is not the cost that we wanted. Take

$$f(x) = |x| + \tfrac12 (x - 0.6)^2 .$$

Its minimizer is $0$, where the kink supplies the slope $0.6$ that balances the square. The smoothed
kink has that slope at $x = 0.6\mu$, not at $0$. So the error is proportional to $\mu$, while the
curvature, and with it the condition number, grows like $1/\mu$.

## Multipliers

There is a better cure than a tiny $\mu$: give the rounded kink the right slope at zero. Let $y$ in
$[-1, 1]$ be a guess of that slope, called the *multiplier*, and keep $u$ near $y$ instead of $0$:

$$h_{\mu, y}(z) = \max_{|u| \le 1} \Big( uz - \frac{\mu}{2} (u - y)^2 \Big).$$

Move $\mu$ with $y = 0$ first. Then find the $y$ that gives the exact minimizer. Does it depend on
$\mu$?
"""


# %%
def draw_stand_in(mu, y):
    x, u = np.linspace(-1, 1, 2001), np.linspace(-1, 1, 401)[:, None]
    stand_in = np.max(u * x - mu / 2 * (u - y) ** 2, axis=0)
    _, panels = plotting.subplots(1, 2)
    for ax, rest in zip(panels, (0, (x - 0.6) ** 2 / 2)):
        ax.plot(x, np.abs(x) + rest, color="black", label="true")
        ax.plot(x, stand_in + rest, "--", lw=2.5, label="smoothed")
    best = np.argmin(stand_in + rest)
    ax.plot(x[best], (stand_in + rest)[best], "o", ms=10, label="its minimizer")
    ax.set(xlabel="x", xlim=(-0.6, 1), ylim=(-0.1, 1.2))
    ax.set_title(f"The minimizer of f is off by {abs(x[best]):.2f}")
    ax.legend(loc="upper center", fontsize=11)
    panels[0].set(xlabel="z", title=f"The kink, with μ = {mu:g} and y = {y:g}")


explore(
    draw_stand_in,
    mu=Slider("width μ", [0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0], start=0.5),
    y=Slider("multiplier y", np.arange(-5, 6) / 5, start=0),
)

# %% [markdown]
r"""
### Exercise 9.1

The figure tries many values of $u$. Find the best one on paper instead. For vectors `z` and `y`,
return `(value, u)`: the sum of the $h_{\mu, y_i}(z_i)$, and the vector of the best $u_i$, which is
its gradient in $z$.
"""


# %%
def smoothed_l1(z, y, mu):
    # BEGIN SOLUTION
    u = np.clip(y + z / mu, -1, 1)
    return u @ z - mu / 2 * np.sum((u - y) ** 2), u
    # END SOLUTION


check("9.1", smoothed_l1)

# %% [markdown]
r"""
## The augmented Lagrangian method

We do not know the right multipliers, but the minimizer of the smoothed cost shows which slopes $u$
were needed there. So take those as the next guess. Start from $y = 0$, and repeat:

1. minimize $\sum_i h_{\mu, y_i}(x_i^\top b)$ over $b$, from the last $b$;
2. set $y$ to the $u$ at the new $b$;
3. halve $\mu$.

Suppose that $y$ stops changing. Then $y_i = \mathrm{sign}\, z_i$ wherever $z_i \ne 0$, so
$X^\top y$ is a subgradient of the *true* cost. By step 1 its tangent part is zero. That proves $b$
stationary, and $\mu$ did not have to reach zero.

Here is step 1, and what it does alone, without multipliers.
"""


# %%
def minimize(value_and_gradient, b):
    """Minimize a smooth function on the sphere, from b. The gradient is the Euclidean one."""
    smooth = mk.Problem(mk.Sphere(len(b)), value_and_gradient, subgradient=True)
    return mk.solve(smooth, mk.LBFGS(), b, warn=False).point


def smoothing_alone(X, b, mu, n_rounds):
    def huber(b):
        return mk.atoms.huber(X @ b, mu) / mu, X.T @ np.clip(X @ b / mu, -1, 1)

    for _ in range(n_rounds):
        b, mu = minimize(huber, b), mu / 2
    return b


# %% [markdown]
r"""
### Exercise 9.2

Write the whole method for $\|Xb\|_1$, with `minimize` and your `smoothed_l1`. Return `(b, y)` after
`n_rounds` rounds. Then run the next cell, which adds your method to its figure.
"""


# %%
def augmented_lagrangian(X, b, mu, n_rounds):
    # BEGIN SOLUTION
    def smoothed(b):
        value, u = smoothed_l1(X @ b, y, mu)
        return value, X.T @ u

    y = np.zeros(len(X))
    for _ in range(n_rounds):
        b = minimize(smoothed, b)
        y = smoothed_l1(X @ b, y, mu)[1]
        mu = mu / 2
    return b, y
    # END SOLUTION


check("9.2", augmented_lagrangian)

# %%
rounds = np.arange(1, 14, 2)
points = {"smoothing alone": [smoothing_alone(X, start, 0.1, n) for n in rounds]}
if solved("9.2"):
    points["your method"] = [augmented_lagrangian(X, start, 0.1, n)[0] for n in rounds]
errors = {name: [problem.distance(b, minimizer) for b in path] for name, path in points.items()}

_, ax = plotting.subplots()
for name, marker in zip(errors, "os"):
    ax.loglog(0.1 / 2.0 ** (rounds - 1), errors[name], marker=marker, lw=2.2, label=name)
ax.set(xlabel="the last width μ", ylabel="error")
ax.invert_xaxis()
ax.legend(fontsize=11)
plt.show()

# %% [markdown]
r"""
Smoothing alone gains a digit only when $\mu$ loses one. With multipliers the error collapses once
$\mu$ is small enough to tell the 9 zero residuals from the others.

## Why it wins under noise

In effect the method finds out *which* kinks meet, and then solves a smooth problem: keep those
residuals at zero, and balance their slopes. The subgradient method sees only the slopes $\pm 1$. It
must average them by hopping across the kinks, and nearly all of each step goes into the hop.

`mk.AugmentedLagrangian` is your method for any cost that is written with atoms. It stops each inner
solve early, takes Newton steps where they pay, and chooses $\mu$ by itself. Raise the noise from
zero. How little is enough to stall RSGM?
"""


# %%
def race(noise):
    _, problem, start, minimizer = noisy_plane(noise)
    options = {"record": {"error": lambda b: problem.distance(b, minimizer)}, "warn": False}
    steps = {
        "RSGM, β = 0.8": mk.RSGM(mk.Geometric(0.1, 0.8)),
        "RSGM, β = 0.99": mk.RSGM(mk.Geometric(0.1, 0.99)),
        "augmented Lagrangian": mk.AugmentedLagrangian(),
    }
    return {name: mk.solve(problem, step, start, **options) for name, step in steps.items()}


def draw_race(noise):
    runs = {f"{name}: {result.status.value}": result for name, result in race(noise).items()}
    ax = plotting.convergence(runs, x="evaluations")
    ax.set(xlim=(0, 1500), ylim=(1e-12, 1), title=f"noise {noise:g}")


explore(draw_race, noise=Slider("noise", [0, 0.001, 0.01, 0.03, 0.05, 0.1], start=0.05))

# %% [markdown]
r"""
## Constraints

A constraint is a kink with an infinitely steep side. The function that is $0$ for $c \ge 0$ and
$\infty$ otherwise is again a maximum, and we smooth it in the same way:

$$\max_{\lambda \ge 0} \Big( -\lambda c - \frac{\mu}{2} (\lambda - y)^2 \Big).$$

Only the set of slopes has changed. For an equality $c = 0$, the slope $\lambda$ may be any number.

### Exercise 9.3

Return the next multipliers, that is, the best $\lambda$. The vector `c` holds the values of the
constraints, and the Boolean vector `is_equality` tells which kind each one is.
"""


# %%
def next_multipliers(y, c, mu, is_equality):
    # BEGIN SOLUTION
    return np.where(is_equality, y - c / mu, np.maximum(y - c / mu, 0))
    # END SOLUTION


check("9.3", next_multipliers)

# %% [markdown]
r"""
As an example, find the direction of greatest variance that has no negative entry. Such a direction
can be read as a recipe, or as a spectrum. State the constraint, and `mk.solve` does the rest.
"""

# %%
samples = np.random.default_rng(1).standard_normal((40, 20))
C = samples.T @ samples / 40


def nonnegative_pca(floor, x0):
    constraint = mk.Nonnegative(lambda x: x - floor)
    return mk.solve(
        mk.Problem(mk.Sphere(20), lambda x: -x @ C @ x, constraints=[constraint]), x0=x0
    )


result = nonnegative_pca(0.0, x0=np.ones(20) / np.sqrt(20))
(multipliers,) = result.multipliers
print(result)

_, (upper, lower) = plotting.subplots(2, 1, sharex=True, figsize=(7, 4.4))
upper.bar(range(20), result.point)
lower.bar(range(20), multipliers, color=plotting.COLORS[1])
upper.set(ylabel="entry xᵢ")
lower.set(ylabel="multiplier", xlabel="i", xticks=range(0, 20, 2))
plt.show()

# %% [markdown]
r"""
In each column one of the two bars is zero: a constraint pushes only where it is touched. This is
called *complementary slackness*. A multiplier is also a *price*. If we raise the floor of every
entry by a small $t$, the least cost rises by $t$ times the sum of the multipliers.
"""

# %%
price = (nonnegative_pca(1e-4, x0=result.point).cost - result.cost) / 1e-4
print(f"measured: {price:.3f}, predicted: {multipliers.sum():.3f}")

# %% [markdown]
r"""
**To discuss.** Raise the floor to 0.3. No unit vector in $\mathbb{R}^{20}$ is that large in every
entry. What happens to the multipliers, round after round? What should a solver report?
"""

# %% [markdown] tags=["solution"]
r"""
**Answer.** Some $c_i$ stay negative, so their multipliers grow without bound, and the cost soon
counts for nothing. The points approach a minimizer of the violation, here $x_i = 1/\sqrt{20}$.
`mk.solve` reports `Status.INFEASIBLE`. On a manifold that is a local finding: another start may
still reach a feasible point.
"""

# %%
progress(9)
