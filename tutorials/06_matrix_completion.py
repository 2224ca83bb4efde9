# %% [markdown]
r"""
# 6. Robust matrix completion with RGNMR

We see some entries of a matrix of low rank, and a few of those are wrong by any amount. We want the
whole matrix. RGNMR (Vaknin Laufer and Nadler) gets it by Gauss–Newton steps that leave out the
entries under suspicion.

**You will learn**

- how many entries it takes to determine a matrix of rank $r$;
- to derive RGNMR, and to write it in a dozen lines;
- why gradient descent suffers from ill-conditioning and from too high a rank, and RGNMR hardly;
- how to find the number of corrupted entries.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from student.coursekit import Slider, check, explore, progress

import manifoldkit as mk
from manifoldkit import plotting
from manifoldkit.problems import rgnmr

# %% [markdown]
r"""
## The model

The data is $X = L^* + S^*$, observed on a set $\Omega$ of entries. The $n_1 \times n_2$ matrix
$L^*$ has rank $r$, and $S^*$ has $k^*$ nonzero entries in unknown places.

We store $L = UV^\top$, with $r$ columns in each factor. For any invertible $r \times r$ matrix $M$,
the pair $(UM, VM^{-\top})$ gives the same $L$. So of the $r(n_1 + n_2)$ numbers, $r^2$ are idle.
The rest are the dimension of the manifold of matrices of rank $r$. No method can do with fewer
entries than that. The ratio of $|\Omega|$ to this dimension is the *oversampling*.

### Exercise 6.1

Return the oversampling of `X`, in which missing entries are NaN.
"""


# %%
def oversampling(X, rank):
    # BEGIN SOLUTION
    return np.sum(~np.isnan(X)) / (rank * (sum(X.shape) - rank))
    # END SOLUTION


check("6.1", oversampling)

# %% [markdown]
r"""
## The algorithm

Given a guess $k$ of $k^*$, we minimize the squared residuals, except on a set $\Lambda$ of $k$
suspects that we may choose:

$$\min_{U,\ V,\ |\Lambda| = k} \ \sum_{(i,j) \in \Omega \setminus \Lambda}
\big(UV^\top - X\big)_{ij}^2 .$$

**Step I: fit.** The product is not linear in the pair, but around the current $(U_t, V_t)$

$$UV^\top = \underbrace{U_t V^\top + U V_t^\top - U_t V_t^\top}_{L}
+ (U - U_t)(V - V_t)^\top .$$

Drop the last term, which is of second order. What is left is linear least squares in $(U, V)$, over
the tangent space of the manifold. It has many solutions, since $(U + U_t G,\ V - V_t G^\top)$ gives
the same $L$ for every $G$. RGNMR takes the one of least norm.

**Step II: suspect.** For a fixed $L$, the best $\Lambda$ holds the $k$ largest residuals.

### Exercise 6.2

