# %% [markdown]
r"""
# 1. Manifolds, tangents, retractions and principal angles

Many unknowns are not free vectors. The normal of a plane has length one, a dictionary has
orthonormal columns, and a subspace has no preferred basis. Such sets are *manifolds*: curved, but
flat when seen from close by. That is enough to run gradient methods on them.

**You will learn**

- to find the tangent space of a constraint, and to project a gradient on it;
- to return to the manifold with a retraction;
- how the Stiefel and Grassmann manifolds differ;
- to measure the distance between subspaces, accurately down to $10^{-15}$.

You need linear algebra up to the singular value decomposition (SVD), and some NumPy.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from student.coursekit import Slider, check, explore, progress

import manifoldkit as mk
from manifoldkit import plotting

rng = np.random.default_rng(0)

# %% [markdown]
r"""
## Tangent vectors

Take the unit sphere $\{b \in \mathbb{R}^D : b^\top b = 1\}$ and a curve $b(t)$ on it.
Differentiating $b(t)^\top b(t) = 1$ gives $b^\top \dot b = 0$. So the possible velocities at $b$,
its *tangent space*, are the vectors orthogonal to $b$. Any vector $z$ is projected there by

$$P_b(z) = z - (b^\top z)\, b .$$

Along the curve a cost changes at the rate $\nabla f^\top \dot b = P_b(\nabla f)^\top \dot b$,
because the rest of $\nabla f$ is orthogonal to $\dot b$. Only the tangent part
$G = P_b(\nabla f)$ matters. It is called the *Riemannian gradient*.

## Retractions

A step $b + v$ along a tangent $v$ leaves the sphere, since $\|b + v\|^2 = 1 + \|v\|^2$. With
$t = \|v\|$, here are two ways to stay on it:

$$\mathrm{Exp}_b(v) = b \cos t + \frac{v}{t} \sin t, \qquad R_b(v) = \frac{b + v}{\|b + v\|} .$$

The *exponential map* walks the angle $t$ along a great circle. The *retraction* takes the nearest
point, and so turns by $\arctan t = t - t^3/3 + \dots$ Any map with $R_b(v) = b + v + O(t^2)$ is
called a retraction, and will do for optimization.

Move the slider. How short must the step be before you cannot tell the two apart?
"""


# %%
def draw_step(length):
    circle, b, v = mk.Sphere(2), np.array([0.0, 1.0]), np.array([length, 0.0])
    _, ax = plotting.subplots()
    turn = np.linspace(0, 2 * np.pi, 200)
    ax.plot(np.cos(turn), np.sin(turn), color="grey")
    ax.plot([0, length], [0, 1], ":", color="grey")
    ax.plot([0, length], [1, 1], color="black")
    ax.plot(*b, "ko", label="b")
    ax.plot(*(b + v), "k>", ms=9, label="b + v")
    ax.plot(*circle.retraction(b, v), "s", ms=10, label="retraction")
    ax.plot(*circle.exp(b, v), "D", ms=8, label="exponential map")
    ax.set(aspect="equal", xlim=(-1.1, 2.7), ylim=(-1.1, 1.2), title=f"A step of length {length:g}")
    ax.legend(loc="lower right", fontsize=11)


explore(draw_step, length=Slider("length of v", np.arange(1, 26) / 10, start=1.3))

# %% [markdown]
r"""
## Gradient descent on the sphere

Project, step, retract: that is the whole method. We try it on $f(b) = b^\top A b$. Here
$G = 2(Ab - f(b)\, b)$, which vanishes exactly at the eigenvectors of $A$. The minimizer is the
eigenvector of the least eigenvalue.
"""

# %%
sphere, A = mk.Sphere(3), np.diag([1.0, 2.0, 4.0])
path = [sphere.nearest(np.array([0.15, 0.4, 1.0]))]
for _ in range(100):
    b = path[-1]
    G = sphere.projection(b, 2 * A @ b)
    path.append(sphere.retraction(b, -0.1 * G))

print("The last point:", path[-1].round(6))
plotting.sphere_path(mk.Problem(sphere, lambda b: b @ A @ b), path)
plt.show()

# %% [markdown]
r"""
The map shows the whole sphere, with the end of the path in the centre. The dashed circle is a
quarter turn away. The entire rim is one point, the antipode, which is a minimizer too. The path
first falls from the maximum into the valley, and then follows it.

## The Stiefel manifold: orthonormal columns

$\mathrm{St}(D, c)$ is the set of $D \times c$ matrices with $B^\top B = I$. Differentiating as
before, a tangent $V$ has $B^\top V + V^\top B = 0$: the matrix $B^\top V$ is skew. These are
$c(c+1)/2$ conditions, so the dimension is $Dc - c(c+1)/2$.

The inner product of matrices is $\langle X, Y \rangle = \mathrm{tr}(X^\top Y)$. For a symmetric
$S$ we have $\langle BS, V \rangle = \langle S, B^\top V \rangle = 0$, since symmetric and skew
matrices are orthogonal. So the matrices $BS$ are the normal space.

### Exercise 1.1

