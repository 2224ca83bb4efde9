# %% [markdown]
r"""
# 10. Curved spaces: medians of covariances, and images of angles

So far the unknown lay on a manifold, and the data were ordinary numbers. Now the *data* lie on one:
covariance matrices, and angles. We cannot add such things, but we can measure distances between
them. That is enough to define a median, and to remove noise from an image.

**You will learn**

- to measure the distance between covariances so that units do not matter;
- to define a mean and a median by distances alone, and to compute them with Exp and Log;
- to denoise an image whose pixels lie on a manifold, and keep its edges.

You need lessons 1 and 2.
"""

# %%
import numpy as np
from student.coursekit import Slider, check, explore, progress

import manifoldkit as mk
from manifoldkit import plotting

rng = np.random.default_rng(0)

# %% [markdown]
r"""
## The distance between covariances

Covariances are symmetric positive definite (SPD) matrices. If we change the sensors' units, or mix
their signals by an invertible $G$, a covariance $X$ becomes $GXG^\top$. No conclusion should depend
on that. The ordinary distance $\|A - B\|$ does: it sees only the channel with the largest numbers.

For two variances $a$ and $b$ the remedy is $|\log(b/a)|$. For matrices, choose the $G$ that turns
$A$ into $I$ and $B$ into a diagonal matrix. Its entries $\lambda_i$ are the eigenvalues of
$A^{-1}B$, and the *affine-invariant* distance is

$$\mathrm{dist}(A, B) = \Big( \sum_i \log^2 \lambda_i \Big)^{1/2} .$$

### Exercise 10.1

Compute it.
"""


# %%
def spd_distance(A, B):
    # BEGIN SOLUTION
    return np.linalg.norm(np.log(np.linalg.eigvals(np.linalg.solve(A, B)).real))
    # END SOLUTION


check("10.1", spd_distance)

# %% [markdown]
r"""
A shortest path is called a *geodesic*. In the same coordinates it is $\mathrm{diag}(\lambda_i^t)$
for $0 \le t \le 1$. As in lesson 1, $\mathrm{Exp}_A(V)$ follows the geodesic that leaves $A$ with
the velocity $V$. Its inverse $\mathrm{Log}_A(B)$ is the tangent vector at $A$ that points to $B$,
and is as long as their distance. They take the places of $A + V$ and $B - A$.

We draw a $2 \times 2$ covariance as its ellipse. Both ends below have the same area. What happens
to the area on the way? Make the ends thinner.
"""

# %%
spd = mk.SPD(2)


def draw_ellipse(ax, covariance, centre=0.0, **style):
    turn = np.linspace(0, 2 * np.pi, 100)
    x, y = np.linalg.cholesky(covariance) @ [np.cos(turn), np.sin(turn)]
    ax.plot(x + centre, y, **style)


def paths(ratio):
    A = np.diag([1, ratio**-2.0])
    turn = np.array([[0.5, -(0.75**0.5)], [0.75**0.5, 0.5]])
    B, times = turn @ A @ turn.T, np.linspace(0, 1, 5)
    return {
        "straight line": [A + t * (B - A) for t in times],
        "geodesic": [spd.exp(A, t * spd.log(A, B)) for t in times],
    }


def draw_paths(ratio):
    _, panels = plotting.subplots(2, 1, figsize=(8, 4.4))
    for ax, color, (name, path) in zip(panels, plotting.COLORS, paths(ratio).items()):
        for index, covariance in enumerate(path):
            draw_ellipse(ax, covariance, 2.2 * index, color=color, lw=2.2)
        growth = np.sqrt(np.linalg.det(path[2]) / np.linalg.det(path[0]))
        ax.set(aspect="equal", xlim=(-1.2, 10), ylim=(-1.1, 1.1))
        ax.set_title(f"{name}: halfway, the area is {growth:.2f} times that of the ends")
        ax.set_axis_off()


explore(draw_paths, ratio=Slider("ratio of the axes", [1, 1.5, 2, 3, 4, 6, 10], start=4))

