# %% [markdown]
r"""
# 5. Orthogonal dictionaries: from one atom to image patches

Many signals are sparse in some basis: each is a mix of only a few basis vectors, the *atoms*.
*Orthogonal dictionary learning* (ODL) finds that basis from the signals alone. The method here is
that of Bai, Jiang and Sun (2019).

**You will learn**

- why the $\ell_1$ norm is least at the atoms;
- to find one atom on the sphere, and all of them on the orthogonal group;
- how many samples that takes;
- what is learned from photographs, where nothing is exactly sparse.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.fft import dct
from skimage import data
from skimage.util import view_as_windows
from student.coursekit import Slider, check, explore, progress

import manifoldkit as mk
from manifoldkit import plotting
from manifoldkit.problems import odl
from manifoldkit.sweeps import sweep

rng = np.random.default_rng(0)

# %% [markdown]
r"""
## Why the $\ell_1$ norm finds atoms

Each sample is $y = As$, with an unknown orthogonal $D \times D$ matrix $A$. Each *code* $s_j$ is
standard normal with the probability $\theta$, and otherwise zero. With the samples as the rows of
$Y$, we minimize

$$f(b) = \|Yb\|_1 = \sum_i |y_i^\top b| \quad \text{over unit vectors } b .$$

Put $q = A^\top b$, which is a unit vector too, so that $y^\top b = s^\top q$. Given the set $S$ of
nonzero codes, $s^\top q$ is normal with the standard deviation $\|q_S\|$, the norm of the entries
in $S$. Since $\|q_S\| \le 1$,

$$\mathbb{E}\,|y^\top b| = \sqrt{2/\pi}\ \mathbb{E}\,\|q_S\|
\ \ge\ \sqrt{2/\pi}\ \mathbb{E}\,\|q_S\|^2 = \sqrt{2/\pi}\ \theta .$$

For $0 < \theta < 1$, equality needs $\|q_S\|$ to be 0 or 1 for every $S$. So $q$ has one nonzero
entry: **the minimizers are the atoms and their negatives.** Squares would tell nothing, as
$\mathbb{E}\,(y^\top b)^2 = \theta$ for every $b$. PCA is blind here.

This is the DPCP cost again. The samples that do not use an atom lie on the hyperplane orthogonal to
it. They are its inliers, and $\theta$ is the share of outliers. Raise $\theta$ toward 1, and watch
the colour bar: the basins get shallower, until only sampling noise is left.
"""


# %%
def draw_landscape(theta):
    planted = odl.random_instance(3, n_samples=2000, sparsity=theta, rng=0)
    problem = odl.ODL(planted.Y, n_atoms=1)
    result = mk.solve(problem, mk.RSGM(), rng=1, record={"point": lambda b: b}, warn=False)
    ax = plotting.sphere_path(problem, result)
    ax.set_title(f"θ = {theta:g}: {planted.error(result.point):.1g} from an atom")


explore(draw_landscape, theta=Slider("θ", np.arange(1, 11) / 10, start=0.3))

# %% [markdown]
r"""
In $\mathbb{R}^3$ there are six minimizers: the centre of the map, four on the dashed circle, and
the rim.

### Exercise 5.1

We cannot know which atom a run will find, or with which sign. Return the distance from `b` to the
nearest of them. The atoms are the columns of `A`.
"""


# %%
def atom_error(A, b):
    # BEGIN SOLUTION
    return np.linalg.norm(np.hstack([A, -A]) - b[:, None], axis=0).min()
    # END SOLUTION


check("5.1", atom_error)

# %% [markdown]
r"""
## One atom at a time

Now $D = 30$. A random start nearly always leads to an atom, so we could collect them by restarts.
By symmetry all atoms are about equally likely. With $j$ of them in hand, a new one takes
$D/(D - j)$ runs on average. The sum is about $D \ln D$ runs, most of which find nothing new.
"""

# %%
planted = odl.random_instance(30, sparsity=0.3, rng=0)
one_atom, step = odl.ODL(planted.Y, n_atoms=1), mk.RSGM(mk.Geometric(0.25, 0.95))
singles = [
    mk.solve(one_atom, step, rng=seed, record={"error": planted.error}, warn=False)
    for seed in range(60)
]
found = [np.abs(planted.dictionary.T @ run.point).argmax() for run in singles]
n_exact = sum(planted.error(run.point) < 1e-9 for run in singles)
print(f"{n_exact} of 60 runs end on an atom, and they find {len(set(found))} of the 30.")

_, (left, right) = plotting.subplots(1, 2)
plotting.convergence({f"start {seed}": singles[seed] for seed in range(3)}, ax=left)
count = np.arange(61)
right.step(count, [len(set(found[:n])) for n in count], where="post", lw=2.2, label="found")
right.plot(count, 30 * (1 - (29 / 30) ** count), "--", lw=2.2, label="expected")
right.set(xlabel="runs", ylabel="different atoms", ylim=(0, 30))
right.legend(fontsize=11)
plt.show()

# %% [markdown]
r"""
## All atoms at once

Instead, minimize $\|YB\|_1$ over orthogonal matrices $B$. The constraint keeps the columns from
finding the same atom. The cost changes when the basis turns, so this is a problem on the Stiefel
manifold $\mathrm{St}(D, D)$. The Grassmannian of $D$-dimensional subspaces would be a single point.
The error is measured up to the order and the signs of the columns.

