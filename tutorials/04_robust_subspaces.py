# %% [markdown]
r"""
# 4. Robust subspaces: DPCP, PCA and RANSAC

Some samples lie on a plane, and the others are junk. Which plane? *Dual principal component
pursuit* (DPCP; Tsakiris and Vidal, 2018) looks for its normal, by a nonsmooth problem on the
sphere.

**You will learn**

- why a sum of distances finds the plane exactly, when a sum of squares does not;
- how many outliers it can take;
- where RANSAC is better, and where it is hopeless;
- to find the floor in a real point cloud, on which plain DPCP fails.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from skimage import data
from student.coursekit import Slider, check, explore, progress

import manifoldkit as mk
from manifoldkit import plotting
from manifoldkit.problems import dpcp
from manifoldkit.sweeps import sweep

# %% [markdown]
r"""
## Two costs

A sample $x_i$ is at the distance $|x_i^\top b|$ from the hyperplane with the unit normal $b$.

$$\text{PCA: } \min_{\|b\| = 1} \sum_i (x_i^\top b)^2, \qquad
\text{DPCP: } \min_{\|b\| = 1} \sum_i |x_i^\top b| .$$

Tilt the true plane by a small angle $\theta$. Under either cost the outliers can gain an amount of
order $\theta$. Under PCA the inliers lose only order $\theta^2$, so some tilt always pays. Under
DPCP they lose order $\theta$, and if they are the stronger side, no tilt pays at all.

Below, the inliers lie on the horizontal axis, and the outliers lean one way. Raise their share.
PCA drifts from the start. DPCP stays exact until the outliers are well in the majority.
"""


# %%
def pca_normal(X):
    return np.linalg.svd(X, full_matrices=False)[2][-1]


def line_with_outliers(share):
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(-1, 1, 200), np.zeros(200)]
    junk = rng.standard_normal((200, 2)) @ [[0.3, 0.4], [-0.15, 0.15]]
    return np.where(np.arange(200)[:, None] < round(200 * share), junk, X)


def draw_line(share):
    X = line_with_outliers(share)
    angles = np.linspace(-90, 90, 721)
    distances = np.abs(X @ [-np.sin(np.radians(angles)), np.cos(np.radians(angles))])
    _, (left, right) = plotting.subplots(1, 2)
    left.plot(*X.T, ".", color="grey")
    for name, power, dashes in (("DPCP", 1, "-"), ("PCA", 2, "--")):
        cost = np.sum(distances**power, axis=0)
        best = angles[cost.argmin()]
        (line,) = right.plot(angles, cost / cost.max(), dashes, lw=2.2, label=f"{name}: {best:g}°")
        right.plot(best, cost.min() / cost.max(), "o", color=line.get_color())
        slope = np.tan(np.radians(best))
        left.axline((0, 0), slope=slope, color=line.get_color(), ls=dashes, lw=2.2)
    left.set(aspect="equal", xlim=(-1.3, 1.3), ylim=(-1.1, 1.1), title=f"{share:.0%} outliers")
    right.set(xlabel="angle of the line (degrees)", ylabel="cost / its maximum")
    right.legend(fontsize=11)


explore(draw_line, share=Slider("outlier share", np.arange(20) / 20, start=0.4))

# %% [markdown]
r"""
## How many outliers?

Let $N$ unit inliers lie on the hyperplane with the normal $n$, beside $M$ unit outliers. Write
$b = n\cos\theta + u\sin\theta$, with $u$ a unit vector in the hyperplane. The RRC of lesson 3 asks
for a lower bound on $\langle n - b, -G \rangle = -n^\top G$. We split $G$ in two.

*The inliers* have $n^\top x_i = 0$. As in lesson 3, they give
$\cos\theta \sin\theta \sum_i |x_i^\top u| \ge Nc\cos\theta\sin\theta$. Here $c$ is the least mean
of $|x_i^\top u|$ over all $u$. It is positive if the inliers spread over the whole hyperplane.

*The outliers'* part of $G$ is tangent at $b$, and the tangent part of $n$ has the length
$\sin\theta$. So they take away at most $\eta\sin\theta$, where $\eta$ bounds the length of their
part. Dividing by the distance $2\sin(\theta/2)$,

