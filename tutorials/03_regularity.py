# %% [markdown]
r"""
# 3. The regularity condition

In lesson 2 we found a working $\beta$ by trial. One inequality, the *Riemannian regularity
condition* (RRC), tells in advance which schedules converge, and how fast. The results are those of
Zhu, Ding, Tsakiris, Robinson and Vidal (2019).

**You will learn**

- what the RRC says, and how linear convergence follows from it;
- to estimate its constants, and to predict a rate from them;
- three ways in which the prediction fails.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from student.coursekit import Slider, check, explore, progress

import manifoldkit as mk
from manifoldkit import diagnostics, plotting
from manifoldkit.problems import dpcp

rng = np.random.default_rng(0)

# %% [markdown]
r"""
## The condition

Let $B^*$ be a minimizer, and $P(B)$ the copy of it that is nearest to $B$: on Grassmann, the best
basis from lesson 1. The RRC holds with $\alpha > 0$ and the radius $\varepsilon$ if

$$\frac{\langle P(B) - B,\ -G(B) \rangle}{\mathrm{dist}(B, B^*)} \ge \alpha$$

whenever $0 < \mathrm{dist}(B, B^*) \le \varepsilon$.

We call the left side the *quotient*. It is the component of $-G$ that points at the minimizer. We
also need a bound $\|G(B)\| \le \xi$ there. By Cauchy–Schwarz $\alpha \le \xi$, and $\alpha/\xi$ is
a lower bound on the cosine between the step and the way home.

### Exercise 3.1

Compute the quotient at a unit vector `b` with the Riemannian subgradient `G`, for a cost that has
$f(-b) = f(b)$.
"""


# %%
def quotient(b, G, minimizer):
    # BEGIN SOLUTION
    way_home = (minimizer if b @ minimizer >= 0 else -minimizer) - b
    return -G @ way_home / np.linalg.norm(way_home)
    # END SOLUTION


check("3.1", quotient)

# %% [markdown]
r"""
## One step

In this lesson the steps are not normalized: $\hat B = B_k - \mu_k G_k$, and $B_{k+1}$ is the polar
factor of $\hat B$. Write $d_k = \mathrm{dist}(B_k, B^*)$.

*The retraction does no harm.* As $G_k$ is tangent,
$\hat B^\top \hat B = I + \mu_k^2 G_k^\top G_k$, so all singular values of $\hat B$ are at least 1.
Setting them to 1 is then the projection on the convex set $\{\|X\|_2 \le 1\}$. A projection on a
convex set brings us no further from any of its members, and $P(B_k)$ is one. So
$d_{k+1} \le \|\hat B - P(B_k)\|$. Expand the square, and use the RRC:

$$d_{k+1}^2 \le d_k^2 - 2\mu_k \alpha\, d_k + \mu_k^2 \xi^2 . \qquad (*)$$

The right side is convex in $d_k$. On an interval, it is therefore largest at one of the ends.

## Constant steps

If $d_k \ge \mu\xi^2/\alpha$, the last term of $(*)$ is at most $\mu\alpha d_k$, so
$d_{k+1}^2 \le d_k^2 - \mu\alpha d_k \le (d_k - \mu\alpha/2)^2$. If $d_k$ is below that level, try
the two ends $0$ and $\mu\xi^2/\alpha$: it stays below. So for $d_0 \le \varepsilon$ and
$\mu \le \alpha\varepsilon/\xi^2$,

$$d_k \le \max\{\, d_0 - k\mu\alpha/2,\ \ \mu\xi^2/\alpha \,\} .$$

That is the floor of lesson 2.

## Geometric steps

**Theorem.** Let $d_0 \le \varepsilon$ and $\mu_k = \mu_0\beta^k$, with

$$\mu_0 \le \frac{\alpha d_0}{2\xi^2}, \qquad
1 > \beta \ge \beta(\mu_0) = \sqrt{1 - \frac{2\alpha\mu_0}{d_0} + \frac{\mu_0^2\xi^2}{d_0^2}} .$$

Then $d_k \le d_0\beta^k$ for all $k$.

*Proof.* Suppose that $0 \le d_k \le d_0\beta^k$, and try both ends in $(*)$. The upper end gives
$d_0^2\beta^{2k}\beta(\mu_0)^2$. The lower end gives $\mu_0^2\xi^2\beta^{2k}$, which is no larger,
because $2\alpha\mu_0/d_0 \le \alpha^2/\xi^2 \le 1$. So $d_{k+1} \le d_0\beta^{k+1}$. ∎

