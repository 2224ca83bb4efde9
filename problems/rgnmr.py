"""
Matrix completion
=================

Robust matrix completion: a low-rank matrix from a few of its entries, some of them corrupted.

Experiments::

  convergence    both steps on the poster's instance (the default)
  bisection      the search for the number of outliers, without and with noise
  oversampling, input-rank, condition
                 the poster's three figures
  outliers, noise, power-law, high-rank
                 the poster's further claims
  video          a background from 5% of the pixels: of --frames FILE, or of a made-up scene
"""

from pathlib import Path

import numpy as np
from _cli import make_parser, show_or_save
from rgnmr_experiments import EXPERIMENTS, METHODS, experiment

import manifoldkit as mk
from manifoldkit import plotting
from manifoldkit.problems import rgnmr

POSTER_SHAPE = (3200, 400)


def convergence(shape: tuple[int, int], seed: int) -> None:
    """Neither an ill-conditioned matrix nor too high a rank slows the two steps much."""
    _, panels = plotting.subplots(1, 2, sharey=True)
    for ax, knows_k in zip(panels, (True, False)):
        results = {}
        for condition, rank in (2, 5), (2, 8), (1000, 5):
            instance = rgnmr.random_instance(shape, 5, condition=condition, rng=seed)
            k = instance.n_outliers if knows_k else None
            problem = rgnmr.RobustCompletion(instance.observed, rank, n_outliers=k)
            step = rgnmr.RGNMR() if knows_k else rgnmr.SmoothRGNMR()
            record = {"error": lambda point, instance=instance: instance.error(*point)}
            name = f"κ = {condition}, input rank {rank}"
            result = results[name] = mk.solve(problem, step, record=record, rng=seed)
            error = result.history["error"][-1]
            print(f"{type(step).__name__}, {name}: error {error:.1e}, {result.status.value}")
        plotting.convergence(results, "error", ax=ax).set_title(type(step).__name__)


def bisection(shape: tuple[int, int], seed: int) -> None:
    """Above k*, the suspects keep changing. Noise blurs that sign, but not the margin."""
    _, (left, right) = plotting.subplots(1, 2)
    for noise, marker in (0, "o"), (1e-4, "s"), (1e-2, "^"):
        instance = rgnmr.random_instance(shape, noise=noise, rng=seed)
        search = rgnmr.bisect_n_outliers(instance.observed, 5, rng=seed)
        print(f"noise {noise}: k* = {instance.n_outliers}, found {search.n_outliers}")
        k, churn, margin, _ = np.array(sorted(search.trace)).T
        left.plot(k / instance.n_outliers, churn, marker=marker, label=f"noise {noise:g}")
        right.plot(k / instance.n_outliers, margin, marker=marker)
    left.set(ylabel="entries that just entered Λ", yscale="symlog", ylim=(-0.2, None))
    right.set(ylabel="least residual in Λ / noise level", yscale="log")
    right.axhline(1, color="grey", linestyle=":")
    for ax in left, right:
        ax.set(xlabel="k / k*", xlim=(0.5, 1.4))
        ax.axvline(1, color="grey", linestyle=":")
    left.legend()


def made_up_scene(rng: np.random.Generator) -> np.ndarray:
    """Two discs cross a patterned wall, under a light that flickers."""
    y, x = np.mgrid[:72, :96]
    wall = 0.5 + 0.2 * np.sin(x / 5) * np.cos(y / 7) + 0.15 * (x // 24 % 2)
    frames = wall * (1 + 0.05 * rng.standard_normal((200, 1, 1)))
    for frame, time in zip(frames, np.linspace(-0.2, 1.2, len(frames))):
        frame[np.hypot(x - 96 * time, y - 24) < 9] = 0.05
        frame[np.hypot(x - 110 * (1 - time), y - 40 - 20 * time) < 7] = 1.0
    return frames + 0.005 * rng.standard_normal(frames.shape)


def load_frames(path: Path) -> np.ndarray:
    """Grey frames, time first, from a .npy file or the first array of a .npz file."""
    stored = np.load(path)
    frames = stored if isinstance(stored, np.ndarray) else stored[stored.files[0]]
    if frames.ndim not in (3, 4):
        raise SystemExit(f"{path} has shape {frames.shape}; frames × height × width is needed.")
    return frames.mean(axis=3) if frames.ndim == 4 else frames


def video(frames: np.ndarray, share: float, rng: np.random.Generator) -> None:
    """With one frame a column, a still background has rank 1, and whatever moves is an outlier."""
    pixels = frames.reshape(len(frames), -1).T
    sampled = np.where(rng.random(pixels.shape) < share, pixels, np.nan)
    fit = rgnmr.complete(sampled, 1, rng=rng, warn=False)
    print(fit)
    shown = len(frames) // 2
    background = fit.predict(np.arange(len(pixels)), shown).reshape(frames.shape[1:])
    _, panels = plotting.subplots(2, 2, figsize=(10, 8))
    plotting.video(frames[shown], background, ax=panels.ravel()[[0, 2, 3]])
    seen = sampled[:, shown].reshape(background.shape)
    panels[0, 1].imshow(seen, cmap="gray", interpolation="nearest")
    panels[0, 1].set(title=f"the {share:.0%} that the fit saw", xticks=[], yticks=[])


def main() -> None:
    parser = make_parser(__doc__)
    names = ["convergence", "bisection", *EXPERIMENTS, "video"]
    parser.add_argument("experiment", nargs="?", default=names[0], choices=names, metavar="NAME")
    parser.add_argument("--shape", type=int, nargs=2, help="sweeps: 800 200; the poster: 3200 400")
    parser.add_argument("--seeds", type=int, default=4, help="for each point of a sweep")
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--frames", type=Path, metavar="FILE", help="a .npy or .npz of frames")
    parser.add_argument("--share", type=float, default=0.05, help="of the pixels to sample")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if given.experiment == "video" or given.frames:
        rng = np.random.default_rng(given.seed)
        video(load_frames(given.frames) if given.frames else made_up_scene(rng), given.share, rng)
    elif given.experiment in EXPERIMENTS:
        experiment(given.experiment, given.shape or (800, 200), given.seeds, given.methods)
    else:
        draw = convergence if given.experiment == "convergence" else bisection
        draw(given.shape or POSTER_SHAPE, given.seed)
    show_or_save(given.save)


if __name__ == "__main__":
    main()