Project $Z$ on the tangent space at $B$: find the symmetric $S$ for which $Z - BS$ is tangent.
"""


# %%
def stiefel_tangent(B, Z):
    # BEGIN SOLUTION
    return Z - B @ (B.T @ Z + Z.T @ B) / 2
    # END SOLUTION


check("1.1", stiefel_tangent)

# %% [markdown]
r"""
To retract we need the point $Q$ of the manifold nearest to a matrix $M$. As
$\|M - Q\|^2 = \|M\|^2 + c - 2\,\mathrm{tr}(Q^\top M)$, we maximize the trace. With the thin SVD
$M = U \Sigma W^\top$,

$$\mathrm{tr}(Q^\top M) = \sum_i \sigma_i\, (Q w_i)^\top u_i \le \sum_i \sigma_i ,$$

because $Q w_i$ and $u_i$ are unit vectors. Equality holds if $Q w_i = u_i$ for every $i$. This $Q$
is called the *polar factor* of $M$.

### Exercise 1.2

Compute it with `np.linalg.svd`.
"""


# %%
def polar_factor(M):
    # BEGIN SOLUTION
    U, _, Wt = np.linalg.svd(M, full_matrices=False)
    return U @ Wt
    # END SOLUTION


check("1.2", polar_factor)

# %% [markdown]
r"""
## The Grassmann manifold: subspaces

Often only the span of $B$ matters. Then $B$ and $BQ$ are *the same point* for every orthogonal
$c \times c$ matrix $Q$, and a cost must satisfy $f(BQ) = f(B)$. A move $B\Omega$ with a skew
$\Omega$ only turns the basis, so we leave it out. The tangents that remain have $B^\top V = 0$,
the projection is $Z - BB^\top Z$, and the dimension is $c(D - c)$.
"""

# %%
stiefel, grassmann = mk.Stiefel(5, 2), mk.Grassmann(5, 2)
B = stiefel.random_point(rng)
turned = B @ np.array([[0.0, -1.0], [1.0, 0.0]])
for manifold in (stiefel, grassmann):
    distance = manifold.dist(B, turned)
    print(f"{manifold}: dimension {manifold.dim}, distance from B to BQ {distance:.3f}")

# %% [markdown]
r"""
## Principal angles

Let $A$ and $B$ be orthonormal bases, and $A^\top B = U \Sigma W^\top$. In the new bases $AU$ and
$BW$ the inner products are $\Sigma$: column $i$ of one is orthogonal to all columns of the other
but the $i$-th. With that one it makes the *principal angle* $\theta_i = \arccos \sigma_i$.

To compare subspaces, choose the basis of one that best matches the other. Since
$\|B - AQ\|^2 = 2c - 2\,\mathrm{tr}(Q^\top A^\top B)$, the best $Q$ is the polar factor of
$A^\top B$, and

$$\mathrm{dist}(A, B)^2 = \min_Q \|B - AQ\|^2 = 2 \sum_i (1 - \cos\theta_i) .$$

This *chordal distance* is the error in all later lessons. The two sides are equal on paper, but
not in floating point: $\cos\theta \approx 1 - \theta^2/2$ rounds to 1 once $\theta < 10^{-8}$.
"""

# %%
direction = grassmann.random_tangent_vector(B, rng)
lengths = np.geomspace(1e-15, 1e-1, 29)
by_cosines, by_difference = [], []
for length in lengths:
    moved = grassmann.exp(B, length * direction)
    cosines = np.linalg.svd(B.T @ moved, compute_uv=False)
    by_cosines.append(np.sqrt(2 * abs(np.sum(1 - cosines))))
    by_difference.append(grassmann.chordal_distance(B, moved))

print("Principal angles of the last pair:", mk.principal_angles(B, moved))
_, ax = plotting.subplots()
ax.loglog(lengths, by_difference, "o-", label="from the difference B − AQ")
ax.loglog(lengths, by_cosines, "s", mfc="none", ms=9, label="from the cosines")
ax.set(xlabel="true distance", ylabel="computed distance")
ax.legend(fontsize=11)
plt.show()

# %% [markdown]
r"""
Below $10^{-8}$ the cosines give rounding noise, or exactly zero, which a log scale cannot show. A
convergence plot made with them would level off there, whatever the method did.

### Exercise 1.3

Compute the chordal distance between the spans of two orthonormal bases, so that it is accurate
for nearby subspaces too.
"""


# %%
def subspace_distance(A, B):
    # BEGIN SOLUTION
    return np.linalg.norm(B - A @ polar_factor(A.T @ B))
    # END SOLUTION


check("1.3", subspace_distance)

# %% [markdown]
r"""
**To discuss.** On which manifold would you minimize $\mathrm{tr}(B^\top A B)$? And the sum of the
absolute values of the entries of $YB$?
"""

# %% [markdown] tags=["solution"]
r"""
**Answer.** The trace does not change under $B \to BQ$, so it lives on Grassmann. The sum of
absolute values does change, so it needs Stiefel. That is the cost of lesson 5.
"""

# %%
progress(1)
