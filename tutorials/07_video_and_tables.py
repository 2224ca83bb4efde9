# %% [markdown]
r"""
# 7. A video's background, and a real table with gaps

In lesson 6 the matrix had exactly low rank, and we knew the answer. Now we turn to data with noise,
and then to data for which low rank is only an approximation.

**You will learn**

- to see a video as a matrix of low rank plus outliers;
- to recover its background from a fraction of the pixels;
- to judge a completion, and choose a rank, without knowing the truth;
- what an "outlier" in a real table can mean.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from skimage import data, transform
from statsmodels.datasets import fertility
from student.coursekit import Slider, check, explore, progress

from manifoldkit import plotting
from manifoldkit.problems import rgnmr

rng = np.random.default_rng(0)

# %% [markdown]
r"""
## A video is a matrix

A fixed camera sees a scene $u$, a vector with one entry a pixel. At the time $t$ the light has the
strength $v_t$. With one frame in each column,

$$X = u v^\top + S + \text{noise} ,$$

where $S$ is zero except where something moves in front of the scene. So the background has rank
one, and the foreground is the outliers.

We make such a video from a photograph. The light drifts, a white ball bounces through, a dark box
slides by, and the sensor adds noise of 0.01.
"""

# %%
scene = transform.resize(data.camera(), (96, 96))
light = 1 + 0.25 * np.sin(np.linspace(0, 5, 100))
true_background = light[:, None, None] * scene
frames = true_background.copy()
y, x = np.indices(scene.shape)
for t, frame in enumerate(frames):
    frame[np.hypot(x - t, y - 80 + 40 * abs(np.sin(t / 9))) < 8] = 1.25
    frame[(abs(x - 105 + 1.15 * t) < 7) & (abs(y - 22) < 5)] = 0.05
frames += 0.01 * rng.standard_normal(frames.shape)

# %% [markdown]
r"""
Why can a robust fit ignore the foreground? Suppose that the scene is known and positive. Then the
light of a frame $x$ is one number, and a robust estimate of it minimizes

$$\sum_i |x_i - v u_i| = \sum_i u_i\, |x_i/u_i - v| .$$

The slope in $v$ is the weight $u_i$ of the ratios below $v$, less the weight of those above. It
changes sign at the *weighted median*. A wrong pixel has the same vote however wrong it is.

### Exercise 7.1

Return that $v$. Both arguments are vectors.
"""


# %%
def light_of(frame, scene):
    # BEGIN SOLUTION
    ratios = frame / scene
    order = np.argsort(ratios)
    return ratios[order[np.searchsorted(np.cumsum(scene[order]), scene.sum() / 2)]]
    # END SOLUTION


check("7.1", light_of)

# %% [markdown]
r"""
`rgnmr.complete` finds the scene and the light together. Two simpler ideas fall short.
The best fit of rank one in least squares, from the SVD, averages the moving objects into the scene.
Each pixel's median over time resists them, but cannot follow the light. We show the error of
each in one frame.
"""

# %%
X = np.column_stack([frame.ravel() for frame in frames])
left, values, right = np.linalg.svd(X, full_matrices=False)
backgrounds = {
    "SVD": values[0] * np.outer(left[:, 0], right[0]),
    "median": np.median(X, axis=1, keepdims=True) * np.ones(100),
    "robust completion": rgnmr.complete(X, rank=1).to_dense(),
}

figure, panels = plotting.subplots(1, 3, figsize=(12, 4))
video_errors = {}
for ax, (name, background) in zip(panels, backgrounds.items()):
    error = np.abs(background.T.reshape(frames.shape) - true_background)
    video_errors[name] = np.sqrt(np.mean(error**2))
    image = ax.imshow(error[35], cmap="cividis", vmin=0, vmax=0.2)
    ax.set_title(f"{name}: RMS error {video_errors[name]:.3f}", fontsize=13)
    ax.set_axis_off()
figure.colorbar(image, ax=panels, extend="max", shrink=0.85)
plt.show()

# %% [markdown]
r"""
The robust fit is ten times more accurate than the sensor. That is as it should be: each pixel of
the scene is estimated from about 100 frames, and $0.01/\sqrt{100} = 0.001$.