# %% [markdown]
r"""
The straight line *swells*: it invents variance that neither end has. The geodesic does not.

## Means and medians

The mean of numbers minimizes the sum of the squared distances, and the median minimizes the sum of
the distances. Both definitions work on any manifold:

$$\min_X \sum_i \mathrm{dist}(X, C_i)^2, \qquad \min_X \sum_i \mathrm{dist}(X, C_i) .$$

The gradient of $\tfrac12 \mathrm{dist}(X, C)^2$ is $-\mathrm{Log}_X(C)$. So each $C_i$ pulls on the
mean like a spring, in proportion to its distance. On the median each pulls with the force 1,
however far away it is.

We record two sensors in 40 windows of time, and estimate a covariance in each, drawn in grey. In
some windows a loose cable adds a strong signal. Raise their share. Which estimate gives way first,
and which last?
"""

# %%
truth = np.array([[1.0, 0.6], [0.6, 0.7]])
signals = rng.multivariate_normal([0, 0], truth, size=(40, 100))
artefacts = 8 * rng.standard_normal((40, 100, 1)) * [0.6, -0.8]


def covariances_with(share):
    windows = signals + artefacts * (np.arange(40) < 40 * share)[:, None, None]
    return np.array([np.cov(window.T) for window in windows])


def centres(covariances):
    mean = mk.Problem(spd, lambda X: (spd.dist(X, covariances) ** 2).sum())
    median = mk.Problem(spd, lambda X: spd.dist(X, covariances).sum())
    average = covariances.mean(axis=0)
    return {
        "average of the entries": average,
        "Riemannian mean": mk.solve(mean, x0=average).point,
        "Riemannian median": mk.solve(median, x0=average).point,
    }


def draw_centres(share):
    covariances = covariances_with(share)
    _, panels = plotting.subplots(1, 3, figsize=(11, 4.2), sharey=True)
    for ax, (name, centre) in zip(panels, centres(covariances).items()):
        for covariance in covariances:
            draw_ellipse(ax, covariance, color="0.8", lw=0.6)
        draw_ellipse(ax, centre, color=plotting.COLORS[1], lw=3, label="estimate")
        draw_ellipse(ax, truth, color="black", ls="--", label="truth")
        ax.set(aspect="equal", xlim=(-3, 3), ylim=(-3, 3))
        ax.set_title(f"{name}: error {spd.dist(centre, truth):.2f}")
    panels[0].legend(loc="upper right", fontsize=11)


explore(draw_centres, share=Slider("share spoilt", np.arange(7) / 10, start=0.3))

# %% [markdown]
r"""
The median stays near the truth until about half of the windows are spoilt. It also keeps the
promise about units. Mix the sensors, take the median, and undo the mixing: nothing changes.
"""

# %%
G, covariances = np.array([[1000.0, 0.0], [3.0, 0.01]]), covariances_with(0.3)
median = centres(covariances)["Riemannian median"]
mixed_median = centres(G @ covariances @ G.T)["Riemannian median"]
discrepancy = spd.dist(G @ median @ G.T, mixed_median)
print(f"The two medians are {discrepancy:.0e} apart.")

# %% [markdown]
r"""
### Exercise 10.2

In flat space, Weiszfeld's method for the median moves from $x$ to the average of the points $p_i$,
with weights proportional to $1/\|p_i - x\|$. Write that move as $x$ plus an average of the
differences $p_i - x$, and carry it over to any manifold. Return the next point. Use
`manifold.dist`, `manifold.log` and `manifold.exp`, and assume that `x` is none of the `points`.
"""


# %%
def weiszfeld_step(manifold, x, points):
    # BEGIN SOLUTION
    weights = 1 / manifold.dist(x, points)
    return manifold.exp(x, np.average(manifold.log(x, points), axis=0, weights=weights))
    # END SOLUTION


check("10.2", weiszfeld_step)