### Exercise 5.2

Return a Riemannian subgradient of $\|YB\|_1$ at an orthogonal $B$.
"""


# %%
def orthogonal_subgradient(Y, B):
    # BEGIN SOLUTION
    Z = Y.T @ np.sign(Y @ B)
    return Z - B @ (B.T @ Z + Z.T @ B) / 2
    # END SOLUTION


check("5.2", orthogonal_subgradient)

# %%
all_atoms = odl.ODL(planted.Y)
steps = {"the same schedule": step, "halving": mk.RSGM()}
runs = {
    name: mk.solve(all_atoms, each, rng=0, record={"error": planted.error}, warn=False)
    for name, each in steps.items()
}
plotting.convergence({f"{name}: {run.status.value}": run for name, run in runs.items()})
plt.show()

# %% [markdown]
r"""
The schedule that served for one atom stalls. Its steps add up to 5, and the start is now further
than that from the answer: recall exercise 2.3. Halving keeps its steps long for as long as
they help.

`odl.learn_dictionary` does it all in one call, with a quick smooth method as a warm start. We use
it to see how many samples are needed, in $\mathbb{R}^{10}$.
"""


# %%
def dictionary_trial(samples, theta, seed):
    planted = odl.random_instance(10, samples, sparsity=theta, rng=seed)
    fit = odl.learn_dictionary(planted.Y, rng=seed)
    return {"success": planted.error(fit.dictionary) < 1e-6}


grid = {"samples": [20, 40, 80, 160, 320], "theta": [0.2, 0.7]}
rates = sweep(dictionary_trial, grid, seeds=8, n_jobs=1, progress=False).summary()
plotting.success_curve(rates, "samples", by="theta")
plt.show()

# %% [markdown]
r"""
Denser codes need more samples, just as more outliers needed more inliers.

## Image patches

Cut a photograph into $8 \times 8$ patches, and take away each one's mean. That gives samples in
$\mathbb{R}^{64}$. We learn from the left half of a brick wall, and keep the right half for a test.
JPEG uses a fixed basis for such patches, the discrete cosine transform (DCT).
"""


# %%
def patches(image, count):
    windows = view_as_windows(image / 255, 8).reshape(-1, 64)
    chosen = windows[rng.choice(len(windows), count, replace=False)]
    return chosen - chosen.mean(axis=1, keepdims=True)


wall = data.brick()
training, test = patches(wall[:, :256], 4000), patches(wall[:, 256:], 4000)
fit = odl.learn_dictionary(training, rng=0)
print(fit)

cosines = dct(np.eye(8), norm="ortho")
bases = {"learned": fit.dictionary, "DCT": np.kron(cosines, cosines), "pixels": np.eye(64)}
_, panels = plotting.subplots(1, 3, figsize=(12, 4.3))
panels[0].imshow(wall, cmap="gray")
panels[0].set_axis_off()
plotting.atoms(bases["learned"], ax=panels[1])
plotting.atoms(bases["DCT"], ax=panels[2])
for ax, title in zip(panels, ("the wall", "learned atoms, most used first", "DCT")):
    ax.set_title(title, fontsize=13)
plt.show()

# %% [markdown]
r"""
The most used atoms are edges and bars, like the joints of the wall. The flat one at the end is
the mean that we took away.

No code is exactly zero here, so the minimum is not sharp. What we can hope for is that a few codes
hold most of a patch. As the basis is orthogonal, the squared error of dropping codes is the sum of
their squares. So the best approximation by $s$ atoms keeps the $s$ codes of largest magnitude.

### Exercise 5.3

Return that approximation of the sample `y`.
"""


# %%
def compress(A, y, s):
    # BEGIN SOLUTION
    codes = A.T @ y
    kept = np.argsort(-np.abs(codes))[:s]
    return A[:, kept] @ codes[kept]
    # END SOLUTION


check("5.3", compress)

# %%
_, ax = plotting.subplots()
errors = {}
for (name, basis), style in zip(bases.items(), ("o-", "s--", "^-.")):
    energy = np.sort((test @ basis) ** 2, axis=1)[:, ::-1].sum(axis=0)
    errors[name] = np.sqrt(1 - np.cumsum(energy)[:12] / energy.sum())
    ax.plot(np.arange(1, 13), errors[name], style, lw=2, label=name)
    print(f"{name:<8} relative error with 4 atoms: {errors[name][3]:.3f}")
ax.set(xlabel="atoms kept in each patch", ylabel="relative error on the test patches", ylim=(0, 1))
ax.legend(fontsize=11)
plt.show()

# %% [markdown]
r"""
Both bases are far better than pixels, and they are close to each other. From one picture, and with
no idea of frequency, the method has matched a basis that was designed for the job.

**To discuss.** Why does the model fail at $\theta = 1$, whatever the method and however many
samples there are?
"""

# %% [markdown] tags=["solution"]
r"""
**Answer.** Then $s$ is a standard normal vector, and $As$ has the same distribution for every
orthogonal $A$. The samples hold no information about the dictionary.
"""

# %%
progress(5)