## From a fraction of the pixels

The video has 921,600 entries, but the background has only $9216 + 100 - 1$ degrees of freedom. So
we can throw most entries away. Blue marks what is missing. If each entry is kept with the
probability $p$, a pixel is never seen with the probability $(1 - p)^{100}$. Lower the share until
the background gets holes. Which pixels go wrong before that?
"""

# %%
lottery = rng.random(X.shape)


def from_share(share):
    sampled = np.where(lottery < share, X, np.nan)
    return sampled, rgnmr.complete(sampled, rank=1, warn=False)


def draw_frame(share, time):
    sampled, fit = from_share(share)
    background = fit.to_dense()[:, time].reshape(scene.shape)
    _, panels = plotting.subplots(1, 4, figsize=(13, 3.7))
    plotting.video(frames[time], background, ax=panels[[0, 2, 3]])
    grey = plt.get_cmap("gray").with_extremes(bad=plotting.COLORS[5])
    panels[1].imshow(sampled[:, time].reshape(scene.shape), cmap=grey)
    panels[1].set_title(f"the {share:.0%} that the fit saw", fontsize=13)
    panels[1].set_axis_off()


explore(
    draw_frame,
    share=Slider("share observed", [0.02, 0.03, 0.05, 0.1, 0.2, 0.5, 1.0], start=0.2),
    time=Slider("frame", range(0, 100, 5), start=35),
)

# %% [markdown]
r"""
To cut out the foreground we need the size $\sigma$ of the noise. The standard deviation of the
residuals $r$ will not do, because the foreground inflates it. Their median hardly notices. Half of
all normal values lie within $0.6745\,\sigma$ of zero, so
$\sigma \approx \mathrm{median}\,|r| / 0.6745$.

### Exercise 7.2

Return a Boolean image that is true where the frame is more than $5\sigma$ from the background.
"""


# %%
def foreground(frame, background):
    # BEGIN SOLUTION
    sizes = np.abs(frame - background)
    return sizes > 5 * np.median(sizes) / 0.6745
    # END SOLUTION


check("7.2", foreground)

# %% [markdown]
r"""
## A real table

statsmodels ships the World Bank's fertility rates, in births per woman, by country and year. If
every country's history is a mix of a few common curves, the table has low rank. We drop the rows
and columns that are quite empty.
"""

# %%
table = fertility.load_pandas().data.set_index("Country Name").filter(regex=r"^\d{4}$")
table = table.dropna(how="all").dropna(how="all", axis=1).rename(columns=int)
print(f"{table.shape[0]} countries, {table.shape[1]} years, {table.isna().sum().sum()} gaps")

spectrum = np.linalg.svd(table.dropna(), compute_uv=False)
_, (left, right) = plotting.subplots(1, 2)
left.imshow(
    table,
    aspect="auto",
    cmap="cividis",
    interpolation="nearest",
    extent=(1959.5, 2011.5, len(table), 0),
)
left.figure.colorbar(left.images[0], label="births per woman")
left.set(xlabel="year", ylabel="country", title="The table (white: missing)")
right.semilogy(np.arange(1, 21), spectrum[:20], "o-")
right.set(xlabel="index", xticks=[1, 5, 10, 15, 20], title="Singular values of the complete rows")
plt.show()

# %% [markdown]
r"""
The singular values fall quickly, but there is no gap that marks a true rank. And we do not know the
missing values. The way out is to hide some entries that we do know, and predict them. The error on
the entries that were *fitted* is no guide, since more freedom always fits them better.

### Exercise 7.3