Write step II. Return a Boolean matrix that is true at the `k` suspects.
"""


# %%
def suspects(X, L, k):
    # BEGIN SOLUTION
    sizes = np.nan_to_num(np.abs(X - L), nan=-1.0)
    flags = np.zeros(X.shape, bool)
    flags.flat[np.argsort(-sizes, axis=None)[:k]] = True
    return flags
    # END SOLUTION


check("6.2", suspects)

# %% [markdown]
r"""
Here is all of it, on a matrix small enough for a dense solver. `lstsq` returns the solution of
least norm. The start is the SVD of the data, with zeros for the missing and the largest entries.
"""

# %%
small = rgnmr.random_instance((40, 30), rank=2, oversampling=6, outliers=0.05, rng=0)
X, truth, k = small.to_dense(), small.U @ small.V.T, small.n_outliers
rows, cols = np.nonzero(~np.isnan(X))

start = np.where(np.abs(X) < np.sort(np.abs(X[rows, cols]))[-k], X, 0) * X.size / len(rows)
left, values, right = np.linalg.svd(start)
U, V = left[:, :2] * values[0] ** 0.5, right[:2].T * values[0] ** 0.5
L, errors = left[:, :2] * values[:2] @ right[:2], []
for iteration in range(1, 10):
    trusted = np.argsort(np.abs(X - L)[rows, cols])[:-k]
    i, j, equation = rows[trusted], cols[trusted], np.arange(len(trusted))
    jacobian = np.zeros((len(trusted), 40 + 30, 2))  # the unknown is U stacked on V
    jacobian[equation, i], jacobian[equation, 40 + j] = V[j], U[i]
    solution = np.linalg.lstsq(jacobian.reshape(len(trusted), -1), (X + U @ V.T)[i, j])[0]
    U_next, V_next = np.split(solution.reshape(-1, 2), [40])
    L, U, V = U @ V_next.T + U_next @ V.T - U @ V.T, U_next, V_next
    errors.append(np.linalg.norm(L - truth) / np.linalg.norm(truth))
    print(f"iteration {iteration}: error {errors[-1]:.0e}")

figure, panels = plotting.subplots(1, 3, figsize=(11, 4.2))
pictures = {"observed X": X, "recovered L": L, "corruption found": np.abs(X - L)}
for ax, (title, picture) in zip(panels, pictures.items()):
    ax.imshow(picture, cmap="cividis", vmin=-2 * truth.std(), vmax=2 * truth.std())
    ax.set_title(title, fontsize=13)
    ax.set_axis_off()
panels[2].images[0].set(cmap="viridis", clim=(0, np.nanmax(np.abs(X - L))))
figure.colorbar(panels[1].images[0], ax=panels[:2], extend="both", label="entry (white: missing)")
figure.colorbar(panels[2].images[0], label="|X − L| (white: missing)")
plt.show()

# %% [markdown]
r"""
Once the suspects are right, each iteration gains about two digits. The library's `RGNMR` step is
this iteration, with a sparse iterative solver for the least squares.

## Ill-conditioning

The obvious rival is gradient descent on the same cost. Suppose that all entries are seen, and the
factors are balanced: $U^\top U = V^\top V = \mathrm{diag}(\sigma_i)$. An error in column $i$ of $U$
changes $L$ by $\sqrt{\sigma_i}$ times as much, so the cost has the curvature $\sigma_i$ there. The
step must stay below about $1/\sigma_1$. The error in the weakest component then shrinks by only
about $1 - \sigma_r/\sigma_1 = 1 - 1/\kappa$ a step, where $\kappa$ is the *condition number*.

The tangent space, in contrast, depends only on the spans of $U$ and $V$. So does the $L$ of step I.
"""


# %%
def race(instance, rank):
    """Run gradient descent and RGNMR from the same start."""
    problem = rgnmr.RobustCompletion(instance.observed, rank, instance.n_outliers)
    X, start = instance.to_dense(), problem.initial_point(rng=0)
    density = np.mean(~np.isnan(X))

    def residual(U, V):
        R = np.nan_to_num(U @ V.T - X)
        kept = R.size - instance.n_outliers - 1
        return R * (np.abs(R) <= np.partition(np.abs(R), kept, axis=None)[kept])

    def gradient(U, V):
        R = residual(U, V) / density
        return R @ V, R.T @ U

    squares = mk.Problem(
        problem.manifold, lambda U, V: np.sum(residual(U, V) ** 2) / (2 * density), gradient
    )
    descent = mk.RSGM(mk.Constant(0.5), normalize=False)  # here σ₁ = 1
    options = {"record": {"error": lambda pair: instance.error(*pair)}, "warn": False}
    return (
        mk.solve(squares, descent, start, max_iter=300, **options),
        mk.solve(problem, rgnmr.RGNMR(), start, **options),
    )


def draw_races(races):
    _, panels = plotting.subplots(1, 2, sharey=True)
    for index, title in enumerate(("gradient descent", "RGNMR")):
        plotting.convergence({name: pair[index] for name, pair in races.items()}, ax=panels[index])
        panels[index].set_title(title)
    plt.show()


def make(**settings):
    return rgnmr.random_instance((200, 100), rank=3, oversampling=8, rng=0, **settings)


by_condition = {f"κ = {kappa}": race(make(condition=kappa), rank=3) for kappa in (2, 10, 100)}
draw_races(by_condition)

# %% [markdown]
r"""
Mind the two horizontal scales. An RGNMR step costs more than a gradient step, but their number
grows only a little with $\kappa$.

