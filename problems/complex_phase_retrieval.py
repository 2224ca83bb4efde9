r"""
Complex phase retrieval
=======================

Recover the amplitude and the phase of an image from the moduli of its diffraction patterns.

Each pattern bₖ is taken through a known random mask mₖ, and 5% of the detector's readings are lost:
they read zero. Minimize :math:`\sum_k \|\, |\mathrm{FFT}(m_k x)| - b_k \|_1`. The answer is defined
up to one common phase. There are local minima, so we start from an eigenvector.

See Candès, Li and Soltanolkotabi, "Phase retrieval from coded diffraction patterns" (2015). The
check is the image that the patterns were made from.
"""

import autograd.numpy as anp
import numpy as np
from _cli import run
from skimage import data, transform

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, n=64, n_masks=8, lost_share=0.05):
    """The masks, the patterns, and the image: one photograph as amplitude, another as phase."""
    rng = np.random.default_rng(seed)
    amplitude, phase = (transform.resize(image, (n, n)) for image in (data.camera(), data.coins()))
    truth = (0.2 + amplitude) * np.exp(3j * phase)
    masks = 1j ** rng.integers(4, size=(n_masks, n, n))
    return masks, abs(np.fft.fft2(masks * truth)) * (rng.random(masks.shape) > lost_share), truth


def make_problem(masks, patterns):
    return mk.Problem(
        mk.Euclidean(*masks.shape[1:], complex=True),
        lambda x: mk.atoms.l1(abs(anp.fft.fft2(masks * x)) - patterns),
        symmetry=mk.symmetries.phase,
    )


def spectral_start(masks, patterns):
    """The power iteration, for the image that puts most light where the patterns are bright."""
    power = np.mean(patterns**2)
    x, brightness = masks[0], patterns**2 / (patterns**2 + power)
    for _ in range(100):
        x = (masks.conj() * np.fft.ifft2(brightness * np.fft.fft2(masks * x))).sum(axis=0)
        x *= np.sqrt(power) / np.linalg.norm(x)
    return x


def draw(seed):
    masks, patterns, truth = make_instance(seed)
    problem = make_problem(masks, patterns)
    result = mk.solve(problem, x0=spectral_start(masks, patterns))
    print(result)
    error = problem.distance(result.point, truth) / np.linalg.norm(truth)
    print(f"The relative error is {error:.0e}.")

    x = problem.align(result.point, truth)
    images = {
        "one of 8 patterns": patterns[0],
        "amplitude found": abs(x),
        "phase found": np.angle(x),
    }
    _, axes = plotting.subplots(1, 3, figsize=(12, 4.4))
    for ax, (name, image), colours in zip(axes, images.items(), ["magma", "gray", "cividis"]):
        ax.imshow(image, cmap=colours)
        ax.set_title(name)
        ax.set_axis_off()


if __name__ == "__main__":
    run(draw, __doc__)