### Exercise 3.2

Return the pair `(mu0, beta)` with the fastest rate that the theorem allows. Simplify $\beta$ on
paper: on what alone does it depend?
"""


# %%
def fastest_schedule(alpha, xi, dist0):
    # BEGIN SOLUTION
    return alpha * dist0 / (2 * xi**2), np.sqrt(1 - 0.75 * (alpha / xi) ** 2)
    # END SOLUTION


check("3.2", fastest_schedule)

# %% [markdown]
r"""
## Estimate the constants

For $f(b) = \sum_{i \ge 2} w_i |b_i|$ on the sphere we can work them out. Let $\theta$ be the angle
from $b$ to $e_1$. The Euclidean subgradient $g$ has $g_1 = 0$ and $b^\top g = f(b)$, so
$G = g - f(b)\,b$ and $\langle e_1 - b, -G \rangle = f(b)\cos\theta$. Now
$f(b) \ge w_{\min}\sin\theta$, with equality along the axis of the least weight, and the distance is
$2\sin(\theta/2)$. At the distance $\varepsilon$ that gives

$$\alpha = w_{\min}\cos\theta\,\cos\tfrac{\theta}{2}
= w_{\min}\,(1 - \varepsilon^2/2)\sqrt{1 - \varepsilon^2/4} ,$$

and $\xi = \|w\|$.

`rrc_profile` knows none of this. It searches for the worst point at each radius.
"""


# %%
def weighted_problem(weights):
    return mk.Problem(
        mk.Sphere(len(weights)),
        cost=lambda b: weights @ np.abs(b),
        subgradient=lambda b: weights * np.sign(b),
        symmetry=mk.symmetries.sign,
    )


problem, minimizer = weighted_problem(np.array([0.0, 1.0, 4.0])), np.array([1.0, 0.0, 0.0])
profile = diagnostics.rrc_profile(problem, minimizer, rng=0)
exact_alphas = (1 - profile.radii**2 / 2) * np.sqrt(1 - profile.radii**2 / 4)

_, (left, right) = plotting.subplots(1, 2)
plotting.quotient_map(problem, minimizer, ax=left)
plotting.alpha_profile(profile, ax=right)
right.plot(profile.radii, exact_alphas, "ks", mfc="none", ms=12, label="the formula")
right.legend(fontsize=11)
plt.show()

# %% [markdown]
r"""
The pull is weakest along the valley, and fades as we near the equator, where $e_1$ and $-e_1$ are
equally far. A larger radius costs a smaller $\alpha$.

## Predict the rate

We start at the distance 0.3, near the valley. The bounds are computed before the runs.
"""

# %%
rrc = diagnostics.estimate_rrc(problem, minimizer, radius=0.3, rng=0)
angle = 2 * np.arcsin(0.3 / 2)
start = problem.manifold.exp(minimizer, angle * np.array([0.0, np.cos(0.1), np.sin(0.1)]))
geometric = diagnostics.rate_bound(rrc.alpha, rrc.xi, dist0=0.3)
constant = diagnostics.constant_step_bound(rrc.alpha, rrc.xi, dist0=0.3, mu=0.002)
print(rrc, geometric, constant, sep="\n\n")

record = {"point": lambda b: b, "error": lambda b: problem.distance(b, minimizer)}
_, panels = plotting.subplots(1, 2)
kept = []
for ax, bound, name in zip(panels, (constant, geometric), ("constant", "geometric")):
    run = mk.solve(problem, bound.step, start, max_iter=600, record=record, warn=False)
    kept.append(diagnostics.analyze_run(problem, run, minimizer, bound).bound_held)
    plotting.convergence(run, bound=bound, label=f"{name} steps", ax=ax)
plt.show()
print("The bounds held:", kept)

# %% [markdown]
r"""
Both runs stay under their bounds, and the geometric one falls at just the predicted rate. The
theorem gives a sufficient condition. To see how much it leaves out, we run a grid of schedules.
"""

# %%
region = diagnostics.convergence_region(problem, minimizer, start)
plotting.schedule_plane(region, geometric)
plt.show()

# %% [markdown]
r"""
The theorem's left edge is close to the true one: left of it the steps add up to too little. Its
limit on $\mu_0$ is cautious, since much longer first steps converge too.

### Exercise 3.3