## Too high a rank

We rarely know $r$. If we guess too high, the surplus columns must shrink to zero. That is
$\sigma_r = 0$, the worst conditioning of all. For a surplus component of size $s = u^2$ the cost is
$u^4/2$, so gradient descent follows $\dot u = -2u^3$, and $s$ falls only like $1/t$. RGNMR's $L$
is the best fit in a tangent space. With the right suspects it is exact as soon as that space
contains $L^*$, whatever else it contains.
"""

# %%
instance = make()
by_rank = {f"rank {rank}": race(instance, rank) for rank in (3, 4, 6)}
draw_races(by_rank)

# %% [markdown]
r"""
## Finding $k$

If $k < k^*$, some outliers must be trusted, and the fit stays wrong. If $k$ is somewhat above
$k^*$, we only lose a few good entries. But then $\Lambda$ must hold entries whose residuals are all
but zero, and which ones it picks changes from step to step. We call the number of newcomers in
$\Lambda$ the *churn*. Move $k$ across $k^*$.
"""


# %%
def run_with(ratio):
    problem = rgnmr.RobustCompletion(instance.observed, 3, round(ratio * instance.n_outliers))
    return mk.solve(problem, rng=0, record={"error": lambda p: instance.error(*p)}, warn=False)


def draw_churn(ratio):
    result = run_with(ratio)
    _, (left, right) = plotting.subplots(1, 2, sharex=True)
    plotting.convergence(result, ax=left)
    left.set(ylim=(1e-14, 3), title=f"k = {ratio:g} k*: {result.status.value}")
    churn = result.history["churn"][1:]
    right.bar_label(right.bar(np.arange(1, len(churn) + 1), churn), fontsize=11)
    right.set(xlabel="iteration", ylabel="churn", ylim=(0, 1.1 * max(100, *churn)))


explore(
    draw_churn, ratio=Slider("k / k*", [0.5, 0.7, 0.9, 0.97, 1, 1.03, 1.1, 1.2, 1.3], start=1.2)
)

# %% [markdown]
r"""
So the suspects settle for $k \le k^*$, and keep changing above it. This is an observation, not a
theorem, but it gives a test, and a test gives a bisection.

### Exercise 6.3

`too_many(k)` tells whether $k > k^*$. Find $k^*$, which lies between 0 and `high`, with as few
calls as you can.
"""


# %%
def find_k(too_many, high):
    # BEGIN SOLUTION
    low = 0
    while low < high:
        k = (low + high + 1) // 2
        low, high = (low, k - 1) if too_many(k) else (k, high)
    return low
    # END SOLUTION


check("6.3", find_k)

# %% [markdown]
r"""
The library's bisection tests the cause of the churn, which works under noise too: whether the
smallest residual in $\Lambda$ is one that rounding or noise explains. The *margin* is the ratio of
the two.

`rgnmr.complete` needs neither $k$ nor the rank. It replaces the hard choice of $\Lambda$ by weights
that fall smoothly with the residual.
"""

# %%
search = rgnmr.bisect_n_outliers(instance.observed, rank=3, rng=0)
fit = rgnmr.complete(instance.observed, rng=0)
print(search, fit, sep="\n\n")
print(
    f"\nk* is {instance.n_outliers}. The error of complete is {instance.error(fit.U, fit.V):.0e}."
)

# %% [markdown]
r"""
**To discuss.** The oversampling is 8, but one row has only $r$ observed entries. Can it be
recovered? Could you tell if one of them were corrupted?
"""

# %% [markdown] tags=["solution"]
r"""
**Answer.** Given $V$, a row has $r$ unknowns, so $r$ clean entries just determine it. But any $r$
values fit exactly, so a corrupted one goes unseen. It takes $r + 1$ entries to notice one error,
and $r + 2$ to tell which it is. A high oversampling does not help a starved row.
"""

# %%
progress(6)
