"""
Dictionary learning
===================

Orthogonal dictionary learning: minimize the ℓ1 norm of the codes.

Experiments::

  convergence   RSGM from a random start, for one atom and for all (the default)
  samples       success against the number of samples
  patches       a dictionary of image patches, beside PCA and the DCT
"""

import numpy as np
from _cli import make_parser, show_or_save
from scipy.fft import dct

import manifoldkit as mk
from manifoldkit import plotting
from manifoldkit.problems import odl
from manifoldkit.sweeps import sweep


def convergence(size: int, seed: int) -> None:
    """The usual decay, β = 0.9, finds one atom. All of them at once need a slower one."""
    planted = odl.random_instance(size, sparsity=0.3, rng=seed)
    _, panels = plotting.subplots(1, 2)
    settings = [("one atom", 1, (0.8, 0.9, 0.95)), ("all atoms", size, (0.8, 0.9, 0.97))]
    for (title, n_atoms, betas), ax in zip(settings, panels):
        problem = odl.ODL(planted.Y, n_atoms)
        first = 0.3 * n_atoms**0.5
        steps = {f"β = {beta}": mk.RSGM(mk.Geometric(first, beta)) for beta in betas}
        results = {}
        for name, step in {**steps, "halving": mk.RSGM()}.items():
            record = {"error": planted.error}
            result = results[name] = mk.solve(problem, step, record=record, rng=seed, warn=False)
            error = planted.error(result.point)
            print(f"{title}, {name}: error {error:.1e}, {result.status.value}")
        plotting.convergence(results, "error", ax=ax).set_title(title)


def trial(method: str, samples: int, size: int, seed: int) -> dict[str, float]:
    planted = odl.random_instance(size, samples, rng=seed)
    if method == "learn_dictionary":
        return {"error": planted.error(odl.learn_dictionary(planted.Y, rng=seed).dictionary)}
    problem = odl.ODL(planted.Y, 1 if method == "RSGM, one atom" else None)
    return {"error": planted.error(mk.solve(problem, mk.RSGM(), rng=seed, verify=False).point)}


def samples(size: int, seeds: int) -> None:
    grid = {
        "method": ["RSGM, one atom", "RSGM, all atoms", "learn_dictionary"],
        "samples": [factor * size for factor in (2, 3, 4, 6, 10, 15, 25, 50)],
        "size": [size],
    }
    rows = sweep(trial, grid=grid, seeds=seeds).summary(success=lambda row: row["error"] < 1e-6)
    plotting.success_curve(rows, "samples", by="method").set_title(f"D = {size}, sparsity 0.3")


def draw_patches(image: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random 8 × 8 patches as rows, each less its mean."""
    windows = np.lib.stride_tricks.sliding_window_view(image, (8, 8))
    rows, cols = rng.integers(windows.shape[:2], size=(count, 2)).T
    flat = windows[rows, cols].reshape(count, 64)
    return flat - flat.mean(axis=1, keepdims=True)


def k_term_errors(Y: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The relative error when each row keeps its k largest terms, at index k."""
    energies = np.sort((Y @ basis) ** 2).sum(axis=0)
    return np.sqrt(np.cumsum(energies)[::-1] / energies.sum())


def compare_bases(image_name: str, seed: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Learn on the left half of an image. Returns the atoms, and the errors on the right half."""
    from skimage import data

    rng, image = np.random.default_rng(seed), getattr(data, image_name)() / 255
    train, test = (draw_patches(half, 8000, rng) for half in np.hsplit(image, 2))
    cosines = dct(np.eye(8), norm="ortho")
    bases = {
        "learned": odl.learn_dictionary(train, rng=rng).dictionary,
        "PCA": np.linalg.eigh(train.T @ train)[1],
        "DCT": np.kron(cosines, cosines),
    }
    return bases["learned"], {name: k_term_errors(test, basis) for name, basis in bases.items()}


def patches(image_name: str, seed: int) -> None:
    atoms, errors = compare_bases(image_name, seed)
    _, (left, right) = plotting.subplots(1, 2)
    plotting.atoms(atoms, ax=left)
    terms = np.arange(1, 25)
    for (name, error), dashes in zip(errors.items(), ["-", "--", ":"]):
        print(f"{name:8}", *(f"k = {k}: {error[k]:.3f}" for k in (2, 4, 8, 16)), sep="   ")
        right.semilogy(terms, error[terms], dashes, lw=2.2, label=name)
    right.set(xlabel="terms kept", ylabel="relative error on held-out patches")
    right.legend()


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("experiment", nargs="?", choices=["convergence", "samples", "patches"])
    parser.add_argument("--size", type=int, default=30, help="the dimension D (the poster's is 70)")
    parser.add_argument("--image", choices=["brick", "camera", "grass"], default="brick")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=10, help="trials in each cell of a sweep")
    arguments = parser.parse_args()
    if arguments.experiment == "samples":
        samples(arguments.size, arguments.seeds)
    elif arguments.experiment == "patches":
        patches(arguments.image, arguments.seed)
    else:
        convergence(arguments.size, arguments.seed)
    show_or_save(arguments.save)