Return `(mu, n_steps)`: the largest constant step whose floor is `accuracy`, and the number of steps
after which the bound has come down to it. How does the work grow with each further digit, here and
with geometric steps?
"""


# %%
def constant_plan(alpha, xi, dist0, accuracy):
    # BEGIN SOLUTION
    mu = accuracy * alpha / xi**2
    return mu, np.ceil(2 * (dist0 - accuracy) / (mu * alpha))
    # END SOLUTION


check("3.3", constant_plan)

# %% [markdown]
r"""
## Failure 1: a careless estimate

$\alpha$ is a minimum over all points, so any search gives a value that is *too high*. In many
dimensions random points miss the few bad directions altogether. Here the sphere is in
$\mathbb{R}^{30}$, and one weight is 1 while the others are 2.
"""

# %%
wide, pole = weighted_problem(np.r_[0.0, 1.0, np.full(28, 2.0)]), np.eye(30)[0]
directions = [wide.manifold.random_tangent_vector(pole, rng) for _ in range(1000)]
points = [wide.manifold.exp(pole, angle * direction) for direction in directions]
sampled_alpha = min(diagnostics.rrc_quotient(wide, point, pole) for point in points)
searched = diagnostics.estimate_rrc(wide, pole, radius=0.3, rng=0)
print(f"α from 1000 random points: {sampled_alpha:.2f}, from a search: {searched.alpha:.2f}")

_, panels = plotting.subplots(1, 2, sharey=True)
record, held = {"point": lambda b: b, "error": lambda b: wide.distance(b, pole)}, {}
for ax, name, alpha in zip(panels, ("random points", "a search"), (sampled_alpha, searched.alpha)):
    bound = diagnostics.rate_bound(alpha, searched.xi, dist0=0.3)
    run = mk.solve(wide, bound.step, searched.worst_point, record=record, warn=False)
    held[name] = diagnostics.analyze_run(wide, run, pole, bound).bound_held
    plotting.convergence(run, bound=bound, label="RSGM", ax=ax)
    ax.set_title(f"α from {name}: {run.status.value}")
plt.show()
print("The bound held:", held)

# %% [markdown]
r"""
The optimistic $\alpha$ promises a fast rate, and from the worst start the run stalls. The honest
one is slow, and keeps its promise. A search can refute the RRC, but can never prove it.

## Failure 2: a smooth minimum

If $f$ is smooth, $G$ vanishes at the minimizer, and the quotient with it. No $\alpha > 0$ exists.
The RRC describes *sharp* minima, shaped like a cone. Smooth ones call for the methods of lesson 1.
"""

# %%
smooth = mk.Problem(mk.Sphere(3), lambda b: b[1] ** 2 + 4 * b[2] ** 2)
smooth_rrc = diagnostics.estimate_rrc(smooth, minimizer, radius=0.3, rng=0)
print(smooth_rrc)

# %% [markdown]
r"""
## Failure 3: too many outliers

The next lesson finds the normal $b$ of a plane by minimizing $\sum_i |x_i^\top b|$. Here ten points
lie on the plane, and the others anywhere. The map is centred on the true normal. In the red regions
the step leads *away* from it. Raise the share of outliers until red reaches the centre.
"""


# %%
def with_outliers(share):
    planted = dpcp.random_instance(3, n_inliers=10, outlier_ratio=share, rng=0)
    return dpcp.DPCP(planted.X), planted.normals


def draw_quotient(share):
    problem, normal = with_outliers(share)
    profile = diagnostics.rrc_profile(problem, normal, np.geomspace(0.02, 1.2, 7), rng=0)
    _, (left, right) = plotting.subplots(1, 2)
    plotting.quotient_map(problem, normal, ax=left)
    plotting.alpha_profile(profile, ax=right)
    right.set_title(f"{share:.0%} outliers")


explore(draw_quotient, share=Slider("outlier share", np.arange(10) / 10, start=0.7))

# %%
refuted = {
    share: diagnostics.estimate_rrc(*with_outliers(share), radius=0.1, rng=0).refuted
    for share in (0.3, 0.9)
}
print("Refuted within the radius 0.1:", refuted)

# %% [markdown]
r"""
**To discuss.** Multiply the cost by 1000. What happens to $\alpha$, $\xi$, the best $\mu_0$ and the
best $\beta$?
"""

# %% [markdown] tags=["solution"]
r"""
**Answer.** $\alpha$ and $\xi$ grow by 1000 and $\mu_0$ shrinks by 1000, so the iterates are the
same. $\beta = \sqrt{1 - 3\alpha^2/4\xi^2}$ does not change: $\xi/\alpha$ plays the part of a
condition number. A raw $\mu_0$ does not carry over to another data set, which is why `mk.RSGM`
normalizes by default.
"""

# %%
progress(3)