$$\text{quotient} \ \ge\ (Nc\cos\theta - \eta)\cos\tfrac{\theta}{2} .$$

If the outliers are uniform on the sphere, their terms point in random tangent directions and mostly
cancel: $\eta$ grows like $\sqrt{M}$, not like $M$. So the RRC holds up to $M \propto N^2$. **The
outliers may outnumber the inliers by far.** We test that in $\mathbb{R}^{10}$, starting from PCA.
"""


# %%
def dpcp_trial(inliers, outliers, seed):
    share = outliers / (inliers + outliers)
    planted = dpcp.random_instance(10, n_inliers=inliers, outlier_ratio=share, rng=seed)
    result = mk.solve(dpcp.DPCP(planted.X), mk.RSGM(mk.Geometric(0.1, 0.9)), tol=1e-6, verify=False)
    return {"success": planted.error(result.point) < 1e-3}


grid = {"inliers": [25, 35, 50, 70, 100, 140, 200], "outliers": 25 * 2 ** np.arange(8)}
phases = sweep(dpcp_trial, grid, seeds=8, n_jobs=1, progress=False).summary()
ax = plotting.phase_diagram(phases, "inliers", "outliers")
ax.autoscale(False)
N = np.array([20, 250])
ax.plot(N, N**2 / 25, "--", color=plotting.COLORS[1], lw=3, label="M = N²/25")
ax.legend(fontsize=11, loc="upper left")
plt.show()

# %% [markdown]
r"""
The border runs along the dashed line: twice the inliers withstand four times the outliers. The
constant 25 is fitted by eye, and depends on the dimension.

## RANSAC

RANSAC draws just enough samples to define a hyperplane, counts the samples near it, and keeps the
best of many trials. It needs a threshold for "near". It also needs one draw of inliers alone.

### Exercise 4.1

Each draw has `sample_size` independent points. Return the least number of trials for which at least
one draw is free of outliers, with the probability `confidence`.
"""


# %%
def ransac_trials(outlier_share, sample_size, confidence):
    # BEGIN SOLUTION
    clean = (1 - outlier_share) ** sample_size
    return np.ceil(np.log1p(-confidence) / np.log1p(-clean))
    # END SOLUTION


check("4.1", ransac_trials)

# %% [markdown]
r"""
With half the samples outliers, a draw in $\mathbb{R}^D$ is clean with the chance $2^{-(D-1)}$. We
give RANSAC 200 trials, and raise the dimension.
"""


# %%
def ransac_normal(X, threshold, rng, n_trials=200):
    draws = rng.integers(len(X), size=(n_trials, X.shape[1] - 1))
    normals = np.linalg.svd(X[draws])[2][:, -1]
    return normals[np.sum(np.abs(X @ normals.T) < threshold, axis=0).argmax()]


def contest(method, dimension, seed):
    planted = dpcp.random_instance(dimension, n_inliers=300, outlier_ratio=0.5, rng=seed)
    if method == "DPCP":
        normal = mk.solve(dpcp.DPCP(planted.X)).point
    elif method == "RANSAC":
        normal = ransac_normal(planted.X, 1e-6, np.random.default_rng(seed))
    else:
        normal = pca_normal(planted.X)
    return {"success": planted.error(normal) < 1e-6}


grid = {"method": ["DPCP", "RANSAC", "PCA"], "dimension": [3, 6, 9, 12, 15, 18]}
contests = sweep(contest, grid, seeds=15, n_jobs=1, progress=False).summary()
plotting.success_curve(contests, "dimension", by="method")
plt.show()

# %% [markdown]
r"""
RANSAC gives out near $D = 9$, where $2^{D-1}$ passes its budget. PCA is never exact. The bars are
95% intervals.

### Exercise 4.2