Hide each observed entry of the array `X` with the probability `share`. Return `(training, hidden)`:
a copy with NaN in those places, and the Boolean matrix that marks them.
"""


# %%
def hold_out(X, share, rng):
    # BEGIN SOLUTION
    hidden = ~np.isnan(X) & (rng.random(X.shape) < share)
    return np.where(hidden, np.nan, X), hidden
    # END SOLUTION


check("7.3", hold_out)

# %% [markdown]
r"""
We run three tests on the complete rows. The first hides a fifth of their entries at random. The
second adds a slipped decimal point to 3% of the rest. The third hides the first 30 years of a fifth
of the countries, which is more like the real gaps. The rival draws straight lines between a
country's known years, and level ones beyond them.
"""

# %%
whole = table.notna().all(axis=1).to_numpy()[:, None]
scattered = whole & (rng.random(table.shape) < 0.2)
early = whole & (rng.random((len(table), 1)) < 0.2) & (table.columns < 1990)
typos = whole & ~scattered & (rng.random(table.shape) < 0.03)
tests = {
    "scattered gaps": (table, scattered),
    "the same, with typos": (table.mask(typos, 10 * table), scattered),
    "30 years missing": (table, early),
}


def error_on(hidden, estimate):
    return np.sqrt(np.mean((estimate - table).to_numpy()[hidden] ** 2))


ranks = [1, 2, 3, 5, 8, 12]
_, panels = plotting.subplots(1, 3, figsize=(12, 4.2), sharey=True)
completed, interpolated = {}, {}
for ax, (name, (given, hidden)) in zip(panels, tests.items()):
    training = given.mask(hidden)
    fits = [rgnmr.complete(training, rank, warn=False) for rank in ranks]
    completed[name] = [error_on(hidden, fit.to_dense()) for fit in fits]
    interpolated[name] = error_on(hidden, training.interpolate(axis=1, limit_direction="both"))
    ax.semilogy(ranks, completed[name], "o-", lw=2.2, label="robust completion")
    ax.axhline(interpolated[name], color="black", ls="--", lw=2.2, label="interpolation")
    ax.set(xlabel="rank", xticks=ranks, title=name)
panels[0].set_ylabel("RMS error on the hidden entries")
panels[0].legend(fontsize=11)
plt.show()

# %% [markdown]
r"""
With scattered gaps, each further rank helps, but it takes rank 12 to draw level with plain
interpolation. That knows that the columns are years in order, which completion does not. Always try
the simple rival. With typos, interpolation is ruined and robust completion barely changes. Over 30
missing years, every rank beats the level line, yet even at rank 12 the error is more than
ten times that of the first test. **A test speaks only for gaps like the ones it hid.**

## What the outliers mean

Now we fit the whole table at rank 5, and look at two countries. Circles mark the entries that lie
over ten times their year's noise from the fit.
"""

# %%
fit = rgnmr.complete(table, rank=5, warn=False)
estimate = fit.to_dense()
far = (table - estimate).abs() > 10 * fit.column_noise
print(fit)
print("Undetermined:", table.iloc[fit.undetermined_rows].count(axis=1).to_dict())

_, panels = plotting.subplots(1, 2)
for ax, country in zip(panels, ("Romania", "Greenland")):
    flagged = table.loc[country][far.loc[country]]
    ax.plot(estimate.loc[country], lw=2.2, label="rank 5")
    ax.plot(table.loc[country], "k.", label="published")
    ax.plot(flagged, "o", mfc="none", mew=2, ms=11, label="far from the fit")
    ax.set(xlabel="year", ylabel="births per woman", title=country)
panels[0].legend(fontsize=11)
plt.show()

# %% [markdown]
r"""
Romania's jump in 1967 is no typo: the country banned abortion in late 1966. An outlier is an entry
that *the model* does not explain, and it may be the most interesting one in the table. The fit
rejects that year, so look at what a robust method sets aside before you call it an error.

Greenland's curve before 1990 comes only from how other countries behaved. By the third test it can
easily be off by a whole birth per woman. And a country with fewer entries than the rank has more
unknowns than equations: it comes back as NaN, not as a guess.

**To discuss.** Why might even the third test be too kind about the real gaps?
"""

# %% [markdown] tags=["solution"]
r"""
**Answer.** We hid the years of countries drawn at random from those with complete records. The real
gaps are not random: they lie mostly in small islands and territories, whose histories may differ
and whose yearly rates are noisier. No test on the observed entries can measure that.
"""

# %%
progress(7)