# %% [markdown]
r"""
## An image of angles

A radar satellite measures the height of the ground as the *phase* of a wave, an angle. Here is a
hill with a cliff, and with noise. The angles $-\pi$ and $\pi$ are the same, so the colours go round
a circle. We store a pixel as a unit vector, and the image as one point of
`mk.Power(circle, 40, 40)`.

To denoise the data $Y$, stay close to it, and keep the *total variation* small. That is the sum of
the distances between neighbouring pixels $p \sim q$:

$$\min_X \ \frac12 \sum_p \mathrm{dist}(X_p, Y_p)^2 + w \sum_{p \sim q} \mathrm{dist}(X_p, X_q) .$$

One jump costs no more than a gentle slope of the same height, so edges survive. Each term has a
kink where two neighbours are equal, and at the solution hundreds are. That calls for lesson 9's
method, which `mk.solve` chooses by itself.

For comparison, we give the same cost the angles as plain numbers.
"""

# %%
row, column = np.indices((40, 40))
height = 7 * np.exp(-((row - 16) ** 2 + (column - 15) ** 2) / 250) + 2.6 * (row + column > 52)
phase = np.angle(np.exp(1j * (height + 0.5 * rng.standard_normal(height.shape))))


def denoise(manifold, Y, weight):
    def cost(X):
        variation = manifold.dist(X[1:], X[:-1]).sum() + manifold.dist(X[:, 1:], X[:, :-1]).sum()
        return (manifold.dist(X, Y) ** 2).sum() / 2 + weight * variation

    return mk.solve(mk.Problem(mk.Power(manifold, 40, 40), cost), x0=Y).point


def denoised(weight):
    vectors = denoise(mk.Sphere(2), np.dstack([np.cos(phase), np.sin(phase)]), weight)
    return {
        "noisy": phase,
        "as numbers": denoise(mk.Euclidean(1), phase[..., None], weight)[..., 0],
        "on the circle": np.arctan2(vectors[..., 1], vectors[..., 0]),
    }


def error_of(angles):
    return np.sqrt(np.mean(np.angle(np.exp(1j * (angles - height))) ** 2))


def draw_denoised(weight):
    figure, panels = plotting.subplots(1, 3, figsize=(11, 3.8))
    for ax, (name, angles) in zip(panels, denoised(weight).items()):
        image = ax.imshow(angles, cmap="twilight", vmin=-np.pi, vmax=np.pi, interpolation="nearest")
        ax.set_title(f"{name}: RMS error {error_of(angles):.2f}")
        ax.set_axis_off()
    figure.colorbar(image, ax=panels, label="angle")


explore(draw_denoised, weight=Slider("weight w", [0.05, 0.1, 0.2, 0.3, 0.5, 0.8], start=0.3))

# %% [markdown]
r"""
Treated as numbers, the angles have a jump of $2\pi$ wherever they wrap around. The cost takes it
for an edge and wears it down, and it leaves the specks near it, which look far from their
neighbours. On the circle there is no jump. With too large a weight, both turn the slopes into
terraces.

### Exercise 10.3

A diffusion MRI scan has a covariance in each pixel, and a colour without its brightness is a point
of a sphere. Only the manifold changes. Now suppose that some pixels are *missing*. Return the
`mk.Problem` that denoises `Y` and fills them in. The Boolean image `known` tells which pixels to
believe, and the first two axes of `Y` are its rows and columns.
"""


# %%
def inpainting_problem(manifold, Y, known, weight):
    # BEGIN SOLUTION
    def cost(X):
        down, right = manifold.dist(X[1:], X[:-1]), manifold.dist(X[:, 1:], X[:, :-1])
        return (known * manifold.dist(X, Y) ** 2).sum() / 2 + weight * (down.sum() + right.sum())

    return mk.Problem(mk.Power(manifold, *known.shape), cost)
    # END SOLUTION


check("10.3", inpainting_problem)

# %% [markdown]
r"""
**To discuss.** We started the median at the average, and the image at the data. For which of the
two could another start give another answer? Think of the mean of the north and the south pole.
"""

# %% [markdown] tags=["solution"]
r"""
**Answer.** For the image. Every point of the equator is a mean of the two poles: on a sphere,
geodesics meet again, and the distance is not convex along them. On the circle, an image that winds
once more around a loop of pixels can be another local minimum. Between covariances the curvature is
never positive. There is one geodesic between any two points, the distance is convex along
geodesics, and every local minimum is global.
"""

# %%
progress(10)