DPCP can also be solved by repeated PCA. For any $s > 0$ we have $|r| \le (r^2/s + s)/2$, with
equality at $|r| = s$. Take $s_i = |x_i^\top b|$ at the current $b$. Then minimizing
$\sum_i (x_i^\top b')^2 / s_i$ over unit vectors $b'$ cannot raise the DPCP cost. Return that $b'$.
This is one step of *iteratively reweighted least squares*, `dpcp.IRLS`.
"""


# %%
def reweighted_normal(X, b):
    # BEGIN SOLUTION
    return pca_normal(X / np.sqrt(np.maximum(np.abs(X @ b), 1e-12))[:, None])
    # END SOLUTION


check("4.2", reweighted_normal)

# %% [markdown]
r"""
## A real point cloud

scikit-image ships a stereo photograph of a motorcycle with its measured disparities (Scharstein et
al., 2014). A pixel's depth is the focal length times the cameras' separation, over its disparity.
We take every third pixel, in metres: $x$ to the right, $y$ ahead, $z$ up.
"""

# %%
photo, _, disparity = data.stereo_motorcycle()
row, column = np.indices(disparity.shape)
used = np.isfinite(disparity) & (row % 3 == 0) & (column % 3 == 0)
row, column = row[used], column[used]
focal, baseline = 994.978, 0.193001  # the calibration is in the docstring of stereo_motorcycle
depth = focal * baseline / (disparity[used].astype(float) + 31.086)
points = np.c_[(column - 311.193) * depth / focal, depth, (254.877 - row) * depth / focal]
print(len(points), "points")

# %% [markdown]
r"""
The floor does not pass through the origin. But $n^\top p + d = 0$ says that $(p, 1)$ is orthogonal
to $b = (n, d)$, so a plane in $\mathbb{R}^3$ is a hyperplane through the origin of $\mathbb{R}^4$.

### Exercise 4.3

Given such a unit vector `b` in $\mathbb{R}^4$, return for each point the nearest point of the
plane.
"""


# %%
def onto_plane(points, b):
    # BEGIN SOLUTION
    n, d = b[:3], b[3]
    return points - np.outer(points @ n + d, n) / (n @ n)
    # END SOLUTION


check("4.3", onto_plane)

# %% [markdown]
r"""
We scale the lifted points to length one, so that no point outweighs the others, and try the three
methods. The fourth is the library's `fit_subspace`. Each picture marks the points within 2 cm of
the plane.
"""

# %%
lifted = np.c_[points, np.ones(len(points))]
lifted /= np.linalg.norm(lifted, axis=1, keepdims=True)
plain = mk.solve(dpcp.DPCP(lifted))
fit = dpcp.fit_subspace(points, codim=1, affine=True, rng=0)
planes = {
    "PCA": pca_normal(lifted),
    "plain DPCP": plain.point[:, 0],
    "RANSAC": ransac_normal(lifted, 0.003, np.random.default_rng(0)),
    "fit_subspace": np.append(fit.normals, -fit.offset @ fit.normals),
}

_, panels = plotting.subplots(2, 2, figsize=(11, 8))
near = {}
for ax, (name, b) in zip(panels.flat, planes.items()):
    near[name] = np.abs(points @ b[:3] + b[3]) < 0.02 * np.linalg.norm(b[:3])
    ax.imshow(photo.mean(axis=2), cmap="gray")
    ax.plot(column[near[name]], row[near[name]], "s", ms=1.3, color=plotting.COLORS[5])
    ax.set_title(f"{name}: {near[name].mean():.0%} of the points", fontsize=13)
    ax.set_axis_off()
plt.show()

costs = {name: np.abs(lifted @ b).sum() / np.linalg.norm(b) for name, b in planes.items()}
print("The DPCP cost of each plane:", {name: round(cost) for name, cost in costs.items()})

# %% [markdown]
r"""
Plain DPCP misses the floor, and the solver is not to blame: its plane has a *lower* cost than the
floor has. The model is at fault. About 70% of the points are outliers, and nearly all lie on one
side of the floor. Their pulls add up instead of cancelling, so $\eta$ grows like $M$. RANSAC does
not care, and in three dimensions it is cheap.

`fit_subspace` lets DPCP's answer compete with RANSAC's kind of guess. It then refines the winner
with weights that fall to zero for distant points, and finds the threshold from the data.
"""

# %%
print(fit)
plotting.plane(points, fit)
plt.show()

# %% [markdown]
r"""
**To discuss.** `plain.converged` is true. What has been checked, and what has not?
"""

# %% [markdown] tags=["solution"]
r"""
**Answer.** The point is stationary for the cost that we wrote down. That does not make it the
global minimizer, and it does not make the minimizer the plane that we wanted. Only the data can
tell that: here, few points lie near the plane, and they form no surface.
"""

# %%
progress(4)
