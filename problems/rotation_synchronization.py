"""
Rotation synchronization
========================

Find rotations Rᵢ from ratios Mᵢⱼ ≈ RᵢRⱼᵀ, many of them wrong.

Minimize Σ ‖Rᵢ − MᵢⱼRⱼ‖. The answer is defined up to one rotation applied to all.

See Wang and Singer, "Exact and stable recovery of rotations for robust synchronization" (2013). The
check is the planted rotations.
"""

import numpy as np
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, count=30, wrong_share=0.4):
    """All pairs (i, j), their measured ratios, and the true rotations."""
    rng = np.random.default_rng(seed)
    truth, (i, j) = mk.Rotations(3, count).random_point(rng), np.triu_indices(count, 1)
    wrong = rng.random((len(i), 1, 1)) < wrong_share
    ratios = np.where(wrong, mk.Rotations(3, len(i)).random_point(rng), truth[i] @ truth[j].mT)
    return i, j, ratios, truth


def make_problem(i, j, ratios):
    def cost(R):
        return mk.atoms.norm(R[i] - ratios @ R[j], axis=(1, 2)).sum()

    return mk.Problem(mk.Rotations(3, j.max() + 1), cost, symmetry=mk.symmetries.rotation)


def spectral_start(i, j, ratios):
    """The matrix of all RᵢRⱼᵀ has rank three, and the Rᵢ stacked are its eigenvectors."""
    count = j.max() + 1
    blocks = np.zeros((count, 3, count, 3))
    blocks[i, :, j] = ratios
    vectors = np.linalg.eigh(blocks.reshape(3 * count, -1), UPLO="U")[1][:, -3:].reshape(-1, 3, 3)
    return mk.Rotations(3, count).nearest(vectors * np.sign(np.linalg.det(vectors).sum()))


def draw(seed):
    i, j, ratios, truth = make_instance(seed)
    problem = make_problem(i, j, ratios)
    record = {"error": lambda R: problem.distance(R, truth)}
    result = mk.solve(problem, x0=spectral_start(i, j, ratios), record=record)
    print(result)
    print(f"The planted rotations are {problem.distance(result.point, truth):.0e} away.")

    _, (left, right) = plotting.subplots(1, 2)
    plotting.convergence(result, ax=left)
    misfit = mk.atoms.norm(result.point[i] - ratios @ result.point[j], axis=(1, 2))
    right.semilogy(misfit, ".", color=plotting.COLORS[0])
    right.set(title="The wrong ratios stand out", xlabel="pair", ylabel="misfit")


if __name__ == "__main__":
    run(draw, __doc__)
